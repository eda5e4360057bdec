"""One pass of training over a linear model, whose every score is a sum of rows of one weight matrix."""

from typing import NamedTuple

import numpy as np

from pipeline.compiled import inline, kernel, routine
from pipeline.compiled.lanes import LANES, load, spread, store, total
from pipeline.compiled.prefetch import prefetch
from pipeline.lattice.recurrences import backward, count_path, exponentiate, forward, path_score, viterbi
from pipeline.learners.linear.problem import Problem
from pipeline.learners.table import add_weighted_rows


class Model(NamedTuple):
    weights: np.ndarray  # (rows, width)
    squares: np.ndarray  # (rows,): AdaGrad's sum of squared gradients
    ledger: np.ndarray  # (rows, width): each change times the clock, or the gradient if nothing is to change


class Pace(NamedTuple):
    rate: float  # 0 adds up the gradient in the ledger, and changes nothing
    damping: float  # added to AdaGrad's sums, so that a first small gradient makes a small step
    clock: float  # sentences so far; -1 keeps no ledger
    tolerance: float  # a gradient with a smaller square is not worth a step
    best_path_only: bool  # the perceptron's loss in place of the likelihood


class Buffers(NamedTuple):
    emissions: np.ndarray
    transitions: np.ndarray
    factors: np.ndarray
    alpha: np.ndarray
    beta: np.ndarray
    counts: np.ndarray  # (2, tokens, width): expected over all paths, then over those that agree with gold
    pairs: np.ndarray  # likewise for transitions
    path: np.ndarray


@kernel
def run_epoch(
    order: np.ndarray, problem: Problem, model: Model, pace: Pace, buffers: Buffers, losses: np.ndarray
) -> None:
    """Take one AdaGrad step for each sentence in `order`, noting its loss beforehand."""
    for k in range(len(order)):
        start, stop = problem.starts[order[k]], problem.starts[order[k] + 1]
        _score_tokens(problem, start, stop, model.weights, buffers.emissions)
        n_steps = _score_transitions(problem, start, stop, model.weights, buffers)
        loss, is_worthwhile = _differentiate(problem, start, stop, n_steps, pace, buffers)
        losses[order[k]] = loss
        if is_worthwhile:
            clock = pace.clock + k if pace.clock >= 0 else 0.0
            _descend(problem, start, stop, n_steps, model, pace, clock, buffers)


@routine
def _score_tokens(problem: Problem, start: int, stop: int, weights: np.ndarray, emissions: np.ndarray) -> None:
    starts, rows, values = problem.features
    for t in range(start, stop):
        gold = problem.gold[t] % len(problem.margins)
        for c in range(0, weights.shape[1], LANES):
            opening = load(problem.ends, (0, c)) if t == start else spread(0.0)
            closing = load(problem.ends, (1, c)) if t == stop - 1 else spread(0.0)
            store(emissions, (t - start, c), load(problem.margins, (gold, c)) + opening + closing)
        add_weighted_rows(weights, rows, starts[t], starts[t + 1], values, emissions[t - start])


@routine
def _score_transitions(problem: Problem, start: int, stop: int, weights: np.ndarray, buffers: Buffers) -> int:
    n_steps = stop - start if len(problem.word_rows) else 1
    n_contexts, n_labels, n_rows = problem.chain_rows.shape
    for t, a, b in np.ndindex(n_steps, n_contexts, n_labels):
        for c in range(0, weights.shape[1], LANES):
            score = load(problem.follows, (b, c))
            for j in range(n_rows):
                score = score + load(weights, (problem.chain_rows[a, b, j], c))
            if len(problem.word_rows):
                score = score + load(weights, (problem.word_rows[start + t, b], c))
            store(buffers.transitions, (t, a, b, c), score)
    return n_steps


