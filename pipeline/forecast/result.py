"""A forecast."""

import math
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from pipeline.forecast.logfit import LogFit, fit_log
from pipeline.forecast.points import Points


class Interval(NamedTuple):
    estimate: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Forecast:
    points: Points
    target: float | None
    at: int
    batch_size: float | None
    status: str
    needed: Interval
    further_batches: Interval
    score_at: Interval
    log_fit: LogFit | None

    def to_json(self) -> dict[str, Any]:
        line = self.log_fit
        return {
            "status": self.status,
            "target": self.target,
            "needed": self.needed._asdict(),
            "further_batches": self.further_batches._asdict(),
            "score_at": self.score_at._asdict(),
            "log_fit": line
            and asdict(line)
            | {"needed": self.target and line.needed(self.target), "score_at": float(line.score_at(self.at))},
        }


def make_forecast(
    points: Points,
    target: float | None = None,
    *,
    at: int | None = None,
    batch_size: float | None = None,
    cost_per_sentence: float | None = None,
) -> Forecast:
    have = max(points.sentences)
    at = at or round(2 * have)
    line = fit_log(points)
    needed = line.needed(target) if line and target else None
    batches = math.ceil(max(0, needed - have) / batch_size) if needed and batch_size else None
    status = "too-few-points" if line is None else "reachable" if needed else "out-of-reach"
    score = Interval(line and float(line.score_at(at)), None, None)
    return Forecast(
        points,
        target,
        at,
        batch_size,
        status,
        Interval(needed, None, None),
        Interval(batches, None, None),
        score,
        line,
    )
