"""`streamtag run`: an experiment, from its file to its report."""

import shutil
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.output import console, say, show, show_table, visible
from pipeline.errors import require

if TYPE_CHECKING:
    from pipeline.experiment.driver import Driver
    from pipeline.experiment.findings import Findings
    from pipeline.experiment.plan import Step
    from pipeline.experiment.workers import Workers


def run(
    experiment: Annotated[Path, typer.Argument(help="The experiment's YAML file.")],
    out: Annotated[Path | None, typer.Option(help="The folder for the results.", show_default="results/NAME")] = None,
    jobs: Annotated[int, typer.Option("--jobs", "-j", min=1, help="Run this many steps at once.")] = 1,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the steps on this Dask cluster.")
    ] = None,
    fallback: Annotated[
        Path | None, typer.Option(help="An experiment to run instead if the corpus is out of reach.")
    ] = None,
) -> None:
    """Compare online learning with retraining, and write a report. Run it again to continue."""
    from pipeline.corpus.catalogue import CorpusUnavailableError
    from pipeline.experiment.driver import Driver
    from pipeline.experiment.findings import Findings
    from pipeline.experiment.folder import locked_results, prepare
    from pipeline.experiment.results import Results
    from pipeline.experiment.workers import start_workers
    from pipeline.report.page import write_report
    from pipeline.report.provenance import data_notes, overview

    require(jobs == 1 or not scheduler, "give --jobs or --scheduler, not both")
    try:
        settings, dataset, config, folder = prepare(experiment, out)
    except CorpusUnavailableError as error:
        if not fallback:
            raise
        say(f"{error}\nThe corpus is out of reach, so {fallback} runs instead.")
        settings, dataset, config, folder = prepare(fallback, out)
    with start_workers(min(jobs, len(config["plan"])), scheduler) as workers, locked_results(folder, config) as results:
        say(" ".join([overview(results), *data_notes(results.data)]))
        _run_steps(Driver(settings, dataset, results), workers)
        say("Writing the report.")
        write_report(findings := Findings(Results(folder)))
    _show_summary(findings)


def _run_steps(driver: "Driver", workers: "Workers") -> None:
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    from pipeline.scoring.wording import points, seconds

    results = driver.results
    if results.records:
        say(f"Continuing in {results.folder}: {len(results.records)} of {len(results.plan)} steps are done.")
    columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    progress = Progress(*columns, console=console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    bar = progress.add_task("", total=len(results.plan), completed=len(results.records))

    def name(step: "Step") -> str:
        regime = f"{step.regime} active" if step.order == "active" else step.regime
        run = f"{step.learner} {regime}, seed {step.seed}"
        return f"{run}, " + (f"step {step.number}/{results.n_steps}" if step.number > 0 else "extra point")

    def finished(step: "Step") -> None:
        record = results.records[step]
        progress.advance(bar)
        say(
            f"{name(step)}: {record['sentences_seen']:,} sentences, dev {points(record['dev_score'])}, "
            f"test {points(record['score'])}, {seconds(record['train_seconds'])}"
        )

    try:
        with progress:
            driver.run(workers, lambda step: progress.update(bar, description=visible(name(step))), finished)
    except KeyboardInterrupt:
        advice = f"The finished steps are in {results.folder}: run the same command to continue."
        raise KeyboardInterrupt(advice) from None


def _show_summary(findings: "Findings") -> None:
    from pipeline.report import tables
    from pipeline.report.answers import answers
    from pipeline.report.provenance import font_notes

    width = min(shutil.get_terminal_size().columns, 100) if sys.stdout.isatty() else sys.maxsize
    for answer in answers(findings):
        show(f"\n{answer.question}")
        for statement in answer.statements:
            show(textwrap.fill(statement, width, initial_indent="- ", subsequent_indent="  "))
    summary = tables.summary(findings, brief=True)
    show_table("", summary.header, summary.rows, left=summary.left)
    for note in font_notes(findings):
        say(f"note: {note}")
    show(f"\nReport: {findings.results.folder / 'report.html'}")
