"""Text as pieces: a run of letters, a run of digits, one punctuation mark, or one syllable of an unspaced script.

Nearly every token is one piece or several whole ones, so breaks are decided at the gaps between pieces.
"""

from typing import NamedTuple

import numpy as np

from pipeline.compiled import inline, kernel
from pipeline.features.hashing import extend, key_of
from pipeline.learners.breaks.characters import (
    CASELESS,
    CLASS_BITS,
    CLASS_MASK,
    DIGIT,
    FLAG_HALF,
    LEADING_VOWEL,
    LOWER,
    MARK,
    NEWLINE,
    SPACE,
    STACKER,
    SYMBOL,
    TERMINAL,
    UNSPACED,
    UPPER,
)

# A junction is what lies before a piece. Running text has only the first three, until its breaks are decided.
INSIDE = 0  # nothing: the token goes on
SPACED = ord(" ")
LINE = ord("\n")  # the end of a sentence
ATTACHED = ord("+")  # the end of a token, but no space
UNKNOWN = ord("?")  # the end of a token in a bare list, which may or may not have had a space
BARE_LINE = ord("\r")  # the end of a sentence that was a bare list

PIECE = np.dtype(
    [
        ("word", np.uint64),  # a hash of its folded characters
        ("start", np.int32),
        ("end", np.int32),
        ("kind", np.int32),  # CASELESS for any letters, DIGIT, UNSPACED, or a punctuation mark's own traits
        ("shape", np.int32),  # its kind, with the case and rough length of letters and digits
        ("category", np.uint8),  # the class of its first character
        ("before", np.uint8),
        ("in_address", np.bool_),  # whether it goes on with a web or email address
    ],
    align=True,
)
SEED = np.uint64(key_of("piece"))
_LONG = 5  # characters; longer pieces have the same shape
_ZERO_WIDTH_JOINER = 0x200D
NO_JUNCTIONS = np.frombuffer(b"", np.uint8)


class Text(NamedTuple):
    """`pieces` has an empty one at each end. The first, number 0, also stands for white space."""

    codes: np.ndarray
    traits: np.ndarray
    pieces: np.ndarray


@inline
def is_punctuation(piece: np.record) -> bool:
    return piece.category >= TERMINAL


@inline
def is_letters_or_digits(piece: np.record) -> bool:
    return piece.kind == CASELESS or piece.kind == DIGIT


@inline
def is_mark(piece: np.record, code: int) -> bool:
    """Whether a piece is the punctuation mark with this code point."""
    return piece.kind >> CLASS_BITS == code


@inline
def ends_line(junction: int) -> bool:
    return junction in (LINE, BARE_LINE)


@inline
def _kind(traits: int) -> int:
    category = traits & CLASS_MASK
    if category >= TERMINAL:
        return traits
    if category >= LEADING_VOWEL:
        return UNSPACED
    return DIGIT if category == DIGIT else CASELESS


@inline
def _goes_on(kind: int, length: int, last: int, traits: int) -> bool:
    """Whether a character belongs to the piece before it, whose last character has the traits `last`."""
    category = traits & CLASS_MASK
    if category < LOWER:
        return category >= MARK
    if kind == CASELESS:
        return category <= CASELESS
    if kind == DIGIT:
        return category == DIGIT
    if kind == UNSPACED:
        return _kind(traits) == UNSPACED and (last & CLASS_MASK == STACKER or last & CLASS_MASK == LEADING_VOWEL)
    if category == FLAG_HALF:
        return length == 1 and last & CLASS_MASK == FLAG_HALF
    return category == SYMBOL and last >> CLASS_BITS == _ZERO_WIDTH_JOINER and traits >> CLASS_BITS > 0x2100  # emoji


@kernel
def _find_pieces(traits: np.ndarray, junctions: np.ndarray, pieces: np.ndarray) -> int:
    """Fill in the pieces and return their number. The NULs of a text stand for its `junctions`, if it has any."""
    n, n_junctions, before, i = 1, 0, LINE, 0
    while i < len(traits):
        category = traits[i] & CLASS_MASK
        if traits[i] == SYMBOL and n_junctions < len(junctions):  # NUL
            before = before if ends_line(before) else junctions[n_junctions]
            n_junctions += 1
            i += 1
            continue
        if category <= SPACE:
            if not ends_line(before):
                before = LINE if category == NEWLINE else SPACED
            i += 1
            continue
        start, kind = i, _kind(traits[i])
        word = extend(SEED, traits[i] >> CLASS_BITS)
        i += 1
        while i < len(traits) and _goes_on(kind, i - start, traits[i - 1], traits[i]):
            word = extend(word, traits[i] >> CLASS_BITS)
            i += 1
        piece = pieces[n]
        piece.word, piece.start, piece.end, piece.kind, piece.shape = word, start, i, kind, kind
        piece.category, piece.before, piece.in_address = category, before, False
        if is_letters_or_digits(piece):
            is_capitals = category == UPPER and traits[i - 1] & CLASS_MASK == UPPER
            piece.shape = -((2 * category + is_capitals) * (_LONG + 1) + min(i - start, _LONG))
        n, before = n + 1, INSIDE
    for outside in (0, n):
        piece = pieces[outside]
        piece.word, piece.start, piece.end, piece.kind, piece.shape = SEED, i if outside else 0, i, SPACE, SPACE
        piece.category, piece.before, piece.in_address = SPACE, before if ends_line(before) else LINE, False
    return n + 1


def text_of(codes: np.ndarray, traits: np.ndarray, junctions: np.ndarray = NO_JUNCTIONS) -> Text:
    pieces = np.empty(len(codes) + 2, PIECE)
    return Text(codes, traits, pieces[: _find_pieces(traits, junctions, pieces)])
