"""The labels that a tagger knows, and which of them may follow which."""

from collections.abc import Sequence
from itertools import chain, groupby, pairwise

import numpy as np

from pipeline.corpus.schemes import PREFIXES, join_label, labels_of, scheme_of, spans_of, split_label
from pipeline.corpus.sentence import MAX_LABELS
from pipeline.errors import StreamtagError, require
from pipeline.lattice import UNKNOWN

Labelling = Sequence[str | None]


class LabelSet(Sequence[str]):
    """Labels in order of arrival, so that a label keeps its number for good. Never changed in place.

    `first`, `last` and `follows` (previous label, label) are scores to add: 0 where legal, -inf where not.
    """

    def __init__(self, names: Sequence[str] = (), scheme: str | None = None) -> None:
        self.names, self.scheme = list(names), scheme  # no scheme until some label but O has come
        self.ids: dict[str | None, int] = {None: UNKNOWN} | {name: i for i, name in enumerate(names)}
        parts = [split_label(name) if self.has_spans else ("O", "") for name in names]
        continues = np.array([prefix in "IEL" for prefix, _ in parts], bool)
        is_open = np.array([prefix in "BI" for prefix, _ in parts], bool)
        must_continue = is_open & (scheme != "IOB2")
        types = np.unique(np.array([type for _, type in parts], object), return_inverse=True)[1]
        legal = np.where(continues, is_open[:, None] & (types[:, None] == types), ~must_continue[:, None])
        self.first, self.last, self.follows = map(as_scores, (~continues, ~must_continue, legal))

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index):  # type: ignore[no-untyped-def]
        return self.names[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self.names == list(other)

    def __repr__(self) -> str:
        return repr(self.names)

    @property
    def has_spans(self) -> bool:
        return self.scheme in PREFIXES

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
        self._refuse_other_task(marked)
        names = [*self.names, *map(str, new)]
        if scheme in PREFIXES:
            types = dict.fromkeys(split_label(label)[1] for label in marked)
            names = [*self.names, "O", *(join_label(prefix, type) for type in types for prefix in PREFIXES[scheme])]
        names = list(dict.fromkeys(names))
        require(len(names) <= MAX_LABELS, f"more than {MAX_LABELS:,} labels: are words and labels swapped?")
        return self if names == self.names else LabelSet(names, scheme)

    def encode(self, labellings: Sequence[Labelling], starts: np.ndarray) -> np.ndarray:
        """Number the labels end to end, rewriting ill-formed spans and those of other schemes."""
        try:
            ids = np.fromiter(map(self.ids.__getitem__, chain.from_iterable(labellings)), np.int32, starts[-1])
        except KeyError:
            return self.encode([self._rewritten(labels) for labels in labellings], starts)
        if self.has_spans:
            # The extra last row and column are UNKNOWN's, which is legal anywhere.
            illegal = np.pad(self.follows, (0, 1))[np.roll(ids, 1), ids] < 0
            illegal[starts[:-1]] = np.append(self.first, 0)[ids[starts[:-1]]] < 0
            illegal[starts[1:] - 1] |= np.append(self.last, 0)[ids[starts[1:] - 1]] < 0
            for i in np.flatnonzero(np.logical_or.reduceat(illegal, starts[:-1])).tolist():
                ids[starts[i] : starts[i + 1]] = [self.ids[label] for label in self._rewritten(labellings[i])]
        return ids

    def decode(self, ids: np.ndarray, starts: np.ndarray) -> list[list[str]]:
        flat = np.array(self.names, object).take(ids).tolist()
        return [flat[start:stop] for start, stop in pairwise(starts.tolist())]

    def restrict_ends(self, emissions: np.ndarray, starts: np.ndarray) -> None:
        """Forbid, in (tokens, labels) scores, the labels that cannot open or close a sentence."""
        if self.has_spans:
            emissions[starts[:-1]] += self.first
            emissions[starts[1:] - 1] += self.last

    def _refuse_other_task(self, marked: list[str]) -> None:
        if self.has_spans and (strangers := [label for label in marked if scheme_of([label]) == "plain"]):
            raise StreamtagError(
                f"this model finds spans ({_some(self.names)}), so it cannot learn the plain tags "
                f"{_some(strangers)}: use a separate model for each task"
            )
        all_new = not any(label in self.ids for label in marked)
        if self.scheme == "plain" and all_new and _first_scheme(marked, has_outside=False) in PREFIXES:
            raise StreamtagError(
                f"this model gives plain tags ({_some(self.names)}), so it cannot learn the spans "
                f"{_some(marked)}: use a separate model for each task"
            )

    def _rewritten(self, labels: Labelling) -> list[str | None]:
        """Rewrite each run of known labels, letting a span reach into the unknown on either side."""
        result: list[str | None] = []
        for is_known, group in groupby(labels, lambda label: label is not None):
            run = list(group)
            if is_known:
                first, (prefix, last) = split_label(str(run[0]))[1], split_label(str(run[-1]))
                carries_on = len(result) + len(run) < len(labels) and prefix in "BI"
                around = [join_label("B", first) if result else "O", *run, join_label("I", last) if carries_on else "O"]
                run = [*labels_of(spans_of(around), len(around), str(self.scheme))[1:-1]]
            result += run
        return result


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
