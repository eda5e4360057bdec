"""What is expected at a gap before anything is learnt: the rules of `split_text`, for pieces.

A model's counts say how its corpus departs from these rules, so they may not change within a format version.
"""

from functools import reduce

import numpy as np

from pipeline.compiled import inline, kernel, routine
from pipeline.corpus.text import ABBREVIATIONS
from pipeline.features.hashing import extend
from pipeline.learners.breaks.characters import CLASS_BITS, CLOSER, DIGIT, LOWER, TERMINAL, UNSPACED, UPPER
from pipeline.learners.breaks.pieces import (
    INSIDE,
    SEED,
    SPACED,
    ends_line,
    is_letters_or_digits,
    is_mark,
    is_punctuation,
)

FULL_STOP, APOSTROPHE, _COMMA, _COLON, _SLASH, _AT, _EQUALS, _QUOTE, _LESS, _GREATER = map(ord, ".',:/@=\"<>")
_SOFT_HYPHEN, _WORD_JOINER, _QUESTION, _EXCLAMATION = map(ord, "\xad\u2060?!")


def _word_key(word: str) -> np.uint64:
    with np.errstate(over="ignore"):
        return reduce(extend.py_func, map(ord, word.lower()), SEED)


_LISTED = np.array(sorted(map(_word_key, ABBREVIATIONS)), np.uint64)
_HTTP, _HTTPS, _WWW = map(_word_key, ("http", "https", "www"))


@routine
def is_abbreviation(pieces: np.ndarray, i: int) -> bool:
    """Whether piece i is a capital, the last letter of "a.m", or on the list of titles and initials."""
    piece = pieces[i]
    is_single = piece.end - piece.start == 1
    if piece.category == LOWER:
        return is_single and piece.before == INSIDE and is_mark(pieces[i - 1], FULL_STOP)
    if piece.category == UPPER and is_single:
        return True
    for listed in _LISTED:  # noqa: SIM110
        if listed == piece.word:
            return True
    return False


@inline
def _links(left: np.record, middle: np.record, right: np.record) -> bool:
    """Whether a mark makes one token of the pieces on its two sides, as in "isn't" and "5,000"."""
    if not (is_letters_or_digits(left) and is_letters_or_digits(right)):
        return False
    if is_mark(middle, _COMMA) or is_mark(middle, _COLON):
        return left.kind == DIGIT and right.kind == DIGIT
    is_invisible = is_mark(middle, _SOFT_HYPHEN) or is_mark(middle, _WORD_JOINER)
    return is_invisible or is_mark(middle, FULL_STOP) or is_mark(middle, APOSTROPHE) or is_mark(middle, _AT)


@routine
def expects_break(pieces: np.ndarray, far_left: int, right: int, far_right: int) -> bool:
    """Whether a token ends before piece `right`. The far pieces are the next ones out, or 0 for a space."""
    first, second = pieces[right - 1], pieces[right]
    if second.in_address or (is_letters_or_digits(first) and is_letters_or_digits(second)):
        return False
    if _links(first, second, pieces[far_right]) or _links(pieces[far_left], first, second):
        return False
    if not is_mark(second, FULL_STOP):
        return True
    if is_mark(first, FULL_STOP):
        return False
    return is_mark(pieces[far_right], FULL_STOP) or not is_abbreviation(pieces, right - 1)


@routine
def expects_end(pieces: np.ndarray, previous: int, mark: int, following: int) -> bool:
    """Whether the sentence ends with piece `mark` and any brackets or quotes after it."""
    if pieces[mark].category != TERMINAL:
        return False
    if is_mark(pieces[mark], FULL_STOP):
        word = pieces[previous]
        is_item_number = word.kind == DIGIT and word.end - word.start <= 3 and ends_line(word.before)
        if is_item_number or is_abbreviation(pieces, previous):
            return False
    is_emphatic = is_mark(pieces[mark], _QUESTION) or is_mark(pieces[mark], _EXCLAMATION)
    is_quoted = pieces[mark + 1].category == CLOSER and pieces[mark + 1].before != SPACED  # "Why?" he said
    return (is_emphatic and not is_quoted) or pieces[following].category != LOWER


@inline
def opens_address(pieces: np.ndarray, i: int) -> bool:
    word, after = pieces[i].word, pieces[i + 1]
    if word == _WWW:
        return is_mark(after, FULL_STOP)
    return (word in (_HTTP, _HTTPS)) and is_mark(after, _COLON) and is_mark(pieces[i + 2], _SLASH)


@inline
def _is_cjk_punctuation(piece: np.record) -> bool:
    """Whether a piece is a mark from the block of CJK symbols, or a vertical, small or full-width form."""
    code = piece.kind >> CLASS_BITS
    return 0x3000 <= code <= 0x303F or 0xFE10 <= code <= 0xFE6F or 0xFF00 <= code <= 0xFF65


@inline
def _ends_address(piece: np.record) -> bool:
    if piece.kind == UNSPACED or _is_cjk_punctuation(piece):
        return True
    return is_mark(piece, _QUOTE) or is_mark(piece, _LESS) or is_mark(piece, _GREATER)


@routine
def note_address(pieces: np.ndarray, first: int) -> None:
    """A web address runs to a space, quote, angle bracket, CJK mark or unspaced script, less punctuation at its end.

    Here alone the rules differ from `split_text`, whose addresses run on through Chinese.
    """
    last, i = first, first + 1
    while pieces[i].before == INSIDE:
        piece = pieces[i]
        if _ends_address(piece):
            break
        if not is_punctuation(piece) or is_mark(piece, _SLASH) or is_mark(piece, _EQUALS):
            last = i
        i += 1
    for i in range(first + 1, last + 1):
        pieces[i].in_address = True


@kernel
def note_emails(pieces: np.ndarray) -> None:
    """Once the breaks between pieces are decided, take each token that holds an @ for an address."""
    first, has_at = 1, False
    for i in range(1, len(pieces)):
        if pieces[i].before != INSIDE:
            if has_at:
                for j in range(first + 1, i):
                    pieces[j].in_address = True
            first, has_at = i, False
        if is_mark(pieces[i], _AT):
            has_at = True
