"""The quick experiment behind a corpus's forecast: it trains the taggers that `forecast.folds` asks for."""

import os
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from pipeline.corpus import Corpus
from pipeline.corpus.grouping import SplitBy
from pipeline.corpus.splits import distinct, without
from pipeline.errors import notify, require
from pipeline.experiment.selection import count_random
from pipeline.experiment.sources import marks_spans
from pipeline.forecast import Points
from pipeline.forecast.folds import BATCHES, Run, plan_folds, plan_on_test, points_of, sizes_up_to
from pipeline.labelling.evaluation import check_columns
from pipeline.learners import Tagger, make_tagger
from pipeline.scoring import Scores, score

MOST_THREADS = 4


def measure_curve(
    corpus: Corpus,
    learner: str = "crf",
    *,
    options: Mapping[str, Any] | None = None,
    test: Corpus | None = None,
    split: SplitBy = "documents",
    n_random: int | None = None,
    seed: int = 0,
    report: Callable[[int, int], object] = lambda done, total: None,
) -> Points:
    """Train fresh taggers on more and more of the corpus's distinct sentences, and score them on the rest.

    With `test`, they are scored on that instead. The sentences after the first `n_random` were chosen by
    `suggest`; by default, whether any were is told from the sentences themselves. `report` is told how many
    of the sentences to be learnt have been.
    """
    require("seed" not in (options or {}), "each run has a seed of its own; give --seed to change them all")
    require(n_random is None or n_random > 0, "at least the first sentence must have been drawn at random")
    untrained = make_tagger(learner, **(options or {}))
    check_columns(untrained, [*corpus, *(test or [])])
    sentences = without(distinct(_labelled(corpus)), test or [])
    require(sentences, "there is no labelled sentence to train on" + (" that is not in the test set" if test else ""))
    if n_random is None:
        n_random = count_random(sentences)
        if n_random < len(sentences):
            notify(
                f"note: the sentences from {sentences[n_random].place(0)} on seem to have been chosen by `suggest`. "
                f"If all were drawn at random, give --random {len(corpus)}."
            )
    else:  # it counts the sentences as they were given
        drawn_at_random = set(map(id, corpus[:n_random]))
        n_random = sum(id(sentence) in drawn_at_random for sentence in sentences)
    random, chosen = sentences[:n_random], sentences[n_random:]
    if test is None:
        plan = plan_folds(random, chosen, seed, split)
    else:
        require(_labelled(test), "the test set has no labelled sentence")
        marks_spans([corpus, test])  # refuses a test set of the other task
        plan = plan_on_test(random, chosen, _labelled(test), seed, split)

    def trained(run: Run, size: int) -> Tagger:
        tagger, part = untrained.clone({"seed": run.seed}), Corpus(run.train[:size])
        tagger.learn_many(part.tokens, part.labels)
        return tagger

    def measure(size: int, run: Run) -> Scores:
        predicted = trained(run, size).predict_many(run.test.tokens)
        return score(run.test.labels, predicted, spans=corpus.scheme != "plain")

    untrained.warm_up()
    retrain_rate, update_rate = _rates(trained, plan.runs[0])
    trials = [(size, run) for size in sizes_up_to(len(plan.runs[0].train)) for run in plan.runs]
    sizes = [size for size, _ in trials]
    scores: list[Scores] = []
    # Only the CRF is known to let go of the interpreter's lock while it learns.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS) if learner == "crf" else 1) as pool:
        for result in pool.map(lambda trial: measure(*trial), trials):
            scores.append(result)
            report(sum(sizes[: len(scores)]), sum(sizes))
    return replace(points_of(sentences, plan, sizes, scores), retrain_rate=retrain_rate, update_rate=update_rate)


def _labelled(corpus: Corpus) -> Corpus:
    return Corpus((sentence for sentence in corpus if any(sentence.labels or ())), corpus.scheme)


def _rates(trained: Callable[[Run, int], Tagger], run: Run) -> tuple[float, float | None]:
    """Return the seconds a sentence that retraining and updating take, timed while nothing else runs."""
    start = time.perf_counter()
    tagger = trained(run, len(run.train))
    retrain_rate = (time.perf_counter() - start) / len(run.train)
    if not tagger.online:
        return retrain_rate, None
    batch = Corpus(run.train[: max(len(run.train) // BATCHES, 1)])
    start = time.perf_counter()
    tagger.learn_many(batch.tokens, batch.labels)
    return retrain_rate, (time.perf_counter() - start) / len(batch)
