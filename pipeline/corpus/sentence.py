"""Sentences, as every other layer sees them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

MAX_LABELS = 1_000


class Tokens(list[str]):
    """A sentence's words with further columns beside them, such as POS, that a tagger may use.

    `columns[c][i]` is column `c` of word `i`. Plain lists of words serve wherever there are none.
    """

    def __init__(self, words: Iterable[str], columns: Iterable[Sequence[str]] = ()) -> None:
        super().__init__(words)
        self.columns = tuple(columns)


class Span(NamedTuple):
    """Tokens `start` up to, but not including, `end`."""

    start: int
    end: int
    type: str
