"""`streamtag init`: an experiment and a sample to start from."""

import shlex
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.output import show
from pipeline.errors import require
from pipeline.files import replacing


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write them in.")]) -> None:
    """Write an experiment and a Sinhala NER sample to start from."""
    experiment = folder / "experiment.yaml"
    contents = {
        experiment: files("pipeline.experiment").joinpath("starter.yaml").read_bytes(),
        folder / "sample.conll": files("pipeline.corpus").joinpath("sample.conll").read_bytes(),
    }
    for path, content in contents.items():
        require(not path.exists() or path.read_bytes() == content, f"{path} exists already; nothing was written")
    for path, content in contents.items():
        with replacing(path, "wb") as stream:
            stream.write(content)
    show(f"Wrote {' and '.join(map(str, contents))}. Next:\n  streamtag run {shlex.quote(str(experiment))}")
