"""How often there was a break in each context, and the chance of one that follows from those counts.

A gap has six contexts, each a hash. Three are general, and each narrower than the last. Then come the word on
its left, the word on its right, and both words.
"""

from functools import partial
from typing import NamedTuple, Self

import numpy as np

from pipeline.compiled import inline, kernel
from pipeline.features import KeyIndex
from pipeline.features.hashing import extend, key_of
from pipeline.model.state import State, array_in
from pipeline.transaction import Write, assign

N_GENERAL, LEFT, RIGHT, BOTH, N_CONTEXTS = 3, 3, 4, 5, 6
NO_BREAK, BREAK = 0, 1
CAPACITY = 2**19  # contexts
_LEAST_ROOM = 1_000

# How many examples it takes for each context to count as much as all that is more general.
_SMOOTHING = np.array([6.0, 3.0, 3.0, 0.5, 0.5, 0.1])
_TRUST_IN_RULES = 0.95
_SEED = np.uint64(key_of("context"))


class Gaps(NamedTuple):
    """Places where a break may fall. Kernels fill these arrays for as long as there is room."""

    contexts: np.ndarray  # (gaps, N_CONTEXTS)
    pieces: np.ndarray  # the number of the piece after each gap; negated if the question is of a sentence's end
    outcomes: np.ndarray  # what the corpus has there or, in running text, what the rules expect
    weights: np.ndarray  # how much each counts as an example

    @classmethod
    def with_room(cls, n: int) -> Self:
        return cls(np.empty((n, N_CONTEXTS), np.uint64), np.empty(n, np.int32), np.empty(n, np.int8), np.empty(n))

    @classmethod
    def of_keys(cls, keys: np.ndarray, outcome: int) -> Self:
        """Return one example under each key, as `only` has them."""
        contexts = np.full((len(keys), N_CONTEXTS), _SEED)
        contexts[:, BOTH] = keys
        return cls(contexts, np.zeros(len(keys), np.int32), np.full(len(keys), outcome, np.int8), np.ones(len(keys)))

    @classmethod
    def joined(cls, parts: list["Gaps"]) -> "Gaps":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def select(self, which: slice | np.ndarray) -> "Gaps":
        return Gaps(self.contexts[which], self.pieces[which], self.outcomes[which], self.weights[which])


@inline
def context(name: int, a: int, b: int, c: int, d: int) -> np.uint64:
    return extend(extend(extend(extend(extend(_SEED, name), a), b), c), d)


@inline
def add_gap(gaps: Gaps, n: int, contexts: tuple, piece: int, outcome: bool, weight: float) -> int:
    """Write gap n, if there is room, and return the new number of gaps."""
    if n < len(gaps.pieces):
        for level in range(N_CONTEXTS):
            gaps.contexts[n, level] = contexts[level]
        gaps.pieces[n], gaps.outcomes[n], gaps.weights[n] = piece, outcome, weight
    return n + 1


@inline
def only(key: np.uint64) -> tuple:
    """Return the contexts of something that is counted under one key, with nothing more general."""
    return _SEED, _SEED, _SEED, _SEED, _SEED, key


@kernel
def _count(counts: np.ndarray, rows: np.ndarray, outcomes: np.ndarray, weights: np.ndarray) -> None:
    """A pair of words adds to the other contexts only the first time, so that one common pair cannot set the rule."""
    for i in range(len(rows)):
        outcome = outcomes[i]
        if counts[rows[i, BOTH], outcome] == 0:
            for level in range(BOTH):
                counts[rows[i, level], outcome] += weights[i]
        counts[rows[i, BOTH], outcome] += weights[i]


@inline
def _smoothed(counts: np.ndarray, rows: np.ndarray, level: int, prior: float) -> float:
    breaks, others = counts[rows[level], BREAK], counts[rows[level], NO_BREAK]
    chance = (breaks + _SMOOTHING[level] * prior) / (breaks + others + _SMOOTHING[level])
    return min(max(chance, 1e-4), 1 - 1e-4)


