"""Running scores for river's `progressive_val_score`, where a sample is a whole sentence."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from river import base
from river.metrics.base import Metric, Metrics

from pipeline.scoring.counting import score
from pipeline.scoring.scores import ratio


class SentenceMetric(Metric):
    _fmt = ".2%"
    _spans: ClassVar[bool]
    strict = False
    requires_labels = True  # and not probabilities

    def __init__(self) -> None:
        self._counts = np.zeros(3)  # a Tally, but weighted

    def update(self, y_true: Sequence[str | None], y_pred: Sequence[str], w: float = 1.0) -> None:
        self._counts += w * score([y_true], [y_pred], spans=self._spans, strict=self.strict).by_sentence[0]

    def revert(self, y_true: Sequence[str | None], y_pred: Sequence[str], w: float = 1.0) -> None:
        self.update(y_true, y_pred, -w)

    def get(self) -> float:
        correct, predicted, gold = self._counts.tolist()
        return ratio(2 * correct, predicted + gold)

    @property
    def bigger_is_better(self) -> bool:
        return True

    def __add__(self, other: Metric) -> Metrics:
        return Metrics([self, other])

    def works_with(self, model: base.Estimator) -> bool:
        return hasattr(model, "predict_one") and not isinstance(model, base.Classifier | base.Regressor)


class SpanF1(SentenceMetric):
    """Exact-span micro F1, as conlleval scores it, or of well-formed spans alone if `strict`."""

    _spans = True

    def __init__(self, strict: bool = False) -> None:
        super().__init__()
        self.strict = strict


class TokenAccuracy(SentenceMetric):
    """The share of labelled tokens that were tagged right."""

    _spans = False
