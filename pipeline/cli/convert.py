"""`streamtag convert`: one format or scheme to another."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.output import say
from pipeline.cli.reading import Reading, open_catalogued, with_reading
from pipeline.cli.writing import FORMATS, check_output, output_format, write_sentences
from pipeline.corpus.formats.detect import NoLabelsError
from pipeline.corpus.reader import Stream, is_running_text, notify_repairs, open_corpora, stream_corpus
from pipeline.corpus.schemes import PREFIXES
from pipeline.corpus.source import list_files
from pipeline.errors import StreamtagError, require
from pipeline.labelling.renaming import Renaming, parse_renames

_SCHEMES = ("IOB1", *PREFIXES)
_OTHER_NAMES = {"BIO": "IOB2", "IOBES": "BIOES", "BILUO": "BILOU"}


@with_reading
def convert(
    sources: Annotated[list[Path], typer.Argument(metavar="IN", help="Files or folders, or a catalogue name.")],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The file to write, or - for standard output.")],
    to: Annotated[str | None, typer.Option(help=f"{', '.join(FORMATS)}. By default, as the name of OUT says.")] = None,
    scheme: Annotated[str | None, typer.Option(help=f"{', '.join(_SCHEMES)}. IOB2 by default.")] = None,
    relabel: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW", help="Rename or merge a type or tag; OLD=O drops a type. Repeatable."),
    ] = None,
    tokenise: Annotated[bool, typer.Option("--tokenise", help="Read no labels, and write each as unknown.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace OUT if it exists.")] = False,
    *,
    reading: Reading,
) -> None:
    """Write a corpus as CoNLL, CoNLL-U, JSONL, CSV or XLSX, in any span scheme. Raw text is tokenised."""
    format = output_format(out, to)
    wanted = (scheme or "IOB2").upper()
    wanted = _OTHER_NAMES.get(wanted, wanted)
    require(wanted in _SCHEMES, f"--scheme must be one of {', '.join(_SCHEMES)}, not {scheme!r}")
    check_output(out, list_files(sources), keep_existing=not force)  # OUT may be an input, if OUT was forgotten
    stream = _unlabelled(sources, reading) if tokenise else _open(sources, reading)
    require(not scheme or stream.scheme != "plain", "--scheme is for spans, but these labels are plain tags")
    sentences = stream.sentences
    if relabel:
        sentences = Renaming(parse_renames(relabel), are_spans=stream.scheme != "plain").apply_to_all(sentences)
    write_sentences(sentences, out, format, "plain" if stream.scheme == "plain" else wanted)
    notify_repairs(stream)


def _open(sources: list[Path], reading: Reading) -> Stream:
    if len(sources) == 1 and (named := open_catalogued(str(sources[0]))):
        return named
    try:
        return open_corpora([sources], **reading)[0]
    except NoLabelsError as error:
        # Labels are never dropped unasked, and a pipe cannot be read again.
        paths = list_files(sources)
        if not all(Path(path).is_file() and is_running_text(path, **reading) for path in paths):
            raise StreamtagError(f"{error}; to write tokens with no labels, give --tokenise") from None
    say("note: this is running text, so every label is written as unknown")
    return _unlabelled(sources, reading)


def _unlabelled(sources: list[Path], reading: Reading) -> Stream:
    return Stream(stream_corpus(sources, labelled=False, **reading), "text", "plain", Counter())
