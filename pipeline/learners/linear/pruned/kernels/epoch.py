"""One epoch of AdaGrad over pruned lattices. A token's first slot always holds a state that agrees with gold.

A token that needs no step is settled for an epoch or two: its label is taken as given, and it is not scored.
"""

from typing import NamedTuple

import numpy as np

from pipeline.compiled import borrowed, inline, kernel
from pipeline.compiled.lanes import LANES, aligned_empty, aligned_zeros, load, spread, store, total
from pipeline.compiled.prefetch import prefetch
from pipeline.lattice.pruned import NO_LABEL
from pipeline.lattice.recurrences import backward, count_path, exponentiate, forward, path_score
from pipeline.lattice.viterbi import viterbi
from pipeline.learners.linear.pruned.kernels.candidates import SLOTS, best_through, choose, look_ahead, trace_best
from pipeline.learners.linear.pruned.kernels.emissions import (
    Scratch,
    Tags,
    add_parts,
    begin_token,
    prefetch_bounds,
    prefetch_rows,
    rows_of,
)
from pipeline.learners.linear.pruned.kernels.rows import Growing
from pipeline.learners.linear.pruned.kernels.step import Gradient, gradient_for, step
from pipeline.learners.linear.pruned.kernels.transitions import (
    Listed,
    Slots,
    clear_pairs,
    forbid_illegal,
    list_columns,
    listed_for,
    score_pairs,
    slots_for,
    take_slots,
)
from pipeline.model.sums import Features
from pipeline.training.adagrad import decay

TOLERANCE, CHAIN_TOLERANCE = 0.1, 0.03  # a gradient with a smaller square is not worth a step


class Problem(NamedTuple):
    starts: np.ndarray  # (sentences + 1,) into tokens
    gold: np.ndarray  # (tokens,): a state, or a negative index into `agrees`
    agrees: np.ndarray  # (rows, states): whether each state is possible
    features: Features
    chain_rows: np.ndarray  # (columns, or none): the row that scores what follows a state with that column
    tags: Tags
    settled_for: np.ndarray  # (tokens,): for how many more epochs each is settled


class Settings(NamedTuple):
    rate: float
    chain_rate: float  # for the rows of transitions
    damping: float
    margin: float
    settled_epochs: int  # for a token with no rival within the beam. One with a rival is settled for 1
    beam: float  # how far behind the best a candidate may be, with the margin counted
    best_path_only: bool  # the perceptron's loss in place of the likelihood
    n_decaying: float  # see `decay`


class Buffers(NamedTuple):
    scratch: Scratch
    emissions: np.ndarray  # (tokens, padded states)
    rough: np.ndarray  # likewise
    ahead: np.ndarray  # (tokens + 1, gaps)
    required: np.ndarray
    listed: Listed
    slots: Slots
    factors: np.ndarray
    alpha: np.ndarray
    beta: np.ndarray
    counts: np.ndarray  # (2, tokens, SLOTS): expected over all paths, then over those that agree with gold
    pairs: np.ndarray  # likewise for transitions
    path: np.ndarray
    gradient: Gradient


def buffers_for(problem: Problem, scratch: Scratch) -> Buffers:
    longest, tags = int(np.diff(problem.starts).max()), problem.tags
    listed = listed_for(tags, len(scratch.of_columns))
    return Buffers(
        scratch=scratch,
        emissions=aligned_empty(longest, len(tags.halves)),
        rough=aligned_empty(longest, len(tags.halves)),
        ahead=np.empty((longest + 1, tags.leaves.max() + 1), np.float32),
        required=np.empty(longest, np.int32),
        listed=listed,
        slots=slots_for(longest, tags),
        factors=aligned_empty(longest, 1, SLOTS, SLOTS),
        alpha=aligned_zeros(longest, 1, SLOTS),
        beta=aligned_zeros(2, 1, SLOTS),
        counts=aligned_zeros(2, longest, SLOTS),
        pairs=aligned_zeros(2, longest, 1, SLOTS, SLOTS),
        path=np.zeros(longest, np.int32),
        gradient=gradient_for(listed),
    )


