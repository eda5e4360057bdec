"""Looking for a text in sentences, as `unlearn --containing` and the page's history do."""

import re
import unicodedata
from collections.abc import Sequence

from pipeline.corpus.sentence import columns_of
from pipeline.errors import require

PUNCTUATION = r"!-/:-@\[-`{-~"  # ASCII's, as the inside of a character class


def pattern_for(text: str) -> re.Pattern[str]:
    """Match the text anywhere, however it was cut into tokens at its spaces and punctuation.

    >>> bool(pattern_for("O'Neil").search(searchable("Mr o ' NEILS son")))
    True
    """
    parts = re.findall(rf"[^\s{PUNCTUATION}]+|\S", searchable(text))
    require(parts, "give a text to look for")
    return re.compile(" ?".join(map(re.escape, parts)))


def searchable(text: str) -> str:
    """Case, joiners and the Unicode normal form make no difference."""
    return unicodedata.normalize("NFC", re.sub("[\u200c\u200d]", "", text).casefold())


def text_of(tokens: Sequence[str]) -> str:
    """Return the words on one line, and each extra column on another."""
    return "\n".join(" ".join(cells) for cells in (tokens, *columns_of(tokens)))
