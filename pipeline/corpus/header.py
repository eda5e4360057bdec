"""Finding the row that names a table's columns, which may stand below a title."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

DELIMITERS = "\t,;| "
HEADER_LINES = 12


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]
    quotes_all: bool = False


@lru_cache(maxsize=1024)
def name_key(name: str) -> str:
    """Return what the ways of typing a column's name have in common.

    >>> name_key("Sentence #"), name_key(" NER_tags")
    ('sentence', 'nertags')
    """
    return re.sub(r"[\W_]", "", name).casefold()


def possible_headers(lines: Iterable[tuple[int, str]]) -> Iterator[Header]:
    """Yield each of the first numbered lines, cut at each delimiter that it holds."""
    for number, line in islice(lines, HEADER_LINES):
        for delimiter in filter(line.__contains__, DELIMITERS):
            yield Header(number, delimiter, cells_of(line, delimiter), line.startswith('"'))


def cells_of(line: str, delimiter: str) -> list[str]:
    with suppress(csv.Error):
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    return []
