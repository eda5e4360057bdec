"""Which of sklearn_crfsuite's arguments are honoured, and with what defaults."""

import math
import sys
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from pipeline.errors import require
from pipeline.learners.linear.solvers import LBFGS
from pipeline.training.lbfgs import Search

_TRAINERS = {
    "l2sgd": [f"calibration_{name}" for name in ("eta", "rate", "samples", "candidates", "max_trials")],
    "pa": ["pa_type", "c", "error_sensitive", "averaging"],
    "arow": ["variance", "gamma"],
}
REFUSED = {
    "linesearch": "the line search always backtracks",
    "model_filename": "CRFsuite's files are neither read nor written, so pickle the estimator",
    "trainer_cls": "pycrfsuite does not do the training",
} | {name: f"it belongs to the {trainer} algorithm" for trainer, names in _TRAINERS.items() for name in names}
_COUNTS = ("max_iterations", "period", "num_memories", "max_linesearch")
_DEFAULTS: dict[str, Any] = {"margin": 1.5, "memory": 50_000, "max_megabytes": 2048.0, "c1": 0.0, "c2": 1.0}
_SEARCH = Search(max_iterations=sys.maxsize, delta=0.02, period=5)
_FEATURE_CHOICES = ("min_freq", "all_possible_states", "all_possible_transitions")
STIFFNESS = 0.07  # of a weight learnt before, for each unit of its row's evidence


class Settings(NamedTuple):
    margin: float
    memory: int
    max_megabytes: float
    solver: LBFGS


def settings_of(arguments: Mapping[str, Any]) -> Settings:
    given = {name: value for name, value in arguments.items() if value is not None}
    algorithm = given.get("algorithm", "lbfgs")
    require(algorithm == "lbfgs", f"algorithm={algorithm!r} is not supported: use 'lbfgs', or leave it out")
    require(not given.get("keep_tempfiles"), "keep_tempfiles is not supported: there are no temporary files")
    for name, reason in REFUSED.items():
        require(name not in given, f"{name} is not supported: {reason}")

    def numbers(names: Iterable[str]) -> dict[str, Any]:
        return {name: _number(name, given[name]) for name in names if name in given}

    own = _DEFAULTS | numbers(_DEFAULTS)
    search = _SEARCH._replace(**numbers(Search._fields))
    solver = LBFGS(search, own["c1"], own["c2"], STIFFNESS, **numbers(_FEATURE_CHOICES))
    return Settings(own["margin"], own["memory"], own["max_megabytes"], solver)


def _number(name: str, value: Any) -> Any:
    """Return a plain number, since numpy's would make float32 arithmetic float64."""
    least = 1 if name in _COUNTS else 0
    is_valid = isinstance(value, Real | np.bool_) and least <= float(value) < math.inf
    require(is_valid, f"{name} must be a number of at least {least}, not {value!r}")
    if name.startswith("all_possible"):
        return bool(value)
    return int(value) if name in (*_COUNTS, "memory") else float(value)
