"""`streamtag learn`: create a model, or continue it."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from pipeline.cli.output import AsJson, show, show_json, show_table
from pipeline.cli.reading import Reading, with_reading
from pipeline.cli.score_tables import headline_name, points
from pipeline.corpus.sentence import quote
from pipeline.errors import StreamtagError, require


@with_reading
def learn(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The model file to create or continue.")],
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Labelled files or folders; a file is a batch.")
    ],
    learner: Annotated[str | None, typer.Option(help="The kind of model to create. crf by default.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="OPTION=VALUE", help="A new model's option. Repeatable.")
    ] = None,
    dev: Annotated[Path | None, typer.Option(help="Held-out labels, to score before and after.")] = None,
    again: Annotated[bool, typer.Option("--again", help="Learn files that were learnt before, too.")] = False,
    merge_tags: Annotated[
        bool, typer.Option("--merge-tags", help="Learn a file that seems to use another tag set.")
    ] = False,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Create a model or continue it. Each file is scored first, which gives an honest running score."""
    from pipeline.labelling.working_model import WorkingModel

    options = dict(map(_parse_setting, settings or ()))
    result = WorkingModel(model, learner, **options).learn(
        files, dev=dev, again=again, merge_tags=merge_tags, **reading
    )
    if as_json:
        show_json(result)
    else:
        _show(model, result, headline_name(result["metric"] == "f1"))


def _parse_setting(setting: str) -> tuple[str, Any]:
    """Leave values as text for the learner to convert, but for null and JSON lists and objects."""
    name, equals, value = (part.strip() for part in setting.partition("="))
    require(equals, f"--set needs OPTION=VALUE, such as replay=0, not {quote(setting)}")
    is_json = value.startswith(("[", "{")) or value == "null"
    try:
        return name.replace("-", "_"), json.loads(value) if is_json else value
    except json.JSONDecodeError as error:
        raise StreamtagError(f"--set {name}: this is not valid JSON ({error.msg})") from None


def _show(model: Path, result: dict[str, Any], metric: str) -> None:
    if updates := result["updates"]:
        rows = [
            (u["file"], u["update"], f"{u['sentences']:,}", points(u["score"]), points(u["running_score"]))
            for u in updates
        ]
        show_table("", ("file", "update", "sentences", f"{metric} before learning", f"running {metric}"), rows)
        show()
    for update in updates:
        if update["update"] > 1 and update["new_labels"]:
            show(f"New labels in {update['file']}: {', '.join(update['new_labels'])}")
        if drift := update["drift"]:
            rise = f"token errors rose from {drift['before']:.1%} in recent batches to {drift['after']:.1%}"
            show(f"Drift in {update['file']}: {rise}. Has the domain or the way of labelling changed?")
    if dev := result["dev"]:
        show(f"Dev {metric}: {points(dev['before'])} before, {points(dev['after'])} after")
    size = f"{result['learner']}, {result['sentences_seen']:,} sentences learnt"
    show(f"Saved {model} ({size})." if updates else f"{model} is unchanged ({size}).")
