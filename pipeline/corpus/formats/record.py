"""One record of a JSON file, or one row of a table that has a sentence or a text to a row."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pipeline.corpus.formats.json_stream import with_numbers
from pipeline.corpus.header import name_key
from pipeline.corpus.sentence import quote
from pipeline.errors import StreamtagError

# What a text may be called, in order of preference.
TEXT_KEYS = ("text", "sentence", "content", "body", "article", "paragraph", "message", "tweet")


class LayoutError(StreamtagError):
    """It is not clear what in a record is the text, or what the labels."""


class Keys(NamedTuple):
    """The keys that were chosen for the tokens (or text) and for the labels, if any were."""

    token: str | None
    label: str | None


@dataclass(slots=True)
class Record:
    line: int
    number: int
    given: dict[str, Any]  # as the file has it
    values: dict[str, Any]  # by `name_key`, with numbers as text
    is_json: bool = False
    used: set[str] = field(default_factory=set)  # the keys of its text and its labels

    @property
    def is_task(self) -> bool:
        """Whether it is a task of Label Studio's full export."""
        return isinstance(self.values.get("data"), dict)

    @property
    def name(self) -> str:
        """What to call it in a message, since many JSON records may share a line."""
        if not self.is_json:
            return ""
        id = self.values.get("id")
        is_named = (self.is_task or "annotationid" in self.values) and isinstance(id, str) and id.isdigit()
        return f"task {id:.12} (record {self.number})" if is_named else f"record {self.number}"

    def key(self, chosen: str) -> str:
        if name_key(chosen) not in self.values:
            raise LayoutError(f"the record has no key {quote(chosen)}, only {quote(', '.join(self.given))}")
        return name_key(chosen)

    def other_fields(self) -> dict[str, Any]:
        """Return all but its text and its labels. Of a task, that is its id and its data."""
        given = self.given
        if self.is_task:
            given = {key: value for key, value in given.items() if key == "id"} | self.values["data"]
        return with_numbers({key: value for key, value in given.items() if name_key(key) not in self.used})

    def unknown_layout(self) -> LayoutError:
        return LayoutError(
            "expected tokens with tags, labels or ner_tags, or text with spans under label, labels or entities; "
            f"found the keys {quote(', '.join(self.given))} (name others with --token-column and --label-column)"
        )
