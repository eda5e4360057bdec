"""The classic fit, `score = intercept + slope * ln(sentences)`. It has no ceiling, so it is too hopeful."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pipeline.forecast.points import Points

MOST_SENTENCES = 1e12


@dataclass(frozen=True)
class LogFit:
    intercept: float
    slope: float

    def score_at(self, sentences: ArrayLike) -> np.ndarray:
        return self.intercept + self.slope * np.log(np.asarray(sentences, float))

    def formula(self, size: str) -> str:
        """Write the line out, in points."""
        sign = "-" if round(self.slope, 4) < 0 else "+"
        return f"{100 * self.intercept:.1f} {sign} {100 * abs(self.slope):.2f} ln({size})"

    def needed(self, target: float) -> int | None:
        """Return the size at which the line meets the target, or None if it does not rise that far."""
        if self.slope < 1e-12 or self.score_at(MOST_SENTENCES) < target:
            return None
        return max(1, round(math.exp((target - self.intercept) / self.slope)))


def fit_log(points: Points) -> LogFit | None:
    """Return the least-squares line, or None for fewer than two sizes."""
    if len(points.means.sizes) < 2:
        return None
    used = np.asarray(points.sentences) >= min(points.log_fit_from, points.means.sizes[-2])
    slope, intercept = np.polyfit(np.log(points.sentences)[used], np.asarray(points.scores)[used], 1)
    return LogFit(float(intercept), float(slope))
