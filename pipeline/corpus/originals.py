"""Column files written back as they were, with each token's new tag in a column of its own."""

import re
from collections.abc import Iterable, Iterator
from typing import IO

from pipeline.corpus.cells import WORD_NUMBER
from pipeline.corpus.formats.table import LABEL
from pipeline.corpus.header import name_key
from pipeline.corpus.sentence import Original, Sentence
from pipeline.corpus.spreadsheets import Row
from pipeline.corpus.writers import written_labels


def write_columns(sentences: Iterable[Sentence], out: IO[str], scheme: str, position: int = -1) -> None:
    """Write comments and rows, with tabs between the cells. The tag's `position` counts from 1, or back from -1."""
    header: list[str] = []
    for sentence in sentences:
        original = _original(sentence)
        lines = [f"{line}\n" if line.lstrip("\ufeff").startswith("#") else f"{line}\n\n" for line in original.comments]
        rows = list(original.with_others(_tagged_rows(sentence, scheme, position)))
        if original.names and header != (names := _header(sentence, scheme, position)):
            header = names
            rows.insert(0, header)
        lines += ["\t".join(map(_one_line, row) if original.names else row) + "\n" for row in rows]
        out.write("".join(lines) + "\n")


def column_rows(sentences: Iterable[Sentence], scheme: str, position: int = -1) -> Iterator[Row]:
    """Yield a table's own rows and their tags. An empty row follows each sentence that has no id to tell it by."""
    for sentence in sentences:
        original = _original(sentence)
        if not original.names:
            raise sentence.error(0, "its columns have no names to head a table; write CoNLL, or keep no columns")
        header = _header(sentence, scheme, position)
        names = [name if name not in header[:i] else f"{name}_{i + 1}" for i, name in enumerate(header)]
        for number, row in enumerate(_tagged_rows(sentence, scheme, position), 1):
            cells: Row = dict(zip(names, row, strict=True))
            cells.setdefault(WORD_NUMBER, number)
            yield cells
        if not original.has_sentence_ids:
            yield {}


def _original(sentence: Sentence) -> Original:
    """Tokens from running text are one column."""
    if sentence.fields is not None:
        problem = "it has a text or a sentence in each record, and so no columns of tokens to keep"
        raise sentence.error(0, f"{problem}; without that option, CSV, XLSX and JSONL output keep each record's fields")
    if sentence.original and sentence.original.with_label:
        raise sentence.error(0, "CoNLL-U has no room for another column; --to conllu keeps all but the tag")
    return sentence.original or Original([[token] for token in sentence.tokens])


def _tagged_rows(sentence: Sentence, scheme: str, position: int) -> list[list[str]]:
    pairs = zip(_original(sentence).rows, written_labels(sentence, scheme), strict=True)
    return [_inserted(sentence, row, label, position) for row, label in pairs]


def _header(sentence: Sentence, scheme: str, position: int) -> list[str]:
    names = list(_original(sentence).names)
    name = "pos" if scheme == "plain" else "tag"  # the names that the reader takes for a feature and for labels
    same_meaning = "pos" if scheme == "plain" else LABEL[0]
    is_taken = any(re.fullmatch(same_meaning, name_key(other)) for other in names)
    return _inserted(sentence, names, "predicted" if is_taken else name, position)


def _inserted(sentence: Sentence, row: list[str], cell: str, position: int) -> list[str]:
    index = position - 1 if position > 0 else len(row) + 1 + position
    if not 0 <= index <= len(row):
        raise sentence.error(0, f"there are {len(row)} columns, so the tag cannot be column {position}")
    return [*row[:index], cell, *row[index:]]


def _one_line(cell: str) -> str:
    return " ".join(cell.split()) if any(mark in cell for mark in "\t\r\n") else cell
