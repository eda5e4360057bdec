"""Tagging many texts as one, so that the work on each is shared among them."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from pipeline.corpus.schemes import split_label
from pipeline.errors import StreamtagError
from pipeline.features import Words, starts_of
from pipeline.learners.breaks import Cuts, Splitter
from pipeline.learners.tagged_text import TaggedText, TextSpan
from pipeline.model import Model
from pipeline.model.blocks import by_block
from pipeline.model.confidence import predictions

BLOCK_CHARACTERS = 2**19

_new_span = partial(tuple.__new__, TextSpan)  # several times as fast as its own constructor


class _Labelled(NamedTuple):
    """The labels and spans of consecutive sentences."""

    labels: np.ndarray
    confidences: np.ndarray
    span_firsts: np.ndarray  # whether a span starts at each token
    span_lengths: np.ndarray
    span_confidences: np.ndarray


def blocks_of(texts: Iterable[str]) -> Iterator[list[str]]:
    block, size = [], 0
    for text in texts:
        if not isinstance(text, str):
            raise StreamtagError(f"a text must be a string, not {type(text).__name__}")
        block.append(text)
        size += len(text) + 1
        if size >= BLOCK_CHARACTERS:
            yield block
            block, size = [], 0
    if block:
        yield block


def tag_together(texts: list[str], splitter: Splitter, model: Model | None) -> list[TaggedText]:
    whole = "\n".join(texts)
    cuts = splitter.cut(whole)
    names = (model and model.tagset.labels.names) or ["O"]
    has_spans = model is None or model.tagset.labels.scheme != "plain"
    labelled = _label(cuts, model)
    tags = np.array(names, object)[labelled.labels].tolist()

    text_starts = starts_of(texts) + np.arange(len(texts) + 1)
    token_bounds = np.searchsorted(cuts.offsets[:, 0], text_starts)
    shifts = np.repeat(text_starts[:-1], np.diff(token_bounds))
    offsets = cuts.offsets - shifts[:, None]

    firsts = np.flatnonzero(labelled.span_firsts)
    lasts = firsts + labelled.span_lengths - 1
    types = np.array([split_label(name)[1] if has_spans else name for name in names], object)
    places = zip(cuts.offsets[firsts, 0].tolist(), cuts.offsets[lasts, 1].tolist(), strict=True)
    columns = (
        offsets[firsts, 0].tolist(),
        offsets[lasts, 1].tolist(),
        types[labelled.labels[firsts]].tolist(),
        [whole[start:end] for start, end in places],
        labelled.span_confidences.tolist(),
    )
    spans = list(map(_new_span, zip(*columns, strict=True)))

    results = []
    bounds = token_bounds, np.searchsorted(firsts, token_bounds), np.searchsorted(cuts.sentence_starts, token_bounds)
    of_tokens, of_spans, of_sentences = (pairwise(own.tolist()) for own in bounds)
    for text, (a, b), (c, d), (e, f) in zip(texts, of_tokens, of_spans, of_sentences, strict=True):
        arrays = offsets[a:b].copy(), labelled.confidences[a:b].copy(), cuts.sentence_starts[e : f + 1] - a
        results.append(TaggedText(text, cuts.tokens[a:b], tags[a:b], spans[c:d], *arrays, has_spans))
    return results


def _label(cuts: Cuts, model: Model | None) -> _Labelled:
    n = len(cuts.tokens)
    if model is None or not n:
        return _Labelled(np.zeros(n, int), np.ones(n), np.zeros(n, bool), np.zeros(0, int), np.zeros(0))
    floats = model.floats_per_token(with_pairs=True)
    blocks = by_block(cuts.token_lists(), lambda words, _: [_label_block(model, words)], list, floats_per_token=floats)
    return _Labelled(*map(np.concatenate, zip(*blocks, strict=True)))


def _label_block(model: Model, words: Words) -> _Labelled:
    found = predictions(model, words, None)
    ids = model.tagset.labels.ids
    firsts = np.zeros(len(words), bool)
    spans = [(s + span.start, span.end - span.start, c) for s, p in zip(words.starts.tolist(), found) for span, c in p.spans]
    firsts[[s[0] for s in spans]] = True
    return _Labelled(np.array([ids[l] for p in found for l in p.labels]), np.array([c for p in found for c in p.confidences]), firsts, np.array([s[1] for s in spans], int), np.array([s[2] for s in spans]))
