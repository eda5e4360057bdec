"""Whether one system's lead over another could be the luck of the test sentences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipeline.errors import require
from pipeline.scoring.scores import Scores

Run = Scores | np.ndarray


class Difference(NamedTuple):
    estimate: float
    low: float
    high: float


def paired_bootstrap(
    first: Run | Sequence[Run],
    second: Run | Sequence[Run],
    *,
    level: float = 0.95,
    resamples: int = 2_000,
    seed: int = 0,
) -> Difference:
    """Return the headline score of `first` minus that of `second`, with a percentile interval.

    Each side is the `Scores` of a run (or just their `by_sentence`), or a list of runs, whose mean is
    used. All were scored on the same sentences, and every resample is shared by all of them.
    """
    sides = [side if isinstance(side, Sequence) else [side] for side in (first, second)]
    runs = [run.by_sentence if isinstance(run, Scores) else run for side in sides for run in side]
    require(all(sides) and len(runs[0]), "there is nothing to compare")
    n = len(runs[0])
    require(all(len(run) == n for run in runs), "the runs were scored on different sentences")
    counts = np.concatenate(runs, axis=1).astype(float)
    rng = np.random.default_rng(seed)
    drawn = [np.bincount(rng.integers(n, size=n), minlength=n) @ counts for _ in range(resamples)]
    totals = np.stack([counts.sum(axis=0), *drawn]).reshape(resamples + 1, len(runs), 3)
    f1 = 2 * totals[..., 0] / np.maximum(totals[..., 1] + totals[..., 2], 1)
    gaps = f1[:, : len(sides[0])].mean(axis=1) - f1[:, len(sides[0]) :].mean(axis=1)
    return Difference(float(gaps[0]), *np.quantile(gaps[1:], [(1 - level) / 2, (1 + level) / 2]).tolist())


def standard_error(by_sentence: np.ndarray) -> float:
    """Return the standard error of F1, a ratio of sums, over rows of (correct, predicted, gold)."""
    above, below = 2 * by_sentence[:, 0], by_sentence[:, 1:].sum(axis=1)
    total = max(below.sum(), 1)
    return float(np.linalg.norm(above - below * above.sum() / total) / total)
