"""One AdaGrad step on sparse rows."""

from typing import NamedTuple

import numpy as np

from pipeline.compiled import inline, routine
from pipeline.compiled.lanes import aligned_zeros, load, total
from pipeline.compiled.masks import MASK_BITS, take_lowest
from pipeline.learners.linear.pruned.kernels.candidates import SLOTS
from pipeline.learners.linear.pruned.kernels.rows import Growing, is_full, new_cell, span_of
from pipeline.learners.linear.pruned.kernels.transitions import Listed
from pipeline.training.adagrad import step_size

LEAST_STEP = 0.1  # a column with a smaller gradient is left alone
LEAST_NEW = 0.5  # and a row that lacks a column gets it only for a larger one


class Gradient(NamedTuple):
    """The gradient of one token's scores. Between steps, `by_column` and `bits` are zero."""

    by_slot: np.ndarray  # (SLOTS,)
    by_column: np.ndarray  # (width,)
    large: np.ndarray  # the columns that are worth a step
    largest: np.ndarray  # those that are worth a new cell
    bits: np.ndarray  # (width,): the mask of each column's place in `largest`


def gradient_for(listed: Listed) -> Gradient:
    width, (large, largest) = len(listed.numbers), np.zeros_like(listed.columns)
    return Gradient(aligned_zeros(SLOTS), aligned_zeros(width), large, largest, np.zeros(width, np.uint64))


@inline
def _by_column(listed: Listed, side: int, gradient: Gradient) -> tuple[np.float32, np.uint64, np.uint64]:
    """Fill in the gradient from `by_slot`. Return its squared norm, the size of `large` and the mask of `largest`."""
    by_slot, square = load(gradient.by_slot, (0,)), np.float32(0)
    n_large, n_largest, wanted = np.uint64(0), np.uint64(0), np.uint64(0)
    for u in range(np.uint64(1), listed.stops[side]):
        column, of_column = listed.columns[side, u], total(load(listed.holders, (side, u, 0)) * by_slot)
        square += of_column * of_column
        is_large, is_largest = abs(of_column) > LEAST_STEP, (abs(of_column) > LEAST_NEW) & (n_largest < MASK_BITS - 1)
        bit = np.uint64(is_largest) << n_largest
        gradient.by_column[column], gradient.bits[column] = of_column * np.float32(is_large), bit
        gradient.large[n_large], gradient.largest[n_largest] = column, column
        n_large, n_largest, wanted = n_large + np.uint64(is_large), n_largest + np.uint64(is_largest), wanted | bit
    return square, n_large, wanted


@routine
def step(
    rows: Growing, added: np.ndarray, rate: float, damping: float, listed: Listed, side: int, gradient: Gradient
) -> None:
    """Move the rows that were `added` up to give the scores of the token listed in row `side`."""
    _, by_column, large, largest, bits = gradient
    _, columns, weights = rows.cells
    square, n_large, wanted = _by_column(listed, side, gradient)
    for row in added:
        size = step_size(rows.squares, np.uint64(row), np.float32(1), square, np.float32(rate), np.float32(damping))
        start, stop = span_of(rows.cells, row)
        if is_full(start, stop, rows.width):
            for k in range(n_large):
                weights[start + large[k]] += size * by_column[large[k]]
            continue
        present = np.uint64(0)
        for i in range(start, stop):
            weights[i] += size * by_column[columns[i]]
            present |= bits[columns[i]]
        missing = wanted & ~present
        while missing:
            k, missing = take_lowest(missing)
            cell = new_cell(rows, row, largest[k])
            if cell >= 0:
                weights[cell] += size * by_column[largest[k]]
    for k in range(n_large):
        by_column[large[k]], bits[large[k]] = 0, 0
