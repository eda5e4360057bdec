"""`streamtag convert`: one format or scheme to another."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.reading import Reading, open_catalogued, with_reading
from pipeline.cli.writing import check_output, opened, output_format
from pipeline.corpus.reader import notify_repairs, open_corpora
from pipeline.corpus.schemes import PREFIXES
from pipeline.corpus.source import list_files
from pipeline.corpus.writers import WRITERS
from pipeline.errors import require
from pipeline.labelling.renaming import Renaming, parse_renames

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
    relabel: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW", help="Rename or merge a type or tag; OLD=O drops a type. Repeatable."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace OUT if it exists.")] = False,
    *,
    reading: Reading,
) -> None:
    """Write a corpus as CoNLL, CoNLL-U or JSONL, in any span scheme."""
    write = WRITERS[output_format(out, to)]
    wanted = (scheme or "IOB2").upper()
    wanted = _OTHER_NAMES.get(wanted, wanted)
    require(wanted in _SCHEMES, f"--scheme must be one of {', '.join(_SCHEMES)}, not {scheme!r}")
    check_output(out, list_files(sources), keep_existing=not force)  # OUT may be an input, if OUT was forgotten
    named = open_catalogued(str(sources[0])) if len(sources) == 1 else None
    stream = named or open_corpora([sources], **reading)[0]
    require(not scheme or stream.scheme != "plain", "--scheme is for spans, but these labels are plain tags")
    sentences = stream.sentences
    if relabel:
        sentences = Renaming(parse_renames(relabel), are_spans=stream.scheme != "plain").apply_to_all(sentences)
    with opened(out) as text:
        write(sentences, text, "plain" if stream.scheme == "plain" else wanted)
    notify_repairs(stream)
