"""The report's tables."""

from pipeline.experiment.findings import Findings, Run
from pipeline.forecast import Forecast
from pipeline.forecast.words import about, roughly
from pipeline.report.blocks import Table
from pipeline.report.differences import how_it_differs, settings_in_words
from pipeline.scoring.wording import NOTHING, interval, points, seconds, signed


def summary(findings: Findings, *, brief: bool = False) -> Table:
    """A `brief` table fits a terminal."""
    figures = _summary_figures(findings, brief)
    is_stream = findings.results.n_steps > 1
    place = {run.learner: i for i, run in enumerate(findings.ranking)}
    runs = sorted(findings.all_runs, key=lambda run: place[run.learner])
    rows = []
    for run in runs:
        scores = [points(run.last(figure)) for figure in figures.values()]
        times = [seconds(run.last("train_seconds"))]
        if is_stream:
            times.append(_marked_if_estimated(seconds(run.total_seconds), run))
        rows.append([run.name, run.schedule, str(len(run.records)), final_score(run), *scores, *times])
    caption = (
        f"Final test scores, in points, and training time. Learners are in order of their {findings.metric} on dev."
    )
    if "unseen spans" in figures:
        caption += " “Unseen spans” is the F1 on spans with a word that training never met."
    if "unseen words" in figures:
        caption += " “Unseen words” is the accuracy on words that training never met."
    if any(len(run.records) > 1 for run in runs):
        caption += " Figures are means over seeds, and ± gives a 95% t interval."
    if any(run.skips_steps for run in runs):
        caption += " A total marked ≈ is interpolated from the steps at which that learner was retrained."
    time_names = ["last step", "all steps"] if is_stream else ["time"]
    return Table(
        "scores", caption, ["learner", "regime", "seeds", findings.metric, *figures, *time_names], rows, left=2
    )


def _summary_figures(findings: Findings, brief: bool) -> dict[str, str]:
    """Return the name in a step's record of each further column."""
    if findings.metric == "F1":
        details = {"precision": "precision", "recall": "recall", "macro F1": "macro_f1"}
        unseen = {"unseen spans": "unseen_f1"}
    else:
        details = {"macro F1": "macro_f1"}
        unseen = {"unseen words": "unseen_accuracy"}
    return ({} if brief else details) | unseen | {"dev": "dev_score"}


def _marked_if_estimated(figure: str, run: Run) -> str:
    return f"≈{figure}" if run.skips_steps else figure


def final_score(run: Run) -> str:
    margin = run.margin("score")
    return points(run.last("score")) + ("" if margin is None else f" ± {points(margin[-1])}")


def contests(findings: Findings) -> Table:
    rows = [
        [
            online.name,
            *(points(run.last("score")) for run in (online, batch)),
            signed(gap.estimate),
            interval(gap),
            f"{batch.last('train_seconds') / online.last('train_seconds'):.1f}×",
            _marked_if_estimated(f"{batch.total_seconds / online.total_seconds:.1f}×", batch),
        ]
        for online, batch, gap in findings.contests
    ]
    caption = (
        f"Online against retraining (batch), in test {findings.metric} after the last step. Only the regime differs: "
        "the learner, its settings and the sentences are the same. A speed-up is retraining's time over online's."
    )
    header = ["learner", "online", "batch", "gap", "95% interval", "speed-up, last step", "speed-up, all steps"]
    return Table("online_against_batch", caption, header, rows)


def gaps(findings: Findings) -> Table:
    lead, *others = findings.ranking
    rows = []
    for run in others:
        gap = run.minus(lead)
        differences = how_it_differs(findings, run, lead)
        rows.append([run.name, differences, points(run.last("score")), signed(gap.estimate), interval(gap)])
    caption = (
        f"Each learner against {lead.label}, which led on dev and has {points(lead.last('score'))} on test. "
        "Where several things differ, the gap cannot be credited to any one of them."
    )
    header = ["learner", "what it has instead", findings.metric, "gap", "95% interval"]
    return Table("learner_gaps", caption, header, rows, left=2)


def forecasts(findings: Findings) -> Table:
    lead = findings.forecasts[findings.ranking[0]]
    header = [f"{findings.metric} at {lead.at:,}", "log fit"]
    caption = "Forecasts, with 80% intervals. The log fit is in points, for n training sentences."
    if lead.target:
        header = ["sentences needed", "further batches", *header, "log fit needs"]
        caption += " Sentences needed include those in hand."
    runs = [run for run in findings.runs if run in findings.ranking or not run.skips_steps]
    rows = [[run.label, *_forecast_cells(findings.forecasts[run])] for run in runs]
    return Table("forecasts", caption, ["learner", *header], rows)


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
            f"{run.name}, {run.regime}",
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
    return Table("savings", caption, ["learner", "sentences", findings.metric, "random order", "active", "saved"], rows)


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
    caption = f"Test scores by type for {lead.label}" + (", then the F1 of other runs." if others else ".")
    return Table("per_type", caption, header, rows)


def parts(findings: Findings) -> Table:
    rows = [
        [name, f"{part['sentences']:,}", f"{part['tokens']:,}", part["sha256"][:16]]
        for name, part in findings.results.data["parts"].items()
    ]
    caption = "The data as used. config.json has each checksum in full, and those of the files."
    return Table("data", caption, ["part", "sentences", "tokens", "SHA-256"], rows)


def learners(findings: Findings) -> Table:
    entries = findings.results.settings["learners"]
    rows = [[learner["name"], learner["type"], settings_in_words(learner)] for learner in entries]
    return Table(
        "learners", "The learners and their settings, defaults included.", ["name", "type", "settings"], rows, 3
    )