@routine
def _differentiate(
    problem: Problem, start: int, stop: int, n_steps: int, pace: Pace, buffers: Buffers
) -> tuple[float, bool]:
    """Return the loss, and whether it was worth putting its gradient in `counts[0]` and `pairs[0]`."""
    gold, length = problem.gold[start:stop], stop - start
    emissions, transitions, factors = (
        buffers.emissions[:length],
        buffers.transitions[:n_steps],
        buffers.factors[:n_steps],
    )
    shift = 0.0 if pace.best_path_only else exponentiate(transitions, factors)
    is_complete = True
    for label in gold:
        is_complete &= label >= 0
    gold_score = path_score(emissions, transitions, gold) if is_complete else -np.inf
    counts, pairs, loss = buffers.counts[0, :length], buffers.pairs[0, :n_steps], 0.0
    for side in range(1 if is_complete else 2):
        own_counts, own_pairs = buffers.counts[side, :length], buffers.pairs[side, :n_steps]
        if side:
            _keep_agreeing(emissions, gold, problem.agrees)
        score = np.nan if pace.best_path_only else forward(emissions, factors, shift, buffers.alpha, own_counts)
        if (score - gold_score) ** 2 < pace.tolerance:
            return max(score - gold_score, 0.0), False
        _clear(own_pairs)
        # Scores too far apart for float32 put nearly all their probability on the best path anyway.
        if np.isnan(score) or not backward(factors, buffers.alpha, own_counts, buffers.beta, own_pairs):
            score = viterbi(emissions, transitions, buffers.alpha, buffers.path)
            if not score > -np.inf:
                return 0.0, False
            _clear(own_pairs)
            _clear(own_counts)
            count_path(buffers.path[:length], own_counts, own_pairs, 1.0)
        if side:
            _subtract(counts, own_counts)
            _subtract(pairs, own_pairs)
        loss += -score if side else score
    if is_complete:
        count_path(gold, counts, pairs, -1.0)
    return loss - gold_score if is_complete else loss, True


@routine
def _descend(
    problem: Problem, start: int, stop: int, n_steps: int, model: Model, pace: Pace, clock: float, buffers: Buffers
) -> None:
    starts, rows, values = problem.features
    for t in range(start, stop):
        own = slice(starts[t], starts[t + 1])
        _step(model, pace, clock, rows[own], values[own], buffers.counts[0, t - start])
    ones = values[:0]
    for t, a, b in np.ndindex(n_steps, problem.chain_rows.shape[0], problem.chain_rows.shape[1]):
        _step(model, pace, clock, problem.chain_rows[a, b], ones, buffers.pairs[0, t, a, b])
        if len(problem.word_rows):
            _step(model, pace, clock, problem.word_rows[start + t, b : b + 1], ones, buffers.pairs[0, t, a, b])


@inline
def _step(model: Model, pace: Pace, clock: float, rows: np.ndarray, values: np.ndarray, gradient: np.ndarray) -> None:
    """Move the rows that were added up, with these values, to give the scores that have this gradient."""
    weights, squares, ledger = model
    summed = spread(0.0)
    for c in range(0, len(gradient), LANES):
        summed = summed + load(gradient, (c,)) * load(gradient, (c,))
    square = total(summed)
    if not square > pace.tolerance:
        return
    for c in range(0, len(gradient) if clock else 0, LANES):  # scoring has brought the weights in, but not these
        for j in range(len(rows)):
            prefetch(ledger, rows[j] * len(gradient) + c)
    for j in range(len(rows)):
        row, value = np.uint64(rows[j]), values[j] if len(values) else np.float32(1)
        if pace.rate:
            squares[row] += value * value * square
            size = -np.float32(pace.rate) * value / np.sqrt(squares[row] + np.float32(pace.damping))
            value = size * np.float32(clock)
            for c in range(0, len(gradient), LANES):
                store(weights, (row, c), load(weights, (row, c)) + load(gradient, (c,)) * size)
        for c in range(0, len(gradient) if clock or not pace.rate else 0, LANES):
            store(ledger, (row, c), load(ledger, (row, c)) + load(gradient, (c,)) * value)


@inline
def _keep_agreeing(emissions: np.ndarray, gold: np.ndarray, agrees: np.ndarray) -> None:
    for t in range(len(gold)):
        for c in range(emissions.shape[1]):
            emissions[t, c] += agrees[gold[t], c]


@inline
def _clear(array: np.ndarray) -> None:
    flat = array.flat
    for i in range(array.size):
        flat[i] = 0


@inline
def _subtract(array: np.ndarray, other: np.ndarray) -> None:
    flat, others = array.flat, other.flat
    for i in range(array.size):
        flat[i] -= others[i]
