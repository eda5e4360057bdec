"""A linear model: its every score is a sum of rows of one table."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pipeline.corpus.sentence import Sentences
from pipeline.errors import require
from pipeline.features import Words, join_keys, key_of
from pipeline.lattice import Lattice
from pipeline.learners.linear.featuriser import Featuriser
from pipeline.model import Model, State, Table
from pipeline.model.model import NamedFeatures
from pipeline.model.state import prefixed

SUMS_PER_STATE = 16  # for a token's partial sums, with room to spare: small blocks reuse each other's memory
MAX_SECOND_ORDER_STATES = 100
MAX_SECOND_ORDER_TYPES = (MAX_SECOND_ORDER_STATES - 1) // 4  # O is a state, and each type has four


class Chain(NamedTuple):
    """What a label's transition scores depend on: `order` labels before it, and perhaps its word."""

    order: int
    word_transitions: bool = False

    @lru_cache(maxsize=4)  # noqa: B019
    def keys(self, n_states: int) -> np.ndarray:
        """Return (contexts, states, order) keys: of the previous state, and at order 2, of the previous pair."""
        previous = join_keys(np.full((1, n_states), key_of("previous label"), np.uint64), np.arange(n_states))
        if self.order < 2:
            return previous[:, :, None][:, :, : self.order]
        limit = f"order 2 takes at most {MAX_SECOND_ORDER_STATES} tags or {MAX_SECOND_ORDER_TYPES} span types"
        require(n_states <= MAX_SECOND_ORDER_STATES, f"{limit}: for more, use order=1")
        # "Before the sentence" is the last context, but its key must not change when labels are added.
        pairs = join_keys(previous, np.roll(np.arange(n_states + 1), -1)[:, None])
        return np.stack(np.broadcast_arrays(previous, pairs), axis=-1)

    @staticmethod
    def word_keys(words: Words, n_states: int) -> np.ndarray:
        """Return a (types, previous state) key for what each word makes of the state before it."""
        return join_keys(words.type_attribute("form")[:, None], np.arange(n_states))


@dataclass(frozen=True, eq=False)
class LinearModel(Model):
    featuriser: Featuriser
    chain: Chain
    table: Table
    offsets: Table | None = field(default=None, kw_only=True)  # for training only: see `averaging`

    def scores(self, words: Words) -> Lattice:
        n_states = len(self.tagset.states)
        transitions = self.weights(self.chain.keys(n_states)).sum(axis=2)[None]
        if self.chain.word_transitions:
            transitions = transitions + self.weights(self.chain.word_keys(words, n_states))[words.types][:, None]
        transitions[..., n_states:] = -np.inf
        return Lattice(self.featuriser.emissions(words, self.table, n_states), transitions, words.starts)

    def state(self, *, for_tagging: bool) -> State:
        own = self.table.state(for_tagging=for_tagging) | self.featuriser.state()
        if self.offsets and not for_tagging:
            own |= prefixed("offsets.", self.offsets.state())
        return super().state(for_tagging=for_tagging) | own

    def transition_weights(self) -> np.ndarray | None:
        if not self.chain.order:
            return None
        states = self.tagset.states
        of_previous = self.chain.keys(len(states))[0, :, 0]
        return states.transitions_by_label(self.weights(of_previous)[:, : len(states)])

    def strongest_features(self, n: int, sentences: Sentences) -> NamedFeatures:
        if not sentences:
            return {}
        states = self.tagset.states
        weights = states.by_label(self.table.weights[1 : len(self.table) + 1, : len(states)], np.maximum)
        n_candidates = min(len(weights), 4 * n + 3 * len(states))  # some will have no name
        candidates = np.argpartition(-weights, n_candidates - 1, axis=0)[:n_candidates].T
        names = self.featuriser.names(sentences, self.table.index.keys[candidates.reshape(-1)])
        strongest = {}
        for i, label in enumerate(self.tagset.labels):
            own = zip(names[i * n_candidates :], weights[candidates[i], i].tolist(), strict=False)
            named = [(name, weight) for name, weight in own if name and weight > 0]
            strongest[label] = sorted(named, key=lambda feature: -feature[1])[:n]
        return strongest

    def floats_per_token(self, *, with_pairs: bool) -> int:
        n_states = len(self.tagset.states)
        if with_pairs or self.chain.word_transitions:
            return n_states ** (max(self.chain.order, 1) + 1)
        return SUMS_PER_STATE * n_states

    def weights(self, keys: np.ndarray) -> np.ndarray:
        """Return a padded row of weights by state for each key."""
        return self.table.weights[self.table.index.find(keys)]
