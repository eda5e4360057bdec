"""`streamtag run`: what the driver and report add to training, and what a second process gains."""

import csv
import tempfile
from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks.harness import CORPORA, Row, process_cost

# Many quick steps, where moving taggers between processes costs most, and a few slow ones.
STEPS = {"crf": 16, "bilstm-crf": 4}


def _run(folder: Path, name: str, jobs: int = 1, **settings: object) -> tuple[float, float]:
    """Return the seconds that the whole command takes, and those of them that it logs as training."""
    data = {part: str(CORPORA / "splits" / "sinhala-pos" / f"{part}.conll") for part in ("train", "dev", "test")}
    path, out = folder / f"{name}.yaml", folder / name
    path.write_text(yaml.safe_dump({"data": data, **settings}), "utf-8")
    cost = process_cost(["-m", "pipeline.run", path, "--out", out, "--jobs", jobs])
    with (out / "steps.csv").open(encoding="utf-8") as stream:
        return cost.seconds, sum(float(row["train_seconds"]) for row in csv.DictReader(stream))


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _run(folder, "warm-up", learners=list(STEPS), stream={"batch_size": 20, "steps": 2})
        for learner, steps in STEPS.items():
            grid = {"learners": [learner], "stream": {"steps": steps}}
            (serial, training), (parallel, _) = (_run(folder, f"{learner}-{n}", n, **grid) for n in (1, 2))
            detail = f"Sinhala POS, {steps} steps, both regimes"
            yield Row(f"{learner}: a whole run over its training time", serial / training, detail=detail)
            yield Row(f"{learner}: a run with --jobs 2, against one process", serial / parallel, detail=detail)
