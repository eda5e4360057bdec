"""Rows of label weights, or of counts, by feature key."""

import copy
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from pipeline.compiled import inline, kernel
from pipeline.compiled.lanes import LANES, aligned_empty, aligned_zeros, load, padded, spread, store, total
from pipeline.compiled.prefetch import AHEAD, prefetch
from pipeline.errors import require
from pipeline.features import KeyIndex, Keys
from pipeline.features.index import MAX_KEYS
from pipeline.model.state import State, array_in
from pipeline.transaction import Write, assign, commit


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
def _sum_keys(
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


@kernel
def _copy_rows(
    weights: np.ndarray, usage: np.ndarray, taken: np.ndarray, new_weights: np.ndarray, new_usage: np.ndarray
) -> None:
    """Copy the rows `taken` to rows 1 onwards of arrays of zeros, which may be the wider. Row 0 needs no copying."""
    for i in range(len(taken)):
        coming = taken[min(i + AHEAD // 2, len(taken) - 1)]
        prefetch(usage, coming)
        for c in range(0, weights.shape[1], LANES):
            prefetch(weights, coming * weights.shape[1] + c)
        if taken[i]:
            new_usage[i + 1] = usage[taken[i]]
            for c in range(0, weights.shape[1], LANES):
                store(new_weights, (i + 1, c), load(weights, (taken[i], c)))


@kernel
def _list_used(
    keys: np.ndarray, weights: np.ndarray, usage: np.ndarray, used: np.ndarray, used_keys: np.ndarray
) -> tuple[int, float]:
    """List the `Rows` whose usage is not 0. Return how many, and a sum that is finite if they all are."""
    n_used, summed = 0, spread(0.0)
    for row in range(1, len(usage)):
        used[n_used], used_keys[n_used] = row, keys[row - 1]
        n_used += usage[row] != 0
    for row in used[:n_used]:
        own = spread(usage[row])
        for c in range(0, weights.shape[1], LANES):
            own = own + load(weights, (row, c))
        summed = summed + own
    return n_used, total(summed)


class Rows(NamedTuple):
    """A copy of some rows of a table, to train. Row 0 is all zeros, and row i + 1 belongs to `keys[i]`."""

    keys: np.ndarray
    weights: np.ndarray
    usage: np.ndarray


@kernel
def _swap_rows(
    weights: np.ndarray,
    usage: np.ndarray,
    places: np.ndarray,
    other_weights: np.ndarray,
    other_usage: np.ndarray,
    chosen: np.ndarray,
    is_swapped: np.ndarray,
) -> None:
    """Exchange a table's rows at `places` with the `chosen` others. No interruption can part that from its note."""
    width = weights.shape[1]
    for i in range(len(places)):
        coming = min(i + AHEAD // 4, len(places) - 1)
        prefetch(usage, places[coming])
        for c in range(0, width, LANES):
            prefetch(weights, places[coming] * width + c)
            prefetch(other_weights, chosen[coming] * width + c)
            old = load(weights, (places[i], c))
            store(weights, (places[i], c), load(other_weights, (chosen[i], c)))
            store(other_weights, (chosen[i], c), old)
        usage[places[i]], other_usage[chosen[i]] = other_usage[chosen[i]], usage[places[i]]
    is_swapped[0] = not is_swapped[0]


def require_finite(summed: float) -> None:
    require(math.isfinite(summed), "training has diverged: start again with lower rates")


class Table:
    """`weights[row]` is padded to whole `Lanes`; `usage[row]` says how much evidence the row has had: a count, or
    AdaGrad's sum of squared gradients.

    Row 0 stays zero and stands for every unknown key. Past `max_megabytes`, the least used quarter goes.
    Only the writes from `stage` change a table.
    """

    def __init__(self, n_columns: int, max_megabytes: float, room: int = 0) -> None:
        self.max_megabytes = max_megabytes
        self.index = KeyIndex()
        self.weights = aligned_zeros(room + 1, padded(n_columns))
        self.usage = np.zeros(room + 1, np.float32)

    @classmethod
    def with_new_rows(cls, keys: np.ndarray, n_columns: int, max_megabytes: float) -> tuple[Self, Rows]:
        """Return an empty table, and what `fetch` would. The rows lie in the table's own spare room, if they fit."""
        table = cls(n_columns, max_megabytes)
        max_rows = table._max_rows(table.width)
        if len(keys) > max_rows:
            return table, table.fetch(keys)
        table = cls(n_columns, max_megabytes, room=min(2 * len(keys), max_rows))
        return table, Rows(keys, table.weights[: len(keys) + 1], table.usage[: len(keys) + 1])

    def __len__(self) -> int:
        return len(self.index)

    @property
    def width(self) -> int:
        return self.weights.shape[1]

    def widened(self, n_columns: int) -> "Table":
        """Return a table with at least so many columns: this one, if it has them."""
        if n_columns <= self.width:
            return self
        table = self._with_room(0, padded(n_columns))
        table.index = KeyIndex(table.index.keys)  # this table's must not grow with the new one's
        return table

    def sums(self, layers: Sequence[Keys], n_columns: int) -> np.ndarray:
        """Return the sum of each token's rows, with -inf past the first `n_columns`."""
        sums = aligned_empty(len(layers[0].neighbours), self.width)
        before = np.zeros((1, self.width), np.float32)
        before[:, n_columns:] = -np.inf
        for of_types, bounds, neighbours, of_tokens in layers:
            by_type = aligned_empty(len(of_types), len(bounds) - 1, self.width)
            type_rows = self.index.find(of_types.reshape(-1))
            token_rows = self.index.find(of_tokens.reshape(-1))
            _sum_keys(self.weights, type_rows, token_rows, bounds, neighbours, by_type, before, sums)
            before = sums
        return sums

    def fetch(self, keys: np.ndarray) -> Rows:
        """Copy the rows of distinct keys. Those that the table lacks start at zero."""
        weights, usage = aligned_zeros(len(keys) + 1, self.width), np.zeros(len(keys) + 1, np.float32)
        _copy_rows(self.weights, self.usage, self.index.find(keys), weights, usage)
        return Rows(keys, weights, usage)

    def stage(self, rows: Rows) -> list[Write]:
        """Return the writes that put fetched rows back, but for those whose usage is 0.

        They leave in `rows` what they replace, which is how they can be undone.
        """
        n_rows, (room, width) = len(rows.keys), self.weights.shape
        if rows.weights.shape != (n_rows + 1, width) or len(rows.usage) != n_rows + 1:
            raise ValueError("these are not the rows that were fetched")
        used, keys = np.empty(n_rows, np.int64), np.empty(n_rows, np.uint64)
        n_used, summed = _list_used(rows.keys, rows.weights, rows.usage, used, keys)
        require_finite(summed)
        used, keys, max_rows = used[:n_used], keys[:n_used], self._max_rows(width)
        if n_used > max_rows:
            most_used = np.sort(np.argsort(-rows.usage[used], kind="stable")[:max_rows])
            used, keys, n_used = used[most_used], keys[most_used], max_rows
        target, making_room, n_wanted = self, [], len(self.index) + n_used
        if n_wanted > max_rows and room == max_rows + 1:
            target, moving = self._evicting(n_used)
            making_room = [*moving, assign(self, **vars(target))]
        elif n_wanted >= room:
            target = self._with_room(n_used, width)
            making_room = [assign(self, **vars(target))]
        return [*making_room, target._swapping(target.index.stage(keys), rows, used)]

    def updated(self, rows: Rows) -> "Table":
        """Return a separate table that has these rows put back."""
        table = copy.deepcopy(self)
        commit(table.stage(copy.deepcopy(rows)))
        return table

    def state(self, *, for_tagging: bool = False) -> State:
        """Most weights are zero, so the others are listed, with a bit for each cell to say which they are."""
        rows = slice(1, len(self) + 1)
        present = self.weights[rows] != 0
        weights = self.weights[rows].take(np.flatnonzero(present))
        state = {"keys": self.index.keys, "present": np.packbits(present, axis=1), "weights": weights}
        if not for_tagging:
            state["usage"] = self.usage[rows]
        return state

    @classmethod
    def from_state(cls, state: State, n_columns: int, max_megabytes: float) -> Self:
        index = KeyIndex(array_in(state, "keys", np.uint64, None))
        present = array_in(state, "present", np.uint8, len(index), padded(n_columns) // 8)
        cells = np.flatnonzero(np.unpackbits(present).view(bool))
        table = cls(n_columns, max_megabytes, room=len(index))
        table.index = index
        table.weights[1:].reshape(-1)[cells] = array_in(state, "weights", np.float32, len(cells))
        if "usage" in state:
            table.usage[1:] = array_in(state, "usage", np.float32, len(index))
        return table

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.state(), self.width, self.max_megabytes)

    def _max_rows(self, width: int) -> int:
        row_bytes = 4 * width + 52  # usage, and the index at its emptiest
        return min(max(int(self.max_megabytes * 2**20) // row_bytes, 4), MAX_KEYS)

    def _swapping(self, placing: Write, rows: Rows, chosen: np.ndarray) -> Write:
        """Return a write that makes `placing`, and exchanges the `chosen` rows with those at the places it returns."""
        is_swapped = np.zeros(1, bool)
        places = None

        def apply() -> None:
            nonlocal places
            places = placing.apply()
            _swap_rows(self.weights, self.usage, places, rows.weights, rows.usage, chosen, is_swapped)

        def undo() -> None:
            if is_swapped[0]:
                _swap_rows(self.weights, self.usage, places, rows.weights, rows.usage, chosen, is_swapped)
            placing.undo()

        return Write(apply, undo)

    def _most_used(self, n_more: int, max_rows: int) -> np.ndarray:
        """Return, in order, the rows to keep when more must be added to a full table."""
        n_kept = min(max_rows - n_more, 3 * max_rows // 4)
        return np.sort(np.argpartition(-self.usage[1 : len(self) + 1], n_kept)[:n_kept]) + 1

    def _evicting(self, n_more: int) -> tuple["Table", list[Write]]:
        """Return a table that shares this one's weights, and the write that moves its rows to the front of them.

        A copy would double the memory just when that is at its cap.
        """
        kept = self._most_used(n_more, len(self.weights) - 1)
        sources = np.arange(1, len(kept) + 1)
        movers = kept[kept > len(kept)]
        holes = np.setdiff1d(sources, kept, assume_unique=True).astype(np.int32)
        sources[holes - 1] = movers
        table = Table(self.width, self.max_megabytes)
        table.weights, table.usage = self.weights, self.usage
        table.index = KeyIndex(self.index.keys[sources - 1], room=len(self.weights) - 1)
        placing = Write(apply=lambda: holes, undo=lambda: None)
        return table, [self._swapping(placing, Rows(self.index.keys, self.weights, self.usage), movers)]

    def _with_room(self, n_more: int, width: int) -> "Table":
        """Return a copy with room for more rows. Doubling the room keeps the cost for each row constant."""
        max_rows = self._max_rows(width)
        table = Table(width, self.max_megabytes, room=min(2 * (len(self) + n_more), max_rows))
        kept = np.arange(1, len(self) + 1)
        table.index = self.index
        if len(self) + n_more > max_rows:
            kept = self._most_used(n_more, max_rows)
            table.index = KeyIndex(self.index.keys[kept - 1], room=max_rows)
        _copy_rows(self.weights, self.usage, kept.astype(np.int32), table.weights, table.usage)
        return table
