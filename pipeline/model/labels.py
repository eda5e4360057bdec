"""The labels that a tagger knows, and which of them may follow which."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, groupby, pairwise
from typing import Any

import numpy as np

from pipeline.compiled import kernel
from pipeline.corpus.schemes import PREFIXES, join_label, labels_of, scheme_of, spans_of, split_label, types_of
from pipeline.corpus.sentence import MAX_LABELS
from pipeline.errors import StreamtagError, require
from pipeline.lattice import UNKNOWN

Labelling = Sequence[str | None]
MAX_DENSE_LABELS = 1_000  # for a learner that scores every pair of labels


class LabelSet(Sequence[str]):
    """Labels in order of arrival, so that a label keeps its number for good. Never changed in place.

    `first`, `last` and `follows` (previous label, label) are scores to add: 0 where legal, -inf where not.

    `enters` and `leaves` say the same in linear space. The gap between two tokens is 0 outside a span, and else
    numbers the span's type. A label needs the gap `enters[label]` before it, and leaves either of `leaves[label]`.
    """

    max_size = MAX_LABELS

    def __init__(self, names: Sequence[str] = (), scheme: str | None = None) -> None:
        if len(names) > self.max_size:
            limit = f"{len(names):,} labels are more than the {self.max_size:,} that a model can have"
            raise StreamtagError(f"{limit}: merge some, unless words and labels are swapped")
        self.names = list(names)
        self.scheme = scheme  # None until some label but O has come
        self.has_spans = scheme in PREFIXES
        self.ids: dict[str | None, int] = {None: UNKNOWN} | {name: i for i, name in enumerate(names)}
        parts = [split_label(name) if self.has_spans else ("O", "") for name in names]
        continues = np.array([prefix in "IEL" for prefix, _ in parts], bool)
        is_open = np.array([prefix in "BI" for prefix, _ in parts], bool)
        must_continue = is_open & (scheme != "IOB2")
        types = 1 + np.unique(np.array([type for _, type in parts], object), return_inverse=True)[1]
        self.first, self.last = as_scores(~continues), as_scores(~must_continue)
        self.enters = (types * continues).astype(np.int32)
        self.leaves = np.stack([types * is_open, types * must_continue], axis=1).astype(np.int32)

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index):  # type: ignore[no-untyped-def]
        return self.names[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self.names == list(other)

    def __repr__(self) -> str:
        return repr(self.names)

    @cached_property
    def follows(self) -> np.ndarray:
        labels = np.arange(len(self))
        return as_scores(self.can_follow(labels[:, None], labels))

    def can_follow(self, previous: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return whether each pair of label numbers is legal. The arrays broadcast."""
        gaps = self.enters[labels]
        return (self.leaves[previous, 0] == gaps) | (self.leaves[previous, 1] == gaps)

    @cached_property
    def types(self) -> list[str]:
        """The types of span, in order of arrival."""
        return types_of(self.names) if self.has_spans else []

    def extended(self, labellings: Sequence[Labelling]) -> "LabelSet":
        """Return a set that can express these labellings too, unless they belong to another task."""
        distinct = dict.fromkeys(chain.from_iterable(labellings))
        new = [label for label in distinct if label not in self.ids]
        if not new:
            return self
        for label in new:
            require(isinstance(label, str) and label, f"a label must be text, or None if unknown, not {label!r}")
        marked = [str(label) for label in distinct if label not in (None, "O")]
        scheme = self.scheme or _first_scheme(marked, has_outside="O" in distinct or "O" in self.ids)
        if self.has_spans:
            self.require_task([label for label in marked if scheme_of([label]) == "plain"], are_spans=False)
        elif self.ids.keys().isdisjoint(marked):
            self.require_task(marked, are_spans=_first_scheme(marked, has_outside=False) in PREFIXES)
        if scheme in PREFIXES:
            new = ["O", *(join_label(prefix, type) for type in types_of(marked) for prefix in PREFIXES[scheme])]
        names = list(dict.fromkeys([*self.names, *map(str, new)]))
        return self if names == self.names else LabelSet(names, scheme)

    def require_task(self, labels: Sequence[str], *, are_spans: bool) -> None:
        """Refuse plain tags for a model that finds spans, and the reverse."""
        if labels and self.scheme and are_spans != self.has_spans:
            theirs, ours = ("spans", "plain tags") if are_spans else ("plain tags", "spans")
            problem = f"its labels are {theirs} ({_some(labels)}), but the model's are {ours} ({_some(self.names)})"
            raise StreamtagError(f"{problem}: a different task needs a model of its own")

    def encode(self, labellings: Sequence[Labelling], starts: np.ndarray) -> np.ndarray:
        """Number the labels end to end, rewriting ill-formed spans and those of other schemes."""
        try:
            ids = np.fromiter(map(self.ids.__getitem__, chain.from_iterable(labellings)), np.int32, starts[-1])
        except KeyError:
            return self.encode([self._rewritten(labels) for labels in labellings], starts)
        if self.has_spans:
            ill_formed = np.empty(len(labellings), np.int64)
            n_ill_formed = _list_ill_formed(ids, starts, self.enters, self.leaves, ill_formed)
            for i in ill_formed[:n_ill_formed].tolist():
                ids[starts[i] : starts[i + 1]] = [self.ids[label] for label in self._rewritten(labellings[i])]
        return ids

    def decode(self, ids: np.ndarray, starts: np.ndarray) -> list[list[str]]:
        names = np.array(self.names, object).take(ids)
        return [names[start:stop].tolist() for start, stop in pairwise(starts.tolist())]

    def restrict_ends(self, emissions: np.ndarray, starts: np.ndarray) -> None:
        """Forbid, in (tokens, labels) scores, the labels that cannot open or close a sentence."""
        if self.has_spans:
            emissions[starts[:-1]] += self.first
            emissions[starts[1:] - 1] += self.last

    def _rewritten(self, labels: Labelling) -> list[str | None]:
        """Rewrite each run of known labels, letting a span reach into the unknown on either side."""
        result: list[str | None] = []
        for is_known, group in groupby(labels, lambda label: label is not None):
            run = list(group)
            if is_known:
                _, first_type = split_label(str(run[0]))
                last_prefix, last_type = split_label(str(run[-1]))
                carries_on = len(result) + len(run) < len(labels) and last_prefix in "BI"
                before = join_label("B", first_type) if result else "O"
                after = join_label("I", last_type) if carries_on else "O"
                around = [before, *run, after]
                run = [*labels_of(spans_of(around), len(around), str(self.scheme))[1:-1]]
            result += run
        return result


