"""Sentences, as every other layer sees them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pipeline.errors import StreamtagError, error_at

MAX_LABELS = 1_000
MAX_TOKEN_CHARACTERS = 5_000
MAX_SENTENCE_TOKENS = 10_000
MAX_LINE_CHARACTERS = 2_000_000

UNKNOWN = "_"  # how a file says that nobody has labelled a token yet


class Tokens(list[str]):
    """A sentence's words with further columns beside them, such as POS, that a tagger may use.

    `columns[c][i]` is column `c` of word `i`. Plain lists of words serve wherever there are none.
    """

    def __init__(self, words: Iterable[str], columns: Iterable[Sequence[str]] = ()) -> None:
        super().__init__(words)
        self.columns = tuple(columns)


class Span(NamedTuple):
    """Tokens (or characters) `start` up to, but not including, `end`."""

    start: int
    end: int
    type: str


@dataclass(slots=True)
class Sentence:
    """Tokens exactly as read, their labels, and where they came from.

    `labels` is None in an unlabelled file, and a single label is None where it is unknown.
    A sentence cut from running text has `offsets` into that text, of which it keeps only its own
    stretch: `text` begins at character `start`.
    """

    tokens: list[str]
    labels: list[str | None] | None = None
    source: str = ""
    line: int = 0
    lines: Sequence[int] | None = None  # each token's line; None if they all stand on `line`
    text: str | None = None
    offsets: list[tuple[int, int]] | None = None
    start: int = 0

    def line_of(self, i: int) -> int:
        return self.line if self.lines is None else self.lines[i]

    def error(self, i: int, problem: str) -> StreamtagError:
        """Return an error that names the place of token `i`."""
        return error_at(self.source, self.line_of(i), problem)
