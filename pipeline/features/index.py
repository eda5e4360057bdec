"""From 64-bit keys to row numbers."""

import numpy as np

from pipeline.compiled import inline, kernel
from pipeline.compiled.prefetch import AHEAD, prefetch

# A slot holds the top 40 bits of a key and, below them, its row; the key's low bits choose the slot.
MAX_KEYS = 2**24 - 1
_ROW = np.uint64(MAX_KEYS)


@inline
def _find_slot(slots: np.ndarray, keys: np.ndarray, i: int) -> np.uint64:
    """Return the position of key i's slot, or of the empty one that it would take."""
    key, mask = keys[np.uint64(i)], np.uint64(len(slots) - 1)
    prefetch(slots, keys[np.uint64(min(i + AHEAD, len(keys) - 1))] & mask)
    position = key & mask
    while min(slots[position], slots[position] ^ key) > _ROW:  # neither empty nor a match, in one branch
        position = (position + np.uint64(1)) & mask
    return position


@kernel
def _find(slots: np.ndarray, keys: np.ndarray, rows: np.ndarray) -> None:
    for i in range(len(keys)):
        rows[i] = slots[_find_slot(slots, keys, i)] & _ROW


@kernel
def _add(
    slots: np.ndarray, known: np.ndarray, count: int, keys: np.ndarray, rows: np.ndarray
) -> tuple[int, int]:
    """Add keys until `known` is full. Return the new count, and how many of `keys` were dealt with."""
    for i in range(len(keys)):
        position = _find_slot(slots, keys, i)
        if not slots[position]:
            if count == len(known):
                return count, i
            known[count] = keys[i]
            count += 1
            slots[position] = (keys[i] & ~_ROW) | np.uint64(count)
        rows[i] = slots[position] & _ROW
    return count, len(keys)


class KeyIndex:
    """Numbers keys from 1 in the order that they arrive. Row 0 stands for every other key.

    >>> index = KeyIndex(np.array([70, 80, 70], np.uint64))
    >>> index.find(np.array([80, 90], np.uint64)).tolist()
    [2, 0]
    """

    _count: int

    def __init__(self, keys: np.ndarray | None = None, room: int = 0) -> None:
        self._reserve(max(room, 0 if keys is None else keys.size))
        if keys is not None:
            self.add(keys)

    def __len__(self) -> int:
        return self._count

    @property
    def keys(self) -> np.ndarray:
        """The keys of rows 1 onwards."""
        return self._known[: self._count]

    def find(self, keys: np.ndarray) -> np.ndarray:
        rows = np.empty(keys.shape, np.int32)
        _find(self._slots, _flat(keys), rows.reshape(-1))
        return rows

    def add(self, keys: np.ndarray) -> np.ndarray:
        """Return each key's row, giving the next free one to a key that has none."""
        flat, rows, done = _flat(keys), np.empty(keys.size, np.int32), 0
        while True:
            self._count, more = _add(self._slots, self._known, self._count, flat[done:], rows[done:])
            if (done := done + more) == len(flat):
                return rows.reshape(keys.shape)
            if self._count == MAX_KEYS:
                raise MemoryError(
                    f"more than {MAX_KEYS:,} distinct features at once: learn in smaller batches"
                )
            known = self.keys
            self._reserve(2 * len(known))
            self.add(known)

    def _reserve(self, room: int) -> None:
        room = 1 << (max(room, 64) - 1).bit_length()
        self._slots = np.zeros(2 * room, np.uint64)  # at most half full, so that probes are short
        self._known = np.zeros(min(room, MAX_KEYS), np.uint64)
        self._count = 0


def _flat(keys: np.ndarray) -> np.ndarray:
    return np.require(keys, np.uint64, ["C", "W"]).reshape(-1)
