"""How a report opens: a few numbers and one figure, which tell the story of one learner."""

from collections.abc import Iterator
from functools import partial

from pipeline.experiment.findings import Contest, Findings, Run
from pipeline.forecast.words import ends, roughly
from pipeline.report import final_plots, plots
from pipeline.report.blocks import Block, KeyFigure, KeyFigures, Plot
from pipeline.scoring.wording import interval, points, seconds, signed


def opening(findings: Findings) -> Iterator[Block]:
    """The story is that of the first learner that ran in both regimes, or else of the leader."""
    contest = findings.contests[0] if findings.contests and findings.results.n_steps > 1 else None
    runs = [contest.online, contest.batch] if contest else findings.ranking[:1]
    lead = runs[0]
    figures = [KeyFigure(f"{points(lead.last('score'))} {findings.metric}", f"on test, for {lead.label}")]
    if contest:
        figures += _against_retraining(contest)
    else:
        figures.append(KeyFigure(seconds(lead.final_model_seconds), "of training"))
    yield KeyFigures([*figures, *_outlook(findings, lead)])
    if findings.results.n_steps > 1:
        caption = f"{lead.name}: its test {findings.metric} after each step, and what each step cost.{bands([lead])}"
        yield Plot("overview", caption, partial(plots.overview, findings, runs), 2.9)
    elif len(findings.learners) > 1:
        yield score_against_time(findings)


def bands(runs: list[Run]) -> str:
    if all(len(run.records) == 1 for run in runs):
        return ""
    if all(len(run.records) <= 2 for run in runs):
        return " Lines are means over two seeds, and bands run from one seed to the other."
    of_two = ", or the range where there are two seeds" if any(len(run.records) == 2 for run in runs) else ""
    return f" Lines are means over seeds, and bands 95% t intervals{of_two}."


def score_against_time(findings: Findings) -> Plot:
    caption = "Final score against training time: higher and further left is better."
    if findings.online:
        caption += " Filled marks are online, and open ones retrain at every step."
    height = 3.4 if len(findings.learners) < 6 else 4.0
    return Plot("score_against_time", caption, partial(final_plots.score_against_time, findings), height)


def _against_retraining(contest: Contest) -> list[KeyFigure]:
    update, retraining = contest.online.last("train_seconds"), contest.batch.last("train_seconds")
    times = f"{seconds(update)} against {seconds(retraining)}"
    return [
        KeyFigure(f"{signed(contest.gap.estimate)} points", f"against retraining (95%: {interval(contest.gap)})"),
        KeyFigure(f"{retraining / update:.1f}×", f"the speed of retraining, at the last step ({times})"),
    ]


def _outlook(findings: Findings, run: Run) -> list[KeyFigure]:
    forecast = findings.forecasts[run]
    if forecast.status == "reachable" and forecast.target:
        meaning = f"sentences to reach {100 * forecast.target:g} (80%: {ends(forecast.needed)})"
        return [KeyFigure(roughly(forecast.needed.estimate), meaning)]
    if forecast.trend == "rising" and run.order != "file":
        gain = forecast.doubling_gain
        return [KeyFigure(f"{signed(gain.estimate)} points", f"from twice the data (80%: {ends(gain, signed)})")]
    return []
