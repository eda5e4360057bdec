"""CRFsuite's objective in few passes: AdaGrad gets near the minimum, and L-BFGS goes on from there."""

from collections.abc import Iterator

import numpy as np

from pipeline.learners.linear.problem import Features, Problem
from pipeline.learners.linear.solvers import curvature_of, descend, gold_counts, likelihood
from pipeline.sklearn.owlqn import Iterate, iterates
from pipeline.sklearn.settings import Settings

WARM_EPOCHS = 3
WARM_RATE = 0.4
STIFFNESS = 0.07  # of a weight learnt before, for each unit of its row's evidence


def train(
    problem: Problem, weights: np.ndarray, usage: np.ndarray, settings: Settings, rng: np.random.Generator
) -> Iterator[Iterate]:
    """Minimise loss + c1 |change| + (c2 + stiffness) change², keeping `weights` at the best point yet.

    The solvers see each attribute divided by its largest value, so that a year is no harder to learn than
    a boolean. Its penalties are divided to match, which leaves the objective as it was.
    """
    free, sentences = _free_weights(problem, weights, settings), np.arange(len(problem.starts) - 1)
    features, scales = _scaled(problem.features, len(weights))
    problem, scales = problem._replace(features=features), scales[free // weights.shape[1]]
    before = weights.take(free)
    stiffness = STIFFNESS * usage[free // weights.shape[1]] * (before != 0)
    weights.put(free, origin := before * scales)
    descend(problem, weights, usage, [rng.permutation(sentences) for _ in range(WARM_EPOCHS)], WARM_RATE)
    change, curvature = weights.take(free) - origin, curvature_of(problem, weights, free)
    weights[:] = 0
    loss = likelihood(problem, weights, sentences, free, origin)
    penalties = settings.c1 / scales, settings.c2 / scales / scales + stiffness
    for iterate in iterates(loss, change, *penalties, curvature, settings.search):
        change = iterate.x
        weights.put(free, before + change / scales)
        yield iterate
    weights.put(free, before + change / scales)


def _scaled(features: Features, n_rows: int) -> tuple[Features, np.ndarray]:
    scales, large = np.ones(n_rows, np.float32), np.flatnonzero(np.abs(features.values) > 1)
    if not len(large):
        return features, scales
    np.maximum.at(scales, features.rows[large], np.abs(features.values[large]))
    return features._replace(values=features.values / scales[features.rows]), scales


def _free_weights(problem: Problem, weights: np.ndarray, settings: Settings) -> np.ndarray:
    """Return flat indices of the features that CRFsuite would generate, and of those learnt before."""
    transitions, n_labels = problem.chain_rows.reshape(-1), problem.chain_rows.shape[1]
    if settings.min_freq:
        free = gold_counts(problem, weights, np.abs(problem.features.values)) >= settings.min_freq
    else:
        free = gold_counts(problem, weights) > 0
        if settings.all_possible_states:
            free[np.setdiff1d(np.arange(len(free)), transitions), :n_labels] = True
        if settings.all_possible_transitions:
            free[transitions, :n_labels] = True
    free[0] = False
    return np.flatnonzero(free | (weights != 0))
