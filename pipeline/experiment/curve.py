"""A corpus's own learning curve, measured by cross-validation at many sizes and orders."""

import math
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from pipeline.corpus import Corpus, Sentence
from pipeline.errors import require
from pipeline.experiment.splits import distinct, shuffled
from pipeline.forecast import Points
from pipeline.learners import Tagger, make_tagger
from pipeline.scoring import Scores, Tally, score

FOLDS = 5
SIZES, SMALLEST_SIZE = 11, 8
# A small corpus has a noisy curve and is quick to learn, so it is given more orders than a large one.
TOKEN_BUDGET, FEWEST_RUNS, MOST_RUNS = 500_000, 2, 15
MOST_THREADS = 4
# Where nobody says how large a batch is, the data in hand counts as this many.
BATCHES = 4


@dataclass(frozen=True)
class Run:
    """One order of the training sentences, and the fold that it is scored on."""

    train: Corpus
    test: Corpus
    seed: int


def measure_curve(
    corpus: Corpus,
    learner: str = "crf",
    *,
    seed: int = 0,
    report: Callable[[int, int], object] = lambda done, total: None,
) -> Points:
    """Train fresh taggers on more and more of the corpus's distinct sentences, and score them on the rest.

    The folds take turns as the test set, since a single one would shift the whole curve by its own luck.
    `report` is told how many of the sentences to be learnt have been.
    """
    sentences = distinct(sentence for sentence in corpus if any(sentence.labels or ()))
    require(len(sentences) >= FOLDS, f"too few distinct labelled sentences ({len(sentences)}) to measure a curve")
    tokens = sum(len(sentence.tokens) for sentence in sentences)
    n_runs = min(max(TOKEN_BUDGET // tokens, FEWEST_RUNS), MOST_RUNS)
    runs = [_run(sentences, i, seed) for i in range(n_runs - n_runs % FOLDS or n_runs)]
    sizes = _sizes(len(runs[0].train))
    make_tagger(learner).warm_up()
    retrain_rate, update_rate = _rates(learner, runs[0])

    def measure(size: int, run: Run) -> Scores:
        predicted = _trained(learner, run, size).predict_many(run.test.tokens)
        return score(run.test.labels, predicted, spans=corpus.scheme != "plain")

    trials = [(size, run) for size in sizes for run in runs]
    trained_on = [size for size, _ in trials]
    scores: list[Scores] = []
    # Only the CRF is known to let go of the interpreter's lock while it learns.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS) if learner == "crf" else 1) as pool:
        for result in pool.map(lambda trial: measure(*trial), trials):
            scores.append(result)
            report(sum(trained_on[: len(scores)]), sum(trained_on))
    each_fold = scores[-len(runs) :][:FOLDS]
    return Points(
        trained_on,
        [result.headline for result in scores],
        metric=scores[-1].headline_name,
        tokens_per_sentence=tokens / len(sentences),
        # The tagger will be judged on other sentences again, whose luck counts as much as that of these.
        test_error=math.sqrt(2) * standard_error(np.concatenate([result.by_sentence for result in each_fold])),
        labelled=len(sentences),
        batch_size=math.ceil(len(sentences) / BATCHES),
        log_fit_from=sizes[-1] // BATCHES,
        retrain_rate=retrain_rate,
        update_rate=update_rate,
        by_type=_by_type(trained_on, scores, each_fold),
    )


def standard_error(by_sentence: np.ndarray) -> float:
    """Return the standard error of F1, a ratio of sums, over rows of (correct, predicted, gold)."""
    above, below = 2 * by_sentence[:, 0], by_sentence[:, 1:].sum(axis=1)
    total = max(below.sum(), 1)
    return float(np.linalg.norm(above - below * above.sum() / total) / total)


def _run(sentences: Sequence[Sentence], number: int, seed: int) -> Run:
    """Every `FOLDS` runs share one shuffle, and so between them test each sentence once."""
    round_, fold = divmod(number, FOLDS)
    seed *= MOST_RUNS
    dealt = [sentences[i] for i in shuffled(len(sentences), seed + round_)]
    rest = [sentence for i, sentence in enumerate(dealt) if i % FOLDS != fold]
    largest = len(dealt) - math.ceil(len(dealt) / FOLDS)
    train = Corpus(rest[i] for i in shuffled(len(rest), seed + number)[:largest])
    return Run(train, Corpus(dealt[fold::FOLDS]), seed + number)


def _sizes(largest: int) -> list[int]:
    """
    >>> _sizes(64)
    [8, 11, 16, 23, 32, 45, 64]
    """
    ladder = {round(largest / math.sqrt(2) ** k) for k in range(SIZES)}
    return sorted(size for size in ladder if size >= min(SMALLEST_SIZE, largest))


def _trained(learner: str, run: Run, size: int) -> Tagger:
    tagger, part = make_tagger(learner, seed=run.seed), Corpus(run.train[:size])
    tagger.learn_many(part.tokens, part.labels)
    return tagger


def _rates(learner: str, run: Run) -> tuple[float, float | None]:
    """Return the seconds a sentence that retraining and updating take, timed while nothing else runs."""
    start = time.perf_counter()
    tagger = _trained(learner, run, len(run.train))
    trained = time.perf_counter()
    retrain_rate = (trained - start) / len(run.train)
    if not tagger.online:
        return retrain_rate, None
    tagger.learn_many(run.test.tokens, run.test.labels)
    return retrain_rate, (time.perf_counter() - trained) / len(run.test)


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
