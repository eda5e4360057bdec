"""Training a linear model on a copy of just the rows that a batch uses, so that the model's size costs nothing."""

from dataclasses import dataclass

import numpy as np

from pipeline.compiled.lanes import padded
from pipeline.features import KeyIndex
from pipeline.learners.linear.averaging import offsets_in, solve_averaged
from pipeline.learners.linear.featuriser import Featuriser, WordFeaturiser
from pipeline.learners.linear.model import Chain, LinearModel
from pipeline.learners.linear.problem import Problem, build_problem
from pipeline.learners.linear.pruned.learner import PrunedLearner
from pipeline.learners.linear.pruned.model import PrunedModel
from pipeline.learners.linear.solvers import AdaGrad, Solver
from pipeline.model import Rows, State, Table, Tagset
from pipeline.model.model import kept_temperature, temperature_in
from pipeline.model.sums import Features
from pipeline.training import EncodedBatch, Learner, Trained
from pipeline.training.long_sentences import with_long_sentences_cut

# How far each unit of margin stretches the scores. Both were chosen on dev data.
SPAN_STRETCH, TAG_STRETCH = 0.28, 0.1
MAX_EXACT_LABELS = 100
LEAST_PART_TOKENS = 20_000
ROWS_PER_TOKEN = 4  # about how many distinct features a large batch has for each token


@dataclass
class LinearLearner(Learner):
    """`featuriser` is for a new model. One that exists keeps the features that it was trained with."""

    featuriser: Featuriser
    chain: Chain
    solver: Solver
    margin: float
    max_megabytes: float
    marks_ends: bool = True
    rehearsal_pool: int = 4
    rehearses_one_in: int = 8
    miss_cost: float = 1.0  # see `build_problem`

    def part_tokens(self, tagset: Tagset) -> int:
        if pruned := self._pruned(tagset):
            return pruned.part_tokens(tagset)
        token_bytes = ROWS_PER_TOKEN * 4 * padded(len(tagset.states))
        within_cap = max(int(self.max_megabytes * 2**20) // token_bytes, LEAST_PART_TOKENS)
        return min(super().part_tokens(tagset), within_cap)

    def train(self, model: LinearModel | None, batch: EncodedBatch) -> Trained:
        if isinstance(self.solver, AdaGrad):
            batch = with_long_sentences_cut(batch)
        if pruned := self._pruned(batch.tagset, is_pruned=isinstance(model, PrunedModel)):
            return pruned.train(model, batch)
        featuriser = model.featuriser if model else self.featuriser
        n_states = len(batch.tagset.states)
        keys, problem = self._build_problem(featuriser, batch, n_states)
        table, rows = self._table_and_rows(model, keys, n_states)
        if not model and len(keys) > table.max_rows and isinstance(self.solver, AdaGrad):
            # The weights that fit the cap would lean on those that do not, so a trial run picks the features.
            usage = self.solver.solve(problem, rows, batch).rows.usage
            problem, rows = _with_most_used(problem, usage, table.max_rows), table.fetch(keys)
        if model and isinstance(self.solver, AdaGrad):
            solution, offsets, writes = solve_averaged(self.solver, problem, rows, batch, model)
        else:
            solution, offsets, writes = self.solver.solve(problem, rows, batch), None, []
        del problem  # to free its features before the table grows
        stretch = SPAN_STRETCH if batch.tagset.labels.has_spans else TAG_STRETCH
        temperature = kept_temperature(model, 1 + self.margin * stretch)
        trained = LinearModel(batch.tagset, temperature, featuriser, self.chain, table, offsets=offsets)
        return Trained(trained, [*table.stage(solution.rows), *writes], solution.losses, solution.rates)

    def weaken(self, model: LinearModel, share: float) -> None:
        model.table.weights[:] *= share
        if model.offsets:
            model.offsets.weights[:] *= share

    def restore(self, tagset: Tagset, state: State) -> LinearModel:
        if "parts" in state and (pruned := self._pruned(tagset, is_pruned=True)):  # a dense one changes as it learns
            return pruned.restore(tagset, state)
        table = Table.from_state(state, len(tagset.states), self.max_megabytes)
        featuriser, offsets = self.featuriser.restored(state), offsets_in(state, table)
        return LinearModel(tagset, temperature_in(state), featuriser, self.chain, table, offsets=offsets)

    def _table_and_rows(self, model: LinearModel | None, keys: np.ndarray, n_states: int) -> tuple[Table, Rows]:
        """Return the next model's table, and its rows for these keys."""
        if model is None:
            return Table.with_new_rows(keys, n_states, self.max_megabytes)
        table = model.table.widened(n_states)
        return table, table.fetch(keys)

    def _build_problem(self, featuriser: Featuriser, batch: EncodedBatch, n_states: int) -> tuple[np.ndarray, Problem]:
        """Return the keys of rows 1 onwards, and the batch in terms of those rows."""
        words, n_tokens = batch.words, len(batch.gold.values)
        index = KeyIndex(room=min(48 * n_tokens, 3 * n_tokens + 2**15))  # a small batch repeats fewer features
        features = featuriser.features(words, index)
        word_rows = None
        if self.chain.word_transitions:
            word_rows = index.add(self.chain.word_keys(words, n_states))[words.types]
        chain_rows = index.add(self.chain.keys(n_states))
        costs = self.margin, self.miss_cost
        return index.keys, build_problem(words.starts, batch.gold, features, chain_rows, word_rows, *costs)

    def _pruned(self, tagset: Tagset, *, is_pruned: bool = False) -> PrunedLearner | None:
        """Return the learner for a large tag set or a model that `is_pruned` already, if these settings have one."""
        is_simple = self.chain.order < 2 and not self.chain.word_transitions
        is_large = is_pruned or len(tagset.labels) > MAX_EXACT_LABELS
        if is_large and is_simple and isinstance(self.solver, AdaGrad) and isinstance(self.featuriser, WordFeaturiser):
            return PrunedLearner(self.featuriser, self.chain, self.solver, self.margin, self.max_megabytes)
        return None


def _with_most_used(problem: Problem, usage: np.ndarray, n_rows: int) -> Problem:
    """Return the problem with only the features that are among the `n_rows` most used rows."""
    starts, rows, _ = problem.features
    is_chosen = np.zeros(len(usage), bool)
    is_chosen[np.argsort(-usage, kind="stable")[:n_rows]] = True
    kept = np.flatnonzero(is_chosen[rows])
    return problem._replace(features=Features(np.searchsorted(kept, starts), rows[kept]))
