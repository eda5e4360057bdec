"""A best path, with how sure a model is of it."""

from typing import NamedTuple

from pipeline.corpus.sentence import Span


class Prediction(NamedTuple):
    """A best path, with the probability of each of its labels, of each of its spans, and of the whole."""

    labels: list[str]
    confidences: list[float]
    spans: list[tuple[Span, float]]
    probability: float
