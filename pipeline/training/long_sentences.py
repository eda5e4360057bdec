"""Cutting very long sentences for training. A learner that takes one step for each would take too few."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from pipeline.corpus.sentence import columns_of, with_columns
from pipeline.features import Words
from pipeline.model import Gold
from pipeline.training.batch import EncodedBatch

LONGEST_WHOLE, PIECE_TOKENS = 300, 50


def with_long_sentences_cut(batch: EncodedBatch) -> EncodedBatch:
    """Return the same tokens and labels, with each long sentence in pieces. No span is cut."""
    words = batch.words
    if len(words) <= LONGEST_WHOLE or np.diff(words.starts).max() <= LONGEST_WHOLE:
        return batch
    places = _places_to_cut(batch.gold)
    pieces, n_new = [], 0
    for i, (start, stop) in enumerate(pairwise(words.starts.tolist())):
        tokens = words.sentences[i]
        if len(tokens) <= LONGEST_WHOLE:
            pieces.append(tokens)
        else:
            cuts = places[np.searchsorted(places, range(start + PIECE_TOKENS, stop, PIECE_TOKENS))]
            for first, after in pairwise([0, *(np.unique(cuts[cuts < stop]) - start).tolist(), len(tokens)]):
                columns = [column[first:after] for column in columns_of(tokens)]
                pieces.append(with_columns(list(tokens[first:after]), columns))
        if i < batch.n_new:
            n_new = len(pieces)
    pieces_per_remembered = (len(pieces) - n_new) / max(len(words.sentences) - batch.n_new, 1)
    n_rehearsed = round(batch.n_rehearsed * pieces_per_remembered)
    return replace(batch, words=Words(pieces), n_new=n_new, n_rehearsed=n_rehearsed)


def _places_to_cut(gold: Gold) -> np.ndarray:
    """Return the tokens that may open a sentence and follow one that may close one, and then the number of tokens."""
    values, value_of = np.unique(gold.values, return_inverse=True)
    agrees = gold.agreeing(values) == 0
    may_open, may_close = ((agrees & (ends == 0)).any(axis=1) for ends in (gold.states.first, gold.states.last))
    return np.flatnonzero(np.r_[False, may_close[value_of[:-1]] & may_open[value_of[1:]], True])
