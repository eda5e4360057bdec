"""The records of a JSON or JSON Lines file, one at a time, however the file is laid out."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pipeline.corpus.formats.input_file import InputFile
from pipeline.corpus.sentence import MAX_RECORD_CHARACTERS, quote
from pipeline.corpus.source import count_lines
from pipeline.errors import StreamtagError, require

_BETWEEN = re.compile(r"[\s,\ufeff]*")
_PAIR = re.compile(r'\[\s*("|$)')  # ["text", {...}] is one record, not a list of them


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        for key, value in pairs:
            require(record[key] == value, f"the key {quote(key)} has two values")
    return record


class _Number(str):
    """A number, as it was typed."""


# Numbers stay as they were typed, so that a token such as 1.50 is not respelt.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, object_pairs_hook=_without_repeats)
# This one is slower, but lets `with_numbers` tell 7 from "7".
_MARKING_DECODER = json.JSONDecoder(parse_int=_Number, parse_float=_Number, object_pairs_hook=_without_repeats)


def with_numbers(value: Any) -> Any:
    """Return a value of a file that `keeps_fields`, with its numbers as numbers again."""
    if isinstance(value, dict):
        return {key: with_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(with_numbers, value))
    return json.loads(value) if isinstance(value, _Number) and len(value) < 100 else value


def json_values(file: InputFile) -> Iterator[tuple[int, Any]]:
    """Yield each top-level value, or each item of a top-level list, with the line that it starts on."""
    window = _Window(file)
    in_list = False
    while opening := window.next_character():
        if opening == "]" and in_list:
            window.advance(window.position + 1)
            in_list = False
        elif opening == "[" and not in_list and not window.at_pair():
            window.advance(window.position + 1)
            in_list = True
        else:
            yield window.line, window.value()
    if in_list:
        raise file.error(window.line, "the list has no closing ]; is the file cut short?")


class _Window:
    """The part of a file that has been read but not yet parsed."""

    def __init__(self, file: InputFile) -> None:
        self.file = file
        self.decoder = _MARKING_DECODER if file.keeps_fields else _DECODER
        self.chunks = file.source.chunks()
        self.text, self.position, self.line = "", 0, 1

    def advance(self, position: int) -> None:
        self.line += count_lines(self.text[self.position : position])
        self.position = position

    def grow(self) -> bool:
        """At least double the unparsed text, so that parsing it again and again takes linear time."""
        parts = [self.text[self.position :]]
        if len(parts[0]) > MAX_RECORD_CHARACTERS:
            problem = f"the record has more than {MAX_RECORD_CHARACTERS:,} characters"
            raise self.file.error(self.line, f"{problem}; write a list of records, or a record to a line")
        added = 0
        while added <= len(parts[0]) and (chunk := next(self.chunks, None)) is not None:
            parts.append(chunk)
            added += len(chunk)
        self.text, self.position = "".join(parts), 0
        return added > 0

    def next_character(self) -> str:
        while True:
            gap = _BETWEEN.match(self.text, self.position)
            self.advance(gap.end() if gap else self.position)
            if self.position < len(self.text) or not self.grow():
                return self.text[self.position : self.position + 1]

    def at_pair(self) -> bool:
        while (found := _PAIR.match(self.text, self.position)) and not found[1] and self.grow():
            pass
        return bool(found and found[1])

    def value(self) -> Any:
        while True:
            try:
                value, end = self.decoder.raw_decode(self.text, self.position)
            except json.JSONDecodeError as error:
                line = self.line + count_lines(self.text[self.position : error.pos].rstrip())
                is_cut = error.pos > len(self.text) - 16 or error.msg.startswith("Unterminated")
                if not (is_cut and self.grow()):
                    raise self.file.error(line, f"this is not valid JSON: {error.msg.removesuffix(' at')}") from None
            except StreamtagError as error:
                raise self.file.error(self.line, str(error)) from None
            except RecursionError:
                raise self.file.error(self.line, "the JSON is nested too deeply") from None
            else:
                self.advance(end)
                return value
