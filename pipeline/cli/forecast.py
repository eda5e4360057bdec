"""`streamtag forecast`: how much more labelled data a target score needs."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipeline.cli.learn import parse_setting
from pipeline.cli.output import AsJson, console, say
from pipeline.cli.reading import Reading, with_reading
from pipeline.corpus import Corpus, read_corpora
from pipeline.corpus.grouping import SplitBy
from pipeline.corpus.reader import notify_repairs
from pipeline.corpus.source import Source, suffix_of
from pipeline.errors import StreamtagError, require

if TYPE_CHECKING:
    from pipeline.forecast import Forecast, Points

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
# A file in one of these formats is not text, so it cannot be a CSV of scores.
BINARY_FORMATS = ("xlsx", "xlsm", "parquet", "pq")


@with_reading
def forecast(
    files: Annotated[
        list[Path], typer.Argument(help="A labelled corpus, an experiment's steps.csv, or a CSV of sentences,score.")
    ],
    target: Annotated[str | None, typer.Option(help="The score wanted: 85, 85% or 0.85.")] = None,
    at: Annotated[
        int | None, typer.Option(help="The size to forecast the score at. By default, twice what you have.")
    ] = None,
    batch_size: Annotated[int | None, typer.Option(help="Sentences in each further batch.")] = None,
    cost_per_sentence: Annotated[float | None, typer.Option(help="The price of labelling one.")] = None,
    learner: Annotated[
        str | None, typer.Option(help="The learner to measure (crf by default), or to pick from a table.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="OPTION=VALUE", help="The learner's option. Repeatable.")
    ] = None,
    test: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Your own test set, to score on in place of folds.")
    ] = None,
    split: Annotated[SplitBy | None, typer.Option(help="What a fold keeps whole.", show_default="documents")] = None,
    n_random: Annotated[
        int | None,
        typer.Option(
            "--random",
            metavar="N",
            min=1,
            help="The first N sentences were drawn at random, and any others chosen by `suggest`.",
            show_default="told from the sentences",
        ),
    ] = None,
    regime: Annotated[str | None, typer.Option(help="The regime to pick from a steps.csv.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the folds and orders of a corpus.")] = 0,
    plot: Annotated[Path | None, typer.Option(help="Draw the forecast in a PNG, SVG or PDF file.")] = None,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Forecast how many more labelled sentences a target score needs."""
    from pipeline.cli.forecast_output import show_forecasts, show_forecasts_json
    from pipeline.forecast import make_forecast, parse_target
    from pipeline.forecast.result import check_plan

    wanted = None if target is None else parse_target(target)
    check_plan(at, batch_size, cost_per_sentence)
    require(not plot or plot.suffix.lower() in PLOT_SUFFIXES, "--plot must name a .png, .svg or .pdf file")
    curves = _read_curves(files, reading)
    if curves is None:
        require(regime is None, "--regime picks a curve from a steps.csv, but this is a corpus")
        corpus, test_set = _read_corpora(files, test, reading)
        options = dict(map(parse_setting, settings or ()))
        method = {"options": options, "test": test_set, "split": split or "documents", "n_random": n_random}
        curves = {(learner or "crf", "batch"): _measure(corpus, learner or "crf", seed=seed, **method)}
    else:
        is_for_corpus = settings or test or split or n_random
        require(not is_for_corpus, "--test, --set, --split and --random are for a corpus, not a table of scores")
    forecasts = {
        name: make_forecast(points, wanted, at=at, batch_size=batch_size, cost_per_sentence=cost_per_sentence)
        for name, points in _picked(curves, learner, regime).items()
    }
    if plot:
        _draw(next(iter(forecasts.values())), plot)
    if as_json:
        show_forecasts_json(forecasts)
    else:
        show_forecasts(forecasts)


def _read_curves(files: list[Path], reading: Reading) -> "dict[tuple[str, str], Points] | None":
    """Return the curves in a table of scores, or None if the files are a corpus."""
    from pipeline.forecast.score_files import find_header, read_scores

    is_binary = suffix_of(str(files[0])) in BINARY_FORMATS or reading.get("format") in BINARY_FORMATS
    if is_binary or files[0].is_dir():
        return None
    source = Source(str(files[0]), reading["encoding"])
    header = find_header(source)
    if header is None:
        is_pipe = str(files[0]) == "-" or not files[0].is_file()
        require(not is_pipe, f"{source.name}: a pipe can bring sentences,score rows; give a corpus as a file")
        return None
    require(len(files) == 1, f"{source.name} is a table of scores, so give it alone")
    import pandas as pd

    from pipeline.forecast.score_tables import curves_from_steps

    return curves_from_steps(pd.DataFrame(read_scores(source, header)))


def _read_corpora(files: list[Path], test: list[Path] | None, reading: Reading) -> tuple[Corpus, Corpus | None]:
    try:
        corpora = read_corpora([files, test] if test else [files], **reading)
    except StreamtagError as error:
        if files[0].suffix.lower() != ".csv" or test:
            raise
        raise StreamtagError(f"{error} (a table of scores needs the columns sentences and score)") from None
    for corpus in corpora:
        notify_repairs(corpus)
    return corpora[0], corpora[1] if test else None


def _measure(corpus: Corpus, learner: str, **method: Any) -> "Points":
    from rich.progress import Progress

    from pipeline.experiment.curve import measure_curve

    with Progress(console=console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("Measuring the curve", total=None)
        points = measure_curve(
            corpus, learner, report=lambda done, total: bar.update(task, completed=done, total=total), **method
        )
    sizes, _, runs = points.means
    left_out = len(corpus) - points.have
    why = "repeated, unlabelled or in the test set" if method["test"] else "repeated or unlabelled"
    say(
        f"Measured {learner} on {points.have:,} sentences, at {len(sizes)} sizes in {runs[-1]} orders"
        + (f"; left out {left_out:,} {why}." if left_out else ".")
    )
    return points


def _picked(
    curves: "dict[tuple[str, str], Points]", learner: str | None, regime: str | None
) -> "dict[tuple[str, str], Points]":
    from pipeline.cli.forecast_output import curve_name

    picked = {key: curves[key] for key in curves if learner in (None, key[0]) and regime in (None, key[1])}
    names = ", ".join(filter(None, map(curve_name, curves))) or "one unnamed curve"
    require(picked, f"no curve has that learner and regime; the table holds {names}")
    return picked


def _draw(forecast: "Forecast", path: Path) -> None:
    from pipeline.report.forecast_plot import draw_forecast
    from pipeline.report.style import drawing

    with drawing([path]) as figure:
        draw_forecast(forecast, figure)
    say(f"Wrote {path}")
