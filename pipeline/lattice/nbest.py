"""The best few paths of one sentence, read off its Viterbi table."""

import heapq
from itertools import count

import numpy as np


def next_best_paths(best: np.ndarray, transitions: np.ndarray, n: int) -> list[tuple[list[int], float]]:
    """Return up to n paths, each with how far its score falls short of the best. Nothing is padded.

    Paths are built from the last token back. A candidate is the tail of a path already found, plus one
    choice that that path did not make; the table says exactly what its best completion will cost.
    """
    n_tokens, n_contexts, n_labels = best.shape
    transitions = np.broadcast_to(transitions, (n_tokens, *transitions.shape[1:]))
    candidates: list[tuple[float, int, int, tuple[int, int], list[int]]] = []
    tiebreak = count()

    def offer(scores: np.ndarray, shortfall: float, t: int, path: list[int], *, skip: int) -> np.ndarray:
        """Queue the states of token t by their `scores[context, label]`, but for the first `skip`."""
        ranked = np.argsort(-scores, axis=None, kind="stable")[:n]
        for state in ranked[skip:]:
            if scores.flat[state] > -np.inf:
                gap = float(scores.flat[ranked[0]] - scores.flat[state])
                heapq.heappush(candidates, (shortfall + gap, next(tiebreak), t, divmod(int(state), n_labels), path))
        return ranked

    offer(best[-1], 0.0, n_tokens - 1, [0] * n_tokens, skip=0)
    found: list[tuple[list[int], float]] = []
    while candidates and len(found) < n:
        shortfall, _, position, (context, label), tail = heapq.heappop(candidates)
        path = tail.copy()
        for t in range(position, 0, -1):
            path[t] = label
            scores = best[t - 1] + transitions[t, :, :, label]
            if n_contexts > 1:
                scores[:, np.arange(n_labels) != context] = -np.inf
            context, label = divmod(int(offer(scores, shortfall, t - 1, path, skip=1)[0]), n_labels)
        path[0] = label
        found.append((path, shortfall))
    return found
