"""The two ways to fit a linear model: stochastic gradient steps, and L-BFGS."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.compiled.lanes import LANES, aligned_zeros, padded
from pipeline.learners.linear.epoch import Buffers, Model, Pace, Problem, run_epoch

N_PATTERNS = 256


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
        values=aligned_zeros(int(np.diff(problem.feature_starts[problem.starts]).max()) + LANES),
    )


def dropout_patterns(problem: Problem, dropout: float | np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return factors that keep each feature's expected value. `dropout` may give a rate for each template."""
    n_features = int(np.diff(problem.feature_starts).max())
    noise = aligned_zeros(N_PATTERNS if np.any(dropout) else 1, padded(n_features))
    noise[:, :n_features] = (rng.random((len(noise), n_features), np.float32) >= dropout) / (1 - dropout)
    return noise


@dataclass(frozen=True)
class Descent:
    rate: float
    dropout: float | np.ndarray = 0.0
    best_path_only: bool = False
    average_from: float = 0.0
    decay: float = 0.0
    damping: float = 1e-8
    tolerance: float = 1e-4


def descend(
    problem: Problem,
    weights: np.ndarray,
    squares: np.ndarray,
    orders: Sequence[np.ndarray],
    how: Descent,
    rng: np.random.Generator,
) -> list[float]:
    """Run an epoch over each of `orders`, leave the average weights in place, and return the losses per token."""
    model, buffers = Model(weights, squares, aligned_zeros(*weights.shape)), buffers_for(problem)
    noise, lengths = dropout_patterns(problem, how.dropout, rng), np.diff(problem.starts)
    losses, curve, clock = np.zeros(len(lengths)), [], 0.0
    for epoch, order in enumerate(orders):
        averaging = epoch >= how.average_from * len(orders)
        rate = how.rate * (1 - how.decay * epoch / len(orders))
        pace = Pace(
            rate,
            how.damping,
            clock if averaging else -1.0,
            how.tolerance,
            how.best_path_only,
            noise,
            int(rng.integers(2**63)),
        )
        run_epoch(order, problem, model, pace, buffers, losses)
        clock += len(order) if averaging else 0
        curve.append(losses[order].sum() / lengths[order].sum())
    if clock:
        weights -= np.multiply(model.ledger, 1 / clock, out=model.ledger)
    return curve
