"""Choosing where a run writes, so that it continues its own results and never touches any others."""

import hashlib
import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from importlib import metadata
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

import pipeline
from pipeline.errors import StreamtagError, error_at
from pipeline.experiment.config import Experiment
from pipeline.experiment.data import Dataset, file_checksums
from pipeline.experiment.plan import plan_steps
from pipeline.experiment.results import CONFIG, FORMAT_VERSION, Results, file_name, read_config, write_json
from pipeline.experiment.task import machine

OUTPUTS = ("steps", "steps.csv", "curve.csv", "forecast.json", "report.html", "report.md", "plots", "models")
LIBRARIES = ("numpy", "numba", "scipy", "torch", "transformers", "python-crfsuite", "pytorch-crf", "nltk")


def describe(experiment: Experiment, dataset: Dataset) -> dict[str, Any]:
    """Return the resolved config. Its fingerprint holds files by content, so they are free to move."""
    settings = asdict(experiment)
    files = file_checksums(path for learner in experiment.learners for path in learner.files)
    versions = {"streamtag": pipeline.__version__, "python": platform.python_version()}
    for library in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    placeless = json.dumps(settings | {"data": None}, default=lambda path: None)
    data = dataset.about["parts"], dataset.sizes, dataset.held_out
    parts = {"settings": placeless, "data": [*data, *files.values()], "version": pipeline.__version__}
    return {
        "format_version": FORMAT_VERSION,
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "experiment": settings,
        "data": dataset.about,
        "learner_files": files,
        "versions": versions,
        "hardware": machine(),
        "fingerprint": {name: hashlib.sha256(repr(part).encode()).hexdigest() for name, part in parts.items()},
        "plan": plan_steps(experiment, dataset.sizes),
    }


def default_folder(config: dict[str, Any]) -> Path:
    """Return results/NAME, or NAME-2, NAME-3... if other results are there."""
    name = file_name(config["experiment"]["name"])
    folders = (Path("results", name if i == 1 else f"{name}-{i}") for i in count(1))
    return next(folder for folder in folders if not _obstacle(folder, config))


@contextmanager
def locked_results(folder: Path, config: dict[str, Any]) -> Iterator[Results]:
    """Hold `folder` for this run alone, and yield the results that it already has."""
    _require_free(folder, config)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".streamtag.lock").acquire(blocking=False)
    except Timeout:
        raise error_at(folder, None, "another run is writing here") from None
    with lock:
        _require_free(folder, config)  # another run may have come and gone
        if not _has_results(folder):
            write_json(folder / CONFIG, config)
        yield Results(folder)


def _require_free(folder: Path, config: dict[str, Any]) -> None:
    if obstacle := _obstacle(folder, config):
        raise error_at(folder, None, f"{obstacle}, so nothing was changed; give another --out")


def _obstacle(folder: Path, config: dict[str, Any]) -> str | None:
    if folder.exists() and not folder.is_dir():
        return "this is a file"
    if not (folder / CONFIG).exists():
        taken = [name for name in OUTPUTS if (folder / name).exists() or (folder / name).is_symlink()]
        return f"a run would write over {', '.join(taken)}" if taken else None
    try:
        earlier = read_config(folder)["fingerprint"]
    except StreamtagError:
        return f"its {CONFIG} is not one that this version of Streamtag wrote"
    words = {"settings": "other settings", "data": "other data", "version": "another version of Streamtag"}
    changed = [words[name] for name, digest in config["fingerprint"].items() if earlier.get(name) != digest]
    return f"it holds results made with {' and '.join(changed)}" if changed and _has_results(folder) else None


def _has_results(folder: Path) -> bool:
    """A run that failed before its first step leaves only tables with no rows, which are worth nothing."""
    paths = [folder / name for name in OUTPUTS if (folder / name).exists()]
    return any(path.suffix != ".csv" or len(path.read_bytes().splitlines()) > 1 for path in paths)
