"""Building the pruned lattice of sentences laid end to end: their scores, their candidates, and then the pairs."""

from typing import NamedTuple

import numpy as np

from pipeline.compiled import borrowed, inline, kernel
from pipeline.compiled.lanes import LANES
from pipeline.lattice.pruned import NO_LABEL
from pipeline.learners.linear.pruned.kernels.candidates import SLOTS, best_through, choose, look_ahead, trace_best
from pipeline.learners.linear.pruned.kernels.emissions import (
    Scratch,
    Tags,
    add_parts,
    add_rows,
    begin_token,
    prefetch_bounds,
    prefetch_rows,
)
from pipeline.learners.linear.pruned.kernels.rows import Cells
from pipeline.learners.linear.pruned.kernels.transitions import (
    Listed,
    Slots,
    clear_pairs,
    forbid_illegal,
    list_columns,
    score_pairs,
    take_slots,
)


class ByWord(NamedTuple):
    """Tokens grouped by their word: group i is `tokens[starts[i]:starts[i + 1]]`."""

    tokens: np.ndarray
    starts: np.ndarray
    rows: np.ndarray  # (tokens, features), in the order of `tokens`. Scoring moves the features about


@inline
def _put_shared_first(rows: np.ndarray) -> int:
    """Move to the front the features in which some tokens all agree, and return how many those are."""
    n_shared = 0
    for j in range(rows.shape[1]):
        is_shared = True
        for k in range(1, len(rows)):
            is_shared &= rows[k, j] == rows[0, j]
        if is_shared:
            for k in range(len(rows)):
                rows[k, n_shared], rows[k, j] = rows[k, j], rows[k, n_shared]
            n_shared += 1
    return n_shared


@kernel
def score_words(
    cells: Cells, words: ByWord, tags: Tags, scratch: Scratch, shared: np.ndarray, emissions: np.ndarray, slots: Slots
) -> None:
    """Score each token, adding up just once, in `shared`, the features that all tokens of a word have in common.

    If there are `slots`, they get each token's candidates, and `emissions` is `LANES` rows that they use in turn.
    """
    cells, words, tags, scratch, shared, emissions, slots = borrowed(
        (cells, words, tags, scratch, shared, emissions, slots)
    )
    tokens, starts, rows = words
    last, chooses = len(tokens) - 1, len(slots.candidates) > 0
    for i in range(len(starts) - 1):
        start, stop = starts[i], starts[i + 1]
        n_shared = _put_shared_first(rows[start:stop]) if stop - start > 1 else 0
        if n_shared:
            add_rows(cells, rows[start, :n_shared], scratch.zeros, scratch, shared)
        for k in range(start, stop):
            prefetch_bounds(cells, rows[min(k + 2, last)])
            prefetch_rows(cells, rows[min(k + 1, last), n_shared if k + 1 < stop else 0 :])
            lane, before = k % LANES, shared if n_shared else scratch.zeros
            t = lane if chooses else tokens[k]
            begin_token(cells, rows[k, n_shared:], before, tags, scratch, lane, emissions, t)
            if lane == LANES - 1 or k == last:
                add_parts(tags, scratch, lane + 1, emissions)
                if chooses:
                    _choose_for(tokens[k - lane : k + 1], emissions, slots)


@inline
def _choose_for(tokens: np.ndarray, emissions: np.ndarray, slots: Slots) -> None:
    for k in range(len(tokens)):
        candidates = slots.candidates[tokens[k]]
        choose(emissions[k], np.int32(NO_LABEL), np.inf, slots.ranks, candidates)
        take_slots(emissions[k], emissions[k], candidates, slots.emissions[tokens[k]])


@kernel
def prune(
    tags: Tags,
    starts: np.ndarray,
    emissions: np.ndarray,
    required: np.ndarray,
    ahead: np.ndarray,
    rough: np.ndarray,
    slots: Slots,
) -> None:
    """Choose the candidates. With plain tags, `ahead` has one gap and `rough` is `emissions`.

    A sentence of spans that is given no `required` states gets those of its best legal path.
    """
    tags, emissions, rough, slots = borrowed((tags, emissions, rough, slots))
    for i in range(len(starts) - 1):
        start, stop = starts[i], starts[i + 1]
        if ahead.shape[1] > 1:
            look_ahead(emissions[start:stop], tags, ahead)
            if required[start] == NO_LABEL:
                trace_best(emissions[start:stop], tags, ahead, required[start:stop])
            best_through(emissions[start:stop], tags, ahead, rough[start:stop])
        for t in range(start, stop):
            choose(rough[t], required[t], np.inf, slots.ranks, slots.candidates[t])
            take_slots(emissions[t], rough[t], slots.candidates[t], slots.emissions[t])


@kernel
def link(
    cells: Cells,
    chain_rows: np.ndarray,
    tags: Tags,
    starts: np.ndarray,
    has_spans: bool,
    transitions: np.ndarray,
    listed: Listed,
    slots: Slots,
) -> None:
    """Score the pairs of candidates: from the (state, state) `transitions`, or from the weights if that is empty."""
    cells, tags, transitions, listed, slots = borrowed((cells, tags, transitions, listed, slots))
    candidates = slots.candidates
    for i in range(len(starts) - 1):
        for t in range(starts[i], starts[i + 1]):
            pairs = slots.transitions[t, 0]
            clear_pairs(pairs)
            if not len(transitions):
                list_columns(candidates[t], t % 2, tags, listed)
            if t == starts[i]:
                continue
            if len(transitions):
                _look_up_pairs(transitions, candidates[t - 1], candidates[t], pairs)
            else:
                score_pairs(cells, chain_rows, t % 2, listed, pairs)
            if has_spans:
                forbid_illegal(candidates[t - 1], candidates[t], tags, pairs)


@inline
def _look_up_pairs(transitions: np.ndarray, previous: np.ndarray, candidates: np.ndarray, scores: np.ndarray) -> None:
    """An empty slot is on no path, so any score will do for it."""
    for a in range(SLOTS):
        following = transitions[np.uint64(max(previous[a], 0))]
        for b in range(SLOTS):
            scores[a, b] = following[np.uint64(max(candidates[b], 0))]
