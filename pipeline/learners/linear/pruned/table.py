"""Sparse rows of weights by feature key. Most features meet only a few tags."""

from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from pipeline.compiled.lanes import aligned_zeros
from pipeline.features import KeyIndex
from pipeline.features.index import MAX_KEYS
from pipeline.learners.linear.pruned.kernels.rows import (
    BLOCK,
    FULL_SHARE,
    LEAST_ROOM,
    Cells,
    Growing,
    copy_cells,
    count_cells,
)
from pipeline.model import State, Table
from pipeline.model.rows import require_finite
from pipeline.model.state import array_in
from pipeline.transaction import Write, assign, commit

CELL_BYTES = 6
ROW_BYTES = 60  # its bounds and usage, and the index at its emptiest
MAX_CELLS = 2**31 - 1
# Shares of `max_megabytes`. Past the first, the least used rows go until the second is left.
# The rest is for rows that have been replaced, whose cells are idle until the table is next packed.
FULLEST, AFTER_EVICTION = 0.85, 0.65


class Changed(NamedTuple):
    """Rows to put in a table: `keys[i]` has the row `rows[i]` of `cells`, less its weights up to `least` in size."""

    keys: np.ndarray
    usage: np.ndarray
    cells: Cells
    rows: np.ndarray
    least: float = 0.0


