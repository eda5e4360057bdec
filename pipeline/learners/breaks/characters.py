"""The class of each character, looked up the first time that it is met."""

import sys

import numpy as np
import regex

from pipeline.corpus.text import SPACE_CHARACTERS

# The order matters: words are made of LOWER to UNSPACED, and all from TERMINAL on is punctuation.
NEWLINE, SPACE, MARK, STACKER, LOWER, UPPER, CASELESS, DIGIT, LEADING_VOWEL, UNSPACED = range(1, 11)
TERMINAL, CLOSER, SEPARATOR, FLAG_HALF, SYMBOL = range(11, 16)

UNSPACED_SCRIPTS = r"\p{Line_Break=SA}\p{Han}\p{Hiragana}\p{Katakana}\p{Yi}\p{Javanese}\p{Balinese}ー"
_PATTERNS = {  # the first that matches counts
    NEWLINE: r"[\r\n\u2029]",
    SPACE: rf"[{SPACE_CHARACTERS}]",
    STACKER: r"\p{Indic_Syllabic_Category=Invisible_Stacker}",  # sets the next consonant under this one
    MARK: r"[\p{M}\p{GCB=Extend}\u200d]",
    DIGIT: r"\d",
    LEADING_VOWEL: r"\p{Logical_Order_Exception}",  # is written before its consonant
    UNSPACED: rf"(?=\w)[{UNSPACED_SCRIPTS}]",
    LOWER: r"\p{Ll}",
    UPPER: r"\p{Lu}",
    CASELESS: r"\w",
    TERMINAL: r"[\p{Sentence_Terminal}…෴]",
    CLOSER: r"""[\p{Pe}\p{Pf}"']""",
    SEPARATOR: r"[\u1361\u16eb\u2e31]",  # stands between words in place of a space, as Ethiopic's ፡ does
    FLAG_HALF: r"\p{Regional_Indicator}",
    SYMBOL: r"(?s:.)",
}
_CLASSES = regex.compile("|".join(f"({pattern})" for pattern in _PATTERNS.values()), regex.V1)
_PLAIN_QUOTES = {"’": "'", "”": '"'}

LAST_ASCII = 127
CLASS_BITS = 4
CLASS_MASK = 2**CLASS_BITS - 1
_TRAITS = np.zeros(sys.maxunicode + 1, np.int32)


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def traits_of(codes: np.ndarray) -> np.ndarray:
    """Return each character's class in the low bits and, above them, the code of its folded form.

    Folding makes letters small, digits 0 and quotes straight. No trait is 0.
    """
    traits = _TRAITS.take(codes)
    if np.count_nonzero(traits) == len(traits):
        return traits
    for code in np.unique(codes[traits == 0]).tolist():
        _TRAITS[code] = _look_up(chr(code))
    return _TRAITS.take(codes)


def _look_up(character: str) -> int:
    match = _CLASSES.match(character)
    category = list(_PATTERNS)[match.lastindex - 1] if match and match.lastindex else SYMBOL
    folded = "0" if category == DIGIT else _PLAIN_QUOTES.get(character, character.lower()[0])
    return ord(folded) << CLASS_BITS | category
