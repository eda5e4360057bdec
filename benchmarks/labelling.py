"""What `suggest` saves, how many planted mistakes `audit` finds, and what a large pool costs."""

import random
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.harness import SPLITS, Row, process_cost, split
from benchmarks.support.corruption import corrupt
from pipeline.corpus import Corpus
from pipeline.corpus.schemes import spans_of
from pipeline.corpus.splits import shuffled
from pipeline.labelling.audit import find_disputes
from pipeline.labelling.guesses import guesses
from pipeline.labelling.suggest import choose
from pipeline.learners import make_tagger
from pipeline.scoring import score

NER = [name for name in SPLITS if name.endswith("ner")]
SEEDS = range(3)
ROUNDS = 32  # in a quarter of the corpus


def curve(train: Corpus, test: Corpus, seed: int, *, active: bool) -> list[float]:
    """Return F1 after each round. Both orders start with the same random round, and may never overspend."""
    tokens, labels = train.tokens, train.labels
    tagger, pool = make_tagger("crf", seed=seed), shuffled(len(train), seed)
    allowance, credit, f1s = sum(map(len, tokens)) / 4 / ROUNDS, 0.0, []
    for _ in range(ROUNDS):
        credit += allowance
        order = pool
        if active and f1s:
            order = [pool[i] for i in choose(tagger, [tokens[i] for i in pool], round(credit / 4))]
        batch = order[: np.cumsum([len(tokens[i]) for i in order]).searchsorted(credit, "right")]
        credit -= sum(len(tokens[i]) for i in batch)
        tagger.learn_many([tokens[i] for i in batch], [labels[i] for i in batch])
        pool = [i for i in pool if i not in batch]
        f1s.append(100 * score(test.labels, tagger.predict_many(test.tokens)).f1)
    return f1s


def active_learning() -> Iterator[Row]:
    shares = []
    for name in NER:
        train, _, test = split(name)
        by_chance, chosen = (
            np.mean([curve(train, test, seed, active=active) for seed in SEEDS], axis=0) for active in (False, True)
        )
        goal, half = by_chance[-1], ROUNDS // 2 - 1
        reached = np.flatnonzero(chosen >= goal)
        shares.append(100 * (reached[0] + 1) / ROUNDS if len(reached) else np.inf)
        yield Row(
            f"{name}: tokens that `suggest` needs for the F1 of a random quarter",
            shares[-1],
            "%",
            detail=f"F1 {goal:.1f}; from half the tokens, {chosen[half]:.1f} against {by_chance[half]:.1f}; "
            f"mean of {len(SEEDS)} seeds",
        )
    yield Row("tokens that `suggest` needs, mean of the three", fmean(shares), "%", at_most=45)


def name_lists() -> Iterator[Row]:
    """The lists hold the names of the half of train that is never learnt."""
    for name in "sinhala-ner", "swahili-ner":
        train, dev, _ = split(name)
        lists: dict[str, set[str]] = {type: set() for type in ("PER", "LOC", "ORG")}
        for sentence in train[len(train) // 2 :]:
            for start, end, type in spans_of(sentence.labels or ()):
                if type in lists:
                    lists[type].add(" ".join(sentence.tokens[start:end]))
        tagger = make_tagger("crf", gazetteers={type: sorted(names) for type, names in lists.items()})
        for start, end in pairwise((0, 0, 3, 10, 30, 100, 300, 1_300)):
            tagger.learn_many(train.tokens[start:end], train.labels[start:end])
            filled = [[label or "O" for label in guess.labels] for guess in guesses(tagger, dev.tokens)]
            alone = 100 * score(dev.labels, tagger.predict_many(dev.tokens)).f1
            what = f"{name}: dev F1 of guesses with name lists, after {end:,} sentences"
            yield Row(what, 100 * score(dev.labels, filled).f1, "points", detail=f"the model alone {alone:.1f}")


def audit() -> Iterator[Row]:
    for name in NER:
        corpus, mistakes = corrupt(split(name).train, 0.02, seed=0)
        found = [
            {
                (i, span)
                for i, span in mistakes
                if i == dispute.sentence.line and span.start < dispute.end and dispute.start < span.end
            }
            for dispute in find_disputes(corpus, make_tagger)
        ]
        k, hits = len(mistakes), list(map(bool, found))
        early, total = len(set().union(*found[: 3 * k])), len(set().union(*found))
        yield Row(
            f"{name}: planted mistakes in the top {k} disputes ({k} spans, 2%, corrupted)",
            100 * fmean(hits[:k]),
            "%",
            detail=f"{sum(hits[:50])} of the top 50; the top {3 * k} hold "
            f"{early} of them, and all {len(found):,} hold {total}",
        )


def large_pool() -> Iterator[Row]:
    """Each sentence is spliced from two real ones, so that few repeat."""
    train, dev, _ = split("sinhala-ner")
    tagger, rng = make_tagger("crf"), random.Random(0)
    tagger.learn_many(dev.tokens, dev.labels)
    pieces = ["".join(f"{token}\n" for token in part) for s in train.tokens for part in (s[:6], s[-6:])]
    with tempfile.TemporaryDirectory() as folder:
        model, pool, costs = Path(folder, "model"), Path(folder, "pool.conll"), []
        tagger.save(model)
        choose(tagger, dev.tokens, 100)  # so that the processes below find their kernels compiled
        tagger.warm_up()
        for size in (100_000, 1_000_000):
            with pool.open("w", encoding="utf-8") as file:
                file.writelines(f"{rng.choice(pieces)}{rng.choice(pieces)}\n" for _ in range(size))
            costs.append(process_cost(["-m", "pipeline", "suggest", model, pool, "-n", 100]))
        tagging = process_cost(["-m", "pipeline", "tag", model, pool])
    small, large = costs
    yield Row(
        "`suggest`: peak memory for a million sentences over that for 100,000",
        large.peak_megabytes / small.peak_megabytes,
        detail=f"{large.peak_megabytes:.0f} MB and {small.peak_megabytes:.0f} MB",
    )
    yield Row(
        "`suggest`: time for a million sentences over that of `tag`",
        large.seconds / tagging.seconds,
        detail=f"{large.seconds:.1f} s and {tagging.seconds:.1f} s; {small.seconds:.1f} s for 100,000",
    )


def measure() -> Iterator[Row]:
    yield from large_pool()


def scores() -> Iterator[Row]:
    yield from active_learning()
    yield from name_lists()
    yield from audit()
