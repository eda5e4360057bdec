"""Rows as CSV or XLSX, in which words stay text."""

import csv
import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from importlib import import_module
from itertools import chain
from typing import IO, Any

from pipeline.corpus.blocks import in_blocks
from pipeline.corpus.cells import escape_formula, escape_word
from pipeline.corpus.sentence import quote
from pipeline.errors import StreamtagError, error_at, require

MAX_ROWS = 1_048_576
MAX_CELL_CHARACTERS = 32_767
_BLOCK_CELLS = 2_000
_CACHED_CELLS = 4_096
_NESTED = {list, dict}
_WORD_COLUMN = re.compile(r"(?i)(word|token|form|text|term|tag|label)s?|predicted|pos|lemma|feature_\d+")
# A workbook spells what XML cannot hold as _x001B_, and so has to spell the _ of such a text too.
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_SPELT_OUT = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")

Row = dict[str, Any]


def table_library(name: str, needed_for: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise error_at(needed_for, None, "XLSX and Parquet need: pip install 'streamtag[tables]'") from None


def unescape_xml(text: str) -> str:
    return _SPELT_OUT.sub(lambda found: chr(int(found[1], 16)), text)


def write_csv(rows: Iterable[Row], out: IO[str], names: Iterable[str] = ()) -> None:
    """`names` are columns to have even if there are no rows.

    Words and tags are kept from becoming numbers or dates. Other cells are kept only from becoming formulas,
    so that an id still matches the file that it came from.
    """
    table = _with_header(rows, names)
    header = next(table)
    of_word, of_other = map(lru_cache(_CACHED_CELLS), (escape_word, escape_formula))
    escapes = [of_word if _WORD_COLUMN.fullmatch(name) else of_other for name in header]
    writer = csv.writer(out)
    writer.writerow(map(escape_formula, header))
    for row in table:
        cells = zip(escapes, row, strict=True)
        writer.writerow([escape(cell) if isinstance(cell, str) else cell for escape, cell in cells])


def write_xlsx(rows: Iterable[Row], out: IO[bytes], names: Iterable[str] = ()) -> None:
    openpyxl = table_library("openpyxl", "the output")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")
    sheet.freeze_panes = "A2"

    def cell_of(value: Any) -> Any:
        if isinstance(value, int | float) and abs(value) < 1e15:  # a spreadsheet keeps fifteen digits
            return value
        text = _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", "" if value is None else str(value))
        if len(text) > MAX_CELL_CHARACTERS:
            problem = f"{quote(value)} is longer than a spreadsheet's cell ({MAX_CELL_CHARACTERS:,} characters)"
            raise StreamtagError(f"{problem}; write JSONL instead")
        cell = openpyxl.cell.WriteOnlyCell(sheet, text or None)
        cell.data_type = "s"  # and not a formula
        cell.number_format = "@"  # so that what is typed into it stays text too
        return cell

    try:
        for number, row in enumerate(_with_header(rows, names), 1):
            require(number <= MAX_ROWS, f"a sheet holds at most {MAX_ROWS:,} rows; write CSV instead")
            sheet.append(list(map(cell_of, row)))
    finally:
        book.save(out)  # it also removes the sheet's temporary file


SPREADSHEET_WRITERS: dict[str, Callable[..., None]] = {"csv": write_csv, "xlsx": write_xlsx}


def _with_header(rows: Iterable[Row], names: Iterable[str]) -> Iterator[list[Any]]:
    """Yield the columns' names, and then each row. Any row may bring a new column, so the rows wait on disk."""
    header: dict[str, Any] = {}
    with tempfile.TemporaryFile("w+", encoding="utf-8") as waiting:
        for block in in_blocks(rows, len, _BLOCK_CELLS):
            header.update(dict.fromkeys(chain.from_iterable(block)))
            waiting.write(json.dumps(block, default=str) + "\n")
        header.update(dict.fromkeys(names))
        yield list(header)
        waiting.seek(0)
        for row in chain.from_iterable(map(json.loads, waiting)):
            values = list(map(row.get, header))
            yield values if _NESTED.isdisjoint(map(type, values)) else list(map(_flat, values))


def _flat(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if type(value) in _NESTED else value
