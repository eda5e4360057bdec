"""Finding the gaps where a token or a sentence may end, and their contexts.

The same kernels serve a corpus, whose breaks are known, and running text, whose breaks are to be decided.
"""

from typing import Any

import numpy as np

from pipeline.compiled import borrowed, inline, kernel, routine
from pipeline.learners.breaks.characters import CLASS_BITS, CLOSER, LAST_ASCII, SEPARATOR, TERMINAL, UNSPACED
from pipeline.learners.breaks.clitics import add_clitics
from pipeline.learners.breaks.counts import Gaps, add_gap, context, only
from pipeline.learners.breaks.pieces import (
    ATTACHED,
    INSIDE,
    LINE,
    SPACED,
    UNKNOWN,
    Text,
    ends_line,
    is_letters_or_digits,
    is_punctuation,
)
from pipeline.learners.breaks.rules import expects_break, expects_end, note_address, opens_address

# A bare list does not say where its spaces were. Its example counts this much for each space that it supposes away,
# and less still if it contradicts the rules: "May 5 , 2000" is poor evidence for cutting "5,200".
_IF_SUPPOSED = 0.5
_IF_UNEXPECTED = 0.2

_OF_WORDS, _OF_SENTENCES = 0, 16  # keep the hashes of different questions apart


@routine
def _word_contexts(pieces: np.ndarray, far_left: int, right: int, far_right: int, expected: bool) -> tuple:
    a, b, c, d = pieces[far_left], pieces[right - 1], pieces[right], pieces[far_right]
    name = _OF_WORDS + 8 * expected
    is_repeat = b.kind == c.kind and b.category != CLOSER  # "===" is likely to be cut as "***" is
    return (
        context(name, 0, 0, 0, 0) if is_repeat else context(name, 0, b.kind, c.kind, 0),
        context(name + 1, a.kind, b.kind, c.kind, d.kind),
        context(name + 2, a.shape, b.shape, c.shape, d.shape),
        context(name + 3, a.word, b.word, c.kind, d.kind),
        context(name + 4, a.kind, b.kind, c.word, d.word),
        context(name + 5, a.word, b.word, c.word, d.word),
    )


@inline
def _chance_of_touching(near: np.record, junction: int) -> float:
    """Return the chance that the piece beyond `near` is in a gap's context. Only punctuation is looked past."""
    if not is_punctuation(near):
        return 0.0
    if junction == UNKNOWN:
        return _IF_SUPPOSED
    return 1.0 if junction in (INSIDE, ATTACHED) else 0.0


@routine
def _add_word_gap(pieces: np.ndarray, i: int, is_corpus: bool, gaps: Gaps, n: int) -> int:
    """Add the gap before piece i: once for each way in which the text around it may have been spaced."""
    junction = pieces[i].before
    touches_left = _chance_of_touching(pieces[i - 1], pieces[i - 1].before)
    touches_right = _chance_of_touching(pieces[i], pieces[i + 1].before)
    for far_left, left_weight in ((0, 1.0 * (touches_left < 1)), (i - 2, touches_left)):
        for far_right, right_weight in ((0, 1.0 * (touches_right < 1)), (i + 1, touches_right)):
            weight = left_weight * right_weight
            if weight == 0:
                continue
            expected = expects_break(pieces, far_left, i, far_right)
            is_supposed = weight < 1 or (junction == UNKNOWN and far_left + far_right > 0)
            outcome = junction != INSIDE if is_corpus else expected
            if is_supposed and outcome != expected:
                weight *= _IF_UNEXPECTED
            n = add_gap(gaps, n, _word_contexts(pieces, far_left, i, far_right, expected), i, outcome, weight)
    return n


@routine
def _add_word_gaps(pieces: np.ndarray, is_corpus: bool, gaps: Gaps, n: int) -> int:
    for i in range(1, len(pieces) - 1):
        first, second = pieces[i - 1], pieces[i]
        if not second.in_address and opens_address(pieces, i):
            note_address(pieces, i)
        if second.before == SPACED or ends_line(second.before):
            continue
        if first.kind == UNSPACED and second.kind == UNSPACED:
            continue
        if second.before == UNKNOWN and is_letters_or_digits(first) and is_letters_or_digits(second):
            continue  # these nearly always had a space
        n = _add_word_gap(pieces, i, is_corpus, gaps, n)
    return n


