"""Between spans of characters and labels of tokens."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import accumulate, chain, pairwise
from operator import itemgetter

from pipeline.corpus.schemes import labels_of
from pipeline.corpus.sentence import Sentence, Span
from pipeline.corpus.text import Split, split_text

Offsets = list[tuple[int, int]]


def to_utf16(text: str, offset: int) -> int:
    """Return an offset as JavaScript counts it, where an emoji is two units long.

    >>> to_utf16("😀 Kandy", 2)
    3
    """
    return len(text[:offset].encode("utf-16-le", "surrogatepass")) // 2


def text_and_offsets(sentence: Sentence) -> tuple[str, Offsets]:
    """Return a sentence's own text (or its tokens joined by spaces) and the tokens' places in it."""
    if sentence.text is not None and sentence.offsets is not None:
        return sentence.text, [(start - sentence.start, end - sentence.start) for start, end in sentence.offsets]
    starts = accumulate((len(token) + 1 for token in sentence.tokens), initial=0)
    return " ".join(sentence.tokens), [(start, after - 1) for start, after in pairwise(starts)]


def label_characters(
    text: str, spans: Iterable[Span], repairs: Counter[str] | None = None, split: Split = split_text
) -> list[Sentence]:
    """Return a text's sentences with IOB2 labels for its character spans.

    A span's edges are always token edges, and no sentence ends inside a span.

    >>> [sentence] = label_characters("maire d'Abidjan", [Span(8, 15, "LOC")])
    >>> sentence.tokens, sentence.labels
    (['maire', "d'", 'Abidjan'], ['O', 'O', 'B-LOC'])
    """
    pieces = {piece.start: piece for piece in split(text)}
    uncut = list(chain.from_iterable(piece.offsets or () for piece in pieces.values()))
    offsets, labels = _label(text, uncut, spans, Counter() if repairs is None else repairs)
    openings = (bisect_left(offsets, start, key=itemgetter(0)) for start in pieces)
    breaks = [i for i in openings if labels[i][0] != "I"]
    sentences = []
    for first, after in pairwise([*breaks, len(offsets)]):
        places = offsets[first:after]
        start, end = places[0][0], places[-1][1]
        is_whole = start in pieces and pieces[start].offsets == places
        tokens = pieces[start].tokens if is_whole else [text[a:b] for a, b in places]
        sentences.append(Sentence(tokens, [*labels[first:after]], text=text[start:end], offsets=places, start=start))
    return sentences


def label_tokens(tokens: list[str], spans: Iterable[Span], repairs: Counter[str]) -> Sentence:
    """Return one sentence, whose spans count the characters of its tokens joined by spaces."""
    text, offsets = text_and_offsets(Sentence(tokens))
    offsets, labels = _label(text, offsets, spans, repairs)
    return Sentence([text[start:end] for start, end in offsets], [*labels])


def _label(text: str, offsets: Offsets, spans: Iterable[Span], repairs: Counter[str]) -> tuple[Offsets, list[str]]:
    """Return the tokens' places once the spans have cut them, and their labels."""
    kept = _without_overlaps(_trimmed(text, offsets, spans, repairs), len(text), repairs)
    edges = sorted({edge for span in kept for edge in (span.start, span.end)})
    if any(_is_inside_token(edge, offsets) for edge in edges):
        offsets = list(_cut(text, offsets, edges, repairs))
    index_at = partial(bisect_left, offsets, key=itemgetter(0))
    token_spans = [Span(index_at(start), index_at(end), type) for start, end, type in kept]
    return offsets, labels_of(token_spans, len(offsets))


def _is_inside_token(edge: int, offsets: Offsets) -> bool:
    n_before = bisect_left(offsets, (edge,))
    return n_before > 0 and edge < offsets[n_before - 1][1]


def _trimmed(text: str, offsets: Offsets, spans: Iterable[Span], repairs: Counter[str]) -> Iterator[Span]:
    """Yield the spans without the spaces, or whatever else is in no token, at their ends."""
    for span in set(spans):
        start, end = _stripped(text, span.start, span.end)
        first = bisect_right(offsets, start, key=itemgetter(1))
        after = bisect_left(offsets, end, key=itemgetter(0))
        if start >= end or first >= after:
            repairs["spans of nothing but spaces, dropped"] += 1
            continue
        trimmed = Span(max(start, offsets[first][0]), min(end, offsets[after - 1][1]), span.type)
        if trimmed != span:
            repairs["spans that take in spaces, trimmed"] += 1
        yield trimmed


def _without_overlaps(spans: Iterable[Span], length: int, repairs: Counter[str]) -> list[Span]:
    """Of spans that share a character, the longest stays."""
    taken = bytearray(length)
    kept = []
    for span in sorted(spans, key=lambda span: (span.start - span.end, span)):
        if taken.find(1, span.start, span.end) >= 0:
            repairs["spans that overlap a longer one, dropped"] += 1
        else:
            taken[span.start : span.end] = b"\1" * (span.end - span.start)
            kept.append(span)
    return kept


def _cut(text: str, offsets: Offsets, edges: list[int], repairs: Counter[str]) -> Iterator[tuple[int, int]]:
    for start, end in offsets:
        inside = edges[bisect_right(edges, start) : bisect_left(edges, end)]
        if inside:
            repairs["tokens that a span starts or ends in, cut there"] += 1
            parts = (_stripped(text, *part) for part in pairwise([start, *inside, end]))
            yield from ((first, last) for first, last in parts if first < last)
        else:
            yield start, end


def _stripped(text: str, start: int, end: int) -> tuple[int, int]:
    part = text[start:end]
    return end - len(part.lstrip()), start + len(part.rstrip())
