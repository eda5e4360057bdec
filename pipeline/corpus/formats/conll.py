"""CoNLL columns: a token to a line, and a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from pipeline.corpus.formats.input_file import Batches, InputFile, tag_share
from pipeline.corpus.schemes import SPAN_LABEL
from pipeline.corpus.sentence import (
    MAX_RECORD_CHARACTERS,
    MAX_SENTENCE_TOKENS,
    MAX_TOKEN_CHARACTERS,
    UNKNOWN,
    Original,
    Sentence,
    Tokens,
    quote,
)

DOCUMENT_START = "-DOCSTART-"

_BLANK_LINE = re.compile(r"\n[ \t]*\n")
_NOT_A_TOKEN = re.compile(rf"[ \t]*$|[ \ufeff]*{DOCUMENT_START}(?![^ \t])")
_CHUNK = re.compile(r".-(NP|VP|PP|ADJP|ADVP|NC|VC|PC|VG[A-Z]*)")
_METADATA = re.compile(r"\ufeff?# +\w[\w \t.-]*=")
_REMARK = re.compile(r"\ufeff?#+(?![^ \t])(?![ \t]+(O|[BIESLU]-\S+)[ \t]*$)")


def split_cells(line: str, separator: str) -> list[str]:
    """Split on tabs alone, or on spaces and tabs: other white space belongs to the token."""
    if separator == " ":
        return [cell for cell in line.replace("\t", " ").split(" ") if cell]
    first, *rest = (cell.strip(" ") for cell in line.split("\t"))
    return [first, *filter(None, rest)]


def sample_rows(head: list[str]) -> tuple[str, list[list[str]]]:
    """Return the separator that most of a file's first lines use, and those lines as cells."""
    lines = [line for line in head[:200] if not _NOT_A_TOKEN.match(line)]
    lines = [line for line in lines if not (_REMARK.match(line) or _METADATA.match(line))] or lines
    by_tabs, by_spaces = ([split_cells(line, separator) for line in lines] for separator in "\t ")
    if 2 * sum(len(row) > 1 for row in by_tabs) < len(lines):
        return " ", by_spaces
    # "word POS<TAB>label" has three columns, while "Port Zorvia<TAB>label" has two.
    before_labels = [row[-2] for row in by_spaces if len(row) > 2]
    is_mixed = len(before_labels) == len(lines) > 2 and all(" " in row[0] for row in by_tabs)
    return (" ", by_spaces) if is_mixed and tag_share(before_labels) > 0.9 else ("\t", by_tabs)


def _label_with_space(row: list[str]) -> str | None:
    """Return a label such as "B-Place name", if splitting at spaces has torn one apart."""
    for i in range(1, len(row) - 1):
        if SPAN_LABEL.fullmatch(row[i]) and all(cell.isalpha() and cell not in ("O", row[0]) for cell in row[i + 1 :]):
            return " ".join(row[i:])
    return None


def usual_width(rows: list[list[str]]) -> int:
    widths = Counter(map(len, rows))
    if any(row[-1] == "O" for row in rows):
        widths = Counter(len(row) for row in rows if not _label_with_space(row))
    return max(widths, key=widths.__getitem__, default=2)


def read_conll(file: InputFile) -> Batches:
    layout = _Layout(file)
    line, rest = 1, ""  # the text after the last blank line, and the line that it starts on
    for block in file.source.blocks():
        *paragraphs, rest = _BLANK_LINE.split(rest + block)
        batch: list[Sentence] = []
        for paragraph in paragraphs:
            line += layout.read(paragraph, line, batch) + 1
        if rest.count("\n") > MAX_SENTENCE_TOKENS or len(rest) > MAX_RECORD_CHARACTERS:
            # No blank line in sight: keep back only the last sentence, which the next block may continue.
            n_lines = layout.read(rest[:-1], line, batch)
            if batch and batch[-1].line_of(-1) == line + n_lines - 1:
                n_lines = batch.pop().line - line
            line += n_lines
            rest = rest.split("\n", n_lines)[-1]
            if len(rest) > MAX_RECORD_CHARACTERS:
                problem = f"the sentence that starts here has more than {MAX_RECORD_CHARACTERS:,} characters"
                raise file.error(line, f"{problem}; are sentence breaks missing?")
        yield batch
    batch = []
    layout.read(rest[:-1], line, batch)
    yield batch


