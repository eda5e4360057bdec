"""Steps of AdaGrad over a linear model's sentences.

After an epoch or two, most tokens are settled: their right label is all but certain, so they have nothing to teach.
A step takes their labels as given, and works only on the runs of tokens between them. This is LIBLINEAR's shrinking.
"""

from typing import NamedTuple

import numpy as np

from pipeline.compiled import borrowed, inline, kernel
from pipeline.compiled.lanes import LANES, load, spread, store
from pipeline.compiled.prefetch import prefetch
from pipeline.features.hashing import extend
from pipeline.learners.linear.dropout import kept_features
from pipeline.learners.linear.gradient import (
    Buffers,
    Loss,
    Transitions,
    clear,
    differentiate,
    score_tokens,
    score_transitions,
)
from pipeline.learners.linear.problem import Problem
from pipeline.model.sums import Features
from pipeline.training.adagrad import add_to_row, decay, squared_norm, step_size

DAMPING = np.float32(4)
SETTLED = 0.003  # a token's chance of a wrong label, even when that is helped by the margin
REVISITED_ONE_IN = 8  # of the steps, which work on the whole of their sentence
TOKENS_PER_CHAIN_STEP = 64  # to move and exponentiate the transitions costs as much as several tokens


class Parameters(NamedTuple):
    weights: np.ndarray  # (rows, width)
    squares: np.ndarray  # (rows,): AdaGrad's sums of squared gradients
    is_settled: np.ndarray  # (tokens,)
    chances: np.ndarray  # see `chances_to_keep`
    sharing: np.ndarray  # `Problem.sharing`, or none of its rows


class Settings(NamedTuple):
    rate: float
    n_left: int  # the steps that are still to come, with those of this call
    n_decaying: float  # see `decay`
    best_path_only: bool = False  # as in `Loss`
    tolerance: float = 0.0  # likewise
    scale: float = 1.0  # of the features that dropout leaves, to make up for the hidden ones
    seed: int = 0


@kernel
def run_epoch(
    order: np.ndarray,
    problem: Problem,
    parameters: Parameters,
    settings: Settings,
    buffers: Buffers,
    losses: np.ndarray,
) -> None:
    """Take one step for each sentence in `order`, noting its loss beforehand in the same place of `losses`.

    The gradient of the transitions is added up over several sentences, unless each word has its own.
    """
    problem, parameters, buffers = borrowed((problem, parameters, buffers))
    has_word_transitions = len(problem.word_rows) > 0
    can_settle = len(problem.chain_rows) == 1 and not has_word_transitions and not settings.best_path_only
    chain_tokens = 0 if has_word_transitions else min(TOKENS_PER_CHAIN_STEP, len(problem.gold))
    chain, n_tokens = Transitions(0, 0.0), 0
    for k in range(len(order)):
        _prefetch_sentences(order, k, problem, parameters.is_settled)
        start, stop = problem.starts[order[k]], problem.starts[order[k] + 1]
        n_left = settings.n_left - k
        seed = extend(np.uint64(settings.seed), n_left)
        rate = np.float32(settings.rate * decay(n_left - 0.5, settings.n_decaying))
        if not can_settle or seed % np.uint64(REVISITED_ONE_IN) == 0:
            clear(parameters.is_settled[start:stop])
        if not chain.n_steps:
            chain = score_transitions(problem, start, stop, parameters.weights, buffers)
            clear(buffers.pairs[0, : chain.n_steps])
        kept = kept_features(problem.features, start, stop, parameters.is_settled, parameters.chances, seed, buffers)
        losses[k], n_moved = _step_sentence(problem, kept, start, stop, chain, parameters, rate, settings, buffers)
        n_tokens += n_moved
        if n_tokens >= chain_tokens or k == len(order) - 1:
            _step_transitions(problem, parameters, start, buffers.pairs[0, : chain.n_steps], rate, settings.tolerance)
            chain, n_tokens = Transitions(0, 0.0), 0


@inline
def _step_sentence(
    problem: Problem,
    kept: Features,
    start: int,
    stop: int,
    chain: Transitions,
    parameters: Parameters,
    rate: float,
    settings: Settings,
    buffers: Buffers,
) -> tuple[float, int]:
    """Move the features of each run of unsettled tokens. Return the loss, and how many tokens had a gradient."""
    loss, summed, n_moved = Loss(settings.best_path_only, settings.tolerance), 0.0, 0
    first, after = _next_run(parameters.is_settled, start, stop)
    while first < stop:
        features = Features(kept.starts[first - start :], kept.rows, kept.values)
        before = problem.gold[first - 1] if first > start else -1
        following = problem.gold[after] if after < stop else -1
        score_tokens(problem, features, first, after, parameters.weights, settings.scale, buffers.emissions)
        _score_edges(problem, before, following, after - first, buffers)
        value, has_gradient = differentiate(problem, first, after, chain, loss, buffers)
        gradients = buffers.counts[0, : after - first]
        for t in range(first, after):
            gold = problem.gold[t]
            doubt = -gradients[t - first, max(gold, 0)] if has_gradient else value
            parameters.is_settled[t] = gold >= 0 and doubt < SETTLED
        if has_gradient:
            _count_edges(before, following, gradients, buffers.pairs[0, 0, 0])
            _step_tokens(parameters, features, gradients, rate, settings, buffers.direction)
            n_moved += after - first
        summed += value
        first, after = _next_run(parameters.is_settled, after, stop)
    return summed, n_moved


