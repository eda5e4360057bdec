"""`streamtag convert`: one format or scheme to another."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.reading import Reading, open_catalogued, with_reading
from pipeline.cli.writing import opened, output_format
from pipeline.corpus.reader import notify_repairs, open_corpora
from pipeline.corpus.schemes import PREFIXES
from pipeline.corpus.source import list_files
from pipeline.corpus.writers import WRITERS
from pipeline.errors import require

_SCHEMES = ("IOB1", *PREFIXES)
_OTHER_NAMES = {"BIO": "IOB2", "IOBES": "BIOES", "BILUO": "BILOU"}


@with_reading
def convert(
    sources: Annotated[
        list[Path], typer.Argument(metavar="IN", help="Labelled files or folders, or a catalogue name.")
    ],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The file to write, or - for standard output.")],
    to: Annotated[str | None, typer.Option(help=f"{', '.join(WRITERS)}. By default, as the name of OUT says.")] = None,
    scheme: Annotated[str | None, typer.Option(help=f"{', '.join(_SCHEMES)}. IOB2 by default.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace OUT if it exists.")] = False,
    *,
    reading: Reading,
) -> None:
    """Write a corpus as CoNLL, CoNLL-U or JSONL, in any span scheme."""
    write = WRITERS[output_format(out, to)]
    wanted = (scheme or "IOB2").upper()
    wanted = _OTHER_NAMES.get(wanted, wanted)
    require(wanted in _SCHEMES, f"--scheme must be one of {', '.join(_SCHEMES)}, not {scheme!r}")
    # Only tokens and labels are carried over, and a forgotten OUT would make the last input the output.
    if out.is_file() and out.stat().st_size and not force:
        is_input = any(Path(path).exists() and out.samefile(path) for path in list_files(sources))
        require(not is_input and len(sources) == 1, f"{out} exists; give another name, or --force to replace it")
    named = open_catalogued(str(sources[0])) if len(sources) == 1 else None
    stream = named or open_corpora([sources], **reading)[0]
    require(not scheme or stream.scheme != "plain", "--scheme is for spans, but these labels are plain tags")
    with opened(out) as text:
        write(stream.sentences, text, "plain" if stream.scheme == "plain" else wanted)
    notify_repairs(stream)
