"""The few breaks that spaced scripts have inside a run of letters, as in "do|n't" and "can|not"."""

import numpy as np

from pipeline.compiled import borrowed, inline, kernel, routine
from pipeline.features.hashing import extend
from pipeline.learners.breaks.characters import CASELESS, CLASS_BITS
from pipeline.learners.breaks.counts import BREAK, NO_BREAK, Counts, Gaps, add_gap, context, only
from pipeline.learners.breaks.pieces import ATTACHED, INSIDE, UNKNOWN, Text, is_mark
from pipeline.learners.breaks.rules import APOSTROPHE

_OF_ENDINGS, _OF_PLACES = 32, 33


@inline
def _ending(text: Text, i: int) -> np.uint64:
    """Return a key for the last letter of piece i with the apostrophe and letters after it, or 0 if none follow."""
    pieces = text.pieces
    if pieces[i].kind != CASELESS or pieces[i + 1].before != INSIDE or not is_mark(pieces[i + 1], APOSTROPHE):
        return np.uint64(0)
    if pieces[i + 2].before != INSIDE or pieces[i + 2].kind != CASELESS:
        return np.uint64(0)
    return context(_OF_ENDINGS, text.traits[pieces[i].end - 1] >> CLASS_BITS, pieces[i + 2].word, 0, 0)


@inline
def _place(word: np.uint64, n_letters: int) -> np.uint64:
    return context(_OF_PLACES, word, n_letters, 0, 0)


@routine
def add_clitics(text: Text, gaps: Gaps, n: int) -> int:
    """Add a corpus's examples of endings, and of words that it cuts in two, with the place of the cut."""
    for i in range(1, len(text.pieces) - 1):
        first, second = text.pieces[i - 1], text.pieces[i]
        follows_letters = first.kind == CASELESS and second.kind == CASELESS
        ending = _ending(text, i)
        if ending != 0:
            if second.end - second.start > 1:
                n = add_gap(gaps, n, only(ending), i + 1, False, 1.0)
            elif follows_letters and (second.before == ATTACHED or second.before == UNKNOWN):
                n = add_gap(gaps, n, only(ending), i, True, 1.0)
        elif follows_letters and second.before == ATTACHED:
            word = first.word
            for traits in text.traits[second.start : second.end]:
                word = extend(word, traits >> CLASS_BITS)
            n = add_gap(gaps, n, only(word), i, True, 1.0)
            n = add_gap(gaps, n, only(_place(word, first.end - first.start)), i, True, 1.0)
    return n


def whole_words(text: Text, counts: Counts, examples: Gaps) -> Gaps:
    """Return examples of words left whole. Only those are counted that have also been cut, as "it|s" may be."""
    words = text.pieces["word"]
    was_cut = (counts.of(words)[:, BREAK] > 0) | np.isin(words, examples.contexts[:, -1])
    return Gaps.of_keys(words[was_cut], NO_BREAK)


@kernel
def _keys(text: Text, words: np.ndarray) -> None:
    text = borrowed(text)
    for i in range(1, len(words) - 1):
        ending = _ending(text, i)
        words[i] = ending if ending != 0 else text.pieces[i].word


@kernel
def _place_keys(word: np.uint64, keys: np.ndarray) -> None:
    for n_letters in range(len(keys)):
        keys[n_letters] = _place(word, n_letters)


def clitic_starts(text: Text, counts: Counts) -> list[int]:
    """Return the characters of running text where a token starts in the midst of letters."""
    keys = np.zeros(len(text.pieces), np.uint64)
    _keys(text, keys)
    seen = counts.of(keys)
    starts = []
    for i in np.flatnonzero(seen[:, BREAK] > seen[:, NO_BREAK]).tolist():
        word, start, end = text.pieces[i].item()[:3]
        if keys[i] != word:
            starts.append(end - 1)
        else:
            places = np.empty(end - start, np.uint64)
            _place_keys(keys[i], places)
            starts.append(start + int(counts.of(places)[:, BREAK].argmax()))
    return starts
