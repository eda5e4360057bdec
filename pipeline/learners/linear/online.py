"""One pass of plain SGD, the perceptron, passive-aggressive or AROW. After each sentence, all of them set

    weights -= step * variances * gradient

and they differ in the loss, in the size of the step and in whether the variances shrink.
"""

from typing import NamedTuple

import numpy as np

from pipeline.compiled import borrowed, inline, kernel, routine
from pipeline.compiled.lanes import LANES, aligned_zeros, load, spread, store, total
from pipeline.learners.linear.gradient import Buffers, Loss, add_gradients
from pipeline.learners.linear.problem import Problem
from pipeline.training.adagrad import squared_norm

TOLERANCE = 1e-6  # a token's gradient with a smaller square is left out


class Rule(NamedTuple):
    """With `fits_step`, the step is the one that would just remove a sentence's cost, up to its rate:

    cost = loss + mistakes ** power
    step = cost / (softness + sum of variances * gradient²)
    """

    fits_step: bool = False
    power: float = 0.0
    softness: float = 0.0
    shrinkage: float = 0.0  # a step adds this much of gradient² to 1 / variance
    averages: bool = False


class State(NamedTuple):
    weights: np.ndarray
    squares: np.ndarray  # (rows,): the sums of squared gradients
    gradients: np.ndarray  # like the weights: one sentence's, and zero between sentences
    variances: np.ndarray  # like the weights; 0 for one that may not change
    lags: np.ndarray  # like the weights: the sum of each change times its step's number, to average by
    listed: np.ndarray  # room for the distinct rows of a gradient
    is_listed: np.ndarray  # (rows,)
    losses: np.ndarray  # (sentences,): each one's loss, or cost, when it was last met
    mistakes: np.ndarray  # likewise, the wrong labels on its best path


def state_for(problem: Problem, weights: np.ndarray, usage: np.ndarray) -> State:
    n_sentences = len(problem.starts) - 1
    return State(
        weights,
        usage,
        gradients=aligned_zeros(*weights.shape),
        variances=aligned_zeros(*weights.shape),
        lags=aligned_zeros(*weights.shape),
        listed=np.zeros(len(weights) + 1, np.int32),
        is_listed=np.zeros(len(weights), bool),
        losses=np.zeros(n_sentences),
        mistakes=np.zeros(n_sentences),
    )


@kernel
def run_steps(
    order: np.ndarray,
    rates: np.ndarray,
    problem: Problem,
    state: State,
    rule: Rule,
    best_path_only: bool,
    first_step: int,
    buffers: Buffers,
) -> None:
    """Take a step for each sentence in `order`, at the rate in the same place. The chain is of the first order."""
    order, problem, state, buffers = borrowed((order, problem, state, buffers))
    loss = Loss(best_path_only, TOLERANCE)
    for k in range(len(order)):
        i = order[k]
        add_gradients(order[k : k + 1], problem, state.weights, loss, buffers, state.gradients, state.losses[i : i + 1])
        n_rows, state.mistakes[i] = _list_rows(problem, i, buffers.counts[0], state)
        rows, step = state.listed[:n_rows], rates[k]
        if rule.fits_step and state.mistakes[i]:
            state.losses[i] += state.mistakes[i] ** rule.power
            norm = _weighted_norm(state, rows)
            step = min(step, state.losses[i] / (rule.softness + norm)) if norm > TOLERANCE else 0.0
        _move(state, rows, rule, np.float32(step), np.float32(first_step + k))


@routine
def _list_rows(problem: Problem, sentence: int, gradients: np.ndarray, state: State) -> tuple[int, float]:
    """List the rows that the tokens' gradients reach. Return how many, and how many labels were wrong."""
    start, stop = problem.starts[sentence], problem.starts[sentence + 1]
    starts, rows, _ = problem.features
    n_rows, mistakes = 0, 0.0
    for t in range(start, stop):
        square = squared_norm(gradients[t - start])
        if square > TOLERANCE:
            mistakes += 1
            for j in range(starts[t], starts[t + 1]):
                n_rows = _list_row(state, n_rows, rows[j])
    for b in range(problem.chain_rows.shape[1]):
        n_rows = _list_row(state, n_rows, problem.chain_rows[0, b, 0])
    return n_rows, mistakes


@inline
def _list_row(state: State, n_rows: int, row: int) -> int:
    state.listed[n_rows] = row
    n_rows += not state.is_listed[row]
    state.is_listed[row] = True
    return n_rows


@routine
def _weighted_norm(state: State, rows: np.ndarray) -> float:
    summed = spread(0.0)
    for row in rows:
        for c in range(0, state.variances.shape[1], LANES):
            gradient = load(state.gradients, (row, c))
            summed = summed + gradient * gradient * load(state.variances, (row, c))
    return total(summed)


@routine
def _move(state: State, rows: np.ndarray, rule: Rule, step: float, number: float) -> None:
    """Take the step, and clear the gradient and the list."""
    weights, squares, gradients = state.weights, state.squares, state.gradients
    for row in rows:
        state.is_listed[row] = False
        square = squared_norm(gradients[row])
        squares[row] += square
        for c in range(0, weights.shape[1] if square else 0, LANES):
            change = load(gradients, (row, c)) * load(state.variances, (row, c)) * -step
            store(weights, (row, c), load(weights, (row, c)) + change)
            if rule.averages:
                store(state.lags, (row, c), load(state.lags, (row, c)) + change * number)
        for c in range(weights.shape[1] if square and rule.shrinkage else 0):
            state.variances[row, c] /= 1 + rule.shrinkage * state.variances[row, c] * gradients[row, c] ** 2
        for c in range(0, weights.shape[1], LANES):
            store(gradients, (row, c), 0.0)
