"""Choosing each token's candidates by a simpler model, which has the emissions and the scheme but no transitions."""

import numpy as np

from pipeline.compiled import inline, routine
from pipeline.compiled.lanes import LANES, load, maximum, peak, spread
from pipeline.compiled.masks import MASK_BITS, at_least, take_lowest
from pipeline.lattice.pruned import NO_LABEL
from pipeline.learners.linear.pruned.kernels.emissions import Tags

SLOTS = LANES  # the most candidates of a token
WIDEST_BEAM = 1e8
_FINENESS = np.float32(2**16)  # steps to a unit of score, in ranking
_LAST = 2**63 - 1


@inline
def _rule_out(scores: np.ndarray) -> None:
    for i in range(len(scores)):
        scores[i] = -np.inf


@inline
def _onward(tags: Tags, state: int, ahead: np.ndarray) -> float:
    return max(ahead[np.uint64(tags.leaves[state, 0])], ahead[np.uint64(tags.leaves[state, 1])])


@routine
def look_ahead(emissions: np.ndarray, tags: Tags, ahead: np.ndarray) -> None:
    """ahead[t, gap] = the best score of a legal path over the tokens from t on, after that gap."""
    for t in range(len(emissions) + 1):
        _rule_out(ahead[t])
    ahead[len(emissions), 0] = 0
    for t in range(len(emissions) - 1, -1, -1):
        here, later = ahead[t], ahead[t + 1]
        for s in range(np.uint64(len(tags.enters))):
            gap = np.uint64(tags.enters[s])
            score = emissions[t, s] + _onward(tags, s, later)
            if score > here[gap]:
                here[gap] = score


@routine
def trace_best(emissions: np.ndarray, tags: Tags, ahead: np.ndarray, path: np.ndarray) -> None:
    """After `look_ahead`, write the best legal path. Where there is none, that is NO_LABEL."""
    first_gap, second_gap = 0, 0
    for t in range(len(emissions)):
        path[t], best, later = NO_LABEL, np.float32(-np.inf), ahead[t + 1]
        for s in range(np.uint64(len(tags.enters))):
            if tags.enters[s] == first_gap or tags.enters[s] == second_gap:
                score = emissions[t, s] + _onward(tags, s, later)
                if score > best:
                    path[t], best = s, score
        if path[t] != NO_LABEL:
            first_gap, second_gap = tags.leaves[path[t], 0], tags.leaves[path[t], 1]


@routine
def best_through(emissions: np.ndarray, tags: Tags, ahead: np.ndarray, rough: np.ndarray) -> None:
    """After `look_ahead`, rough[t, s] = the best score of a legal path that has state s at token t.

    Each row of `ahead` that has been used is given the best scores of the tokens behind that gap.
    """
    _rule_out(ahead[0])
    ahead[0, 0] = 0
    for t in range(len(emissions)):
        behind, later = ahead[t], ahead[t + 1]
        for s in range(np.uint64(len(tags.enters))):
            rough[t, s] = behind[np.uint64(tags.enters[s])] + emissions[t, s] + _onward(tags, s, later)
        _rule_out(rough[t, len(tags.enters) :])
        _rule_out(later)
        for s in range(np.uint64(len(tags.enters))):
            score = behind[np.uint64(tags.enters[s])] + emissions[t, s]
            for side in range(2):
                gap = np.uint64(tags.leaves[s, side])
                if score > later[gap]:
                    later[gap] = score


@routine
def choose(rough: np.ndarray, required: int, beam: float, ranks: np.ndarray, chosen: np.ndarray) -> None:
    """Fill a token's slots with the `required` state, if any, then the best that are within `beam` of the very best.

    The other slots get NO_LABEL. `ranks` is room for a number for each state, and for each slot.
    """
    even, odd = load(rough, (0,)), load(rough, (len(rough) - LANES,))
    for c in range(LANES, len(rough) - LANES, 2 * LANES):  # two maxima, so that neither waits for the other
        even, odd = maximum(even, load(rough, (c,))), maximum(odd, load(rough, (c + LANES,)))
    top = maximum(even, odd)
    best = peak(top)
    if not best > -np.inf:
        best = np.float32(0)
    # Each lane's best is a different state, so the worst of those is no better than the last candidate.
    floor = spread(max(best - np.float32(min(beam, WIDEST_BEAM)), -peak(top * -1.0)))
    n = np.uint64(SLOTS)
    for first in range(0, len(rough), MASK_BITS):
        mask = np.uint64(0)
        for c in range(first, min(first + MASK_BITS, len(rough)), LANES):
            mask |= at_least(load(rough, (c,)), floor) << np.uint64(c - first)
        while mask:
            place, mask = take_lowest(mask)
            ranks[n] = first + np.int64(place)
            n += np.uint64(ranks[n] != required)
    for k in range(SLOTS):
        ranks[k] = _LAST
    ranks[0] = _LAST if required == NO_LABEL else required
    for i in range(np.uint64(SLOTS), n):  # an insertion sort with no branches, of each state's shortfall and number
        rank = (np.int64((best - rough[np.uint64(ranks[i])]) * _FINENESS + 1) << 16) | ranks[i]
        for k in range(SLOTS):
            ranks[k], rank = min(ranks[k], rank), max(ranks[k], rank)
    for k in range(SLOTS):
        chosen[k] = NO_LABEL if ranks[k] == _LAST else ranks[k] & 0xFFFF
