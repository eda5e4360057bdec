"""From paths to text, a chunk at a time."""

import codecs
import gzip
import io
import os
import re
import select
import sys
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

import webencodings

from pipeline.corpus.database import as_jsonl
from pipeline.corpus.sentence import MAX_LINE_CHARACTERS
from pipeline.errors import StreamtagError, error_at
from pipeline.files import HEADER_BYTES, kind_of_header, resolved

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

STANDARD_INPUT = "-"
CHUNK_BYTES = 1 << 16
HEAD_CHARACTERS = 1 << 15
PATIENCE_SECONDS = 0.3

_LINE_END = re.compile(r"[\r\n]")
_BRAT_SETTINGS = ("annotation.conf", "visual.conf", "tools.conf", "kb_shortcuts.conf")
_NOT_CORPUS = re.compile(r"(?i)[.~].*|.*~|__macosx|(readme|licen[cs]e|sha\d+sums)(\.\w+)?|thumbs\.db|desktop\.ini")


def list_files(paths: Paths, apart: Collection[Path] = ()) -> list[str]:
    """Return the files named, with each folder replaced by the files in it, week2 before week10.

    A file that is `apart` is left out of a folder.
    """
    files = []
    for given in as_list(paths):
        path = os.fspath(given)
        if path == STANDARD_INPUT or not Path(path).is_dir():
            files.append(path)
        elif inside := [file for file in _files_in(Path(path)) if not apart or resolved(file) not in apart]:
            files += inside
        else:
            raise error_at(path, None, "the folder holds no files to read")
    # A brat text brings its annotations with it.
    texts = {file.removesuffix(".txt") for file in files if file.endswith(".txt")}
    return [file for file in files if not (file.endswith(".ann") and file.removesuffix(".ann") in texts)]


def as_list(paths: Paths) -> list[str | os.PathLike[str]]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def _files_in(folder: Path) -> list[str]:
    found = [
        str(path)
        for path in folder.rglob("*")
        if not path.is_dir()
        and path.name not in _BRAT_SETTINGS
        and not any(map(_NOT_CORPUS.fullmatch, path.relative_to(folder).parts))
    ]
    return sorted(found, key=lambda name: (re.sub(r"\d+", lambda number: number[0].zfill(20), name), name))


def find_encoding(name: str) -> webencodings.Encoding:
    """Return the encoding that a web page would mean by this name, or else Python's."""
    if encoding := webencodings.lookup(name):
        return encoding
    try:
        "a".encode(name)  # refuses codecs that are not for text, such as base64
        return webencodings.Encoding(name, codecs.lookup(name))
    except (LookupError, ValueError):
        raise StreamtagError(f"unknown encoding {name!r}; try a name such as utf-8, utf-16le or latin-1") from None


def suffix_of(path: str) -> str:
    """
    >>> suffix_of("week1.CSV.gz")
    'csv'
    """
    return Path(path.lower().removesuffix(".gz")).suffix[1:]


def count_lines(text: str) -> int:
    """Count line ends, which are LF, CRLF and CR and nothing else."""
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


class Source:
    """The text of one file, to be read once, whose head can be looked at first."""

    def __init__(self, path: str, encoding: str = "utf-8", *, is_live: bool = False, errors: str = "strict") -> None:
        """Standard input that `is_live` may come from a program that awaits an answer to each line."""
        self.is_live = is_live and path == STANDARD_INPUT
        self.path = path
        self.name = "standard input" if path == STANDARD_INPUT else path
        self.suffix = suffix_of(path)
        self._line = 1  # where the latest chunk begins
        self._chunks = self._decode(encoding, errors)

    @cached_property
    def head(self) -> list[str]:
        """The first lines: the same ones however the bytes arrive, unless live input falls silent."""
        text = ""
        while len(text) <= HEAD_CHARACTERS and (chunk := next(self._chunks, None)) is not None:
            text += chunk
            if text.endswith("\n") and text.strip() and self.is_silent(PATIENCE_SECONDS):
                break
        self._chunks = chain([text], self._chunks)
        lines = _with_line_feeds(text[:HEAD_CHARACTERS]).split("\n")
        is_cut = len(text) > HEAD_CHARACTERS and any(map(str.strip, lines[:-1]))
        return lines[:-1] if is_cut else lines

    def is_silent(self, seconds: float = 0) -> bool:
        """Whether this is live input, and no more of it comes within so many seconds."""
        try:
            return self.is_live and not select.select([sys.stdin], [], [], seconds)[0]
        except OSError:  # Windows cannot wait on a pipe
            return False

    def chunks(self) -> Iterator[str]:
        """The text exactly as it is. No chunk ends in the middle of a CRLF."""
        return self._chunks

    def blocks(self) -> Iterator[str]:
        """Whole lines, each ending in a line feed."""
        return map(_with_line_feeds, self._exact_blocks())

    def _exact_blocks(self) -> Iterator[str]:
        rest = ""
        for chunk in self._chunks:
            first_end = _LINE_END.search(chunk)
            if len(rest) + (first_end.end() if first_end else len(chunk)) > MAX_LINE_CHARACTERS:
                problem = f"the line has more than {MAX_LINE_CHARACTERS:,} characters; are line breaks missing?"
                raise error_at(self.name, self._line, problem)
            end = max(chunk.rfind("\n"), chunk.rfind("\r")) + 1
            if end:
                yield rest + chunk[:end]
                rest = ""
            rest += chunk[end:]
        if rest:
            yield rest + "\n"

    def lines_with_ends(self) -> Iterator[str]:
        return chain.from_iterable(io.StringIO(block, newline="") for block in self._exact_blocks())

    def lines(self) -> Iterator[str]:
        return chain.from_iterable(block[:-1].split("\n") for block in self.blocks())

    def _decode(self, encoding: str, errors: str) -> Iterator[str]:
        held = ""
        try:
            for chunk in webencodings.iter_decode(self._bytes(), find_encoding(encoding), errors=errors)[0]:
                if "\0" in chunk:
                    problem = "this is not text, or is UTF-16 with no byte-order mark (use --encoding utf-16le)"
                    raise error_at(self.name, self._line + count_lines(chunk.partition("\0")[0]), problem)
                text = (held + chunk).removesuffix("\r")
                held = "\r" if chunk.endswith("\r") else ""
                yield text
                self._line += count_lines(text)
        except UnicodeDecodeError as error:
            line = self._line + count_lines(held + error.object[: error.start].decode(error.encoding, "replace"))
            problem = f"this is not valid {error.encoding}; save the file as UTF-8, or give its --encoding"
            raise error_at(self.name, line, problem) from None
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise error_at(self.name, None, "the gzip file is damaged or cut short") from None
        yield held

    def _bytes(self) -> Iterator[bytes]:
        with ExitStack() as stack:
            stream: Any = sys.stdin.buffer if self.path == STANDARD_INPUT else stack.enter_context(self._open())
            kind = kind_of_header(stream.peek(HEADER_BYTES) if hasattr(stream, "peek") else b"")
            if kind == "archive":
                problem = "this is an archive, or a workbook that is not a .xlsx file; unpack it, or save it as CSV"
                raise error_at(self.name, None, problem)
            if kind == "store":
                yield from as_jsonl(Path(self.path))
                return
            if kind == "gzip":
                stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
            yield from iter(partial(stream.read1, CHUNK_BYTES), b"")

    def _open(self) -> io.BufferedReader:
        try:
            return Path(self.path).open("rb")
        except OSError as error:
            raise error_at(self.name, None, str(error.strerror)) from None
