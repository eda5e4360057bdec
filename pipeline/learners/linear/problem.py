"""From labelled sentences and their features to the arrays that the training kernel reads."""

from typing import NamedTuple

import numpy as np

from pipeline.compiled.lanes import aligned_zeros, padded
from pipeline.corpus.schemes import split_label
from pipeline.lattice import pad
from pipeline.model import Gold, LabelSet
from pipeline.model.sums import Features

# What is learnt of B-LOC says something of I-LOC, which has its type, and of B-PER, which has its place in a span.
SHARED_BY_TYPE, SHARED_BY_PLACE, UNSHARED = 0.15, 0.2, 0.8


class Problem(NamedTuple):
    """Labelled sentences as rows of a weight matrix. Gold values, some of them negative, are as in `Gold`."""

    starts: np.ndarray  # (sentences + 1,) into tokens
    gold: np.ndarray  # (tokens,)
    features: Features
    chain_rows: np.ndarray  # (contexts, labels, order): the rows that score what follows each state
    word_rows: np.ndarray  # (tokens or none, labels): a further such row at each token
    follows: np.ndarray  # (labels, width): 0, or -inf for a forbidden transition
    ends: np.ndarray  # (2, width): likewise for the first and the last label
    agrees: np.ndarray  # (gold values, width): likewise for a label that contradicts the gold value
    margins: np.ndarray  # (gold values, width): what each mistake must lose by; -inf in the padding
    sharing: np.ndarray  # (labels or none, width): how much a step for one label may move each other one


def build_problem(
    starts: np.ndarray,
    gold: Gold,
    features: Features,
    chain_rows: np.ndarray,
    word_rows: np.ndarray | None,
    margin: float,
    miss_cost: float = 1.0,
) -> Problem:
    """With no rows for transitions, each token is classified alone, so no sequence is illegal either.

    To call a token of a span `O` must lose by `miss_cost` times the margin.
    """
    word_rows = np.zeros((0, len(gold.states)), np.int32) if word_rows is None else word_rows
    tables = _score_tables(gold, chain_rows.size > 0, margin, miss_cost)
    return Problem(starts, gold.values.astype(np.int32, copy=False), features, chain_rows, word_rows, *tables)


def _score_tables(gold: Gold, is_chain: bool, margin: float, miss_cost: float) -> tuple[np.ndarray, ...]:
    """Return a problem's fields from `follows` on. Most updates have those of the one before."""
    states, settings = gold.states, (is_chain, margin, miss_cost, gold.hidden.tobytes())
    last_settings, tables = states.training_tables
    if settings == last_settings:
        return tables
    n = len(states)
    follows = states.follows if is_chain else np.zeros((n, n))
    ends = np.stack([states.first, states.last]) if is_chain else np.zeros((2, n))
    margins = margin * (gold.agrees < 0)
    if states.has_spans:
        margins[:, states.ids["O"]] *= miss_cost
    tables = (*(pad(table, n) for table in (follows, ends, gold.agrees, margins)), _sharing(states))
    states.training_tables = settings, tables
    return tables


def _sharing(states: LabelSet) -> np.ndarray:
    """Stepping by this matrix is the same as giving each type and each place its own weights, at no cost in tagging."""
    n = len(states)
    sharing = aligned_zeros(n if states.has_spans else 0, padded(n))
    if states.has_spans:
        places, types = np.array([split_label(state) for state in states]).T
        of_types, of_places = SHARED_BY_TYPE * (types[:, None] == types), SHARED_BY_PLACE * (places[:, None] == places)
        sharing[:, :n] = UNSHARED * np.eye(n) + of_types + of_places
        sharing[states.ids["O"], states.ids["O"]] = 1
    return sharing
