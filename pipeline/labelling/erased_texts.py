"""Recognising a text that `unlearn --containing` erased, from its length and a short hash alone."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import compress
from typing import TypeVar

import numpy as np

from pipeline.corpus.blocks import in_blocks
from pipeline.labelling.text_search import PUNCTUATION, searchable, text_of

TextHash = tuple[int, int]  # the number of characters, and 32 bits of a polynomial hash of them
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
BLOCK_TOKENS = 20_000

Words = TypeVar("Words", bound=Sequence[str])

_SPACE_AT_PUNCTUATION = re.compile(f" (?=[{PUNCTUATION}])|(?<=[{PUNCTUATION}]) ")


def hashes_of(text: str) -> set[TextHash]:
    """Return those of the text with its spaces, and without them."""
    spaced = _normalised(" ".join(searchable(text).split()))
    forms = spaced, spaced.replace(" ", "")
    return {(len(form), int(hashes[0])) for form in forms for _, hashes in _window_hashes(form, {len(form)})}


def found_in(sentences: Sequence[Sequence[str]], erased: Collection[TextHash]) -> set[TextHash]:
    return {text for text, _ in _matches(sentences, erased)}


def lacking(sentences: Iterable[Words], erased: Collection[TextHash]) -> Iterator[Words]:
    """Yield the sentences that hold none of the texts.

    >>> list(lacking([["Mr", "o", "'", "NEILS", "son"], ["Mr", "Neil"]], hashes_of("O'Neil")))
    [['Mr', 'Neil']]
    """
    for block in in_blocks(sentences, len, BLOCK_TOKENS):
        yield from compress(block, are_free(block, erased))


def are_free(sentences: Sequence[Sequence[str]], erased: Collection[TextHash]) -> np.ndarray:
    """Return whether each sentence holds none of the texts."""
    is_free = np.ones(len(sentences), bool)
    for _, holders in _matches(sentences, erased):
        is_free[holders] = False
    return is_free


def _matches(sentences: Sequence[Sequence[str]], erased: Collection[TextHash]) -> Iterator[tuple[TextHash, np.ndarray]]:
    """Yield each text that occurs, with the indices of the sentences that hold it."""
    if not erased:
        return
    lines = [_normalised(text_of(tokens)) + "\n" for tokens in sentences]
    ends = np.cumsum([len(line) for line in lines])
    for length, hashes in _window_hashes("".join(lines), {length for length, _ in erased}):
        for text in erased:
            if text[0] == length and len(starts := np.flatnonzero(hashes == text[1])):
                yield text, ends.searchsorted(starts, "right")


def _window_hashes(text: str, lengths: set[int]) -> Iterator[tuple[int, np.ndarray]]:
    """For each length, yield the hash of every run of so many characters. It is part of the stored format."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    sums = np.zeros(len(codes) + 1, np.uint64)
    for length in range(1, max(lengths) + 1):
        sums = (sums[:-1] + codes[length - 1 :]) * MULTIPLIER
        if length in lengths:
            yield length, sums >> np.uint64(32)


def _normalised(text: str) -> str:
    return _SPACE_AT_PUNCTUATION.sub("", searchable(text))
