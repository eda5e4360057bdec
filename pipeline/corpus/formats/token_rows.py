"""A table with a token to a row."""

from collections.abc import Iterator
from typing import Any

from pipeline.corpus.cells import WORD_NUMBER, unescape_word
from pipeline.corpus.formats.spans import NOT_TEXT
from pipeline.corpus.formats.table import DOCUMENT, FEATURE, LABEL, SENTENCE, TOKEN, Table, as_text
from pipeline.corpus.formats.word_order import WordOrder
from pipeline.corpus.sentence import UNKNOWN, Original, Sentence, check_length, quote, with_columns

_MOST_IDS_KEPT = 200_000
_END_MARK = "endofsentence"  # in a column named MISC, as the HIPE corpora have it


class TokenRows:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.file = file = table.file
        options, keys = file.options, table.keys
        token = table.column(options.token_column, TOKEN, "--token-column")
        self.label = None
        features = [i for i, key in enumerate(keys) if FEATURE.fullmatch(key) and i != token]
        if file.labelled or options.end_tags or (features and file.columns != 0):
            self.label = table.column(options.label_column, LABEL, "--label-column")
        if token is None or (file.labelled and self.label in (None, token)):
            what = "token" if token is None else "label"
            raise file.error(table.line, f"no column is named as the {what}s; give --{what}-column")
        self.token = token
        self.extras = file.extra_columns(features, self.label)

        self.sentence = table.column(options.sentence_column, SENTENCE, "--sentence-column")
        if self.sentence is not None and options.sentence_column is None and self._numbers_tokens(self.sentence):
            self.sentence = None
        self.documents = [i for i, key in enumerate(keys) if DOCUMENT.fullmatch(key) and i != self.sentence]
        self.misc = keys.index("misc") if "misc" in keys else None
        self.is_escaped = bool(table.delimiter) and WORD_NUMBER in table.names
        self.word_order = WordOrder.of(table)
        self._comments: list[list[str]] = []  # since the last token, if rows are kept
        if not self._has_sentence_breaks():
            raise file.error(
                table.line,
                "nothing marks where sentences end; a table needs a token to a row and a sentence_id column "
                "(or give --sentence-column, --end-tag or --end-token)",
            )

    def _numbers_tokens(self, column: int) -> bool:
        """Whether a column named just "id" changes on every row, as no sentence id does."""
        ids = [as_text(cell).strip() for cell in self.table.cells(column)]
        return self.table.keys[column] == "id" and all(ids) and all(map(str.__ne__, ids, ids[1:]))

    def _has_sentence_breaks(self) -> bool:
        if self.sentence is not None or self.file.options.has_ends or self.table.has_blank_rows():
            return True
        marks = self.table.cells(self.misc)
        return len(marks) < 2 or any(_END_MARK in as_text(mark).lower() for mark in marks)

    def sentences(self) -> Iterator[Sentence]:
        lines: list[int] = []
        rows: list[list[str]] = []
        comments: dict[int, list[list[str]]] = {}  # by the token that follows
        document = None
        for number, row, is_first in self._marked_rows():
            if is_first:
                if rows:
                    yield self._sentence(lines, rows, comments, document)
                lines, rows, comments = [], [], {}
                document = self.file.documents.current
            if self._comments:
                comments[len(rows)] = self._comments
                self._comments = []
            lines.append(number)
            rows.append(row)
            check_length(len(rows), self.file.source.name, lines[0])
        if rows:
            comments[len(rows)] = self._comments
            yield self._sentence(lines, rows, comments, document)

    def _marked_rows(self) -> Iterator[tuple[int, list[str], bool]]:
        """Yield each token's line and row, and whether it starts a sentence."""
        names, options = self.table.names, self.file.options
        id_columns = self.documents if self.sentence is None else [*self.documents, self.sentence]
        current = [""] * len(id_columns)
        seen: set[tuple[str, ...]] = set()
        has_ends = options.has_ends or self.misc is not None
        is_first = True
        for number, cells in self.table.rows:
            row = self._as_text(cells)
            # A spreadsheet pads a comment with empty cells when it saves the table.
            if row[0][:1] == "#" and not any(row[1:]) and self.table.is_comment(cells[:1]):
                is_first |= self._read_comment(number, row[0])
                continue
            if not any(row):
                is_first |= self.sentence is None
                continue
            if row[self.token] == names[self.token] and all(map(str.__eq__, row, names)):
                is_first = True  # the header again, where two files were joined
                seen.clear()
                continue
            if problem := self._fault(cells, row):
                self.file.faults.in_row(number, problem)
            id = [row[i] or before for i, before in zip(id_columns, current, strict=True)]
            if self.sentence is not None and not id[-1]:
                raise self.file.error(number, "the first row of a sentence needs its sentence id")
            if id != current:
                self._start_id(number, id, seen)
                current = id
                is_first = True
            yield number, row, is_first
            is_first = has_ends and self._is_last(row)

    def _read_comment(self, number: int, comment: str) -> bool:
        """Return whether it starts a document."""
        if self.file.keeps_rows:
            self._comments.append([comment])
        before = self.file.documents.current
        self.file.documents.read_comment(number, comment)
        return self.file.documents.current != before

    def _start_id(self, number: int, id: list[str], seen: set[tuple[str, ...]]) -> None:
        if name := "/".join(filter(None, id[: len(self.documents)])):
            self.file.documents.start(number, name)
        if self.sentence is None:
            return
        if tuple(id) in seen and len(id[-1]) < 20:  # a longer id is the sentence's text, which may repeat
            problem = f"sentence {quote(id[-1])} already ended above; keep its rows together"
            raise self.file.error(number, f"{problem}, or give each sentence an id of its own")
        if len(seen) < _MOST_IDS_KEPT:
            seen.add(tuple(id))

    def _is_last(self, row: list[str]) -> bool:
        if self.misc is not None and _END_MARK in row[self.misc].lower():
            return True
        return self.file.options.is_end(row[self.token], None if self.label is None else row[self.label])

    def _as_text(self, cells: list[Any]) -> list[str]:
        """Return a row's cells as text, padded to the header's width."""
        row = [cell.strip(" ") for cell in (cells if self.table.delimiter else map(as_text, cells))]
        if self.is_escaped and "'" in "".join(row):
            row = list(map(unescape_word, row))
        return row + [""] * (len(self.table.names) - len(row))

    def _fault(self, cells: list[Any], row: list[str]) -> str | None:
        width, token = len(self.table.names), row[self.token]
        if len(row) > width and any(row[width:]):
            problem = f"the row has {len(row)} cells but the header has {width}"
            return f"{problem}; a {self.table.delimiter!r} in a cell needs quotation marks"
        if not token:
            return "the token is empty" if self.table.delimiter else "the token is empty, or was taken for no value"
        if "\n" in token or "\t" in token or "\r" in token:
            advice = '; a quotation mark is written as """"' if self.table.delimiter else ""
            return f"the token {quote(token)} holds a line break or tab{advice}"
        if self.file.labelled and self.label is not None and self.label >= len(cells):
            return f"{quote(token)} has no label; write O outside a span, or _ if it is not known"
        if not self.table.delimiter:
            return self._fault_of_value(cells[self.token])
        return None

    def _fault_of_value(self, token: Any) -> str | None:
        if isinstance(token, int | float):
            self.file.repairs["words stored as numbers or truth values, which may have been respelt"] += 1
        elif not isinstance(token, str):
            return f"the token {quote(str(token))} is stored as a {type(token).__name__}; store the column as text"
        elif NOT_TEXT.search(token):
            return f"the token {quote(token)} holds a broken character"
        return None

    def _sentence(
        self, lines: list[int], rows: list[list[str]], comments: dict[int, list[list[str]]], document: str | None
    ) -> Sentence:
        if self.word_order:
            lines, rows = self.word_order.sort(lines, rows)
        columns = [[" ".join(row[i].split()) or UNKNOWN for row in rows] for i in self.extras]
        tokens = with_columns([row[self.token] for row in rows], columns)
        sentence = Sentence(tokens, None, self.file.source.name, lines[0], lines, document=document)
        if self.label is not None:
            labels = [row[self.label] for row in rows]
            if self.file.labelled and "" in labels:
                self.file.repairs["blank label cells, read as unknown and not as O"] += labels.count("")
            sentence.labels = [label or UNKNOWN for label in labels]
        if self.file.keeps_rows:
            names = self.table.names
            rows = [row[: len(names)] for row in rows]
            sentence.original = Original(rows, others=comments, names=names, has_sentence_ids=self.sentence is not None)
        return sentence
