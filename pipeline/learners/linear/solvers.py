"""The two ways to fit a linear model: stochastic gradient steps, and L-BFGS."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from pipeline.compiled import kernel
from pipeline.compiled.lanes import LANES, aligned_zeros, load, store, unless_smaller
from pipeline.learners.linear.dropout import chances_to_keep
from pipeline.learners.linear.epoch import Parameters, Settings, run_epoch
from pipeline.learners.linear.free_weights import FeatureChoice, FreeWeights
from pipeline.learners.linear.gradient import Loss, add_gradients, buffers_for
from pipeline.learners.linear.problem import Problem
from pipeline.model import Rows
from pipeline.training import EncodedBatch
from pipeline.training.lbfgs import Iterate, Objective, Penalty, Search, iterates

DECAYING = 0.5  # the share of steps over which the rate falls to 0. That scores as well as averaging the weights
NEGLIGIBLE = 0.025  # of the rate. Four weights in five are smaller; dropping them costs no score and shrinks the file
STEPS_AT_ONCE = 1024  # a kernel cannot be interrupted
WARM_EPOCHS, WARM_RATE = 3, 0.4
VARIANCE = 0.05  # a typical p(1 - p) of a label


class Solution(NamedTuple):
    rows: Rows  # with a usage of 0 for those that need not be stored
    losses: Sequence[float]
    rates: Sequence[float] = ()


class Solver(Protocol):
    def solve(self, problem: Problem, rows: Rows, batch: EncodedBatch) -> Solution:
        """Train the rows in place."""


@dataclass(frozen=True)
class AdaGrad:
    epochs: int
    rate: float
    best_path_only: bool = False  # the perceptron's loss in place of the likelihood
    dropout: float = 0.0
    tolerance: float = 1e-2  # see Loss
    shares_labels: bool = False  # see `Problem.sharing`

    def solve(self, problem: Problem, rows: Rows, batch: EncodedBatch) -> Solution:
        before = rows.usage.copy()
        losses = self.descend(problem, rows, batch)
        _drop_unchanged_and_small(rows.weights, rows.usage, before, self.rate * NEGLIGIBLE)
        return Solution(rows, losses, [self.rate] * self.epochs)

    def descend(self, problem: Problem, rows: Rows, batch: EncodedBatch) -> list[float]:
        """Train the rows, and return each epoch's loss per token."""
        is_settled = np.zeros(len(problem.gold), bool)
        chances = chances_to_keep(problem.features, rows.usage, self.dropout)
        sharing = problem.sharing if self.shares_labels else problem.sharing[:0]
        parameters = Parameters(rows.weights, rows.usage, is_settled, chances, sharing)
        buffers, orders = buffers_for(problem), batch.epochs(self.epochs)
        order, losses = orders.ravel(), np.empty(orders.size)
        scale, seed = 1 / (1 - self.dropout), int(batch.rng.random() * 2**53)
        n_decaying = DECAYING * len(order)
        for first in range(0, len(order), STEPS_AT_ONCE):
            steps, n_left = slice(first, first + STEPS_AT_ONCE), len(order) - first
            settings = Settings(self.rate, n_left, n_decaying, self.best_path_only, self.tolerance, scale, seed)
            run_epoch(order[steps], problem, parameters, settings, buffers, losses[steps])
        curve = np.empty(self.epochs)
        _loss_per_token(orders, problem.starts, losses, curve)
        return curve.tolist()


@kernel
def _drop_unchanged_and_small(weights: np.ndarray, usage: np.ndarray, old_usage: np.ndarray, least: float) -> None:
    """Give a usage of 0 to the rows that took no step. In the others, set to 0 the weights smaller than `least`."""
    for row in range(len(usage)):
        if usage[row] == old_usage[row]:
            usage[row] = 0
            continue
        for c in range(0, weights.shape[1], LANES):
            store(weights, (row, c), unless_smaller(load(weights, (row, c)), least))


@kernel
def _loss_per_token(orders: np.ndarray, starts: np.ndarray, losses: np.ndarray, curve: np.ndarray) -> None:
    n_epochs, n_steps = orders.shape
    for epoch in range(n_epochs):
        loss, n_tokens = 0.0, 0
        for k in range(n_steps):
            loss += losses[epoch * n_steps + k]
            n_tokens += starts[orders[epoch, k] + 1] - starts[orders[epoch, k]]
        curve[epoch] = loss / n_tokens


@dataclass(frozen=True)
class LBFGS:
    """Minimises loss + l2 change², starting from a few epochs of AdaGrad."""

    search: Search
    l2: float = 1.0
    all_possible_transitions: bool = False

    def solve(self, problem: Problem, rows: Rows, batch: EncodedBatch) -> Solution:
        old_usage = rows.usage.copy()
        choice = FeatureChoice(all_possible_transitions=self.all_possible_transitions)
        free = FreeWeights(problem, rows.weights, choice)
        change = warm_start(free, rows, batch, AdaGrad(WARM_EPOCHS, WARM_RATE))
        sentences = np.sort(batch.epoch())
        n_tokens = np.diff(problem.starts)[sentences].sum()
        losses = []
        for iterate in minimise(free, sentences, change, 0.0, self.l2, self.search):
            change = iterate.x
            losses.append(iterate.value / n_tokens)
        free.set_unscaled(change)
        return Solution(with_evidence(rows, old_usage, batch), losses)


def warm_start(free: FreeWeights, rows: Rows, batch: EncodedBatch, adagrad: AdaGrad) -> np.ndarray:
    """Return the change that AdaGrad makes to the free weights. It moves the others too, so they are cleared."""
    free.set_scaled(0)
    adagrad.descend(free.problem, rows, batch)
    change = free.change()
    rows.weights[:] = 0
    return change


def minimise(
    free: FreeWeights, sentences: np.ndarray, change: np.ndarray, l1: Penalty, l2: Penalty, search: Search
) -> Iterator[Iterate]:
    """Go on from a change by L-BFGS. The penalties are for the features as given, so they are scaled to match."""
    l1, l2 = l1 / free.scales, (l2 / free.scales / free.scales).astype(np.float32)
    return iterates(_likelihood(free, sentences), change, l1, l2, VARIANCE * (free.gold_squares + 1), search)


def with_evidence(rows: Rows, old_usage: np.ndarray, batch: EncodedBatch) -> Rows:
    """Count only the new sentences' share of the usage that training added: a rehearsal is no new evidence."""
    n_sentences = min(batch.n_new + batch.n_rehearsed, len(batch.words.sentences))
    usage = old_usage + (rows.usage - old_usage) * batch.n_new / n_sentences
    has_or_had_weight = rows.weights.any(axis=1) | (old_usage > 0)
    return rows._replace(usage=np.maximum(usage, 1e-6) * has_or_had_weight)


def _likelihood(free: FreeWeights, sentences: np.ndarray) -> Objective:
    """Return the loss and its gradient, as a function of the free weights' change."""
    weights, problem = free.weights, free.problem
    gradient, buffers = aligned_zeros(*weights.shape), buffers_for(problem)
    losses = np.zeros(len(sentences))

    def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
        free.set_scaled(change)
        gradient.ravel()[free.places] = 0
        add_gradients(sentences, problem, weights, Loss(), buffers, gradient, losses)
        return float(losses.sum()), gradient.take(free.places)

    return loss
