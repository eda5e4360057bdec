"""A sheet of an Excel workbook as a table."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from pipeline.corpus.formats.input_file import InputFile
from pipeline.corpus.formats.table import NO_HEADER, Rows, Table, as_text, is_header, names_a_text
from pipeline.corpus.header import HEADER_LINES
from pipeline.corpus.sentence import quote
from pipeline.corpus.spreadsheets import MAX_ROWS, table_library, unescape_xml
from pipeline.errors import StreamtagError

MAX_UNPACKED_BYTES = 500_000_000
MAX_EXPANSION = 200  # real workbooks unpack to 5 to 30 times their size
MAX_COLUMNS = 1_000
_SMALL_BYTES = 5_000_000


@contextmanager
def workbook_table(file: InputFile) -> Iterator[Table]:
    openpyxl = table_library("openpyxl", file.source.name)
    with _as_user_error(file), Path(file.source.path).open("rb") as stream:
        _check_size(file, zipfile.ZipFile(stream))
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        sheet, line, names = _choose_sheet(file, book.worksheets)
        yield Table(file, names, _rows(file, sheet, line, len(names)), line=line)


@contextmanager
def _as_user_error(file: InputFile) -> Iterator[None]:
    """openpyxl has no error of its own for a damaged file: whatever its parsers raise comes through."""
    try:
        yield
    except (StreamtagError, MemoryError):
        raise
    except Exception as error:
        raise file.error(None, "this is not a sound XLSX workbook; save it again, or save it as CSV") from error


def _check_size(file: InputFile, archive: zipfile.ZipFile) -> None:
    """zipfile never unpacks a member past its stated size, so the sizes can be trusted."""
    unpacked = sum(member.file_size for member in archive.infolist())
    limit = min(MAX_UNPACKED_BYTES, max(_SMALL_BYTES, MAX_EXPANSION * Path(file.source.path).stat().st_size))
    if unpacked > limit:
        raise file.error(None, f"it unpacks to {unpacked:,} bytes, and the limit is {limit:,}; save it as CSV")


def _choose_sheet(file: InputFile, sheets: list[Any]) -> tuple[Any, int, list[str]]:
    """Return the sheet that was asked for, or else the only one with a header, and that header's row and names."""
    wanted = file.options.sheet
    titles = quote(", ".join(sheet.title for sheet in sheets))
    if wanted is None:
        sheets = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    else:
        sheets = [sheet for sheet in sheets if sheet.title == wanted]
        if not sheets:
            raise file.error(None, f"there is no sheet {quote(wanted)}, only {titles}")
    found = []
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs state too few rows
        rows = [list(map(as_text, row)) for row in islice(sheet.iter_rows(values_only=True), HEADER_LINES)]
        if line := _header_line(file, rows):
            found.append((sheet, line, _names(file, rows[line - 1])))
        elif any(map(any, rows)):
            file.repairs["sheets with no header row, passed over"] += 1
    if len(found) > 1:
        titles = quote(", ".join(sheet.title for sheet, _, _ in found))
        raise file.error(None, f"several sheets could be meant ({titles}); choose with --sheet")
    if not found:
        raise file.error(None, NO_HEADER)
    return found[0]


def _names(file: InputFile, header: list[str]) -> list[str]:
    """Leave out the cells at its end that have a format but no text."""
    width = max(i for i, name in enumerate(header, 1) if name)
    if width > MAX_COLUMNS:
        raise file.error(None, f"the sheet has {width:,} columns, and the limit is {MAX_COLUMNS:,}")
    return [name.strip() for name in header[:width]]


def _header_line(file: InputFile, rows: list[list[str]]) -> int | None:
    found = [line for line, row in enumerate(rows, 1) if is_header(file, row)]
    found += [line for line, row in enumerate(rows, 1) if names_a_text(file, row)]
    if file.options.token_column is not None:  # it may be a number, and then any names will do
        found += [line for line, row in enumerate(rows, 1) if sum(map(bool, row)) > 1]
    return found[0] if found else None


def _rows(file: InputFile, sheet: Any, header_line: int, width: int) -> Rows:
    for number, cells in enumerate(sheet.iter_rows(min_row=header_line + 1, max_col=width), header_line + 1):
        if number > MAX_ROWS:
            raise file.error(number, f"a sheet has at most {MAX_ROWS:,} rows")
        yield number, list(map(_value, cells))


def _value(cell: Any) -> Any:
    if cell.data_type == "e":  # such as #NAME?, which is what a spreadsheet leaves of a word that starts with =
        return None
    return unescape_xml(cell.value) if isinstance(cell.value, str) else cell.value
