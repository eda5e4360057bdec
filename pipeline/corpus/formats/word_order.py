"""A table's column of word numbers, which gives a sentence its order back after a spreadsheet has sorted it."""

from pipeline.corpus.formats.table import WORD_NUMBERS, Table, as_text
from pipeline.corpus.sentence import quote

_USUAL_NUMBERS = [str(number) for number in range(1, 201)]


class WordOrder:
    """Words count from 1 or from 0 in each sentence, or count on from the sentence before."""

    def __init__(self, table: Table, column: int) -> None:
        self.faults = table.file.faults
        self.column = column
        self.name = table.names[column]
        self._last_number = 0

    @classmethod
    def of(cls, table: Table) -> "WordOrder | None":
        column = table.column(None, [WORD_NUMBERS], None)
        if column is None or not any(map(as_text, table.cells(column))):
            return None
        return cls(table, column)

    def sort(self, lines: list[int], rows: list[list[str]]) -> tuple[list[int], list[list[str]]]:
        """Return a sentence's lines and rows in order, and note any gap or repeat as a bad row."""
        cells = [row[self.column] for row in rows]
        if cells == _USUAL_NUMBERS[: len(cells)]:
            self._last_number = len(cells)
            return lines, rows
        for line, cell in zip(lines, cells, strict=True):
            if not cell.isdecimal() or len(cell) > 12:
                self._report(lines, line, f"{self.name} is {quote(cell)}, where a whole number was expected")
                return lines, rows
        numbered = sorted(zip(map(int, cells), lines, rows, strict=True))
        numbers, lines, rows = map(list, zip(*numbered, strict=True))
        self._check(numbers, lines)
        return lines, rows

    def _check(self, numbers: list[int], lines: list[int]) -> None:
        first = numbers[0] if numbers[0] in (0, self._last_number + 1) else 1
        self._last_number = numbers[-1]
        for i, number in enumerate(numbers):
            if number < first + i:
                self._report(lines, lines[i], f"{self.name} {number} is also on line {lines[i - 1]}")
                return
            if number > first + i:
                self._report(lines, lines[i], f"the sentence has {self.name} {number} but no {first + i}")
                return

    def _report(self, lines: list[int], line: int, problem: str) -> None:
        if not self.faults.is_in(lines):  # a row with its cells out of place has been reported already
            self.faults.in_row(line, f"{problem}; keep a sentence's rows together, numbered 1, 2, 3...")
