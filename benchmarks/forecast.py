"""The backtest: show the forecaster the start of a learning curve, and compare it with the end.

Each corpus is forecast with constants that were chosen on the corpora of other sources alone.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from benchmarks.harness import SPLITS, Row
from benchmarks.support.curves import NAMES, PARTS, SOURCES, Curve, in_order, whole_curve
from benchmarks.support.forecasts import mean_error, median_factor
from pipeline.corpus import Corpus
from pipeline.experiment.curve import measure_curve
from pipeline.forecast import Forecast, Points
from pipeline.forecast.curves import Beliefs

ORDERS = {"crf": 3, "perceptron": 1, "hmm": 2}
# The sizes shown, in 64ths of the data.
VIEWS = {"a quarter": PARTS[:9], "a quarter, in 4 steps": (4, 8, 12, 16), "a half": PARTS[:11]}
OWN_CURVE = "a quarter, as a corpus"
# The values tried for each constant. The search starts from the first of each, which is a plain guess.
CHOICES = {
    "steepening": (0, 0.25, 0.5),
    "exponent": (0.3, 0.25, 0.225, 0.2),
    "ceiling_chance": (0.5, 0.35, 0.2),  # any less, and a curve that has levelled off is promised a rise
    "take_off": (0, 0.5, 0.75),
    "spread": (0.4, 0.25, 0.15),
    "bend": (1, 4, 10),
    "noise": (0.005, 0.007, 0.01),
    "nested": (0.5, 0.75),
    "ceiling_exponent": (0.5, 0.35),
    "drift": (0.1, 0.15, 0.2),
}
# The first two trade off against each other, so neither can be chosen alone.
TOGETHER = [("steepening", "exponent"), *((name,) for name in list(CHOICES)[2:])]


class Case(NamedTuple):
    view: str
    shown: Points
    truth: Curve

    @property
    def source(self) -> str:
        return SOURCES.get(self.truth.corpus, self.truth.corpus)

    def forecast(self, beliefs: Beliefs) -> Forecast:
        """Ask for the score at full size, and for the size that the true score there needs."""
        return Forecast(self.shown, self.truth.scores[-1], self.truth.sizes[-1], beliefs=beliefs)


def scores() -> Iterator[Row]:
    return backtest([case for name in NAMES for case in cases_of(name)])


def cases_of(name: str) -> Iterator[Case]:
    for learner, orders in ORDERS.items():
        for order in range(orders):
            curve = whole_curve(name, learner, order)
            for view, parts in VIEWS.items():
                shown = [PARTS.index(part) for part in parts]
                yield Case(view, Points([curve.sizes[i] for i in shown], [curve.scores[i] for i in shown]), curve)
            if (learner, order) == ("crf", 0):
                train = in_order(name, order)
                quarter = Corpus(train[: len(train) // 4], train.scheme)
                yield Case(OWN_CURVE, measure_curve(quarter, split="sentences"), curve)  # as its test set was drawn


def backtest(cases: Sequence[Case]) -> Iterator[Row]:
    quarters = [case for case in cases if "quarter" in case.view]

    @cache
    def losses(beliefs: Beliefs) -> np.ndarray:
        return np.array([_loss(case.forecast(beliefs)) for case in quarters])

    @cache
    def chosen_without(source: str | None) -> Beliefs:
        others = [case.source != source for case in quarters]
        best = Beliefs(**{name: values[0] for name, values in CHOICES.items()})
        for names in 2 * TOGETHER:
            settings = product(*(CHOICES[name] for name in names))
            tried = [best._replace(**dict(zip(names, values, strict=True))) for values in settings]
            best = min(tried, key=lambda beliefs: losses(beliefs)[others].mean())
        return best

    results = [(case, case.forecast(chosen_without(case.source))) for case in cases]
    for view in (*VIEWS, OWN_CURVE):
        yield from _rows(view, [forecast for case, forecast in results if case.view == view])
    from_quarter = [(case.truth.corpus, forecast) for case, forecast in results if case.view == "a quarter"]
    for label, names in [("the five fixed splits", SPLITS), *((name, [name]) for name in NAMES)]:
        forecasts = [forecast for corpus, forecast in from_quarter if corpus in names]
        yield Row(f"a quarter of {label}: error", mean_error(forecasts), "points")
    shipped = [case.forecast(Beliefs()) for case in cases if case.view == "a quarter"]
    yield Row(
        "a quarter, with the shipped constants, which saw these corpora: error",
        mean_error(shipped),
        "points",
        detail=f"the search over all corpora gives {chosen_without(None)}",
    )


def _loss(forecast: Forecast) -> float:
    """Return the quantile loss of the estimate and both bounds, which only honest intervals minimise."""
    misses = forecast.target - np.array(forecast.score_at)
    return float((misses * (np.array([0.5, 0.1, 0.9]) - (misses < 0))).sum())


def _rows(view: str, forecasts: Sequence[Forecast]) -> Iterator[Row]:
    def target(value: float) -> float | None:
        return value if "quarter" in view else None

    error = mean_error(forecasts)
    log_error = 100 * np.mean([abs(f.log_fit.score_at(f.at) - f.target) for f in forecasts])
    sizes = [(f.needed.low or math.inf, f.at, f.needed.high or math.inf) for f in forecasts]
    width = 100 * np.mean([f.score_at.high - f.score_at.low for f in forecasts])
    stretch = np.median([high / low if high < math.inf else high for low, _, high in sizes])
    held = {
        "score": ([f.score_at.low <= f.target <= f.score_at.high for f in forecasts], f"{width:.1f} points"),
        "size": ([low <= size <= high for low, size, high in sizes], f"a factor of {stretch:.1f}"),
    }
    yield Row(f"{view}: error of the score", error, "points", at_most=target(1.2), detail=f"{len(forecasts)} curves")
    yield Row(f"{view}: over the log fit's", error / log_error, at_most=target(0.5), detail=f"{log_error:.1f} points")
    yield Row(f"{view}: sentences needed, median factor", median_factor(forecasts), at_most=target(1.5))
    for what, (hits, wide) in held.items():
        share = 100 * float(np.mean(hits))
        yield Row(f"{view}: intervals holding the true {what}", share, "%", target(70), target(90), f"width: {wide}")
