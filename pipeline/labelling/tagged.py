"""Tagged sentences as records and rows that say where they came from."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import IO, TYPE_CHECKING, Any

from pipeline.corpus import Sentence
from pipeline.corpus.documents import is_named, new_document_comment
from pipeline.corpus.spreadsheets import Row
from pipeline.corpus.writers import token_rows, write_conll
from pipeline.labelling.records import tagged_record

if TYPE_CHECKING:
    from pipeline.model import Prediction

ENTITY_COLUMNS = ("text", "label", "start", "end", "confidence", "line", "sentence")

Tagged = Iterable[tuple[Sentence, "Prediction"]]


def sentence_records(tagged: Tagged, *, names_files: bool) -> Iterator[Row]:
    for sentence, prediction in tagged:
        yield _with_origin(tagged_record(sentence, prediction), sentence, names_files)


def entity_rows(tagged: Tagged, *, names_files: bool) -> Iterator[Row]:
    """Offsets count the characters of the record or the raw text, or else of the row's own `sentence`."""
    for sentence, prediction in tagged:
        if not prediction.spans:
            continue
        record = tagged_record(sentence, prediction)
        shift = record["start"] or 0
        for span in record["spans"]:
            place = span["start"] + shift, span["end"] + shift
            values = span["text"], span["label"], *place, span["confidence"], sentence.line, record["text"]
            yield _with_origin(dict(zip(ENTITY_COLUMNS, values, strict=True)), sentence, names_files)


def tagged_rows(sentences: Iterable[Sentence], scheme: str, *, names_files: bool) -> Iterator[Row]:
    for number, sentence in enumerate(sentences, 1):
        for row in token_rows(sentence, number, scheme):
            yield _with_origin(row, sentence, names_files)


def _with_origin(own: Row, sentence: Sentence, names_files: bool) -> Row:
    """Put the file, the document and the record's fields first. A field whose name is taken becomes input_NAME."""
    origin: dict[str, Any] = {}
    if names_files:
        origin["file"] = sentence.source
    fields = sentence.fields or {}
    if sentence.document is not None and "document" not in fields:
        origin["document"] = sentence.document
    for given, value in fields.items():
        name = given
        while name in own or name in origin or (name != given and name in fields):
            name = f"input_{name}"
        origin[name] = value
    return origin | own if origin else own


def named_by_file(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    """Put each file's name into the names of its documents, for the formats that have no other place for it."""
    for sentence in sentences:
        sentence.document = f"{sentence.source}:{sentence.document}" if sentence.document else sentence.source
        yield sentence


def write_named_conll(sentences: Iterable[Sentence], out: IO[str], scheme: str, *, names_files: bool) -> None:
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
