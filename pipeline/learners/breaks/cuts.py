"""A text's tokens and sentences as arrays, which is far cheaper than an object for each."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple, Self

import numpy as np

from pipeline.compiled import kernel
from pipeline.corpus.sentence import MAX_TOKEN_CHARACTERS, Sentence
from pipeline.corpus.source import count_lines
from pipeline.features import starts_of

_BETWEEN = ord("\n")  # which no token holds


@kernel
def _copy_tokens(codes: np.ndarray, starts: np.ndarray, ends: np.ndarray, joined: np.ndarray) -> None:
    n = 0
    for t in range(len(starts)):
        for i in range(starts[t], ends[t]):
            joined[n] = codes[i]
            n += 1
        joined[n] = _BETWEEN
        n += 1


def substrings(codes: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> list[str]:
    """Return stretches of a text, which must lie inside it and hold no line feed."""
    joined = np.empty(int((ends - starts).sum()) + len(starts), "<u4")
    _copy_tokens(codes, starts, ends, joined)
    strings = str(joined.data, "utf-32-le", "surrogatepass").split("\n")
    strings.pop()
    return strings


class Cuts(NamedTuple):
    tokens: list[str]
    offsets: np.ndarray  # (tokens, 2): each token's first character, and the one after its last
    sentence_starts: np.ndarray  # each sentence's first token, and then the number of tokens

    @classmethod
    def of_sentences(cls, sentences: Iterable[Sentence]) -> Self:
        sentences = list(sentences)
        tokens = [sentence.tokens for sentence in sentences]
        offsets = np.array([pair for sentence in sentences for pair in sentence.offsets or ()], np.int64)
        return cls(list(chain.from_iterable(tokens)), offsets.reshape(-1, 2), starts_of(tokens))

    def token_lists(self) -> list[list[str]]:
        return [self.tokens[first:after] for first, after in pairwise(self.sentence_starts.tolist())]

    def sentences(self, text: str, source: str) -> Iterator[Sentence]:
        offsets = list(zip(*self.offsets.T.tolist(), strict=True))
        line, counted = 1, 0
        for first, after in pairwise(self.sentence_starts.tolist()):
            start, end = offsets[first][0], offsets[after - 1][1]
            line += count_lines(text[counted:start])
            counted = end
            tokens, places = self.tokens[first:after], offsets[first:after]
            sentence = Sentence(tokens, source=source, line=line, text=text[start:end], offsets=places, start=start)
            if end - start > MAX_TOKEN_CHARACTERS:
                sentence.check_limits()
            yield sentence
