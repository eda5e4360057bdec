"""The bounded curves that could have produced the measured points, drawn by how well they predict them.

With N the largest size measured, every curve has the form

    score(n) = level + gain * (1 - (n / N) ** -exponent)

so it passes through `level` at N and tends to `level + gain`. In one family that limit is a ceiling
anywhere below a perfect score; in the other it is a perfect score, and the error is a plain power law.
Given the exponent and the size of the noise, both are linear in level and gain, which integrate out.
So the posterior is a grid of (family, noise, exponent), with no optimiser to fail.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtri, ndtri_exp

from pipeline.forecast.points import Means
from pipeline.forecast.trend import late_part

DRAWS = 4_096
FEWEST_FITTED = 4
EXPONENTS = np.geomspace(0.03, 3, 100)
NOISES = np.geomspace(1e-6, 0.3, 32)
# The share of curves whose noise may be of any size, such as those that were smoothed or computed.
ANY_NOISE = 0.1
# The share of ceilings that may be approached at any speed, as when a curve stops dead.
ANY_EXPONENT = 0.3
WIDE_SPREAD = 0.4
# `Beliefs` describes a curve that stands at this score.
TYPICAL_SCORE = 0.7
# Measured points have at least about this much noise. With less, they were computed.
REAL_NOISE = 0.001


class Beliefs(NamedTuple):
    """What is assumed of a learning curve before it is seen. benchmarks/forecast.py tries other values.

    A spread is the scale of a heavy-tailed prior on a logarithm, so clear evidence overrules it.
    """

    exponent: float = 0.25  # of an error with no ceiling
    steepening: float = 0.25  # that exponent grows as this power of the score
    spread: float = 0.15
    ceiling_chance: float = 0.2
    ceiling_exponent: float = 0.35
    take_off: float = 0.5  # the share of the last score from which points are fitted
    noise: float = 0.007  # of the last point
    nested: float = 0.5  # the share of a point's noise that comes from sentences which later points share
    bend: float = 10.0  # how far real curves stray from either family, against the noise
    drift: float = 0.15  # the spread of `Curves.pace`


@dataclass(frozen=True)
class Curves:
    """Equally likely curves, one for each element along the arrays' last axis.

    No formula holds everywhere. At each of the `measured` sizes, a curve `strays` from its formula
    towards the points. Beyond them, it runs at its own `pace`: one doubling of the data takes it as
    far as its formula says that `pace` doublings would.
    """

    measured: np.ndarray
    strays: np.ndarray
    level: np.ndarray
    gain: np.ndarray
    exponent: np.ndarray
    pace: np.ndarray

    def scores_at(self, sizes: ArrayLike) -> np.ndarray:
        """Return scores of shape (*sizes, curves)."""
        sizes = np.asarray(sizes, float)
        reach = sizes[..., None] / self.measured[-1]
        exponent = self.exponent * np.where(reach > 1, self.pace, 1)
        shares = [np.interp(np.log(sizes), np.log(self.measured), one) for one in np.eye(len(self.measured))]
        strays = np.stack(shares, axis=-1) @ self.strays
        return np.clip(self.level + self.gain * (1 - reach**-exponent) + strays, 0, 1)

    def sizes_for(self, target: float) -> np.ndarray:
        """Return the size, from the smallest measured, at which each curve meets `target`, or infinity."""
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            gain_left = np.maximum(1 - (target - self.level) / self.gain, 0)
            sizes = self.measured[-1] * gain_left ** (-1 / (self.exponent * self.pace))
        if (is_met := self.level >= target).any():
            within = np.geomspace(self.measured[0], self.measured[-1], 200)
            sizes[is_met] = within[(self.scores_at(within) >= target).argmax(axis=0)][is_met]
        return sizes


def fit_curves(measured: Means, test_error: float, beliefs: Beliefs) -> Curves:
    """Draw curves from the posterior. `test_error` moves each one as a whole, as a test set's luck does."""
    means = _after_take_off(measured, beliefs.take_off)
    noise, straying = _covariances(means, beliefs)
    whitener = np.linalg.inv(np.linalg.cholesky(noise + straying))
    fits = _refined_fits(means, whitener)
    gain_error = NOISES[:, None] / np.sqrt(fits.gain_precision)
    below = log_ndtr(-fits.gain / gain_error)
    headroom = (fits.most_gain - fits.gain) / gain_error
    # The log of the chance that the gain lies between nothing and a perfect score.
    within = log_ndtr(headroom) + np.log(-np.expm1(np.minimum(below - log_ndtr(headroom), -1e-12)))
    with_ceiling = within + np.log(np.sqrt(2 * np.pi) * gain_error / fits.most_gain)
    log_likelihood = -(len(means.sizes) - 1) * np.log(NOISES[:, None]) - fits.misfit / (2 * NOISES[:, None] ** 2)
    log_posterior = np.stack([with_ceiling, -(headroom**2) / 2]) + log_likelihood
    log_posterior += _log_prior(fits.exponents, means.scores[-1], beliefs)

    for_cell, for_gain, for_level, for_pace = _uniforms()
    cumulative = np.cumsum(np.exp(log_posterior - log_posterior.max()))
    cells = np.searchsorted(cumulative, for_cell * cumulative[-1])
    no_ceiling, i, j = np.unravel_index(cells, log_posterior.shape)
    truncated = ndtri_exp(np.logaddexp(below[i, j], within[i, j] + np.log(for_gain)))
    gain = np.where(no_ceiling, np.inf, fits.gain[j] + gain_error[i, j] * truncated).clip(1e-12, fits.most_gain[j])
    # The level is uncertain, and the run that is being forecast will have noise of its own.
    level_error = np.hypot(NOISES[i] * np.sqrt(fits.level_variance + 1), test_error)
    level, exponent = fits.mean_score - fits.mean_progress[j] * gain, fits.exponents[j]
    strays = measured.scores[:, None] - level - gain * _progress(measured, exponent)
    fitted = slice(-len(means.sizes), None)
    strays[fitted] = straying @ whitener.T @ whitener @ strays[fitted]  # leaving out their noise
    pace = np.exp(beliefs.drift * ndtri(for_pace))
    # The exponent grows with the score, unless the points lie so exactly on their formula as to rule that out.
    pace *= _growth(measured) ** (beliefs.steepening * np.minimum(NOISES[i] / REAL_NOISE, 1))
    return Curves(measured.sizes, strays, level + level_error * ndtri(for_level), gain, exponent, pace)


