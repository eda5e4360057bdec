"""Writing tagged sentences so that each says where it came from."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import IO, TYPE_CHECKING, Any

from pipeline.corpus import Sentence
from pipeline.corpus.cells import WORD_NUMBER
from pipeline.corpus.documents import is_named, new_document_comment
from pipeline.corpus.formats.spans import SPAN_KEYS
from pipeline.corpus.formats.table import FEATURE, LABEL, SENTENCE, TOKEN, WORD_NUMBERS
from pipeline.corpus.header import name_key
from pipeline.corpus.offsets import text_and_offsets
from pipeline.corpus.originals import column_rows, write_columns
from pipeline.corpus.spreadsheets import SPREADSHEET_WRITERS, Row
from pipeline.corpus.writers import token_rows, write_conll, write_conllu
from pipeline.labelling.records import span_records, tagged_record

if TYPE_CHECKING:
    from pipeline.model import Prediction

ENTITY_COLUMNS = ("text", "label", "start", "end", "confidence", "line", "sentence")
_LABEL_NAME = re.compile("|".join([*LABEL, *SPAN_KEYS]))
_TOKEN_TABLE_NAME = re.compile("|".join([*TOKEN, SENTENCE[0], WORD_NUMBERS, FEATURE.pattern]))


@dataclass(frozen=True)
class Layout:
    """What to write of tagged sentences, and what that needs from the reader and the tagger."""

    format: str
    has_spans: bool
    entities: bool = False  # a row for each entity
    tag_column: int | None = None  # where the tag goes among the input's own columns, if those are kept
    has_folder: bool = False
    has_several_files: bool = False

    @property
    def needs_confidence(self) -> bool:
        return self.entities or self.format == "jsonl"

    @property
    def needs_fields(self) -> bool:
        """Kept columns ask for them too, so that a file of records is known for one and refused."""
        return self.format not in ("conll", "conllu") or self.tag_column is not None

    @property
    def needs_rows(self) -> bool:
        return self.format == "conllu" or self.tag_column is not None

    def write(self, tagged: Iterable[tuple[Sentence, Any]], out: IO[Any]) -> None:
        """Each sentence comes with its `Prediction` if this `needs_confidence`, or else with its labels."""
        scheme = "IOB2" if self.has_spans else "plain"  # either way, the labels are written as they are
        if self.format == "conllu":
            sentences = _labelled(tagged)
            write_conllu(_named_by_file(sentences) if self._names_files else sentences, out, scheme)
        elif self.format == "conll" and self.tag_column:
            write_columns(_labelled(tagged), out, scheme, self.tag_column)
        elif self.format == "conll":
            _write_named_conll(_labelled(tagged), out, scheme, names_files=self.has_folder)
        elif self.format == "jsonl":
            for row in self._rows(tagged, scheme):
                out.write(json.dumps(row, ensure_ascii=False, default=str) + "\n")
        else:
            SPREADSHEET_WRITERS[self.format](self._rows(tagged, scheme), out, ENTITY_COLUMNS if self.entities else ())

    @property
    def _names_files(self) -> bool:
        return self.has_folder or self.has_several_files

    def _rows(self, tagged: Iterable[tuple[Sentence, Any]], scheme: str) -> Iterator[Row]:
        if self.tag_column:
            return column_rows(_labelled(tagged), scheme, self.tag_column)
        if self.entities:
            rows = ((sentence, row) for sentence, prediction in tagged for row in _entity_rows(sentence, prediction))
        elif self.format == "jsonl":
            rows = ((sentence, tagged_record(sentence, prediction)) for sentence, prediction in tagged)
        else:
            numbered = enumerate(_labelled(tagged), 1)
            rows = ((sentence, row) for number, sentence in numbered for row in token_rows(sentence, number, scheme))
        return (_with_origin(row, sentence, self._names_files) for sentence, row in rows)


def _labelled(tagged: Iterable[tuple[Sentence, Any]]) -> Iterator[Sentence]:
    for sentence, labels in tagged:
        sentence.labels = labels
        yield sentence


def _entity_rows(sentence: Sentence, prediction: "Prediction") -> Iterator[Row]:
    """Offsets count the characters of the record or the raw text, or else of the row's own `sentence`."""
    if not prediction.spans:
        return
    text, offsets = text_and_offsets(sentence)
    for span in span_records(text, offsets, prediction):
        place = span["start"] + sentence.start, span["end"] + sentence.start
        values = span["text"], span["label"], *place, span["confidence"], sentence.line, text
        yield dict(zip(ENTITY_COLUMNS, values, strict=True))


def _with_origin(own: Row, sentence: Sentence, names_files: bool) -> Row:
    """Put the file, the document and the record's fields first. A field whose name would clash becomes input_NAME."""
    origin: dict[str, Any] = {}
    if names_files:
        origin["file"] = sentence.source
    fields = sentence.fields or {}
    if sentence.document is not None and "document" not in fields:
        origin["document"] = sentence.document
    for given, value in fields.items():
        name = f"input_{given}" if _would_be_misread(given, WORD_NUMBER in own) else given
        while name in own or name in origin or (name != given and name in fields):
            name = f"input_{name}"
        origin[name] = value
    return origin | own if origin else own


@lru_cache(maxsize=1024)
def _would_be_misread(name: str, is_token_table: bool) -> bool:
    """Whether, when the output is read back, a field of this name would be taken for one of the output's own."""
    key = name_key(name)
    return bool(_LABEL_NAME.fullmatch(key) or (is_token_table and _TOKEN_TABLE_NAME.fullmatch(key)))


def _named_by_file(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    """Put each file's name into the names of its documents, for the formats that have no other place for it."""
    for sentence in sentences:
        sentence.document = f"{sentence.source}:{sentence.document}" if sentence.document else sentence.source
        yield sentence


def _write_named_conll(sentences: Iterable[Sentence], out: IO[str], scheme: str, *, names_files: bool) -> None:
    """Write tokens and tags. Only a file that is to be named, or a record with an id, gets a comment above it."""

    def name_of(sentence: Sentence) -> str | None:
        is_record = sentence.is_cut_from_text and is_named(sentence.document)
        if names_files:
            return f"{sentence.source}:{sentence.document}" if is_record else sentence.source
        return sentence.document if is_record else None

    for name, document in groupby(sentences, name_of):
        if name:
            out.write(f"{new_document_comment(name)}\n")
        write_conll(document, out, scheme, marks_documents=False)
