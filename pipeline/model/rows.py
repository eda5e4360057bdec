"""Copying the rows of a table out for training, and putting them back in a way that can be undone."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from pipeline.compiled import kernel
from pipeline.compiled.lanes import LANES, load, spread, store, total
from pipeline.compiled.prefetch import AHEAD, prefetch
from pipeline.errors import require
from pipeline.transaction import Write


class Rows(NamedTuple):
    """A copy of some rows of a table, to train. Row 0 is all zeros, and row i + 1 belongs to `keys[i]`."""

    keys: np.ndarray
    weights: np.ndarray
    usage: np.ndarray


@kernel
def copy_rows(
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
def list_used(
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


def swapping(weights: np.ndarray, usage: np.ndarray, places: np.ndarray, rows: Rows, chosen: np.ndarray) -> Write:
    """Return a write that exchanges a table's rows at `places` with the `chosen` ones of `rows`."""
    is_swapped = np.zeros(1, bool)
    swap = partial(_swap_rows, weights, usage, places, rows.weights, rows.usage, chosen, is_swapped)

    def undo() -> None:
        if is_swapped[0]:
            swap()

    return Write(swap, undo)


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
    """`is_swapped` is flipped here, so that no interruption can come between the exchange and the note of it."""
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
