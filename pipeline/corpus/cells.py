"""Keeping a CSV file's cells as text when a spreadsheet opens it, by an apostrophe in front."""

import re

# The reader takes the apostrophes off again only in a table with this column, which is how ours are known.
WORD_NUMBER = "word_no"
TOKEN_COLUMNS = ("sentence_id", WORD_NUMBER, "word")

_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]|'*[\t\r]")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
_SMALL_INTEGER = re.compile(r"'*(0|[1-9][0-9]{0,10})")  # a spreadsheet saves it as it was
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_VALUE = re.compile(rf"'*(?:true|false|#[a-z/0]+[!?]?|(?=.*\d)(?:[\d\s.,:/%()$£€¥₹+e-]|[ap]m?|{_MONTH})++)", re.I)


def escape_formula(cell: str) -> str:
    """
    >>> escape_formula("=1+1"), escape_formula("-2.5")
    ("'=1+1", '-2.5')
    """
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def escape_word(word: str) -> str:
    """Escape what would become a formula, a number, a date or a truth value.

    >>> [escape_word(word) for word in ("007", "1/2", "TRUE", "2024", "May")]
    ["'007", "'1/2", "'TRUE", '2024', 'May']
    """
    return f"'{word}" if _would_change(word) else word


def unescape_word(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _would_change(cell) else cell


def _would_change(word: str) -> bool:
    """Apostrophes in front make no difference, so that escaping can always be undone."""
    return bool(_FORMULA.match(word) or (_VALUE.fullmatch(word) and not _SMALL_INTEGER.fullmatch(word)))
