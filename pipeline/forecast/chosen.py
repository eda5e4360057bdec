"""Curves with sentences that were chosen by a model, as `suggest` chooses them, and not drawn at random.

Such a curve climbs faster than one of random sentences, but only because it meets early what chance would
bring later. Carried on as it is, it would promise too much. So it is fitted against the number of random
sentences that each size is worth, and beyond the last size that advantage fades.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pipeline.forecast.curves import Beliefs, Curves, fit_curves
from pipeline.forecast.points import Means

# `suggest` reaches the score of random order with about half the labelling: see benchmarks/labelling.py.
WORTH = 2


@dataclass(frozen=True)
class Worth:
    """Converts between sentences labelled and as many random sentences as would teach the same.

    >>> worth = Worth(n_random=100, largest=400)
    >>> worth.of([50, 400, 4000]).round().tolist(), worth.size_with([700]).tolist()
    ([50.0, 700.0, 4041.0], [400.0])
    """

    n_random: float
    largest: float
    later_random: Sequence[range] = ()

    def of(self, sizes: ArrayLike) -> np.ndarray:
        sizes = np.asarray(sizes, float)
        beyond = np.sqrt(sizes**2 + self._squared_advantage)
        return np.where(sizes <= self.largest, self._measured(sizes), beyond)

    def size_with(self, worths: ArrayLike) -> np.ndarray:
        worths = np.asarray(worths, float)
        edges = [edge for batch in self.later_random for edge in (batch.start, batch.stop)]
        bends = np.unique(np.minimum([0, self.n_random, *edges, self.largest], self.largest))
        within = np.interp(worths, self._measured(bends), bends, right=np.inf)
        with np.errstate(over="ignore"):
            beyond = np.sqrt(np.maximum(worths**2 - self._squared_advantage, 0))
        return np.where(within <= self.largest, within, beyond)

    def _measured(self, sizes: ArrayLike) -> np.ndarray:
        n_chosen = np.maximum(np.subtract(sizes, self.n_random), 0)
        for batch in self.later_random:
            n_chosen = n_chosen - np.clip(np.subtract(sizes, batch.start), 0, len(batch))
        return np.add(sizes, (WORTH - 1) * n_chosen)

    @property
    def _squared_advantage(self) -> float:
        """worth² - size² at the largest size. It stays constant beyond, so worth and size draw together."""
        return float(self._measured(self.largest)) ** 2 - self.largest**2


@dataclass(frozen=True)
class ChosenCurves:
    of_random: Curves
    worth: Worth

    def scores_at(self, sizes: ArrayLike) -> np.ndarray:
        return self.of_random.scores_at(self.worth.of(sizes))

    def sizes_for(self, target: float) -> np.ndarray:
        return self.worth.size_with(self.of_random.sizes_for(target))


def fit_chosen_curves(means: Means, worth: Worth, test_error: float, beliefs: Beliefs) -> ChosenCurves:
    return ChosenCurves(fit_curves(means._replace(sizes=worth.of(means.sizes)), test_error, beliefs), worth)
