"""The bounded curves that could have produced the measured points, drawn by how well they predict them.

With N the largest size measured, every curve has the form

    score(n) = level + gain * (1 - ((n + shift) / (N + shift)) ** -exponent)

so it passes through `level` at N and tends to the ceiling `level + gain`. That is a power law with a
ceiling; where the ceiling is a perfect score, it is a plain power law on the error; and a shift gives
either of them a slow start. Given the shift, the exponent and the size of the noise, the model is linear in
level and gain, which integrate out. So the posterior is a grid, with no optimiser to fail.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtri_exp

from pipeline.forecast.points import Means

DRAWS = 4_000
EXPONENTS = np.geomspace(0.04, 3, 600)
NOISES = np.geomspace(2e-5, 0.2, 24)


@dataclass(frozen=True)
class Beliefs:
    """What is assumed of learning curves before one is seen. The backtest chooses among these."""

    exponent: float = 0.35
    exponent_spread: float = 0.5
    no_ceiling: float = 0.5
    drift: float = 0.15
    shifts: tuple[float, ...] = (0, 30, 100)
    power: float = 1.0
    nested: float = 0.5
    bend: float = 0.0
    noise: float = 0.004
    luck: float = 1.0
    beta: float = 1.0


@dataclass(frozen=True)
class Curves:
    """Equally likely curves, one for each element of the arrays.

    No formula holds for ever, so beyond `largest` each curve runs at its own `pace`: one doubling of the
    data takes it as far as its formula says that `pace` doublings would.
    """

    largest: float
    level: np.ndarray
    gain: np.ndarray
    exponent: np.ndarray
    shift: np.ndarray
    pace: np.ndarray

    def scores_at(self, sizes: ArrayLike) -> np.ndarray:
        """Return scores of shape (*sizes, curves)."""
        reach = np.asarray(sizes, float)[..., None] / self.largest
        paced = self.largest * np.where(reach > 1, reach**self.pace, reach)
        return np.clip(
            self.level + self.gain * _progress(paced, self.largest, self.exponent, self.shift), 0, 1
        )

    def sizes_for(self, target: float) -> np.ndarray:
        """Return the size at which each curve meets `target`: infinity if it never does."""
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            left = np.maximum(1 - (target - self.level) / self.gain, 0)
            paced = (self.largest + self.shift) * left ** (-1 / self.exponent) - self.shift
            reach = np.maximum(paced, 0) / self.largest
            return self.largest * np.where(reach > 1, reach ** (1 / self.pace), reach)


def _progress(sizes, largest, exponent, shift):
    return 1 - ((sizes + shift) / (largest + shift)) ** -exponent


def _whitener(means, b):
    sizes, _, runs = means
    variance = (sizes[-1] / sizes) ** b.power
    d = np.log(sizes[-1] / sizes)
    lo = np.minimum.outer(d, d)
    hi = np.maximum.outer(d, d)
    covariance = b.nested * np.minimum.outer(variance, variance) + (1 - b.nested) * np.diag(
        variance * runs[-1] / runs
    )
    covariance += b.bend * lo**2 * (3 * hi - lo) / 6
    return np.linalg.inv(np.linalg.cholesky(covariance))


def fit_curves(means: Means, test_error: float = 0.0, beliefs: Beliefs = Beliefs()) -> Curves:
    b = beliefs
    sizes, scores, runs = means
    exponent, shift = (axis.ravel() for axis in np.meshgrid(EXPONENTS, b.shifts))
    whiten = _whitener(means, b)
    one, y = whiten.sum(axis=1), whiten @ scores
    x = whiten @ _progress(sizes[:, None], sizes[-1], exponent, shift)
    y_mean, x_mean = one @ y / (one @ one), one @ x / (one @ one)
    y, x = y - one * y_mean, x - np.outer(one, x_mean)
    xx = (x * x).sum(axis=0)
    gain = y @ x / xx
    misfit = ((y[:, None] - x * gain) ** 2).sum(axis=0)
    most = np.maximum((1 - y_mean) / np.maximum(1 - x_mean, 1e-3), 1e-9)
    noise = NOISES[:, None]
    sd = noise / np.sqrt(xx)
    low, high = -gain / sd, (most - gain) / sd
    a, z = log_ndtr(low), log_ndtr(high)
    mass = z + np.log1p(-np.exp(np.minimum(a - z, -1e-12)))
    shared = -(len(sizes) - 1) * np.log(noise) - misfit / (2 * noise**2)
    shared = shared - 0.5 * (np.log(exponent / b.exponent) / b.exponent_spread) ** 2
    shared = shared - np.log1p((np.log(noise / b.noise) / 0.7) ** 2)
    share = np.clip(gain / most, 0.05, 1)
    log_weight = np.stack(
        [
            shared
            + np.log1p(-b.no_ceiling)
            + np.log(sd * np.sqrt(2 * np.pi) / most)
            + mass
            + np.log(b.beta * share ** (b.beta - 1)),
            shared + np.log(b.no_ceiling) - high**2 / 2,
        ]
    )
    total = np.cumsum(np.exp(log_weight - log_weight.max()))
    free, i, j = np.unravel_index(
        np.searchsorted(total, (np.arange(DRAWS) + 0.5) / DRAWS * total[-1]), log_weight.shape
    )
    rng = np.random.default_rng(0)
    u = ndtri_exp(np.logaddexp(a[i, j], mass[i, j] + np.log(rng.random(DRAWS))))
    drawn = np.where(free, most[j], np.clip(gain[j] + sd[i, j] * u, 1e-12, most[j]))
    spread = np.sqrt(NOISES[i] ** 2 * (1 / (one @ one) + b.luck) + test_error**2)
    level = y_mean - x_mean[j] * drawn + spread * rng.standard_normal(DRAWS)
    return Curves(
        sizes[-1], level, drawn, exponent[j], shift[j], np.exp(b.drift * rng.standard_normal(DRAWS))
    )


def level_curves(means: Means, test_error: float = 0.0) -> Curves:
    """Return curves that stay at the last score, give or take the scatter, for points that do not rise."""
    spread = np.hypot(means.scores.std(ddof=1), test_error)
    level = means.scores[-1] + spread * np.random.default_rng(0).standard_normal(DRAWS)
    return Curves(means.sizes[-1], level, *np.outer([0, 1, 0, 1], np.ones(DRAWS)))
