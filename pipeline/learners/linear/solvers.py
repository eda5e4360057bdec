"""The two ways to fit a linear model: stochastic gradient steps, and L-BFGS."""

from collections.abc import Callable, Sequence

import numpy as np

from pipeline.compiled import kernel
from pipeline.compiled.lanes import aligned_zeros
from pipeline.lattice import UNKNOWN
from pipeline.learners.linear.epoch import Buffers, Model, Pace, run_epoch
from pipeline.learners.linear.problem import Problem
from pipeline.learners.table import NO_VALUES

DAMPING = 4.0
TOLERANCE = 1e-2
BURN_IN = 0.3  # the share of epochs that the average leaves out
VARIANCE = 0.05  # a typical p(1 - p) of a label


Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]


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
    least_weight: float = 0.0,
) -> list[float]:
    """Run an AdaGrad epoch over each of `orders`, and return the losses per token.

    The weights end as their average over this call alone: an average over all updates lags behind the data.
    Those smaller than `least_weight` become zero.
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
    _settle(weights.reshape(-1), model.ledger.reshape(-1), np.float32(1 / clock), np.float32(least_weight))
    return curve


@kernel
def _settle(weights: np.ndarray, ledger: np.ndarray, share: float, least_weight: float) -> None:
    for i in range(len(weights)):
        average = weights[i] - ledger[i] * share
        weights[i] = average if abs(average) >= least_weight else np.float32(0)


def minimise(
    problem: Problem, weights: np.ndarray, usage: np.ndarray, sentences: np.ndarray, l2: float, max_iterations: int
) -> list[float]:
    """Run L-BFGS from the weights given, penalising the distance from them. Return the objective per token."""
    from scipy.optimize import minimize

    free, n_tokens = _free_weights(problem, weights), np.diff(problem.starts)[sentences].sum()
    start, curve = weights.take(free), []
    loss = likelihood(problem, weights, np.sort(sentences), free, start)
    # Features range from the once seen to the ever present, and searching in units to suit each saves iterations.
    unit = (curvature_of(problem, weights, free) + 2 * l2) ** -0.5

    def objective(position: np.ndarray) -> tuple[float, np.ndarray]:
        change = unit * position
        value, gradient = loss(change)
        return value + l2 * np.square(change).sum(), unit * (gradient + 2 * l2 * change)

    result = minimize(
        objective,
        np.zeros(len(free)),
        jac=True,
        method="L-BFGS-B",
        callback=lambda intermediate_result: curve.append(intermediate_result.fun / n_tokens),
        options={"maxiter": max_iterations, "maxcor": 6, "ftol": 1e-4},
    )
    change = (unit * result.x).astype(np.float32)
    weights.put(free, start + change)
    np.add.at(usage, free // weights.shape[1], np.abs(change))
    return curve


def likelihood(
    problem: Problem, weights: np.ndarray, sentences: np.ndarray, free: np.ndarray, start: np.ndarray
) -> Objective:
    """Return the loss and its gradient, as a function of how far the `free` weights move from `start`."""
    model = Model(weights, np.zeros(len(weights), np.float32), aligned_zeros(*weights.shape))
    pace, buffers = Pace(0.0, 0.0, -1.0, 0.0, False), buffers_for(problem)
    losses, gradient = np.zeros(len(problem.starts) - 1), model.ledger.reshape(-1)

    def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
        weights.reshape(-1)[free], gradient[free] = start + change, 0
        run_epoch(sentences, problem, model, pace, buffers, losses)
        return float(losses.sum()), gradient.take(free)

    return loss


def gold_counts(problem: Problem, weights: np.ndarray, amounts: np.ndarray = NO_VALUES) -> np.ndarray:
    """Count how often each weight is on the gold path. A feature counts its entry in `amounts`, or else 1."""
    gold, width, counts = problem.gold, weights.shape[1], np.zeros(weights.size + 1, np.float32)
    labels = np.repeat(gold, np.diff(problem.features.starts))
    cells = problem.features.rows * np.int64(width) + labels
    cells[labels < 0] = -1
    np.add.at(counts, cells, amounts if len(amounts) else np.float32(1))
    is_pair = (gold >= 0) & (np.roll(gold, 1) >= 0)
    is_pair[problem.starts[:-1]] = False
    t = np.flatnonzero(is_pair)
    rows = problem.chain_rows[np.where(is_pair[t - 1], gold[t - 2], -1) % len(problem.chain_rows), gold[t - 1]]
    if len(problem.word_rows):
        rows = np.column_stack([rows, problem.word_rows[t, gold[t - 1]]])
    np.add.at(counts, (rows * np.int64(width) + gold[t, None]).ravel(), np.float32(1))
    return counts[:-1].reshape(weights.shape)


def curvature_of(problem: Problem, weights: np.ndarray, free: np.ndarray) -> np.ndarray:
    """Guess the loss's second derivative along each free weight."""
    return VARIANCE * (gold_counts(problem, weights, problem.features.values**2).take(free) + 1)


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
