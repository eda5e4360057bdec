"""Which format a file is in, by its content first and its name second."""

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from pipeline.corpus.documents import name_articles
from pipeline.corpus.formats.brat import is_brat, read_brat
from pipeline.corpus.formats.conll import read_conll, sample_rows, usual_width
from pipeline.corpus.formats.conllu import is_conllu, read_conllu
from pipeline.corpus.formats.delimited import delimited_table, find_header
from pipeline.corpus.formats.frames import frame_format, frame_table, parquet_table
from pipeline.corpus.formats.inline import is_inline, read_inline
from pipeline.corpus.formats.input_file import Batches, InputFile, tag_share
from pipeline.corpus.formats.record_rows import read_table
from pipeline.corpus.formats.records import is_json, read_json
from pipeline.corpus.formats.workbook import workbook_table
from pipeline.corpus.schemes import SPAN_LABEL
from pipeline.corpus.sentence import UNKNOWN, Sentence
from pipeline.corpus.text import split_chunks
from pipeline.errors import StreamtagError

_COLUMN_SUFFIXES = ("conll", "tsv", "iob", "iob2", "bio", "bioes", "ner", "pos")
_SUFFIXES = {"parquet": "parquet", "pq": "parquet", "xlsx": "xlsx", "xlsm": "xlsx"}


class NoLabelsError(StreamtagError):
    """Labels were wanted, but the file is running text."""


def read_batches(file: InputFile, format: str) -> Batches:
    if format == "text":
        return _read_text(file)
    return file.faults.checked(read_conll(file) if format == "conll" else file.batches(_sentences(file, format)))


def _sentences(file: InputFile, format: str) -> Iterator[Sentence]:
    if file.frame is not None:
        yield from read_table(frame_table(file, file.frame))
    elif format in ("csv", "tsv"):
        yield from read_table(delimited_table(file))
    elif format in ("xlsx", "parquet"):
        if not Path(file.source.path).is_file():
            raise file.error(None, f"there is no such file, and {format} cannot be read from a pipe")
        with workbook_table(file) if format == "xlsx" else parquet_table(file) as table:
            yield from read_table(table)
    else:
        yield from {"conllu": read_conllu, "inline": read_inline, "brat": read_brat}.get(format, read_json)(file)


def _read_text(file: InputFile) -> Batches:
    if file.labelled:
        problem = "this reads as running text with no labels; if it has labels, name its --format"
        raise NoLabelsError(f"{file.source.name}: {problem}")
    has_blank_lines = not file.source.is_live and _has_blank_lines(file.source.head)
    batches = split_chunks(file.source.chunks(), file.source.name, file.split)
    return name_articles(batches, has_blank_lines=has_blank_lines)


def _has_blank_lines(head: list[str]) -> bool:
    return "\n\n" in "\n".join(map(str.strip, head)).strip()


def format_of(file: InputFile) -> str:
    source, options = file.source, file.options
    if file.frame is not None:
        return str(frame_format(file.frame))
    if options.format != "auto":
        return "conll" if options.format == "tsv" and not _has_header(file) else options.format
    if source.is_live and sys.stdin.isatty():
        return "text"
    if source.suffix in _SUFFIXES:
        return _SUFFIXES[source.suffix]
    if is_brat(file):
        return "brat"
    head = source.head
    if head[0].startswith("#FORMAT=WebAnno"):
        raise file.error(1, "this is WebAnno TSV, which is not read; export from INCEpTION or WebAnno as CoNLL 2002")
    if is_json(head) or source.suffix in ("json", "jsonl", "ndjson"):
        return "jsonl" if next(filter(str.strip, head), "").rstrip().endswith("}") else "json"
    if is_conllu(head):
        return "conllu"
    if header := find_header(file):
        return "tsv" if header.delimiter in "\t " else "csv"
    if is_inline(head):
        return "inline"
    if options.sentence_column is not None:
        return "csv"
    if source.suffix in ("csv", "conllu") and not _has_tags(sample_rows(head)[1]):
        return source.suffix
    has_columns = options.has_ends or options.token_column or options.label_column
    return "conll" if has_columns or source.suffix in _COLUMN_SUFFIXES or _is_columns(file) else "text"


def _has_header(file: InputFile) -> bool:
    return file.options.sentence_column is not None or find_header(file) is not None


def _has_tags(rows: list[list[str]]) -> bool:
    """Whether a file that is named as another format is empty, or plainly a token and a tag to a line."""
    return not rows or (all(len(row) == 2 for row in rows) and tag_share(row[1] for row in rows) > 0.9)


def _is_columns(file: InputFile) -> bool:
    """Tell a token to a line, with or without tags, from running text."""
    separator, rows = sample_rows(file.source.head)
    width = usual_width(rows)
    regular = [row for row in rows if len(row) == width]
    columns = list(zip(*regular, strict=True))
    if not rows or 2 * len(regular) < len(rows):
        return not rows
    if separator == "\t":
        return all(sum(cell.count(" ") for cell in column) < 2 * len(column) for column in columns)
    if width == 1:
        # Lines of Chinese, or of one word and its full stop, have no spaces either.
        sentences = sum(len(word) > 20 or bool(re.search(r".[.?!。]$", word)) for word in columns[0])
        return len(rows) > 1 and 2 * sentences < len(rows)
    if 2 * sum(map(_is_span_label, columns[-1])) > len(regular):
        return True
    is_even = len(regular) > 0.9 * len(rows)
    if file.labelled and len(rows) > 1:
        return max(map(tag_share, columns)) > 0.5 or (is_even and (width == 2 or _repeats(columns[-1])))
    # Taking text for columns would lose words, so other tags need more to show for them.
    has_breaks = _has_blank_lines(file.source.head)
    if tag_share(columns[-1]) > max(0.5, tag_share(columns[0])):
        return (file.labelled or len(rows) > 1) and (has_breaks or tag_share(columns[1]) > 0.5)
    is_pairs = is_even and has_breaks and width == 2
    return is_pairs and _repeats(columns[1]) and len(set(columns[0])) > len(set(columns[1]))


def _is_span_label(cell: str) -> bool:
    return cell in ("O", UNKNOWN) or bool(SPAN_LABEL.fullmatch(cell))


def _repeats(column: Sequence[str]) -> bool:
    """Whether a column draws on a small set, as tags do in any script."""
    words = [cell for cell in column if any(map(str.isalnum, cell))]
    return 0 < 4 * len(set(words)) <= len(words)
