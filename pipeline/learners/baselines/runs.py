"""Partly labelled sentences, for trainers that need a label on every token."""

from collections.abc import Iterator
from itertools import groupby

from pipeline.model.labels import by_sentence
from pipeline.training import EncodedBatch


def known_runs(batch: EncodedBatch) -> Iterator[tuple[int, slice, list[int]]]:
    """Yield each unbroken run of labelled tokens: its sentence's number, its place there, and its labels."""
    for i, gold in enumerate(by_sentence(batch.gold.values.tolist(), batch.words.starts)):
        first = 0
        for is_known, group in groupby(gold, lambda value: value >= 0):
            labels = list(group)
            if is_known:
                yield i, slice(first, first + len(labels)), labels
            first += len(labels)
