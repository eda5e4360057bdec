"""Rows of label weights, or of counts, by feature key."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from pipeline.compiled import inline, kernel
from pipeline.compiled.lanes import LANES, aligned_empty, aligned_zeros, load, padded, store
from pipeline.compiled.prefetch import AHEAD, prefetch
from pipeline.features import KeyIndex, Keys
from pipeline.features.index import MAX_KEYS
from pipeline.learners.storage import State

NO_VALUES = np.zeros(0, np.float32)


@inline
def add_weighted_rows(
    table: np.ndarray, rows: np.ndarray, first: int, last: int, values: np.ndarray, sums: np.ndarray
) -> None:
    """sums += values[first:last] @ table[rows[first:last]], with no values standing for ones."""
    for low in range(0, len(sums), 2 * LANES):
        high = min(low + LANES, len(sums) - LANES)  # two blocks at a time; an odd last one is done twice
        low_sum, high_sum = load(sums, (low,)), load(sums, (high,))
        for j in range(first, last):
            coming = rows[np.uint64(min(j + AHEAD, len(rows) - 1))] * len(sums)
            prefetch(table, coming + low)
            prefetch(table, coming + high)
            row, value = rows[np.uint64(j)], values[np.uint64(j)] if len(values) else np.float32(1)
            low_sum = low_sum + load(table, (row, low)) * value
            high_sum = high_sum + load(table, (row, high)) * value
        store(sums, (low,), low_sum)
        store(sums, (high,), high_sum)


@kernel
def add_rows(table: np.ndarray, rows: np.ndarray, starts: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    """Multiply a sparse matrix in CSR form by `table`, adding to `sums`."""
    for i in range(len(sums)):
        add_weighted_rows(table, rows, starts[i], starts[i + 1], values, sums[i])


@kernel
def _sum_keys(
    table: np.ndarray,
    type_rows: np.ndarray,
    token_rows: np.ndarray,
    bounds: np.ndarray,
    neighbours: np.ndarray,
    partial: np.ndarray,
    before: np.ndarray,
    sums: np.ndarray,
) -> None:
    """sums = before + the rows of `Keys`, adding up each distinct word's only once. `before` may be a single row."""
    per_type, per_token, ones = bounds[-1], len(token_rows) // len(sums), sums[0, :0]
    for i in range(len(partial)):
        for k in range(len(bounds) - 1):
            for c in range(0, table.shape[1], LANES):
                store(partial, (i, k, c), 0.0)
            origin = i * per_type
            add_weighted_rows(table, type_rows, origin + bounds[k], origin + bounds[k + 1], ones, partial[i, k])
    for t in range(len(sums)):
        coming = min(t + AHEAD // 8, len(sums) - 1)
        for c in range(0, table.shape[1], LANES):
            running = load(before, (min(t, len(before) - 1), c))
            for k in range(len(bounds) - 1):
                prefetch(partial, (neighbours[coming, k] * partial.shape[1] + k) * table.shape[1] + c)
                running = running + load(partial, (neighbours[t, k], k, c))
            store(sums, (t, c), running)
        add_weighted_rows(table, token_rows, t * per_token, (t + 1) * per_token, ones, sums[t])


@kernel
def _copy_rows(source: np.ndarray, taken: np.ndarray, target: np.ndarray, given: np.ndarray) -> None:
    """target[given] = source[taken], without the copy in between."""
    for i in range(len(taken)):
        coming = min(i + AHEAD // 4, len(taken) - 1)
        for c in range(0, source.shape[1], LANES):
            prefetch(source, taken[coming] * source.shape[1] + c)
            prefetch(target, given[coming] * source.shape[1] + c)
            store(target, (given[i], c), load(source, (taken[i], c)))


def add_bags(table: np.ndarray, rows: np.ndarray, sums: np.ndarray) -> None:
    """sums += table[rows].sum(axis=1)"""
    add_rows(table, rows.reshape(-1), np.arange(0, rows.size + 1, rows.shape[1]), NO_VALUES, sums)


class Table:
    """`weights[row]` is padded to whole `Lanes`; `usage[row]` says how much evidence the row has had.

    Row 0 stays zero and stands for every unknown key. Past `max_megabytes`, the least used quarter goes.
    """

    def __init__(self, max_megabytes: float) -> None:
        self.max_megabytes = max_megabytes
        self.index, self.n_labels = KeyIndex(), 0
        self.weights, self.usage = aligned_zeros(1, LANES), np.zeros(1, np.float32)

    def __len__(self) -> int:
        return len(self.index)

    @property
    def max_rows(self) -> int:
        row_bytes = 4 * padded(self.n_labels) + 52  # usage, and the index at its emptiest
        return min(max(int(self.max_megabytes * 2**20) // row_bytes, 4), MAX_KEYS)

    def widen(self, n_labels: int) -> None:
        self.n_labels = n_labels
        if padded(n_labels) > self.weights.shape[1]:
            self._make_room(0)
            self._resize(len(self) + 1)

    def sums(self, layers: Sequence[Keys], padding: float = 0.0) -> np.ndarray:
        """Return the sum of each token's rows, with `padding` in the columns past the last label."""
        width = self.weights.shape[1]
        sums, before = aligned_empty(len(layers[0].neighbours), width), np.zeros((1, width), np.float32)
        before[:, self.n_labels :] = padding
        for of_types, bounds, neighbours, of_tokens in layers:
            partial = aligned_empty(len(of_types), len(bounds) - 1, width)
            rows = (self.index.find(keys.reshape(-1)) for keys in (of_types, of_tokens))
            _sum_keys(self.weights, *rows, bounds, neighbours, partial, before, sums)
            before = sums
        return sums

    def fetch(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return copies of the keys' weights and usage, after a row 0 of zeros."""
        rows = np.concatenate([[0], self.index.find(keys)])
        weights, known = aligned_zeros(len(rows), self.weights.shape[1]), np.flatnonzero(rows)
        _copy_rows(self.weights, rows[known], weights, known)
        return weights, self.usage.take(rows)

    def store(self, keys: np.ndarray, weights: np.ndarray, usage: np.ndarray) -> None:
        """Undo `fetch` for distinct keys, leaving out those that are still unused."""
        if weights.shape != (len(keys) + 1, self.weights.shape[1]) or len(usage) != len(weights):
            raise ValueError("these are not the rows that were fetched")
        used = np.flatnonzero(usage[1:])
        if len(used) > self.max_rows:
            used = np.sort(used[np.argsort(-usage[1:][used], kind="stable")[: self.max_rows]])
        self._make_room(len(used))
        rows = self.index.add(keys[used])
        if len(self) >= len(self.weights):
            self._resize(min(max(len(self), 2 * len(self.weights)), self.max_rows) + 1)
        _copy_rows(weights, used + 1, self.weights, rows.astype(np.int64))
        self.usage[rows] = usage[used + 1]

    def dump(self, *, with_usage: bool = True) -> State:
        """Most weights are zero, so the others are listed, with a bit for each cell to say which they are."""
        rows = slice(1, len(self) + 1)
        present = self.weights[rows] != 0
        weights = self.weights[rows].take(np.flatnonzero(present))
        state = {"keys": self.index.keys, "present": np.packbits(present, axis=1), "weights": weights}
        return state | ({"usage": self.usage[rows]} if with_usage else {})

    @classmethod
    def restored(cls, state: State, n_labels: int, max_megabytes: float) -> Self:
        table = cls(max_megabytes)
        table.index, table.n_labels = KeyIndex(state["keys"]), n_labels
        if state["present"].shape != (len(table), padded(n_labels) // 8):
            raise ValueError("the weights do not fit the features and labels")
        table._resize(len(table) + 1)
        cells = np.flatnonzero(np.unpackbits(state["present"]).view(bool))
        table.weights[1:].reshape(-1)[cells], table.usage[1:] = state["weights"], state.get("usage", 0)
        return table

    def __reduce__(self) -> tuple[Any, ...]:
        return self.restored, (self.dump(), self.n_labels, self.max_megabytes)

    def _make_room(self, n_rows: int) -> None:
        if len(self) + n_rows <= self.max_rows:
            return
        n_kept = min(self.max_rows - n_rows, 3 * self.max_rows // 4)
        kept = np.sort(np.argpartition(-self.usage[1 : len(self) + 1], n_kept)[:n_kept]) + 1
        self.index = KeyIndex(self.index.keys[kept - 1], room=self.max_rows)
        _copy_rows(self.weights, kept, self.weights, np.arange(1, n_kept + 1))  # in place: rows only move up
        self.usage[1 : n_kept + 1] = self.usage[kept]
        self.weights[n_kept + 1 :] = self.usage[n_kept + 1 :] = 0

    def _resize(self, n_rows: int) -> None:
        weights, usage = self.weights[:n_rows], self.usage[:n_rows]
        self.weights, self.usage = aligned_zeros(n_rows, padded(self.n_labels)), np.zeros(n_rows, np.float32)
        self.weights[: len(weights), : weights.shape[1]], self.usage[: len(usage)] = weights, usage
