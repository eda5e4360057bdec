"""A table, whatever it was saved as, and the names that its columns go by."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from pipeline.corpus.formats.input_file import InputFile
from pipeline.corpus.formats.record import TEXT_KEYS
from pipeline.corpus.header import name_key
from pipeline.corpus.options import Column
from pipeline.corpus.sentence import quote

# The names that a column may go by. A later pattern counts only if no column fits an earlier one.
WORD = "(token|word|form|wordform)s?"
TOKEN = (WORD, "text|term|tokentext")
LABEL = ("(ner|ne|bio|iob2?|entity|word)?(tag|label)s?|ner|bio|iob2?|entity", "necoarse(lit)?", "u?pos(tags?)?", "xpos")
SENTENCE = ("(sentence|sent|s)(id|idx|index|no|num|number|nr)", "sentence|sent", "id")
WORD_NUMBERS = "(word|token)(no|num|number|nr)"
DOCUMENT = re.compile("(doc|document|article|file)(id|no|name)?")
FEATURE = re.compile(r"[ux]?pos(tags?)?|chunk(tags?)?|lemma|feature\d+")
_KNOWN = re.compile("|".join([*TOKEN, *LABEL, *SENTENCE, DOCUMENT.pattern, FEATURE.pattern]))

SAMPLE_ROWS = 1_000
NO_HEADER = (
    "found no header row with columns such as sentence_id, word and tag, or text; add one, or give "
    "--token-column, --label-column and --sentence-column"
)

Rows = Iterator[tuple[int, list[Any]]]  # each with its line, or its number if the table is not text


def is_header(file: InputFile, names: Sequence[str], *, all_known: bool = False) -> bool:
    """Whether a row holds enough of the usual names, or of those that the user gave."""
    options = file.options
    chosen = [name_key(str(c)) for c in (options.token_column, options.label_column, options.sentence_column) if c]
    chosen = [key for key in chosen if not key.isdigit()]
    known = {key for key in map(name_key, names) if _KNOWN.fullmatch(key) or key in chosen}
    has_tokens = any(key in chosen or re.fullmatch("|".join(TOKEN), key) for key in known)
    return len(known) >= max(2 if has_tokens else 3, len(names) if all_known else 0)


def names_a_text(file: InputFile, names: Sequence[str]) -> bool:
    """Whether a row could head a table of texts, whose other columns may be called anything."""
    chosen = file.options.token_column
    wanted = [name_key(str(chosen))] if chosen else [*TEXT_KEYS, "tokens", "words"]
    return any(name_key(name) in wanted for name in names if name and not name.isdigit())


class Table:
    """A header, and the rows below it. A cell is text or, in a table that is not text, any value or None."""

    def __init__(
        self, file: InputFile, names: list[str], rows: Rows, *, line: int | None = None, n_sampled: int = SAMPLE_ROWS
    ) -> None:
        self.file = file
        self.names = names
        self.keys = list(map(name_key, names))
        self.line = line  # of the header
        self.delimiter = ""  # only a table that is text has one
        first_rows = list(islice(rows, n_sampled))
        self.rows = chain(first_rows, rows)
        self.sample = [row for _, row in first_rows if not self.is_comment(row)]

    def is_comment(self, row: list[Any]) -> bool:
        return len(row) == 1 < len(self.names) and str(row[0]).startswith("# ")

    def cells(self, column: int | None) -> list[Any]:
        """Return a column's cell in each of the first rows that are not blank."""
        rows = [row for row in self.sample if not is_blank(row)]
        return [row[column] if column is not None and column < len(row) else None for row in rows]

    def has_blank_rows(self) -> bool:
        return " " in "".join(" " if is_blank(row) else "x" for row in self.sample).strip()

    def column(self, chosen: Column, patterns: Sequence[str], flag: str | None) -> int | None:
        """Return the column chosen, or else the one with a usual name. With no `flag` to ask for, take the first."""
        if chosen is not None:
            return self.file.find_column(chosen, self.names)
        for pattern in patterns:
            found = [i for i, key in enumerate(self.keys) if re.fullmatch(pattern, key)]
            if len(found) > 1 and flag:
                names = " and ".join(quote(self.names[i]) for i in found[:3])
                raise self.file.error(self.line, f"both {names} could be meant; choose with {flag}")
            if found:
                return found[0]
        return None


def is_blank(row: list[Any]) -> bool:
    return all(cell is None or (isinstance(cell, str) and not cell.strip(" ")) for cell in row)


def as_text(cell: Any) -> str:
    """Return a cell as a spreadsheet shows it.

    >>> as_text(7.0), as_text(None), as_text(True)
    ('7', '', 'TRUE')
    """
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell)