@inline
def _prefetch_sentences(order: np.ndarray, k: int, problem: Problem, is_settled: np.ndarray) -> None:
    """Ask for the features of the sentence after step k and, for the one after that, for what says where those are."""
    starts, rows, _ = problem.features
    coming, later = order[min(k + 1, len(order) - 1)], order[min(k + 2, len(order) - 1)]
    for t in range(problem.starts[later], problem.starts[later + 1] + 8, 8):
        prefetch(starts, t)
        prefetch(problem.gold, t)
        prefetch(is_settled, t)
    for t in range(problem.starts[coming], problem.starts[coming + 1]):
        for j in range(starts[t], starts[t] if is_settled[t] else starts[t + 1] + 8, 16):
            prefetch(rows, j)


@inline
def _next_run(is_settled: np.ndarray, first: int, stop: int) -> tuple[int, int]:
    """Return where the next run of unsettled tokens starts and stops. If there is none, both are `stop`."""
    while first < stop and is_settled[first]:
        first += 1
    after = first
    while after < stop and not is_settled[after]:
        after += 1
    return first, after


@inline
def _score_edges(problem: Problem, before: int, following: int, length: int, buffers: Buffers) -> None:
    """Add to a run's scores its transitions from and to the labels beside it. -1 stands for a sentence's end."""
    transitions = buffers.transitions[0, 0]
    add_to_row(buffers.emissions, 0, transitions[before] if before >= 0 else problem.ends[0], np.float32(1))
    if following < 0:
        add_to_row(buffers.emissions, length - 1, problem.ends[1], np.float32(1))
    else:
        for b in range(len(transitions)):
            buffers.emissions[length - 1, b] += transitions[b, following]


@inline
def _count_edges(before: int, following: int, gradients: np.ndarray, pairs: np.ndarray) -> None:
    """Add the gradient of the transitions that `_score_edges` scored."""
    if before >= 0:
        add_to_row(pairs, before, gradients[0], np.float32(1))
    if following >= 0:
        for b in range(len(pairs)):
            pairs[b, following] += gradients[len(gradients) - 1, b]


@inline
def _step_tokens(
    parameters: Parameters,
    features: Features,
    gradients: np.ndarray,
    rate: float,
    settings: Settings,
    shared: np.ndarray,
) -> None:
    """`shared` is room for one token's direction, once its gradient has been shared out among the labels."""
    starts, rows, values = features
    for t in range(len(gradients)):
        square = squared_norm(gradients[t])
        if not square > settings.tolerance:
            continue
        direction = gradients[t]
        if len(parameters.sharing):
            for c in range(0, len(shared), LANES):
                summed = spread(0.0)
                for b in range(len(parameters.sharing)):
                    summed = summed + load(parameters.sharing, (b, c)) * direction[b]
                store(shared, (c,), summed)
            direction = shared
        own = slice(starts[t], starts[t + 1])
        _step(parameters, rows[own], values[own], np.float32(settings.scale), direction, square, rate)


@inline
def _step_transitions(
    problem: Problem, parameters: Parameters, start: int, pairs: np.ndarray, rate: float, tolerance: float
) -> None:
    ones = problem.features.values[:0]
    for t, a, b in np.ndindex(pairs.shape[:3]):
        square = squared_norm(pairs[t, a, b])
        if square > tolerance:
            _step(parameters, problem.chain_rows[a, b], ones, np.float32(1), pairs[t, a, b], square, rate)
            if len(problem.word_rows):
                own = problem.word_rows[start + t, b : b + 1]
                _step(parameters, own, ones, np.float32(1), pairs[t, a, b], square, rate)


@inline
def _step(
    parameters: Parameters,
    rows: np.ndarray,
    values: np.ndarray,
    scale: float,
    direction: np.ndarray,
    square: float,
    rate: float,
) -> None:
    """Move the rows that were added up, with these values or else times `scale`. `square` is that of the gradient."""
    for row in rows:  # scoring has brought the weights in, but not these
        prefetch(parameters.squares, row)
    for j in range(len(rows)):
        row = np.uint64(rows[j])
        size = step_size(parameters.squares, row, values[j] if len(values) else scale, square, rate, DAMPING)
        add_to_row(parameters.weights, row, direction, size)
