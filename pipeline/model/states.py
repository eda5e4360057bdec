"""The labels inside a lattice, which may say more than the ones that a tagger answers with."""

from functools import cached_property

import numpy as np

from pipeline.compiled import kernel
from pipeline.corpus.schemes import join_label, split_label
from pipeline.lattice import UNKNOWN
from pipeline.model.labels import LabelSet, as_scores

_CLOSING = {"B": "S", "I": "E"}


class States(LabelSet):
    """`labels` as they are or, with `mark_ends`, each IOB2 label followed by its twin for a span's last token.

    The last word of a name looks different from those before it, and BIOES lets a model learn how.

    A gold value is a state, or UNKNOWN, or `UNKNOWN - 1 - label` where only the label is known.
    `agrees[gold]` is 0 for the states that agree with it, and -inf for the others.
    """

    max_size = 2 * LabelSet.max_size

    def __init__(self, labels: LabelSet, *, mark_ends: bool) -> None:
        self.marks_ends = mark_ends and labels.scheme == "IOB2"
        twins = [_twins(label) if self.marks_ends else [label] for label in labels]
        super().__init__([state for own in twins for state in own], "BIOES" if self.marks_ends else labels.scheme)
        self.label_of = np.repeat(np.arange(len(labels), dtype=np.int32), [len(own) for own in twins])
        self._first_state = np.searchsorted(self.label_of, np.arange(len(labels))).astype(np.int32)
        self.least_gold = UNKNOWN - len(labels)
        self._has_twin = np.array([len(own) > 1 for own in twins], bool)
        self._is_inner = labels.first < 0
        self.training_tables: tuple[object, tuple[np.ndarray, ...]] = None, ()  # a learner's cache, and its key

    @cached_property
    def agrees(self) -> np.ndarray:
        return self.agreeing(np.r_[: len(self), self.least_gold : 0])

    @cached_property
    def twin_of(self) -> np.ndarray:
        """For each state, the other one of its label, or itself if there is none."""
        first = self._first_state[self.label_of]
        last = first + self._has_twin[self.label_of]
        return np.where(np.arange(len(self)) == first, last, first)

    @cached_property
    def inner_of(self) -> np.ndarray:
        """For each state of a span, the one that goes on with a span of its type."""
        return np.array([self.ids.get(join_label("I", split_label(state)[1]), 0) for state in self])

    @cached_property
    def type_of(self) -> list[str]:
        """For each state of a span, its type."""
        return [split_label(state)[1] for state in self]

    def agreeing(self, gold: np.ndarray) -> np.ndarray:
        """Return `agrees[gold]` without that table, which is the square of the states."""
        values = gold[:, None]
        is_of_label = values == UNKNOWN - 1 - self.label_of
        return as_scores((values == np.arange(len(self))) | is_of_label | (values == UNKNOWN))

    def gold(self, labels: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Return gold values for label numbers laid end to end."""
        if not self.marks_ends:
            return labels
        gold = np.empty_like(labels)
        _mark_ends(labels, starts, self._first_state, self._has_twin, self._is_inner, gold)
        return gold

    @staticmethod
    def any_state(labels: np.ndarray) -> np.ndarray:
        """Return the gold values that fix each known label, but not its state."""
        return np.where(labels == UNKNOWN, labels, UNKNOWN - 1 - labels)

    def by_label(self, values: np.ndarray, combine: np.ufunc = np.add, axis: int = -1) -> np.ndarray:
        """Combine the values of each label's states."""
        return combine.reduceat(values, self._first_state, axis=axis) if self.marks_ends else values

    def transitions_by_label(self, transitions: np.ndarray) -> np.ndarray:
        """Average (state, state) scores over the legal ways for one label to follow another; 0 if there are none."""
        legal = self.follows == 0
        if not self.marks_ends:
            return np.where(legal, transitions, 0)
        sums = self.by_label(self.by_label(np.where(legal, transitions, 0)), axis=0)
        counts = self.by_label(self.by_label(legal.astype(int)), axis=0)
        return sums / np.maximum(counts, 1)


@kernel
def _mark_ends(
    labels: np.ndarray,
    starts: np.ndarray,
    first_state: np.ndarray,
    has_twin: np.ndarray,
    is_inner: np.ndarray,
    gold: np.ndarray,
) -> None:
    for i in range(len(starts) - 1):
        for t in range(starts[i], starts[i + 1]):
            label, is_last = labels[t], t + 1 == starts[i + 1]
            if label == UNKNOWN:
                gold[t] = UNKNOWN
            elif not has_twin[label]:
                gold[t] = first_state[label]
            elif not is_last and labels[t + 1] == UNKNOWN:  # the span may or may not go on
                gold[t] = UNKNOWN - 1 - label
            else:
                gold[t] = first_state[label] + (is_last or not is_inner[labels[t + 1]])


def _twins(label: str) -> list[str]:
    prefix, type = split_label(label)
    return [label, join_label(_CLOSING[prefix], type)] if prefix in _CLOSING else [label]
