"""The recurrences over many sentences laid end to end; sentence i is tokens starts[i]:starts[i + 1]."""

import numpy as np

from pipeline.compiled import borrowed, kernel
from pipeline.lattice.recurrences import backward, count_path, exponentiate, forward, path_score, steps_of
from pipeline.lattice.viterbi import reach_of, viterbi


@kernel
def decode(
    emissions: np.ndarray,
    transitions: np.ndarray,
    starts: np.ndarray,
    best: np.ndarray,
    paths: np.ndarray,
    scores: np.ndarray,
) -> None:
    emissions, transitions, best, paths = borrowed((emissions, transitions, best, paths))
    reach = reach_of(transitions)
    for i in range(len(scores)):
        start, stop = starts[i], starts[i + 1]
        own = transitions[steps_of(transitions, start, stop)]
        if reach < np.inf:
            scores[i] = viterbi(emissions[start:stop], own, best, paths[start:stop], reach)
        else:  # this call is compiled apart, without the tests for a reach
            scores[i] = viterbi(emissions[start:stop], own, best, paths[start:stop])


@kernel
def sum_paths(
    emissions: np.ndarray,
    transitions: np.ndarray,
    starts: np.ndarray,
    factors: np.ndarray,
    alpha: np.ndarray,
    beta: np.ndarray,
    marginals: np.ndarray,
    pairs: np.ndarray,
    log_partitions: np.ndarray,
) -> bool:
    """Return whether float32 sufficed for every sentence."""
    shift = exponentiate(transitions, factors)
    for i in range(len(log_partitions)):
        start, stop = starts[i], starts[i + 1]
        own, local = factors[steps_of(factors, start, stop)], marginals[start:stop]
        log_partitions[i] = forward(emissions[start:stop], own, shift, alpha, local)
        if np.isnan(log_partitions[i]) or not backward(own, alpha, local, beta, pairs[steps_of(pairs, start, stop)]):
            return False
    return True


@kernel
def subtract_paths(
    emissions: np.ndarray,
    transitions: np.ndarray,
    starts: np.ndarray,
    paths: np.ndarray,
    marginals: np.ndarray,
    pairs: np.ndarray,
    scores: np.ndarray,
) -> None:
    for i in range(len(scores)):
        start, stop = starts[i], starts[i + 1]
        scores[i] -= path_score(
            emissions[start:stop], transitions[steps_of(transitions, start, stop)], paths[start:stop]
        )
        count_path(paths[start:stop], marginals[start:stop], pairs[steps_of(pairs, start, stop)], -1.0)


@kernel
def multiply_segments(
    marginals: np.ndarray, pairs: np.ndarray, paths: np.ndarray, segments: np.ndarray, chances: np.ndarray
) -> None:
    """For each (start, stop, last), the chance that tokens start:stop follow `paths` but end on `last`.

    The posterior is itself a Markov chain, so this is a product of conditionals from per-token `pairs`.
    """
    n_contexts, n_labels = pairs.shape[1:3]
    for i in range(len(segments)):
        start, stop, last = segments[i, 0], segments[i, 1], segments[i, 2]
        chance = float(marginals[start, last])
        for t in range(start + 1, stop):
            b, c = paths[t - 1], (last if t == stop - 1 else paths[t])
            if t == start + 1:
                chance = 0.0
                for a in range(n_contexts):
                    chance += pairs[t, a, b, c]
            else:
                a, given = (paths[t - 2] if n_contexts > 1 else 0), 1e-300
                for other in range(n_labels):
                    given += pairs[t, a, b, other]
                chance *= pairs[t, a, b, c] / given
        chances[i] = chance


@kernel
def score_paths(
    emissions: np.ndarray, transitions: np.ndarray, starts: np.ndarray, paths: np.ndarray, scores: np.ndarray
) -> None:
    for i in range(len(starts) - 1):
        start, stop = starts[i], starts[i + 1]
        own_transitions = transitions[steps_of(transitions, start, stop)]
        scores[i] = path_score(emissions[start:stop], own_transitions, paths[start:stop])
