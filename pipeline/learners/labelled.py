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

CACHED_FLOATS = 2**18  # the probabilities of pairs are worked out for few enough tokens to stay in the cache


class Labelled(NamedTuple):
    """Sentences laid end to end. The first three arrays have an entry for each token, the others for each span."""

    labels: np.ndarray
    confidences: np.ndarray
    opens_span: np.ndarray
    span_lengths: np.ndarray
    span_confidences: np.ndarray

    @classmethod
    def without_spans(cls, labels: np.ndarray, confidences: np.ndarray) -> "Labelled":
        return cls(labels, confidences, np.zeros(len(labels), bool), np.zeros(0, int), np.zeros(0))

    @classmethod
    def joined(cls, parts: list["Labelled"]) -> "Labelled":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))


def label(model: Model, sentences: Sentences) -> Labelled:
    """Return what `predict_with_confidence` does, for at least one sentence."""
    floats = model.floats_per_token(with_pairs=False)
    nothing = partial(Labelled.without_spans, np.zeros(0, int), np.zeros(0))
    return Labelled.joined(by_block(sentences, lambda words, _: _parts(model, words), nothing, floats_per_token=floats))


def _parts(model: Model, words: Words) -> list[Labelled]:
    lattice = model.lattice(words)
    paths = model.best_paths(words, None, lattice)
    if not model.tagset.states.has_spans:
        marginals = model.posterior(lattice, words).marginals
        return [Labelled.without_spans(*_labels_and_confidences(model, paths, marginals))]
    part_numbers = words.starts[:-1] * model.floats_per_token(with_pairs=True) // CACHED_FLOATS
    bounds = [0, *(np.flatnonzero(np.diff(part_numbers)) + 1).tolist(), len(part_numbers)]
    parts = []
    for first, after in pairwise(bounds):
        starts = words.starts[first : after + 1]
        tokens = slice(starts[0], starts[-1])
        transitions = lattice.transitions[tokens] if len(lattice.transitions) > 1 else lattice.transitions
        part = Lattice(lattice.emissions[tokens], transitions, starts - starts[0])
        parts.append(_with_spans(model, words, part, paths[tokens]))
    return parts


def _labels_and_confidences(model: Model, paths: np.ndarray, marginals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    labels = model.tagset.states.label_of[paths]
    if not model.tagset.states.marks_ends:
        return labels, marginals[np.arange(len(paths)), paths].clip(0, 1)
    belongs = model.tagset.states.label_of == np.arange(len(model.tagset.labels))[:, None]
    return labels, np.einsum("ts,ts->t", marginals, belongs.astype(np.float32)[labels]).clip(0, 1)


def _with_spans(model: Model, words: Words, lattice: Lattice, paths: np.ndarray) -> Labelled:
    states = model.tagset.states
    posterior = model.posterior(lattice, words, per_token=True)
    is_inner = states.first[paths] < 0  # paths are legal, so these go on with the span before them
    is_in_span = paths != states.ids["O"]
    opens_span = is_in_span & ~is_inner
    firsts = np.flatnonzero(opens_span)
    stops = np.flatnonzero(is_in_span & ~np.append(is_inner[1:], False)) + 1
    chances = lattice.segment_probabilities(posterior, paths, np.stack([firsts, stops, paths[stops - 1]], axis=1))
    if states.scheme == "IOB2":  # whose labels for a span are also how a longer one begins
        inner_of = np.array([states.ids.get(join_label("I", split_label(state)[1]), 0) for state in states])
        can_go_on = ~np.isin(stops, lattice.starts)
        longer = np.stack([firsts, stops + 1, inner_of[paths[firsts]]], axis=1)[can_go_on]
        chances[can_go_on] -= lattice.segment_probabilities(posterior, paths, longer)
    labels, confidences = _labels_and_confidences(model, paths, posterior.marginals)
    return Labelled(labels, confidences, opens_span, stops - firsts, chances.clip(0, 1))
