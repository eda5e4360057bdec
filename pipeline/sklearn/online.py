"""CRFsuite's algorithms that learn from one sentence at a time: l2sgd, ap, pa and arow."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from pipeline.learners.linear.averaging import RECENCY
from pipeline.learners.linear.free_weights import FeatureChoice, FreeWeights
from pipeline.learners.linear.gradient import buffers_for
from pipeline.learners.linear.online import Rule, run_steps, state_for
from pipeline.learners.linear.problem import Problem
from pipeline.learners.linear.solvers import Solution, with_evidence
from pipeline.model import Rows
from pipeline.sklearn.algorithm import Algorithm
from pipeline.sklearn.temperature import UNLEARNING, held_out_temperature
from pipeline.training import EncodedBatch
from pipeline.training.lbfgs import Iterate, Search

DECAY_AT_ONCE = 0.02  # the L2 penalty touches every weight, so it waits until it would take this share of them


class Stepper:
    """Takes steps on the free weights of some rows."""

    def __init__(self, problem: Problem, rows: Rows, choice: FeatureChoice) -> None:
        self.free = FreeWeights(problem, rows.weights, choice)
        self.state = state_for(problem, rows.weights, rows.usage)
        self.state.variances.ravel()[self.free.places] = 1
        self._buffers = buffers_for(problem)
        self.restart()

    def restart(self) -> None:
        self.free.set_scaled(0)
        self.n_steps = 0

    def run(self, order: np.ndarray, rates: np.ndarray, rule: Rule, *, best_path_only: bool) -> None:
        run_steps(order, rates, self.free.problem, self.state, rule, best_path_only, self.n_steps + 1, self._buffers)
        self.n_steps += len(order)

    def average_change(self) -> np.ndarray:
        return self.free.change() - self.state.lags.take(self.free.places) / (self.n_steps + 1)


@dataclass(frozen=True, kw_only=True)
class OnlineSolver(Algorithm):
    max_iterations: int

    @abstractmethod
    def epochs(self, stepper: Stepper, batch: EncodedBatch) -> Iterator[Iterate]:
        """Yield the change to the weights and the loss after each epoch, until the algorithm's own rule stops it."""

    def penalty(self) -> tuple[float, float] | None:
        """Return c1 and c2, if the algorithm maximises the likelihood."""
        return None

    def solve(self, problem: Problem, rows: Rows, batch: EncodedBatch) -> Solution:
        old_usage = rows.usage.copy()
        stepper = Stepper(problem, rows, self.choice)
        free, losses = stepper.free, []
        change = free.change()
        for iterate in islice(self.epochs(stepper, batch), self.max_iterations):
            change = iterate.x
            losses.append(iterate.value / len(problem.gold))
            if self.on_iteration:
                current = rows.weights.take(free.places)
                free.set_unscaled(change)
                self.on_iteration(iterate, rows)
                rows.weights.ravel()[free.places] = current
        is_measured = not old_usage.any() and self.max_iterations > UNLEARNING.max_iterations
        if self.on_temperature and is_measured and (penalty := self.penalty()):
            self.on_temperature(*held_out_temperature(free, change, *penalty))
        is_rehearsing = len(batch.words.sentences) > batch.n_new
        if not (is_rehearsing or self.penalty()):  # a few sentences could then undo what thousands taught
            change = change * _new_share(old_usage, rows.usage)[free.rows]
        free.set_unscaled(change)
        return Solution(with_evidence(rows, old_usage, batch), losses)


def _new_share(old_usage: np.ndarray, usage: np.ndarray) -> np.ndarray:
    """Return how much of its change each row keeps, which follows this call's share of its usage."""
    share: np.ndarray = np.minimum(RECENCY * (1 - old_usage / np.maximum(usage, 1e-9)), 1)
    return share


@dataclass(frozen=True, kw_only=True)
class MistakeDriven(OnlineSolver):
    """Steps from the best path towards the right one. It stops once the mean loss is under `epsilon`."""

    epsilon: float

    @abstractmethod
    def rule(self) -> tuple[Rule, float]:
        """Return the rule for a step, and its rate."""

    def losses(self, stepper: Stepper) -> np.ndarray:
        return stepper.state.losses * (stepper.state.mistakes > 0)

    def epochs(self, stepper: Stepper, batch: EncodedBatch) -> Iterator[Iterate]:
        rule, rate = self.rule()
        while True:
            order = batch.epoch()
            stepper.run(order, np.full(len(order), rate), rule, best_path_only=True)
            losses = self.losses(stepper)[order]
            yield Iterate(stepper.average_change() if rule.averages else stepper.free.change(), float(losses.sum()))
            if losses.mean() < self.epsilon:
                return


