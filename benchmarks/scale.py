"""That neither a long stream nor a large model makes a step slower, and that memory stops growing."""

import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Row, process_cost, seconds, split
from benchmarks.support.long_stream import batches
from benchmarks.support.trials import fresh

STREAM_TOKENS = 10_000_000
FIRST_STEPS = 5  # left out, since they have too little to rehearse
CAP_MEGABYTES = 768  # three times the default `max_megabytes`
LARGE_TOKENS = {"crf": 1_000_000, "bilstm-crf": 200_000}
N_SENTENCES = 100


def long_stream() -> Iterator[Row]:
    fresh("crf")  # so that the process below finds its kernels compiled
    program = ["-m", "benchmarks.support.long_stream"]
    with tempfile.TemporaryDirectory() as folder:
        own = process_cost([*program, "crf", STREAM_TOKENS, Path(folder, "times")]).peak_megabytes
        times = 1e6 * np.loadtxt(Path(folder, "times"))
    tenth = len(times) // 10
    for name, average in (("median", np.median), ("mean", np.mean)):
        early, late = average(times[FIRST_STEPS:tenth]), average(times[-tenth:])
        what, detail = (f"{name} step time, last tenth over first", f"{late:.1f} against {early:.1f} µs a token")
        yield Row(f"ten million tokens: {what}", late / early, at_most=1.25, detail=detail)
    yield Row("ten million tokens: slowest step over the median", times[FIRST_STEPS:].max() / np.median(times))
    yield Row("ten million tokens: peak memory", own, "MB", at_most=CAP_MEGABYTES)
    other = process_cost([*program, "crfsuite", STREAM_TOKENS // 10]).peak_megabytes
    detail = f"{own:.0f} against {other:.0f} MB"
    yield Row("that peak over CRFsuite's on one million tokens", own / other, at_most=1, detail=detail)


def taught(learner: str, n_tokens: int) -> Any:
    tagger = fresh(learner)
    for batch in batches(n_tokens):
        tagger.learn_many(*batch)
    return tagger


def against_size(learner: str) -> Iterator[Row]:
    """The two models take turns, so that a change in the machine's pace falls on both."""
    taggers = taught(learner, 1), taught(learner, LARGE_TOKENS[learner])
    detail = f"after {taggers[1].tokens_seen:,} tokens against {taggers[0].tokens_seen:,}"
    sentences = split("sinhala-ner").dev[:N_SENTENCES]
    for method, n_arguments in (("predict_one", 1), ("learn_one", 2)):
        times = [
            [seconds(partial(getattr(tagger, method), *(new.tokens, new.labels)[:n_arguments])) for tagger in taggers]
            for new in sentences
        ]
        small, large = (1e3 * statistics.median(own) for own in zip(*times, strict=True))
        what = f"{learner}: {method} in a large model over a small one"
        yield Row(what, large / small, at_most=1.25, detail=f"{large:.2f} against {small:.2f} ms, {detail}")


def measure() -> Iterator[Row]:
    yield from long_stream()
    for learner in LARGE_TOKENS:
        yield from against_size(learner)
