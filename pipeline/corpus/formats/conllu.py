"""CoNLL-U, the format of Universal Dependencies, and CoNLL-U Plus, which names its own columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from operator import itemgetter

from pipeline.corpus.formats.conllu_columns import FIELDS, Columns, Row, declared_columns
from pipeline.corpus.formats.input_file import InputFile
from pipeline.corpus.offsets import Offsets
from pipeline.corpus.sentence import MAX_SENTENCE_TOKENS, UNKNOWN, Original, Sentence, check_length, quote

_ROW = re.compile(r"\d+([-.]\d+)?(\t[^\t]*){9}\t*")
_NOT_A_WORD = re.compile(r"\d{1,9}[-.]\d{1,9}")  # a multiword token's range, or an empty node
_TEXT = re.compile(r"#\s*text\s*=\s*(.*)")


def is_conllu(head: list[str]) -> bool:
    first_row = next((line for line in head if line.strip() and line[0] != "#"), "")
    return bool(_ROW.fullmatch(first_row) or declared_columns(head))


def read_conllu(file: InputFile) -> Iterator[Sentence]:
    columns = Columns(file)
    token = itemgetter(columns.token)
    has_spacing = columns.names == FIELDS and columns.token == FIELDS.index("FORM")
    for block in _blocks(file, columns.names):
        tokens = list(map(token, block.words))
        sentence = Sentence(tokens, columns.labels(block.words), file.source.name, block.lines[0], block.lines)
        sentence.document = file.documents.current
        if has_spacing:
            sentence.text, sentence.offsets = _text_and_offsets(block, tokens)
        if file.keeps_rows and not file.options.has_ends:
            sentence.original = Original(block.words, block.comments, block.others, with_label=columns.with_label)
        yield sentence
    columns.check_key_was_seen()


@dataclass(slots=True)
class _Block:
    """The lines of one sentence."""

    text: str = ""
    comments: list[str] = field(default_factory=list)
    words: list[Row] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # of the words
    others: dict[int, list[Row]] = field(default_factory=dict)  # ranges and empty nodes, by the word that follows


def _blocks(file: InputFile, names: tuple[str, ...]) -> Iterator[_Block]:
    block = _Block()
    width = len(names)
    has_ids = names[0] == "ID"
    for number, line in enumerate(chain(file.source.lines(), [""]), 1):
        line = line.strip(" \t\ufeff")
        if not line:
            if block.words:
                yield block
                block = _Block()
            continue
        if line[0] == "#" and (has_ids or line.count("\t") != width - 1):
            _read_comment(file, block, number, line)
            continue
        row = [cell.strip(" ") for cell in line.split("\t")] if " " in line else line.split("\t")
        expected = len(block.words) + 1
        if len(row) != width or not all(row):
            problem = f"CoNLL-U needs {width} filled columns between tabs, but here are {sum(map(bool, row))}"
            file.faults.in_row(number, problem)
            row = [UNKNOWN] * width
        elif has_ids and row[0] != str(expected):
            if _NOT_A_WORD.fullmatch(row[0]):
                block.others.setdefault(len(block.words), []).append(row)
                continue
            if not file.faults.is_in(block.lines):  # after one slip, every number is out of step
                problem = f"expected word {expected} but found {quote(row[0])}"
                file.faults.in_row(number, f"{problem}; is a word or a blank line missing?")
        block.lines.append(number)
        block.words.append(row)
        if expected > MAX_SENTENCE_TOKENS:
            check_length(expected, file.source.name, block.lines[0])


def _read_comment(file: InputFile, block: _Block, number: int, line: str) -> None:
    if found := _TEXT.match(line):
        block.text = found[1]
    else:
        file.documents.read_comment(number, line)
    if file.keeps_rows:
        block.comments.append(line)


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
        if group != [form] and (inner := _find_all(group, form)):
            offsets += [(start + first, start + last) for first, last in inner]
        else:
            offsets += [(start, end)] * len(group)
    return text, offsets


def _written_tokens(block: _Block, words: list[str]) -> Iterator[tuple[Row, list[str]]]:
    """Yield the row of each token as the text spells it, with the words that it stands for."""
    i = 0
    while i < len(words):
        ranges = [row for row in block.others.get(i, ()) if "-" in row[0]]
        after = max(i + 1, int(ranges[0][0].partition("-")[2])) if ranges else i + 1
        yield ranges[0] if ranges else block.words[i], words[i:after]
        i = after


def _find_all(tokens: list[str], text: str) -> Offsets:
    """Return the tokens' places if the text is just these tokens and white space, or else nothing."""
    spelling = "".join(tokens)
    if text.replace(" ", "") != spelling and "".join(text.split()) != "".join(spelling.split()):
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
