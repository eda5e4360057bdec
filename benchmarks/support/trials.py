"""Training a tagger on a fixed split and scoring it on test, with clocks that start from token strings."""

import statistics
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from benchmarks.harness import Row, seconds, split
from pipeline import make_tagger
from pipeline.learners.baselines.crfsuite import CRFsuiteOptions, open_model, run_crfsuite
from pipeline.learners.baselines.window import window_features
from pipeline.scoring import score

# Topics share the cache of a frozen encoder's outputs. One with less room would drop what the others need.
FROZEN_ENCODER: dict[str, Any] = {"device": "cpu", "cache_megabytes": 4000}


class Trial(NamedTuple):
    train_seconds: float
    tag_seconds: float
    points: float


class CRFsuite:
    """CRFsuite's own trainer and its own decoder, with nothing of ours between them but the features."""

    def __init__(self, algorithm: Any = "lbfgs") -> None:
        self.settings = CRFsuiteOptions(algorithm=algorithm)

    def learn_many(self, sentences: Sequence[list[str]], labels: Sequence[list[str]]) -> None:
        self.tagger = open_model(run_crfsuite(self.settings, map(window_features, sentences), labels)[0])

    def predict_many(self, sentences: Sequence[list[str]]) -> list[list[str]]:
        return [self.tagger.tag(window_features(tokens)) for tokens in sentences]


def fresh(learner: str, seed: int = 0, **options: Any) -> Any:
    """Return an untrained tagger that has nothing left to compile."""
    tagger = make_tagger(learner, seed=seed, **options)
    tagger.warm_up()
    return tagger


def points(tagger: Any, corpus: str) -> float:
    test = split(corpus).test
    return 100 * score(test.labels, tagger.predict_many(test.tokens)).headline


def trial(corpus: str, taggers: Callable[[int], Any], seeds: int = 1) -> Trial:
    """Return the median figures of `taggers(seed)`. Tagging is timed on the first call, as a user meets it."""
    train, _, test = split(corpus)
    tokens, labels, unseen = train.tokens, train.labels, test.tokens

    def once(tagger: Any) -> Trial:
        train_seconds = seconds(lambda: tagger.learn_many(tokens, labels))
        return Trial(train_seconds, seconds(lambda: tagger.predict_many(unseen)), points(tagger, corpus))

    return Trial(*map(statistics.median, zip(*(once(taggers(seed)) for seed in range(seeds)), strict=True)))


@cache
def ours(corpus: str, learner: str = "crf", seeds: int = 3) -> Trial:
    return trial(corpus, lambda seed: fresh(learner, seed), seeds)


@cache
def crfsuite(corpus: str, algorithm: str = "lbfgs") -> Trial:
    return trial(corpus, lambda _: CRFsuite(algorithm))


def stream(tagger: Any, corpus: str, steps: int) -> list[tuple[float, int]]:
    """Teach the training set in equal batches. Return each step's seconds and tokens."""
    tokens, labels = split(corpus).train.tokens, split(corpus).train.labels
    batches = [(tokens[a:b], labels[a:b]) for a, b in pairwise(len(tokens) * i // steps for i in range(steps + 1))]
    return [(seconds(lambda batch=batch: tagger.learn_many(*batch)), sum(map(len, batch[0]))) for batch in batches]


def gain(what: str, own: float, other: float, at_least: float | None = 0) -> Row:
    return Row(what, own - other, "points", at_least, detail=f"{own:.1f} against {other:.1f}")


def speed_up(what: str, own: float, other: float, at_least: float | None = None) -> Row:
    return Row(what, other / own, "x", at_least, detail=f"{own:.3g} s against {other:.3g} s")
