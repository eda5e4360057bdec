"""A linear model that tags with a pruned lattice."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.compiled.lanes import LANES, aligned_empty, padded
from pipeline.corpus.sentence import Sentences
from pipeline.features import KeyIndex, Words
from pipeline.lattice import Lattice
from pipeline.lattice.pruned import NO_LABEL, PrunedLattice
from pipeline.learners.linear.model import LinearModel
from pipeline.learners.linear.pruned.kernels.emissions import score_tokens
from pipeline.learners.linear.pruned.kernels.tagging import ByWord, link, prune, score_words
from pipeline.learners.linear.pruned.kernels.transitions import Slots, listed_for, slots_for
from pipeline.learners.linear.pruned.parts import Parts
from pipeline.learners.linear.pruned.table import SparseTable
from pipeline.model import State
from pipeline.model.model import NamedFeatures
from pipeline.model.sums import Features
from pipeline.model.tagset import Pins

NAMED_SHARE = 2  # one strong feature in so many is expected to stand in a remembered sentence, which names it


@dataclass(frozen=True, eq=False)
class PrunedModel(LinearModel):
    table: SparseTable  # type: ignore[assignment]
    parts: Parts

    def scores(self, words: Words) -> Lattice:
        """Return the whole lattice, which costs the square of the states at each token. Blends need it."""
        return Lattice(self._emissions(words), self._transitions.copy(), words.starts)

    def lattice(self, words: Words, pins: Pins = None) -> Lattice:
        return self._pruned(self._allowed_emissions(words, pins), words.starts)

    def best_paths(self, words: Words, pins: Pins = None, lattice: Lattice | None = None) -> np.ndarray:
        """Where any state may stand anywhere, a token's scores need not be kept once its candidates are chosen."""
        tagset = self.tagset
        has_rules = tagset.states.has_spans or tagset.forbids_pairs or tagset.has_lexicon
        if lattice is None and pins is None and not has_rules:
            slots = slots_for(len(words), self.parts.tags)
            self._score(words, aligned_empty(LANES, padded(len(tagset.states))), slots)
            lattice = self._linked(slots, words.starts, rough=None)
        return super().best_paths(words, pins, lattice)

    def best_paths_with(self, words: Words, bonuses: np.ndarray) -> np.ndarray:
        emissions = self._allowed_emissions(words, None)
        emissions[:, : bonuses.shape[1]] += bonuses
        return self._pruned(emissions, words.starts).best_paths()[0]

    def weights(self, keys: np.ndarray) -> np.ndarray:
        return self._sums(Features.of_rows(self.table.index.find(keys).reshape(-1, 1)))

    def state(self, *, for_tagging: bool) -> State:
        return super().state(for_tagging=for_tagging) | {"parts": self.parts.names}

    def transition_weights(self) -> np.ndarray | None:
        states = self.tagset.states
        return states.transitions_by_label(self._all_transitions()[:, : len(states)]) if self.chain.order else None

    def strongest_features(self, n: int, sentences: Sentences) -> NamedFeatures:
        """Features are found by their weight for a label or for one of its parts, and ranked by the sum of those."""
        if not sentences:
            return {}
        states, rows = self.tagset.states, self._strongest_rows(NAMED_SHARE * n)
        distinct = np.unique(np.concatenate(rows))
        names = self.featuriser.names(sentences, self.table.index.keys[distinct - 1])
        name_of = dict(zip(distinct.tolist(), names, strict=True))
        found: list[dict[str, float]] = [{} for _ in self.tagset.labels]
        for state, own in enumerate(rows):
            weights = self._sums(Features.of_rows(own.reshape(-1, 1)))[:, state]
            of_label = found[states.label_of[state]]
            for row, weight in zip(own.tolist(), weights.tolist(), strict=True):
                if (name := name_of[row]) and weight > of_label.get(name, 0):
                    of_label[name] = weight
        ranked = (sorted(own.items(), key=lambda feature: -feature[1])[:n] for own in found)
        return dict(zip(self.tagset.labels, ranked, strict=True))

    def floats_per_token(self, *, with_pairs: bool) -> int:
        return len(self.tagset.states)

    def _strongest_rows(self, n: int) -> list[np.ndarray]:
        """Return, for each state, the n rows with the most weight in each of its columns."""
        saved, tags = self.table.state(for_tagging=True), self.parts.tags
        positive = np.flatnonzero(saved["weights"] > 0)
        cells = positive[np.argsort(saved["columns"][positive], kind="stable")]
        firsts = np.searchsorted(saved["columns"][cells], np.arange(1, self.parts.n_columns))
        stops, of_columns = np.cumsum(saved["counts"]), []
        for own in np.split(cells, firsts):
            best = own[np.argsort(-saved["weights"][own])[:n]]
            of_columns.append(1 + np.searchsorted(stops, best, "right").astype(np.int32))
        by_state = np.split(tags.columns, tags.starts[1:-1])
        return [np.unique(np.concatenate([of_columns[column] for column in columns])) for columns in by_state]

    def _sums(self, features: Features) -> np.ndarray:
        """Return the (tokens, padded states) scores of features that are rows of the table."""
        scores = aligned_empty(len(features.starts) - 1, padded(len(self.tagset.states)))
        score_tokens(self.table.cells, features, self.parts.tags, self.parts.scratch(), scores)
        return scores

    def _emissions(self, words: Words) -> np.ndarray:
        emissions = aligned_empty(len(words), padded(len(self.tagset.states)))
        self._score(words, emissions, slots_for(0, self.parts.tags))
        return emissions

    def _score(self, words: Words, emissions: np.ndarray, slots: Slots) -> None:
        index = KeyIndex(room=8 * len(words))
        features = self.featuriser.features(words, index).rows.reshape(len(words), -1)
        rows = np.concatenate([[0], self.table.index.find(index.keys)], dtype=np.int32)
        tokens = np.argsort(words.types.astype(np.min_scalar_type(len(words))), kind="stable")  # short keys sort faster
        by_word = ByWord(tokens, np.bincount(words.types).cumsum(), rows.take(features.take(tokens, axis=0)))
        shared = aligned_empty(self.parts.width)
        score_words(self.table.cells, by_word, self.parts.tags, self.parts.scratch(), shared, emissions, slots)

    def _allowed_emissions(self, words: Words, pins: Pins) -> np.ndarray:
        emissions = self._emissions(words)
        self.tagset.restrict_tokens(emissions[:, : len(self.tagset.states)], words, pins)
        return emissions

    @cached_property
    def _chain_rows(self) -> np.ndarray:
        return self.table.index.find(self.parts.chain_keys(self.chain))

    def _all_transitions(self) -> np.ndarray:
        tags = self.parts.tags
        rows = self._chain_rows[tags.columns] if self.chain.order else np.zeros(len(tags.columns), np.int32)
        return self._sums(Features(tags.starts, rows))

    _transitions = cached_property(_all_transitions)

    def _pruned(self, emissions: np.ndarray, starts: np.ndarray) -> PrunedLattice:
        required = np.full(len(emissions), NO_LABEL, np.int32)
        lattice = self._with_candidates(emissions, starts, required)
        if not self.tagset.forbids_pairs:
            return lattice
        # Pruning does not know of the user's pairs. If they leave a sentence no path, one is found among all states.
        blocked = np.flatnonzero(lattice.best_paths()[1] == -np.inf)
        for start, stop in zip(starts[blocked], starts[blocked + 1], strict=True):
            required[start:stop] = Lattice(emissions[start:stop], self.tagset.follows).best_paths()[0]
        return self._with_candidates(emissions, starts, required) if len(blocked) else lattice

    def _with_candidates(self, emissions: np.ndarray, starts: np.ndarray, required: np.ndarray) -> PrunedLattice:
        tags = self.parts.tags
        slots = slots_for(len(emissions), tags)
        ahead = np.empty((np.diff(starts).max() + 1, tags.leaves.max() + 1), np.float32)
        rough = aligned_empty(*emissions.shape) if ahead.shape[1] > 1 else emissions
        prune(tags, starts, emissions, required, ahead, rough, slots)
        has_rough = not self.tagset.forbids_pairs  # or else a pruned state may be a forbidden one
        return self._linked(slots, starts, rough if has_rough else None)

    def _linked(self, slots: Slots, starts: np.ndarray, rough: np.ndarray | None) -> PrunedLattice:
        """Score the pairs of candidates. With no `rough` scores, the pruned states get no probability."""
        tags, states, candidates = self.parts.tags, self.tagset.states, slots.candidates
        # All the transitions are worth working out once they are no more than the tokens' scores.
        transitions = self._transitions if len(candidates) >= len(states) else np.zeros((0, 0), np.float32)
        listed = listed_for(tags, self.parts.width)
        link(self.table.cells, self._chain_rows, tags, starts, states.has_spans, transitions, listed, slots)
        if self.tagset.forbids_pairs:
            is_forbidden = self.tagset.is_forbidden(candidates[:-1, :, None], candidates[1:, None, :])
            slots.transitions[1:, 0][is_forbidden] = -np.inf
        if rough is None:
            rough = np.broadcast_to(np.float32(-np.inf), (len(candidates), len(states)))
        rough = rough[:, : len(states)]
        # With spans, the temperature would give most of the probability to the many unlikely states, so it is undone.
        rough_temperature = 1 / self.temperature if states.has_spans else 1.0
        return PrunedLattice(slots.emissions, slots.transitions, starts, candidates, rough, rough_temperature)
