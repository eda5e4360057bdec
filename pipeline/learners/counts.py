"""What the counting taggers share: how often each key has had each label."""

from dataclasses import dataclass

import numpy as np

from pipeline.errors import require
from pipeline.features import KeyIndex
from pipeline.lattice import UNKNOWN
from pipeline.learners.lesson import Lesson
from pipeline.learners.storage import State
from pipeline.learners.table import Table
from pipeline.learners.tagger import Tagger


@dataclass(kw_only=True, eq=False, repr=False)
class CountingTagger(Tagger):
    """Counts add up in any order, so these taggers need no rehearsal, and online equals batch.

    Parameters
    ----------
    max_megabytes
        The most memory for counts. Past it, the rarest words are dropped.
    """

    max_megabytes: float = 256.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.max_megabytes > 0, "max_megabytes must be positive")
        self._table = Table(self.max_megabytes)
        self._totals = np.zeros(0)  # tokens with each label

    def _grow(self) -> None:
        self._table.widen(len(self.labels))
        self._totals = np.pad(self._totals, (0, len(self.labels) - len(self._totals)))

    def _counts(self, keys: np.ndarray) -> np.ndarray:
        """Return a row of label counts for each key."""
        return self._table.weights.take(self._table.index.find(keys), axis=0)[..., : len(self.labels)]

    def _add(self, keys: np.ndarray, labels: np.ndarray, amounts: np.ndarray) -> None:
        distinct = KeyIndex(room=len(keys))
        rows = distinct.add(keys)
        counts, usage = self._table.fetch(distinct.keys)
        np.add.at(counts.reshape(-1), rows * np.int64(counts.shape[1]) + labels, amounts.astype(np.float32))
        self._table.store(distinct.keys, counts, usage + np.bincount(rows, amounts))

    def _tally(self, lesson: Lesson) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each pair of a word type and a label in the lesson, and how often it occurs."""
        known, n = lesson.gold != UNKNOWN, len(self.labels)
        pairs, amounts = np.unique(lesson.words.types[known] * np.int64(n) + lesson.gold[known], return_counts=True)
        return pairs // n, pairs % n, amounts

    def _dump(self, *, for_tagging: bool) -> State:
        return self._table.dump(with_usage=not for_tagging) | {"totals": self._totals}

    def _restore(self, state: State) -> None:
        self._table = Table.restored(state, len(self.labels), self.max_megabytes)
        self._totals = state["totals"].reshape(len(self.labels)).copy()
