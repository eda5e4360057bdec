"""What a report is made of, and how it becomes HTML and Markdown. Every string in a block is plain text."""

import base64
import html
import re
from collections.abc import Callable, Container, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import jinja2

from pipeline.corpus import Span
from pipeline.corpus.schemes import spans_of

if TYPE_CHECKING:  # a page of errors has no plot
    from matplotlib.figure import Figure

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


class Bullets(NamedTuple):
    items: Sequence[str]


class Answer(NamedTuple):
    question: str
    statements: Sequence[str]


class KeyFigure(NamedTuple):
    value: str
    meaning: str


class KeyFigures(NamedTuple):
    items: Sequence[KeyFigure]


class Table(NamedTuple):
    """The first `left` columns are text, and the others figures."""

    name: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int = 1


class Plot(NamedTuple):
    name: str
    caption: str
    draw: Callable[["Figure"], None]
    height: float = 3.6


class Piece(NamedTuple):
    """A stretch of a tagged sentence."""

    text: str
    label: str | None
    differs: bool


class Example(NamedTuple):
    """One sentence as it is labelled in the data and by a tagger."""

    gold: list[Piece]
    predicted: list[Piece]
    place: str = ""
    reasons: str = ""

    @classmethod
    def of(cls, tokens: list[str], gold: list[str], predicted: list[str], has_spans: bool) -> "Example":
        def spans(labels: list[str]) -> list[Span]:
            return spans_of(labels) if has_spans else [Span(i, i + 1, tag) for i, tag in enumerate(labels)]

        differing = set(spans(gold)) ^ set(spans(predicted))
        gold_pieces = pieces_of(tokens, spans(gold), differing, 0, len(tokens))
        return cls(gold_pieces, pieces_of(tokens, spans(predicted), differing, 0, len(tokens)))


def pieces_of(tokens: list[str], spans: list[Span], differing: Container[Span], start: int, end: int) -> list[Piece]:
    """Cut the tokens from `start` to `end` into these spans, which are in order, and the words between them."""
    pieces = []
    for span in spans:
        pieces += [Piece(token, None, False) for token in tokens[start : span.start]]
        pieces.append(Piece(" ".join(tokens[span.start : span.end]), span.type, span in differing))
        start = span.end
    return pieces + [Piece(token, None, False) for token in tokens[start:end]]


Block = str | Bullets | Answer | KeyFigures | Table | Plot | Example  # a str is a paragraph


class Section(NamedTuple):
    title: str
    blocks: list[Block]


def render(template: str, title: str, summary: str, sections: list[Section], folder: Path) -> str:
    """Fill in report.html or report.md. The plots must have been saved."""
    is_html = template.endswith(".html")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pipeline.report"),
        autoescape=is_html,
        finalize=printable if is_html else _markdown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["inlined"] = lambda path: base64.b64encode((folder / path).read_bytes()).decode()
    return environment.get_template(template).render(title=title, summary=summary, sections=sections)


def printable(value: object) -> str:
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], str(value))


def _markdown(value: object) -> str:
    r"""Return Markdown that shows `value` as it is.

    >>> print(_markdown("- <b>$x_1$</b> | *a*"))
    \- &lt;b&gt;\$x\_1\$&lt;/b&gt; \| \*a\*
    """
    if hasattr(value, "__html__"):  # marked safe in the template
        return str(value)
    text = re.sub(r"[\\`*_\[\]|$~#]", r"\\\g<0>", html.escape(printable(value), quote=False))
    return re.sub(r"^(\d*)([-+.)])(?=\s|-)", r"\1\\\2", text.strip())
