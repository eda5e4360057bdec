"""Best labels and spans with their confidences. They are worked out as arrays, since a long text has a great many."""

from bisect import bisect_right
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pipeline.corpus.sentence import Sentences, Span
from pipeline.features import Words
from pipeline.lattice import Lattice, Posterior
from pipeline.model import Model, Prediction
from pipeline.model.blocks import by_block
from pipeline.model.labels import by_sentence
from pipeline.model.model import require_paths
from pipeline.model.states import States
from pipeline.model.tagset import Pins

CACHED_FLOATS = 2**18  # the probabilities of pairs are worked out for few enough tokens to stay in the cache
_NO_SPANS = np.zeros(0, int), np.zeros(0)  # lengths and confidences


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
        return cls(np.zeros(n_tokens, int), np.ones(n_tokens), np.zeros(n_tokens, bool), *_NO_SPANS)


class _Decoded(NamedTuple):
    """The best paths of some sentences, with the lattice at the model's temperature and its posterior."""

    paths: np.ndarray
    lattice: Lattice
    posterior: Posterior


def label(model: Model, sentences: Sentences) -> Labelled:
    """Return the best labels and spans of at least one sentence."""

    def answer(words: Words, pins: Pins) -> list[Labelled]:
        return [_labelled(model, _decode(model, words, pins))]

    floats = model.floats_per_token(with_pairs=False)
    blocks = by_block(sentences, answer, partial(Labelled.outside, 0), floats_per_token=floats)
    return Labelled(*map(np.concatenate, zip(*blocks, strict=True)))


def predictions(model: Model, words: Words, pins: Pins) -> list[Prediction]:
    """Return what `label` does as a record for each sentence, with the probability of its whole path."""
    paths, lattice, posterior = decoded = _decode(model, words, pins)
    labelled = _labelled(model, decoded)
    labellings = model.tagset.decode(paths, words.starts)
    confidences = by_sentence(labelled.confidences.tolist(), words.starts)
    spans = _spans_by_sentence(model.tagset.states, paths, labelled, words.starts.tolist())
    probabilities = lattice.path_probabilities(posterior, paths).tolist()
    return list(map(Prediction, labellings, confidences, spans, probabilities))


def _decode(model: Model, words: Words, pins: Pins) -> _Decoded:
    lattice = model.lattice(words, pins)
    paths = model.best_paths(words, pins, lattice)
    tempered = lattice.tempered(model.temperature)
    posterior = tempered.posterior(per_token=model.tagset.states.has_spans and _has_few_pairs(model, len(paths)))
    require_paths(posterior.log_partitions, words)
    return _Decoded(paths, tempered, posterior)


def _has_few_pairs(model: Model, n_tokens: int) -> bool:
    return n_tokens * model.floats_per_token(with_pairs=True) <= CACHED_FLOATS


def _labelled(model: Model, decoded: _Decoded) -> Labelled:
    states, paths = model.tagset.states, decoded.paths
    labels, confidences = states.label_of[paths], _label_confidences(states, paths, decoded.posterior.marginals)
    if not states.has_spans:
        return Labelled(labels, confidences, np.zeros(len(paths), bool), *_NO_SPANS)
    is_inner = states.first[paths] < 0  # paths are legal, so these go on with the span before them
    is_in_span = paths != states.ids["O"]
    opens_span = is_in_span & ~is_inner
    [firsts] = opens_span.nonzero()
    if not len(firsts):
        return Labelled(labels, confidences, opens_span, *_NO_SPANS)
    closes_span = is_in_span
    closes_span[:-1] &= ~is_inner[1:]
    stops = closes_span.nonzero()[0] + 1
    return Labelled(labels, confidences, opens_span, stops - firsts, _span_confidences(model, decoded, firsts, stops))


def _spans_by_sentence(
    states: States, paths: np.ndarray, labelled: Labelled, starts: list[int]
) -> list[list[tuple[Span, float]]]:
    spans: list[list[tuple[Span, float]]] = [[] for _ in starts[1:]]
    [firsts] = labelled.opens_span.nonzero()
    columns = firsts, labelled.span_lengths, paths[firsts], labelled.span_confidences
    for first, length, state, confidence in zip(*map(np.ndarray.tolist, columns), strict=True):
        sentence = bisect_right(starts, first) - 1
        start = first - starts[sentence]
        spans[sentence].append((Span(start, start + length, states.type_of[state]), confidence))
    return spans


def _label_confidences(states: States, paths: np.ndarray, marginals: np.ndarray) -> np.ndarray:
    """Return each token's probability of its own label, which has one state or two."""
    tokens = np.arange(len(paths))
    chances = marginals[tokens, paths]
    if states.marks_ends:
        twins = states.twin_of[paths]
        chances += marginals[tokens, twins] * (twins != paths)
    return _as_probabilities(chances)


def _span_confidences(model: Model, decoded: _Decoded, firsts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """In IOB2, a span's labels are also how a longer span begins, so the chance of that is taken off."""
    states, paths, starts = model.tagset.states, decoded.paths, decoded.lattice.starts
    segments = np.array([firsts, stops, paths[stops - 1]]).T
    if states.scheme != "IOB2":
        return _as_probabilities(_segment_probabilities(model, decoded, segments))
    can_go_on = starts[starts.searchsorted(stops)] != stops
    longer = np.array([firsts, stops + 1, states.inner_of[paths[firsts]]]).T
    of_segments = _segment_probabilities(model, decoded, np.concatenate([segments, longer[can_go_on]]))
    chances = of_segments[: len(segments)]
    chances[can_go_on] -= of_segments[len(segments) :]
    return _as_probabilities(chances)


def _as_probabilities(chances: np.ndarray) -> np.ndarray:
    """Rounding can take a chance just past 0 or 1."""
    return np.minimum(np.maximum(chances, 0), 1)


def _segment_probabilities(model: Model, decoded: _Decoded, wanted: np.ndarray) -> np.ndarray:
    """Return what `Lattice.segment_probabilities` does, whether or not the posterior has pairs for every token.

    For one token that is a marginal. Longer segments need the marginals of pairs of states, which are costly, so
    they are worked out only for the sentences that hold such a segment, a few sentences at a time.
    """
    paths, lattice, posterior = decoded
    if _has_few_pairs(model, len(paths)):
        return lattice.segment_probabilities(posterior, paths, wanted)
    firsts, stops, last_states = wanted.T
    chances = posterior.marginals[firsts, last_states].astype(float)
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
        part = lattice.part(own, starts[first : after + 1] - start)
        of_part = part.posterior(per_token=True)
        chances[long[a:b]] = part.segment_probabilities(of_part, paths[own], segments[a:b] - (start, start, 0))
    return chances
