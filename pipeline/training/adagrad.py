"""AdaGrad over a table of weights, with one sum of squared gradients to a row."""

import numpy as np

from pipeline.compiled import inline
from pipeline.compiled.lanes import LANES, load, spread, store, total


@inline
def squared_norm(gradient: np.ndarray) -> float:
    summed = spread(0.0)
    for c in range(0, len(gradient), LANES):
        summed = summed + load(gradient, (c,)) * load(gradient, (c,))
    return total(summed)


@inline
def add_to_row(table: np.ndarray, row: int, vector: np.ndarray, factor: float) -> None:
    for c in range(0, len(vector), LANES):
        store(table, (row, c), load(table, (row, c)) + load(vector, (c,)) * factor)


@inline
def step_size(squares: np.ndarray, row: int, value: float, square: float, rate: float, damping: float) -> float:
    """Return the multiple of a gradient to add to a row that was used with this value, and note it in `squares`.

    `square` is the gradient's squared norm. `damping` makes a first small gradient take a small step.
    """
    squares[row] += value * value * square
    return -rate * value / np.sqrt(squares[row] + damping)


@inline
def decay(n_left: float, n_decaying: float) -> float:
    """Return the share of the rate for a step. It is 1 until the last `n_decaying` steps, and then falls to 0."""
    return min(n_left / n_decaying, 1.0)