@inline
def _belongs_to_last_sentence(pieces: np.ndarray, i: int) -> bool:
    """Whether piece i is more of a sentence's closing punctuation, and not a quote that opens the next."""
    if pieces[i].category != CLOSER and pieces[i].category != TERMINAL:
        return False
    return pieces[i].before != SPACED or pieces[i + 1].before != ATTACHED or is_punctuation(pieces[i + 1])


@inline
def _may_end_before(pieces: np.ndarray, i: int) -> bool:
    junction = pieces[i].before
    if pieces[i - 1].kind == UNSPACED:  # Thai ends its sentences with a space
        return junction in (SPACED, LINE)
    if junction == INSIDE or not is_punctuation(pieces[i - 1]):
        return False
    return ends_line(junction) or not _belongs_to_last_sentence(pieces, i)


@inline
def _closing_mark(pieces: np.ndarray, last: int) -> int:
    """Return the full stop or the like that stands before any closing quotes and brackets, or else `last`."""
    mark = last
    while pieces[mark].category == CLOSER and not ends_line(pieces[mark].before):
        mark -= 1
    return mark if pieces[mark].category == TERMINAL else last


@routine
def _add_sentence_gaps(pieces: np.ndarray, is_corpus: bool, gaps: Gaps, n: int) -> int:
    first = 1
    for i in range(2, len(pieces)):
        is_end = ends_line(pieces[i].before)
        # The next sentence of a corpus may be from anywhere, so a sentence's own opening stands in for it.
        following = first if is_end else i
        first = i if is_end else first
        if (is_end and not is_corpus) or not _may_end_before(pieces, i):
            continue
        at = _closing_mark(pieces, i - 1)
        # Running text is not read back across a line break, beyond which may be another text.
        previous = 0 if ends_line(pieces[at].before) and not is_corpus else at - 1
        word, mark, after = pieces[previous], pieces[at], pieces[following]
        if pieces[i].before == ATTACHED and mark.kind >> CLASS_BITS <= LAST_ASCII:
            continue  # only marks such as 。 need no space after them
        expected = expects_end(pieces, previous, at, following)
        name = _OF_SENTENCES + 8 * expected
        setting = 2 * (mark.before == INSIDE) + (at < i - 1)
        contexts = (
            context(name, mark.kind, setting, 0, 0),
            context(name + 1, mark.kind, setting, word.kind, after.category),
            context(name + 2, mark.kind, setting, word.shape, after.category),
            context(name + 3, mark.word, setting, word.word, 0),
            context(name + 4, mark.kind, setting, 0, after.word),
            context(name + 5, mark.word, setting, word.word, after.word),
        )
        n = add_gap(gaps, n, contexts, -i, is_end if is_corpus else expected, 1.0)
    return n


@routine
def _add_separators(pieces: np.ndarray, gaps: Gaps, n: int) -> int:
    """Count each separator that is a token of its own, under the complement of its hash."""
    for i in range(1, len(pieces) - 1):
        if pieces[i].category == SEPARATOR and pieces[i].before != INSIDE and pieces[i + 1].before != INSIDE:
            n = add_gap(gaps, n, only(~pieces[i].word), i, True, 1.0)
    return n


@kernel
def _find(text: Text, gaps: Gaps, of_words: bool, of_sentences: bool, is_corpus: bool) -> int:
    text, gaps = borrowed((text, gaps))
    n: Any = np.int64(0)  # a literal would have each routine compiled twice
    if of_words:
        n = _add_word_gaps(text.pieces, is_corpus, gaps, n)
    if of_sentences:
        n = _add_sentence_gaps(text.pieces, is_corpus, gaps, n)
    if is_corpus:
        n = _add_separators(text.pieces, gaps, n)
        n = add_clitics(text, gaps, n)
    return n


def word_questions(text: Text) -> Gaps:
    return _found(text, of_words=True)


def sentence_questions(text: Text) -> Gaps:
    return _found(text, of_sentences=True)


def examples(text: Text) -> Gaps:
    """Return all that a corpus shows of where tokens and sentences end."""
    return _found(text, of_words=True, of_sentences=True, is_corpus=True)


def _found(text: Text, *, of_words: bool = False, of_sentences: bool = False, is_corpus: bool = False) -> Gaps:
    gaps = Gaps.with_room(len(text.pieces) + 32)
    n = _find(text, gaps, of_words, of_sentences, is_corpus)
    if n > len(gaps.pieces):
        gaps = Gaps.with_room(n)
        _find(text, gaps, of_words, of_sentences, is_corpus)
    return gaps.select(slice(n))
