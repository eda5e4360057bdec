"""A bounded memory of past sentences, to learn again beside new ones."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pipeline.corpus.sentence import Tokens
from pipeline.learners.lesson import Examples, Sentences

KEPT_PER_LABEL = 24


class _Memory(NamedTuple):
    tokens: tuple[str, ...]
    labels: tuple[str | None, ...]
    columns: tuple[tuple[str, ...], ...]
    lot: float


class Rehearsal:
    """At most `capacity` tokens of distinct sentences; a sentence labelled again replaces its old self.

    Each sentence draws a lot on arrival. When the memory overflows, the lowest lots stay, so that it is a
    fair sample of the whole stream, along with a few sentences for each label, however rare. A quarter of
    the room is freed at a time, which keeps the cost per sentence constant and the latest ones at hand.
    """

    def __init__(self, capacity: int, saved: Iterable[Sequence[Any]] = ()) -> None:
        self.capacity = capacity
        self._refill(
            _Memory(tuple(tokens), tuple(labels), tuple(map(tuple, columns)), lot)
            for tokens, labels, columns, lot in saved
        )

    def __len__(self) -> int:
        return len(self._memories)

    def dump(self) -> list[Any]:
        return self._memories

    def add(self, examples: Examples, n_columns: int, rng: np.random.Generator) -> None:
        for tokens, labels, lot in zip(*examples, rng.random(len(examples.labels)).tolist(), strict=True):
            columns = tuple(map(tuple, getattr(tokens, "columns", ())[:n_columns])) if n_columns else ()
            self._keep(_Memory(tuple(tokens), tuple(labels), columns, lot))
        if self.n_tokens > self.capacity:
            self._thin_out()

    def discard(self, sentences: Sentences) -> None:
        for tokens in sentences if self._memories else ():
            if (place := self._places.pop(tuple(tokens), None)) is not None:
                self.n_tokens -= len(tokens)
                last = self._memories.pop()
                if place < len(self._memories):
                    self._memories[place], self._places[last.tokens] = last, place

    def sentences_for(self, n_tokens: float) -> int:
        """Return how many sentences it takes, on average, to have that many tokens; at most all of them."""
        return math.ceil(min(n_tokens / max(self.n_tokens, 1), 1) * len(self))

    def draw(self, n: int, rng: np.random.Generator) -> Examples:
        """Return n sentences at random, or all of them if there are no more than that."""
        drawn = [self._memories[i] for i in rng.choice(len(self), min(n, len(self)), replace=False).tolist()]
        sentences = [Tokens(memory.tokens, memory.columns) if memory.columns else memory.tokens for memory in drawn]
        return Examples(sentences, [memory.labels for memory in drawn])

    def _keep(self, memory: _Memory) -> None:
        place = self._places.setdefault(memory.tokens, len(self._memories))
        if place == len(self._memories):
            self._memories.append(memory)
            self.n_tokens += len(memory.tokens)
        else:
            self._memories[place] = memory

    def _refill(self, memories: Iterable[_Memory]) -> None:
        self._memories: list[_Memory] = []
        self._places: dict[tuple[str, ...], int] = {}
        self.n_tokens = 0
        for memory in memories:
            self._keep(memory)

    def _thin_out(self) -> None:
        counts: Counter[str | None] = Counter()
        covered: set[str | None] = set()
        ranked = []
        for memory in sorted(self._memories, key=lambda memory: memory.lot):
            rank = KEPT_PER_LABEL
            if not covered.issuperset(memory.labels):
                wanting = set(memory.labels) - covered
                rank = min(counts[label] for label in wanting)
                counts.update(wanting)
                covered.update(label for label in wanting if counts[label] == KEPT_PER_LABEL)
            ranked.append((rank, memory))
        ranked.sort(key=lambda entry: entry[0])
        room, kept = 3 * self.capacity // 4, []
        for _, memory in ranked:
            if len(memory.tokens) <= room:
                room -= len(memory.tokens)
                kept.append(memory)
        self._refill(kept)
