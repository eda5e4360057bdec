"""One step's work. A task holds all that it needs, so that it can run on a machine that shares no files."""

import os
import platform
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from pipeline.corpus import Corpus
from pipeline.labelling.suggest import choose
from pipeline.learners import Tagger
from pipeline.scoring import Scores, Tally, score, standard_error

Record = dict[str, Any]

TYPE_FIGURES = {"precision": "precision", "recall": "recall", "f1": "f1", "support": "gold"}

# A cluster's worker may have several threads, but steps that shared a process would share torch's random
# state and slow each other's clocks.
_ONE_AT_A_TIME = threading.Lock()
_warmed: set[str] = set()


@dataclass
class Task:
    learner: str
    tagger: Tagger
    batch: Corpus
    dev: Corpus
    test: Corpus
    test_documents: list[int] | None
    has_spans: bool
    threads: int
    # Whether to score the batch before learning it, which is how drift shows.
    watches_drift: bool
    is_last: bool
    returns_tagger: bool
    # Test sentences, by index: those held out of each batch so far, and those that the report shows.
    held_out: list[list[int]]
    examples: list[int]
    # In active order, the sentences not yet labelled, by index, and how many of them to choose.
    pool: dict[int, list[str]]
    to_choose: int

    def run(self) -> tuple[Record, Tagger | None]:
        with _ONE_AT_A_TIME, _threads(self.threads):
            if self.learner not in _warmed:
                self.tagger.warm_up()
                _warmed.add(self.learner)
            record = self._learn() | self._evaluate() | {"machine": machine()}
            if self.to_choose:
                indices, pool = zip(*self.pool.items(), strict=True)
                record["chosen"] = [indices[i] for i in choose(self.tagger, pool, self.to_choose)]
        return record, self.tagger if self.returns_tagger else None

    def _learn(self) -> Record:
        before = self._score(self.batch) if self.watches_drift else None
        tokens, labels, dev = self.batch.tokens, self.batch.labels, (self.dev.tokens, self.dev.labels)
        # Otherwise whichever run came first would pay for a frozen encoder's outputs, and the rest not.
        is_cached = self.tagger.fill_cache([*tokens, *dev[0]])
        start, cpu_start = time.perf_counter(), time.process_time()
        self.tagger.learn_many(tokens, labels, dev=dev)
        return {
            "train_seconds": time.perf_counter() - start,
            "cpu_seconds": time.process_time() - cpu_start,
            "cached": is_cached,
            "update": self.tagger.history[-1],
            "before_learning": {"errors": before.errors, "tokens": before.tokens} if before else None,
        }

    def _evaluate(self) -> Record:
        tokens, gold = self.test.tokens, self.test.labels
        predicted = self.tagger.predict_many(tokens)
        scores = score(gold, predicted, unseen=self.tagger.unseen(tokens), spans=self.has_spans)
        overall = "precision", "recall", "f1", "accuracy", "macro_f1", "unseen_accuracy", "unseen_f1"
        record: Record = {
            "score": scores.headline,
            "dev_score": self._score(self.dev).headline,
            **{name: getattr(scores, name) for name in overall},
            "test_error": standard_error(scores.by_sentence, self.test_documents),
            "retention": [_headline(scores.by_sentence[part]) for part in self.held_out],
        }
        for name, tally in scores.by_type.items():
            record |= {f"{column}:{name}": getattr(tally, figure) for column, figure in TYPE_FIGURES.items()}
        if self.is_last:
            record["by_sentence"] = scores.by_sentence.tolist()
            record["pairs"] = [[*pair, count] for pair, count in scores.pairs.items()]
            record["examples"] = [[list(tokens[i]), gold[i], predicted[i]] for i in self.examples]
        return record

    def _score(self, corpus: Corpus) -> Scores:
        return score(corpus.labels, self.tagger.predict_many(corpus.tokens), spans=self.has_spans)


def _headline(by_sentence: np.ndarray) -> float | None:
    tally = Tally(*by_sentence.sum(axis=0).tolist())
    return tally.f1 if tally.gold else None


@contextmanager
def _threads(count: int) -> Iterator[None]:
    """Fix the number of threads, on which both the times and torch's rounding depend."""
    with threadpool_limits(count), ExitStack() as afterwards:
        if torch := sys.modules.get("torch"):
            afterwards.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(count)
        yield


def machine() -> str:
    """Describe the hardware in use, without naming the host."""
    torch = sys.modules.get("torch")
    gpu = f", {torch.cuda.get_device_name()}" if torch and torch.cuda.is_initialized() else ""
    return f"{_processor()}, {os.cpu_count()} cores{gpu}, {platform.system()}"


@cache
def _processor() -> str:
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text("utf-8").splitlines() if listing.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor() or platform.machine())
