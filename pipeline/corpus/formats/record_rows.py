"""A table with a sentence or a text to a row, and telling it from one with a token to a row."""

import ast
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from pipeline.corpus.formats.input_file import tag_share
from pipeline.corpus.formats.record import TEXT_KEYS, Keys, Record
from pipeline.corpus.formats.records import read_records
from pipeline.corpus.formats.spans import SPAN_KEYS
from pipeline.corpus.formats.table import DOCUMENT, LABEL, SENTENCE, TOKEN, WORD, Table, as_text, is_blank
from pipeline.corpus.formats.token_rows import TokenRows
from pipeline.corpus.sentence import UNKNOWN, Sentence, quote
from pipeline.errors import StreamtagError, require

_LIST = re.compile(r"""\s*\[\s*(?:[\[\]({'"\d-]|np\.|None|null).*""", re.DOTALL)
_TAG_LIST = re.compile(r"\s*\[\s*[^\s\[\]({]")  # and not a list of spans
# An item of a list as Python, JSON or NumPy prints it. NumPy puts no commas between them.
_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|(?<![\w.])-?\d+(?:\.\d+)?|None|null|nan""")
_BETWEEN_ITEMS = re.compile(r"\s*\[(?:[\s,()]|np\.\w+)*+\]\s*")


def read_table(table: Table) -> Iterator[Sentence]:
    rows = _RecordRows(table)
    if rows.token is None or not rows.holds_records():
        return TokenRows(table).sentences()
    return rows.sentences(rows.token)


class _RecordRows:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.file = table.file
        options = self.file.options
        self.token = table.column(options.token_column, (*TOKEN, *TEXT_KEYS), "--token-column")
        if options.token_column is None and all(as_text(cell).isdigit() for cell in table.cells(self.token)):
            # A column such as "words" or "sentence" may only count them.
            others = [key for key in TEXT_KEYS if self.token is None or key != table.keys[self.token]]
            self.token = table.column(None, others, None)
        self.label = table.column(options.label_column, (*LABEL, *SPAN_KEYS), None)
        self.texts = table.cells(self.token)
        self.labels = table.cells(self.label)
        self.has_token_lists = _mostly(_is_list, self.texts)
        self.has_label_lists = _mostly(_is_list, self.labels)

    def holds_records(self) -> bool:
        if self.has_token_lists or self.has_label_lists or self._has_a_label_for_each_word():
            return True
        has_spaces = _mostly(lambda text: " " in as_text(text).strip(), self.texts)
        if self.file.labelled or self._is_named_as_words():
            return has_spaces and self._has_one_row_each()
        has_tags = tag_share(map(as_text, self.labels)) > 0.5
        is_one_word = max(len(as_text(text)) for text in [*self.texts, ""]) < 20
        return has_spaces or (self._has_one_row_each() and not (has_tags and is_one_word))

    def _is_named_as_words(self) -> bool:
        return bool(re.fullmatch(WORD, self.table.keys[self.token or 0]))

    def _has_a_label_for_each_word(self) -> bool:
        pairs = zip(self.texts, self.labels, strict=True)
        counts = [(len(as_text(text).split()), len(as_text(labels).split())) for text, labels in pairs]
        return _mostly(lambda count: count[0] == count[1] > 1, counts)

    def _has_one_row_each(self) -> bool:
        """Whether nothing gathers rows into sentences."""
        table, options = self.table, self.file.options
        if options.has_ends:
            return False
        sentence = table.column(options.sentence_column, SENTENCE, None)
        if sentence is None or table.keys[sentence] == "id":
            return not table.has_blank_rows() and (sentence is None or _differ(table.cells(sentence)))
        documents = table.cells(table.column(None, [DOCUMENT.pattern], None))
        ids = table.cells(sentence)
        return all(map(as_text, ids)) and _differ(list(zip(documents, ids, strict=True)))

    def sentences(self, token: int) -> Iterator[Sentence]:
        table = self.table
        is_spaced = self._is_named_as_words() or self._has_a_label_for_each_word()
        if self.file.labelled:
            self._check_labels()
            is_spaced = not self.has_label_lists or any(_TAG_LIST.match(str(cell)) for cell in self.labels)
        label_name = None if self.label is None else table.names[self.label]
        return read_records(self.file, self._records(token, is_spaced), Keys(table.names[token], label_name))

    def _check_labels(self) -> None:
        table = self.table
        if table.column(self.file.options.label_column, (*LABEL, *SPAN_KEYS), "--label-column") is None:
            raise self.file.error(table.line, "no column is named as the labels; give --label-column")
        is_one_label = _mostly(lambda cell: not re.search(r"[ ,]", as_text(cell).strip()), self.labels)
        if is_one_label and not self.has_label_lists:
            problem = "each row has several words but one label, where a tagger needs a label for each word"
            raise self.file.error(table.line, f"{problem}; if another column holds those, give --label-column")

    def _records(self, token: int, is_spaced: bool) -> Iterator[Record]:
        names, keys = self.table.names, self.table.keys
        rows = (row for row in self.table.rows if not is_blank(row[1]) and row[1] != names)
        for number, (line, row) in enumerate(rows, 1):
            try:
                problem = f"the row has {len(row)} cells but the header has {len(names)}"
                require(is_blank(row[len(names) :]), f"{problem}; a delimiter in a cell needs quotation marks")
                require(token < len(row), f"{problem}; a line break in a cell needs quotation marks")
                row = row + [None] * (len(names) - len(row))
                cells = list(map(_numbers_as_text, row))
                values = dict(zip(keys, cells, strict=False))
                # By position, since two names such as text and text_ may share a key.
                tokens = values[keys[token]] = self._tokens(cells[token], is_spaced)
                if self.label is not None and self.file.labelled:
                    values[keys[self.label]] = self._labels(cells[self.label], tokens)
            except StreamtagError as error:
                self.file.faults.in_record(line, str(error))
                continue
            record = Record(line, number, {name: cell for name, cell in zip(names, row, strict=False) if name}, values)
            if self.label is not None and isinstance(tokens, list):
                record.used.add(keys[self.label])
            yield record

    def _tokens(self, cell: Any, is_spaced: bool) -> Any:
        if isinstance(cell, list):
            return cell
        if self.has_token_lists:
            return _parse_list(cell) if cell else []
        return re.findall(r"[^ \t\r\n]+", as_text(cell)) if is_spaced else as_text(cell)

    def _labels(self, cell: Any, tokens: Any) -> Any:
        if isinstance(cell, list):
            return cell
        if not as_text(cell).strip():
            if not isinstance(tokens, list):
                return None
            self.file.repairs["blank label cells, read as unknown and not as O"] += 1
            return [UNKNOWN] * len(tokens)
        if self.has_label_lists:
            return _parse_list(as_text(cell))
        labels = as_text(cell).split()
        between_commas = as_text(cell).split(",")
        return between_commas if len(between_commas) == len(tokens) > 1 and all(between_commas) else labels


def _mostly(test: Callable[[Any], object], cells: list[Any]) -> bool:
    filled = [cell for cell in cells if cell is not None and cell != ""]
    return 2 * sum(bool(test(cell)) for cell in filled) > len(filled)


def _differ(cells: list[Any]) -> bool:
    return len(set(map(str, cells))) == len(cells)


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list) or (isinstance(cell, str) and bool(_LIST.match(cell)) and cell.rstrip().endswith("]"))


def _parse_list(cell: str) -> list[Any]:
    """Return the list that a cell spells out.

    >>> _parse_list("['a' 'b']"), _parse_list('[[0, 4, "PER"]]')
    (['a', 'b'], [['0', '4', 'PER']])
    """
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        with suppress(json.JSONDecodeError):
            if isinstance(parsed := json.loads(cell, parse_int=str, parse_float=str), list):
                return parsed
        if _BETWEEN_ITEMS.fullmatch(_ITEM.sub("", cell)) and not re.match(r"\s*\[\s*\(", cell):
            return list(map(_parse_item, _ITEM.findall(cell)))
        if re.match(r"\s*\[\s*[\[({]", cell):
            return _numbers_as_text(ast.literal_eval(cell.strip()))
    raise StreamtagError(f"expected a list such as ['a', 'b'] but found {quote(cell)}; is it cut short?")


def _parse_item(item: str) -> str | None:
    if item[0] in "'\"":
        return ast.literal_eval(item) if "\\" in item else item[1:-1]
    return None if item.isalpha() else item


def _numbers_as_text(value: Any) -> Any:
    """Return a value as the JSON reader would give it."""
    if isinstance(value, list | tuple):
        return [item if isinstance(item, str) else _numbers_as_text(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _numbers_as_text(item) for key, item in value.items()}
    return value if isinstance(value, str | bool | None) else as_text(value)
