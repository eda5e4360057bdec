"""An experiment as a grid of steps, each of which is one call to a tagger's `learn_many`."""

from itertools import product
from typing import NamedTuple

from pipeline.experiment.config import Experiment

# Short streams get extra points for the forecast, by halving the first batch. With fewer steps than
# these that batch is too large for them to be cheap; with more, they are not needed.
SHORT_STREAM = range(3, 8)
HALVINGS = 3
SMALLEST_EXTRA = 16


class Step(NamedTuple):
    """`number` counts from 1. Below zero it is an extra point: -k is the first batch halved k times."""

    learner: str
    regime: str
    order: str
    seed: int
    number: int

    @property
    def is_chained(self) -> bool:
        """Whether each step of this run needs the one before: its tagger, or its choice of sentences."""
        return self.regime == "online" or self.order == "active"

    def at(self, number: int) -> "Step":
        return self._replace(number=number)

    def size(self, sizes: list[int]) -> int:
        return sizes[self.number - 1] if self.number > 0 else sizes[0] >> -self.number


def plan_steps(experiment: Experiment, sizes: list[int]) -> list[Step]:
    stream = experiment.stream
    orders = [stream.fixed_order, "active"] if stream.order == "active" else [stream.fixed_order]
    wants_extras = experiment.forecast.extra_points and len(sizes) in SHORT_STREAM
    extras = [-k for k in range(HALVINGS, 0, -1) if wants_extras and sizes[0] >> k >= SMALLEST_EXTRA]
    steps: list[tuple[str, str, str, int, int]] = []
    for learner in experiment.learners:
        seeds = learner.seeds or experiment.seeds
        for regime in experiment.regimes if learner.can_continue else ["batch"]:
            stride = learner.retrain_every if regime == "batch" else 1
            numbers = sorted(range(len(sizes), 0, -stride))  # the last step is always among them
            steps += product([learner.name], [regime], orders, seeds, numbers)
        steps += product([learner.name], ["batch"], orders[:1], seeds, extras)
    return [Step(*step) for step in steps]
