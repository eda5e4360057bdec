"""Working through any number of sentences, a bounded number of tokens at a time."""

import math
from bisect import bisect_right
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, chain, pairwise, starmap
from typing import Any, TypeVar

from pipeline.corpus.sentence import Sentences
from pipeline.features import Words
from pipeline.model.tagset import Pins

T = TypeVar("T")

BLOCK_TOKENS = 2**15
BLOCK_FLOATS = 2**23


def by_block(
    sentences: Sentences,
    answer: Callable[[Any, Pins], list[T]],
    if_empty: Callable[[], T],
    *,
    pins: Pins = None,
    threads: int = 1,
    floats_per_token: int = 0,
    read: Callable[[Sentences], Any] = Words,
) -> list[T]:
    """Return an answer for each sentence. `answer` gets what `read` makes of a block, which has no empty ones."""
    lengths = list(map(len, sentences))
    if not any(lengths):
        return [if_empty() for _ in lengths]
    full = sentences if all(lengths) else list(filter(len, sentences))
    full_pins = None if pins is None else list(filter(len, pins))
    size = min(BLOCK_TOKENS, BLOCK_FLOATS // (floats_per_token + 1) + 1)
    blocks = [slice(None)] if sum(lengths) <= size else _blocks(list(filter(None, lengths)), size)

    def run(block: slice) -> list[T]:
        return answer(read(full[block]), None if full_pins is None else full_pins[block])

    if threads > 1:
        with ThreadPoolExecutor(threads) as pool:
            answers = chain.from_iterable(list(pool.map(run, blocks)))
    else:
        answers = chain.from_iterable(map(run, blocks))
    return list(answers) if full is sentences else [next(answers) if n else if_empty() for n in lengths]


def _blocks(lengths: list[int], size: int) -> list[slice]:
    """Cut sentences into the fewest blocks of about equal size, which is about `size` tokens at most."""
    ends = list(accumulate(lengths))
    n_blocks = math.ceil(ends[-1] / size)
    cuts = {bisect_right(ends, ends[-1] * i // n_blocks) for i in range(n_blocks + 1)}
    return list(starmap(slice, pairwise(sorted(cuts))))
