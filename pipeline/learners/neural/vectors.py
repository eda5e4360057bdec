"""Pretrained word vectors, from the text files of fastText, word2vec and GloVe.

A file is streamed once into a binary copy in the cache folder. That copy is mapped, not loaded, so every word
in it is at hand whenever it turns up, and only the rows in use take memory.
"""

import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from torch import Tensor

from pipeline.corpus.source import Source
from pipeline.errors import error_at
from pipeline.features import KeyIndex, Words, key_of
from pipeline.files import replacing
from pipeline.learners.neural.cache import cache_folder
from pipeline.learners.neural.minibatch import Minibatch
from pipeline.learners.neural.network import Embedding
from pipeline.model import State

CHUNK_LINES = 2048
# The copy is float16 vectors, then their keys, then this.
FOOTER = np.dtype([(name, "<i8") for name in ("n_words", "width", "checksum", "size", "modified")])


class Vectors(NamedTuple):
    words: KeyIndex
    rows: np.ndarray  # of unit length, but for the zeros of row 0
    checksum: int


class PretrainedVectors(Embedding):
    """Frozen. A word that the file lacks gets the vector of its lower case, or else zeros."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        vectors = open_vectors(path)
        self.path, self.width, self.checksum = path, vectors.rows.shape[1], vectors.checksum

    def prepare(self, words: Words) -> tuple[np.ndarray, np.ndarray]:
        vectors = self._opened()
        exact, lower = (vectors.words.find(words.attribute(name)) for name in ("spelling", "word"))
        return vectors.rows, np.where(exact, exact, lower)

    def forward(self, reading: tuple[np.ndarray, np.ndarray], batch: Minibatch) -> Tensor:
        vectors, rows = reading
        return batch.tensor(vectors[rows[batch.tokens]]).float() * (self.width**0.5 / 2)

    def state(self, *, for_tagging: bool) -> State:
        return {"checksum": self.checksum}

    def restore(self, state: State) -> None:
        self.checksum = state["checksum"]
        self._opened()

    def _opened(self) -> Vectors:
        vectors = open_vectors(self.path)
        if vectors.checksum != self.checksum:
            raise error_at(self.path, None, "these are not the vectors that the model was trained with")
        return vectors


def locate(path: Path) -> Path:
    """A model that has moved to another machine finds its vectors by name in the working directory."""
    for candidate in (Path(path), Path(Path(path).name)):
        if candidate.is_file():
            return candidate.absolute()
    raise error_at(path, None, "there is no such file of vectors, there or in the working directory")


def open_vectors(path: Path) -> Vectors:
    path = locate(path)
    status = path.stat()
    return _open(path, status.st_size, status.st_mtime_ns)


@lru_cache(4)
def _open(path: Path, size: int, modified: int) -> Vectors:
    copy = cache_folder() / f"vectors-{key_of(os.fspath(path)):016x}.bin"
    with suppress(OSError, ValueError):  # missing or out of date
        return _mapped(copy, size, modified)
    index, checksum, width = KeyIndex(), 0, 0
    with replacing(copy, "wb", private=True) as file:
        for words, vectors in _chunks(path):
            if not width:
                width = vectors.shape[1]
                file.write(bytes(2 * width))
            n_known = len(index)
            rows, firsts = np.unique(index.add(Words([words]).attribute("spelling")), return_index=True)
            vectors = vectors[firsts[rows > n_known]]
            vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)).astype("<f2")
            file.write(vectors)
            checksum = zlib.crc32(vectors.data, checksum)
        file.write(index.keys)
        file.write(np.array((len(index), width, zlib.crc32(index.keys.data, checksum), size, modified), FOOTER))
    return _mapped(copy, size, modified)


def _mapped(copy: Path, size: int, modified: int) -> Vectors:
    content = np.asarray(np.memmap(copy, np.uint8, "r"))
    n_words, width, checksum, *source = content[-FOOTER.itemsize :].view(FOOTER).item()
    if source != [size, modified]:
        raise ValueError("the vectors have changed since they were copied")
    rows, keys = np.split(content[: -FOOTER.itemsize], [2 * (n_words + 1) * width])
    return Vectors(KeyIndex(keys.copy().view(np.uint64)), rows.view("<f2").reshape(-1, width), checksum)


def _chunks(path: Path) -> Iterator[tuple[list[str], np.ndarray]]:
    numbered = enumerate(Source(str(path)).lines(), 1)
    lines = ((number, text) for number, line in numbered if (text := line.replace("\t", " ").rstrip(" ")))
    head = list(islice(lines, 2))
    if len(head) == 2 and head[0][1].count(" ") == 1 and head[0][1].replace(" ", "").isdigit():
        del head[0]  # the count and width that word2vec and fastText put first
    if not head or not (width := head[0][1].count(" ")):
        raise error_at(path, head[0][0] if head else None, "expected a word and then its vector")
    rest = chain(head, lines)
    while chunk := list(islice(rest, CHUNK_LINES)):
        parsed = _parse([text for _, text in chunk], width)
        if parsed is None:
            number = next(number for number, text in chunk if _parse([text], width) is None)
            raise error_at(path, number, f"expected a word and then {width} numbers")
        yield parsed


def _parse(lines: list[str], width: int) -> tuple[list[str], np.ndarray] | None:
    # Some of GloVe's words hold spaces, so the numbers are counted from the right.
    words = [line.partition(" ")[0] if line.count(" ") == width else line.rsplit(" ", width)[0] for line in lines]
    numbers = [line[len(word) :] for line, word in zip(lines, words, strict=True)]
    with suppress(ValueError):
        vectors = np.loadtxt(numbers, comments=None, ndmin=2) if all(numbers) else np.zeros(0)
        if vectors.shape == (len(lines), width) and np.isfinite(vectors).all():
            return words, vectors
    return None
