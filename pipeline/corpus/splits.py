"""Train, dev and test sets, and folds, with no sentence, and by default no document, on both sides of a score."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from pipeline.corpus.grouping import SplitBy, Unit, independent_groups, long_documents, stretches
from pipeline.corpus.sentence import Sentence, identity
from pipeline.errors import require

DEV_SHARE, TEST_SHARE = 0.1, 0.2
# With fewer documents than this, holding one out would leave too little to train on.
FEWEST_DOCUMENTS = 3
# Long stretches share few names with the rest, but a single one would depend on one subject.
STRETCHES = 2


@dataclass(frozen=True)
class Splits:
    """Each part keeps the corpus's order. `repeats` counts the sentences left out."""

    train: list[Sentence]
    dev: list[Sentence]
    test: list[Sentence]
    repeats: int
    unit: Unit  # what was held out whole


class Folds(NamedTuple):
    unit: Unit
    members: list[list[int]]  # the indices of each fold's sentences


def distinct(sentences: Iterable[Sentence]) -> list[Sentence]:
    """Return the first of each set of repeats, in order."""
    first: dict[str, Sentence] = {}
    for sentence in sentences:
        first.setdefault(identity(sentence.tokens), sentence)
    return list(first.values())


def without(sentences: Iterable[Sentence], others: Iterable[Sentence]) -> list[Sentence]:
    """Return the sentences that are no repeat of any of the others."""
    taken = {identity(sentence.tokens) for sentence in others}
    return [sentence for sentence in sentences if identity(sentence.tokens) not in taken]


def split_corpus(
    sentences: Sequence[Sentence],
    seed: int = 0,
    *,
    dev: float = DEV_SHARE,
    test: float = TEST_SHARE,
    by: SplitBy = "documents",
    n_stretches: int = STRETCHES,
) -> Splits:
    """Remove repeats, then hold out the shares `dev` and `test`, or as near to them as whole documents come.

    Where too few documents are marked, each part is `n_stretches` contiguous stretches, evenly spaced.
    """
    kept = distinct(sentences)
    n_dev, n_test = (max(1, round(share * len(kept))) if share else 0 for share in (dev, test))
    too_few = f"too few distinct sentences ({len(kept)}) to hold some out and train on the rest"
    require(n_dev + n_test < len(kept), too_few)
    unit: Unit
    if by == "sentences":
        drawn = shuffled(len(kept), seed)
        test_part, _ = _divide(kept, drawn[:n_test])
        dev_part, _ = _divide(kept, drawn[n_test : n_test + n_dev])
        _, train_part = _divide(kept, drawn[: n_test + n_dev])
        unit = "sentences"
    else:
        test_part, rest, test_unit = _hold_out(kept, n_test, seed, FEWEST_DOCUMENTS, n_stretches)
        require(len(rest) > n_dev, too_few)
        dev_part, train_part, dev_unit = _hold_out(rest, n_dev, seed + 1, FEWEST_DOCUMENTS + 1, n_stretches)
        unit = test_unit if n_test else dev_unit
        require(train_part, too_few)
    return Splits(train_part, dev_part, test_part, len(sentences) - len(kept), unit)


def _hold_out(
    sentences: list[Sentence], size: int, seed: int, fewest: int, n_stretches: int
) -> tuple[list[Sentence], list[Sentence], Unit]:
    """Return about `size` sentences, the rest, and whether they are documents or stretches."""
    if not size:
        return [], sentences, "documents"
    documents = long_documents(sentences)
    if len(documents) >= fewest:
        chosen = _documents_near(documents, size, seed)
        if size / 2 <= len(chosen) <= 2.5 * size:
            return *_divide(sentences, chosen), "documents"
    n_stretches = min(n_stretches, size)
    share = size / len(sentences)
    start = random.Random(seed).random()
    alternating = stretches(sentences, [share / n_stretches, (1 - share) / n_stretches] * n_stretches, start)
    return *_divide(sentences, chain.from_iterable(alternating[::2])), "stretches"


def _documents_near(documents: list[list[int]], size: int, seed: int) -> list[int]:
    """Draw documents, and take each that brings the count nearer to `size`. If none does, take the shortest."""
    chosen: list[int] = []
    for i in shuffled(len(documents), seed):
        if len(chosen) + len(documents[i]) / 2 < size:
            chosen += documents[i]
    return chosen or min(documents, key=len)


def _divide(sentences: Sequence[Sentence], indices: Iterable[int]) -> tuple[list[Sentence], list[Sentence]]:
    """Return the sentences at these indices, and the rest."""
    wanted = set(indices)
    rest = [sentence for i, sentence in enumerate(sentences) if i not in wanted]
    return [sentences[i] for i in sorted(wanted)], rest


def make_folds(sentences: Sequence[Sentence], n_folds: int, seed: int = 0, by: SplitBy = "documents") -> Folds:
    """Put each sentence in one fold. A few long documents may make fewer folds than were asked for."""
    if by == "sentences":
        drawn = shuffled(len(sentences), seed)
        return Folds("sentences", [drawn[fold::n_folds] for fold in range(min(n_folds, len(drawn)))])
    documents = long_documents(sentences)
    for count in range(min(n_folds, len(documents)), min(n_folds, FEWEST_DOCUMENTS) - 1, -1):
        folds = _deal(documents, count, seed)
        sizes = [len(fold) / len(sentences) for fold in folds]
        if min(sizes) >= 0.2 / count and max(sizes) <= max(0.5, 1.5 / count):
            return Folds("documents", folds)
    start = random.Random(seed).random() if seed else 0
    return Folds("stretches", [fold for fold in stretches(sentences, [1 / n_folds] * n_folds, start) if fold])


def _deal(documents: list[list[int]], n_folds: int, seed: int) -> list[list[int]]:
    """Give each document to the smallest fold so far. Long ones go first, so that short ones can even them out."""
    half_a_fold = sum(map(len, documents)) / n_folds / 2
    drawn = [documents[i] for i in shuffled(len(documents), seed)]
    folds: list[list[int]] = [[] for _ in range(n_folds)]
    for document in sorted(drawn, key=lambda document: len(document) < half_a_fold):
        min(folds, key=len).extend(document)
    return folds


def shuffled_by_document(sentences: Sequence[Sentence], seed: int) -> list[int]:
    """Return the sentences' indices, with the documents, or stretches in their place, whole but in a new order."""
    groups = independent_groups(sentences)
    return [i for number in shuffled(len(groups), seed) for i in groups[number]]


def shuffled(count: int, seed: int) -> list[int]:
    """Return the indices below `count` in the order that `seed` gives them."""
    return random.Random(seed).sample(range(count), count)
