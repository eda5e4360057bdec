"""A text with its tokens, tags and spans, and the ways to show it."""

import zlib
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pipeline.errors import StreamtagError

if TYPE_CHECKING:
    import pandas as pd

_TEXT_STYLE = "white-space: pre-wrap; line-height: 2"
_MARK_STYLE = "background: hsl({hue} 80% 85%); color: black; padding: 0.1em 0.3em; border-radius: 0.3em"
_LABEL_STYLE = "font-size: 0.7em; font-weight: bold; margin-inline-start: 0.4em"


class TextSpan(NamedTuple):
    """An entity or, from a model of plain tags, a token. `text` is characters `start` up to `end`."""

    start: int
    end: int
    label: str
    text: str
    confidence: float


@dataclass(frozen=True, eq=False)
class TaggedText:
    """`tokens`, `tags`, `offsets` and `confidences` each have an entry for every token of the whole text."""

    text: str = field(repr=False)
    tokens: list[str]
    tags: list[str]
    spans: list[TextSpan]  # empty if the tags are plain
    _offsets: np.ndarray = field(repr=False)
    _confidences: np.ndarray = field(repr=False)
    _sentence_starts: np.ndarray = field(repr=False)
    _has_spans: bool = field(repr=False)

    @cached_property
    def offsets(self) -> list[tuple[int, int]]:
        """Each token's first character in `text`, and the one after its last."""
        return list(zip(*self._offsets.T.tolist(), strict=True))

    @cached_property
    def confidences(self) -> list[float]:
        """The probability of each token's tag."""
        return self._confidences.tolist()

    @cached_property
    def sentences(self) -> list[slice]:
        """Which tokens each sentence has, as in `tagged.tokens[tagged.sentences[0]]`."""
        return [slice(first, after) for first, after in pairwise(self._sentence_starts.tolist())]

    def to_frame(self, *, tokens: bool = False) -> "pd.DataFrame":
        """Return a row for each span or, if asked or if the tags are plain, for each token."""
        import pandas as pd

        rows = self._rows(tokens)
        if not rows:  # pandas takes the columns' types from a row
            return pd.DataFrame([TextSpan(0, 0, "", "", 0.0)], columns=TextSpan._fields).iloc[:0]
        try:
            return pd.DataFrame(rows, columns=TextSpan._fields)
        except UnicodeEncodeError as error:  # where pandas keeps its strings in Arrow
            raise StreamtagError(
                "the text holds half of a surrogate pair, which pandas cannot store; "
                "replace it before tagging, as text.encode(errors='replace').decode() does"
            ) from error

    def to_html(self) -> str:
        """Return the text with its spans, or its plain tags, highlighted. Nothing in it is taken for markup."""
        parts, position = [], 0
        for start, end, label, text, confidence in self._rows(tokens=False):
            style = _MARK_STYLE.format(hue=zlib.crc32(ascii(label).encode()) % 360)
            name = f'<small style="{_LABEL_STYLE}">{escape(label)}</small>'
            parts.append(escape(self.text[position:start]))
            parts.append(f'<mark style="{style}" title="{confidence:.0%}">{escape(text)}{name}</mark>')
            position = end
        parts.append(escape(self.text[position:]))
        # The classes keep a notebook from reading "$5 and $6" as a formula.
        return f'<div dir="auto" class="tex2jax_ignore mathjax_ignore" style="{_TEXT_STYLE}">{"".join(parts)}</div>'

    def _repr_html_(self) -> str:
        return self.to_html()

    def _rows(self, tokens: bool) -> list[TextSpan]:
        if self._has_spans and not tokens:
            return self.spans
        columns = zip(self.offsets, self.tags, self.tokens, self.confidences, strict=True)
        return [TextSpan(start, end, tag, token, confidence) for (start, end), tag, token, confidence in columns]
