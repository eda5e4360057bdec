"""The best path through one sentence. The arrays are as in `recurrences`."""

import math
from typing import Any

import numpy as np

from pipeline.compiled import flattened, inline, routine
from pipeline.compiled.lanes import LANES, load, maximum, peak, spread, store
from pipeline.compiled.masks import MASK_BITS, at_least, take_lowest
from pipeline.lattice.recurrences import predecessor, predecessor_places, step_of

_ROUNDING = 1e-3


@routine
def viterbi(
    emissions: np.ndarray, transitions: np.ndarray, best: np.ndarray, path: np.ndarray, reach: float = math.inf
) -> float:
    """Write the best path and return its score, which is -inf if every path is forbidden.

        best[t, b, c] = emissions[t, c] + max over a of best[t - 1, a, b] + transitions[t, a, b, c]

    less a constant per token that keeps float32 precise. There are no back-pointers: finding the
    predecessor again for the one state on the path is cheaper than noting it for all.

    A finite `reach`, from `reach_of`, gives the same answer sooner.
    """
    _, n_contexts, n_labels, width = transitions.shape
    n_rows, n_predecessors = (1, n_labels) if n_contexts == 1 else (n_labels, n_contexts)
    has_reach = reach < math.inf
    score, highest = 0.0, np.float32(0)
    for t in range(len(emissions)):
        step, top = step_of(transitions, t), spread(-np.inf)
        contenders = _at_least(best[t - 1, 0], highest - reach) if has_reach and t > 0 else np.uint64(0)
        for c in range(0, width, LANES):
            for row in range(n_contexts):
                arriving = spread(0.0 if t == 0 and row == n_contexts - 1 else -np.inf)
                for k in range(n_predecessors if t > 0 and row < n_rows and not has_reach else 0):
                    a, b = predecessor(n_contexts, row, k)
                    arriving = maximum(load(transitions, (step, a, b, c)) + best[t - 1, a, b], arriving)
                rest = contenders
                while rest:
                    label, rest = take_lowest(rest)
                    arriving = maximum(load(transitions, (0, 0, label, c)) + best[t - 1, 0, label], arriving)
                arriving = arriving + (load(emissions, (t, c)) - highest)
                store(best, (t, row, c), arriving)
                top = maximum(arriving, top)
        highest = peak(top)
        if not highest > -np.inf:
            return -np.inf
        score += highest
    _trace_back(transitions, best[: len(emissions)], path, reach)
    return score


@inline
def _trace_back(transitions: np.ndarray, best: np.ndarray, path: np.ndarray, reach: float) -> None:
    _, n_contexts, n_labels, _ = transitions.shape
    n_predecessors = n_labels if n_contexts == 1 else n_contexts
    context, label, found = 0, 0, np.float32(-np.inf)
    for a in range(n_contexts):
        for b in range(n_labels):
            if best[len(best) - 1, a, b] > found:
                context, label, found = a, b, best[len(best) - 1, a, b]
    scores, arcs = flattened(best), flattened(transitions)
    for t in range(len(best) - 1, 0, -1):
        path[t] = label
        i, j, i_stride, j_stride = predecessor_places(transitions, t, context, label)
        rest = _at_least(best[t - 1, 0], _highest(best[t - 1, 0]) - reach) if reach < math.inf else np.uint64(0)
        winner: Any = np.uint64(0)
        found = np.float32(-np.inf)
        for k in range(np.uint64(0 if rest else n_predecessors)):
            candidate = scores[j + k * j_stride] + arcs[i + k * i_stride]
            winner, found = (k, candidate) if candidate > found else (winner, found)
        while rest:
            k, rest = take_lowest(rest)
            candidate = scores[j + k * j_stride] + arcs[i + k * i_stride]
            winner, found = (k, candidate) if candidate > found else (winner, found)
        context, label = predecessor(n_contexts, context, np.int64(winner))
    path[0] = label


@routine
def reach_of(transitions: np.ndarray) -> float:
    """Return how far a label may trail a token's best one and still be on a best path. With tags, few are so near.

    It is the most that two transitions differ by: inf if some are forbidden, or the chain is not a simple one.
    """
    n_steps, n_contexts, n_labels, width = transitions.shape
    if n_steps > 1 or n_contexts > 1 or width > MASK_BITS:
        return math.inf
    lowest, highest = math.inf, -math.inf
    for b, c in np.ndindex(n_labels, n_labels):
        lowest, highest = min(transitions[0, 0, b, c], lowest), max(transitions[0, 0, b, c], highest)
    return highest - lowest + _ROUNDING if lowest > -math.inf else math.inf


@inline
def _highest(scores: np.ndarray) -> float:
    top = spread(-np.inf)
    for c in range(0, len(scores), LANES):
        top = maximum(load(scores, (c,)), top)
    return peak(top)


@inline
def _at_least(scores: np.ndarray, floor: float) -> np.uint64:
    """Return the mask of the labels whose score is no less than the floor."""
    mask = np.uint64(0)
    for c in range(0, len(scores), LANES):
        mask |= at_least(load(scores, (c,)), spread(floor)) << np.uint64(c)
    return mask