@kernel
def _list_ill_formed(
    ids: np.ndarray, starts: np.ndarray, enters: np.ndarray, leaves: np.ndarray, listed: np.ndarray
) -> int:
    """List the sentences with a label that cannot stand where it does, and return how many. UNKNOWN fits anywhere."""
    n_listed = 0
    for i in range(len(starts) - 1):
        first, last = ids[starts[i]], ids[starts[i + 1] - 1]
        is_legal = (first == UNKNOWN or enters[first] == 0) and (last == UNKNOWN or leaves[last, 1] == 0)
        for t in range(starts[i] + 1, starts[i + 1]):
            previous, label = ids[t - 1], ids[t]
            if previous != UNKNOWN and label != UNKNOWN:
                is_legal &= enters[label] in (leaves[previous, 0], leaves[previous, 1])
        listed[n_listed] = i
        n_listed += not is_legal
    return n_listed


def by_sentence(values: Any, starts: np.ndarray) -> list[Any]:
    """Cut a list or array, which has a value for each token, into sentences."""
    return [values[start:stop] for start, stop in pairwise(starts.tolist())]


def as_scores(permitted: np.ndarray) -> np.ndarray:
    return np.where(permitted, np.float32(0), np.float32(-np.inf))


def _first_scheme(marked: list[str], *, has_outside: bool) -> str | None:
    """Lone letters such as S or E are more likely plain tags than spans, unless B comes with I or O."""
    if not marked:
        return None
    has_types = any(len(label) > 1 for label in marked)
    return scheme_of(marked) if has_types or ("B" in marked and (has_outside or "I" in marked)) else "plain"


def _some(labels: Sequence[str]) -> str:
    return ", ".join(labels[:4]) + (", ..." if len(labels) > 4 else "")
