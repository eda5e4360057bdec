"""Averaging the weights of frequent features across updates.

A small update pulls a frequent feature towards its own few sentences. So the model tags with a running average, and
training goes on from where it had got to. The difference between the two is the feature's offset.
A rare feature has none: it needs all that its last update taught.
"""

import numpy as np

from pipeline.compiled import kernel
from pipeline.compiled.lanes import LANES, load, store
from pipeline.learners.linear.model import LinearModel
from pipeline.learners.linear.problem import Problem
from pipeline.learners.linear.solvers import Solution, Solver
from pipeline.model import Rows, Table
from pipeline.model.state import State, part_of
from pipeline.training import EncodedBatch
from pipeline.transaction import Write

LEAST_USAGE = 50  # of a frequent feature. About one feature in fifty has this much
RECENCY = 2.5  # an update's weight in the average, over its share of the feature's usage
ROOM = 1 / 16  # for offsets, as a share of that for weights


def solve_averaged(
    solver: Solver, problem: Problem, rows: Rows, batch: EncodedBatch, model: LinearModel
) -> tuple[Solution, Table, list[Write]]:
    """Train a model's rows. Return them as averages, then the next model's offsets and the writes to those."""
    width = rows.weights.shape[1]
    offsets = model.offsets.widened(width) if model.offsets else Table(width, ROOM * model.table.max_megabytes)
    [frequent] = (rows.usage[1:] > LEAST_USAGE).nonzero()
    own = offsets.fetch(rows.keys.take(frequent))
    _add_offsets(rows.weights, rows.usage, frequent, own.weights, own.usage)
    solution = solver.solve(problem, rows, batch)
    _take_offsets(
        solution.rows.weights, solution.rows.usage, frequent, own.weights, own.usage, len(model.tagset.states)
    )
    return solution, offsets, offsets.stage(own)


@kernel
def _add_offsets(
    weights: np.ndarray, usage: np.ndarray, frequent: np.ndarray, offsets: np.ndarray, own_usage: np.ndarray
) -> None:
    """Add the offsets to the averages. Leave in their place those averages, and their usage."""
    for i in range(len(frequent)):
        row = frequent[i] + 1
        own_usage[i + 1] = usage[row]
        for c in range(0, weights.shape[1], LANES):
            average = load(weights, (row, c))
            store(weights, (row, c), average + load(offsets, (i + 1, c)))
            store(offsets, (i + 1, c), average)


@kernel
def _take_offsets(
    weights: np.ndarray,
    usage: np.ndarray,
    frequent: np.ndarray,
    offsets: np.ndarray,
    own_usage: np.ndarray,
    n_old_states: int,
) -> None:
    """Given what `_add_offsets` left, part the trained weights into new averages and new offsets."""
    for i in range(len(frequent)):
        row = frequent[i] + 1
        share = 1 - own_usage[i + 1] / max(usage[row], own_usage[i + 1])
        lag = np.float32(max(1 - RECENCY * share, 0))
        own_usage[i + 1] = usage[row]  # 0 for a row that has not moved, which neither table then stores
        for c in range(weights.shape[1]):
            # An average would hold a new label back.
            offsets[i + 1, c] = (weights[row, c] - offsets[i + 1, c]) * lag if c < n_old_states else 0
            weights[row, c] -= offsets[i + 1, c]


def offsets_in(state: State, table: Table) -> Table | None:
    """Return the offsets that were saved with a table, if any were."""
    own = part_of(state, "offsets.")
    return Table.from_state(own, table.width, ROOM * table.max_megabytes) if own else None
