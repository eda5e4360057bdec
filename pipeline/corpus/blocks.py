"""Gathering a stream into blocks, each large enough to be worth a call of the kernels."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def in_blocks(items: Iterable[T], size_of: Callable[[T], int], least_size: int) -> Iterator[list[T]]:
    """Only the last block may be smaller than `least_size`.

    >>> list(in_blocks(["ab", "c", "def", "g"], len, 3))
    [['ab', 'c'], ['def'], ['g']]
    """
    block, size = [], 0
    for item in items:
        block.append(item)
        size += size_of(item)
        if size >= least_size:
            yield block
            block, size = [], 0
    if block:
        yield block
