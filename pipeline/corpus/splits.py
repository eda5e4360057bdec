"""Train, dev and test, with no sentence on both sides of a score."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pipeline.corpus.sentence import Sentence, identity
from pipeline.errors import require

DEV_SHARE, TEST_SHARE = 0.1, 0.2


@dataclass(frozen=True)
class Splits:
    """Each part keeps the corpus's order. `repeats` counts the sentences left out."""

    train: list[Sentence]
    dev: list[Sentence]
    test: list[Sentence]
    repeats: int


def distinct(sentences: Iterable[Sentence]) -> list[Sentence]:
    """Return the first of each set of repeats, in order."""
    first: dict[str, Sentence] = {}
    for sentence in sentences:
        first.setdefault(identity(sentence.tokens), sentence)
    return list(first.values())


def split_corpus(
    sentences: Sequence[Sentence], seed: int = 0, *, dev: float = DEV_SHARE, test: float = TEST_SHARE
) -> Splits:
    """Remove repeats, then hold out the shares `dev` and `test`, drawn from the whole corpus."""
    kept = distinct(sentences)
    n_dev, n_test = (max(1, round(share * len(kept))) if share else 0 for share in (dev, test))
    require(
        n_dev + n_test < len(kept), f"too few distinct sentences ({len(kept)}) to hold some out and train on the rest"
    )
    drawn = shuffled(len(kept), seed)
    parts = drawn[n_test + n_dev :], drawn[n_test : n_test + n_dev], drawn[:n_test]
    train_part, dev_part, test_part = ([kept[i] for i in sorted(part)] for part in parts)
    return Splits(train_part, dev_part, test_part, repeats=len(sentences) - len(kept))


def shuffled(count: int, seed: int) -> list[int]:
    """Return the indices below `count` in the order that `seed` gives them."""
    return random.Random(seed).sample(range(count), count)
