"""Partly labelled sentences, for trainers that need a label on every token."""

from collections.abc import Iterator
from itertools import groupby, pairwise

from pipeline.lattice import UNKNOWN
from pipeline.learners.lesson import Lesson


def known_runs(lesson: Lesson) -> Iterator[tuple[int, slice, list[int]]]:
    """Yield each unbroken run of labelled tokens: its sentence's number, its place there, and its labels."""
    gold = lesson.gold.tolist()
    for i, (start, stop) in enumerate(pairwise(lesson.words.starts.tolist())):
        first = 0
        for is_known, group in groupby(gold[start:stop], UNKNOWN.__ne__):
            labels = list(group)
            if is_known:
                yield i, slice(first, first + len(labels)), labels
            first += len(labels)
