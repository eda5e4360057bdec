"""Whether a forecast holds on a test set of other documents, and on the user's own test set.

The test files of the fixed splits are used only where they hold other documents than the training file.
"""

import statistics
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from benchmarks.harness import CORPORA, Row, split
from benchmarks.support.curves import NAMES, in_order, train_and_test
from benchmarks.support.forecasts import mean_error, median_factor, share_held
from pipeline.corpus import Corpus, read_corpus
from pipeline.corpus.catalogue import fetch_corpus
from pipeline.corpus.grouping import SplitBy, stretches
from pipeline.corpus.splits import distinct, split_corpus, without
from pipeline.experiment.curve import measure_curve
from pipeline.forecast import Forecast
from pipeline.labelling.suggest import choose
from pipeline.learners import make_tagger
from pipeline.scoring import score

OFFICIAL = ("swahili-ner", "english-pos")
CATALOGUED = ("multiner-si", "multiner-ta", "multiner-en", "ucsc-pos")
WITH_DOCUMENTS = {"fin5": "FIN5.txt", "english-upos": "en_ewt-ud-dev.conllu"}
DRAWS = range(3)
BATCHES = (4, 8)  # in which the quarter is labelled, one for each order


class Case(NamedTuple):
    name: str
    train: Corpus
    test: Corpus


def true_score(train: Corpus, test: Corpus) -> float:
    tagger = make_tagger("crf")
    tagger.learn_many(train.tokens, train.labels)
    return score(test.labels, tagger.predict_many(test.tokens)).headline


def other_documents() -> Iterator[Case]:
    """Published splits where there are any; else documents, or a seventh of the file, that the forecast never sees."""
    for name in OFFICIAL:
        train, dev, test = split(name)
        yield from (Case(name, train, part) for part in (dev, test))
    corpora = {name: fetch_corpus(name, mirrors=[CORPORA]) for name in CATALOGUED}
    corpora |= {name: read_corpus(CORPORA / "samples" / file) for name, file in WITH_DOCUMENTS.items()}
    for name, corpus in corpora.items():
        sentences = distinct(corpus)
        for draw in DRAWS:
            if name.startswith("multiner"):  # its start, middle and end
                held_out, _ = stretches(sentences, [1 / 7, 6 / 7], start=3 * draw / 7)
                test = [sentences[i] for i in held_out]
            else:
                test = split_corpus(sentences, seed=100 + draw, dev=0).test
            yield Case(name, Corpus(without(sentences, test), corpus.scheme), Corpus(test))


def on_other_documents(by: SplitBy) -> Iterator[Row]:
    forecasts: dict[str, list[Forecast]] = {}
    curves = {}
    for name, train, test in other_documents():
        if name not in OFFICIAL or name not in curves:
            curves[name] = measure_curve(train, split=by)
        points = curves[name]
        forecasts.setdefault(name, []).append(Forecast(points, true_score(train, test), at=points.have))
    pooled = [forecast for own in forecasts.values() for forecast in own]
    is_default = by == "documents"
    detail = ", ".join(f"{name} {mean_error(own):.1f}" for name, own in forecasts.items())
    yield Row(f"folds of {by}: error", mean_error(pooled), "points", at_most=3 if is_default else None, detail=detail)
    others = [forecast for name, own in forecasts.items() if name != "fin5" for forecast in own]
    bias = 100 * statistics.fmean(f.score_at.estimate - f.target for f in others)
    detail = f"forecast less truth {bias:+.1f}; {share_held(others):.0f}% of intervals hold"
    yield Row(f"folds of {by}: error but for FIN5, of five contracts", mean_error(others), "points", detail=detail)
    width = 100 * statistics.median(f.score_at.high - f.score_at.low for f in pooled)
    bounds = (70, 90) if is_default else (None, None)
    detail = f"{len(pooled)} test sets; median width {width:.1f} points"
    yield Row(f"folds of {by}: intervals holding the true score", share_held(pooled), "%", *bounds, detail)


@cache
def chosen_quarter(name: str, order: int) -> Corpus:
    """Label a random first batch, and let `suggest` choose each of the others."""
    pool, n_batches = in_order(name, order), BATCHES[order]
    size = len(pool) // 4 // n_batches
    tagger, labelled, rest = make_tagger("crf"), pool[:size], pool[size:]
    for _ in range(n_batches - 1):
        batch = Corpus(labelled[-size:])
        tagger.learn_many(batch.tokens, batch.labels)
        chosen = [rest[i] for i in choose(tagger, Corpus(rest).tokens, size)]
        labelled, rest = [*labelled, *chosen], without(rest, chosen)
    return Corpus(labelled, pool.scheme)


@cache
def full_score(name: str, order: int) -> float:
    return true_score(in_order(name, order), train_and_test(name)[1])


def from_a_quarter(how: str, *, with_test: bool) -> Iterator[Row]:
    forecasts: dict[str, list[Forecast]] = {name: [] for name in NAMES}
    for name in NAMES:
        for order in range(len(BATCHES)):
            pool = in_order(name, order)
            is_random = how == "at random"
            quarter = Corpus(pool[: len(pool) // 4], pool.scheme) if is_random else chosen_quarter(name, order)
            if with_test:
                points = measure_curve(quarter, test=train_and_test(name)[1])
            else:  # the true score is on a test set that was drawn by sentence
                points = measure_curve(quarter, split="sentences")
            forecasts[name].append(Forecast(points, full_score(name, order), at=len(pool)))
    pooled = [forecast for own in forecasts.values() for forecast in own]
    what = f"a quarter drawn {how}, {'with' if with_test else 'without'} --test"
    detail = ", ".join(f"{name} {mean_error(own):.1f}" for name, own in forecasts.items())
    yield Row(f"{what}: error", mean_error(pooled), "points", at_most=1.2 if with_test else None, detail=detail)
    yield Row(f"{what}: sentences needed, median factor", median_factor(pooled), at_most=1.4 if with_test else None)
    yield Row(f"{what}: intervals holding the true score", share_held(pooled), "%")
    n_found = sum(forecast.points.chosen_after is not None for forecast in pooled)
    yield Row(f"{what}: taken to be chosen", 100 * n_found / len(pooled), "%", detail=f"of {len(pooled)}")


def scores() -> Iterator[Row]:
    yield from on_other_documents("documents")
    yield from from_a_quarter("at random", with_test=True)
    yield from from_a_quarter("by suggest", with_test=True)
    yield from from_a_quarter("by suggest", with_test=False)
    yield from on_other_documents("sentences")
