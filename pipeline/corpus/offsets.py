"""Between spans of characters and labels of tokens."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from pipeline.corpus.schemes import labels_of
from pipeline.corpus.sentence import Sentence, Span
from pipeline.corpus.text import split_text


def to_utf16(text: str, offset: int) -> int:
    """Return an offset as JavaScript counts it, where an emoji is two units long.

    >>> to_utf16("😀 Kandy", 2)
    3
    """
    return len(text[:offset].encode("utf-16-le", "surrogatepass")) // 2


def text_and_offsets(sentence: Sentence) -> tuple[str, list[tuple[int, int]]]:
    """Return a sentence's own text (or its tokens joined by spaces) and the tokens' places in it."""
    if sentence.text is not None and sentence.offsets is not None:
        return sentence.text, [(start - sentence.start, end - sentence.start) for start, end in sentence.offsets]
    starts = accumulate((len(token) + 1 for token in sentence.tokens), initial=0)
    return " ".join(sentence.tokens), [(start, after - 1) for start, after in pairwise(starts)]


def token_spans(offsets: Sequence[tuple[int, int]], spans: Iterable[Span], repairs: Counter[str]) -> list[Span]:
    """Return character spans as spans of tokens, counting each one that does not fit as it is.

    A span takes in every token that it touches. Of spans that share a token, the longest stays.
    """
    starts, ends = [start for start, _ in offsets], [end for _, end in offsets]
    taken = bytearray(len(offsets))
    kept = []
    for start, end, type in sorted(set(spans), key=lambda span: (span.start - span.end, span)):
        first, after = bisect_right(ends, start), bisect_left(starts, end)
        if first >= after:
            repairs["spans of nothing but spaces, dropped"] += 1
        elif taken.find(1, first, after) >= 0:
            repairs["spans that overlap a longer one, dropped"] += 1
        else:
            if starts[first] < start or end < ends[after - 1]:
                repairs["spans that cut a token, widened to whole tokens"] += 1
            elif (start, end) != (starts[first], ends[after - 1]):
                repairs["spans that take in spaces, trimmed"] += 1
            taken[first:after] = b"\1" * (after - first)
            kept.append(Span(first, after, type))
    return sorted(kept)


def label_characters(text: str, spans: Iterable[Span], repairs: Counter[str] | None = None) -> list[Sentence]:
    """Return a text's sentences with IOB2 labels for its character spans. No sentence ends inside a span.

    >>> label_characters("visit Port Zorvia", [Span(6, 17, "LOC")])[0].labels
    ['O', 'B-LOC', 'I-LOC']
    """
    pieces = list(split_text(text))
    tokens = [token for piece in pieces for token in piece.tokens]
    offsets = [place for piece in pieces for place in piece.offsets or ()]
    labels = labels_of(token_spans(offsets, spans, Counter() if repairs is None else repairs), len(tokens))
    breaks = accumulate((len(piece.tokens) for piece in pieces), initial=0)
    sentences = []
    for first, after in pairwise(i for i in breaks if i == len(tokens) or labels[i][0] != "I"):
        start, end = offsets[first][0], offsets[after - 1][1]
        sentence = Sentence(tokens[first:after], text=text[start:end], offsets=offsets[first:after], start=start)
        sentence.labels = list(labels[first:after])
        sentences.append(sentence)
    return sentences
