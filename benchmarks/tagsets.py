"""Large tag sets beside UPOS on the same Icelandic text: score, time and memory."""

import json
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import Row, process_cost

CAP_MEGABYTES = 768  # three times the default `max_megabytes`


class Run(NamedTuple):
    points: float
    n_tags: int
    train_seconds: float
    tag_seconds: float
    peak_megabytes: float

    def __str__(self) -> str:
        return f"{self.n_tags:,} tags, {self.points:.1f} in {self.train_seconds:.2f} s and {self.peak_megabytes:.0f} MB"


@cache
def run(tags: str, step: int, mode: str = "default") -> Run:
    """Learn every `step`-th training sentence and tag the test set, in a process of its own."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "figures")
        peak = process_cost(["-m", "benchmarks.support.icepahc", tags, step, mode, path]).peak_megabytes
        return Run(**json.loads(path.read_text()), peak_megabytes=peak)


def xpos_sample() -> Iterator[Row]:
    what, own, exact = "every 8th sentence, XPOS", run("xpos", 8), run("xpos", 8, "exact")
    yield Row(f"{what}: score", own.points, "points", at_least=88.5, detail=f"{own}; exact lattice: {exact}")
    yield Row(f"{what}: training, over the exact lattice", exact.train_seconds / own.train_seconds)
    yield Row(f"{what}: peak memory", own.peak_megabytes, "MB", at_most=500)


def features_sample() -> Iterator[Row]:
    """The exact lattice takes over a minute and 3 GB here, so it is not run."""
    what, own, upos = "every 16th sentence, UPOS with FEATS", run("feats", 16), run("upos", 16)
    yield Row(f"{what}: score", own.points, "points", at_least=81.2, detail=f"{own}; {upos}")
    yield Row(f"{what}: training time over UPOS's", own.train_seconds / upos.train_seconds, at_most=20)
    detail = f"{own.tag_seconds:.3f} against {upos.tag_seconds:.3f} s"
    yield Row(f"{what}: tagging time over UPOS's", own.tag_seconds / upos.tag_seconds, at_most=20, detail=detail)
    yield Row(f"{what}: peak memory", own.peak_megabytes, "MB", at_most=600)


def whole_corpus() -> Iterator[Row]:
    upos, xpos, feats = (run(tags, 1) for tags in ("upos", "xpos", "feats"))
    ratio = xpos.train_seconds / upos.train_seconds
    yield Row("all of it, XPOS: training time over UPOS's", ratio, at_most=3, detail=f"{xpos}; {upos}")
    yield Row("all of it, XPOS: peak memory", xpos.peak_megabytes, "MB", at_most=CAP_MEGABYTES)
    what = "all of it, UPOS with FEATS: peak memory"
    yield Row(what, feats.peak_megabytes, "MB", at_most=CAP_MEGABYTES, detail=str(feats))


def measure() -> Iterator[Row]:
    for tags in ("upos", "xpos"):  # so that the processes below find their kernels compiled
        run(tags, 64)
    for part in (xpos_sample(), features_sample(), whole_corpus()):
        yield from part
