"""`streamtag tag`: label a corpus, raw text or standard input, a block at a time."""

import gc
import io
import json
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any

import typer

from pipeline.cli.models import Model, Threads, check_columns, load_trained
from pipeline.cli.output import say, visible
from pipeline.cli.reading import Reading, with_reading
from pipeline.cli.writing import opened, output_format
from pipeline.corpus import Sentence, stream_batches
from pipeline.corpus.offsets import text_and_offsets
from pipeline.corpus.sentence import columns_of
from pipeline.corpus.source import STANDARD_INPUT, list_files
from pipeline.corpus.writers import WRITERS
from pipeline.errors import require

if TYPE_CHECKING:
    from pipeline.learners import Prediction, Tagger

# A word's features are worked out once a block, so larger blocks are faster, until they outgrow the cache.
BLOCK_TOKENS = 60_000


@with_reading
def tag(
    model: Model,
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE...]", help="Corpora or raw text. Standard input by default."),
    ] = None,
    out: Annotated[Path, typer.Option("--out", "-o", help="The file to write; - is standard output.")] = Path(
        "-"
    ),
    to: Annotated[
        str | None,
        typer.Option(help="conll, conllu, or jsonl with offsets and confidences. By default, as -o says."),
    ] = None,
    threads: Threads = 1,
    *,
    reading: Reading,
) -> None:
    """Tag a corpus, raw text or standard input. Labels already in the input are ignored."""
    format, inputs = output_format(out, to), list_files(files or STANDARD_INPUT)
    _check_output(out, inputs)
    tagger = load_trained(model)
    if not files and sys.stdin.isatty():
        say("Type a sentence and press Enter; Ctrl-D ends.")
    with opened(out) as stream, _rare_collections():
        for block in _blocks(inputs, threads * BLOCK_TOKENS, columns=tagger.columns, **reading):
            check_columns(tagger, block)
            text = io.StringIO()
            _write_tagged(tagger, block, format, threads, text)
            stream.write(_for_terminal(text.getvalue()) if stream.isatty() else text.getvalue())
            stream.flush()


def _check_output(out: Path, inputs: list[str]) -> None:
    """Tagging drops the input's own labels, so its output may never take the place of an input."""
    is_named = str(out) != "-"
    with suppress(OSError):  # there is no such file yet, or a stream has none behind it
        target = out.stat() if is_named else os.fstat(sys.stdout.fileno())
        if stat.S_ISREG(target.st_mode) and target.st_size:
            if is_named:
                require(not _is_model(out), f"{out} is a model; give the output another name")
            for path in inputs:
                source = os.fstat(sys.stdin.fileno()) if path == STANDARD_INPUT else Path(path).stat()
                require(
                    not os.path.samestat(source, target), "the output is an input too; give it another name"
                )


def _is_model(path: Path) -> bool:
    """Whether a file begins as any safetensors file does: a length of eight bytes, then JSON."""
    with path.open("rb") as file:
        return file.read(10)[4:] == b'\0\0\0\0{"'


def _blocks(inputs: list[str], size: int, **options: Any) -> Iterator[list[Sentence]]:
    """Gather what is read from files, but hand on at once what comes from a pipe or a terminal."""
    block: list[Sentence] = []
    n_tokens = 0
    for path in inputs:
        can_wait = path != STANDARD_INPUT and Path(path).is_file()
        for batch in stream_batches(path, **options):
            block += batch
            n_tokens += sum(len(sentence.tokens) for sentence in batch)
            if n_tokens >= size or not can_wait:
                yield block
                block, n_tokens = [], 0
    if block:
        yield block


def _write_tagged(tagger: "Tagger", block: list[Sentence], format: str, threads: int, out: IO[str]) -> None:
    tokens = [sentence.tokens for sentence in block]
    if format == "jsonl":
        for pair in zip(block, tagger.predict_with_confidence(tokens, threads=threads), strict=True):
            out.write(json.dumps(_record(*pair), ensure_ascii=False) + "\n")
        return
    predicted: list[Any] = tagger.predict_many(tokens, threads=threads)
    for sentence, labels in zip(block, predicted, strict=True):
        sentence.labels = labels
    WRITERS[format](block, out, "IOB2" if tagger.labels.has_spans else "plain")


def _record(sentence: Sentence, prediction: "Prediction") -> dict[str, Any]:
    """Offsets count characters of the record's own `text`, which begins at `start` in the input."""
    text, offsets = text_and_offsets(sentence)
    spans = []
    for (first, after, type), chance in prediction.spans:
        start, end = offsets[first][0], offsets[after - 1][1]
        spans.append(
            {
                "start": start,
                "end": end,
                "label": type,
                "text": text[start:end],
                "confidence": round(chance, 4),
            }
        )
    record = {
        "text": text,
        "line": sentence.line,
        "start": None if sentence.text is None else sentence.start,
        "tokens": sentence.tokens,
        "tags": prediction.labels,
        "offsets": offsets,
        "confidences": [round(chance, 4) for chance in prediction.confidences],
        "spans": spans,
    }
    return record | {"columns": columns} if (columns := columns_of(sentence.tokens)) else record


def _for_terminal(text: str) -> str:
    return "\t".join(map(visible, text.split("\t")))


@contextmanager
def _rare_collections() -> Iterator[None]:
    """A block's short-lived lists hold no cycles, yet would set off the garbage collector all the time."""
    thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
