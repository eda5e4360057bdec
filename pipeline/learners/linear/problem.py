"""From labelled sentences and their features to the arrays that the training kernel reads."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pipeline.features import join_keys, key_of
from pipeline.lattice import pad
from pipeline.learners.states import States
from pipeline.learners.table import NO_VALUES


class Features(NamedTuple):
    """A sparse (tokens, rows) matrix in CSR form."""

    starts: np.ndarray
    rows: np.ndarray
    values: np.ndarray = NO_VALUES  # empty if all are 1


class Problem(NamedTuple):
    """Labelled sentences as rows of a weight matrix. Gold values, some of them negative, are as in `States`."""

    starts: np.ndarray  # (sentences + 1,) into tokens
    gold: np.ndarray  # (tokens,)
    features: Features
    chain_rows: np.ndarray  # (contexts, labels, order): the rows that score what follows each state
    word_rows: np.ndarray  # (tokens or none, labels): a further such row at each token
    follows: np.ndarray  # (labels, width): 0, or -inf for a forbidden transition
    ends: np.ndarray  # (2, width): likewise for the first and the last label
    agrees: np.ndarray  # (gold values, width): likewise for a label that contradicts the gold value
    margins: np.ndarray  # (gold values, width): what each mistake must lose by; -inf in the padding


@lru_cache(maxsize=4)
def chain_keys(n_labels: int, order: int) -> np.ndarray:
    """Return (contexts, labels, order) keys: of the previous label, and at order 2, of the previous pair."""
    previous = join_keys(np.full((1, n_labels), key_of("previous label"), np.uint64), np.arange(n_labels))
    if order < 2:
        return previous[:, :, None][:, :, :order]
    # "Before the sentence" is the last context, but its key must not change when labels are added.
    pairs = join_keys(previous, np.roll(np.arange(n_labels + 1), -1)[:, None])
    return np.stack(np.broadcast_arrays(previous, pairs), axis=-1)


def pose(
    states: States,
    starts: np.ndarray,
    gold: np.ndarray,
    features: Features,
    chain_rows: np.ndarray,
    word_rows: np.ndarray | None = None,
    margin: float = 0.0,
) -> Problem:
    """With no rows for transitions, each token is classified alone, so no sequence is illegal either."""
    n = len(states)
    follows, ends = states.follows, np.stack([states.first, states.last])
    if not chain_rows.size:
        follows, ends = np.zeros((n, n)), np.zeros((2, n))
    word_rows = np.zeros((0, n), np.int32) if word_rows is None else word_rows
    tables = (pad(table, n) for table in (follows, ends, states.agrees, margin * (states.agrees < 0)))
    return Problem(starts, gold.astype(np.int32), features, chain_rows, word_rows, *tables)
