"""The mistakes behind a score, one by one."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Literal, NamedTuple, get_args

import numpy as np

from pipeline.corpus import Span
from pipeline.scoring.counting import Labels, Units, align

Kind = Literal["missed", "spurious", "wrong type", "wrong edge"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class Error(NamedTuple):
    """Gold and predicted spans that overlap and do not match. A plain tag is a span of one token."""

    sentence: int  # its index
    gold: list[Span]
    predicted: list[Span]

    @property
    def start(self) -> int:
        return min(span.start for span in self.gold + self.predicted)

    @property
    def end(self) -> int:
        return max(span.end for span in self.gold + self.predicted)

    @property
    def kind(self) -> Kind:
        if not self.predicted:
            return "missed"
        if not self.gold:
            return "spurious"
        edges = {(span.start, span.end) for span in self.gold + self.predicted}
        return "wrong type" if len(edges) == 1 else "wrong edge"


def find_errors(gold: Labels, predicted: Labels, *, strict: bool = False, spans: bool | None = None) -> list[Error]:
    """Return all that `score` counts as wrong, sorted by kind and then by place.

    >>> [error.kind for error in find_errors([["B-X", "I-X", "O", "B-Y"]], [["B-X", "O", "O", "O"]])]
    ['missed', 'wrong edge']
    """
    aligned = align(gold, predicted, strict=strict, spans=spans)
    starts = [0, *accumulate(map(len, gold))]
    correct, *sides = aligned.units
    wrong = (units.where(~np.isin(units.first, correct.first)) for units in sides)
    found, wanted = (set(_spans(units, aligned.types, starts)) for units in wrong)
    errors: list[Error] = []
    end = 0
    for sentence, span in sorted(found | wanted):
        if not errors or sentence != errors[-1].sentence or span.start >= end:
            errors.append(Error(sentence, [], []))
            end = 0
        side = errors[-1].gold if (sentence, span) in wanted else errors[-1].predicted
        side.append(span)
        end = max(end, span.end)
    return sorted(errors, key=lambda error: KINDS.index(error.kind))


def _spans(units: Units, types: list[str], starts: list[int]) -> Iterator[tuple[int, Span]]:
    """Turn places in the whole corpus into a sentence's index and a span within it."""
    for first, last, type in zip(*(column.tolist() for column in units), strict=True):
        sentence = bisect_right(starts, first) - 1
        yield sentence, Span(first - starts[sentence], last + 1 - starts[sentence], types[type])
