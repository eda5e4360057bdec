"""What the counting taggers share: how often each key has had each label.

Counts add up in any order, so these taggers need no rehearsal, and online equals batch.
"""

from typing import NamedTuple, Self

import numpy as np
from pydantic import PositiveFloat

from pipeline.features import KeyIndex, Words
from pipeline.lattice import UNKNOWN
from pipeline.learners.options import Options
from pipeline.model import Model, State, Table
from pipeline.model.state import array_in
from pipeline.training import EncodedBatch
from pipeline.transaction import Write


class CountOptions(Options):
    max_megabytes: PositiveFloat = 256.0  # for counts; past it, the rarest words are dropped


class Counts(NamedTuple):
    table: Table
    totals: np.ndarray  # the tokens with each label

    @classmethod
    def empty(cls, max_megabytes: float) -> Self:
        return cls(Table(0, max_megabytes), np.zeros(0))

    @classmethod
    def from_state(cls, state: State, n_labels: int, max_megabytes: float) -> Self:
        return cls(Table.from_state(state, n_labels, max_megabytes), counts_in(state, "totals", n_labels))

    def state(self, *, for_tagging: bool) -> State:
        return self.table.state(for_tagging=for_tagging) | {"totals": self.totals}

    def widened(self, n_labels: int) -> "Counts":
        return Counts(self.table.widened(n_labels), np.pad(self.totals, (0, n_labels - len(self.totals))))

    def of(self, keys: np.ndarray) -> np.ndarray:
        """Return a row of label counts for each key."""
        return self.table.weights.take(self.table.index.find(keys), axis=0)[..., : len(self.totals)]

    def with_tokens(self, labels: np.ndarray, amounts: np.ndarray) -> "Counts":
        return Counts(self.table, self.totals + np.bincount(labels, amounts, len(self.totals)))

    def stage(self, keys: np.ndarray, labels: np.ndarray, amounts: np.ndarray) -> list[Write]:
        """Return the writes that add each amount to the count of its key and label."""
        distinct = KeyIndex(room=len(keys))
        places = distinct.add(keys)
        rows = self.table.fetch(distinct.keys)
        np.add.at(rows.weights.ravel(), places * np.int64(self.table.width) + labels, amounts.astype(np.float32))
        rows.usage[:] += np.bincount(places, amounts, len(rows.usage))
        return self.table.stage(rows)


def counts_in(state: State, name: str, *shape: int) -> np.ndarray:
    counts = array_in(state, name, np.float64, *shape)
    if (counts < 0).any():
        raise ValueError(f"{name} is negative")
    return counts


def settled_labels(model: Model | None, batch: EncodedBatch) -> np.ndarray:
    """Return each token's label, or UNKNOWN. An O that may hide a type which is not marked takes the model's guess."""
    gold = batch.gold
    is_partial = (gold.values < 0) & (gold.values != UNKNOWN)
    if not is_partial.any():
        return gold.values
    outside = gold.states.ids["O"]
    guesses = model.best_paths(batch.words) if model else np.full(len(batch.words), outside)
    guesses[gold.agrees[gold.values, guesses] < 0] = outside
    return np.where(is_partial, guesses, gold.values)


def tally(words: Words, gold: np.ndarray, n_labels: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each pair of a word type and a known label, and how often it occurs."""
    known = gold >= 0
    pairs, amounts = np.unique(words.types[known] * np.int64(n_labels) + gold[known], return_counts=True)
    return pairs // n_labels, pairs % n_labels, amounts
