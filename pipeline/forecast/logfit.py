"""The classic fit, `score = intercept + slope * ln(sentences)`. It has no ceiling, so it is too hopeful."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from pipeline.forecast.points import Points

Trend = Literal["rising", "flat", "falling", "too-few-points"]

FEWEST_SIZES = 3
MOST_SENTENCES = 1e12
# A trend must stand out from the scatter, and change this share of the error that is left.
LEAST_STANDARD_ERRORS, LEAST_SHARE = 1.0, 0.02


@dataclass(frozen=True)
class LogFit:
    intercept: float
    slope: float

    def score_at(self, sentences: ArrayLike) -> np.ndarray:
        return self.intercept + self.slope * np.log(np.asarray(sentences, float))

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
    x, y = np.log(np.asarray(points.sentences, float)[used]), np.asarray(points.scores)[used]
    slope = (x - x.mean()) @ (y - y.mean()) / np.square(x - x.mean()).sum()
    return LogFit(float(y.mean() - slope * x.mean()), float(slope))


def trend_of(points: Points) -> Trend:
    sizes, scores, _ = points.means
    line = fit_log(Points(sizes.tolist(), scores.tolist()))
    if line is None or len(sizes) < FEWEST_SIZES:
        return "too-few-points"
    x = np.log(sizes)
    scatter = math.sqrt(np.square(scores - line.score_at(sizes)).sum() / (len(sizes) - 2))
    by_chance = LEAST_STANDARD_ERRORS * scatter / (x.std() * math.sqrt(len(sizes)))
    too_small = max(LEAST_SHARE * (1 - scores[-1]), 1e-9) / np.ptp(x)
    if abs(line.slope) <= max(by_chance, too_small):
        return "flat"
    return "rising" if line.slope > 0 else "falling"
