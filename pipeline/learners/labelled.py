"""Best labels and spans with their confidences, as arrays. Long texts have too many to take one by one."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pipeline.corpus.schemes import join_label, split_label
from pipeline.corpus.sentence import Sentences
from pipeline.features import Words
from pipeline.lattice import Lattice
from pipeline.model import Model
from pipeline.model.blocks import by_block
from pipeline.model.states import States

CACHED_FLOATS = 2**18  # the probabilities of pairs are worked out for few enough tokens to stay in the cache


class Labelled(NamedTuple):
    """Sentences laid end to end. The first three arrays have an entry for each token, the others for each span."""

    labels: np.ndarray
    confidences: np.ndarray
    opens_span: np.ndarray
    span_lengths: np.ndarray
    span_confidences: np.ndarray

    @classmethod
    def outside(cls, n_tokens: int) -> "Labelled":
        """Return the answer of a model that has learnt nothing."""
        return cls(np.zeros(n_tokens, int), np.ones(n_tokens), np.zeros(n_tokens, bool), np.zeros(0, int), np.zeros(0))


def label(model: Model, sentences: Sentences) -> Labelled:
    """Return what `predict_with_confidence` does, for at least one sentence."""
    floats, if_empty = model.floats_per_token(with_pairs=False), partial(Labelled.outside, 0)
    blocks = by_block(sentences, lambda words, _: [_label_block(model, words)], if_empty, floats_per_token=floats)
    return Labelled(*map(np.concatenate, zip(*blocks, strict=True)))


def _label_block(model: Model, words: Words) -> Labelled:
    states = model.tagset.states
    lattice = model.lattice(words)
    paths = model.best_paths(words, None, lattice)
    is_small = len(words) * model.floats_per_token(with_pairs=True) <= CACHED_FLOATS
    posterior = model.posterior(lattice, words, per_token=is_small and states.has_spans)
    marginals = posterior.marginals
    labels = states.label_of[paths]
    if not states.has_spans:
        return Labelled.outside(len(paths))._replace(labels=labels, confidences=_of_labels(states, labels, marginals))

    is_inner = states.first[paths] < 0  # paths are legal, so these go on with the span before them
    is_in_span = paths != states.ids["O"]
    opens_span = is_in_span & ~is_inner
    firsts = np.flatnonzero(opens_span)
    stops = np.flatnonzero(is_in_span & ~np.append(is_inner[1:], False)) + 1
    segments = np.stack([firsts, stops, paths[stops - 1]], axis=1)
    can_go_on = np.zeros(len(firsts), bool)
    if states.scheme == "IOB2":  # whose labels for a span are also how a longer one begins
        can_go_on = lattice.starts[np.searchsorted(lattice.starts, stops)] != stops
        longer = np.stack([firsts, stops + 1, _inner_states(states)[paths[firsts]]], axis=1)
        segments = np.concatenate([segments, longer[can_go_on]])
    if is_small:
        of_segments = lattice.segment_probabilities(posterior, paths, segments)
    else:
        of_segments = _segment_probabilities(model, lattice, paths, marginals, segments)
    chances = of_segments[: len(firsts)]
    chances[can_go_on] -= of_segments[len(firsts) :]
    return Labelled(labels, _of_labels(states, labels, marginals), opens_span, stops - firsts, chances.clip(0, 1))


def _inner_states(states: States) -> np.ndarray:
    """Return, for each state, the one that goes on with a span of its type."""
    return np.array([states.ids.get(join_label("I", split_label(state)[1]), 0) for state in states])


def _of_labels(states: States, labels: np.ndarray, marginals: np.ndarray) -> np.ndarray:
    """Return each token's probability of its own label, whose one or two states are neighbours."""
    tokens, all_labels = np.arange(len(labels)), np.arange(states.label_of[-1] + 1)
    first = np.searchsorted(states.label_of, all_labels)[labels]
    last = np.searchsorted(states.label_of, all_labels, "right")[labels] - 1
    return (marginals[tokens, first] + marginals[tokens, last] * (first < last)).clip(0, 1)


def _segment_probabilities(
    model: Model, lattice: Lattice, paths: np.ndarray, marginals: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """Return what `Lattice.segment_probabilities` does, with no posterior of pairs for every token.

    For one token that is a marginal. Longer segments need the marginals of pairs of states, which are costly, so
    they are worked out only for the sentences that hold such a segment, a few sentences at a time.
    """
    firsts, stops, last_states = wanted.T
    chances = marginals[firsts, last_states].astype(float)
    long = np.flatnonzero(stops - firsts > 1)
    long = long[np.argsort(firsts[long], kind="stable")]
    sentences, sentence_of = np.unique(np.searchsorted(lattice.starts, firsts[long], "right") - 1, return_inverse=True)
    starts = np.concatenate([[0], np.cumsum(lattice.lengths[sentences])])  # once they are laid end to end
    shifts = lattice.starts[sentences] - starts[:-1]
    tokens = np.arange(starts[-1]) + np.repeat(shifts, np.diff(starts))
    segments = np.stack([firsts[long] - shifts[sentence_of], stops[long] - shifts[sentence_of], last_states[long]], 1)

    part_numbers = starts[:-1] * model.floats_per_token(with_pairs=True) // CACHED_FLOATS
    bounds = np.append(np.unique(part_numbers, return_index=True)[1], len(sentences))
    segment_bounds = np.searchsorted(sentence_of, bounds)
    for (first, after), (a, b) in zip(pairwise(bounds.tolist()), pairwise(segment_bounds.tolist()), strict=True):
        start, own = starts[first], tokens[starts[first] : starts[after]]
        part = lattice.part(own, starts[first : after + 1] - start).tempered(model.temperature)
        posterior = part.posterior(per_token=True)
        chances[long[a:b]] = part.segment_probabilities(posterior, paths[own], segments[a:b] - (start, start, 0))
    return chances
