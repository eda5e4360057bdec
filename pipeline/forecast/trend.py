"""Whether a curve is rising at all, which must be so before it is worth extrapolating."""

from typing import Literal

import numpy as np

from pipeline.forecast.points import Means

Trend = Literal["rising", "flat", "falling", "too-few-points"]

FEWEST_SIZES = 3
# A slope must be larger than its standard error, and change this share of the error that is left.
LEAST_SHARE = 0.02
# A curve has stopped, and is not just noisy, if its late slope is surely below this share of the whole's.
STOPPED = 0.1


def trend_of(means: Means) -> Trend:
    """
    >>> trend_of(Means(np.array([50, 100, 200, 400, 800]), np.array([0.5, 0.7, 0.8, 0.8, 0.8]), np.ones(5)))
    'flat'
    """
    if len(means.sizes) < FEWEST_SIZES:
        return "too-few-points"
    late = late_part(means)
    has_stopped = sum(_slope_and_error(late)) < STOPPED * _slope_and_error(means)[0]
    return _direction(late if has_stopped else means)


def late_part(means: Means) -> Means:
    """Return the last two doublings, or the last few sizes if those are more."""
    is_late = means.sizes >= min(means.sizes[-1] / 4, means.sizes[-FEWEST_SIZES])
    return Means(*(column[is_late] for column in means))


def _direction(means: Means) -> Trend:
    slope, error = _slope_and_error(means)
    too_small = max(LEAST_SHARE * (1 - means.scores[-1]), 1e-9) / np.log(means.sizes[-1] / means.sizes[0])
    if abs(slope) <= max(error, too_small):
        return "flat"
    return "rising" if slope > 0 else "falling"


def _slope_and_error(means: Means) -> tuple[float, float]:
    x, y = (values - values.mean() for values in (np.log(means.sizes), means.scores))
    slope = x @ y / (x @ x)
    return slope, np.sqrt(np.square(y - slope * x).sum() / (len(x) - 2) / (x @ x))
