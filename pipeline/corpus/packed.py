"""Tidy CoNLL to arrays and back, because making a string of each token costs more than tagging it.

This is only a short cut: a block with anything unusual in it is left to the CoNLL reader. It needs
numba, so nothing imports it until it is wanted.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from pipeline.compiled import kernel
from pipeline.corpus.sentence import MAX_SENTENCE_TOKENS, MAX_TOKEN_CHARACTERS

_TAB, _NEWLINE, _SPACE, _HASH, _BOM = map(ord, "\t\n #\ufeff")


class Packed(Sequence[list[str]]):
    """Sentences, none of them empty, as the code points of their tokens with a 0 after each token."""

    def __init__(self, codes: np.ndarray, lengths: np.ndarray) -> None:
        self.codes, self.lengths = codes, lengths

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: Any) -> Any:
        return self._sentences[index]

    @cached_property
    def _sentences(self) -> list[list[str]]:
        tokens = _text_of(self.codes).split("\0")
        return [tokens[start:stop] for start, stop in pairwise([0, *self.lengths.cumsum().tolist()])]

    @classmethod
    def joined(cls, parts: Sequence["Packed"]) -> "Packed":
        return cls(np.concatenate([p.codes for p in parts]), np.concatenate([p.lengths for p in parts]))

    def as_conll(self, labels: np.ndarray, names: Sequence[str]) -> str:
        """Return what `write_conll` writes, given each token's label as an index into `names`."""
        if len(labels) != self.lengths.sum() or not 0 <= labels.min() <= labels.max() < len(names):
            raise ValueError("there must be one named label for each token")
        tails = [f"\t{name}\n" for name in names]
        bounds = np.cumsum([0, *map(len, tails)])
        out = np.empty(len(self.codes) - len(labels) + np.diff(bounds)[labels].sum() + len(self), np.uint32)
        _unpack(self.codes, self.lengths, labels.astype(np.int32), _codes_of("".join(tails)), bounds, out)
        return _text_of(out)


def pack(text: str, separator: str, width: int, column: int) -> Packed | None:
    """Return one column of lines that end with a blank one, or None unless each is just `width` cells."""
    source = _codes_of(text)
    codes, lengths = np.empty(len(source), np.uint32), np.empty(len(source), np.int64)
    n_codes, n_sentences = _pack(source, ord(separator), width, column, codes, lengths)
    return Packed(codes[:n_codes], lengths[:n_sentences].copy()) if n_sentences else None


@kernel
def _pack(
    source: np.ndarray, separator: int, width: int, wanted: int, codes: np.ndarray, lengths: np.ndarray
) -> tuple[int, int]:
    n_codes = n_sentences = n_tokens = column = start = 0  # `start` is where the current cell begins
    for i in range(len(source)):
        code = source[i]
        if code != separator and code != _NEWLINE:
            if code == _TAB:
                return 0, 0
            if column == wanted:
                codes[n_codes] = code
                n_codes += 1
            continue
        if i == start and column == 0 and code == _NEWLINE:  # a blank line
            lengths[n_sentences] = n_tokens
            n_sentences, n_tokens, start = n_sentences + (n_tokens > 0), 0, i + 1
            continue
        is_tidy = (
            0 < i - start <= MAX_TOKEN_CHARACTERS and source[start] != _SPACE and source[i - 1] != _SPACE
        )
        may_be_comment = separator == _SPACE and n_tokens + column == 0 and source[start] in (_HASH, _BOM)
        ends_rightly = (code == _NEWLINE) == (column == width - 1)
        if not is_tidy or may_be_comment or not ends_rightly or n_tokens == MAX_SENTENCE_TOKENS:
            return 0, 0
        if column == wanted:
            codes[n_codes] = 0
            n_codes += 1
        n_tokens, column, start = (
            (n_tokens + 1, 0, i + 1) if code == _NEWLINE else (n_tokens, column + 1, i + 1)
        )
    return n_codes, n_sentences


@kernel
def _unpack(
    codes: np.ndarray,
    lengths: np.ndarray,
    labels: np.ndarray,
    tails: np.ndarray,
    bounds: np.ndarray,
    out: np.ndarray,
) -> None:
    read = written = t = 0
    for length in lengths:
        for _ in range(length):
            while codes[read]:
                out[written] = codes[read]
                read, written = read + 1, written + 1
            for k in range(bounds[labels[t]], bounds[labels[t] + 1]):
                out[written] = tails[k]
                written += 1
            read, t = read + 1, t + 1
        out[written] = _NEWLINE
        written += 1


def _codes_of(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le"), "<u4")


def _text_of(codes: np.ndarray) -> str:
    return str(codes.data, "utf-32-le")