def level_curves(means: Means, test_error: float) -> Curves:
    """Return curves that stay at the last score, give or take the scatter, for points that do not rise."""
    level = means.scores[-1] + np.hypot(late_part(means).scores.std(ddof=1), test_error) * ndtri(_uniforms()[0])
    strays = np.outer(means.scores - means.scores[-1], np.ones(DRAWS))
    return Curves(means.sizes, strays, level, np.zeros(DRAWS), np.ones(DRAWS), np.ones(DRAWS))


def _after_take_off(means: Means, share: float) -> Means:
    """Leave out the slow start of a curve, before a tagger finds much at all, which no power law has."""
    start = min(np.argmax(means.scores >= share * means.scores[-1]), max(len(means.sizes) - FEWEST_FITTED, 0))
    return Means(*(column[start:] for column in means))


def _growth(means: Means) -> float:
    """Return the factor, from 1 to 2, by which the score rose over the last two doublings."""
    earlier = np.interp(np.log(means.sizes[-1] / 4), np.log(means.sizes), means.scores)
    return float(np.clip(means.scores[-1] / max(earlier, 1e-9), 1, 2))


def _progress(means: Means, exponents: np.ndarray) -> np.ndarray:
    return 1 - (means.sizes[:, None] / means.sizes[-1]) ** -exponents


