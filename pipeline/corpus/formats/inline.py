"""Tags inside running text, as word_TAG or word/TAG, with a sentence to a line."""

import re
from collections.abc import Iterator

from pipeline.corpus.formats.conll import split_cells
from pipeline.corpus.formats.input_file import InputFile, tag_share
from pipeline.corpus.sentence import Sentence, quote

_TAGGED = {separator: re.compile(rf"(.+){re.escape(separator)}(.+)", re.DOTALL) for separator in "/_|\\"}


def _tagged_items(head: list[str]) -> tuple[str, list[re.Match[str]], int]:
    """Return the separator that most items hold, those items' parts, and how many items there are."""
    items = split_cells(" ".join(head[:200]), " ")[:200]
    items = [item for item in items if len(item) < 200]
    found = {mark: list(filter(None, map(tagged.fullmatch, items))) for mark, tagged in _TAGGED.items()}
    separator = max(found, key=lambda mark: (len(found[mark]), tag_share(item[2] for item in found[mark])))
    return separator, found[separator], len(items)


def is_inline(head: list[str]) -> bool:
    separator, tagged, count = _tagged_items(head)
    # A row of CoNLL may have tags such as N_NN, but begins with a bare word; an address is no tagged word.
    lines = [line for line in head[:200] if line.strip()]
    n_tagged = sum("://" not in item[0] for item in tagged)
    n_bare_starts = sum(separator not in line.split()[0] for line in lines)
    return n_tagged > 0.6 * count and 2 * n_bare_starts <= len(lines) and (count > 1 or tag_share([tagged[0][2]]) > 0)


def read_inline(file: InputFile) -> Iterator[Sentence]:
    separator, tagged, _ = _tagged_items(file.source.head)
    pattern = _TAGGED[separator]
    inner = [again[2] for item in tagged if (again := pattern.fullmatch(item[1])) and tag_share([again[2]])]
    if len(inner) > max(2, len(tagged) / 10):
        # Words such as "Kandy_B" are the mark of tags that hold the separator: B_LOC, N_NN, NNP/B-LOC.
        pattern = re.compile(rf"(.+?){re.escape(separator)}(.+)", re.DOTALL)
    for number, line in enumerate(file.source.lines(), 1):
        items = split_cells(line, " ")
        parts = list(filter(None, map(pattern.fullmatch, items)))
        if len(parts) < len(items):
            bare = next(item for item in items if not pattern.fullmatch(item))
            file.faults.in_record(number, f"expected word{separator}TAG but found {quote(bare)}")
        elif parts:
            yield Sentence([part[1] for part in parts], [part[2] for part in parts], file.source.name, number)
