"""The picture of a forecast: measured points, the band, the log fit and the target."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pipeline.forecast import Forecast
from pipeline.forecast.words import ends, roughly
from pipeline.report.style import COLOURS, INK, MUTED, legible, log_scale

BLUE, ORANGE, GREEN = COLOURS[:3]


def draw_forecast(forecast: Forecast, figure: Figure) -> None:
    axes = figure.subplots()
    points = forecast.points
    sizes = np.geomspace(points.means.sizes[0], _right_edge(forecast), 200)
    shown = [*points.scores, *filter(None, [forecast.target])]
    if len(points.scores) > len(points.means.scores):
        axes.plot(points.sentences, 100 * np.array(points.scores), ".", color=MUTED, alpha=0.3, mew=0)
    axes.plot(points.means.sizes, 100 * points.means.scores, "o", color=INK, ms=4, zorder=4, label="measured")
    if forecast.trend == "rising":
        estimate, low, high = forecast.band(sizes)
        axes.plot(sizes, 100 * estimate, color=BLUE, label="forecast")
        axes.fill_between(sizes, 100 * low, 100 * high, color=BLUE, alpha=0.18, lw=0, label="80% interval")
        shown.append(high[-1])
    if forecast.log_fit:
        line = 100 * forecast.log_fit.score_at(sizes)
        axes.plot(sizes, line, "--", color=ORANGE, lw=1.3, label="log fit (no ceiling)")
    if forecast.target is not None:
        _draw_target(axes, forecast, 100 * forecast.target)
    margin = max(0.08 * np.ptp(shown), 0.01)
    axes.set_ylim(100 * max(min(shown) - margin, -0.01), 100 * min(max(shown) + margin, 1.01))
    axes.set(xlabel="training sentences", ylabel=f"{legible(points.metric)} (points)")
    log_scale(axes.xaxis)
    axes.legend(loc="lower right" if forecast.trend == "rising" else "best")


def _right_edge(forecast: Forecast) -> float:
    """Return a size that leaves room for the interval, unless that would dwarf the measured points."""
    estimate, _, high = forecast.needed
    interval_end = min(high or np.inf, 4 * estimate) if estimate else 8 * forecast.points.largest
    return 1.2 * max(interval_end, forecast.at, forecast.points.have)


def _draw_target(axes: Axes, forecast: Forecast, height: float) -> None:
    axes.axhline(height, color=GREEN, lw=1, ls=":")
    label = f"target {height:g}"
    if forecast.status == "reachable":
        estimate, low, high = forecast.needed
        stretch = [low, min(high or np.inf, _right_edge(forecast))]
        axes.plot(stretch, [height, height], color=GREEN, lw=3, solid_capstyle="butt")
        axes.plot(estimate, height, "D", color=GREEN, mec="white", ms=7, zorder=5)
        label += f": about {roughly(estimate)} sentences ({ends(forecast.needed)})"
    elif forecast.status in ("met", "out-of-reach"):
        label += ": already met" if forecast.status == "met" else ": out of reach with this model"
    backing = {"color": "white", "alpha": 0.8, "pad": 0}  # since the log fit may pass behind
    left_end = axes.get_yaxis_transform()
    axes.annotate(
        label, (0.01, height), (0, 4), xycoords=left_end, textcoords="offset points", color=GREEN, bbox=backing
    )
