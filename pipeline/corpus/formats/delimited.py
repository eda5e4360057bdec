"""CSV and TSV files as tables."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from pipeline.corpus.formats.conll import split_cells
from pipeline.corpus.formats.input_file import InputFile
from pipeline.corpus.formats.table import NO_HEADER, Rows, Table, is_header, names_a_text
from pipeline.corpus.header import HEADER_LINES, Header, cells_of, possible_headers

# A TSV often has bare quotation marks as tokens, so only what a spreadsheet would have quoted is unquoted.
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')
_QUOTED_OVER_LINES = re.compile(r'(?:^|\t)"(?:[^\t"]|""){20,}$')


def find_header(file: InputFile) -> Header | None:
    """Return the row that names the columns, which may stand below a title."""
    candidates = list(_candidates(file))
    for header in candidates:
        # Running text can hold such names too, so between spaces every word must be one.
        if is_header(file, header.names, all_known=header.delimiter == " "):
            return header
    return _header_of_texts(file, candidates)


def _candidates(file: InputFile) -> Iterator[Header]:
    lines = []
    for line in file.source.head[:HEADER_LINES]:
        lines.append(line)
        if file.source.suffix not in ("csv", "tsv") and re.search(r"[ \t][A-Z][A-Z-]*$", line):
            break  # a labelled token: no header can follow
    for header in possible_headers(enumerate(lines, 1)):
        is_first = not any(map(str.strip, lines[: header.line - 1]))
        if is_first or header.delimiter != " ":
            yield header


def _header_of_texts(file: InputFile, candidates: list[Header]) -> Header | None:
    """A single usual name is enough in a file that is said to be a table, unless it reads as a tagged token."""
    head = file.source.head
    kind = file.source.suffix if file.options.format == "auto" else file.options.format
    if kind == "tsv" and not any(line.count(" ") > 2 for line in head[1:3] if not line.startswith("#")):
        return None
    if kind not in ("csv", "tsv"):
        return None
    lone_column = Header(1, "," if kind == "csv" else "\t", cells_of(head[0], "\t"))
    headers = [lone_column, *(header for header in candidates if header.delimiter != " ")]
    headers = [header for header in headers if header is not lone_column or len(header.names) == 1]
    return next((header for header in headers if names_a_text(file, header.names) and not _has_labels(header)), None)


def _has_labels(header: Header) -> bool:
    return any(re.fullmatch(r"O|[BI]-[A-Z]+", name) for name in header.names)


def delimited_table(file: InputFile) -> Table:
    header = find_header(file)
    if header is None and file.options.token_column is not None:
        header = next(_candidates(file), None)
    if header is None or _has_labels(header):
        raise file.error(None, NO_HEADER)
    # No more rows are sampled than the head holds, since live input may have no more to give.
    n_sampled = max(1, "\n".join(file.source.head).rstrip("\n").count("\n") + 1 - header.line)
    table = Table(file, header.names, _rows(file, header), line=header.line, n_sampled=n_sampled)
    table.delimiter = header.delimiter
    return table


def _rows(file: InputFile, header: Header) -> Rows:
    has_long_quotes = any(map(_QUOTED_OVER_LINES.search, file.source.head))
    if header.delimiter not in "\t " or (header.delimiter == "\t" and has_long_quotes):
        return _csv_rows(file, header)
    lines = islice(enumerate(file.source.lines(), 1), header.line, None)
    if header.delimiter == " ":
        return ((number, split_cells(line, " ")) for number, line in lines)
    return ((number, _tsv_cells(line, header)) for number, line in lines)


def _csv_rows(file: InputFile, header: Header) -> Rows:
    # Offsets count a text's own spaces and line ends, so both are kept, unless spaces only pad the quoted cells.
    is_padded = any(re.search(rf'{re.escape(header.delimiter)} +"(?!")', line) for line in file.source.head)
    lines = islice(file.source.lines_with_ends(), header.line, None)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=is_padded, strict=True)
    number = header.line + 1
    try:
        for cells in reader:
            yield number, cells
            number = header.line + reader.line_num + 1
    except csv.Error as error:
        advice = 'a quotation mark is written as """"'
        if "field limit" in str(error):
            advice = "close its quotation marks, or save texts this long as JSONL or Parquet"
        raise file.error(number, f"the row is not valid CSV ({error}); {advice}") from None


def _tsv_cells(line: str, header: Header) -> list[str]:
    cells = line.split("\t")
    return [_unquote(cell, header) for cell in cells] if '"' in line else cells


def _unquote(cell: str, header: Header) -> str:
    if cell == '""' and header.quotes_all:
        return ""
    inner = _QUOTED.fullmatch(cell)
    if inner and (header.quotes_all or re.search('[",;]', inner[1])):
        return inner[1].replace('""', '"')
    return cell
