"""Adding up rows of weights, which is how a linear model scores a token."""

from typing import Any, NamedTuple

import numpy as np

from pipeline.compiled import inline, kernel
from pipeline.compiled.lanes import LANES, aligned_zeros, load, store
from pipeline.compiled.prefetch import AHEAD, prefetch


class Features(NamedTuple):
    """A sparse (tokens, rows) matrix in CSR form."""

    starts: np.ndarray
    rows: np.ndarray
    values: np.ndarray = np.zeros(0, np.float32)  # empty if all are 1

    @classmethod
    def of_rows(cls, rows: np.ndarray) -> "Features":
        """Return the features of tokens that each have the same number: (tokens, features) rows."""
        return cls(np.arange(0, rows.size + 1, rows.shape[1]), rows.ravel())

    def times(self, weights: np.ndarray) -> np.ndarray:
        """Return the matrix product with rows of whole `Lanes`."""
        sums = aligned_zeros(len(self.starts) - 1, weights.shape[1])
        _add_rows(weights, self.rows, self.starts, self.values, sums)
        return sums


@inline
def add_weighted_rows(
    table: np.ndarray, rows: np.ndarray, first: int, last: int, values: np.ndarray, sums: np.ndarray
) -> None:
    """sums += values[first:last] @ table[rows[first:last]], with no values standing for ones."""
    low: Any = np.int64(0)
    while len(sums) - low > 4 * LANES:
        _add_blocks(table, rows, first, last, values, sums, low, np.int64(3))
        low += 3 * LANES
    # Each constant number of blocks is compiled to a loop of its own.
    if len(sums) - low == 4 * LANES:
        _add_blocks(table, rows, first, last, values, sums, low, np.int64(4))
    elif len(sums) - low == 3 * LANES:
        _add_blocks(table, rows, first, last, values, sums, low, np.int64(3))
    else:
        _add_blocks(table, rows, first, last, values, sums, low, np.int64(2))


@inline
def _add_blocks(
    table: np.ndarray, rows: np.ndarray, first: int, last: int, values: np.ndarray, sums: np.ndarray, low: int, n: int
) -> None:
    """Add up n blocks of `Lanes` from column `low`, in registers. A lone block is done as two that coincide."""
    high = min(low + (n - 1) * LANES, len(sums) - LANES)
    second, third = (low + LANES if n > 2 else low), (low + 2 * LANES if n > 3 else low)
    a, b, c, d = load(sums, (low,)), load(sums, (second,)), load(sums, (third,)), load(sums, (high,))
    for j in range(first, last):
        coming = rows[np.uint64(min(j + AHEAD, len(rows) - 1))] * len(sums)
        prefetch(table, coming + low)
        prefetch(table, coming + high)
        row, value = rows[np.uint64(j)], values[np.uint64(j)] if len(values) else np.float32(1)
        a = a + load(table, (row, low)) * value
        b = b + load(table, (row, second)) * value
        c = c + load(table, (row, third)) * value
        d = d + load(table, (row, high)) * value
    if n > 2:
        store(sums, (second,), b)
    if n > 3:
        store(sums, (third,), c)
    store(sums, (low,), a)
    store(sums, (high,), d)


@kernel
def _add_rows(table: np.ndarray, rows: np.ndarray, starts: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(sums)):
        add_weighted_rows(table, rows, starts[i], starts[i + 1], values, sums[i])


@kernel
def sum_keys(
    table: np.ndarray,
    type_rows: np.ndarray,
    token_rows: np.ndarray,
    bounds: np.ndarray,
    neighbours: np.ndarray,
    by_type: np.ndarray,
    before: np.ndarray,
    sums: np.ndarray,
) -> None:
    """sums = before + the rows of `Keys`, adding up each distinct word's only once. `before` may be a single row."""
    per_type, per_token = bounds[-1], len(token_rows) // len(sums)
    ones = sums[0, :0]  # see add_weighted_rows
    for i in range(len(by_type)):
        for k in range(len(bounds) - 1):
            for c in range(0, table.shape[1], LANES):
                store(by_type, (i, k, c), 0.0)
            origin = i * per_type
            add_weighted_rows(table, type_rows, origin + bounds[k], origin + bounds[k + 1], ones, by_type[i, k])
    for t in range(len(sums)):
        coming = min(t + AHEAD // 8, len(sums) - 1)
        for c in range(0, table.shape[1], LANES):
            running = load(before, (min(t, len(before) - 1), c))
            for k in range(len(bounds) - 1):
                prefetch(by_type, (neighbours[coming, k] * by_type.shape[1] + k) * table.shape[1] + c)
                running = running + load(by_type, (neighbours[t, k], k, c))
            store(sums, (t, c), running)
        add_weighted_rows(table, token_rows, t * per_token, (t + 1) * per_token, ones, sums[t])
