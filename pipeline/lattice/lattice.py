"""Inference over label sequences, given scores and nothing else."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pipeline.compiled.lanes import aligned_zeros, padded
from pipeline.lattice import batches
from pipeline.lattice.log_space import sum_paths_exactly
from pipeline.lattice.nbest import next_best_paths

UNKNOWN = -1


class Posterior(NamedTuple):
    """Log partitions (sentences), and their gradients: the expected counts of labels and of transitions."""

    log_partitions: np.ndarray
    marginals: np.ndarray  # (tokens, labels)
    pairs: np.ndarray  # (tokens or 1, contexts, labels, labels)


def pad(scores: np.ndarray, n_labels: int) -> np.ndarray:
    """Return float32 scores whose last axis is filled out to whole `Lanes` with -inf, copying only if need be."""
    if scores.shape[-1] == padded(n_labels):
        return np.ascontiguousarray(scores, np.float32)
    wide = aligned_zeros(*scores.shape[:-1], padded(n_labels))
    wide[..., :n_labels] = scores
    wide[..., n_labels:] = -np.inf
    return wide


class Lattice:
    """The scores of sentences laid end to end: sentence i is tokens `starts[i]:starts[i + 1]`, never empty.

    `emissions` is (tokens, labels); scores for opening or closing a sentence belong in its first and last rows.
    `transitions` is (previous label, label), or four axes as in `recurrences`. -inf forbids.
    Either may come already padded.

    >>> lattice = Lattice(np.array([[1.0, 0.0], [0.0, 0.5]]), np.array([[0.0, -np.inf], [0.0, 0.0]]))
    >>> lattice.best_paths()[0].tolist()
    [0, 0]
    """

    def __init__(self, emissions: np.ndarray, transitions: np.ndarray, starts: np.ndarray | None = None) -> None:
        transitions = transitions[None, None] if transitions.ndim == 2 else transitions
        n_steps, self.n_contexts, self.n_labels, _ = transitions.shape
        self.starts = np.array([0, len(emissions)] if starts is None else starts, np.int64)
        self.lengths = self.starts[1:] - self.starts[:-1]
        widths = (self.n_labels, padded(self.n_labels))
        if emissions.ndim != 2 or emissions.shape[1] not in widths or transitions.shape[3] not in widths:
            raise ValueError(f"emissions {emissions.shape} do not fit transitions {transitions.shape}")
        if not self.n_labels or n_steps not in (1, len(emissions)) or self.n_contexts not in (1, self.n_labels + 1):
            raise ValueError(f"transitions cannot have the shape {transitions.shape}")
        if self.starts[0] != 0 or self.starts[-1] != len(emissions) or self.lengths.min() < 1:
            raise ValueError("starts must rise from 0 to the number of tokens")
        self.emissions = pad(emissions, self.n_labels)
        self.transitions = pad(transitions, self.n_labels)

    def tempered(self, temperature: float) -> "Lattice":
        """Return a lattice with the same order of paths, whose probabilities are flatter above temperature 1."""
        if temperature == 1:
            return self
        return Lattice(self.emissions / temperature, self.transitions / temperature, self.starts)

    def part(self, tokens: np.ndarray, starts: np.ndarray) -> "Lattice":
        """Return the lattice of some whole sentences, given their tokens and where each starts among those."""
        transitions = self.transitions[tokens] if len(self.transitions) > 1 else self.transitions
        return Lattice(self.emissions.take(tokens, axis=0), transitions, starts)

    def best_paths(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each token's label on its sentence's best path, and each path's score (-inf if there is none)."""
        return self._decode(self._table())

    def posterior(self, *, per_token: bool = False) -> Posterior:
        """Run forward-backward. Transitions are counted together unless they, or the counts, are `per_token`."""
        n_steps = len(self.emissions) if per_token else len(self.transitions)
        log_partitions, n = np.empty(len(self.lengths)), self.n_labels
        marginals, pairs = (aligned_zeros(*self.emissions.shape), aligned_zeros(n_steps, *self.transitions.shape[1:]))
        buffers = aligned_zeros(*self.transitions.shape), self._table(), self._table(2)
        if not batches.sum_paths(
            self.emissions, self.transitions, self.starts, *buffers, marginals, pairs, log_partitions
        ):
            pairs[:] = 0
            for i, (start, stop) in enumerate(pairwise(self.starts)):
                own = (a[start:stop] if len(a) > 1 else a for a in (self.emissions, self.transitions, marginals, pairs))
                log_partitions[i] = sum_paths_exactly(*(array[..., :n] for array in own))
        return Posterior(log_partitions, marginals[:, :n], pairs[..., :n])

    def loss(self, gold: np.ndarray, agrees: np.ndarray | None = None) -> Posterior:
        """Return each sentence's negative log likelihood, and the gradients of their sum.

        `gold` is a label for each token. Negative ones are summed over: over every label, or over those
        that are not -inf in the row `agrees[gold]`.
        """
        free = self.posterior()
        if gold.min() < 0:
            if agrees is None:
                agrees = np.where(np.vstack([np.eye(self.n_labels), np.ones(self.n_labels)]), 0, -np.inf)
            agreeing = Lattice(self.emissions[:, : self.n_labels] + agrees[gold], self.transitions, self.starts)
            return Posterior(*(a - b for a, b in zip(free, agreeing.posterior(), strict=True)))
        gradients = np.ascontiguousarray(free.marginals), np.ascontiguousarray(free.pairs)
        gold = self._checked(gold)
        batches.subtract_paths(self.emissions, self.transitions, self.starts, gold, *gradients, free.log_partitions)
        return Posterior(free.log_partitions, *gradients)

    def n_best(self, n: int) -> list[tuple[list[int], float]]:
        """Return the n best paths of a lattice of one sentence, best first, with their probabilities."""
        if len(self.lengths) != 1:
            raise ValueError("n_best takes one sentence at a time")
        best = self._table()
        score = self._decode(best)[1][0]
        if score == -np.inf:
            return []
        log_chance = min(score - self.posterior().log_partitions[0], 0.0)
        paths = next_best_paths(best[..., : self.n_labels], self.transitions[..., : self.n_labels], n)
        return [(path, float(np.exp(log_chance - shortfall))) for path, shortfall in paths]

    def path_probabilities(self, posterior: Posterior, paths: np.ndarray) -> np.ndarray:
        """Given this lattice's posterior, return the probability that each whole sentence follows `paths`."""
        scores = np.empty(len(self.lengths))
        batches.score_paths(self.emissions, self.transitions, self.starts, self._checked(paths), scores)
        return np.exp(np.minimum(scores - posterior.log_partitions, 0))

    def segment_probabilities(self, posterior: Posterior, paths: np.ndarray, segments: np.ndarray) -> np.ndarray:
        """Given a per-token posterior, return for each row (start, stop, last label) of `segments`
        the probability that those tokens follow `paths`, but for the last, which has the label given.
        """
        segments = np.ascontiguousarray(segments, np.int64).reshape(-1, 3)
        start, stop, last = segments.T
        inside = (start >= 0) & (start < stop) & (stop <= len(posterior.pairs)) & (last >= 0) & (last < self.n_labels)
        if not inside.all():
            raise ValueError("a segment lies outside the lattice")
        chances = np.empty(len(segments))
        counts = np.ascontiguousarray(posterior.marginals), np.ascontiguousarray(posterior.pairs)
        batches.multiply_segments(*counts, self._checked(paths), segments, chances)
        return chances

    def _table(self, n_tokens: int | None = None) -> np.ndarray:
        return aligned_zeros(n_tokens or int(self.lengths.max()), self.n_contexts, self.emissions.shape[1])

    def _decode(self, best: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        paths, scores = np.zeros(len(self.emissions), np.int32), np.empty(len(self.lengths))
        batches.decode(self.emissions, self.transitions, self.starts, best, paths, scores)
        return paths, scores

    def _checked(self, labels: np.ndarray) -> np.ndarray:
        if labels.shape != (len(self.emissions),) or labels.min() < 0 or labels.max() >= self.n_labels:
            raise ValueError("there must be one known label for each token")
        return np.ascontiguousarray(labels, np.int32)
