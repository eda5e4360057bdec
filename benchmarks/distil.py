"""Students of `transformer-crf` on Sinhala NER. The first run encodes the raw text, which takes some minutes.

The raw text is the Sinhala news and the training sentences that are not in the sample, without their labels.
"""

import copy
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import CORPORA, Row, seconds, split
from benchmarks.support.trials import FROZEN_ENCODER, gain, points, speed_up
from pipeline import Tagger, TrainingBatch, distil, embed, make_tagger
from pipeline.corpus import stream_corpus
from pipeline.corpus.sentence import Sentences
from pipeline.learners.distillation import choose_raw

CORPUS = "sinhala-ner"
NEWS = CORPORA / "raw" / "sinhala-news.txt.gz"
NEWS_TOKENS = 200_000
TARGETS = {200: 8, 662: 5.5}  # by labelled sentences
SAMPLES = range(3)
N_UPDATES, UPDATE_SENTENCES = 100, 3


class Trial(NamedTuple):
    plain: Tagger
    with_vectors: Tagger
    teacher: Tagger
    student: Tagger
    rest: TrainingBatch


def taught(learner: str, gold: TrainingBatch, **options: Any) -> Tagger:
    tagger = make_tagger(learner, **options)
    tagger.update(gold)
    return tagger


def trial(size: int, seed: int, news: Sentences, vectors: Path, learner: str, **options: Any) -> Trial:
    train, dev, test = split(CORPUS)
    order = np.random.default_rng(seed).permutation(len(train)).tolist()
    whole = TrainingBatch(train.tokens, train.labels)
    gold, rest = whole.select(sorted(order[:size])), whole.select(order[size:])
    held_out = dev.tokens + test.tokens
    raw = [*rest.sentences, *choose_raw(news, gold.sentences, held_out, NEWS_TOKENS)]
    teacher = taught(learner, gold, vectors=vectors, **options)
    student = distil(teacher, gold, raw, held_out=held_out, vectors=vectors)
    return Trial(taught("crf", gold), taught("crf", gold, vectors=vectors), teacher, student, rest)


def updated(tagger: Tagger, rest: TrainingBatch) -> Tagger:
    tagger = copy.deepcopy(tagger)
    for start in range(0, N_UPDATES * UPDATE_SENTENCES, UPDATE_SENTENCES):
        tagger.update(rest.select(range(start, start + UPDATE_SENTENCES)))
    return tagger


def mean_points(taggers: Sequence[Tagger]) -> float:
    return statistics.mean(points(tagger, CORPUS) for tagger in taggers)


def gains(size: int, trials: list[Trial]) -> Iterator[Row]:
    plain, with_vectors, teachers, students, rests = zip(*trials, strict=True)
    baseline = mean_points(plain)
    yield gain(f"{size} sentences: crf with vectors less crf", mean_points(with_vectors), baseline, None)
    yield gain(f"{size} sentences: teacher less crf", mean_points(teachers), baseline, None)
    yield gain(f"{size} sentences: student less crf", mean_points(students), baseline, TARGETS[size])
    later = (mean_points(list(map(updated, taggers, rests))) for taggers in (students, with_vectors))
    yield gain(f"{size} sentences and {N_UPDATES} later updates: student less crf with vectors", *later)


@contextmanager
def news_and_vectors() -> Iterator[tuple[Sentences, Path]]:
    with tempfile.TemporaryDirectory() as folder:
        vectors = Path(folder) / "sinhala.vec"
        embed(NEWS, vectors)
        yield [sentence.tokens for sentence in stream_corpus(NEWS, labelled=False)], vectors


def measure() -> Iterator[Row]:
    """A student's speed follows its raw text and not its teacher, so here the teacher is a quick one."""
    with news_and_vectors() as raw:
        own = trial(max(TARGETS), 0, *raw, "crf")
    unseen = split(CORPUS).test.tokens
    times = (seconds(partial(tagger.predict_many, unseen), 25) for tagger in (own.student, own.plain))
    yield speed_up("tagging: student over crf", *times, 0.7)


def scores() -> Iterator[Row]:
    with news_and_vectors() as raw:
        for size in TARGETS:
            yield from gains(size, [trial(size, seed, *raw, "transformer-crf", **FROZEN_ENCODER) for seed in SAMPLES])
