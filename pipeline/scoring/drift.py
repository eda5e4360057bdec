"""Noticing that a tagger errs more on a new batch than on recent ones, with river's ADWIN."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

# ADWIN assumes independent errors, but they come in runs and vary by document. So a batch counts for
# one observation in every few tokens, and for a bounded number however large it is.
TOKENS_PER_OBSERVATION = 4
MAX_BATCH = 2_000
MAX_WINDOW = 10_000


class Drift(NamedTuple):
    """The share of tokens that were tagged wrong in recent batches, and in the new one."""

    before: float
    after: float


class DriftDetector:
    """Give `update` each batch's errors, counted before the batch is learnt.

    The whole state is `window`, a short list of [error rate, observations] that can be kept as JSON.

    >>> detector = DriftDetector()
    >>> [detector.update(errors, tokens=2000) for errors in (400, 100, 110, 90, 420)]
    [None, None, None, None, Drift(before=0.05, after=0.21)]
    """

    def __init__(self, window: Iterable[Sequence[float]] = ()) -> None:
        self.window = [list(batch) for batch in window]

    def update(self, errors: int, tokens: int) -> Drift | None:
        """Add a batch, and return the rise in error if there is one. A fall just resets the baseline."""
        if not tokens:
            return None
        recent, batch = self.window, [errors / tokens, min(-(-tokens // TOKENS_PER_OBSERVATION), MAX_BATCH)]
        self.window = [*recent, batch]
        while sum(size for _, size in self.window) > MAX_WINDOW:
            del self.window[0]
        if not recent:
            return None
        rates, sizes = zip(*recent, strict=True)
        before = float(np.average(rates, weights=sizes))
        if not _differ((before, sum(sizes)), batch):
            return None
        self.window = [batch]
        return Drift(round(before, 6), round(batch[0], 6)) if batch[0] > before else None


def _differ(old: Sequence[float], new: Sequence[float]) -> bool:
    """Whether ADWIN finds a change between two stretches, each an error rate and a size."""
    # ADWIN needs a gap of about four standard errors. Smaller ones are spared its slow import.
    pooled = (old[0] * old[1] + new[0] * new[1]) / (old[1] + new[1])
    if abs(new[0] - old[0]) <= 3 * np.sqrt(pooled * (1 - pooled) * (1 / old[1] + 1 / new[1])):
        return False
    from river.drift import ADWIN

    adwin = ADWIN()
    for rate, size in old, new:  # errors are spread evenly, so that no change lies within a stretch
        for error in np.diff(np.round(rate * np.arange(size + 1))).tolist():
            adwin.update(error)
            if adwin.drift_detected:
                return True
    return False
