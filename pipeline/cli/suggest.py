"""`streamtag suggest`: what to label next."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipeline.cli.models import Model
from pipeline.cli.output import AsJson, say, show_json
from pipeline.cli.reading import Reading, with_reading
from pipeline.cli.writing import FORMATS, check_output, opened, output_format, write_sentences
from pipeline.corpus import Sentence, stream_batches
from pipeline.corpus.source import list_files
from pipeline.labelling.tasks import TASK_WRITERS

if TYPE_CHECKING:
    from pipeline.labelling.suggest import Suggestion
    from pipeline.learners import Tagger

_FORMATS = (*FORMATS, *TASK_WRITERS)


@with_reading
def suggest(
    model: Model,
    pool: Annotated[list[Path], typer.Argument(metavar="POOL...", help="Raw or tokenised text; - is standard input.")],
    n: Annotated[int, typer.Option("-n", "--count", min=1, help="How many sentences.")] = 50,
    out: Annotated[Path, typer.Option("--out", "-o", help="A new file; - is standard output.")] = Path("-"),
    to: Annotated[str | None, typer.Option(help=f"{', '.join(_FORMATS)}. By default, as -o says.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Choose the sentences most worth labelling, and pre-label them. Labels in the pool are ignored."""
    from pipeline.labelling.evaluation import predict_as_read
    from pipeline.labelling.gate import note_suggestion
    from pipeline.labelling.store import store_of
    from pipeline.labelling.suggest import suggestions
    from pipeline.learners import load

    format = output_format(out, to, _FORMATS)
    check_output(out, list_files(pool), keep_existing=not force)  # it may be last week's batch, corrected by now
    tagger = load(model)
    if tagger.exported:
        say("note: an exported model does not know which sentences it has learnt; the working model does")
    chosen = suggestions(tagger, _sentences(tagger, pool, reading), n)
    sentences = [suggestion.sentence for suggestion in chosen]
    for sentence in sentences:
        sentence.document = None  # each is taken out of its document
    if tagger.labels:  # or else every label is unknown
        for sentence, labels in zip(sentences, predict_as_read(tagger, [s.tokens for s in sentences]), strict=True):
            sentence.labels = [*labels]
    scheme = "IOB2" if tagger.labels.has_spans else "plain"
    if str(out) != "-" or not as_json:
        _write(sentences, out, format, scheme)
    note_suggestion(store_of(model, tagger.notes), sentences)
    if as_json:
        show_json({"suggestions": list(map(_record, chosen))})
    shortfall = " The rest of the pool is learnt already, or repeats these." if len(chosen) < n else ""
    say(f"Chose {len(chosen):,} sentence(s), {sum(len(s.tokens) for s in sentences):,} tokens.{shortfall}")


def _write(sentences: list[Sentence], out: Path, format: str, scheme: str) -> None:
    if format in TASK_WRITERS:
        with opened(out) as stream:
            TASK_WRITERS[format](sentences, stream, scheme)
    else:
        write_sentences(sentences, out, format, scheme)


def _sentences(tagger: "Tagger", pool: list[Path], reading: Reading) -> Iterator[Sentence]:
    from pipeline.labelling.evaluation import check_columns

    for batch in stream_batches(pool, columns=tagger.columns, split=tagger.split_text, **reading):
        check_columns(tagger, batch)
        yield from batch


def _record(suggestion: "Suggestion") -> dict[str, Any]:
    index, sentence, gain = suggestion
    place = {"file": sentence.source, "line": sentence.line}
    return {"index": index, "tokens": sentence.tokens, "tags": sentence.labels, "gain": gain, **place}