@kernel
def run_epoch(
    order: np.ndarray,
    n_left: int,
    problem: Problem,
    rows: Growing,
    settings: Settings,
    buffers: Buffers,
    losses: np.ndarray,
) -> None:
    """Take one step for each sentence in `order`, noting its loss beforehand.

    `n_left` counts the steps that are still to come, with those of this call.
    """
    problem, rows, buffers = borrowed((problem, rows, buffers))
    for k in range(len(order)):
        start, stop = problem.starts[order[k]], problem.starts[order[k] + 1]
        gold = problem.gold[start:stop]
        _score_tokens(problem, start, stop, rows, buffers)
        is_complete = _subtract_margin(problem, gold, settings.margin, buffers.emissions)
        losses[order[k]] = 0
        if _require_gold(problem, gold, is_complete, buffers):
            _fill_slots(problem, stop - start, rows, settings.beam, buffers)
            losses[order[k]] = _differentiate(problem, gold, is_complete, settings.best_path_only, buffers)
            _descend(problem, start, stop, rows, settings, decay(n_left - k, settings.n_decaying), buffers)


@inline
def _score_tokens(problem: Problem, start: int, stop: int, rows: Growing, buffers: Buffers) -> None:
    """Fill the emissions. A settled token can have only its gold state."""
    for t in range(start, stop):
        if not problem.settled_for[t]:
            prefetch_bounds(rows.cells, rows_of(problem.features, t))
    scratch, emissions, coming, n_waiting = buffers.scratch, buffers.emissions, start, 0
    for t in range(start, stop):
        if problem.settled_for[t]:
            for c in range(0, emissions.shape[1], LANES):
                store(emissions, (t - start, c), -np.inf)
            emissions[t - start, problem.gold[t]] = 0
        else:
            while coming < stop - 1 and (coming <= t or problem.settled_for[coming]):
                coming += 1
            prefetch_rows(rows.cells, rows_of(problem.features, coming))
            own, lane = rows_of(problem.features, t), np.int64(n_waiting)
            begin_token(rows.cells, own, scratch.zeros, problem.tags, scratch, lane, emissions, t - start)
            n_waiting += 1
        if n_waiting == LANES or (n_waiting and t == stop - 1):
            add_parts(problem.tags, scratch, np.int64(n_waiting), emissions)
            n_waiting = 0


@inline
def _subtract_margin(problem: Problem, gold: np.ndarray, margin: float, emissions: np.ndarray) -> bool:
    """Take the margin off the emissions that agree with gold. Return whether gold is complete."""
    is_complete = True
    for t in range(len(gold)):
        if gold[t] >= 0:
            emissions[t, gold[t]] -= margin
        else:
            is_complete = False
            for s in range(problem.agrees.shape[1]):
                emissions[t, s] -= margin * problem.agrees[gold[t], s]
    return is_complete


@inline
def _agrees(problem: Problem, gold: int, state: int) -> bool:
    return state == gold if gold >= 0 else problem.agrees[gold, state]


@inline
def _require_gold(problem: Problem, gold: np.ndarray, is_complete: bool, buffers: Buffers) -> bool:
    """Note the best legal path that agrees with gold, and return whether there is one."""
    if is_complete:
        for t in range(len(gold)):
            buffers.required[t] = gold[t]
        return True
    agreeing = buffers.rough[: len(gold)]
    for t in range(len(gold)):
        for s in range(problem.agrees.shape[1]):
            agreeing[t, s] = buffers.emissions[t, s] if _agrees(problem, gold[t], s) else -np.inf
    look_ahead(agreeing, problem.tags, buffers.ahead)
    trace_best(agreeing, problem.tags, buffers.ahead, buffers.required)
    return buffers.required[0] != NO_LABEL


@inline
def _has_no_choice(candidates: np.ndarray, t: int) -> bool:
    """Whether neither token t nor the one before it has a choice, so that their pair can teach nothing."""
    return candidates[t, 1] == NO_LABEL and (t == 0 or candidates[t - 1, 1] == NO_LABEL)


@inline
def _list_pair(problem: Problem, t: int, last_listed: int, buffers: Buffers) -> None:
    for each in range(max(t - 1, last_listed + 1), t + 1):
        list_columns(buffers.slots.candidates[each], each % 2, problem.tags, buffers.listed)


