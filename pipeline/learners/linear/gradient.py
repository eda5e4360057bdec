"""The loss of a linear model on a run of tokens, and its gradient. Every score is a sum of rows of one matrix."""

import threading
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pipeline.compiled import borrowed, inline, kernel
from pipeline.compiled.lanes import LANES, aligned_zeros, load, store
from pipeline.lattice.recurrences import backward, count_path, exponentiate, forward, path_score
from pipeline.lattice.viterbi import viterbi
from pipeline.learners.linear.problem import Problem
from pipeline.model.sums import Features, add_weighted_rows
from pipeline.training.adagrad import add_to_row, squared_norm

# Buffers with room for so many tokens, features and transitions are kept, since making them takes longer than a step.
USUAL_TOKENS, USUAL_FEATURES, USUAL_TRANSITIONS = 128, 2**13, 2**14


class Loss(NamedTuple):
    best_path_only: bool = False  # the perceptron's loss in place of the likelihood
    tolerance: float = 0.0  # a loss or a gradient with a smaller square counts as none


class Transitions(NamedTuple):
    """What goes with the `transitions` and `factors` in the buffers."""

    n_steps: int  # 1, unless each token has its own
    shift: float  # see `exponentiate`


class Buffers(NamedTuple):
    emissions: np.ndarray
    transitions: np.ndarray
    factors: np.ndarray
    alpha: np.ndarray
    beta: np.ndarray
    counts: np.ndarray  # (2, tokens, width): expected over all paths, then over those that agree with gold
    pairs: np.ndarray  # likewise for transitions
    path: np.ndarray
    direction: np.ndarray  # (width,)
    kept_starts: np.ndarray  # with `kept_rows`, the features that dropout leaves
    kept_rows: np.ndarray


def buffers_for(problem: Problem) -> Buffers:
    """They hold nothing from one call of a kernel to the next, and belong to the calling thread."""
    n_tokens, n_features = _largest_sentence(problem.starts, problem.features.starts)
    (n_contexts, n_labels, _), width = problem.chain_rows.shape, problem.follows.shape[1]
    shape = (n_tokens if len(problem.word_rows) else 1, n_contexts, n_labels, width)
    n_transitions = shape[0] * n_contexts * n_labels * width
    if n_tokens <= USUAL_TOKENS and n_features <= USUAL_FEATURES and n_transitions <= USUAL_TRANSITIONS:
        return _usual_buffers(threading.get_ident(), shape)
    return _new_buffers(n_tokens, n_features, shape)


@lru_cache(maxsize=8)
def _usual_buffers(_thread: int, transitions_shape: tuple[int, ...]) -> Buffers:
    return _new_buffers(USUAL_TOKENS, USUAL_FEATURES, transitions_shape)


def _new_buffers(n_tokens: int, n_features: int, transitions_shape: tuple[int, ...]) -> Buffers:
    _, n_contexts, _, width = transitions_shape
    return Buffers(
        emissions=aligned_zeros(n_tokens, width),
        transitions=aligned_zeros(*transitions_shape),
        factors=aligned_zeros(*transitions_shape),
        alpha=aligned_zeros(n_tokens, n_contexts, width),
        beta=aligned_zeros(2, n_contexts, width),
        counts=aligned_zeros(2, n_tokens, width),
        pairs=aligned_zeros(2, *transitions_shape),
        path=np.zeros(n_tokens, np.int32),
        direction=aligned_zeros(width),
        kept_starts=np.zeros(n_tokens + 1, np.int64),
        kept_rows=np.zeros(n_features + 1, np.int32),
    )


@kernel
def _largest_sentence(starts: np.ndarray, feature_starts: np.ndarray) -> tuple[int, int]:
    """Return the most tokens and the most features that any sentence has."""
    n_tokens = n_features = 0
    for i in range(len(starts) - 1):
        n_tokens = max(n_tokens, starts[i + 1] - starts[i])
        n_features = max(n_features, feature_starts[starts[i + 1]] - feature_starts[starts[i]])
    return n_tokens, n_features


@kernel
def add_gradients(
    sentences: np.ndarray,
    problem: Problem,
    weights: np.ndarray,
    loss: Loss,
    buffers: Buffers,
    gradient: np.ndarray,
    losses: np.ndarray,
) -> None:
    """Add each sentence's gradient to `gradient`, and note its loss in the same place of `losses`."""
    problem, weights, buffers, gradient = borrowed((problem, weights, buffers, gradient))
    starts, rows, values = problem.features
    chain = Transitions(0, 0.0)
    for k in range(len(sentences)):
        start, stop = problem.starts[sentences[k]], problem.starts[sentences[k] + 1]
        features = Features(starts[start : stop + 1], rows, values)
        score_tokens(problem, features, start, stop, weights, 1.0, buffers.emissions)
        add_to_row(buffers.emissions, 0, problem.ends[0], np.float32(1))
        add_to_row(buffers.emissions, stop - start - 1, problem.ends[1], np.float32(1))
        if k == 0 or len(problem.word_rows):
            chain = score_transitions(problem, start, stop, weights, buffers)
        clear(buffers.pairs[0, : chain.n_steps])
        losses[k], has_gradient = differentiate(problem, start, stop, chain, loss, buffers)
        if not has_gradient:
            continue
        for t in range(stop - start):
            own = slice(features.starts[t], features.starts[t + 1])
            _add_to_rows(gradient, rows[own], values[own], buffers.counts[0, t], loss.tolerance)
        for t, a, b in np.ndindex(chain.n_steps, problem.chain_rows.shape[0], problem.chain_rows.shape[1]):
            pairs = buffers.pairs[0, t, a, b]
            _add_to_rows(gradient, problem.chain_rows[a, b], values[:0], pairs, loss.tolerance)
            if len(problem.word_rows):
                _add_to_rows(gradient, problem.word_rows[start + t, b : b + 1], values[:0], pairs, loss.tolerance)