class _Fits:
    """For each exponent, the least-squares line of score on progress, `1 - (n / N) ** -exponent`."""

    def __init__(self, means: Means, whitener: np.ndarray, exponents: np.ndarray) -> None:
        ones, scores = whitener.sum(axis=1), whitener @ means.scores
        progress = whitener @ _progress(means, exponents)
        self.exponents = exponents
        self.level_variance = 1 / (ones @ ones)
        self.mean_score = ones @ scores * self.level_variance
        self.mean_progress = ones @ progress * self.level_variance
        scores, progress = scores - ones * self.mean_score, progress - np.outer(ones, self.mean_progress)
        self.gain_precision = np.square(progress).sum(axis=0)
        self.gain = scores @ progress / self.gain_precision
        self.misfit = np.square(scores[:, None] - progress * self.gain).sum(axis=0)
        self.most_gain = np.maximum((1 - self.mean_score) / np.maximum(1 - self.mean_progress, 1e-3), 1e-9)


def _refined_fits(means: Means, whitener: np.ndarray) -> _Fits:
    """Zoom in on each family's best exponent, since smooth points pin it down between those of the grid."""
    fits = _Fits(means, whitener, EXPONENTS)
    for _ in range(5):
        no_ceiling_misfit = fits.misfit + fits.gain_precision * (fits.most_gain - fits.gain) ** 2
        best = np.clip([fits.misfit.argmin(), no_ceiling_misfit.argmin()], 1, len(fits.exponents) - 2)
        closer = np.linspace(fits.exponents[best - 1], fits.exponents[best + 1], 12)
        fits = _Fits(means, whitener, np.union1d(fits.exponents, closer))
    return fits


def _covariances(means: Means, beliefs: Beliefs) -> tuple[np.ndarray, np.ndarray]:
    """Return the covariances of the points' noise and of their straying, over the last point's variance.

    Noise falls as 1 / n, and nested training sets share theirs. Straying comes of a slope that
    wanders: it grows with the distance from the last point, so that early points count for little.
    """
    variance = means.sizes[-1] / means.sizes
    shared = np.minimum.outer(variance, variance)
    own = np.diag(variance * means.runs[-1] / means.runs)
    near, far = np.log(shared), np.log(np.maximum.outer(variance, variance))
    noise = beliefs.nested * shared + (1 - beliefs.nested) * own
    return noise, beliefs.bend * near**2 * (3 * far - near) / 6


def _log_prior(exponents: np.ndarray, score: float, beliefs: Beliefs) -> np.ndarray:
    """Return the log of the prior mass of each (family, noise, exponent)."""
    usual_exponent = beliefs.exponent * (max(score, 0.1) / TYPICAL_SCORE) ** beliefs.steepening
    usual_noise = beliefs.noise * np.sqrt((1.01 - score) / (1.01 - TYPICAL_SCORE))
    by_family = np.stack(
        [
            beliefs.ceiling_chance * _around(beliefs.ceiling_exponent, WIDE_SPREAD, exponents, ANY_EXPONENT),
            (1 - beliefs.ceiling_chance) * _around(usual_exponent, beliefs.spread, exponents),
        ]
    )
    by_noise = _around(usual_noise, WIDE_SPREAD, NOISES, ANY_NOISE)
    return np.log(by_family[:, None, :] * by_noise[:, None])


def _around(centre: float, spread: float, grid: np.ndarray, anywhere: float = 0) -> np.ndarray:
    """Return the mass on each logarithm of `grid`: Student's t, but for a share that lies `anywhere`."""
    widths = np.gradient(np.log(grid)) + 1e-15
    mass = (4 + (np.log(grid / centre) / spread) ** 2) ** -2.5 * widths
    return (1 - anywhere) * mass / mass.sum() + anywhere * widths / widths.sum()


def _uniforms() -> np.ndarray:
    """Return four rows that fill the unit cube far more evenly than random numbers, and never change."""
    steps = np.array([1 / DRAWS, np.sqrt(2), np.sqrt(3), (1 + np.sqrt(5)) / 2])
    return np.outer(steps, np.arange(DRAWS) + 0.5) % 1
