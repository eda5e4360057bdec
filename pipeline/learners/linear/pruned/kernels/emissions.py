"""Scoring every state of a token: first each column of its features' rows, then each state from its columns."""

from typing import NamedTuple

import numpy as np

from pipeline.compiled import borrowed, inline, kernel, routine
from pipeline.compiled.lanes import LANES, load, store
from pipeline.compiled.prefetch import prefetch
from pipeline.learners.linear.pruned.kernels.rows import BLOCK, Cells, is_full, span_of
from pipeline.learners.linear.pruned.kernels.tiles import transpose
from pipeline.model.sums import Features

N_WAITING = 64  # rows that are added up together


class Tags(NamedTuple):
    """What the kernels know of the states. A state's score is the sum of its own column and those of its parts.

    Many states share several parts, so those sums are made once: node i is the node `nodes[i, 0]` plus the part
    `nodes[i, 1]`, and node 0 is zero. A state is then its own column plus the two nodes `halves[s]`.
    """

    starts: np.ndarray  # (states + 1,) into `columns`
    columns: np.ndarray
    own_columns: np.ndarray  # (states,), rising
    part_columns: np.ndarray  # (parts,)
    nodes: np.ndarray
    halves: np.ndarray  # (padded states, 2)
    enters: np.ndarray  # see LabelSet
    leaves: np.ndarray


class Scratch(NamedTuple):
    of_columns: np.ndarray  # (width,)
    of_parts: np.ndarray  # (parts, LANES): a lane for each token that waits for `add_parts`
    of_nodes: np.ndarray  # (nodes, LANES)
    waiting: np.ndarray  # (LANES,): each of those tokens' row of the emissions
    tile: np.ndarray  # (LANES, LANES)
    zeros: np.ndarray  # (width,)
    full_starts: np.ndarray  # of the full rows that are waiting to be added
    sparse_rows: np.ndarray  # the others


@inline
def rows_of(features: Features, t: int) -> np.ndarray:
    return features.rows[features.starts[t] : features.starts[t + 1]]


@inline
def prefetch_rows(cells: Cells, rows: np.ndarray) -> None:
    for row in rows:
        start = cells.bounds[np.uint64(row), 0]
        prefetch(cells.weights, start)
        prefetch(cells.weights, start + 2 * LANES)
        prefetch(cells.columns, start)


@inline
def prefetch_bounds(cells: Cells, rows: np.ndarray) -> None:
    for row in rows:
        prefetch(cells.bounds, 2 * row)


@inline
def _add_full_rows(weights: np.ndarray, starts: np.ndarray, before: np.ndarray, sums: np.ndarray) -> None:
    """Add a block of every row at a time, which keeps its four sums in registers and many reads under way."""
    for c in range(0, len(sums), BLOCK):
        first, second = load(before, (c,)), load(before, (c + LANES,))
        third, fourth = load(before, (c + 2 * LANES,)), load(before, (c + 3 * LANES,))
        for start in starts:
            i = start + c
            prefetch(weights, i + 2 * BLOCK)
            prefetch(weights, i + 2 * BLOCK + 2 * LANES)
            first = first + load(weights, (i,))
            second = second + load(weights, (i + LANES,))
            third = third + load(weights, (i + 2 * LANES,))
            fourth = fourth + load(weights, (i + 3 * LANES,))
        store(sums, (c,), first)
        store(sums, (c + LANES,), second)
        store(sums, (c + 2 * LANES,), third)
        store(sums, (c + 3 * LANES,), fourth)


@routine
def add_rows(cells: Cells, rows: np.ndarray, before: np.ndarray, scratch: Scratch, sums: np.ndarray) -> None:
    """sums = before + these rows. They are sorted into full and sparse with no branch, which would be a toss-up."""
    for first in range(0, max(len(rows), 1), N_WAITING):
        n_full, n_sparse = np.uint64(0), np.uint64(0)
        for row in rows[first : first + N_WAITING]:
            start, stop = span_of(cells, row)
            scratch.full_starts[n_full], scratch.sparse_rows[n_sparse] = start, row
            n_full += np.uint64(is_full(start, stop, len(sums)))
            n_sparse += np.uint64((stop > start) & (not is_full(start, stop, len(sums))))
        _add_full_rows(cells.weights, scratch.full_starts[:n_full], sums if first else before, sums)
        for row in scratch.sparse_rows[:n_sparse]:
            start, stop = span_of(cells, row)
            for i in range(start, stop):
                sums[cells.columns[i]] += cells.weights[i]


@routine
def begin_token(
    cells: Cells,
    rows: np.ndarray,
    before: np.ndarray,
    tags: Tags,
    scratch: Scratch,
    lane: int,
    emissions: np.ndarray,
    t: int,
) -> None:
    """Fill row t with each state's own column of `before` plus the rows, then with -inf. Its parts wait in a lane."""
    of_columns, own, scores = scratch.of_columns, tags.own_columns, emissions[t]
    add_rows(cells, rows, before, scratch, of_columns)
    store(scores, (len(scores) - LANES,), -np.inf)
    for c in range(0, len(own), LANES):
        if c + LANES <= len(own) and own[np.uint64(c + LANES - 1)] - own[np.uint64(c)] == LANES - 1:
            store(scores, (c,), load(of_columns, (own[np.uint64(c)],)))
        else:
            for s in range(np.uint64(c), np.uint64(min(c + LANES, len(own)))):
                scores[s] = of_columns[own[s]]
    for p in range(np.uint64(len(tags.part_columns))):
        scratch.of_parts[p, np.uint64(lane)] = of_columns[tags.part_columns[p]]
    scratch.waiting[lane] = t


@routine
def add_parts(tags: Tags, scratch: Scratch, n_waiting: int, emissions: np.ndarray) -> None:
    """Finish the tokens in the first lanes. Each state reads its nodes from anywhere, but once for them all."""
    of_nodes, nodes, halves, tile = scratch.of_nodes, tags.nodes, tags.halves, scratch.tile
    for i in range(np.uint64(1), np.uint64(len(nodes))):
        store(of_nodes, (i, 0), load(of_nodes, (nodes[i, 0], 0)) + load(scratch.of_parts, (nodes[i, 1], 0)))
    for c in range(0, len(halves), LANES):
        for k in range(LANES):
            s = np.uint64(c + k)
            store(tile, (k, 0), load(of_nodes, (halves[s, 0], 0)) + load(of_nodes, (halves[s, 1], 0)))
        transpose(tile)
        for lane in range(LANES):
            if lane < n_waiting:
                t = scratch.waiting[lane]
                store(emissions, (t, c), load(emissions, (t, c)) + load(tile, (lane, 0)))


@kernel
def score_tokens(cells: Cells, features: Features, tags: Tags, scratch: Scratch, emissions: np.ndarray) -> None:
    cells, features, tags, scratch, emissions = borrowed((cells, features, tags, scratch, emissions))
    for t in range(len(emissions)):
        lane = t % LANES
        begin_token(cells, rows_of(features, t), scratch.zeros, tags, scratch, lane, emissions, t)
        if lane == LANES - 1 or t == len(emissions) - 1:
            add_parts(tags, scratch, lane + 1, emissions)
