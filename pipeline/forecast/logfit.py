"""The classic fit, `score = intercept + slope * ln(sentences)`. It has no ceiling, so it is too hopeful."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pipeline.forecast.points import Points

MOST_SENTENCES = 1e12


@dataclass(frozen=True)
class LogFit:
    intercept: float
    slope: float

    def score_at(self, sentences: ArrayLike) -> NDArray[np.float64]:
        return self.intercept + self.slope * np.log(sentences)

    def needed(self, target: float) -> int | None:
        """Return the size at which the line meets the target, or None if it does not rise that far."""
        if self.slope <= 0 or self.score_at(MOST_SENTENCES) < target:
            return None
        return max(1, math.ceil(math.exp((target - self.intercept) / self.slope)))


def fit_log(points: Points) -> LogFit | None:
    """Return the least-squares line, or None for fewer than two sizes."""
    if len(set(points.sentences)) < 2:
        return None
    slope, intercept = np.polyfit(np.log(points.sentences), points.scores, 1)
    return LogFit(float(intercept), float(slope))
