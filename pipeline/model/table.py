"""Rows of label weights, or of counts, by feature key."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from pipeline.compiled.lanes import aligned_empty, aligned_zeros, padded
from pipeline.features import KeyIndex, Keys
from pipeline.features.index import MAX_KEYS
from pipeline.model.rows import Rows, copy_rows, list_used, require_finite, swapping
from pipeline.model.state import State, array_in
from pipeline.model.sums import sum_keys
from pipeline.transaction import Write, assign, commit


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
        """Return an empty table, and what `fetch` would.

        If they fit, the rows lie in the table's own spare room, which saves a copy. Putting them back cannot then be
        undone, so the table must be dropped if its update fails.
        """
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

    @property
    def max_rows(self) -> int:
        return self._max_rows(self.width)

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
            sum_keys(self.weights, type_rows, token_rows, bounds, neighbours, by_type, before, sums)
            before = sums
        return sums

    def fetch(self, keys: np.ndarray) -> Rows:
        """Copy the rows of distinct keys. Those that the table lacks start at zero."""
        weights, usage = aligned_zeros(len(keys) + 1, self.width), np.zeros(len(keys) + 1, np.float32)
        copy_rows(self.weights, self.usage, self.index.find(keys), weights, usage)
        return Rows(keys, weights, usage)

    def stage(self, rows: Rows) -> list[Write]:
        """Return the writes that put fetched rows back, but for those whose usage is 0.

        They leave in `rows` what they replace, which is how they can be undone.
        """
        n_rows, (room, width) = len(rows.keys), self.weights.shape
        if rows.weights.shape != (n_rows + 1, width) or len(rows.usage) != n_rows + 1:
            raise ValueError("these are not the rows that were fetched")
        used, keys = np.empty(n_rows, np.int64), np.empty(n_rows, np.uint64)
        n_used, summed = list_used(rows.keys, rows.weights, rows.usage, used, keys)
        require_finite(summed)
        used, keys, max_rows = used[:n_used], keys[:n_used], self._max_rows(width)
        if n_used > max_rows:
            most_used = np.sort(np.argsort(-rows.usage[used], kind="stable")[:max_rows])
            used, keys, n_used = used[most_used], keys[most_used], max_rows
        target, making_room, n_wanted = self, [], len(self.index) + n_used
        if n_wanted > max_rows and room == max_rows + 1:
            target, moving = self._evicting(n_used)
            making_room = [moving, assign(self, **vars(target))]
        elif n_wanted >= room:
            target = self._with_room(n_used, width)
            making_room = [assign(self, **vars(target))]
        adding, places = target.index.stage_with_rows(keys)
        return [*making_room, adding, swapping(target.weights, target.usage, places, rows, used)]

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

    def _most_used(self, n_more: int, max_rows: int) -> np.ndarray:
        """Return, in order, the rows to keep when more must be added to a full table."""
        n_kept = min(max_rows - n_more, 3 * max_rows // 4)
        return np.sort(np.argpartition(-self.usage[1 : len(self) + 1], n_kept)[:n_kept]) + 1

    def _evicting(self, n_more: int) -> tuple["Table", Write]:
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
        own = Rows(self.index.keys, self.weights, self.usage)
        return table, swapping(self.weights, self.usage, holes, own, movers)

    def _with_room(self, n_more: int, width: int) -> "Table":
        """Return a copy with room for more rows. Doubling the room keeps the cost for each row constant."""
        max_rows = self._max_rows(width)
        table = Table(width, self.max_megabytes, room=min(2 * (len(self) + n_more), max_rows))
        kept = np.arange(1, len(self) + 1)
        table.index = self.index
        if len(self) + n_more > max_rows:
            kept = self._most_used(n_more, max_rows)
            table.index = KeyIndex(self.index.keys[kept - 1], room=max_rows)
        copy_rows(self.weights, self.usage, kept.astype(np.int32), table.weights, table.usage)
        return table