class _Layout:
    """Which column holds what, as the head of a file shows it, and the reading of lines laid out so."""

    def __init__(self, file: InputFile) -> None:
        self.file = file
        self.separator, rows = sample_rows(file.source.head)
        self.width = width = usual_width(rows)
        rows = [row for row in rows if len(row) == width]
        if file.options.sentence_column is not None:
            raise file.error(None, "--sentence-column needs a table with a header row")
        token = file.find_column(file.options.token_column, [""] * width)
        label = file.find_column(file.options.label_column, [""] * width)
        self.token = self._first_words(rows) if token is None else token
        self.label = width - 1 if label is None else label
        self.has_capital_tags = tag_share(row[self.label] for row in rows) > 0.5
        if file.labelled and self.label == self.token:
            raise file.error(None, "there is no column of labels beside the tokens")
        if file.labelled and label is None and self._doubts_last_column(rows):
            raise file.error(None, f"say with --label-column which of the {width} columns holds the labels")
        if file.labelled and label is None and (outer := self._outer_spans(rows)):
            problem = f"columns {outer + 1} and {width} both mark spans, and the last has few, as inner spans do"
            raise file.error(None, f"{problem}; choose with --label-column {outer + 1} or --label-column {width}")
        self.usual_labels = {row[self.label] for row in rows}
        self.comments: list[str] = []  # since the last sentence
        self.extras = file.extra_columns(range(self.token + 1, width), self.label)
        self.has_ends = file.options.has_ends
        self.wants_labels = file.labelled or bool(file.options.end_tags)

    def _first_words(self, rows: list[list[str]]) -> int:
        """Return 1 if the first column only numbers the tokens, or else 0."""
        if self.width < 2 or len(rows) < 2 or not all(re.fullmatch(r"\d{1,9}", row[0]) for row in rows):
            return 0
        if tag_share(row[1] for row in rows) > 0.9:
            return 0
        numbers = [int(row[0]) for row in rows]
        if 2 * sum(number == before + 1 for before, number in pairwise(numbers)) >= len(numbers) - 1:
            return 1
        problem = "the first column holds only numbers; add a header row that names the columns, or give"
        raise self.file.error(None, f"{problem} --token-column")

    def _doubts_last_column(self, rows: list[list[str]]) -> bool:
        """Whether it may hold something else: lemmas, confidences, or a numbered file's inner spans."""
        between = list(zip(*rows, strict=True))[self.token + 1 : -1]
        if self.token == 1 and between:
            return True
        is_odd = len(rows) > 2 and not self.has_capital_tags and not self.file.options.label_names
        return is_odd and any(tag_share(column) > 0.9 for column in between)

    def _outer_spans(self, rows: list[list[str]]) -> int | None:
        """Return an earlier column of entities, if the last column has far fewer."""
        columns = list(zip(*rows, strict=True))
        if not columns or not all(cell == "O" or SPAN_LABEL.fullmatch(cell) for cell in columns[-1]):
            return None
        n_last = len(rows) - columns[-1].count("O")
        for i in range(self.token + 1, self.width - 1):
            marked = [cell for cell in columns[i] if cell != "O"]
            is_entities = all(map(SPAN_LABEL.fullmatch, marked)) and not any(map(_CHUNK.fullmatch, marked))
            if is_entities and marked and len(marked) >= 2 * n_last:
                return i
        return None

    def read(self, paragraph: str, line: int, batch: list[Sentence]) -> int:
        """Add the sentences of a paragraph that starts on `line` to the batch, and return its line count.

        The usual paragraph is split in one call, with a cell of "\\n" after each row to prove its width.
        Any other is tidied a line at a time.
        """
        if paragraph.startswith(("#", "\n")) and (skipped := self._preamble(paragraph, line)):
            return skipped + self.read(paragraph.split("\n", skipped)[-1], line + skipped, batch)
        separator, stride = self.separator, self.width + 1
        spread = paragraph.replace("\n", f"{separator}\n{separator}")
        cells = spread.split(separator)
        count = (len(spread) - len(paragraph)) // 2 + 1
        if (
            len(cells) == count * stride - 1
            and cells[self.width :: stride].count("\n") == count - 1
            and all(cells)
            and not self._needs_care(paragraph, spread)
        ):
            self._add(cells, line, count, len(paragraph) > MAX_TOKEN_CHARACTERS, batch)
        else:
            for first, rows in self._tidy(paragraph, line):
                self._add([cell for row in rows for cell in (*row, "\n")], first, len(rows), True, batch)
        return count

    def _preamble(self, paragraph: str, line: int) -> int:
        """Read the comments and blank lines that open a paragraph, short of its last line, and count them."""
        lines = paragraph.split("\n")[:-1]
        for i, text in enumerate(lines):
            if text and not self._is_comment(text, split_cells(text, self.separator)):
                return i
            self._read_comment(line + i, text)
        return len(lines)

    def _needs_care(self, paragraph: str, spread: str) -> bool:
        if DOCUMENT_START in paragraph:
            return True
        if self.separator == " ":
            return "\t" in paragraph or "#" in paragraph[:2]
        return " " in paragraph and (" \t" in f"{spread}\t" or "\t " in f"\t{spread}")

    def _add(self, cells: list[str], line: int, count: int, is_long: bool, batch: list[Sentence]) -> None:
        stride = self.width + 1
        tokens = cells[self.token :: stride]
        if self.extras:
            tokens = Tokens(tokens, [cells[i::stride] for i in self.extras])
        labels: list | None = cells[self.label :: stride] if self.wants_labels else None
        sentence = Sentence(tokens, labels, self.file.source.name, line, range(line, line + count))
        sentence.document = self.file.documents.current
        if self.file.keeps_rows:
            rows = [cells[i : i + self.width] for i in range(0, len(cells), stride)]
            sentence.original = Original(rows, self.comments)
            self.comments = []
        if is_long or self.has_ends:
            batch += self.file.finish(sentence)
        else:
            batch.append(sentence)

    def _tidy(self, paragraph: str, line: int) -> Iterator[tuple[int, list[list[str]]]]:
        """Yield each run of token lines as its first line's number and its rows."""
        rows: list[list[str]] = []
        for number, text in enumerate([*paragraph.split("\n"), ""], line):
            if _NOT_A_TOKEN.match(text):
                if rows:
                    yield number - len(rows), rows
                rows = []
                if DOCUMENT_START in text:
                    self.file.documents.start(number)
                    self._read_comment(number, text)
                continue
            row = split_cells(text, self.separator)
            if not rows and self._is_comment(text, row):
                self._read_comment(number, text)
            else:
                rows.append(self._checked(row, text, number))

    def _read_comment(self, number: int, text: str) -> None:
        self.file.documents.read_comment(number, text)
        if self.file.keeps_rows and text:
            self.comments.append(text)

    def _is_comment(self, text: str, row: list[str]) -> bool:
        if len(row) != self.width:
            return bool(_REMARK.match(text) or _METADATA.match(text))
        # With as many words as there are columns, "# newdoc" differs from "# SYM" only in its case.
        is_prose = self.has_capital_tags and row[-1][1:].islower() and _REMARK.match(text)
        return self.separator == " " and bool(is_prose or _METADATA.match(text))

    def _checked(self, row: list[str], text: str, number: int) -> list[str]:
        """Return a row of the right width: this one, a repair of it, or a stand-in for a bad one."""
        if row[0] and len(row) == self.width:
            return row
        if row[0] and self.separator == "\t" and self._fits(by_spaces := split_cells(text, " ")):
            self.file.repairs["rows with spaces in place of a tab"] += 1
            return by_spaces
        self.file.faults.in_row(number, self._fault(row, text))
        return [UNKNOWN] * self.width

    def _fits(self, row: list[str]) -> bool:
        """Whether a row has its label, and is not just a token with a space in it."""
        return len(row) == self.width and (row[self.label] in self.usual_labels or tag_share([row[self.label]]) == 1)

    def _fault(self, row: list[str], text: str) -> str:
        if not row[0]:
            return f"the first column is empty in {quote(text)}"
        problem = f"expected {self.width} column{'s' * (self.width > 1)} but found {len(row)} in {quote(text)}"
        if self.separator == "\t" and len(row) < self.width and " " in text:
            return f"{problem}; separate the columns with tabs"
        if self.separator == " " and len(row) > self.width:
            if label := _label_with_space(row):
                return f"the label {quote(label)} holds a space; write {quote(label.replace(' ', '_'))}, or use tabs"
            return f"{problem}; a token with a space needs tabs between all columns"
        return problem
