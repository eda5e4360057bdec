"""Training a pruned model on a copy of just the rows that a batch uses."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pipeline.features import KeyIndex
from pipeline.learners.linear.featuriser import Featuriser
from pipeline.learners.linear.model import Chain, LinearModel
from pipeline.learners.linear.pruned.kernels.epoch import Problem, Settings, buffers_for, run_epoch
from pipeline.learners.linear.pruned.kernels.rows import Growing
from pipeline.learners.linear.pruned.model import PrunedModel
from pipeline.learners.linear.pruned.parts import MAX_PARTS_OF_TAG, Parts
from pipeline.learners.linear.pruned.table import Changed, SparseTable
from pipeline.learners.linear.solvers import NEGLIGIBLE, AdaGrad
from pipeline.model import State, Tagset
from pipeline.model.model import kept_temperature, temperature_in
from pipeline.model.rows import require_finite
from pipeline.model.state import value_in
from pipeline.training import EncodedBatch, Learner, Trained


class Tuning(NamedTuple):
    """How the options' rate and margin are applied. All were chosen on dev data."""

    rate: float  # as a multiple of the option
    chain_rate: float  # likewise, for transitions
    damping: float  # when strong, a rare feature moves little faster than a common one
    settled_epochs: int  # see `Settings`
    beam: float
    stretch: float  # as in `LinearLearner`


FOR_TAGS, FOR_SPANS = Tuning(2.0, 0.4, 100.0, 2, 5.0, 0.14), Tuning(2.5, 0.7, 100.0, 1, 4.0, 0.3)
# A large set of plain tags is mostly inflection, which endings show and which words well to the left govern.
TAG_TEMPLATES = [
    *("spelling", "form", "shape", "shape suffix2"),
    *(f"prefix{n}" for n in range(2, 7)),
    *(f"suffix{n}" for n in range(1, 7)),
    "|".join(f"infix{n}" for n in range(1, 6)),
    *("form@-2", "form@-1", "form@1", "form@2", "suffix3@-1", "suffix3@1"),
    *("form@-3|form@-4|form@-5", "prefix4@-1|prefix4@-2|prefix4@-3"),
    *("shape@-1 shape shape@1", "prefix4@-1 prefix4", "prefix4 prefix4@1"),
    *("suffix2@-1 suffix2", "suffix2 suffix2@1"),
]
DECAYING = 0.6  # the share of steps over which the rates fall to 0
LARGE_BATCH_TOKENS, HUGE_BATCH_TOKENS = 40_000, 120_000
PART_TOKENS_PER_MEGABYTE, LEAST_PART_TOKENS = 700, 300
CELLS_PER_FEATURE = 64  # room for each feature of each token: far more than is used, and only that is ever touched