@inline
def _fill_slots(problem: Problem, length: int, rows: Growing, beam: float, buffers: Buffers) -> None:
    emissions, (candidates, of_slots, transitions, ranks) = buffers.emissions[:length], buffers.slots
    has_spans = buffers.ahead.shape[1] > 1
    rough = buffers.rough[:length] if has_spans else emissions
    if has_spans:
        look_ahead(emissions, problem.tags, buffers.ahead)
        best_through(emissions, problem.tags, buffers.ahead, rough)
    last_listed = -1
    for t in range(length):
        choose(rough[t], buffers.required[t], beam, ranks, candidates[t])
        take_slots(emissions[t], rough[t], candidates[t], of_slots[t])
        clear_pairs(transitions[t, 0])
        if t > 0 and not _has_no_choice(candidates, t):
            _list_pair(problem, t, last_listed, buffers)
            last_listed = t
            score_pairs(rows.cells, problem.chain_rows, t % 2, buffers.listed, transitions[t, 0])
            if has_spans:
                forbid_illegal(candidates[t - 1], candidates[t], problem.tags, transitions[t, 0])


@inline
def _differentiate(
    problem: Problem, gold: np.ndarray, is_complete: bool, best_path_only: bool, buffers: Buffers
) -> float:
    """Return the loss, and put its gradient in `counts[0]` and `pairs[0]`."""
    length = len(gold)
    emissions, transitions = buffers.slots.emissions[:length], buffers.slots.transitions[:length]
    factors, path = buffers.factors[:length], buffers.path[:length]
    shift = exponentiate(transitions, factors)
    loss = 0.0
    for side in range(2):
        counts, pairs = buffers.counts[side, :length], buffers.pairs[side, :length]
        for t in range(length):
            clear_pairs(pairs[t, 0])
            for k in range(SLOTS if side and not is_complete else 0):
                if not _agrees(problem, gold[t], buffers.slots.candidates[t, k]):
                    emissions[t, k] = -np.inf
        is_gold_path = side == 1 and is_complete
        score = np.nan if best_path_only or is_gold_path else forward(emissions, factors, shift, buffers.alpha, counts)
        # Scores too far apart for float32 put nearly all their probability on the best path anyway.
        if np.isnan(score) or not backward(factors, buffers.alpha, counts, buffers.beta, pairs):
            for t in range(length):
                path[t] = 0
                store(counts, (t, 0), 0.0)
                clear_pairs(pairs[t, 0])
            if not is_gold_path:
                viterbi(emissions, transitions, buffers.alpha, path)
            score = path_score(emissions, transitions, path)
            count_path(path, counts, pairs, 1.0)
        loss += -score if side else score
    return loss


@inline
def _descend(
    problem: Problem, start: int, stop: int, rows: Growing, settings: Settings, share: float, buffers: Buffers
) -> None:
    stops, columns, holders, _ = buffers.listed
    counts, pairs, gradient = buffers.counts, buffers.pairs, buffers.gradient
    rate, chain_rate, damping = share * settings.rate, share * settings.chain_rate, settings.damping
    last_listed = -1
    for t in range(stop - start):
        token, by_slot = start + t, load(counts, (0, t, 0)) - load(counts, (1, t, 0))
        is_worthwhile = total(by_slot * by_slot) > TOLERANCE
        if problem.settled_for[token]:
            problem.settled_for[token] -= 1
        elif not is_worthwhile and problem.gold[token] >= 0:
            has_rival = buffers.slots.candidates[t, 1] != NO_LABEL
            problem.settled_for[token] = 1 if has_rival else settings.settled_epochs
        if _has_no_choice(buffers.slots.candidates, t):
            continue
        if is_worthwhile:
            for row in rows_of(problem.features, token):
                prefetch(rows.squares, row)
        _list_pair(problem, t, last_listed, buffers)
        last_listed, side = t, t % 2
        if is_worthwhile:
            store(gradient.by_slot, (0,), by_slot)
            step(rows, rows_of(problem.features, token), rate, damping, buffers.listed, side, gradient)
        for p in range(1, np.int64(stops[1 - side]) if t > 0 and len(problem.chain_rows) else 1):
            by_slot = spread(0.0)
            for a in range(SLOTS):
                of_pairs = load(pairs, (0, t, 0, a, 0)) - load(pairs, (1, t, 0, a, 0))
                by_slot = by_slot + of_pairs * holders[1 - side, p, a]
            if total(by_slot * by_slot) > CHAIN_TOLERANCE:
                column = np.int64(columns[1 - side, p])
                store(gradient.by_slot, (0,), by_slot)
                chain_row = problem.chain_rows[column : column + 1]
                step(rows, chain_row, chain_rate, damping, buffers.listed, side, gradient)
