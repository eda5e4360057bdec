"""What a forecast is made from: scores measured at several training sizes."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.errors import StreamtagError, require


@dataclass(frozen=True)
class Points:
    """Scores from 0 to 1. A size may repeat, once for each seed or order of the data."""

    sentences: Sequence[float]
    scores: Sequence[float]
    metric: str = "score"
    tokens_per_sentence: float | None = None
    test_error: float | None = None
    """The standard error that the test set gives to the last score. All points share it."""


def parse_target(target: str | float) -> float:
    """Return a target score as a fraction.

    >>> parse_target(85), parse_target("85%"), parse_target(0.85)
    (0.85, 0.85, 0.85)
    """
    text = str(target).strip()
    problem = f"a target is a score such as 85, 85% or 0.85, not {text!r}"
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        raise StreamtagError(problem) from None
    require(0 < value <= 100, problem)
    return round(value / 100, 12) if value > 1 or text.endswith("%") else value
