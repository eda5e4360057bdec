"""Online learning against retraining: in many steps, in file order, with little memory, and on a long stream.

`python -m benchmarks.streams` prints the gaps on dev data, which is where a learner is tuned.
"""

import statistics
from collections.abc import Iterator
from functools import cache, partial
from itertools import chain, pairwise, product
from typing import Any, Literal

from benchmarks.harness import CORPORA, SPLITS, Row, Split, seconds, show, split
from benchmarks.support.trials import fresh, gain, speed_up
from pipeline.corpus import Corpus, read_corpus
from pipeline.corpus.catalogue import fetch_corpus
from pipeline.corpus.splits import shuffled, split_corpus
from pipeline.scoring import score

Part = Literal["dev", "test"]

STEPS = (32, 100)
SEEDS = range(3)
# The fixed splits of these corpora are shuffled, so their file order comes from the catalogue.
CATALOGUED = {"sinhala-ner": "multiner-si", "tamil-ner": "multiner-ta", "sinhala-pos": "ucsc-pos"}
LONG_COLUMNS = {"UPOS": "4", "XPOS": "2"}
LEAST_MEAN, LEAST_GAP, LEAST_SPEED_UP = -0.2, -0.7, 60


@cache
def in_file_order(name: str) -> Split:
    """Dev and test are drawn from the whole corpus, so that forgetting its start shows in the score."""
    if name not in CATALOGUED:
        return split(name)
    parts = split_corpus(fetch_corpus(CATALOGUED[name], mirrors=[CORPORA]), by="sentences")
    return Split(Corpus(parts.train), Corpus(parts.dev), Corpus(parts.test))


def long_corpus(column: str) -> Split:
    paths = (CORPORA / "long" / f"icepahc-{part}.conll.gz" for part in Split._fields)
    return Split(*(read_corpus(path, label_column=column, label_kind="plain") for path in paths))


def teach(tagger: Any, train: Corpus, steps: int) -> list[float]:
    """Teach the sentences in equal batches, and return each step's seconds."""
    edges = [len(train) * step // steps for step in range(steps + 1)]
    batches = [Corpus(train[start:stop]) for start, stop in pairwise(edges)]
    return [seconds(partial(tagger.learn_many, batch.tokens, batch.labels)) for batch in batches]


def points(tagger: Any, corpus: Corpus) -> float:
    return 100 * score(corpus.labels, tagger.predict_many(corpus.tokens)).headline


def memory_option(train: Corpus, memory: str) -> dict[str, int]:
    return {"memory": sum(map(len, train.tokens)) // 10} if memory == "a tenth" else {}


@cache
def mean_score(name: str, part: Part, steps: int, order: str = "shuffled", memory: str = "default") -> float:
    """Return the last tagger's score, as a mean over seeds. One step is retraining."""
    data, by_seed = in_file_order(name), []
    for seed in SEEDS:
        places = shuffled(len(data.train), seed) if order == "shuffled" else range(len(data.train))
        tagger = fresh("crf", seed, **memory_option(data.train, memory))
        teach(tagger, Corpus(data.train[i] for i in places), steps)
        by_seed.append(points(tagger, getattr(data, part)))
    return statistics.fmean(by_seed)


def scores(part: Part = "test") -> Iterator[Row]:
    for memory, order, steps in product(("default", "a tenth"), ("shuffled", "file order"), STEPS):
        gaps = {name: mean_score(name, part, steps, order, memory) - mean_score(name, part, 1) for name in SPLITS}
        what = f"online less batch, {steps} steps, {order}, memory {memory}"
        detail = ", ".join(f"{name} {gap:+.2f}" for name, gap in gaps.items())
        yield Row(f"{what}: mean", statistics.fmean(gaps.values()), "points", LEAST_MEAN, detail=detail)
        yield Row(f"{what}: worst", min(gaps.values()), "points", LEAST_GAP)


def long_stream(part: Part, tags: str) -> Iterator[Row]:
    """Nine centuries of Icelandic, in order of year: four times the default memory."""
    data = long_corpus(LONG_COLUMNS[tags])
    teach(fresh("crf"), Corpus(data.train[::50]), 2)  # a large tag set has kernels of its own to compile
    retrained = fresh("crf")
    [retraining_seconds] = teach(retrained, data.train, 1)
    batch_score = points(retrained, getattr(data, part))
    for memory in "default", "a tenth":
        tagger = fresh("crf", **memory_option(data.train, memory))
        times = teach(tagger, data.train, 100)
        what = f"long stream, {tags}, memory {memory}"
        yield gain(f"{what}: online less batch", points(tagger, getattr(data, part)), batch_score, LEAST_GAP)
        yield speed_up(f"{what}: update 100 over retraining", times[-1], retraining_seconds, LEAST_SPEED_UP)


def measure(part: Part = "test") -> Iterator[Row]:
    for tags in LONG_COLUMNS:
        yield from long_stream(part, tags)


if __name__ == "__main__":
    for row in chain(scores("dev"), measure("dev")):
        show("streams", row)
