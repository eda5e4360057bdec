"""Whether one system's lead over another could be the luck of the test documents, or of the seeds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipeline.errors import require
from pipeline.scoring.scores import Scores

Run = Scores | np.ndarray
# The document of each test sentence, by name or number. None takes each sentence to be independent.
Documents = Sequence[int] | Sequence[str] | None


class Difference(NamedTuple):
    estimate: float
    low: float
    high: float


def paired_bootstrap(
    first: Run | Sequence[Run],
    second: Run | Sequence[Run],
    *,
    documents: Documents = None,
    level: float = 0.95,
    resamples: int = 2_000,
    seed: int = 0,
) -> Difference:
    """Return the headline score of `first` minus that of `second`, with a percentile interval.

    Each side is the `Scores` of a run (or just their `by_sentence`), or a list of runs, whose mean is
    used. All were scored on the same sentences, and every resample is shared by all of them. Given
    `documents`, it is those that are resampled.
    """
    firsts, seconds = _resampled_scores(first, second, documents, resamples, seed)
    gaps = firsts.mean(axis=1) - seconds.mean(axis=1)
    return Difference(float(gaps[0]), *np.quantile(gaps[1:], [(1 - level) / 2, (1 + level) / 2]).tolist())


def gap_over_seeds(
    first: Sequence[Run], second: Sequence[Run], documents: Documents = None, level: float = 0.95
) -> Difference:
    """Return the mean lead of `first`, with an interval for the choice of both documents and seeds.

    Each side has a run for each seed, and sides of equal length are paired. The variances of the two
    choices add, and their degrees of freedom combine by Welch and Satterthwaite's rule.
    """
    from scipy.special import stdtrit

    firsts, seconds = _resampled_scores(first, second, documents, resamples=2_000, seed=0)
    gaps = firsts.mean(axis=1) - seconds.mean(axis=1)
    n_documents = len(_by_document(_counts(first[0]), documents))
    sources = [(gaps[1:].var() * n_documents / max(n_documents - 1, 1), max(n_documents - 1, 1))]
    by_seed = [firsts[0] - seconds[0]] if len(first) == len(second) else [firsts[0], seconds[0]]
    sources += [(scores.var(ddof=1) / len(scores), len(scores) - 1) for scores in by_seed if len(scores) > 1]
    variances, freedoms = np.array(sources).T
    margin = 0.0
    if variances.sum() > 1e-20:
        freedom = variances.sum() ** 2 / (variances**2 / freedoms).sum()
        margin = float(stdtrit(freedom, (1 + level) / 2) * np.sqrt(variances.sum()))
    estimate = float(gaps[0])
    return Difference(estimate, estimate - margin, estimate + margin)


def standard_error(by_sentence: np.ndarray, documents: Documents = None) -> float:
    """Return the standard error of F1, a ratio of sums, over rows of (correct, predicted, gold)."""
    counts = _by_document(by_sentence, documents)
    above, below = 2 * counts[:, 0], counts[:, 1:].sum(axis=1)
    total = max(below.sum(), 1)
    return float(np.linalg.norm(above - below * above.sum() / total) / total)


def _resampled_scores(
    first: Run | Sequence[Run], second: Run | Sequence[Run], documents: Documents, resamples: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each side's (1 + resamples, runs) scores. The first row is for the test set as it is."""
    sides = [side if isinstance(side, Sequence) else [side] for side in (first, second)]
    runs = [_counts(run) for side in sides for run in side]
    require(all(sides) and len(runs[0]), "there is nothing to compare")
    require(len(set(map(len, runs))) == 1, "the runs were scored on different sentences")
    counts = _by_document(np.concatenate(runs, axis=1).astype(float), documents)
    n = len(counts)
    rng = np.random.default_rng(seed)
    drawn = [np.bincount(rng.integers(n, size=n), minlength=n) @ counts for _ in range(resamples)]
    totals = np.stack([counts.sum(axis=0), *drawn]).reshape(resamples + 1, len(runs), 3)
    f1 = 2 * totals[..., 0] / np.maximum(totals[..., 1] + totals[..., 2], 1)
    return f1[:, : len(sides[0])], f1[:, len(sides[0]) :]


def _counts(run: Run) -> np.ndarray:
    return run.by_sentence if isinstance(run, Scores) else run


def _by_document(by_sentence: np.ndarray, documents: Documents) -> np.ndarray:
    if documents is None:
        return by_sentence
    require(len(documents) == len(by_sentence), "name the document of each sentence")
    names, numbers = np.unique(documents, return_inverse=True)
    sums = np.zeros((len(names), by_sentence.shape[1]))
    np.add.at(sums, numbers, by_sentence)
    return sums
