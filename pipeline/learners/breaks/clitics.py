"""The few breaks that spaced scripts have inside a run of letters, as in "do|n't" and "can|not"."""

from typing import Any

import numpy as np

from pipeline.compiled import borrowed, inline, kernel, routine
from pipeline.features import KeyIndex
from pipeline.features.hashing import extend, key_of
from pipeline.learners.breaks.characters import CASELESS, CLASS_BITS
from pipeline.learners.breaks.counts import BOTH, BREAK, NO_BREAK, Counts, Gaps, add_gap, context, only
from pipeline.learners.breaks.pieces import ATTACHED, INSIDE, UNKNOWN, Text, is_mark
from pipeline.learners.breaks.rules import APOSTROPHE

ANY_CLITIC = np.uint64(key_of("clitic"))
_OF_ENDINGS, _OF_PLACES = 32, 33
_IF_SUPPOSED = 0.05  # "it s" in a bare list may have had its space, so one "its" outweighs many
_LONGEST_CLITIC = 2  # letters after its apostrophe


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
    """Return the key under which a word's being cut after so many letters is counted."""
    return context(_OF_PLACES, word, n_letters, 0, 0)


@inline
def _is_short_word(piece: np.record) -> bool:
    return piece.kind == CASELESS and piece.end - piece.start <= _LONGEST_CLITIC


@inline
def _with_letters(word: np.uint64, text: Text, i: int) -> np.uint64:
    """Return the hash of a word that goes on with piece i."""
    for traits in text.traits[text.pieces[i].start : text.pieces[i].end]:
        word = extend(word, traits >> CLASS_BITS)
    return word


@routine
def _add_cut_word(word: np.uint64, text: Text, i: int, gaps: Gaps, n: int) -> int:
    """Add that a word is cut in two before piece i, and how many letters into it that is."""
    weight = 1.0 if text.pieces[i].before == ATTACHED else _IF_SUPPOSED
    n = add_gap(gaps, n, only(word), i, True, weight)
    return add_gap(gaps, n, only(_place(word, text.pieces[i - 1].end - text.pieces[i - 1].start)), i, True, 1.0)


@routine
def _add_clitic(letters: np.uint64, i: int, gaps: Gaps, n: int) -> int:
    """Add a clitic that has an apostrophe, under the complement of the hash of its letters."""
    return add_gap(gaps, add_gap(gaps, n, only(ANY_CLITIC), i, True, 1.0), only(~letters), i, True, 1.0)


@routine
def add_clitics(text: Text, gaps: Gaps, n: int) -> int:
    """Add a corpus's examples of "n't" and "'s", and of letters before an apostrophe that stay in their word."""
    pieces = text.pieces
    for i in range(1, len(pieces) - 1):
        piece, following = pieces[i], pieces[i + 1]
        if following.before != INSIDE:
            continue
        may_lean = pieces[i - 1].kind == CASELESS and piece.before in (ATTACHED, UNKNOWN)
        ending = _ending(text, i)
        if ending != 0 and piece.end - piece.start > 1:
            n = add_gap(gaps, n, only(ending), i + 1, False, 1.0)
        elif ending != 0 and may_lean:
            n = add_gap(gaps, n, only(ending), i, True, 1.0)
            if _is_short_word(pieces[i + 2]):  # then "dont" is cut as "don't" is
                n = _add_clitic(_with_letters(piece.word, text, i + 2), i, gaps, n)
                whole = _with_letters(_with_letters(pieces[i - 1].word, text, i), text, i + 2)
                n = _add_cut_word(whole, text, i, gaps, n)
        elif may_lean and is_mark(piece, APOSTROPHE) and _is_short_word(following):
            n = _add_clitic(following.word, i, gaps, n)
    return n


@kernel
def _add_cut_words(text: Text, seconds: np.ndarray, gaps: Gaps) -> int:
    n: Any = np.int64(0)  # a literal would have the routine compiled twice
    for i in seconds:
        if _ending(text, i) == 0:  # "wo|n't" is counted by its ending, and says nothing of "won"
            n = _add_cut_word(_with_letters(text.pieces[i - 1].word, text, i), text, i, gaps, n)
    return n


def cut_words(text: Text, counts: Counts, examples: Gaps) -> Gaps:
    """Return examples of words that are cut in two. In a bare list, "it s" is taken for one if "'s" is a clitic."""
    is_word, before = text.pieces["kind"] == CASELESS, text.pieces["before"]
    touches = (before == ATTACHED) | ((before == UNKNOWN) & _is_seen(~text.pieces["word"], counts, examples))
    seconds = np.flatnonzero(is_word[:-1] & is_word[1:] & touches[1:]) + 1
    gaps = Gaps.with_room(2 * len(seconds))
    n = _add_cut_words(text, seconds, gaps)
    return gaps.select(slice(n))


def whole_words(text: Text, counts: Counts, examples: Gaps) -> Gaps:
    """Return examples of words left whole. Only those are counted that have also been cut, as "it|s" may be."""
    words = text.pieces["word"]
    return Gaps.of_keys(words[_is_seen(words, counts, examples)], NO_BREAK)


def _is_seen(keys: np.ndarray, counts: Counts, examples: Gaps) -> np.ndarray:
    return (counts.of(keys)[:, BREAK] > 0) | (KeyIndex(examples.contexts[:, BOTH]).find(keys) > 0)


@kernel
def _keys(text: Text, words: np.ndarray) -> None:
    """Write the key under which each piece is counted: its `_ending` if it has one, or else its own hash."""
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
        if keys[i] != word:  # an ending, such as "n't", which takes the piece's last letter
            starts.append(end - 1)
        else:
            places = np.empty(end - start, np.uint64)
            _place_keys(keys[i], places)
            starts.append(start + int(counts.of(places)[:, BREAK].argmax()))
    return starts
