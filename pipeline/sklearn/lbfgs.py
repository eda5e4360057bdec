"""CRFsuite's lbfgs algorithm, and how it goes on from a model."""

from dataclasses import dataclass

import numpy as np

from pipeline.learners.linear.free_weights import FreeWeights
from pipeline.learners.linear.problem import Problem
from pipeline.learners.linear.solvers import (
    WARM_EPOCHS,
    WARM_RATE,
    AdaGrad,
    Solution,
    minimise,
    warm_start,
    with_evidence,
)
from pipeline.model import Rows
from pipeline.sklearn.algorithm import Algorithm
from pipeline.sklearn.temperature import UNLEARNING, held_out_temperature
from pipeline.training import EncodedBatch
from pipeline.training.lbfgs import Search

# For going on from a model; chosen on dev data, for a corpus given in dozens of parts.
LATER_START = AdaGrad(epochs=4, rate=0.75)
DROPOUT = 0.15  # of the rehearsed attributes. The model fits those sentences already, so whole they teach little
KEPT = 0.75  # of AdaGrad's change to a known weight, at c2 = 0. It has seen more remembered sentences than L-BFGS will
HOLD, HOLD_PER_USAGE = 2.0, 0.15  # added to c2 for a known weight


@dataclass(frozen=True, kw_only=True)
class ElasticNet(Algorithm):
    """Minimises loss + c1 |w| + c2 w² by L-BFGS, starting from a few epochs of AdaGrad.

    A weight that was learnt before has only an L2 penalty, on its change: an L1 penalty would pin it where it is.
    """

    search: Search
    c1: float
    c2: float

    def solve(self, problem: Problem, rows: Rows, batch: EncodedBatch) -> Solution:
        old_usage = rows.usage.copy()
        is_new = not old_usage.any()
        free = FreeWeights(problem, rows.weights, self.choice)
        free.problem = _with_dropout(free.problem, batch)
        change = warm_start(free, rows, batch, AdaGrad(WARM_EPOCHS, WARM_RATE) if is_new else LATER_START)

        is_known = free.before != 0
        kept = change * is_known * (KEPT / (1 + self.c2))
        free.keep(kept)
        change -= kept
        l1 = np.float32(self.c1) * ~is_known
        l2 = self.c2 + (HOLD + HOLD_PER_USAGE * old_usage[free.rows]) * is_known
        if self.is_later_call:
            l2 = l2 + _hold_for_large_values(free, old_usage)
        losses = []
        for iterate in minimise(free, np.sort(batch.epoch()), change, l1, l2, self.search):
            change = iterate.x
            losses.append(iterate.value / len(problem.gold))
            if self.on_iteration:
                free.set_unscaled(change)
                self.on_iteration(iterate, rows)
        if self.on_temperature and is_new and self.search.max_iterations > UNLEARNING.max_iterations:
            self.on_temperature(*held_out_temperature(free, change, self.c1, self.c2))
        free.set_unscaled(change)
        return Solution(with_evidence(rows, old_usage, batch), losses)


def _hold_for_large_values(free: FreeWeights, usage: np.ndarray) -> np.ndarray:
    """Return the further L2 penalty on attributes with values beyond ±1. It is 0 for the others.

    Usage is counted on scaled values, but a penalty is for the values as given, so it needs the scale's square.
    Weights of 0 are held too, or such an attribute would be the cheapest way to raise a new label on every token.
    """
    hold: np.ndarray = HOLD_PER_USAGE * usage[free.rows] * (np.square(free.scales, dtype=float) - 1)
    return hold


def _with_dropout(problem: Problem, batch: EncodedBatch) -> Problem:
    first = problem.features.starts[problem.starts[batch.n_new]]
    values = problem.features.values.copy()
    values[first:] *= batch.rng.random(len(values) - first, np.float32) >= DROPOUT
    return problem._replace(features=problem.features._replace(values=values))
