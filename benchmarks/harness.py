"""What every benchmark shares: the fixed splits, clocks, and the row that it reports."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pipeline.corpus import Corpus, read_corpus

CORPORA = Path(os.environ.get("STREAMTAG_CORPORA", Path(__file__).resolve().parents[2] / "shared" / "corpora"))
SPLITS = ("sinhala-ner", "tamil-ner", "swahili-ner", "sinhala-pos", "english-pos")


@dataclass(frozen=True)
class Row:
    """One figure. `at_least` and `at_most` are its target, if it has one."""

    what: str
    value: float
    unit: str = "x"
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""


def show(topic: str, row: Row) -> None:
    """Print a line of the table in one write, since two processes may share the output."""
    low, high = row.at_least, row.at_most
    target = " and ".join(f"{sign} {bound:g}" for sign, bound in (("≥", low), ("≤", high)) if bound is not None)
    if (low is not None and row.value < low) or (high is not None and row.value > high):
        target += " **missed**"
    value = f"{row.value:,.0f}" if abs(row.value) >= 100 else f"{row.value:.{1 if abs(row.value) >= 10 else 2}f}"
    unit = row.unit if row.unit in ("x", "%") else f" {row.unit}"
    print(f"| {topic} | {row.what} | {value}{unit} | {target} | {row.detail} |\n", end="", flush=True)


class Split(NamedTuple):
    train: Corpus
    dev: Corpus
    test: Corpus


class Cost(NamedTuple):
    seconds: float
    peak_megabytes: float


@cache
def split(name: str) -> Split:
    return Split(*(read_corpus(CORPORA / "splits" / name / f"{part}.conll") for part in Split._fields))


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """Return the median time that `work` takes."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


# A child inherits its parent's peak memory, so a small process stands between us and the one measured.
_METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def process_cost(arguments: Sequence[object], repeats: int = 1) -> Cost:
    """Return the median time and peak memory of `python ARGUMENTS` in a process of its own."""
    command = [sys.executable, "-c", _METER, sys.executable, *map(str, arguments)]
    runs = [subprocess.run(command, check=True, capture_output=True).stdout.split() for _ in range(repeats)]
    elapsed, peak = (statistics.median(map(float, column)) for column in zip(*runs, strict=True))
    return Cost(elapsed, peak / (2**20 if sys.platform == "darwin" else 2**10))
