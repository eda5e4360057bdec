"""Figures as people read them. Scores become points, out of 100."""

import math
from collections.abc import Sequence

from pipeline.scoring.bootstrap import Difference

NOTHING = "–"


def points(score: float) -> str:
    return NOTHING if math.isnan(score) else f"{100 * score:.1f}"


def signed(gap: float) -> str:
    """Return a difference in points.

    >>> signed(0.012), signed(-0.004), signed(-0.0001)
    ('+1.2', '−0.4', '0.0')
    """
    return f"{100 * gap:+.1f}".replace("-", "−") if round(100 * gap, 1) else "0.0"


def interval(gap: Difference) -> str:
    return f"{signed(gap.low)} to {signed(gap.high)}"


def seconds(duration: float) -> str:
    """Return a time with the digits that it deserves.

    >>> seconds(0.0042), seconds(0.256), seconds(12.34), seconds(1234.5)
    ('0.004 s', '0.26 s', '12.3 s', '20.6 min')
    """
    for unit, length in ("h", 3600), ("min", 60):
        if duration >= 2 * length:
            return f"{duration / length:,.1f} {unit}"
    decimals = sum(duration < limit for limit in (100, 1, 0.1))
    return f"{duration:,.{decimals}f} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Sequence[object]) -> str:
    """Join names as a sentence does.

    >>> listed([3]), listed("abc")
    ('3', 'a, b and c')
    """
    *most, last = map(str, names)
    return f"{', '.join(most)} and {last}" if most else last
