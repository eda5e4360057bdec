"""`streamtag export`: the copy of a model to hand on."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.models import Model, load_trained
from pipeline.cli.output import say
from pipeline.errors import require


def export(model: Model, out: Annotated[Path, typer.Argument(metavar="OUT", help="The file to write.")]) -> None:
    """Write a copy that tags the same, holds no training sentences and cannot learn."""
    from pipeline.model.file import kind_of_model

    tagger = load_trained(model)
    if out.is_file() and out.stat().st_size:
        require(not out.samefile(model), f"{out} is the model itself; give the copy another name")
        require(
            kind_of_model(out) == "export",
            f"{out} exists and is not an earlier export; give another name, or remove it",
        )
    tagger.export(out)
    say(f"Wrote {out}, for tagging only.")
