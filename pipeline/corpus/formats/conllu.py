"""CoNLL-U, the format of Universal Dependencies."""

import re
from collections.abc import Callable, Iterator
from operator import itemgetter

from pipeline.corpus.formats.job import InputFile
from pipeline.corpus.header import name_key
from pipeline.corpus.sentence import UNKNOWN, Sentence, check_length, quote

FIELDS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
SPAN_KEY = "NER"  # the format has no column for spans, so they stand in MISC

_ROW = re.compile(r"\d+([-.]\d+)?(\t[^\t]*){9}\t*")
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")  # a multiword token's range, or an empty node

Cell = Callable[[list[str]], str]


def is_conllu(head: list[str]) -> bool:
    return bool(_ROW.fullmatch(next((line for line in head if line.strip() and line[0] != "#"), "")))


def read_conllu(file: InputFile) -> Iterator[Sentence]:
    token = itemgetter(file.find_column(file.options.token_column or "FORM", FIELDS) or 0)
    label = _label_cell(file)
    for lines, rows in _words(file):
        sentence = Sentence(list(map(token, rows)), list(map(label, rows)), file.source.name, lines[0], lines)
        sentence.document = file.documents.current
        yield sentence


def _words(file: InputFile) -> Iterator[tuple[list[int], list[list[str]]]]:
    """Yield the line numbers and rows of each sentence's words."""
    lines: list[int] = []
    rows: list[list[str]] = []
    for number, line in enumerate(file.source.lines(), 1):
        if not (line := line.strip(" \t\ufeff")):
            if rows:
                yield lines, rows
            lines, rows = [], []
        elif line[0] == "#":
            file.documents.read_comment(number, line)
        else:
            row = [cell.strip(" ") for cell in line.split("\t")] if " " in line else line.split("\t")
            if len(row) != len(FIELDS) or not all(row):
                found = sum(map(bool, row))
                raise file.error(number, f"CoNLL-U needs 10 filled columns between tabs, but here are {found}")
            if row[0] == str(len(rows) + 1):
                lines.append(number)
                rows.append(row)
                check_length(len(rows), file.source.name, lines[0])
            elif not _NOT_A_WORD.fullmatch(row[0]):
                problem = f"expected word {len(rows) + 1} but found {quote(row[0])}"
                raise file.error(number, f"{problem}; is a word or a blank line missing?")
    if rows:
        yield lines, rows


def _label_cell(file: InputFile) -> Cell:
    """Return what picks the label from a row: the column asked for, or else the first that is filled in."""
    wanted = file.options.label_column
    rows = [line.split("\t") for line in file.source.head if _ROW.fullmatch(line)]
    if wanted is None:
        cells: list[Cell] = [itemgetter(3), itemgetter(4), _attribute(SPAN_KEY)]
        return next((cell for cell in cells if any(cell(row) != UNKNOWN for row in rows)), cells[0])
    if name_key(str(wanted)) not in map(name_key, FIELDS):
        cell = _attribute(str(wanted))
        if any(cell(row) != UNKNOWN for row in rows):
            return cell
    return itemgetter(file.find_column(wanted, FIELDS) or 0)


def _attribute(key: str) -> Cell:
    pattern = re.compile(rf"(?:^|\|){re.escape(key)}=([^|]+)", re.IGNORECASE)
    return lambda row: found[1] if (found := pattern.search(row[9])) else UNKNOWN
