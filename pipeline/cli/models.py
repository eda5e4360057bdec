"""What the commands that take a model share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.errors import error_at

if TYPE_CHECKING:
    from pipeline.learners import Tagger

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")]
StorePath = Annotated[
    Path | None, typer.Option("--store", help="The model's store of sentences. MODEL.annotations by default.")
]
Threads = Annotated[int, typer.Option(min=1, max=256, help="Threads to tag on. The result is the same.")]


def load_trained(path: Path) -> "Tagger":
    from pipeline.learners import load

    tagger = load(path)
    if not tagger.labels:
        raise error_at(path, None, "the model has learnt nothing yet")
    return tagger
