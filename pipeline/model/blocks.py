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
LEAST_THREAD_TOKENS = 2**13  # fewer are tagged before another thread would pay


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
    full = sentences if all(map(len, sentences)) else list(filter(len, sentences))
    if not full:
        return [if_empty() for _ in sentences]
    full_pins = None if pins is None else list(filter(len, pins))
    blocks = _blocks(full, min(BLOCK_TOKENS, BLOCK_FLOATS // (floats_per_token + 1) + 1), threads)

    def run(block: slice) -> list[T]:
        return answer(read(full[block]), None if full_pins is None else full_pins[block])

    if threads > 1 and len(blocks) > 1:
        with ThreadPoolExecutor(threads) as pool:
            answers = chain.from_iterable(list(pool.map(run, blocks)))
    else:
        answers = chain.from_iterable(map(run, blocks))
    if full is sentences:
        return list(answers)
    return [next(answers) if len(tokens) else if_empty() for tokens in sentences]


def _blocks(sentences: Sentences, size: int, threads: int) -> list[slice]:
    """Cut sentences into equal blocks of at most about `size` tokens, as many for each thread."""
    ends = list(accumulate(map(len, sentences)))
    n_tokens = ends[-1]
    n_busy = max(min(threads, n_tokens // LEAST_THREAD_TOKENS), 1)
    n_blocks = math.ceil(n_tokens / size / n_busy) * n_busy
    if n_blocks == 1:
        return [slice(None)]
    cuts = {bisect_right(ends, n_tokens * i // n_blocks) for i in range(n_blocks + 1)}
    return list(starmap(slice, pairwise(sorted(cuts))))
