"""The command line: one module per command, holding a function of the same name."""

import io
import logging
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from pipeline import __version__
from pipeline.cli.output import say, visible
from pipeline.errors import StreamtagError

COMMANDS = {
    "Experiments": ("init", "run", "forecast"),
    "Models": ("learn", "tag", "evaluate", "score", "info", "export"),
    "Corpora": ("inspect", "convert"),
    "Labelling": ("suggest", "audit", "serve"),
}


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"streamtag {__version__}")
        raise typer.Exit


def _streamtag(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """NER and POS taggers that keep learning, batch by batch, and forecast the data you need."""


def build_app(wanted: str | None = None) -> typer.Typer:
    """Return the application, importing only the `wanted` command if there is one of that name."""
    app = typer.Typer(callback=_streamtag, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    panels = {name: panel for panel, names in COMMANDS.items() for name in names}
    for name in [wanted] if wanted in panels else panels:
        app.command(rich_help_panel=panels[name])(getattr(import_module(f"{__name__}.{name}"), name))
    return app


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    notices = logging.getLogger("pipeline")
    notices.handlers, notices.propagate = [_Notices()], False
    notices.setLevel(logging.INFO)
    try:
        build_app(arguments[0] if arguments else None)(arguments, prog_name="streamtag")
    except StreamtagError as error:
        sys.exit(visible(f"error: {error}"))
    except MemoryError:
        sys.exit("error: out of memory; try smaller files, or a lower max_megabytes")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