@inline
def _odds(chance: float) -> float:
    return chance / (1 - chance)


@kernel
def _decide(counts: np.ndarray, rows: np.ndarray, expected: np.ndarray, is_break: np.ndarray) -> None:
    """Each context's share of breaks is smoothed towards the one before. The two words each multiply the odds."""
    for i in range(len(rows)):
        general = _TRUST_IN_RULES if expected[i] else 1 - _TRUST_IN_RULES
        for level in range(N_GENERAL):
            general = _smoothed(counts, rows[i], level, general)
        left, right = _smoothed(counts, rows[i], LEFT, general), _smoothed(counts, rows[i], RIGHT, general)
        odds = _odds(left) * _odds(right) / _odds(general)
        is_break[i] = _smoothed(counts, rows[i], BOTH, odds / (1 + odds)) > 0.5


class Counts:
    """(contexts + 1, outcomes) counts, whose row 0 stays zero. Near `CAPACITY`, the rarest contexts are dropped."""

    def __init__(self, keys: np.ndarray | None = None, counts: np.ndarray | None = None, room: int = 0) -> None:
        self.index = KeyIndex(keys, room=len(() if keys is None else keys) + room)
        self.counts = np.zeros((len(self.index) + room + 1, 2), np.float32)
        if counts is not None:
            self.counts[1 : len(self.index) + 1] = counts

    def of(self, keys: np.ndarray) -> np.ndarray:
        """Return the counts of NO_BREAK and BREAK for each key."""
        return self.counts.take(self.index.find(keys), axis=0)

    def decide(self, gaps: Gaps) -> np.ndarray:
        """Return whether each gap of running text is a break."""
        is_break = np.empty(len(gaps.pieces), bool)
        _decide(self.counts, self.index.find(gaps.contexts), gaps.outcomes, is_break)
        return is_break

    def stage(self, gaps: Gaps) -> list[Write]:
        """Return the writes that count these examples."""
        keys = gaps.contexts
        if len(self.index) + keys.size >= len(self.counts):
            return [assign(self, **vars(self._copy_with(gaps)))]
        return [Write(partial(self._add, gaps), partial(self._restore, keys, self.of(keys), len(self.index)))]

    def state(self) -> State:
        if not len(self.index):
            return {}
        return {"keys": self.index.keys, "counts": self.counts[1 : len(self.index) + 1]}

    @classmethod
    def from_state(cls, state: State) -> Self:
        if "keys" not in state and "counts" not in state:
            return cls()
        keys = array_in(state, "keys", np.uint64, None)
        counts = array_in(state, "counts", np.float32, len(keys), 2)
        if (counts < 0).any():
            raise ValueError("a count of breaks is negative")
        return cls(keys, counts)

    def __reduce__(self) -> tuple:
        return self.from_state, (self.state(),)

    def _add(self, gaps: Gaps) -> None:
        _count(self.counts, self.index.add(gaps.contexts), gaps.outcomes, gaps.weights)

    def _restore(self, keys: np.ndarray, counts: np.ndarray, n_contexts: int) -> None:
        self.counts[self.index.find(keys)] = counts
        self.index = KeyIndex(self.index.keys[:n_contexts], room=len(self.counts) - 1)

    def _copy_with(self, gaps: Gaps) -> "Counts":
        """Return a copy that has counted these too. Doubling its room keeps the cost for each context constant."""
        index = KeyIndex(self.index.keys, room=len(self.index) + gaps.contexts.size // 4)
        rows = index.add(gaps.contexts)
        counts = np.zeros((len(index) + 1, 2), np.float32)
        counts[: len(self.index) + 1] = self.counts[: len(self.index) + 1]
        _count(counts, rows, gaps.outcomes, gaps.weights)
        keys, counts = index.keys, counts[1:]
        if len(keys) > 3 * CAPACITY // 4:
            commonest = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[: CAPACITY // 2])
            keys, counts = keys[commonest], counts[commonest]
        return Counts(keys, counts, room=min(len(keys) + _LEAST_ROOM, CAPACITY - len(keys)))
