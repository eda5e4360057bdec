"""Forward and backward over one sentence.

    emissions[t, c]           the score of label c at token t
    transitions[t, a, b, c]   the score of label c at token t, after label b, after context a

Axis t of `transitions` has length 1 when all tokens share them. In a first-order chain axis a has length 1.
In a second-order chain a is the label before b, and its extra last entry is "before the sentence".
A state is a context and a label. Axis c is padded to whole `Lanes` with -inf, which also marks what is forbidden.
"""

import math
from typing import Any

import numpy as np

from pipeline.compiled import flattened, inline, routine
from pipeline.compiled.lanes import LANES, exp, load, maximum, peak, spread, store, total

# float32 drops masses under 1e-38, which is harmless while nothing magnifies them by more than this.
MAX_MAGNIFICATION = 1e28


@inline
def predecessor(n_contexts: int, context: int, k: int) -> tuple[int, int]:
    """Return the k-th state from which a state with this context can be reached."""
    return (0, k) if n_contexts == 1 else (k, context)


@inline
def step_of(array: np.ndarray, t: int) -> int:
    return t if len(array) > 1 else 0


@inline
def steps_of(array: np.ndarray, start: int, stop: int) -> slice:
    return slice(start, stop) if len(array) > 1 else slice(0, 1)


