"""CSV and TSV: a header row, then a token to a row."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from pipeline.corpus.formats.conll import split_cells
from pipeline.corpus.formats.job import InputFile
from pipeline.corpus.header import HEADER_LINES, Header, name_key, possible_headers
from pipeline.corpus.options import Column
from pipeline.corpus.sentence import UNKNOWN, Sentence, check_length, quote, with_columns

# The names that a column may go by. A later pattern counts only if no column fits an earlier one.
_TOKEN = ("(token|word|form|wordform)s?", "text|term|tokentext")
_LABEL = ("(ner|ne|bio|iob2?|entity)?(tag|label)s?|ner|bio|iob2?|entity", "u?pos(tags?)?", "xpos")
_SENTENCE = ("(sentence|sent|s)(id|idx|index|no|num|number|nr)", "sentence|sent", "id")
_DOCUMENT = re.compile("(doc|document|article|file)(id|no|name)?")
_FEATURE = re.compile("[ux]?pos(tags?)?|chunk(tags?)?|lemma")
_KNOWN = re.compile("|".join([*_TOKEN, *_LABEL, *_SENTENCE, _DOCUMENT.pattern, _FEATURE.pattern]))

# A TSV often has bare quotation marks as tokens, so only what a spreadsheet would have quoted is unquoted.
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')
_MOST_IDS_KEPT = 200_000


def find_header(file: InputFile) -> Header | None:
    """Return the row that names the columns, which may stand below a title."""
    options = file.options
    chosen = [name_key(str(c)) for c in (options.token_column, options.label_column, options.sentence_column) if c]
    token = "|".join([*_TOKEN, *(re.escape(key) for key in chosen if not key.isdigit())])
    for header in _candidates(file):
        keys = list(map(name_key, header.names))
        known = [key for key in keys if _KNOWN.fullmatch(key) or (key in chosen and not key.isdigit())]
        needed = 2 if any(re.fullmatch(token, key) for key in known) else 3
        # Running text can hold such names too, so between spaces every word must be one.
        if len(set(known)) >= max(needed, len(keys) if header.delimiter == " " else 0):
            return header
    return None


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


def read_table(file: InputFile) -> Iterator[Sentence]:
    header = find_header(file)
    if header is None and file.options.token_column is not None:
        header = next(_candidates(file), None)
    if header is None or any(re.fullmatch(r"O|[BI]-[A-Z]+", name) for name in header.names):
        raise file.error(
            None,
            "found no header row with columns such as sentence_id, word and tag; add one, or give "
            "--token-column, --label-column and --sentence-column",
        )
    return _Table(file, header).sentences()


class _Table:
    def __init__(self, file: InputFile, header: Header) -> None:
        self.file, self.header = file, header
        self.keys = keys = list(map(name_key, header.names))
        options = file.options
        token = self._column(options.token_column, _TOKEN, "--token-column")
        self.label = None
        features = [i for i, key in enumerate(keys) if _FEATURE.fullmatch(key) and i != token]
        if file.labelled or options.end_tags or (features and file.columns != 0):
            self.label = self._column(options.label_column, _LABEL, "--label-column")
        if token is None or (file.labelled and self.label in (None, token)):
            what = "token" if token is None else "label"
            raise file.error(header.line, f"no column is named as the {what}s; give --{what}-column")
        self.token = token
        self.sentence = self._column(options.sentence_column, _SENTENCE, "--sentence-column")
        if self.sentence is not None and options.sentence_column is None and self._numbers_tokens(self.sentence):
            self.sentence = None
        self.documents = [i for i, key in enumerate(keys) if _DOCUMENT.fullmatch(key) and i != self.sentence]
        self.extras = file.extra_columns(features, self.label)
        below = "\n".join(line.strip(" \t,;") for line in file.source.head[header.line :]).strip()
        if self.sentence is None and not options.has_ends and "\n" in below and "\n\n" not in below:
            raise file.error(
                header.line,
                "nothing marks where sentences end; a table needs a token to a row and a sentence_id column "
                "(or give --sentence-column, --end-tag or --end-token)",
            )

    def _column(self, chosen: Column, patterns: tuple[str, ...], flag: str) -> int | None:
        if chosen is not None:
            return self.file.find_column(chosen, self.header.names)
        for pattern in patterns:
            found = [i for i, key in enumerate(self.keys) if re.fullmatch(pattern, key)]
            if len(found) > 1:
                names = " and ".join(quote(self.header.names[i]) for i in found[:3])
                raise self.file.error(self.header.line, f"both {names} could be meant; choose with {flag}")
            if found:
                return found[0]
        return None

    def _numbers_tokens(self, column: int) -> bool:
        """Whether a column named just "id" changes on every row, as no sentence id does."""
        lines = self.file.source.head[self.header.line :]
        rows = [line.split(self.header.delimiter) for line in lines if line.strip(" \t,;")]
        ids = [row[column].strip('" ') for row in rows if len(row) > column]
        return self.keys[column] == "id" and all(ids) and all(map(str.__ne__, ids, ids[1:]))

    def sentences(self) -> Iterator[Sentence]:
        lines: list[int] = []
        rows: list[list[str]] = []
        for number, row, is_first in self._marked_rows():
            if is_first and rows:
                yield self._sentence(lines, rows)
                lines, rows = [], []
            lines.append(number)
            rows.append(row)
            check_length(len(rows), self.file.source.name, lines[0])
        if rows:
            yield self._sentence(lines, rows)

    def _marked_rows(self) -> Iterator[tuple[int, list[str], bool]]:
        """Yield each token's line and row, and whether it starts a sentence."""
        id_columns = [] if self.sentence is None else [*self.documents, self.sentence]
        current = ("",) * len(id_columns)
        seen: set[tuple[str, ...]] = set()
        is_first = True
        document = ""
        for number, row in self._rows():
            if not any(row):
                is_first |= not id_columns
            elif row[self.token] == self.header.names[self.token] and all(map(str.__eq__, row, self.header.names)):
                is_first, seen = True, set()  # the header again, where two files were joined
            else:
                self._check(row, number)
                id = tuple([row[i] or before for i, before in zip(id_columns, current, strict=True)])
                if id and not id[-1]:
                    raise self.file.error(number, "the first row of a sentence needs its sentence id")
                if self.documents and not id_columns:
                    name = row[self.documents[0]] or document
                    is_first |= name != document
                    document = name
                if id != current:
                    if id in seen and len(id[-1]) < 20:  # a longer id is the sentence's text, which may repeat
                        problem = f"sentence {quote(id[-1])} already ended above; keep its rows together"
                        raise self.file.error(number, f"{problem}, or give each sentence an id of its own")
                    if len(seen) < _MOST_IDS_KEPT:
                        seen.add(id)
                    current, is_first = id, True
                yield number, row, is_first
                label = None if self.label is None else row[self.label]
                is_first = self.file.options.is_end(row[self.token], label)

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each row below the header with its line, padded to the header's width."""
        header = self.header
        lines = islice(self.file.source.lines(), header.line, None)
        for number, cells in self._cells(lines):
            row = [cell.strip(" ") for cell in cells]
            yield header.line + number, row + [""] * (len(header.names) - len(row))

    def _cells(self, lines: Iterator[str]) -> Iterator[tuple[int, list[str]]]:
        delimiter = self.header.delimiter
        if delimiter == " ":
            yield from enumerate((split_cells(line, " ") for line in lines), 1)
        elif delimiter == "\t":
            yield from enumerate((list(map(self._unquote, line.split("\t"))) for line in lines), 1)
        else:
            reader = csv.reader(
                (f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True, strict=True
            )
            number = 1
            try:
                for cells in reader:
                    yield number, cells
                    number = reader.line_num + 1
            except csv.Error as error:
                problem = f'the row is not valid CSV ({error}); a quotation mark is written as """"'
                raise self.file.error(self.header.line + number, problem) from None

    def _unquote(self, cell: str) -> str:
        if cell.startswith('"'):
            if cell == '""' and self.header.quotes_all:
                return ""
            if (inner := _QUOTED.fullmatch(cell)) and (self.header.quotes_all or re.search('[",;]', inner[1])):
                return inner[1].replace('""', '"')
        return cell

    def _check(self, row: list[str], number: int) -> None:
        width = len(self.header.names)
        if any(row[width:]):
            problem = f"the row has {len(row)} cells but the header has {width}"
            raise self.file.error(number, f"{problem}; a {self.header.delimiter!r} in a cell needs quotation marks")
        if not row[self.token]:
            raise self.file.error(number, "the token is empty")
        if "\n" in row[self.token] or "\t" in row[self.token]:
            problem = f"the token {quote(row[self.token])} holds a line break or tab"
            raise self.file.error(number, f'{problem}; a quotation mark is written as """"')
        if self.file.labelled and self.label is not None and not row[self.label]:
            problem = f"{quote(row[self.token])} has no label; write O outside a span, or _ if it is not known"
            raise self.file.error(number, problem)

    def _sentence(self, lines: list[int], rows: list[list[str]]) -> Sentence:
        columns = [[" ".join(row[i].split()) or UNKNOWN for row in rows] for i in self.extras]
        tokens = with_columns([row[self.token] for row in rows], columns)
        labels: list[str | None] | None = None if self.label is None else [row[self.label] for row in rows]
        if name := "/".join(filter(None, (rows[0][i] for i in self.documents))):
            self.file.documents.start(lines[0], name)
        return Sentence(tokens, labels, self.file.source.name, lines[0], lines, document=self.file.documents.current)
