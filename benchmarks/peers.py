"""`crf` beside the usual picks for online updates: Vowpal Wabbit and spaCy (the `bench` extra)."""

import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from benchmarks.harness import Row, seconds, split
from benchmarks.support.spacy_ner import SpacyNER
from benchmarks.support.trials import fresh, gain, ours, speed_up, stream, trial
from benchmarks.support.vowpal import VowpalWabbit

# Chosen on dev. VW's default roll-outs gain a quarter of a point on NER, and train three times as slowly.
_SEARCH = "-l 0.15 --search_history_length 2 --search_rollin ref --search_rollout none"
VW_OPTIONS = {"sinhala-ner": f"-b 22 --passes 4 {_SEARCH}", "sinhala-pos": f"-b 24 --passes 2 {_SEARCH}"}
SPACY_OPTIONS: dict[str, Any] = {"epochs": 10, "batch_size": 32, "dropout": 0.2}  # the epochs likewise
N_UPDATES = 100


def update_seconds(tagger: Any, corpus: str) -> float:
    """Return the median time that a trained tagger takes to learn one new sentence."""
    dev = split(corpus).dev[:N_UPDATES]
    return statistics.median(seconds(partial(tagger.learn_one, new.tokens, new.labels)) for new in dev)


def compare(name: str, peer: Any, corpus: str, settings: str) -> Iterator[Row]:
    own, other, what, tagger = ours(corpus), trial(corpus, lambda _: peer), f"{corpus}, {name}", fresh("crf")
    stream(tagger, corpus, 1)
    yield gain(f"{what} ({settings}): score", own.points, other.points)
    yield speed_up(f"{what}: training", own.train_seconds, other.train_seconds)
    yield speed_up(f"{what}: tagging", own.tag_seconds, other.tag_seconds)
    yield speed_up(f"{what}: learning one sentence", update_seconds(tagger, corpus), update_seconds(peer, corpus))


def measure() -> Iterator[Row]:
    for corpus, options in VW_OPTIONS.items():
        with tempfile.TemporaryDirectory() as folder:
            yield from compare("Vowpal Wabbit", VowpalWabbit(Path(folder), options), corpus, f"`{options}`")
    settings = ", ".join(f"{name} {value}" for name, value in SPACY_OPTIONS.items())
    with threadpool_limits(1):
        yield from compare("spaCy", SpacyNER(**SPACY_OPTIONS), "sinhala-ner", settings)