@dataclass(frozen=True, kw_only=True)
class AveragedPerceptron(MistakeDriven):
    """Collins (2002)."""

    def rule(self) -> tuple[Rule, float]:
        return Rule(averages=True), 1.0

    def losses(self, stepper: Stepper) -> np.ndarray:
        """Return the share of each sentence's labels that were wrong."""
        return stepper.state.mistakes / np.diff(stepper.free.problem.starts)


@dataclass(frozen=True, kw_only=True)
class PassiveAggressive(MistakeDriven):
    """Crammer and others (2006). Type 1 caps the step at `c`, and type 2 softens it."""

    pa_type: int
    c: float
    error_sensitive: bool
    averaging: bool

    def rule(self) -> tuple[Rule, float]:
        power = 0.5 if self.error_sensitive else 0.0
        softness = 0.5 / self.c if self.pa_type == 2 else 0.0
        rate = self.c if self.pa_type == 1 else math.inf
        return Rule(fits_step=True, power=power, softness=softness, averages=self.averaging), rate


@dataclass(frozen=True, kw_only=True)
class AROW(MistakeDriven):
    """Adaptive regularisation of weights (Crammer, Kulesza and Dredze 2009), with a variance for each weight."""

    variance: float
    gamma: float

    def rule(self) -> tuple[Rule, float]:
        return Rule(fits_step=True, power=1.0, softness=self.gamma, shrinkage=1 / self.gamma), math.inf

    def epochs(self, stepper: Stepper, batch: EncodedBatch) -> Iterator[Iterate]:
        """A model keeps no variances, so a weight learnt before takes its own from its row's squared gradients."""
        free = stepper.free
        evidence = stepper.state.squares[free.rows] * (free.before != 0)
        stepper.state.variances.ravel()[free.places] = 1 / (1 / self.variance + evidence / self.gamma)
        return super().epochs(stepper, batch)


@dataclass(frozen=True, kw_only=True)
class L2SGD(OnlineSolver):
    """Minimises loss + c2 change² at the rate 1 / (1 / eta + decay * steps), with decay = 2 c2 / sentences."""

    c2: float
    period: int
    delta: float
    calibration_eta: float
    calibration_rate: float
    calibration_samples: int
    calibration_candidates: int
    calibration_max_trials: int

    def penalty(self) -> tuple[float, float]:
        return 0.0, self.c2

    def epochs(self, stepper: Stepper, batch: EncodedBatch) -> Iterator[Iterate]:
        """Each result is the best so far, since the loss does not fall steadily."""
        order = batch.epoch()
        decay = 2 * self.c2 / len(order)
        eta = self._calibrated(stepper, order[: self.calibration_samples], decay)
        search, values = Search(self.max_iterations, self.delta, self.period), list[float]()
        while not search.has_stalled(values):
            values.append(self._descend(stepper, batch.epoch(), eta, decay))
            if len(values) == 1 or values[-1] < min(values[:-1]):
                best = stepper.free.change()
            yield Iterate(best, values[-1])

    def _descend(self, stepper: Stepper, order: np.ndarray, eta: float, decay: float) -> float:
        """Pass over the sentences. Return their losses as each was met, plus their share of the penalty."""
        free = stepper.free
        decays = decay / free.scales / free.scales
        rates = 1 / (1 / eta + decay * (stepper.n_steps + np.arange(len(order))))
        cuts = np.flatnonzero(np.diff(np.cumsum(rates * decay) // DECAY_AT_ONCE)) + 1
        for sentences, own_rates in zip(np.split(order, cuts), np.split(rates, cuts), strict=True):
            stepper.run(sentences, own_rates, Rule(), best_path_only=False)
            change = free.change() / (1 + float(own_rates.sum()) * decays)
            free.set_scaled(change)
        return float(stepper.state.losses[order].sum() + len(order) / 2 * np.sum(decays * change**2, dtype=float))

    def _calibrated(self, stepper: Stepper, sample: np.ndarray, decay: float) -> float:
        """Return the eta that does best in one pass over the sample, trying ever larger ones and then smaller."""
        usage = stepper.state.squares
        old_usage = usage.copy()
        stepper.run(sample, np.zeros(len(sample)), Rule(), best_path_only=False)
        untrained = stepper.state.losses[sample].sum()
        losses: dict[float, float] = {}
        eta, is_rising, n_wanted = self.calibration_eta, True, self.calibration_candidates
        for _ in range(self.calibration_max_trials):
            stepper.restart()
            losses[eta] = np.nan_to_num(self._descend(stepper, sample, eta, decay), nan=math.inf)
            helps = losses[eta] < untrained
            n_wanted -= int(helps)
            if is_rising and not (helps and n_wanted):
                eta, is_rising, n_wanted = self.calibration_eta, False, self.calibration_candidates
            if not n_wanted:
                break
            eta = eta * self.calibration_rate if is_rising else eta / self.calibration_rate
        stepper.restart()
        usage[:] = old_usage
        return min(losses, key=losses.__getitem__)
