"""The linear learner as the estimator needs it: with plain labels, named attributes and CRFsuite's settings."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from pipeline.corpus.sentence import MAX_LABELS
from pipeline.errors import require
from pipeline.lattice import Lattice
from pipeline.learners.linear.learner import LinearLearner
from pipeline.learners.linear.model import Chain, LinearModel
from pipeline.model import Labelling, LabelSet, Rows, State, Table, Tagset
from pipeline.model.blocks import by_block
from pipeline.model.labels import MAX_DENSE_LABELS
from pipeline.sklearn.featuriser import ItemFeaturiser, read_items, read_named_items, read_packed
from pipeline.sklearn.log import Recorder
from pipeline.sklearn.settings import Settings
from pipeline.training import Rehearsal, Trainer, TrainingBatch
from pipeline.training.lbfgs import Iterate
from pipeline.training.rehearsal import Example
from pipeline.transaction import Locks, assign

FORMAT_VERSION = 1
REPLAY, LEAST_REHEARSED = 3, 32
PRIOR_TOKENS = 300  # held-out tokens that the usual temperature counts for
_CHAIN = Chain(order=1)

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
        self.linear = _linear_model(LabelSet((), "plain"), Table(0, 1), 1.0)
        self.rehearsal = Rehearsal(0)
        self.names: dict[int, str] = {}  # by key, for every attribute in the table and perhaps others
        self.n_updates = 0
        self.algorithm: str | None = None  # that of its first update
        self.is_online = False  # whether partial_fit has been used
        self._info: Info | None = None
        self._locks = Locks()

    @property
    def labels(self) -> LabelSet:
        return self.linear.tagset.labels

    def learn(self, batch: TrainingBatch, dev: Sequence[Any], settings: Settings, recorder: Recorder) -> None:
        with self._locks.updating:
            self._learn(batch, dev, settings, recorder)

    def _learn(self, batch: TrainingBatch, dev: Sequence[Any], settings: Settings, recorder: Recorder) -> None:
        problem = f"partial_fit cannot change the algorithm from {self.algorithm}, whose weights have their own scale"
        require(self.algorithm in (None, settings.algorithm), f"{problem}: call fit")
        labels = _extended(self.labels, batch.labels)
        items, attributes, names = read_named_items(batch.sentences)
        packed: Any = items.packed()
        held_out: Any = read_items(dev) if dev else None
        table = self.linear.table
        table.max_megabytes, self.rehearsal.capacity = settings.max_megabytes, settings.memory

        def record(iterate: Iterate, rows: Rows) -> None:
            trial = _linear_model(labels, table.widened(len(labels)).updated(rows), 1.0) if dev else None
            recorder.add(iterate, trial.best_labels(held_out) if trial else None)

        temperature = self.linear.temperature if self.n_updates else settings.temperature

        def adopt(measured: float, n_tokens: int) -> None:
            nonlocal temperature
            temperature += (measured - temperature) * n_tokens / (n_tokens + PRIOR_TOKENS)

        is_measured = settings.margin and not self.n_updates
        solver = replace(settings.solver, on_iteration=record, on_temperature=adopt if is_measured else None)
        solver = replace(solver, is_later_call=self.n_updates > 0)
        learner = LinearLearner(ItemFeaturiser(), _CHAIN, solver, settings.margin, table.max_megabytes)
        read = partial(read_packed, known=[attributes, table.index])
        trainer = Trainer(learner, self.rehearsal, REPLAY, least_rehearsed=LEAST_REHEARSED, read=read)
        rng = np.random.default_rng(self.n_updates)
        trained = trainer.train(self.linear, Tagset(labels), replace(batch, sentences=packed.sentences), packed, rng)
        if len(self.names) > 2 * len(table):
            self.names = {key: self.names[key] for key in table.index.keys.tolist() if key in self.names}
        self.names.update(zip(attributes.keys.tolist(), names, strict=True))
        linear = replace(trained.model, temperature=temperature)
        adopting = assign(self, linear=linear, algorithm=settings.algorithm, n_updates=self.n_updates + 1, _info=None)
        self._locks.commit([*trained.writes, adopting])

    def predict(self, sentences: Sequence[Any]) -> list[list[str]]:
        with self._locks.reading():
            return by_block(sentences, self.linear.best_labels, list, read=read_items)

    def marginals(self, sentences: Sequence[Any]) -> list[list[dict[str, float]]]:
        def named(marginals: np.ndarray) -> list[dict[str, float]]:
            rows = marginals / marginals.sum(axis=1, keepdims=True, dtype=float)
            return [dict(zip(self.labels.names, row, strict=True)) for row in rows.tolist()]

        with self._locks.reading():
            return list(
                map(named, by_block(sentences, self.linear.marginals, lambda: np.zeros((0, 1)), read=read_items))
            )

    @property
    def info(self) -> Info:
        with self._locks.reading():
            self._info = self._info or self._named_weights()
            return self._info

    def lattice(self, items: Sequence[Any]) -> Lattice:
        sentence: Any = read_items([items])
        with self._locks.reading():
            return self.linear.lattice(sentence).tempered(self.linear.temperature)

    def weights_state(self) -> State:
        """Return all but the remembered sentences."""
        state = self.linear.state(for_tagging=False)
        names = list(map(self.names.get, state["keys"].tolist()))
        return state | {"format_version": FORMAT_VERSION, "labels": self.labels.names, "names": names}

    def __getstate__(self) -> State:
        """Whoever only calls `fit` expects a pickle that is as safe to hand on as CRFsuite's."""
        examples = self.rehearsal.examples if self.is_online else []
        remembered = [(example.tokens, example.labels, (), example.priority) for example in examples]
        return self.weights_state() | {
            "n_updates": self.n_updates,
            "algorithm": self.algorithm,
            "rehearsal": remembered,
            "is_online": self.is_online,
        }

    def __setstate__(self, state: State) -> None:
        require(state["format_version"] <= FORMAT_VERSION, "a later release pickled this CRF: upgrade Streamtag")
        Model.__init__(self)
        labels = LabelSet(state["labels"], "plain")
        self.linear = _linear_model(labels, Table.from_state(state, len(labels), 1), state["temperature"])
        self.n_updates, self.is_online = state["n_updates"], state["is_online"]
        self.algorithm = state.get("algorithm", "lbfgs")  # once the only one
        self.names = dict(zip(state["keys"].tolist(), state["names"], strict=True))
        if remembered := state["rehearsal"]:
            keys = read_packed([tokens for tokens, *_ in remembered]).sentence_keys().tolist()
            self.rehearsal = Rehearsal(0, (Example(key, *rest) for key, rest in zip(keys, remembered, strict=True)))

    def _named_weights(self) -> Info:
        labels, table = self.labels.names, self.linear.table
        keys, weights = table.index.keys, table.weights[1 : len(table) + 1]
        rows, columns = np.nonzero(weights)
        values = weights[rows, columns] / self.linear.temperature
        previous = dict(zip(_CHAIN.keys(len(labels)).ravel().tolist(), labels, strict=True))
        state_features, transitions = Weights(), Weights()
        for key, column, weight in zip(keys[rows].tolist(), columns.tolist(), values.tolist(), strict=True):
            if key in previous:
                transitions[previous[key], labels[column]] = weight
            else:
                state_features[self.names[key], labels[column]] = weight
        attributes = dict.fromkeys(name for name, _ in state_features)
        return Info(_numbered(labels), _numbered(attributes), state_features, transitions)


def _linear_model(labels: LabelSet, table: Table, temperature: float) -> LinearModel:
    return LinearModel(Tagset(labels), temperature, ItemFeaturiser(), _CHAIN, table)


def _numbered(names: Any) -> dict[str, str]:
    return {name: str(i) for i, name in enumerate(names)}


def _extended(known: LabelSet, labels: Sequence[Labelling]) -> LabelSet:
    for kind in set(map(type, chain.from_iterable(labels))):
        require(issubclass(kind, str | None), f"a label must be text, or None if unknown, not {kind.__name__}")
    new = [str.__str__(label) for label in dict.fromkeys(chain.from_iterable(labels)) if label not in known.ids]
    limit = f'CRF takes at most {MAX_DENSE_LABELS:,} labels, but pipeline.make_tagger("crf") takes {MAX_LABELS:,}'
    require(len(known) + len(new) <= MAX_DENSE_LABELS, f"there are {len(known) + len(new):,} labels: {limit}")
    return LabelSet([*known, *new], "plain") if new else known
