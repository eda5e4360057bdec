"""The report's tables."""

import json
import textwrap
from pathlib import Path
from typing import Any

from pipeline.experiment.findings import Findings, Run
from pipeline.forecast import Forecast
from pipeline.forecast.words import about, roughly
from pipeline.report.blocks import Table
from pipeline.scoring.wording import NOTHING, interval, points, seconds, signed


def summary(findings: Findings, *, brief: bool = False) -> Table:
    """A `brief` table fits a terminal."""
    has_spans, n_seeds = findings.metric == "F1", len(findings.results.settings["seeds"])
    scores = {"precision": "precision", "recall": "recall", "accuracy": "accuracy"} if has_spans else {}
    scores = {} if brief else scores | {"macro F1": "macro_f1"}
    scores |= {"unseen words": "unseen_accuracy", "dev": "dev_score"}
    times = ["last step", "all steps"] if findings.results.n_steps > 1 else ["time"]
    place = {run.learner: i for i, run in enumerate(findings.ranking)}
    rows = [
        [
            run.learner,
            run.regime + ", active" * (run.order == "active"),
            final_score(run),
            *(points(run.last(figure)) for figure in scores.values()),
            *map(seconds, [run.last("train_seconds"), run.total_seconds][: len(times)]),
        ]
        for run in sorted(findings.all_runs, key=lambda run: place[run.learner])
    ]
    caption = (
        "Final test scores, in points, and training time. Learners are in order of their "
        f"{findings.metric} on dev. “Unseen words” is the accuracy on words that training never met."
    ) + f" Figures are means of {n_seeds} seeds, and ± gives a 95% t interval over them." * (n_seeds > 1)
    return Table(caption, ["learner", "regime", findings.metric, *scores, *times], rows, left=2)


def final_score(run: Run) -> str:
    margin = run.margin("score")
    return points(run.last("score")) + ("" if margin is None else f" ± {points(margin[-1])}")


def contests(findings: Findings) -> Table:
    rows = [
        [
            online.learner,
            *(points(run.last("score")) for run in (online, batch)),
            signed(gap.estimate),
            interval(gap),
            f"{batch.last('train_seconds') / online.last('train_seconds'):.1f}×",
            f"{batch.total_seconds / online.total_seconds:.1f}×",
        ]
        for online, batch, gap in findings.contests
    ]
    caption = (
        f"Online against retraining (batch), in test {findings.metric} after the last step. The interval is "
        "a paired bootstrap over test sentences. A speed-up is retraining's time over online's."
    )
    header = ["learner", "online", "batch", "gap", "95% interval", "speed-up, last step", "speed-up, all steps"]
    return Table(caption, header, rows)


def forecasts(findings: Findings) -> Table:
    lead = findings.forecasts[findings.ranking[0]]
    header = ["learner", *["sentences needed", "further batches"] * bool(lead.target)]
    header += [f"{findings.metric} at {lead.at:,}", "log fit", *["log fit needs"] * bool(lead.target)]
    rows = [[run.label, *_forecast_cells(forecast)] for run, forecast in findings.forecasts.items()]
    caption = "Forecasts, with 80% intervals. The log fit is in points, for n training sentences."
    return Table(caption + " Sentences needed include those in hand." * bool(lead.target), header, rows)


def _forecast_cells(forecast: Forecast) -> list[str]:
    line, target = forecast.log_fit, forecast.target
    score = about(forecast.score_at, points) if forecast.trend == "rising" else NOTHING
    formula = line.formula("n").replace("-", "−") if line else NOTHING
    if not target:
        return [score, formula]
    needs = [forecast.status.replace("-", " "), NOTHING]
    if forecast.status == "reachable":
        needs = [about(forecast.needed), about(forecast.further_batches, "{:,}".format)]
    by_line = line and line.needed(target)
    return [*needs, score, formula, roughly(by_line) if by_line else NOTHING]


def savings(findings: Findings) -> Table:
    rows = [
        [
            f"{run.learner}, {run.regime}",
            f"{sentences:,}",
            points(score),
            f"{random:,.0f}",
            *([f"{active:,.0f}", f"{1 - active / random:.0%}"] if active else ["not reached", NOTHING]),
        ]
        for run, sentences, score, random, active in findings.savings
    ]
    caption = (
        "The tokens labelled when each order first reached the score that random order has at a given size, "
        "interpolated between steps."
    )
    return Table(caption, ["learner", "sentences", findings.metric, "random order", "active", "saved"], rows)


def by_type(runs: list[Run], types: list[str]) -> Table:
    lead, *others = runs
    rows = [
        [
            name,
            f"{lead.last(f'support:{name}'):,.0f}",
            *(points(lead.last(f"{figure}:{name}")) for figure in ("precision", "recall", "f1")),
            *(points(run.last(f"f1:{name}")) for run in others),
        ]
        for name in types
    ]
    header = ["type", "in test", "precision", "recall", "F1", *(run.label for run in others)]
    return Table(f"Test scores by type for {lead.label}{', then the F1 of other runs' * bool(others)}.", header, rows)


def parts(findings: Findings) -> Table:
    rows = [
        [name, f"{part['sentences']:,}", f"{part['tokens']:,}", part["sha256"][:16]]
        for name, part in findings.results.data["parts"].items()
    ]
    caption = "The data as used. config.json has each checksum in full, and those of the files."
    return Table(caption, ["part", "sentences", "tokens", "SHA-256"], rows)


def learners(findings: Findings) -> Table:
    entries = findings.results.settings["learners"]
    rows = [[learner["name"], learner["type"], _options(learner)] for learner in entries]
    return Table("The learners and their settings, defaults included.", ["name", "type", "settings"], rows, 3)


def _options(learner: dict[str, Any]) -> str:
    """List a learner's options briefly, and without the folders of the files that they name."""
    shown = []
    for name, value in (learner["defaults"] | learner["options"]).items():
        text = json.dumps(value, ensure_ascii=False)
        for file in learner["files"]:
            text = text.replace(json.dumps(file, ensure_ascii=False), Path(file).name)
        if value or name in learner["options"]:
            shown.append(f"{name}: " + textwrap.shorten(text.replace('"', ""), 80, placeholder="…"))
    return ", ".join(shown)
