"""What a report is made of, and how it becomes HTML and Markdown. Every string in a block is plain text."""

import base64
import html
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2
from matplotlib.figure import Figure

from pipeline.corpus.schemes import spans_of

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


class Bullets(NamedTuple):
    items: Sequence[str]


class Answer(NamedTuple):
    question: str
    statements: Sequence[str]


class Table(NamedTuple):
    """The first `left` columns are text, and the others figures."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int = 1


class Plot(NamedTuple):
    name: str
    caption: str
    draw: Callable[[Figure], None]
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

    @classmethod
    def of(cls, tokens: list[str], gold: list[str], predicted: list[str], has_spans: bool) -> "Example":
        def units(labels: list[str]) -> set[tuple[int, int, str]]:
            return set(spans_of(labels) if has_spans else ((i, i + 1, tag) for i, tag in enumerate(labels)))

        def pieces(own: set[tuple[int, int, str]], other: set[tuple[int, int, str]]) -> list[Piece]:
            found: list[Piece | None] = [Piece(token, None, False) for token in tokens]
            for start, end, label in own:
                piece = Piece(" ".join(tokens[start:end]), label, (start, end, label) not in other)
                found[start:end] = [piece, *[None] * (end - start - 1)]
            return list(filter(None, found))

        return cls(pieces(units(gold), units(predicted)), pieces(units(predicted), units(gold)))


Block = str | Bullets | Answer | Table | Plot | Example  # a string is a paragraph


class Section(NamedTuple):
    title: str
    blocks: list[Block]


def render(template: str, title: str, summary: str, sections: list[Section], folder: Path) -> str:
    """Fill in report.html or report.md. The plots must have been saved."""
    is_html = template.endswith(".html")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pipeline.report"),
        autoescape=is_html,
        finalize=_printable if is_html else _markdown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["inlined"] = lambda path: base64.b64encode((folder / path).read_bytes()).decode()
    return environment.get_template(template).render(title=title, summary=summary, sections=sections)


def _printable(value: object) -> str:
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], str(value))


def _markdown(value: object) -> str:
    r"""Return Markdown that shows `value` as it is.

    >>> print(_markdown("- <b>$x_1$</b> | *a*"))
    \- &lt;b&gt;\$x\_1\$&lt;/b&gt; \| \*a\*
    """
    if hasattr(value, "__html__"):  # marked safe in the template
        return str(value)
    text = re.sub(r"[\\`*_\[\]|$~#]", r"\\\g<0>", html.escape(_printable(value), quote=False))
    return re.sub(r"^(\d*)([-+.)])(?=\s|-)", r"\1\\\2", text.strip())
