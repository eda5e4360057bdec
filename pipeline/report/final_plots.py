"""Plots of the last step: learners against each other, and type by type."""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox

from pipeline.corpus.schemes import split_label
from pipeline.experiment.findings import Findings, Run
from pipeline.report.plots import legend, look
from pipeline.report.style import INK, fonts_for, legible, log_scale

MOST_TYPES = 35
MOST_CONFUSED = 20
MOST_NAMED = 5  # beside their points. More names would cover each other, and go in a legend
LEAST_RANGE = 4  # points: a shorter axis would make noise look like a lead
# Where a point's name may go, in order of preference: its offset in points, and its alignment.
_PLACES = [((side * 7, rise), "left" if side > 0 else "right") for rise in (0, 9, -9, 18, -18) for side in (1, -1)]


def score_against_time(findings: Findings, figure: Figure) -> None:
    axes = figure.subplots()
    named: dict[str, tuple[float, float]] = {}
    for run in findings.runs:
        spot = run.total_seconds, 100 * run.last("score")
        if twin := named.get(run.name):
            axes.plot(*zip(twin, spot, strict=True), color=look(findings, run)["color"], lw=0.8, alpha=0.5)
        axes.plot(*spot, **look(findings, run, markersize=7, zorder=3))
        named[run.name] = spot
    axes.set(xlabel="total training time (seconds)", ylabel=f"test {findings.metric} (points)")
    log_scale(axes.xaxis)
    axes.margins(x=0.18, y=0.1)
    low, high = axes.get_ylim()
    padding = max(LEAST_RANGE - (high - low), 0) / 2
    axes.set_ylim(low - padding, high + padding)
    if len(named) <= MOST_NAMED:
        _name_points(axes, named, {run.name: look(findings, run)["color"] for run in findings.runs})
    else:
        marks = [look(findings, run, linestyle="", label=legible(run.name), markersize=7) for run in findings.ranking]
        legend(figure, [Line2D([], [], **mark) for mark in marks])


def _name_points(axes: Axes, named: dict[str, tuple[float, float]], colours: dict[str, str]) -> None:
    """Write each name beside its point, where it covers no other name or mark."""
    axes.figure.draw_without_rendering()  # type: ignore[union-attr]
    taken = [Bbox(line.get_window_extent()).padded(-1) for line in axes.lines]
    for name, spot in named.items():
        text = axes.annotate(
            legible(name), spot, (0, 0), textcoords="offset points", va="center", size=8.5, color=colours[name]
        )
        text.set_fontfamily(fonts_for(text.get_text()))  # now, since it is about to be measured
        for offset, alignment in [*_PLACES, _PLACES[0]]:
            text.set(position=offset, horizontalalignment=alignment)
            box = text.get_window_extent()
            if axes.bbox.x0 < box.x0 and box.x1 < axes.bbox.x1 and not box.count_overlaps(taken):
                break
        taken.append(box)


def by_type(findings: Findings, runs: list[Run], types: list[str], figure: Figure) -> None:
    types, axes, lines = types[:MOST_TYPES], figure.subplots(), []
    figure.set_figheight(0.8 + len(types) * (0.5 if len(types) < 8 else 0.24))
    shifts = np.linspace(-0.3, 0.3, len(runs) + 2)[1:-1]
    for run, shift in zip(runs, shifts, strict=True):
        scores = [100 * run.last(f"f1:{name}") for name in types]
        lines += axes.plot(
            scores, np.arange(len(types)) + shift, **look(findings, run, linestyle="", markersize=5, markevery=None)
        )
    names = [f"{legible(name, 24)} ({runs[0].last(f'support:{name}'):,.0f})" for name in types]
    axes.set_yticks(range(len(types)), names)
    axes.set(xlabel="test F1 (points)", ylim=(len(types) - 0.5, -0.5))
    legend(figure, lines)


def confusion(run: Run, has_spans: bool, figure: Figure) -> None:
    names, counts = confusion_matrix(run, has_spans)
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    figure.set_figheight(min(2.2 + 0.26 * len(names), 6.6))
    axes = figure.subplots()
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=100, edgecolors="white", linewidth=0.5)
    for (gold, predicted), share in np.ndenumerate(shares):
        if share >= 0.5:
            colour, size = "white" if share > 55 else INK, 9 if len(names) < 12 else 7.5
            axes.text(predicted + 0.5, gold + 0.5, f"{share:.0f}", ha="center", va="center", color=colour, size=size)
    centres, labels = np.arange(len(names)) + 0.5, [legible(name, 18) for name in names]
    is_crowded = len(names) * max(map(len, labels)) > 25
    axes.set_xticks(centres, labels, rotation=90 if is_crowded else 0)
    axes.set_yticks(centres, labels)
    axes.set(xlabel="predicted", ylabel="gold", ylim=(len(names), 0), aspect="equal", frame_on=False)
    axes.tick_params(length=0)
    axes.grid(False)


def confusion_matrix(run: Run, has_spans: bool) -> tuple[list[str], np.ndarray]:
    """Return the commonest types, and the tokens of each gold type (rows) that got each type (columns)."""

    def type_of(label: str) -> str:
        return (split_label(label)[1] or "span") if has_spans and label != "O" else label

    pairs = [(type_of(gold), type_of(predicted), n) for gold, predicted, n in run.label_pairs]
    totals = Counter[str]()
    for gold, predicted, n in pairs:
        totals.update({predicted: 0} | {gold: n})
    names = [name for name, _ in totals.most_common(MOST_CONFUSED)]
    index = {name: i for i, name in enumerate(names)}
    if len(totals) > MOST_CONFUSED:
        names.append("(others)")
    counts = np.zeros((len(names), len(names)))
    for gold, predicted, n in pairs:
        counts[index.get(gold, -1), index.get(predicted, -1)] += n
    return names, counts