@routine
def exponentiate(transitions: np.ndarray, factors: np.ndarray) -> float:
    """Set factors = exp(transitions - shift), none above 1, and return the shift."""
    n_steps, n_contexts, n_labels, width = transitions.shape
    top = spread(-1e30)
    for t, a, b, block in np.ndindex(n_steps, n_contexts, n_labels, width // LANES):
        top = maximum(top, load(transitions, (t, a, b, block * LANES)))
    shift = peak(top)
    for t, a, b, block in np.ndindex(n_steps, n_contexts, n_labels, width // LANES):
        store(factors, (t, a, b, block * LANES), exp(load(transitions, (t, a, b, block * LANES)) - shift))
    return shift


@inline
def predecessor_places(transitions: np.ndarray, t: int, context: int, c: int) -> tuple[Any, Any, Any, Any]:
    """Lay `predecessor` out as strides through flat arrays, which spares a loop over them all arithmetic.

    Return the place of the first one's transition to label c, its place in a table of states, and the stride of each.
    """
    _, n_contexts, n_labels, width = transitions.shape
    a, b = predecessor(n_contexts, context, 0)
    i = np.uint64(((step_of(transitions, t) * n_contexts + a) * n_labels + b) * width + c)
    j = np.uint64(((t - 1) * n_contexts + a) * width + b)
    i_stride = np.uint64(width if n_contexts == 1 else n_labels * width)
    j_stride = np.uint64(1 if n_contexts == 1 else width)
    return i, j, i_stride, j_stride


@inline
def _arriving(factors: np.ndarray, alpha: np.ndarray, t: int, context: int, c: int) -> Any:
    """Return the mass that reaches the `Lanes` of labels from c, in this context, at token t.

    There are two running sums, so that the processor need not wait for one addition to start the next.
    """
    _, n_contexts, n_labels, _ = factors.shape
    i, j, i_stride, j_stride = predecessor_places(factors, t, context, c)
    n_predecessors = n_labels if n_contexts == 1 else n_contexts
    arcs, masses = flattened(factors), flattened(alpha)
    even, odd = spread(0.0), spread(0.0)
    for _ in range(n_predecessors // 2):
        even = even + load(arcs, (i,)) * masses[j]
        odd = odd + load(arcs, (i + i_stride,)) * masses[j + j_stride]
        i, j = i + i_stride + i_stride, j + j_stride + j_stride
    if n_predecessors % 2:
        even = even + load(arcs, (i,)) * masses[j]
    return even + odd


@routine
def forward(emissions: np.ndarray, factors: np.ndarray, shift: float, alpha: np.ndarray, local: np.ndarray) -> float:
    """Return the log partition, or NaN if float32 cannot hold it.

        alpha[t, b, c] = local[t, c] * sum over a of alpha[t - 1, a, b] * factors[t, a, b, c]

    where `local` is exp(emissions), scaled at each token so that alpha sums to 1.
    """
    _, n_contexts, n_labels, width = factors.shape
    n_rows = 1 if n_contexts == 1 else n_labels
    log_partition, product = float(shift) * (len(emissions) - 1), 1.0
    for t in range(len(emissions)):
        top = spread(-1e30)
        for c in range(0, width, LANES):
            top = maximum(top, load(emissions, (t, c)))
        highest = peak(top)
        mass = spread(0.0)
        for c in range(0, width, LANES):
            weight = exp(load(emissions, (t, c)) - highest)
            store(local, (t, c), weight)
            for row in range(n_contexts):
                arriving = spread(1.0 if t == 0 and row == n_contexts - 1 else 0.0)
                if t > 0 and row < n_rows:
                    arriving = _arriving(factors, alpha, t, row, c)
                store(alpha, (t, row, c), arriving * weight)
                mass = mass + arriving * weight
        scale = total(mass)
        if not scale > 1 / MAX_MAGNIFICATION:
            return np.nan
        inverse = np.float32(1) / scale
        for c in range(0, width, LANES):
            store(local, (t, c), load(local, (t, c)) * inverse)
            for row in range(n_contexts):
                store(alpha, (t, row, c), load(alpha, (t, row, c)) * inverse)
        log_partition += highest
        product *= scale
        if not 1e-200 < product < 1e200:  # one logarithm serves many tokens
            log_partition += math.log(product)
            product = 1.0
    return log_partition + math.log(product)


@routine
def backward(factors: np.ndarray, alpha: np.ndarray, local: np.ndarray, beta: np.ndarray, pairs: np.ndarray) -> bool:
    """After `forward`, turn `local` into marginals and add each transition's to `pairs`.

        beta[t - 1, a, b] = sum over c of factors[t, a, b, c] * local[t, c] * beta[t, b, c]

    `beta[0]` holds the current token's, `beta[1]` the last two factors. Returns whether float32 sufficed.
    """
    _, n_contexts, n_labels, width = factors.shape
    for row in range(n_contexts):
        for c in range(0, width, LANES):
            store(beta, (0, row, c), 1.0)
    magnification = spread(0.0)
    for t in range(len(local) - 1, -1, -1):
        for c in range(0, width, LANES):
            marginal, here = spread(0.0), load(local, (t, c))
            for row in range(n_contexts):
                later = load(beta, (0, row, c))
                marginal = marginal + load(alpha, (t, row, c)) * later
                store(beta, (1, row, c), later * here)
                magnification = maximum(maximum(later, later * here), magnification)
            store(local, (t, c), marginal)
        step, slot = step_of(factors, t), step_of(pairs, t)
        for a in range(n_contexts if t > 0 else 0):
            for b in range(n_labels):
                row, earlier = (0 if n_contexts == 1 else b), alpha[t - 1, a, b]
                onward = spread(0.0)
                for c in range(0, width, LANES):
                    flow = load(factors, (step, a, b, c)) * load(beta, (1, row, c))
                    store(pairs, (slot, a, b, c), load(pairs, (slot, a, b, c)) + flow * earlier)
                    onward = onward + flow
                beta[0, a, b] = total(onward)
    return peak(magnification) < MAX_MAGNIFICATION


@inline
def context_of(path: np.ndarray, t: int, n_contexts: int) -> int:
    """Return the context of the transition into token t."""
    return path[t - 2] if n_contexts > 1 and t > 1 else n_contexts - 1


@routine
def path_score(emissions: np.ndarray, transitions: np.ndarray, path: np.ndarray) -> float:
    score = float(emissions[0, path[0]])
    for t in range(1, len(path)):
        a = context_of(path, t, transitions.shape[1])
        score += float(emissions[t, path[t]]) + transitions[step_of(transitions, t), a, path[t - 1], path[t]]
    return score


@routine
def count_path(path: np.ndarray, marginals: np.ndarray, pairs: np.ndarray, weight: float) -> None:
    """Add `weight` for each label and transition on the path."""
    for t in range(len(path)):
        marginals[t, path[t]] += weight
        if t > 0:
            pairs[step_of(pairs, t), context_of(path, t, pairs.shape[1]), path[t - 1], path[t]] += weight
