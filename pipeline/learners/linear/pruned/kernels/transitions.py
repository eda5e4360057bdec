"""Scoring the pairs of candidates. Each column of the previous state has a row, as if it were a feature."""

from typing import NamedTuple

import numpy as np

from pipeline.compiled import inline, routine
from pipeline.compiled.lanes import aligned_empty, load, spread, store
from pipeline.lattice.pruned import NO_LABEL
from pipeline.learners.linear.pruned.kernels.candidates import SLOTS
from pipeline.learners.linear.pruned.kernels.emissions import Tags
from pipeline.learners.linear.pruned.kernels.rows import Cells, is_full, span_of


class Listed(NamedTuple):
    """The distinct columns of the candidates of a token, in row `t % 2`. They are numbered from 1."""

    stops: np.ndarray  # (2,): one more than how many there are
    columns: np.ndarray  # (2, most)
    holders: np.ndarray  # (2, most, SLOTS): 1 for each slot whose state has the column. Number 0 has none
    numbers: np.ndarray  # (width,): each column's number at the token listed last, or 0


def listed_for(tags: Tags, width: int) -> Listed:
    most = SLOTS * int(np.diff(tags.starts).max()) + 1
    holders = aligned_empty(2, most, SLOTS)
    holders[:, 0] = 0
    return Listed(np.ones(2, np.uint64), np.zeros((2, most), np.uint16), holders, np.zeros(width, np.uint16))


@routine
def list_columns(candidates: np.ndarray, side: int, tags: Tags, listed: Listed) -> None:
    """List one token's columns in row `side`."""
    stops, columns, holders, numbers = listed
    for each in range(2):
        for u in range(np.uint64(1), stops[each]):
            numbers[columns[each, u]] = 0
    stop = 1
    for k in range(SLOTS):
        if candidates[k] == NO_LABEL:
            break
        for i in range(tags.starts[candidates[k]], tags.starts[candidates[k] + 1]):
            column = tags.columns[np.uint64(i)]
            if not numbers[column]:
                numbers[column], columns[side, stop] = stop, column
                store(holders, (side, stop, 0), 0.0)
                stop += 1
            holders[side, numbers[column], k] = 1
    stops[side] = stop


@routine
def score_pairs(cells: Cells, chain_rows: np.ndarray, side: int, listed: Listed, scores: np.ndarray) -> None:
    """Add to (previous slot, slot) scores, once this token has been listed in row `side`, and the one before it."""
    stops, columns, holders, numbers = listed
    for p in range(np.uint64(1), stops[1 - side] if len(chain_rows) else np.uint64(1)):
        start, stop = span_of(cells, chain_rows[columns[1 - side, p]])
        by_slot = spread(0.0)
        if is_full(start, stop, len(numbers)):
            for u in range(np.uint64(1), stops[side]):
                by_slot = by_slot + load(holders, (side, u, 0)) * cells.weights[start + columns[side, u]]
        else:
            for i in range(start, stop):
                by_slot = by_slot + load(holders, (side, numbers[cells.columns[i]], 0)) * cells.weights[i]
        for a in range(SLOTS):
            store(scores, (a, 0), load(scores, (a, 0)) + by_slot * holders[1 - side, p, a])


@inline
def clear_pairs(scores: np.ndarray) -> None:
    for a in range(SLOTS):
        store(scores, (a, 0), 0.0)


@routine
def forbid_illegal(previous: np.ndarray, candidates: np.ndarray, tags: Tags, scores: np.ndarray) -> None:
    for a in range(SLOTS):
        for b in range(SLOTS if previous[a] != NO_LABEL else 0):
            gap = tags.enters[candidates[b]]
            if gap != tags.leaves[previous[a], 0] and gap != tags.leaves[previous[a], 1]:
                scores[a, b] = -np.inf


@inline
def take_slots(emissions: np.ndarray, rough: np.ndarray, candidates: np.ndarray, of_slots: np.ndarray) -> None:
    for k in range(SLOTS):
        is_possible = candidates[k] != NO_LABEL and rough[candidates[k]] > -np.inf
        of_slots[k] = emissions[candidates[k]] if is_possible else -np.inf


class Slots(NamedTuple):
    """A lattice of candidates, in the arrays that `recurrences` reads."""

    candidates: np.ndarray  # (tokens, SLOTS)
    emissions: np.ndarray  # (tokens, SLOTS)
    transitions: np.ndarray  # (tokens, 1, SLOTS, SLOTS)
    ranks: np.ndarray  # for `choose`


def slots_for(n_tokens: int, tags: Tags) -> Slots:
    candidates = np.empty((n_tokens, SLOTS), np.int32)
    ranks = np.empty(len(tags.halves) + SLOTS + 1, np.int64)
    return Slots(candidates, aligned_empty(n_tokens, SLOTS), aligned_empty(n_tokens, 1, SLOTS, SLOTS), ranks)
