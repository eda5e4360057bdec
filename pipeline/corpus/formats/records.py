"""JSON records: lists of tokens and tags, or texts with character spans."""

import re
from collections.abc import Iterator
from typing import Any

from pipeline.corpus.documents import numbered
from pipeline.corpus.formats.job import InputFile
from pipeline.corpus.formats.json_stream import json_records
from pipeline.corpus.formats.spans import exported_spans, label_studio_results, place_spans, span_lists, span_values
from pipeline.corpus.header import name_key
from pipeline.corpus.offsets import label_characters
from pipeline.corpus.sentence import UNKNOWN, Sentence, quote, with_columns
from pipeline.errors import StreamtagError, require

# Keys in a later group count only if the record has none from an earlier one.
_LABEL_KEYS = (("tags", "labels", "nertags"), ("ner", "label", "tag"), ("upos", "postags", "pos", "xpos"))
_DOCUMENT_KEYS = ("document", "documentid", "docid", "doc", "articleid")
_JSON = re.compile(r'[\s\[]*\{\s*"[^"\n]*"\s*:|[\s\[]*\[\s*"(?:[^"\\\n]|\\.)*"\s*,\s*\{')
_UNWRITABLE = re.compile(r"[\t\n\r\0\ud800-\udfff]")
_NOT_TEXT = re.compile(r"[\0\ud800-\udfff]")

Record = dict[str, Any]


def is_json(head: list[str]) -> bool:
    return bool(_JSON.match("\n".join(head[:20])))


def read_records(file: InputFile) -> Iterator[Sentence]:
    return _Records(file).sentences()


class _Records:
    def __init__(self, file: InputFile) -> None:
        self.file = file
        self.count = 0
        # Label Studio leaves no trace of spans in a task that has none, nor in a project that has none.
        self.saw_span_list = self.saw_no_span_list = False

    def sentences(self) -> Iterator[Sentence]:
        for line, value in json_records(self.file):
            try:
                sentences = [s for record in _unwrap(value) for s in self._in_document(record)]
            except StreamtagError as error:
                raise self.file.error(line, str(error)) from None
            for sentence in sentences:
                sentence.source, sentence.line = self.file.source.name, line
                yield sentence
        if self.saw_no_span_list and not self.saw_span_list:
            raise self.file.error(None, "no task holds a span; is this the export of a span-labelling project?")

    def _in_document(self, record: Record) -> list[Sentence]:
        """A text is a document. A list of tokens is only a sentence, which may name its document."""
        self.count += 1
        sentences = self._read(record)
        for sentence in sentences:
            is_text = sentence.text is not None
            names = [record.get(key) for key in (*_DOCUMENT_KEYS, *["id"] * is_text)]
            unnamed = numbered(self.count) if is_text else None
            sentence.document = next((name for name in names if name and isinstance(name, str)), unnamed)
        return sentences

    def _read(self, record: Record) -> list[Sentence]:
        token_key = self._chosen(record, self.file.options.token_column)
        tokens: Any = record[token_key] if token_key else record.get("tokens", record.get("words"))
        is_list = isinstance(tokens, list) and not any(isinstance(token, dict) for token in tokens[:1])
        if is_list and not self.file.labelled:
            return self._from_lists(record, tokens, None)
        if is_list and (labels := self._labels(record)) is not None:
            return self._from_lists(record, tokens, labels)
        text = _text_of(record, token_key)
        if text is None:
            raise _unknown_layout(record)
        require(not _NOT_TEXT.search(text), "the text holds a NUL or half of a surrogate pair")
        exported = self._spans(record) if self.file.labelled else []
        if exported is None:
            self.file.repairs["texts that nobody has labelled, set aside"] += 1
            return []
        return label_characters(text, place_spans(text, exported, self.file.repairs), self.file.repairs)

    def _chosen(self, record: Record, column: int | str | None) -> str | None:
        if column is None:
            return None
        key = name_key(str(column))
        require(key in record, f"the record has no key {quote(column)}, only {quote(', '.join(record))}")
        return key

    def _labels(self, record: Record) -> list[Any] | None:
        chosen = self._chosen(record, self.file.options.label_column)
        for keys in [[chosen]] if chosen else _LABEL_KEYS:
            found = [key for key in keys if isinstance(record.get(key), list)]
            found = [key for key in found if not any(isinstance(label, dict | list) for label in record[key][:1])]
            if found:
                agree = all(record[key] == record[found[0]] for key in found)
                require(agree, f"both {' and '.join(found)} could be meant; choose with --label-column")
                return record[found[0]]
        return None

    def _from_lists(self, record: Record, tokens: list[Any], labels: list[Any] | None) -> list[Sentence]:
        if labels is not None:
            require(len(labels) == len(tokens), f"there are {len(tokens)} tokens but {len(labels)} labels")
            labels = [label.strip() for label in _cells([UNKNOWN if x is None else x for x in labels], "label")]
        columns = record.get("columns", [])
        fits = isinstance(columns, list) and all(isinstance(c, list) and len(c) == len(tokens) for c in columns)
        require(fits, "columns must be a list of lists, each as long as the tokens")
        if not tokens:
            self.file.repairs["records with no tokens, set aside"] += 1
            return []
        columns = [_cells(column, "column value") for column in columns[: self.file.columns]]
        return [Sentence(with_columns(_cells(tokens, "token"), columns), labels)]

    def _spans(self, record: Record) -> list[Any] | None:
        """Return a record's spans, or None if it has not been labelled."""
        if isinstance(record.get("data"), dict):
            results = label_studio_results(record, self.file.repairs)
            if results is None or results == []:
                return results
            lists = list(filter(None, [span_values(results)]))
        elif record.get("answer", "accept") != "accept":
            return None
        elif chosen := self._chosen(record, self.file.options.label_column):
            lists = [record[chosen]]
        else:
            lists = span_lists(record)
            if not lists and "annotationid" not in record:
                raise _unknown_layout(record)
        self.saw_span_list |= bool(lists)
        self.saw_no_span_list |= not lists
        filled = [spans for spans in lists if spans != []]
        require(all(spans == filled[0] for spans in filled), "two keys hold spans; choose with --label-column")
        return exported_spans(filled[0]) if filled else []


