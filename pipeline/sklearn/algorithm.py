"""What the estimator's five solvers have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from pipeline.learners.linear.free_weights import FeatureChoice
from pipeline.learners.linear.problem import Problem
from pipeline.learners.linear.solvers import Solution
from pipeline.model import Rows
from pipeline.training import EncodedBatch
from pipeline.training.lbfgs import Iterate


@dataclass(frozen=True, kw_only=True)
class Algorithm(ABC):
    choice: FeatureChoice
    is_later_call: bool = False  # false for every part of a first call
    on_iteration: Callable[[Iterate, Rows], None] | None = None
    on_temperature: Callable[[float, int], None] | None = None  # asks a new model for `held_out_temperature`

    @abstractmethod
    def solve(self, problem: Problem, rows: Rows, batch: EncodedBatch) -> Solution:
        """Train the rows in place."""
