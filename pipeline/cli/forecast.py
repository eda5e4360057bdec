"""`streamtag forecast`: how much more labelled data a target score needs."""

import shutil
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipeline.cli.learn import parse_setting
from pipeline.cli.output import AsJson, console, say, show, show_json, show_table
from pipeline.cli.reading import Reading, with_reading
from pipeline.corpus import Corpus, read_corpora
from pipeline.corpus.grouping import SplitBy
from pipeline.corpus.reader import notify_repairs
from pipeline.corpus.source import Source
from pipeline.errors import StreamtagError, require

if TYPE_CHECKING:
    from pipeline.forecast import Forecast, Points

TYPES_SHOWN = 12
PLOT_SUFFIXES = (".png", ".svg", ".pdf")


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
    from pipeline.forecast import make_forecast, parse_target
    from pipeline.forecast.result import check_plan
    from pipeline.forecast.words import caution

    wanted = None if target is None else parse_target(target)
    check_plan(at, batch_size, cost_per_sentence)
    require(not plot or plot.suffix.lower() in PLOT_SUFFIXES, "--plot must name a .png, .svg or .pdf file")
    curves = _read_curves(files, reading["encoding"])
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
        first, *others = (
            {"learner": name or None, "regime": its_regime or None, "caution": caution(one), **one.to_json()}
            for (name, its_regime), one in forecasts.items()
        )
        if first["caution"]:
            say(f"note: {first['caution']}")
        show_json(first | {"others": others})
    else:
        _show(forecasts)


def _read_curves(files: list[Path], encoding: str) -> "dict[tuple[str, str], Points] | None":
    """Return the curves in a table of scores, or None if the files are a corpus."""
    from pipeline.forecast.score_files import find_header, read_scores

    if files[0].is_dir():
        return None
    source = Source(str(files[0]), encoding)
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
    picked = {key: curves[key] for key in curves if learner in (None, key[0]) and regime in (None, key[1])}
    names = ", ".join(filter(None, map(_name, curves))) or "one unnamed curve"
    require(picked, f"no curve has that learner and regime; the table holds {names}")
    return picked


def _name(key: tuple[str, str]) -> str:
    return " ".join(key).strip()


def _show(forecasts: "dict[tuple[str, str], Forecast]") -> None:
    from pipeline.forecast import headline, statements

    (name, first), *others = forecasts.items()
    width = min(shutil.get_terminal_size().columns, 100) if sys.stdout.isatty() else sys.maxsize
    answer, *details = statements(first)
    show(textwrap.fill(f"{_name(name)}: {answer}" if others else answer, width))
    if details:
        show()
    for text in details:
        show(textwrap.fill(text, width, initial_indent="- ", subsequent_indent="  "))
    _show_tables(first)
    if others:
        show("\nOther curves (pick one with --learner and --regime)")
    for name, other in others:
        show(textwrap.fill(f"- {_name(name)}: {headline(other)}", width, subsequent_indent="  "))


def _show_tables(forecast: "Forecast") -> None:
    from pipeline.forecast.words import about
    from pipeline.scoring.wording import points

    if types := forecast.types:
        more = f" (the first {TYPES_SHOWN} of {len(types)}; --json has all)" if len(types) > TYPES_SHOWN else ""
        rows = [
            (
                kind.name,
                f"{kind.support:,}" if kind.support else "",
                points(kind.score),
                "+" + about(kind.doubling_gain, points) if kind.rising else "no clear rise",
            )
            for kind in types[:TYPES_SHOWN]
        ]
        show_table(f"By type, furthest behind first{more}", ("type", "tested", "F1", "next doubling"), rows)
    if checks := forecast.checks:
        rows = [(f"{c.sentences:,}", points(c.measured), about(c.predicted, points), points(c.log_fit)) for c in checks]
        title = f"Your last points, predicted from those up to {checks[0].known:,} sentences"
        show_table(title, ("sentences", "measured", "forecast", "log fit"), rows, left=0)


def _draw(forecast: "Forecast", path: Path) -> None:
    from pipeline.report.forecast_plot import draw_forecast
    from pipeline.report.style import drawing

    with drawing([path]) as figure:
        draw_forecast(forecast, figure)
    say(f"Wrote {path}")
