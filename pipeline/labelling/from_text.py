"""Scoring a tagger on a corpus's running text, which it must cut into sentences and tokens for itself."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np
import regex

from pipeline.corpus import Corpus, Sentence, Span
from pipeline.corpus.offsets import Offsets, text_and_offsets
from pipeline.corpus.schemes import labels_of, spans_of
from pipeline.errors import require
from pipeline.features import starts_of
from pipeline.learners import Tagger
from pipeline.learners.breaks.characters import UNSPACED_SCRIPTS
from pipeline.learners.tagged_text import TaggedText
from pipeline.scoring import Scores, score
from pipeline.scoring.scores import Tally

MISCUT = "(miscut)"  # what a token is taken to have been tagged if the tagger did not find it
PASSAGE_SENTENCES = 10

_CLOSING = regex.compile(r"(?i)[\p{Terminal_Punctuation}\p{Pe}\p{Pf}%…]+|n['’]t|['’](?:s|m|d|re|ve|ll)")
_OPENING = regex.compile(r"[\p{Ps}\p{Pi}$]|\p{L}+['’]")
_UNSPACED = regex.compile(rf"[{UNSPACED_SCRIPTS}]")
_ENDED = regex.compile(r"""(?r)\p{Sentence_Terminal}[\p{Pe}\p{Pf}"']*$""")


class Passage(NamedTuple):
    """Some sentences of a corpus as one text."""

    text: str
    offsets: Offsets
    labels: list[str | None]
    sentence_starts: list[int]  # characters


class TextScores(NamedTuple):
    labels: Scores
    tokens: Tally
    sentences: Tally


def rejoined(tokens: list[str]) -> tuple[str, Offsets]:
    """Write tokens as running text, with no space before closing punctuation or within an unspaced script.

    >>> rejoined(["I", "do", "n't", "(", "yet", ")", "."])[0]
    "I don't (yet)."
    """
    spaces = ["", *(" " * _has_space_between(first, second) for first, second in pairwise(tokens))]
    parts = list(chain.from_iterable(zip(spaces, tokens, strict=True)))
    edges = list(accumulate(map(len, parts)))
    return "".join(parts), list(zip(edges[::2], edges[1::2], strict=True))


def _has_space_between(first: str, second: str) -> bool:
    return _spaces_around(first)[1] and _spaces_around(second)[0]


@lru_cache(maxsize=2**14)
def _spaces_around(token: str) -> tuple[bool, bool]:
    """Return whether a token may have a space before it, and after it."""
    joins_last = _UNSPACED.match(token[0]) or _CLOSING.fullmatch(token)
    joins_next = _UNSPACED.match(token[-1]) or _OPENING.fullmatch(token)
    return not joins_last, not joins_next


def passages(sentences: Iterable[Sentence]) -> Iterator[Passage]:
    """Run sentences together. One with no closing punctuation, such as a heading, ends its passage."""
    passage = Passage("", [], [], [])
    for sentence in sentences:
        text, offsets = rejoined(sentence.tokens) if sentence.text is None else text_and_offsets(sentence)
        needs_space = passage.text and not passage.text.endswith(("。", "！", "？"))
        before = f"{passage.text} " if needs_space else passage.text
        passage = passage._replace(text=before + text)
        passage.offsets.extend((len(before) + start, len(before) + end) for start, end in offsets)
        passage.labels.extend(sentence.labels or [None] * len(offsets))
        passage.sentence_starts.append(len(before) + offsets[0][0])
        if len(passage.sentence_starts) == PASSAGE_SENTENCES or not _ENDED.search(text):
            yield passage
            passage = Passage("", [], [], [])
    if passage.offsets:
        yield passage


def score_from_text(tagger: Tagger, corpus: Corpus) -> TextScores:
    """A span or a tag is right only if it covers exactly the right characters."""
    golds = list(passages(corpus))
    require(golds, "there are no sentences to score")
    found = list(tagger.tag_texts(passage.text for passage in golds))
    has_spans = corpus.scheme != "plain"
    align = _aligned_spans if has_spans else _aligned_tags
    gold_labels, found_labels = zip(*map(align, golds, found), strict=True)
    found_starts = [[tagged.offsets[tokens.start][0] for tokens in tagged.sentences] for tagged in found]
    scores = score(gold_labels, found_labels, spans=has_spans)
    # A span that is found may cross sentences, so each passage's counts stand at its first sentence.
    by_sentence = np.zeros((len(corpus), 3), scores.by_sentence.dtype)
    by_sentence[starts_of([passage.sentence_starts for passage in golds])[:-1]] = scores.by_sentence
    return TextScores(
        replace(scores, by_sentence=by_sentence),
        _tally([passage.offsets for passage in golds], [tagged.offsets for tagged in found]),
        _tally([_extents(passage.sentence_starts) for passage in golds], list(map(_extents, found_starts))),
    )


def _aligned_tags(gold: Passage, found: TaggedText) -> tuple[list[str | None], list[str]]:
    tag_at = dict(zip(found.offsets, found.tags, strict=True))
    return gold.labels, [tag_at.get(place, MISCUT) for place in gold.offsets]


def _aligned_spans(gold: Passage, found: TaggedText) -> tuple[list[str | None], list[str]]:
    """Label the stretches that are left when the text is cut wherever either side starts a token."""
    starts = sorted({start for start, _ in chain(gold.offsets, found.offsets)})

    def stretches(start: int, end: int) -> tuple[int, int]:
        return bisect_left(starts, start), bisect_left(starts, end)

    gold_spans = [
        Span(*stretches(gold.offsets[first][0], gold.offsets[after - 1][1]), type)
        for first, after, type in spans_of(gold.labels)
    ]
    labels: list[str | None] = [*labels_of(gold_spans, len(starts))]
    for place, label in zip(gold.offsets, gold.labels, strict=True):
        if label is None:
            first, after = stretches(*place)
            labels[first:after] = [None] * (after - first)
    found_spans = [Span(*stretches(span.start, span.end), span.label) for span in found.spans]
    return labels, labels_of(found_spans, len(starts))


def _extents(starts: list[int]) -> Offsets:
    """Return each sentence's start with that of the next, so that it is right only if both its ends are."""
    return list(pairwise([*starts, -1]))


def _tally(gold: list[Offsets], found: list[Offsets]) -> Tally:
    n_right = sum(len(set(own) & set(other)) for own, other in zip(gold, found, strict=True))
    return Tally(n_right, sum(map(len, found)), sum(map(len, gold)))
