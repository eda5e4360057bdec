"""Tagging many texts as one, so that the work on each is shared among them."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise, starmap

import numpy as np

from pipeline.corpus.blocks import in_blocks
from pipeline.corpus.schemes import split_label
from pipeline.errors import StreamtagError
from pipeline.features import starts_of
from pipeline.learners.breaks import Splitter
from pipeline.learners.confidence import Labelled, label
from pipeline.learners.tagged_text import TaggedText, TextSpan
from pipeline.model import Model

BLOCK_CHARACTERS = 2**19

_new_span = partial(tuple.__new__, TextSpan)  # several times as fast as its own constructor


def check_text(text: object) -> None:
    if not isinstance(text, str):
        raise StreamtagError(f"a text must be a string, not {type(text).__name__}")


def blocks_of(texts: Iterable[str]) -> Iterator[list[str]]:
    def size_of(text: str) -> int:
        check_text(text)
        return len(text) + 1

    return in_blocks(texts, size_of, BLOCK_CHARACTERS)


def tag_together(texts: list[str], splitter: Splitter, model: Model | None) -> list[TaggedText]:
    """Tag the texts as one, joined by line breaks, which end sentences. Then give each its own share."""
    whole = "\n".join(texts)
    cuts = splitter.cut(whole)
    names = (model and model.tagset.labels.names) or ["O"]
    has_spans = model is None or model.tagset.labels.scheme != "plain"
    labelled = label(model, cuts.token_lists()) if model and cuts.tokens else Labelled.outside(len(cuts.tokens))
    tags = np.array(names, object)[labelled.labels].tolist()

    text_starts = starts_of(texts) + np.arange(len(texts) + 1)
    token_bounds = np.searchsorted(cuts.offsets[:, 0], text_starts)
    shifts = np.repeat(text_starts[:-1], np.diff(token_bounds))
    offsets = cuts.offsets - shifts[:, None]

    firsts = np.flatnonzero(labelled.opens_span)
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
    span_bounds = np.searchsorted(firsts, token_bounds)
    sentence_bounds = np.searchsorted(cuts.sentence_starts, token_bounds)
    shares = zip(texts, _slices(token_bounds), _slices(span_bounds), _slices(sentence_bounds), strict=True)
    for text, own, own_spans, own_sentences in shares:
        sentence_starts = cuts.sentence_starts[own_sentences.start : own_sentences.stop + 1] - own.start
        # Copies, so that one result that is kept does not keep the whole block's arrays.
        arrays = offsets[own].copy(), labelled.confidences[own].copy(), sentence_starts
        results.append(TaggedText(text, cuts.tokens[own], tags[own], spans[own_spans], *arrays, has_spans))
    return results


def _slices(bounds: np.ndarray) -> Iterator[slice]:
    return starmap(slice, pairwise(bounds.tolist()))
