"""How a corpus's own curve is measured: by cross-validation, at many sizes and in many orders."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.corpus import Corpus, Sentence
from pipeline.corpus.splits import shuffled
from pipeline.errors import require
from pipeline.forecast.points import Points
from pipeline.scoring import Scores, Tally, standard_error

FOLDS = 5
SIZES, SMALLEST_SIZE = 11, 8
# A small corpus has a noisy curve and is quick to learn, so it is given more orders than a large one.
TOKEN_BUDGET, FEWEST_RUNS, MOST_RUNS = 500_000, 2, 15
# Where nobody says how large a batch is, the data in hand counts as this many.
BATCHES = 4


@dataclass(frozen=True)
class Run:
    """One order of the training sentences, and the fold that it is scored on."""

    train: Corpus
    test: Corpus
    seed: int


def plan_runs(sentences: Sequence[Sentence], seed: int) -> list[Run]:
    """The folds take turns as the test set, since a single one would shift the whole curve by its own luck."""
    require(len(sentences) >= FOLDS, f"too few distinct labelled sentences ({len(sentences)}) to measure a curve")
    n_tokens = sum(len(sentence.tokens) for sentence in sentences)
    n_runs = min(max(TOKEN_BUDGET // n_tokens, FEWEST_RUNS), MOST_RUNS)
    return [_run(sentences, i, seed) for i in range(n_runs - n_runs % FOLDS or n_runs)]


def points_of(sentences: Sequence[Sentence], sizes: list[int], scores: list[Scores]) -> Points:
    """Pool the scores of every run at every size, which come in order of size."""
    each_fold = scores[sizes.index(sizes[-1]) :][:FOLDS]
    return Points(
        sizes,
        [result.headline for result in scores],
        metric=scores[-1].headline_name,
        tokens_per_sentence=sum(len(sentence.tokens) for sentence in sentences) / len(sentences),
        # The tagger will be judged on other sentences again, whose luck counts as much as that of these.
        test_error=math.sqrt(2) * standard_error(np.concatenate([result.by_sentence for result in each_fold])),
        labelled=len(sentences),
        batch_size=math.ceil(len(sentences) / BATCHES),
        log_fit_from=sizes[-1] // BATCHES,
        by_type=_by_type(sizes, scores, each_fold),
    )


def _run(sentences: Sequence[Sentence], number: int, seed: int) -> Run:
    """Every `FOLDS` runs share one shuffle, and so between them test each sentence once."""
    round_, fold = divmod(number, FOLDS)
    seed *= MOST_RUNS
    dealt = [sentences[i] for i in shuffled(len(sentences), seed + round_)]
    rest = [sentence for i, sentence in enumerate(dealt) if i % FOLDS != fold]
    largest = len(dealt) - math.ceil(len(dealt) / FOLDS)
    train = Corpus(rest[i] for i in shuffled(len(rest), seed + number)[:largest])
    return Run(train, Corpus(dealt[fold::FOLDS]), seed + number)


def sizes_up_to(largest: int) -> list[int]:
    """
    >>> sizes_up_to(64)
    [8, 11, 16, 23, 32, 45, 64]
    """
    ladder = {round(largest / math.sqrt(2) ** k) for k in range(SIZES)}
    return sorted(size for size in ladder if size >= min(SMALLEST_SIZE, largest))


def _by_type(sizes: list[int], scores: list[Scores], each_fold: list[Scores]) -> dict[str, Points]:
    """Pool the counts of all runs at a size, since a single fold may hold none of a rare type."""
    counts: dict[str, dict[int, np.ndarray]] = {}
    for size, result in zip(sizes, scores, strict=True):
        for name, tally in result.by_type.items():
            by_size = counts.setdefault(name, {})
            by_size[size] = by_size.get(size, 0) + np.array(tally)
    return {
        name: Points(
            list(by_size),
            [Tally(*tally).f1 for tally in by_size.values()],
            "F1",
            support=sum(result.by_type.get(name, Tally()).gold for result in each_fold),
        )
        for name, by_size in counts.items()
    }
