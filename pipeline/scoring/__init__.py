"""How well labels match the gold ones. The metrics import river, so they load on demand."""

from typing import Any

from pipeline.scoring.bootstrap import Difference, gap_over_seeds, paired_bootstrap, standard_error
from pipeline.scoring.counting import score
from pipeline.scoring.scores import Scores, Tally

__all__ = [
    "Difference",
    "Scores",
    "SpanF1",
    "Tally",
    "TokenAccuracy",
    "gap_over_seeds",
    "paired_bootstrap",
    "score",
    "standard_error",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pipeline.scoring import metrics

    return getattr(metrics, name)