@inline
def _add_to_rows(table: np.ndarray, rows: np.ndarray, values: np.ndarray, vector: np.ndarray, tolerance: float) -> None:
    if squared_norm(vector) > tolerance:
        for j in range(len(rows)):
            add_to_row(table, np.uint64(rows[j]), vector, values[j] if len(values) else np.float32(1))


@inline
def score_tokens(
    problem: Problem, features: Features, start: int, stop: int, weights: np.ndarray, scale: float, scores: np.ndarray
) -> None:
    """Score tokens `start` to `stop`, whose `features` these are: their rows times `scale`, plus the margins."""
    starts, rows, values = features
    for t in range(stop - start):
        for c in range(0, weights.shape[1], LANES):
            store(scores, (t, c), 0.0)
        add_weighted_rows(weights, rows, starts[t], starts[t + 1], values, scores[t])
        gold = problem.gold[start + t]
        for c in range(0, weights.shape[1], LANES):
            margin = load(problem.margins, (gold + len(problem.margins) * (gold < 0), c))
            store(scores, (t, c), load(scores, (t, c)) * scale + margin)


@inline
def score_transitions(problem: Problem, start: int, stop: int, weights: np.ndarray, buffers: Buffers) -> Transitions:
    """Fill in the buffers' `transitions` and `factors` for a sentence."""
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
    shift = exponentiate(buffers.transitions[:n_steps], buffers.factors[:n_steps])
    return Transitions(n_steps, np.float64(shift))


@inline
def differentiate(
    problem: Problem, start: int, stop: int, chain: Transitions, loss: Loss, buffers: Buffers
) -> tuple[float, bool]:
    """Return the loss of the scores in `buffers`, and whether it has a gradient.

    That is put in `counts[0]` and added to `pairs[0]`, which starts again from 0 if float32 ever overflows.
    """
    gold, length = problem.gold[start:stop], stop - start
    n_steps, shift = chain
    emissions = buffers.emissions[:length]
    transitions = buffers.transitions[:n_steps]
    factors = buffers.factors[:n_steps]
    is_complete = True
    for label in gold:
        is_complete &= label >= 0
    gold_score = path_score(emissions, transitions, gold) if is_complete else -np.inf
    counts, pairs = buffers.counts[0, :length], buffers.pairs[0, :n_steps]
    value = 0.0
    for side in range(1 if is_complete else 2):
        own_counts, own_pairs = buffers.counts[side, :length], buffers.pairs[side, :n_steps]
        if side:
            _keep_agreeing(emissions, gold, problem.agrees)
            clear(own_pairs)
        score = np.nan if loss.best_path_only else forward(emissions, factors, shift, buffers.alpha, own_counts)
        if (score - gold_score) ** 2 < loss.tolerance:
            return max(score - gold_score, 0.0), False
        if not np.isnan(score) and not backward(factors, buffers.alpha, own_counts, buffers.beta, own_pairs):
            clear(own_pairs)
            score = np.nan
        # Scores too far apart for float32 put nearly all their probability on the best path anyway.
        if np.isnan(score):
            score = viterbi(emissions, transitions, buffers.alpha, buffers.path)
            if not score > -np.inf:
                clear(pairs)
                return 0.0, False
            clear(own_counts)
            count_path(buffers.path[:length], own_counts, own_pairs, 1.0)
        if side:
            _subtract(counts, own_counts)
            _subtract(pairs, own_pairs)
        value += -score if side else score
    if is_complete:
        count_path(gold, counts, pairs, -1.0)
    return value - gold_score if is_complete else value, True


@inline
def _keep_agreeing(emissions: np.ndarray, gold: np.ndarray, agrees: np.ndarray) -> None:
    for t in range(len(gold)):
        for c in range(emissions.shape[1]):
            emissions[t, c] += agrees[gold[t], c]


@inline
def clear(array: np.ndarray) -> None:
    flat = array.flat
    for i in range(array.size):
        flat[i] = 0


@inline
def _subtract(array: np.ndarray, other: np.ndarray) -> None:
    flat, others = array.flat, other.flat
    for i in range(array.size):
        flat[i] -= others[i]
