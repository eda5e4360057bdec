"""CoNLL columns: a token to a line, and a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from pipeline.corpus.formats.job import Batches, InputFile, tag_share
from pipeline.corpus.sentence import (
    MAX_RECORD_CHARACTERS,
    MAX_SENTENCE_TOKENS,
    MAX_TOKEN_CHARACTERS,
    Sentence,
    Tokens,
    quote,
)

DOCUMENT_START = "-DOCSTART-"

_BLANK_LINE = re.compile(r"\n[ \t]*\n")
_NOT_A_TOKEN = re.compile(rf"[ \t]*$|[ \ufeff]*{DOCUMENT_START}(?![^ \t])")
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


def usual_width(rows: list[list[str]]) -> int:
    widths = Counter(map(len, rows))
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
        self.extras = file.extra_columns(range(self.token + 1, width), self.label)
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
            self.file.documents.read_comment(line + i, text)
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
        if is_long or self.file.options.has_ends:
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
                continue
            row = split_cells(text, self.separator)
            if not rows and self._is_comment(text, row):
                self.file.documents.read_comment(number, text)
            else:
                self._check(row, text, number)
                rows.append(row)

    def _is_comment(self, text: str, row: list[str]) -> bool:
        if len(row) != self.width:
            return bool(_REMARK.match(text) or _METADATA.match(text))
        # With as many words as there are columns, "# newdoc" differs from "# SYM" only in its case.
        is_prose = self.has_capital_tags and row[-1][1:].islower() and _REMARK.match(text)
        return self.separator == " " and bool(is_prose or _METADATA.match(text))

    def _check(self, row: list[str], text: str, number: int) -> None:
        if not row[0]:
            raise self.file.error(number, f"the first column is empty in {quote(text)}")
        if len(row) != self.width:
            problem = f"expected {self.width} column{'s' * (self.width > 1)} but found {len(row)} in {quote(text)}"
            if self.separator == "\t" and len(row) < self.width and " " in text:
                problem += "; separate the columns with tabs"
            elif self.separator == " " and len(row) > self.width:
                problem += "; a token with a space needs tabs between all columns"
            raise self.file.error(number, problem)
