"""Where, and in which format, a command writes sentences."""

import gzip
import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from pipeline.cli.output import visible
from pipeline.corpus import Sentence
from pipeline.corpus.cells import TOKEN_COLUMNS
from pipeline.corpus.source import STANDARD_INPUT, suffix_of
from pipeline.corpus.spreadsheets import SPREADSHEET_WRITERS, table_library
from pipeline.corpus.writers import WRITERS, spreadsheet_rows
from pipeline.errors import require
from pipeline.files import replacing, require_replaceable

FORMATS = (*WRITERS, *SPREADSHEET_WRITERS)
_SUFFIXES = {"json": "jsonl", "ndjson": "jsonl"}
_UNWRITTEN = ("parquet", "xls", "ods")  # a file with such a name must not be given CoNLL


def output_format(out: Path, to: str | None, choices: Sequence[str] = FORMATS) -> str:
    """Return the format asked for, or else the one that the file's name promises, or else the first choice."""
    suffix = suffix_of(out.name)
    promised = _SUFFIXES.get(suffix, suffix)
    if promised not in (*FORMATS, *_UNWRITTEN):
        promised = choices[0]
    format = (to or promised).lower()
    require(format in choices, f"cannot write {format}; --to must be one of {', '.join(choices)}")
    if format == "xlsx":
        require(str(out) != "-" and out.suffix.lower() != ".gz", "a workbook needs a file named like NAME.xlsx")
        table_library("openpyxl", str(out))
    return format


def file_behind(path: str) -> Path:
    return Path("/dev/stdin" if path == STANDARD_INPUT else path)


def check_output(out: Path, inputs: Iterable[str], *, keep_existing: bool = False) -> None:
    """Apply the rule for replacing files before any work is done. The shell may have put a file behind `-`."""
    files = list(map(file_behind, inputs))
    brat_pairs = [
        (file.with_suffix(".txt"), file.with_suffix(".ann")) for file in files if file.suffix in (".txt", ".ann")
    ]
    files += [file for pair in brat_pairs if all(map(Path.is_file, pair)) for file in pair]
    if str(out) == "-":
        require_replaceable("/dev/stdout", files)
    else:
        require_replaceable(out, files, keep_existing=keep_existing)


class _Terminal(io.StringIO):
    """Standard output, with control characters spelt out."""

    def write(self, text: str) -> int:
        sys.stdout.write("\t".join(map(visible, text.split("\t"))))
        return len(text)


@contextmanager
def opened(out: Path, format: str = "") -> Iterator[IO[Any]]:
    """Open a file to be replaced whole, compressed if it is named .gz, or standard output for `-`."""
    if str(out) == "-":
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
        yield _Terminal() if sys.stdout.isatty() else sys.stdout
        return
    with replacing(out, "wb") as file:
        if format == "xlsx":
            yield file
            return
        encoding = "utf-8-sig" if format == "csv" else "utf-8"  # without the mark, Excel does not read UTF-8
        with gzip.GzipFile("", "wb", 6, file) if out.suffix.lower() == ".gz" else nullcontext(file) as packed:
            text = io.TextIOWrapper(packed, encoding, "backslashreplace", newline="")
            try:
                yield text
            finally:
                text.detach()  # flushes, and leaves the file open for `replacing`


def write_sentences(sentences: Iterable[Sentence], out: Path, format: str, scheme: str) -> None:
    with opened(out, format) as stream:
        if format in SPREADSHEET_WRITERS:
            SPREADSHEET_WRITERS[format](spreadsheet_rows(sentences, scheme), stream, (*TOKEN_COLUMNS, "tag"))
        else:
            WRITERS[format](sentences, stream, scheme)
