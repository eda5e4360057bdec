"""Which words and sentences a tagger has met, kept as hashes."""

import numpy as np

from pipeline.features import KeyIndex

CAPACITY = 2**20


class Familiar:
    """A set of at most `CAPACITY` keys. When it is full, the later half to arrive makes room.

    The earlier half stays because the commonest words come early.
    """

    def __init__(self, keys: np.ndarray | None = None) -> None:
        self._index = KeyIndex(keys)

    @property
    def keys(self) -> np.ndarray:
        return self._index.keys

    def add(self, keys: np.ndarray) -> None:
        if len(self._index) + len(keys) > CAPACITY:
            self._index = KeyIndex(self.keys[: CAPACITY // 2])
        self._index.add(keys[: CAPACITY - len(self._index)])

    def discard(self, keys: np.ndarray) -> None:
        if (rows := self._index.find(keys)).any():
            self._index = KeyIndex(np.delete(self.keys, rows[rows > 0] - 1))

    def holds(self, keys: np.ndarray) -> np.ndarray:
        return self._index.find(keys) > 0
