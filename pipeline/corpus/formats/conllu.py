"""CoNLL-U, the format of Universal Dependencies."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from operator import itemgetter

from pipeline.corpus.formats.job import InputFile
from pipeline.corpus.header import name_key
from pipeline.corpus.offsets import Offsets
from pipeline.corpus.sentence import UNKNOWN, Sentence, check_length, quote

FIELDS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
SPAN_KEY = "NER"  # the format has no column for spans, so they stand in MISC

_ROW = re.compile(r"\d+([-.]\d+)?(\t[^\t]*){9}\t*")
_NOT_A_WORD = re.compile(r"\d{1,9}[-.]\d{1,9}")  # a multiword token's range, or an empty node

_TEXT = re.compile(r"#\s*text\s*=\s*(.*)")

Row = list[str]
Cell = Callable[[Row], str]


def is_conllu(head: list[str]) -> bool:
    return bool(_ROW.fullmatch(next((line for line in head if line.strip() and line[0] != "#"), "")))


def read_conllu(file: InputFile) -> Iterator[Sentence]:
    token = itemgetter(file.find_column(file.options.token_column or "FORM", FIELDS) or 0)
    label = _label_cell(file)
    for block in _blocks(file):
        tokens = list(map(token, block.words))
        sentence = Sentence(tokens, list(map(label, block.words)), file.source.name, block.lines[0], block.lines)
        sentence.document = file.documents.current
        if file.options.token_column is None:
            sentence.text, sentence.offsets = _text_and_offsets(block, tokens)
        yield sentence


@dataclass
class _Block:
    """The lines of one sentence."""

    text: str = ""
    words: list[Row] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # of the words
    multiword_tokens: dict[int, Row] = field(default_factory=dict)  # by the index of their first word


def _blocks(file: InputFile) -> Iterator[_Block]:
    block = _Block()
    for number, line in enumerate(chain(file.source.lines(), [""]), 1):
        line = line.strip(" \t\ufeff")
        if not line:
            if block.words:
                yield block
            block = _Block()
        elif line[0] == "#":
            file.documents.read_comment(number, line)
            if found := _TEXT.match(line):
                block.text = found[1]
        else:
            row = [cell.strip(" ") for cell in line.split("\t")] if " " in line else line.split("\t")
            if len(row) != len(FIELDS) or not all(row):
                n_filled = sum(map(bool, row))
                raise file.error(number, f"CoNLL-U needs 10 filled columns between tabs, but here are {n_filled}")
            if row[0] == str(len(block.words) + 1):
                block.lines.append(number)
                block.words.append(row)
                check_length(len(block.words), file.source.name, block.lines[0])
            elif not _NOT_A_WORD.fullmatch(row[0]):
                problem = f"expected word {len(block.words) + 1} but found {quote(row[0])}"
                raise file.error(number, f"{problem}; is a word or a blank line missing?")
            elif "-" in row[0]:
                block.multiword_tokens[len(block.words)] = row


def _text_and_offsets(block: _Block, words: list[str]) -> tuple[str, Offsets]:
    """Take the text from its comment if that holds just these words, or else from SpaceAfter."""
    if offsets := _find_all(words, block.text):
        return block.text, offsets
    rows, groups = zip(*_written_tokens(block, words), strict=True)
    forms = [row[1] for row in rows]
    text = block.text
    if not _find_all(forms, text):
        text = "".join(row[1] + ("" if "SpaceAfter=No" in row[9] else " ") for row in rows).rstrip(" ")
    for form, group, (start, end) in zip(forms, groups, _find_all(forms, text), strict=True):
        inner = _find_all(group, form)
        offsets += [(start + first, start + last) for first, last in inner] or [(start, end)] * len(group)
    return text, offsets


def _written_tokens(block: _Block, words: list[str]) -> Iterator[tuple[Row, list[str]]]:
    """Yield the row of each token as the text spells it, with the words that it stands for."""
    i = 0
    while i < len(words):
        row = block.multiword_tokens.get(i, block.words[i])
        after = max(i + 1, int(row[0].rpartition("-")[2]))
        yield row, words[i:after]
        i = after


def _find_all(tokens: list[str], text: str) -> Offsets:
    """Return the tokens' places if the text is just these tokens and white space, or else nothing."""
    if "".join(text.split()) != "".join("".join(tokens).split()):
        return []
    offsets = []
    end = 0
    for token in tokens:
        start = text.find(token, end)
        if start < 0:
            return []
        end = start + len(token)
        offsets.append((start, end))
    return offsets


def _label_cell(file: InputFile) -> Cell:
    """Return what picks the label from a row: the column asked for, or else the first that is filled in."""
    wanted = file.options.label_column
    rows = [line.split("\t") for line in file.source.head if _ROW.fullmatch(line)]
    if wanted is None:
        cells: list[Cell] = [itemgetter(3), itemgetter(4), _attribute(SPAN_KEY)]
        return next((cell for cell in cells if any(cell(row) != UNKNOWN for row in rows)), cells[0])
    if name_key(str(wanted)) not in map(name_key, FIELDS):
        cell = _attribute(str(wanted))
        if any(cell(row) != UNKNOWN for row in rows):
            return cell
    return itemgetter(file.find_column(wanted, FIELDS) or 0)


def _attribute(key: str) -> Cell:
    pattern = re.compile(rf"(?:^|\|){re.escape(key)}=([^|]+)", re.IGNORECASE)
    return lambda row: found[1] if (found := pattern.search(row[9])) else UNKNOWN
