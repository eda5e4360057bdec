"""Where, and in which format, a command writes sentences."""

import gzip
import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pipeline.cli.output import visible
from pipeline.corpus.source import STANDARD_INPUT, suffix_of
from pipeline.corpus.writers import WRITERS
from pipeline.errors import require
from pipeline.files import replacing, require_replaceable


def output_format(out: Path, to: str | None) -> str:
    """Return the format asked for, or else the one that the file's name promises, or else CoNLL."""
    suffix = suffix_of(out.name)
    promised = "jsonl" if suffix in ("json", "ndjson") else suffix
    format = to.lower() if to else promised if promised in (*WRITERS, "csv", "xlsx") else "conll"
    require(format in WRITERS, f"cannot write {format}; --to must be one of {', '.join(WRITERS)}")
    return format


def file_behind(path: str) -> Path:
    return Path("/dev/stdin" if path == STANDARD_INPUT else path)


def check_output(out: Path, inputs: Iterable[str], *, keep_existing: bool = False) -> None:
    """Apply the rule for replacing files before any work is done. The shell may have put a file behind `-`."""
    files = map(file_behind, inputs)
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
def opened(out: Path) -> Iterator[IO[str]]:
    """Open a file to be replaced whole, compressed if it is named .gz, or standard output for `-`."""
    if str(out) == "-":
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        yield _Terminal() if sys.stdout.isatty() else sys.stdout
    elif out.suffix.lower() == ".gz":
        with (
            replacing(out, "wb") as raw,
            io.TextIOWrapper(gzip.GzipFile("", "wb", 6, raw), "utf-8", newline="") as text,
        ):
            yield text
    else:
        with replacing(out) as text:
            yield text
