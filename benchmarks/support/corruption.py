"""Mistakes put into a corpus on purpose."""

import random

from pipeline.corpus import Sentence, Span
from pipeline.corpus.schemes import labels_of, spans_of

KINDS = ("wrong type", "missed", "wrong end")


def corrupt(corpus: list[Sentence], share: float, seed: int) -> tuple[list[Sentence], list[tuple[int, Span]]]:
    """Return a copy whose `line` is each sentence's index, and where that share of its spans went wrong."""
    rng = random.Random(seed)
    spans = [spans_of(sentence.labels) for sentence in corpus]
    places = [(i, span) for i, own in enumerate(spans) for span in own]
    types = sorted({span.type for _, span in places})
    mistakes = []
    for i, span in rng.sample(places, round(share * len(places))):
        spans[i].remove(span)
        kind, (start, end, type) = rng.choice(KINDS), span
        can_grow = end < len(corpus[i].tokens) and all(other.start != end for other in spans[i])
        ends = [end - 1] * (end - start > 1) + [end + 1] * can_grow
        if kind == "wrong end" and ends:
            spans[i].append(Span(start, moved := rng.choice(ends), type))
            span = Span(start, max(end, moved), type)
        elif kind != "missed":
            spans[i].append(Span(start, end, rng.choice([other for other in types if other != type])))
        mistakes.append((i, span))
    copy = [Sentence(s.tokens, labels_of(spans[i], len(s.tokens)), line=i) for i, s in enumerate(corpus)]
    return copy, mistakes