class SparseTable:
    """As `Table`, but a row holds only its columns that are not zero. Only the writes from `stage` change it.

    A row that is put back is written after all the others, so undoing that needs only its old bounds.
    """

    def __init__(self, max_megabytes: float, n_rows: int = 0, n_cells: int = 0) -> None:
        self.max_megabytes = max_megabytes
        self.index = KeyIndex()
        self.cells = _zero_cells(n_rows + 1, n_cells)
        self.usage = np.zeros(n_rows + 1, np.float32)
        self.width = 0  # of a full row
        self.n_written = self.n_live = 0  # cells; the second leaves out those of rows that have been replaced

    def __len__(self) -> int:
        return len(self.index)

    @property
    def weights(self) -> np.ndarray:
        """The weights of all rows, end to end."""
        return self.cells.weights[: self.n_written]

    @property
    def max_bytes(self) -> int:
        return min(int(self.max_megabytes * 2**20), MAX_CELLS * CELL_BYTES)

    def fetch(self, keys: np.ndarray, width: int, n_more_cells: int) -> Growing:
        """Copy the rows of distinct keys, after an empty row 0, with room for more cells as far as the cap allows."""
        rows = np.concatenate([[0], self.index.find(keys)], dtype=np.int32)
        known = np.flatnonzero(rows)
        sizes = _sizes(self.cells, rows[known], width)
        powers = np.maximum(1 << np.frexp(sizes - 1)[1], LEAST_ROOM) * (sizes > 0)
        rooms = np.where(sizes == width, width, powers)
        n_used = int(rooms.sum())
        n_spare = min(n_more_cells, self.max_bytes // CELL_BYTES)
        cells = _zero_cells(len(rows), min(n_used + n_spare, MAX_CELLS))
        cells.bounds[known] = bounds = _bounds(sizes, rooms, width)
        _copy(self.cells, rows[known], width, cells._replace(bounds=bounds))
        return Growing(cells, self.usage.take(rows), np.array([n_used]), width)

    def stage(self, changed: Changed, width: int) -> list[Write]:
        """Return the writes that put these rows in. Their keys are distinct."""
        require_finite(changed.usage.sum())
        sizes = _sizes(changed.cells, changed.rows, width, changed.least)
        places = self.index.find(changed.keys)
        is_new = places == 0
        n_rows, n_cells = len(self) + int(is_new.sum()), int(sizes.sum())
        places[is_new] = np.arange(len(self), n_rows) + 1
        n_live = self.n_live + n_cells - int(self.cells.bounds[places[~is_new], 1].sum())
        first = -(-self.n_written // BLOCK) * BLOCK
        has_room = n_rows < len(self.usage) and first + n_cells <= len(self.cells.weights)
        if self._is_too_full(n_rows, n_live) or not has_room:
            return self._packing(changed, places, sizes, width)
        bounds = _bounds(sizes, sizes, width, first)
        appended = self.cells._replace(bounds=bounds)
        return [
            Write(partial(_copy, changed.cells, changed.rows, width, appended, changed.least), lambda: None),
            self.index.stage(changed.keys),
            _setting(self.cells.bounds, places, bounds),
            _setting(self.usage, places, changed.usage),
            assign(self, width=width, n_written=first + n_cells, n_live=n_live),
        ]

    def state(self, *, for_tagging: bool = False) -> State:
        rows = np.arange(1, len(self) + 1)
        counts = _sizes(self.cells, rows, MAX_CELLS)
        cells = _zero_cells(0, int(counts.sum()))._replace(bounds=_end_to_end(counts))
        _copy(self.cells, rows, MAX_CELLS, cells)
        state = {"keys": self.index.keys, "counts": counts, "columns": cells.columns, "weights": cells.weights}
        if not for_tagging:
            state["usage"] = self.usage[rows]
        return state

    @classmethod
    def from_state(cls, state: State, width: int, max_megabytes: float) -> Self:
        index = KeyIndex(array_in(state, "keys", np.uint64, None))
        counts = array_in(state, "counts", np.int32, len(index))
        columns = array_in(state, "columns", np.uint16, int(counts.sum()))
        if counts.min(initial=0) < 0 or counts.max(initial=0) > width or (columns >= width).any():
            raise ValueError("columns does not fit the labels")
        saved = Cells(_end_to_end(counts), columns, array_in(state, "weights", np.float32, len(columns)))
        rows = np.arange(len(index))
        sizes = _sizes(saved, rows, width)
        if sizes.sum() > MAX_CELLS:
            raise ValueError("it has too many weights")
        table = cls(max_megabytes, len(index), int(sizes.sum()))
        table.index, table.width = index, width
        table.cells.bounds[1:] = _bounds(sizes, sizes, width)
        _copy(saved, rows, width, table.cells._replace(bounds=table.cells.bounds[1:]))
        table.n_written = table.n_live = len(table.cells.weights)
        if "usage" in state:
            table.usage[1:] = array_in(state, "usage", np.float32, len(index))
        return table

    @classmethod
    def from_dense(cls, dense: Table, columns: np.ndarray, width: int) -> Self:
        """Return a table with the same weights, each in the column that `columns` gives for its state."""
        weights = dense.weights[1 : len(dense) + 1, : len(columns)]
        present = weights != 0
        counts = present.sum(axis=1, dtype=np.int32)
        of_cells = np.broadcast_to(columns[: weights.shape[1]], weights.shape)[present]
        cells = Cells(_end_to_end(counts), of_cells, weights[present])
        table = cls(dense.max_megabytes)
        changed = Changed(dense.index.keys, dense.usage[1 : len(dense) + 1], cells, np.arange(len(dense)))
        commit(table.stage(changed, width))
        return table

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.state(), self.width, self.max_megabytes)

    def _packing(self, changed: Changed, places: np.ndarray, sizes: np.ndarray, width: int) -> list[Write]:
        """Return the writes that move the rows to arrays with no idle cells, and as much room again up to the cap."""
        keys = np.concatenate([self.index.keys, changed.keys[places > len(self)]])
        n_new = len(keys) - len(self)
        all_sizes = np.pad(_sizes(self.cells, np.arange(1, len(self) + 1, dtype=np.int32), width), (0, n_new))
        usage = np.pad(self.usage[1 : len(self) + 1], (0, n_new))
        sources = np.full(len(keys), -1, np.int32)  # each row's place among the changed ones
        all_sizes[places - 1], usage[places - 1], sources[places - 1] = sizes, changed.usage, changed.rows
        old_rows = np.arange(1, len(keys) + 1, dtype=np.int32)
        must_evict = self._is_too_full(len(keys), int(all_sizes.sum()))
        if must_evict:
            kept = self._most_used(all_sizes, usage)
            keys, all_sizes, usage, sources, old_rows = (
                own[kept] for own in (keys, all_sizes, usage, sources, old_rows)
            )
        n_cells = int(all_sizes.sum())
        growth = min(2, self.max_bytes / max(_bytes(len(keys), n_cells), 1))
        table = SparseTable(self.max_megabytes, int(growth * len(keys)), min(int(growth * n_cells), MAX_CELLS))
        table.cells.bounds[1 : len(keys) + 1] = bounds = _bounds(all_sizes, all_sizes, width)
        table.usage[1 : len(keys) + 1] = usage
        table.index = KeyIndex(keys) if must_evict else self.index
        table.width, table.n_written, table.n_live = width, n_cells, n_cells
        is_old = sources < 0
        _copy(self.cells, old_rows[is_old], width, table.cells._replace(bounds=bounds[is_old]))
        _copy(changed.cells, sources[~is_old], width, table.cells._replace(bounds=bounds[~is_old]), changed.least)
        new_keys = keys[len(table.index) :]
        return [assign(self, **vars(table)), table.index.stage(new_keys)]

    def _is_too_full(self, n_rows: int, n_cells: int) -> bool:
        return _bytes(n_rows, n_cells) > FULLEST * self.max_bytes or n_rows > MAX_KEYS // 2

    def _most_used(self, sizes: np.ndarray, usage: np.ndarray) -> np.ndarray:
        """Return, in order, the rows with the most usage for their size: a full row costs as much as many others."""
        row_bytes = _bytes(1, sizes.astype(np.int64))
        ranked = np.argsort(-usage / row_bytes, kind="stable")[: MAX_KEYS // 3]
        return np.sort(ranked[np.cumsum(row_bytes[ranked]) <= AFTER_EVICTION * self.max_bytes])


def _bytes(n_rows: Any, n_cells: Any) -> Any:
    return n_rows * ROW_BYTES + n_cells * CELL_BYTES


def _zero_cells(n_rows: int, n_cells: int) -> Cells:
    return Cells(np.zeros((n_rows, 2), np.int32), np.zeros(n_cells, np.uint16), aligned_zeros(n_cells))


def _end_to_end(counts: np.ndarray) -> np.ndarray:
    return np.stack([np.cumsum(counts) - counts, counts], axis=1, dtype=np.int32)


def _bounds(sizes: np.ndarray, rooms: np.ndarray, width: int, first: int = 0) -> np.ndarray:
    """Return the bounds of rows with so much room each. The full ones come first, so that they start on blocks."""
    is_full = sizes == width
    after_full = width * np.cumsum(is_full, dtype=np.int32)
    after_others = int(after_full.max(initial=0)) + np.cumsum(rooms * ~is_full, dtype=np.int32)
    return np.stack([first + np.where(is_full, after_full, after_others) - rooms, sizes], axis=1, dtype=np.int32)


def _sizes(cells: Cells, rows: np.ndarray, width: int, least: float = 0.0) -> np.ndarray:
    """Return how many cells a copy of each row takes."""
    counts = np.empty(len(rows), np.int32)
    count_cells(cells, rows.astype(np.int32, copy=False), np.float32(least), counts)
    counts[counts > width // FULL_SHARE] = width
    return counts


def _copy(source: Cells, rows: np.ndarray, width: int, target: Cells, least: float = 0.0) -> None:
    copy_cells(source, rows.astype(np.int32, copy=False), np.float32(least), width, target)


def _setting(array: np.ndarray, places: np.ndarray, values: np.ndarray) -> Write:
    return Write(partial(array.__setitem__, places, values), partial(array.__setitem__, places, array[places]))
