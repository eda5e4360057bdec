"""`streamtag tag`: label a corpus, raw text or standard input, a block at a time."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any

import typer

from pipeline.cli.models import Model, Threads, load_trained
from pipeline.cli.output import say
from pipeline.cli.reading import Reading, with_reading
from pipeline.cli.writing import FORMATS, check_output, file_behind, opened, output_format
from pipeline.corpus import Sentence, stream_batches
from pipeline.corpus.source import STANDARD_INPUT, list_files
from pipeline.errors import require
from pipeline.labelling.tagged import Layout

if TYPE_CHECKING:
    from pipeline.learners import Tagger

# A word's features are worked out once a block, so larger blocks are faster, until they outgrow the cache.
BLOCK_TOKENS = 60_000
# A tagging thread needs the GIL for a moment between kernels, and by default would wait 5 ms each time.
SWITCH_SECONDS = 5e-5

Block = list[Sentence]
Tagged = tuple[Block, list[Any]]


@with_reading
def tag(
    model: Model,
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE...]", help="Corpora or raw text. Standard input by default.")
    ] = None,
    out: Annotated[Path, typer.Option("--out", "-o", help="The file to write.")] = Path("-"),
    to: Annotated[
        str | None,
        typer.Option(help="conll, conllu, csv, xlsx, or jsonl with offsets and confidences. By default, as -o says."),
    ] = None,
    entities: Annotated[bool, typer.Option("--entities", help="Write a row for each entity.")] = False,
    keep_columns: Annotated[
        bool, typer.Option("--keep-columns", help="Keep the input's columns, and add the tag as the last.")
    ] = False,
    tag_column: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Keep the input's columns, and add the tag as column N.")
    ] = None,
    threads: Threads = 1,
    *,
    reading: Reading,
) -> None:
    """Tag a corpus, raw text, records of texts or standard input. Labels already in the input are ignored."""
    if keep_columns and tag_column is None:
        tag_column = -1
    require(not (entities and tag_column), "give --entities or keep the columns, not both")
    choices = ("conll", "csv", "xlsx") if tag_column else FORMATS
    if entities:
        choices = ("csv", "xlsx", "jsonl")
    format = output_format(out, to, choices)
    inputs = list_files(files or STANDARD_INPUT)
    check_output(out, inputs)
    tagger = load_trained(model)
    require(tagger.labels.has_spans or not entities, f"--entities needs a model of spans, but {model} has plain tags")
    if not files and sys.stdin.isatty():
        say("Type a sentence and press Enter; Ctrl-D ends.")
    has_folder = any(path.is_dir() for path in files or ())
    layout = Layout(
        format, tagger.labels.has_spans, entities, tag_column, has_folder, has_several_files=len(inputs) > 1
    )
    batches = stream_batches(
        inputs,
        columns=tagger.columns,
        known_tags=tagger.labels,
        split=tagger.split_text,
        keep_fields=layout.needs_fields,
        keep_rows=layout.needs_rows,
        **reading,
    )
    predict = partial(_predict, tagger, layout.needs_confidence)
    # Whoever is at the other end of a pipe or a terminal may be waiting, so only files are read ahead.
    are_files = all(file_behind(path).is_file() for path in inputs)
    blocks = _overlapped(predict, _gathered(batches), threads) if are_files else map(predict, batches)
    with opened(out, format) as stream:
        layout.write(_flushed(blocks, stream), stream)


def _gathered(batches: Iterable[Block]) -> Iterator[Block]:
    block: Block = []
    n_tokens = 0
    for batch in batches:
        block += batch
        n_tokens += sum(len(sentence.tokens) for sentence in batch)
        if n_tokens >= BLOCK_TOKENS:
            yield block
            block, n_tokens = [], 0
    yield block


def _overlapped(predict: Callable[[Block], Tagged], blocks: Iterable[Block], threads: int) -> Iterator[Tagged]:
    """`map`, off the thread that reads and writes, and only as far ahead as keeps the threads busy."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        with ThreadPoolExecutor(threads) as pool:
            pending: deque[Future[Tagged]] = deque()
            for block in blocks:
                pending.append(pool.submit(predict, block))
                if len(pending) > threads:
                    yield pending.popleft().result()
            yield from map(Future.result, pending)
    finally:
        sys.setswitchinterval(interval)


def _predict(tagger: "Tagger", with_confidence: bool, block: Block) -> Tagged:
    from pipeline.labelling.evaluation import check_columns

    check_columns(tagger, block)
    predict = tagger.predict_with_confidence if with_confidence else tagger.predict_many
    return block, predict([sentence.tokens for sentence in block])


def _flushed(blocks: Iterable[Tagged], out: IO[Any]) -> Iterator[tuple[Sentence, Any]]:
    """Yield each sentence with its prediction, and send on what was written before waiting for another block."""
    for block, predictions in blocks:
        yield from zip(block, predictions, strict=True)
        out.flush()
