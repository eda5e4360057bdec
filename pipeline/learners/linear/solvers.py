"""The two ways to fit a linear model: stochastic gradient steps, and L-BFGS."""

from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pipeline.compiled import kernel
from pipeline.compiled.lanes import aligned_zeros
from pipeline.lattice import UNKNOWN
from pipeline.learners.linear.epoch import Parameters, Settings, buffers_for, run_epoch
from pipeline.learners.linear.problem import Problem
from pipeline.model import Rows
from pipeline.model.table import Features
from pipeline.training import EncodedBatch
from pipeline.training.lbfgs import Iterate, Objective, Search, iterates

TOLERANCE = 1e-2
BURN_IN = 0.3  # the share of epochs that the average leaves out
NEGLIGIBLE = 0.025  # of the rate. Four weights in five are smaller; dropping them costs no score and shrinks the file
WARM_EPOCHS, WARM_RATE = 3, 0.4
VARIANCE = 0.05  # a typical p(1 - p) of a label


class Solution(NamedTuple):
    rows: Rows  # with a usage of 0 for those that need not be stored
    losses: Sequence[float]
    rates: Sequence[float] = ()


@dataclass(frozen=True)
class AdaGrad:
    epochs: int
    rate: float
    best_path_only: bool = False  # the perceptron's loss in place of the likelihood

    def solve(self, problem: Problem, rows: Rows, batch: EncodedBatch) -> Solution:
        before = rows.usage.copy()
        losses = self.descend(problem, rows, batch, least_weight=self.rate * NEGLIGIBLE)
        moved = rows._replace(usage=rows.usage * (rows.usage != before))
        return Solution(moved, losses, [self.rate] * self.epochs)

    def descend(self, problem: Problem, rows: Rows, batch: EncodedBatch, least_weight: float) -> list[float]:
        """Train the rows, and return each epoch's loss per token.

        The weights end as their average over this call alone: an average over all updates lags behind the data.
        """
        parameters = Parameters(rows.weights, rows.usage, aligned_zeros(*rows.weights.shape))
        buffers, lengths = buffers_for(problem), np.diff(problem.starts)
        losses = np.zeros(len(lengths))
        curve, n_averaged = [], 0
        for epoch in range(self.epochs):
            order = batch.epoch()
            averages = epoch >= round(BURN_IN * self.epochs)
            settings = Settings(self.rate, TOLERANCE, self.best_path_only, averages, n_averaged)
            run_epoch(order, problem, parameters, settings, buffers, losses)
            n_averaged += len(order) if averages else 0
            curve.append(losses[order].sum() / lengths[order].sum())
        _average(rows.weights.ravel(), parameters.sums.ravel(), np.float32(1 / n_averaged), np.float32(least_weight))
        return curve


@kernel
def _average(weights: np.ndarray, sums: np.ndarray, share: float, least_weight: float) -> None:
    for i in range(len(weights)):
        average = weights[i] - sums[i] * share
        weights[i] = average if abs(average) >= least_weight else np.float32(0)


@dataclass(frozen=True)
class LBFGS:
    """Minimises loss + l1 |change| + (l2 + stiffness * usage) change², starting from a few epochs of AdaGrad.

    `min_freq` and the two switches choose which features get a weight, as in CRFsuite.
    """

    search: Search
    l1: float = 0.0
    l2: float = 1.0
    stiffness: float = 0.0
    min_freq: float = 0.0
    all_possible_states: bool = False
    all_possible_transitions: bool = False
    on_iteration: Callable[[Iterate, Rows], None] | None = None

    def solve(self, problem: Problem, rows: Rows, batch: EncodedBatch) -> Solution:
        weights, old_usage = rows.weights, rows.usage.copy()
        free = self._free_weights(problem, weights)
        before = weights.take(free)
        stiffness = self.stiffness * old_usage[free // weights.shape[1]] * (before != 0)
        # The search sees each feature divided by its largest value, so that a year is no harder to learn
        # than a boolean. Its penalties are divided to match, which leaves the objective as it was.
        features, scales = _scaled(problem.features, len(weights))
        problem, scales = problem._replace(features=features), scales[free // weights.shape[1]]
        origin = before * scales
        weights.ravel()[free] = origin
        AdaGrad(WARM_EPOCHS, WARM_RATE).descend(problem, rows, batch, least_weight=0)
        change = weights.take(free) - origin
        weights[:] = 0

        sentences = np.sort(batch.epoch())
        loss = _likelihood(problem, weights, sentences, free, origin)
        curvature = VARIANCE * (gold_counts(problem, weights.shape, features.values**2).take(free) + 1)
        n_tokens = np.diff(problem.starts)[sentences].sum()
        l1, l2 = self.l1 / scales, self.l2 / scales / scales + stiffness
        losses = []
        for iterate in iterates(loss, change, l1, l2, curvature, self.search):
            change = iterate.x
            weights.ravel()[free] = before + change / scales
            losses.append(iterate.value / n_tokens)
            if self.on_iteration:
                self.on_iteration(iterate, rows)
        weights.ravel()[free] = before + change / scales

        usage = old_usage + (rows.usage - old_usage) * batch.n_new / len(sentences)  # a rehearsal is no new evidence
        has_or_had_weight = weights.any(axis=1) | (old_usage > 0)
        return Solution(rows._replace(usage=np.maximum(usage, 1e-6) * has_or_had_weight), losses)

    def _free_weights(self, problem: Problem, weights: np.ndarray) -> np.ndarray:
        """Return flat indices of the features that CRFsuite would generate, and of those learnt before."""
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


Solver = AdaGrad | LBFGS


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


def _likelihood(
    problem: Problem, weights: np.ndarray, sentences: np.ndarray, free: np.ndarray, origin: np.ndarray
) -> Objective:
    """Return the loss and its gradient, as a function of how far the `free` weights move from `origin`."""
    parameters = Parameters(weights, np.zeros(len(weights), np.float32), aligned_zeros(*weights.shape))
    settings, buffers = Settings(gradient_only=True), buffers_for(problem)
    losses = np.zeros(len(problem.starts) - 1)

    def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
        weights.ravel()[free] = origin + change
        parameters.sums.ravel()[free] = 0
        run_epoch(sentences, problem, parameters, settings, buffers, losses)
        return float(losses.sum()), parameters.sums.take(free)

    return loss


def _scaled(features: Features, n_rows: int) -> tuple[Features, np.ndarray]:
    scales = np.ones(n_rows, np.float32)
    large = np.flatnonzero(np.abs(features.values) > 1)
    if not len(large):
        return features, scales
    np.maximum.at(scales, features.rows[large], np.abs(features.values[large]))
    return features._replace(values=features.values / scales[features.rows]), scales
