"""The quick experiment behind a corpus's forecast: it trains the taggers that `forecast.folds` asks for."""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from pipeline.corpus import Corpus
from pipeline.corpus.splits import distinct
from pipeline.forecast import Points
from pipeline.forecast.folds import Run, plan_runs, points_of, sizes_up_to
from pipeline.learners import Tagger, make_tagger
from pipeline.scoring import Scores, score

MOST_THREADS = 4


def measure_curve(
    corpus: Corpus,
    learner: str = "crf",
    *,
    seed: int = 0,
    report: Callable[[int, int], object] = lambda done, total: None,
) -> Points:
    """Train fresh taggers on more and more of the corpus's distinct sentences, and score them on the rest.

    `report` is told how many of the sentences to be learnt have been.
    """
    sentences = distinct(sentence for sentence in corpus if any(sentence.labels or ()))
    runs = plan_runs(sentences, seed)
    sizes = sizes_up_to(len(runs[0].train))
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
    return replace(points_of(sentences, trained_on, scores), retrain_rate=retrain_rate, update_rate=update_rate)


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
