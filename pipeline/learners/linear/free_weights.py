"""The weights that a solver may change: those of the features that CRFsuite would generate."""

from collections.abc import Sized
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pipeline.lattice import UNKNOWN
from pipeline.learners.linear.problem import Problem
from pipeline.model.sums import Features


class FeatureChoice(NamedTuple):
    """Which features get a weight, as in CRFsuite."""

    min_freq: float = 0.0
    all_possible_states: bool = False
    all_possible_transitions: bool = False

    def places(self, problem: Problem, weights: np.ndarray) -> np.ndarray:
        """Return flat indices of the chosen features, and of those learnt before."""
        transitions, n_labels = problem.chain_rows.ravel(), problem.chain_rows.shape[1]
        if self.min_freq:
            counts = gold_counts(problem, weights.shape, np.abs(problem.features.values))
            return np.flatnonzero((counts >= self.min_freq) | (weights != 0))
        free = (gold_counts(problem, weights.shape) > 0) | (weights != 0)
        if self.all_possible_states:
            free[np.setdiff1d(np.arange(1, len(free)), transitions), :n_labels] = True
        if self.all_possible_transitions:
            free[transitions, :n_labels] = True
        return np.flatnonzero(free)


class FreeWeights:
    """The chosen cells of a weight matrix, as a vector of their changes.

    In `problem` each feature is divided by its largest value, so that a year is no harder to learn than a
    boolean. A change is in those units too.
    """

    def __init__(self, problem: Problem, weights: np.ndarray, choice: FeatureChoice) -> None:
        self.weights = weights
        self.places = choice.places(problem, weights)
        self.rows = self.places // weights.shape[1]
        features, row_scales = _scaled(_without_zeros(problem.features), len(weights))
        self.problem = problem._replace(features=features)
        self.scales = row_scales[self.rows]
        self.before = weights.take(self.places)
        self._origin = self.before * self.scales

    @cached_property
    def gold_squares(self) -> np.ndarray:
        """For each weight, the sum of its feature's squares where its label is the gold one."""
        return gold_counts(self.problem, self.weights.shape, self.problem.features.values**2).take(self.places)

    def keep(self, change: np.ndarray) -> None:
        """Count changes from here on."""
        self.before = self.before + change / self.scales
        self._origin = self._origin + change

    def change(self) -> np.ndarray:
        change: np.ndarray = self.weights.take(self.places) - self._origin
        return change

    def set_scaled(self, change: np.ndarray | float) -> None:
        """Set the weights for the features of `problem`."""
        self.weights.ravel()[self.places] = self._origin + change

    def set_unscaled(self, change: np.ndarray) -> None:
        """Set the weights for the features as they were given."""
        self.weights.ravel()[self.places] = self.before + change / self.scales


def gold_counts(problem: Problem, shape: tuple[int, ...], values: Sized = ()) -> np.ndarray:
    """Add up, for each weight, the values of its feature where its label may be the gold one. No values mean 1."""
    from scipy.sparse import csr_array

    gold, (starts, rows, _) = problem.gold, problem.features
    features = csr_array(
        (values if len(values) else np.ones(len(rows), np.float32), rows, starts), (len(gold), shape[0])
    )
    is_gold = (problem.agrees[gold] == 0) & (gold != UNKNOWN)[:, None]
    counts: np.ndarray = features.T @ is_gold.astype(np.float32)
    is_pair = (gold >= 0) & (np.roll(gold, 1) >= 0)
    is_pair[problem.starts[:-1]] = False
    t = np.flatnonzero(is_pair)
    contexts = np.where(is_pair[t - 1], gold[t - 2], -1) % len(problem.chain_rows)
    pair_rows = problem.chain_rows[contexts, gold[t - 1]]
    if len(problem.word_rows):
        pair_rows = np.column_stack([pair_rows, problem.word_rows[t, gold[t - 1]]])
    np.add.at(counts, (pair_rows, gold[t, None]), 1)
    return counts


def _without_zeros(features: Features) -> Features:
    """A false boolean helps to choose the features that get a weight, but after that it only takes time."""
    starts, rows, values = features
    if values.all():
        return features
    kept = np.flatnonzero(values != 0)
    return Features(np.searchsorted(kept, starts), rows.take(kept), values.take(kept))


def _scaled(features: Features, n_rows: int) -> tuple[Features, np.ndarray]:
    scales = np.ones(n_rows, np.float32)
    large = np.flatnonzero(np.abs(features.values) > 1)
    if not len(large):
        return features, scales
    np.maximum.at(scales, features.rows[large], np.abs(features.values[large]))
    return features._replace(values=features.values / scales[features.rows]), scales
