"""From 64-bit keys to row numbers."""

from functools import partial

import numpy as np

from pipeline.compiled import inline, kernel
from pipeline.compiled.buckets import BUCKET, least_difference
from pipeline.compiled.lanes import aligned_zeros
from pipeline.compiled.prefetch import AHEAD, prefetch
from pipeline.transaction import Write, assign

# A slot holds the top 40 bits of a key and, below them, its row. The key's low bits choose a bucket of
# slots, one cache line long, which fills from the left and overflows into the next.
MAX_KEYS = 2**24 - 1
_ROW = np.uint64(MAX_KEYS)
_ROW_BITS = np.uint64(24)
_SMALL = 2**11  # keys: so few stay in the cache, and to align their buckets takes longer than it saves


@inline
def _search(buckets: np.ndarray, keys: np.ndarray, i: int) -> tuple[np.uint64, np.uint64]:
    """Return the row of key i, or 0, and the bucket where the search ended."""
    key, mask = keys[np.uint64(i)], np.uint64(len(buckets) - 1)
    prefetch(buckets, (keys[np.uint64(min(i + AHEAD, len(keys) - 1))] & mask) * np.uint64(BUCKET))
    bucket = key & mask
    while True:
        difference = least_difference(buckets, bucket, key & ~_ROW)  # a match leaves just its row
        if min(difference >> _ROW_BITS, buckets[bucket, BUCKET - 1]) == 0:  # matched, or room to spare
            return difference if difference <= _ROW else np.uint64(0), bucket
        bucket = (bucket + np.uint64(1)) & mask


@kernel
def _find(buckets: np.ndarray, keys: np.ndarray, rows: np.ndarray) -> None:
    for i in range(len(keys)):
        rows[i] = _search(buckets, keys, i)[0]


@kernel
def _add(
    buckets: np.ndarray, known: np.ndarray, count: int, keys: np.ndarray, rows: np.ndarray, done: int
) -> tuple[int, int]:
    """Add `keys[done:]` until `known` is full. Return the new count, and how many of `keys` are now done."""
    for i in range(done, len(keys)):
        rows[i], bucket = _search(buckets, keys, i)
        if not rows[i]:
            if count == len(known):
                return count, i
            known[count] = keys[i]
            count += 1
            filled = 0
            for k in range(BUCKET):
                filled += buckets[bucket, k] != 0
            buckets[bucket, filled] = (keys[i] & ~_ROW) | np.uint64(count)
            rows[i] = count
    return count, len(keys)


class KeyIndex:
    """Numbers hashed keys from 1 in the order that they arrive. Row 0 stands for every other key.

    >>> index = KeyIndex(np.array([7 << 40, 8 << 40, 7 << 40], np.uint64))
    >>> index.find(np.array([8 << 40, 9 << 40], np.uint64)).tolist()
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
        _find(self._buckets, np.asarray(keys, np.uint64).ravel(), rows.ravel())
        return rows

    def add(self, keys: np.ndarray) -> np.ndarray:
        """Return each key's row, giving the next free one to a key that has none."""
        rows = np.empty(keys.shape, np.int32)
        self._add_into(keys, rows)
        return rows

    def stage(self, keys: np.ndarray) -> Write:
        """Return a write that adds the keys."""
        return self.stage_with_rows(keys)[0]

    def stage_with_rows(self, keys: np.ndarray) -> tuple[Write, np.ndarray]:
        """Return a write that adds the keys, and an array that holds their rows once that write is made."""
        room = len(self._known) - self._count
        new = keys if len(keys) <= room else keys[self.find(keys) == 0]
        if len(new) <= room:
            rows = np.empty(keys.shape, np.int32)
            return Write(partial(self._add_into, keys, rows), partial(self._truncate, self._count)), rows
        larger = KeyIndex(self.keys, room=self._count + len(new))
        rows = larger.add(keys)
        return assign(self, **vars(larger)), rows

    def _add_into(self, keys: np.ndarray, rows: np.ndarray) -> None:
        flat_keys, flat_rows, done = np.asarray(keys, np.uint64).ravel(), rows.ravel(), 0
        while True:
            self._count, done = _add(self._buckets, self._known, self._count, flat_keys, flat_rows, done)
            if done == rows.size:
                return
            if self._count == MAX_KEYS:
                raise MemoryError(f"more than {MAX_KEYS:,} distinct features at once: learn in smaller batches")
            known = self.keys
            self._reserve(2 * len(known))
            self.add(known)

    def _truncate(self, count: int) -> None:
        self._buckets[self._buckets & _ROW > count] = 0
        self._count = count

    def _reserve(self, room: int) -> None:
        room = 1 << (max(room, 64) - 1).bit_length()
        shape = 2 * room // BUCKET, BUCKET  # at most half full
        is_small = room <= _SMALL
        self._buckets = (
            np.zeros(shape, np.uint64) if is_small else aligned_zeros(4 * room).view(np.uint64).reshape(shape)
        )
        self._known = np.empty(min(room, MAX_KEYS), np.uint64)
        self._count = 0
