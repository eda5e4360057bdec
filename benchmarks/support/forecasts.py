"""How far off forecasts were. Each one's target is the score that was really reached at its size `at`."""

import math
import statistics
from collections.abc import Sequence

from pipeline.forecast import Forecast


def mean_error(forecasts: Sequence[Forecast]) -> float:
    return 100 * statistics.fmean(abs(f.score_at.estimate - f.target) for f in forecasts)


def median_factor(forecasts: Sequence[Forecast]) -> float:
    """Return the factor by which the sentences needed were too many or too few."""
    ratios = [(f.needed.estimate or math.inf) / f.at for f in forecasts]
    return statistics.median(max(ratio, 1 / ratio) for ratio in ratios)


def share_held(forecasts: Sequence[Forecast]) -> float:
    return 100 * statistics.fmean(f.score_at.low <= f.target <= f.score_at.high for f in forecasts)
