"""The weights behind the estimator, with the names of their attributes and the sentences to rehearse."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from pipeline.compiled.lanes import aligned_zeros
from pipeline.corpus.sentence import MAX_LABELS
from pipeline.errors import require
from pipeline.lattice import Lattice
from pipeline.learners.labels import Labelling, LabelSet
from pipeline.learners.lesson import Examples
from pipeline.learners.linear.problem import chain_keys, pose
from pipeline.learners.rehearsal import Rehearsal
from pipeline.learners.states import States
from pipeline.learners.storage import State
from pipeline.learners.table import Table, add_rows
from pipeline.sklearn.batch import Batch, Items, enter, keys_of, pack, unpack
from pipeline.sklearn.log import Recorder
from pipeline.sklearn.settings import Settings
from pipeline.sklearn.training import train

FORMAT_VERSION = 1
REPLAY, LEAST_REPLAYED = 2, 32  # remembered sentences: for each new one, and in any update
BLOCK_SENTENCES = 1024
HEAT = 0.2  # a margin inflates the weights, so all that is shown of them is divided by 1 + HEAT * margin

Weights = dict[tuple[str, str], float]


class Info(NamedTuple):
    """The non-zero weights by name, as `pycrfsuite.Tagger.info` gives them."""

    labels: dict[str, str]
    attributes: dict[str, str]
    state_features: Weights
    transitions: Weights


class Model:
    """Labels are plain names to it, whatever their scheme, so they come back just as they were given."""

    def __init__(self) -> None:
        self.labels, self.table, self.rehearsal = LabelSet(), Table(1), Rehearsal(0)
        self.names: dict[int, str] = {}  # by key, for every attribute in the table
        self.n_updates, self.temperature = 0, 1.0
        self.is_online = False  # whether partial_fit has been used

    def learn(
        self,
        sentences: Sequence[Items],
        labels: Sequence[Labelling],
        dev: Sequence[Items],
        settings: Settings,
        log: Recorder,
    ) -> None:
        """Nothing changes until all the input has been read and found sound."""
        label_set, (batch, index, names) = _extended(self.labels, labels), enter(sentences)
        held_out = keys_of(dev) if dev else None
        packed, rng = pack(batch, index), np.random.default_rng(self.n_updates)
        self.rehearsal.discard(packed)  # their old labels may be the very ones being corrected
        old = self.rehearsal.draw(max(REPLAY * len(packed), LEAST_REPLAYED), rng)
        if old.labels:
            batch = batch.then(unpack(old.sentences).numbered(index, adding=self.table.index))
        if held_out:
            held_out = held_out.numbered(index, adding=self.table.index)
        gold = label_set.encode([*labels, *old.labels], batch.starts)
        states, chain_rows = States(label_set, mark_ends=False), index.add(chain_keys(len(label_set), 1))
        problem = pose(states, batch.starts, gold, batch.features, chain_rows, margin=settings.margin)
        self.labels, self.table.max_megabytes = label_set, settings.max_megabytes
        self.table.widen(len(label_set))
        self._clear_caches()  # so that the model is whole if training is interrupted
        weights, usage = self.table.fetch(index.keys)
        squares = usage.copy()
        for iterate in train(problem, weights, squares, settings, rng):
            log.add(iterate, held_out and best_labels(_lattice(held_out, weights, chain_rows), label_set))
        usage += (squares - usage) * len(labels) / (len(labels) + len(old.labels))  # a rehearsal is no news
        self.n_updates, self.temperature = self.n_updates + 1, 1 + HEAT * settings.margin
        self._store(index.keys, names, weights, usage)
        self.rehearsal.capacity = settings.memory
        self.rehearsal.add(Examples(packed, labels), 0, rng)

    def lattice(self, sentences: Sequence[Items]) -> Lattice:
        """None of the sentences may be empty."""
        batch = keys_of(sentences).numbered(self.table.index)
        return _lattice(batch, self.table.weights, self._chain_rows).tempered(self.temperature)

    def predict(self, sentences: Sequence[Items]) -> list[list[str]]:
        return self._by_block(sentences, lambda lattice: best_labels(lattice, self.labels))

    def marginals(self, sentences: Sequence[Items]) -> list[list[dict[str, float]]]:
        def named(lattice: Lattice) -> list[list[dict[str, float]]]:
            marginals = lattice.posterior().marginals.astype(float)
            marginals /= marginals.sum(axis=1, keepdims=True)
            tokens = [dict(zip(self.labels.names, row, strict=True)) for row in marginals.tolist()]
            return [tokens[start:stop] for start, stop in pairwise(lattice.starts.tolist())]

        return self._by_block(sentences, named)

    @cached_property
    def info(self) -> Info:
        labels, weights, keys = self.labels.names, self.table.weights, self.table.index.keys.tolist()
        values = weights[weights != 0] / self.temperature
        cells = zip(*(array.tolist() for array in (*np.nonzero(weights), values)), strict=True)
        previous = dict(zip(self._chain_rows.ravel().tolist(), labels, strict=True))
        state_features, transitions = Weights(), Weights()
        for row, label, weight in cells:
            if row in previous:
                transitions[previous[row], labels[label]] = weight
            else:
                state_features[self.names[keys[row - 1]], labels[label]] = weight
        attributes = dict.fromkeys(name for name, _ in state_features)
        numbered = ({name: str(i) for i, name in enumerate(names)} for names in (labels, attributes))
        return Info(next(numbered), next(numbered), state_features, transitions)

    def weights_state(self) -> State:
        """Return all but the remembered sentences."""
        state = self.table.dump()
        names = list(map(self.names.get, state["keys"].tolist()))
        return state | {
            "format_version": FORMAT_VERSION,
            "labels": self.labels.names,
            "names": names,
            "n_updates": self.n_updates,
            "temperature": self.temperature,
        }

    def __getstate__(self) -> State:
        """Whoever only calls `fit` expects a pickle that is as safe to hand on as CRFsuite's."""
        remembered = list(map(tuple, self.rehearsal.dump())) if self.is_online else []
        return self.weights_state() | {"rehearsal": remembered, "is_online": self.is_online}

    def __setstate__(self, state: State) -> None:
        require(state["format_version"] <= FORMAT_VERSION, "a later release pickled this CRF: upgrade Streamtag")
        self.labels = LabelSet(state["labels"], "plain")
        self.n_updates, self.temperature = state["n_updates"], state["temperature"]
        self.table = Table.restored(state, len(self.labels), 1)
        names = zip(state["keys"].tolist(), state["names"], strict=True)
        self.names = {key: name for key, name in names if name is not None}
        self.rehearsal, self.is_online = Rehearsal(0, state["rehearsal"]), state["is_online"]

    @cached_property
    def _chain_rows(self) -> np.ndarray:
        return self.table.index.find(chain_keys(len(self.labels), 1))

    def _store(self, keys: np.ndarray, names: list[str], weights: np.ndarray, usage: np.ndarray) -> None:
        """Keep the rows that have, or had, a weight. The first of `keys` are those of `names`."""
        is_kept = weights[1:].any(axis=1) | (self.table.index.find(keys) > 0)
        self.table.store(keys, weights, np.maximum(usage, 1e-6) * np.append(False, is_kept))
        kept = np.flatnonzero(is_kept[: len(names)])
        self.names.update(zip(keys[kept].tolist(), map(names.__getitem__, kept.tolist()), strict=True))
        if len(self.names) > len(self.table):  # it was full, and has dropped some
            self.names = {key: self.names[key] for key in self.table.index.keys.tolist() if key in self.names}
        self._clear_caches()

    def _clear_caches(self) -> None:
        for cached in ("info", "_chain_rows"):
            self.__dict__.pop(cached, None)

    def _by_block(self, sentences: Sequence[Items], answer: Callable[[Lattice], list[Any]]) -> list[Any]:
        full = [items for items in sentences if items]
        blocks = (full[i : i + BLOCK_SENTENCES] for i in range(0, len(full), BLOCK_SENTENCES))
        answers = chain.from_iterable(answer(self.lattice(block)) for block in blocks)
        return [next(answers) if items else [] for items in sentences]


def best_labels(lattice: Lattice, labels: LabelSet) -> list[list[str]]:
    return labels.decode(lattice.best_paths()[0], lattice.starts)


def _lattice(batch: Batch, weights: np.ndarray, chain_rows: np.ndarray) -> Lattice:
    emissions, (starts, rows, values) = aligned_zeros(int(batch.starts[-1]), weights.shape[1]), batch.features
    add_rows(weights, rows, starts, values, emissions)
    transitions = weights[chain_rows.ravel()]
    emissions[:, len(transitions) :] = transitions[:, len(transitions) :] = -np.inf
    return Lattice(emissions, transitions, batch.starts)


def _extended(known: LabelSet, labels: Sequence[Labelling]) -> LabelSet:
    for kind in set(map(type, chain.from_iterable(labels))):
        require(issubclass(kind, str | None), f"a label must be text, or None if unknown, not {kind.__name__}")
    new = [str.__str__(label) for label in dict.fromkeys(chain.from_iterable(labels)) if label not in known.ids]
    require(len(known) + len(new) <= MAX_LABELS, f"more than {MAX_LABELS:,} labels: are words and labels swapped?")
    return LabelSet([*known, *new], "plain") if new else known
