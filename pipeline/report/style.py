"""How every plot looks, and how users' text gets into one."""

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager, ticker
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from pipeline.files import replacing

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart, less its yellow.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
INK, MUTED = "#222222", "#767676"

_FONT = "DejaVu Sans"
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}  # so that the same plot gives the same file
_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": MUTED,
    "axes.grid": True,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.wspace": 0.06,
    "font.family": _FONT,
    "font.size": 9.5,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "lines.linewidth": 1.7,
    "lines.markersize": 5,
    "pdf.fonttype": 42,  # TrueType: many publishers refuse the default, Type 3
    "savefig.dpi": 200,
    "svg.hashsalt": "streamtag",
    "text.color": INK,
    "text.parse_math": False,  # `$x_1$` may be someone's label
}


@contextmanager
def drawing(paths: Sequence[Path], size: tuple[float, float] = (7.2, 4.0)) -> Iterator[Figure]:
    """Yield an empty figure, and save it to each of `paths` in the format that its suffix names."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=size)
        yield figure
        for text in figure.findobj(Text):
            text.set_fontfamily(fonts_for(text.get_text()))
        for path in paths:
            kind = path.suffix[1:].lower()
            with replacing(path, "wb") as stream:
                figure.savefig(stream, format=kind, metadata=_UNDATED.get(kind))
            figure.set_layout_engine("none")  # the layout is settled, and is most of the cost of saving


def legible(text: str, width: int = 40) -> str:
    r"""Return users' text fit to draw: shortened, with a code for any character that no font here has.

    >>> legible("$x_1$\x1b")
    '$x_1$<U+001B>'
    """
    drawable = "".join(c if _font_with(c) else f"<U+{ord(c):04X}>" for c in text)
    return drawable if len(drawable) <= width else drawable[: width - 1] + "…"


def fonts_for(text: str) -> list[str]:
    return list(dict.fromkeys([_FONT, *filter(None, map(_font_with, text))]))


def undrawable(text: str) -> bool:
    return not all(map(_font_with, text))


def log_scale(axis: Axis) -> None:
    """Make an axis logarithmic, with ticks such as 500, 1,000 and 2,000. Call it after plotting."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    low, high = axis.get_data_interval()
    multiples = (1, 2, 5) if high < 300 * low else (1, 3) if high < 10_000 * low else (1,)
    axis.set_major_locator(ticker.LogLocator(subs=multiples))
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:,.10g}"))
    axis.set_minor_locator(ticker.NullLocator())


@cache
def _font_with(character: str) -> str | None:
    if unicodedata.category(character) == "Cc":
        return None
    return next((name for name, path in _fonts() if ord(character) in _characters(path)), None)


@cache
def _fonts() -> list[tuple[str, str]]:
    """Return the installed fonts, best first. Matplotlib's own, but for one, hold only maths or boxes."""
    upright = [
        (font.name, font.fname)
        for font in font_manager.fontManager.ttflist
        if (font.style, font.weight) == ("normal", 400)
        and (font.name == _FONT or not font.fname.startswith(matplotlib.get_data_path()))
        and not any(word in font.name.replace(" ", "") for word in ("LastResort", "Emoji"))
    ]
    return sorted(upright, key=lambda font: (font[0] != _FONT, "Sans" not in font[0], font))


@cache
def _characters(path: str) -> frozenset[int]:
    return frozenset(font_manager.get_font(path).get_charmap())