@dataclass
class PrunedLearner(Learner):
    """What `LinearLearner` becomes for a large tag set. It goes on from a dense model as well as from a pruned one."""

    featuriser: Featuriser
    chain: Chain
    solver: AdaGrad
    margin: float
    max_megabytes: float

    def part_tokens(self, tagset: Tagset) -> int:
        return max(int(self.max_megabytes * PART_TOKENS_PER_MEGABYTE), LEAST_PART_TOKENS)

    def train(self, model: LinearModel | None, batch: EncodedBatch) -> Trained:
        featuriser = model.featuriser if model else self._new_featuriser(batch.tagset)
        parts, table = self._parts_and_table(model, batch.tagset)
        changed, losses = self._solve(table, parts, featuriser, batch)
        temperature = kept_temperature(model, 1 + self.margin * _tuning(batch).stretch)
        trained = PrunedModel(batch.tagset, temperature, featuriser, self.chain, table, parts)
        return Trained(trained, table.stage(changed, parts.width), losses, [self.solver.rate] * len(losses))

    def restore(self, tagset: Tagset, state: State) -> PrunedModel:
        names = value_in(state, "parts", list[list[str]])
        if len(names) != len(tagset.states) or max(map(len, names)) > MAX_PARTS_OF_TAG:
            raise ValueError("parts does not fit the labels")
        parts = Parts(tagset.states, names)
        table = SparseTable.from_state(state, parts.width, self.max_megabytes)
        return PrunedModel(tagset, temperature_in(state), self.featuriser.restored(state), self.chain, table, parts)

    def _new_featuriser(self, tagset: Tagset) -> Featuriser:
        if tagset.labels.has_spans:
            return self.featuriser
        return self.featuriser.restored({"templates": self.featuriser.state()["templates"] | {"words": TAG_TEMPLATES}})

    def _parts_and_table(self, model: LinearModel | None, tagset: Tagset) -> tuple[Parts, SparseTable]:
        if isinstance(model, PrunedModel):
            return model.parts if model.tagset is tagset else Parts(tagset.states, model.parts.names), model.table
        parts = Parts(tagset.states)
        if model is None:
            return parts, SparseTable(self.max_megabytes)
        return parts, SparseTable.from_dense(model.table, parts.own_columns, parts.width)

    def _solve(
        self, table: SparseTable, parts: Parts, featuriser: Featuriser, batch: EncodedBatch
    ) -> tuple[Changed, list[float]]:
        """Return the rows that this batch changes, and each epoch's loss per token."""
        keys, problem = self._build_problem(parts, featuriser, batch)
        rows = table.fetch(keys, parts.width, CELLS_PER_FEATURE * len(problem.features.rows))
        before = rows.squares.copy()
        losses = self._descend(problem, rows, parts, batch, _n_epochs(self.solver.epochs, batch, len(table)))
        moved = np.flatnonzero(rows.squares != before)
        return Changed(keys[moved - 1], rows.squares[moved], rows.cells, moved, self.solver.rate * NEGLIGIBLE), losses

    def _build_problem(self, parts: Parts, featuriser: Featuriser, batch: EncodedBatch) -> tuple[np.ndarray, Problem]:
        """Return the keys of rows 1 onwards, and the batch in terms of those rows."""
        words, gold = batch.words, batch.gold.values.astype(np.int32)
        index = KeyIndex(room=min(16 * len(words), 3 * len(words) + 2**15))
        features = featuriser.features(words, index)
        chain_rows = index.add(parts.chain_keys(self.chain))
        is_partial = gold < 0
        kinds, kind_of = np.unique(gold[is_partial], return_inverse=True)
        gold[is_partial] = kind_of - len(kinds)
        agrees = batch.gold.agreeing(kinds) == 0
        settled_for = np.zeros(len(words), np.uint8)
        return index.keys, Problem(words.starts, gold, agrees, features, chain_rows, parts.tags, settled_for)

    def _descend(
        self, problem: Problem, rows: Growing, parts: Parts, batch: EncodedBatch, n_epochs: int
    ) -> list[float]:
        """Train the rows. The rates end by falling to zero, which does what averaging would with no second array."""
        solver, lengths = self.solver, np.diff(problem.starts)
        buffers, losses = buffers_for(problem, parts.scratch()), np.zeros(len(lengths))
        tuning, orders = _tuning(batch), batch.epochs(n_epochs)
        settings = Settings(
            rate=solver.rate * tuning.rate,
            chain_rate=solver.rate * tuning.chain_rate,
            damping=tuning.damping,
            margin=self.margin,
            settled_epochs=tuning.settled_epochs,
            beam=tuning.beam,
            best_path_only=solver.best_path_only,
            n_decaying=DECAYING * orders.size,
        )
        curve = []
        for epoch, order in enumerate(orders):
            run_epoch(order, orders[epoch:].size, problem, rows, settings, buffers, losses)
            curve.append(losses[order].sum() / lengths[order].sum())
        require_finite(rows.cells.weights[: rows.n_used[0]].sum())
        return curve


def _tuning(batch: EncodedBatch) -> Tuning:
    return FOR_SPANS if batch.tagset.labels.has_spans else FOR_TAGS


def _n_epochs(epochs: int, batch: EncodedBatch, n_known_features: int) -> int:
    """A large batch of plain tags needs fewer epochs, and a huge one fewer still if the model is large already."""
    n_tokens = batch.words.starts[batch.n_new]
    if batch.tagset.labels.has_spans or n_tokens <= LARGE_BATCH_TOKENS:
        return epochs
    is_top_up = n_known_features >= n_tokens > HUGE_BATCH_TOKENS
    return math.ceil(epochs / 3 if is_top_up else 2 * epochs / 3)
