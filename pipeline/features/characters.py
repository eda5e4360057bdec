"""What kernels need to know of Unicode, looked up the first time that a character is met."""

import sys
import unicodedata
from collections.abc import Iterable

import numpy as np

# Columns: the canonical decomposition and its length; and, of a character that decomposes no further,
# its lower case, what stands for it in a word's form and shape, and its canonical combining class.
PARTS, N_PARTS, LOWER, FORM, SHAPE, COMBINING = 0, 4, 5, 6, 7, 8
TRAITS = np.zeros((sys.maxunicode + 1, 9), np.int32)

# Marks and joiners belong to the letter before them, so they add nothing to a shape.
SILENT = 0
_SHAPES = {"Lu": "X", "Lt": "X", "Ll": "x", "Lo": "a", "Lm": "a", "Nd": "d", "Mn": "", "Mc": "", "Me": "", "Cf": ""}


def shape_of(character: str) -> str:
    return _SHAPES.get(unicodedata.category(character), character)


def lower_of(character: str) -> str:
    return character.lower()[0]


def form_of(character: str) -> str:
    return {"Nd": "0", "Cf": ""}.get(unicodedata.category(character), lower_of(character))


def look_up(codes: Iterable[int]) -> None:
    for code in codes:
        character = chr(code)
        parts = [ord(part) for part in unicodedata.normalize("NFD", character)]
        look_up(part for part in parts if part != code)
        texts = lower_of(character), form_of(character), shape_of(character)
        stand_ins = [ord(text) if text else SILENT for text in texts]
        TRAITS[code, PARTS : len(parts)] = parts
        TRAITS[code, LOWER:] = *stand_ins, unicodedata.combining(character)
        TRAITS[code, N_PARTS] = len(parts)  # last, since other threads take it to mean that the row is ready