def _unwrap(value: Any) -> list[Record]:
    """Return a value's records with their keys simplified: itself, or those of the list that it wraps."""
    if isinstance(value, dict) and not any(name_key(key) in ("text", "tokens", "words") for key in value):
        for key in ("annotations", "data", "examples", "sentences"):
            if isinstance(value.get(key), list) and not isinstance(value.get("data"), dict | str):
                return [_record(item) for item in value[key] if item is not None]
    return [_record(value)]


def _record(value: Any) -> Record:
    match value:
        case [str(text), dict(annotations)]:
            return _record({**annotations, "text": text})
        case dict():
            return {name_key(key): item for key, item in value.items()}
    raise StreamtagError(f"expected a JSON object but found {quote(value)}")


def _text_of(record: Record, key: str | None) -> str | None:
    if key:
        return record[key] if isinstance(record[key], str) else None
    data = record.get("data")
    if isinstance(data, dict):
        texts = [value for value in data.values() if isinstance(value, str)]
        data = data.get("text", max(texts, key=len, default=None))
    return next((text for text in (record.get("text"), data) if isinstance(text, str)), None)


def _cells(values: list[Any], what: str) -> list[str]:
    """Return the values if each can stand in a column."""
    for i, value in enumerate(values, 1):
        if not isinstance(value, str) or not value.strip(" "):
            raise StreamtagError(f"{what} {i} is {quote(value)}, where text was expected")
    if _UNWRITABLE.search("".join(values)):
        culprit = next(filter(_UNWRITABLE.search, values))
        raise StreamtagError(f"the {what} {quote(culprit)} holds a tab, line break or broken character")
    return values


def _unknown_layout(record: Record) -> StreamtagError:
    return StreamtagError(
        "expected tokens with tags, labels or ner_tags, or text with spans under label, labels or entities; "
        f"found the keys {quote(', '.join(record))} (name others with --token-column and --label-column)"
    )
