"""A lattice that holds only a few labels at each token, and answers as if it held them all."""

import numpy as np

from pipeline.lattice.lattice import Lattice, Posterior

NO_LABEL = -1


class PrunedLattice(Lattice):
    """Slot k of token t holds the label `candidates[t, k]`, or NO_LABEL. Paths and marginals are of labels.

    `rough` is (tokens, labels): the scores that the candidates were chosen by. The probability that those give
    to a token's other labels stays with them, so that no label is ruled out just for having been pruned.
    """

    def __init__(
        self,
        emissions: np.ndarray,
        transitions: np.ndarray,
        starts: np.ndarray,
        candidates: np.ndarray,
        rough: np.ndarray,
        rough_temperature: float = 1.0,
    ) -> None:
        super().__init__(emissions, transitions, starts)
        self.candidates, self.rough, self.rough_temperature = candidates, rough, rough_temperature
        self._slots = Lattice(self.emissions, self.transitions, starts)

    def tempered(self, temperature: float) -> "PrunedLattice":
        slots, rough_temperature = self._slots.tempered(temperature), self.rough_temperature * temperature
        return self._with(slots, self.candidates, self.rough, rough_temperature)

    def part(self, tokens: np.ndarray, starts: np.ndarray) -> "PrunedLattice":
        slots = self._slots.part(tokens, starts)
        return self._with(slots, self.candidates[tokens], self.rough[tokens], self.rough_temperature)

    def best_paths(self) -> tuple[np.ndarray, np.ndarray]:
        slots, scores = self._slots.best_paths()
        return self._labels_in(slots), scores

    def posterior(self, *, per_token: bool = False) -> Posterior:
        """The log partitions are over the candidates alone, and `pairs` are of slots."""
        log_partitions, of_slots, pairs = self._slots.posterior(per_token=per_token)
        marginals = self._chances_of_pruned()
        kept = 1 - marginals.sum(axis=1)
        tokens, slots = np.nonzero(self.candidates != NO_LABEL)
        marginals[tokens, self.candidates[tokens, slots]] = of_slots[tokens, slots] * kept[tokens]
        return Posterior(log_partitions, marginals, pairs)

    def n_best(self, n: int) -> list[tuple[list[int], float]]:
        kept = float((1 - self._chances_of_pruned().sum(axis=1)).prod(dtype=float))
        return [(self._labels_in(np.array(path)).tolist(), kept * chance) for path, chance in self._slots.n_best(n)]

    def path_probabilities(self, posterior: Posterior, paths: np.ndarray) -> np.ndarray:
        """The paths must be made of candidates."""
        kept = self._slot_marginals(posterior).sum(axis=1, dtype=float)
        of_slots = self._slots.path_probabilities(posterior, self._slots_of(paths))
        return of_slots * np.multiply.reduceat(np.minimum(kept, 1), self.starts[:-1])

    def segment_probabilities(self, posterior: Posterior, paths: np.ndarray, segments: np.ndarray) -> np.ndarray:
        starts, stops, lasts = np.array(segments, np.int64).reshape(-1, 3).T
        is_last = self.candidates[stops - 1] == lasts[:, None]
        marginals = self._slot_marginals(posterior)
        kept = marginals.sum(axis=1)
        of_slots = posterior._replace(marginals=marginals / kept[:, None])
        in_slots = np.stack([starts, stops, is_last.argmax(axis=1)], axis=1)
        chances = self._slots.segment_probabilities(of_slots, self._slots_of(paths), in_slots) * is_last.any(axis=1)
        log_kept = np.concatenate([[0], np.log(kept, dtype=float).cumsum()])
        return chances * np.exp(log_kept[stops] - log_kept[starts])

    def _chances_of_pruned(self) -> np.ndarray:
        """Return the softmax of the rough scores, with 0 for the candidates."""
        chances = self.rough - np.maximum(self.rough.max(axis=1, keepdims=True), np.float32(-1e30))
        chances *= np.float32(1 / self.rough_temperature)
        np.exp(chances, out=chances)
        chances /= np.maximum(chances.sum(axis=1, keepdims=True), 1)
        tokens, slots = np.nonzero(self.candidates != NO_LABEL)
        chances[tokens, self.candidates[tokens, slots]] = 0
        return chances

    def _slot_marginals(self, posterior: Posterior) -> np.ndarray:
        """Return the marginal of each slot's label. A token's add up to the probability that pruning kept."""
        tokens = np.arange(len(self.candidates))[:, None]
        marginals: np.ndarray = posterior.marginals[tokens, self.candidates] * (self.candidates != NO_LABEL)
        return marginals

    def _slots_of(self, labels: np.ndarray) -> np.ndarray:
        slots: np.ndarray = (self.candidates == labels[:, None]).argmax(axis=1)
        return slots

    def _labels_in(self, slots: np.ndarray) -> np.ndarray:
        return self.candidates[np.arange(len(slots)), slots]

    @classmethod
    def _with(cls, slots: Lattice, candidates: np.ndarray, rough: np.ndarray, temperature: float) -> "PrunedLattice":
        return cls(slots.emissions, slots.transitions, slots.starts, candidates, rough, temperature)
