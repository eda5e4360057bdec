"""Records, from JSON or from the rows of a table: lists of tokens and tags, or texts."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from pipeline.corpus.documents import numbered
from pipeline.corpus.formats.exports import Exports
from pipeline.corpus.formats.input_file import InputFile
from pipeline.corpus.formats.json_stream import json_values
from pipeline.corpus.formats.record import Keys, LayoutError, Record
from pipeline.corpus.header import name_key
from pipeline.corpus.sentence import UNKNOWN, Sentence, quote, with_columns
from pipeline.errors import StreamtagError, require

# Keys in a later group count only if the record has none from an earlier one.
LABEL_KEYS = (("tags", "labels", "nertags"), ("ner", "label", "tag"), ("upos", "postags", "pos", "xpos"))
_DOCUMENT_KEYS = ("document", "documentid", "docid", "doc", "articleid")
_JSON = re.compile(r'[\s\[]*\{\s*"[^"\n]*"\s*:|[\s\[]*\[\s*"(?:[^"\\\n]|\\.)*"\s*,\s*\{')
_UNWRITABLE = re.compile(r"[\t\n\r\0\ud800-\udfff]")


def is_json(head: list[str]) -> bool:
    return bool(_JSON.match("\n".join(head[:20])))


def read_json(file: InputFile) -> Iterator[Sentence]:
    chosen = file.options.token_column, file.options.label_column
    return read_records(file, _json_records(file), Keys(*(None if key is None else str(key) for key in chosen)))


def _json_records(file: InputFile) -> Iterator[Record]:
    items = ((line, item) for line, value in json_values(file) for item in _unwrap(value))
    for number, (line, item) in enumerate(items, 1):
        match item:
            case [str(text), dict(annotations)]:
                item = {**annotations, "text": text}
        if isinstance(item, dict):
            yield Record(line, number, item, _by_name_key(item), is_json=True)
        else:
            file.faults.in_record(line, f"expected a JSON object but found {quote(item)}", f"record {number}")


def _by_name_key(item: dict[str, Any]) -> dict[str, Any]:
    values = {name_key(key): value for key, value in item.items()}
    if len(values) < len(item):  # of "id" and "_id", the plainly spelt one counts
        values.update((key, value) for key, value in item.items() if key == name_key(key))
    return values


def _unwrap(value: Any) -> list[Any]:
    """Return the list of records that a value wraps, or else the value itself as the one record."""
    if isinstance(value, dict) and not any(name_key(key) in ("text", "tokens", "words") for key in value):
        for key in ("annotations", "data", "examples", "sentences"):
            if isinstance(value.get(key), list) and not isinstance(value.get("data"), dict | str):
                return [item for item in value[key] if item is not None]
    return [value]


def read_records(file: InputFile, records: Iterable[Record], keys: Keys) -> Iterator[Sentence]:
    exports = Exports(file, keys)
    is_understood = file.options.skip_bad
    for group in _by_task(records) if file.labelled else ([record] for record in records):
        record = group[0]
        try:
            sentences = _from_lists(file, record, keys)
            if sentences is None:
                sentences = exports.read(group)
        except StreamtagError as error:
            if isinstance(error, LayoutError) and not is_understood:  # the next record would fare no better
                raise file.error(record.line, str(error)) from None
            file.faults.in_record(record.line, str(error), record.name)
        else:
            is_understood = True
            yield from _placed(file, record, sentences)
    for record, sentences in exports.finish():
        yield from _placed(file, record, sentences)


def _by_task(records: Iterable[Record]) -> Iterator[list[Record]]:
    """Label Studio's short exports give a task one row for each annotation. Any other record stands alone."""

    def task(record: Record) -> object:
        is_annotation = "annotationid" in record.values and "id" in record.values
        return (record.values["id"], record.values.get("text")) if is_annotation else record.number

    return (list(group) for _, group in groupby(records, task))


def _placed(file: InputFile, record: Record, sentences: list[Sentence]) -> list[Sentence]:
    """Say where a record's sentences came from. A text is a document, while a list of tokens may only name one."""
    keys = [key for key in _DOCUMENT_KEYS if key in record.values and key not in record.used]
    is_text = bool(sentences) and sentences[0].text is not None
    names = (record.values.get(key) for key in [*keys, "id" if is_text else "file"])
    names = (name for name in names if name and isinstance(name, str) and not _UNWRITABLE.search(name))
    document = next(map(str, names), numbered(record.number) if is_text else None)
    fields = record.other_fields() if file.keeps_fields else None
    for sentence in sentences:
        sentence.source = file.source.name
        sentence.line = record.line
        sentence.document = document
        sentence.fields = fields
    return sentences


def _from_lists(file: InputFile, record: Record, keys: Keys) -> list[Sentence] | None:
    """Return the sentence of a record that has a list of tokens, or None if it is a text after all."""
    usual_key = "tokens" if "tokens" in record.values else "words"
    token_key = name_key(keys.token or usual_key)
    tokens: Any = record.values.get(token_key)
    if not _is_flat_list(tokens):
        return None
    labels = _labels(record, keys, len(tokens)) if file.labelled else None
    if file.labelled and labels is None:
        return None
    if labels is not None:
        require(len(labels) == len(tokens), f"there are {len(tokens)} tokens but {len(labels)} labels")
        labels = [label.strip() for label in _cells([UNKNOWN if x is None else x for x in labels], "label")]
    columns = record.values.get("columns") or []
    fits = isinstance(columns, list) and all(isinstance(c, list) and len(c) == len(tokens) for c in columns)
    require(fits, "columns must be a list of lists, each as long as the tokens")
    if not tokens:
        file.repairs["records with no tokens, set aside"] += 1
        return []
    if file.keeps_fields:
        label_keys = [key for key in (*LABEL_KEYS[0], *LABEL_KEYS[1]) if _is_flat_list(record.values.get(key))]
        record.used.update([token_key, "columns", *label_keys])
    columns = [_cells(column, "column value") for column in columns[: file.columns]]
    return [Sentence(with_columns(_cells(tokens, "token"), columns), labels)]


def _is_flat_list(value: Any) -> bool:
    return isinstance(value, list) and not (value and isinstance(value[0], dict | list))


def _labels(record: Record, keys: Keys, n_tokens: int) -> list[Any] | None:
    values = record.values
    for group in [[record.key(keys.label)]] if keys.label else LABEL_KEYS:
        found = [key for key in group if key in values and _is_flat_list(values[key])]
        found = [key for key in found if len(values[key]) == n_tokens] or found
        if any(values[key] != values[found[0]] for key in found[1:]):
            raise LayoutError(f"both {' and '.join(found)} could be meant; choose with --label-column")
        if found:
            return values[found[0]]
    return None


def _cells(values: list[Any], what: str) -> list[str]:
    """Return the values if each can stand in a column."""
    for i, value in enumerate(values, 1):
        if not isinstance(value, str) or not value.strip(" "):
            raise StreamtagError(f"{what} {i} is {quote(value)}, where text was expected")
    if _UNWRITABLE.search("".join(values)):
        culprit = next(filter(_UNWRITABLE.search, values))
        raise StreamtagError(f"the {what} {quote(culprit)} holds a tab, line break or broken character")
    return values
