"""Rows of weights that hold only the columns that they need."""

from typing import NamedTuple

import numpy as np

from pipeline.compiled import borrowed, inline, kernel

FULL_SHARE = 6  # a row with one column in so many is given them all, since whole `Lanes` are then faster
LEAST_ROOM = 4
BLOCK = 32  # cells. A full row is whole blocks long and starts on one, so it shares no cache line


class Cells(NamedTuple):
    """Row r is `count` cells from `start`, where `start, count = bounds[r]`.

    A full row has every column, in order. The cells of any other row are in no order.
    """

    bounds: np.ndarray  # (rows, 2) int32
    columns: np.ndarray  # (cells,) uint16
    weights: np.ndarray  # (cells,) float32


class Growing(NamedTuple):
    """Cells in training. A row that is not full has room for the next power of two, and moves when that is used."""

    cells: Cells
    squares: np.ndarray  # (rows,): AdaGrad's sums of squared gradients
    n_used: np.ndarray  # (1,): the first free cell
    width: int


@inline
def span_of(cells: Cells, row: int) -> tuple[np.uint64, np.uint64]:
    start = np.uint64(cells.bounds[np.uint64(row), 0])
    return start, start + np.uint64(cells.bounds[np.uint64(row), 1])


@inline
def is_full(start: np.uint64, stop: np.uint64, width: int) -> bool:
    return stop - start == np.uint64(width)


@inline
def new_cell(rows: Growing, row: int, column: int) -> np.int64:
    """Return the place of a new cell of a row, or -1 if there is no room. A row that is full has it already."""
    bounds, columns, weights = rows.cells
    start, count = np.int64(bounds[row, 0]), np.int64(bounds[row, 1])
    if count == rows.width:
        return start + column
    if count == 0 or (count >= LEAST_ROOM and count & (count - 1) == 0):
        fills = count * FULL_SHARE >= rows.width
        room = rows.width if fills else max(2 * int(count), LEAST_ROOM)
        moved = -(-rows.n_used[0] // BLOCK) * BLOCK if fills else rows.n_used[0]
        if moved + room > len(weights):
            return np.int64(-1)
        rows.n_used[0] = moved + room
        for i in range(count):
            place = moved + (columns[start + i] if fills else i)
            columns[place], weights[place] = columns[start + i], weights[start + i]
        bounds[row, 0] = start = moved
        if fills:
            for c in range(room):
                columns[start + c] = c
            bounds[row, 1] = room
            return start + column
    columns[start + count] = column
    bounds[row, 1] += 1
    return start + count


@kernel
def count_cells(cells: Cells, rows: np.ndarray, least: float, counts: np.ndarray) -> None:
    """Count the weights of each of these rows that are greater in size than `least`."""
    cells = borrowed(cells)
    for k in range(len(rows)):
        start, stop = span_of(cells, rows[k])
        count = 0
        for i in range(start, stop):
            count += abs(cells.weights[i]) > least
        counts[k] = count


@kernel
def copy_cells(source: Cells, rows: np.ndarray, least: float, width: int, target: Cells) -> None:
    """Copy what `count_cells` counted, each row to its `target.bounds`. A row of `width` cells becomes full."""
    source, target = borrowed((source, target))
    for k in range(len(rows)):
        start, stop = span_of(source, rows[k])
        place, end = span_of(target, k)
        fills = is_full(place, end, width)
        if fills:
            is_alike = is_full(start, stop, width)
            for c in range(np.uint64(width)):
                weight = source.weights[start + c] if is_alike else np.float32(0)
                target.columns[place + c] = c
                target.weights[place + c] = weight if abs(weight) > least else np.float32(0)
            if is_alike:
                continue
        for i in range(start, stop):
            if abs(source.weights[i]) > least:
                cell = place + np.uint64(source.columns[i] if fills else 0)
                target.columns[cell], target.weights[cell] = source.columns[i], source.weights[i]
                place += np.uint64(not fills)
