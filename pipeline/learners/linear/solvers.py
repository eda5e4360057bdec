"""The two ways to fit a linear model: stochastic gradient steps, and L-BFGS."""

from collections.abc import Sequence

import numpy as np

from pipeline.compiled.lanes import aligned_zeros
from pipeline.lattice import UNKNOWN
from pipeline.learners.linear.epoch import Buffers, Model, Pace, run_epoch
from pipeline.learners.linear.problem import Problem

DAMPING = 4.0
TOLERANCE = 1e-2
BURN_IN = 0.3  # the share of epochs that the average leaves out


def buffers_for(problem: Problem) -> Buffers:
    longest, width = int(np.diff(problem.starts).max()), problem.follows.shape[1]
    n_contexts, n_labels, _ = problem.chain_rows.shape
    steps = (longest if len(problem.word_rows) else 1, n_contexts, n_labels, width)
    return Buffers(
        emissions=aligned_zeros(longest, width),
        transitions=aligned_zeros(*steps),
        factors=aligned_zeros(*steps),
        alpha=aligned_zeros(longest, n_contexts, width),
        beta=aligned_zeros(2, n_contexts, width),
        counts=aligned_zeros(2, longest, width),
        pairs=aligned_zeros(2, *steps),
        path=np.zeros(longest, np.int32),
    )


def descend(
    problem: Problem,
    weights: np.ndarray,
    usage: np.ndarray,
    orders: Sequence[np.ndarray],
    rate: float,
    *,
    best_path_only: bool = False,
) -> list[float]:
    """Run an AdaGrad epoch over each of `orders`, and return the losses per token.

    The weights end as their average over this call alone: an average over all updates lags behind the data.
    """
    model, buffers = Model(weights, usage, aligned_zeros(*weights.shape)), buffers_for(problem)
    lengths = np.diff(problem.starts)
    losses, curve, clock = np.zeros(len(lengths)), [], 0.0
    for epoch, order in enumerate(orders):
        counts = epoch >= round(BURN_IN * len(orders))
        pace = Pace(float(rate), DAMPING, clock if counts else -1.0, TOLERANCE, best_path_only)
        run_epoch(order, problem, model, pace, buffers, losses)
        clock += len(order) if counts else 0
        curve.append(losses[order].sum() / lengths[order].sum())
    weights -= np.multiply(model.ledger, 1 / clock, out=model.ledger)
    return curve


def minimise(
    problem: Problem,
    weights: np.ndarray,
    usage: np.ndarray,
    sentences: np.ndarray,
    l2: float,
    max_iterations: int,
) -> list[float]:
    """Run L-BFGS from the weights given, penalising the distance from them. Return the objective per token."""
    from scipy.optimize import minimize

    model, buffers = Model(weights, usage, aligned_zeros(*weights.shape)), buffers_for(problem)
    pace = Pace(0.0, 0.0, -1.0, 0.0, False)
    free, losses, curve = _free_weights(problem, weights), np.zeros(len(problem.starts) - 1), []
    start, n_tokens = weights.take(free).astype(float), np.diff(problem.starts)[sentences].sum()

    def objective(change: np.ndarray) -> tuple[float, np.ndarray]:
        weights.put(free, start + change)
        model.ledger.put(free, 0)
        run_epoch(np.sort(sentences), problem, model, pace, buffers, losses)
        return losses.sum() + l2 * (change**2).sum(), model.ledger.take(free) + 2 * l2 * change

    result = minimize(
        objective,
        np.zeros(len(free)),
        jac=True,
        method="L-BFGS-B",
        callback=lambda intermediate_result: curve.append(intermediate_result.fun / n_tokens),
        options={"maxiter": max_iterations, "maxcor": 6, "ftol": 1e-4},
    )
    weights.put(free, start + result.x)
    np.add.at(usage, free // weights.shape[1], np.abs(result.x).astype(np.float32))
    return curve


def _free_weights(problem: Problem, weights: np.ndarray) -> np.ndarray:
    """Return flat indices of the transitions, and of the features for labels that they occur with, as CRFsuite does."""
    n_labels, known = problem.chain_rows.shape[1], np.flatnonzero(problem.gold >= 0)
    free = weights != 0
    free[problem.chain_rows, :n_labels] = True
    gold = np.repeat(problem.gold, np.diff(problem.features.starts))
    for value in np.unique(problem.gold[problem.gold != UNKNOWN]):
        free[problem.features.rows[gold == value]] |= problem.agrees[value] == 0
    if len(problem.word_rows):
        known = known[problem.gold[known - 1] >= 0]
        free[problem.word_rows[known, problem.gold[known - 1]], problem.gold[known]] = True
    return np.flatnonzero(free)
