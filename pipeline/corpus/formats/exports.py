"""Texts as doccano, Label Studio, Prodigy and spaCy export them, and what each tool means by a missing span."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from pipeline.corpus.formats.empty_texts import EmptyTexts
from pipeline.corpus.formats.input_file import InputFile
from pipeline.corpus.formats.record import TEXT_KEYS, Keys, LayoutError, Record
from pipeline.corpus.formats.spans import NOT_TEXT, Exported, exported_spans, place_spans, span_keys, span_values
from pipeline.corpus.header import name_key
from pipeline.corpus.offsets import label_characters, label_tokens
from pipeline.corpus.sentence import UNKNOWN, Sentence, Span, quote
from pipeline.errors import StreamtagError, require

_UNLABELLED = "texts that nobody has labelled, set aside"


class Annotation(NamedTuple):
    """One labelling of a text. Of several, the one with the highest `rank` counts."""

    spans: list[Exported]
    id: Any = None
    rank: tuple[bool, str] = (False, "")


class Exports:
    """Reads the texts of one file, in order."""

    def __init__(self, file: InputFile, keys: Keys) -> None:
        self.file = file
        self.keys = keys
        self._text_key = name_key(keys.token) if keys.token else None  # once chosen, it holds for the whole file
        self._empty_texts = EmptyTexts()
        self._accepted: dict[str, tuple[Record, list[Span]]] = {}  # Prodigy's answers of yes or no, by text
        # Some tools leave no trace of spans in a task that has none, nor in a project that has none.
        self._saw_span_list = False
        self._saw_no_span_list = False

    def read(self, rows: list[Record]) -> list[Sentence]:
        """Return the sentences of one text, given its record or its rows."""
        record, repairs = rows[0], self.file.repairs
        text = self._text(record)
        require(not NOT_TEXT.search(text), "the text holds a NUL or half of a surrogate pair")
        if not text.strip():
            repairs["records with no text, set aside"] += 1
            return []
        if not self.file.labelled:
            record.used.update(span_keys(record.values, only_filled=True))
            return list(self.file.split(text))
        self.file.has_regions = True
        annotations = [annotation for row in rows for annotation in self._annotations(row)]
        if not annotations:
            repairs["texts that were rejected or ignored, set aside" if "answer" in record.values else _UNLABELLED] += 1
            return []
        spans = self._spans_that_count(record, text, annotations)
        if record.values.get("isbinary") is True or record.values.get("viewid") == "ner":
            self._accepted.setdefault(text, (record, []))[1].extend(spans)
            return []
        tokens: Any = record.values["data"].get("tokens") if record.is_task else None
        if _are_words_of(tokens, text):  # `suggest` put them there
            return [label_tokens(tokens, spans, repairs)]
        return label_characters(text, spans, repairs, self.file.split)

    def finish(self) -> Iterator[tuple[Record, list[Sentence]]]:
        """Check what only the whole file shows, and yield the texts that had to wait for its end."""
        if self._saw_no_span_list and not self._saw_span_list:
            raise self.file.error(None, "no task holds a span; is this the export of a span-labelling project?")
        if self.file.options.empty_texts == "ask":
            self._empty_texts.check(self.file)
        for text, (record, spans) in self._accepted.items():
            sentences = label_characters(text, spans, self.file.repairs, self.file.split)
            for sentence in sentences:  # a yes to one span says nothing of the other tokens
                sentence.labels = [UNKNOWN if label == "O" else label for label in sentence.labels or ()]
            yield record, sentences

    def _text(self, record: Record) -> str:
        values = record.values
        if record.is_task:
            values = {name_key(key): value for key, value in values["data"].items()}
        key = self._text_key
        if key is None or (key not in values and not self.keys.token and not record.is_task):
            key = self._text_key = self._choose_text_key(record, values)
        if key not in values:
            raise LayoutError(f"the record has no key {quote(self.keys.token or key)}, only {quote(', '.join(values))}")
        if not isinstance(values[key], str | None):
            raise record.unknown_layout()
        record.used.add(key)
        return values[key] or ""

    def _choose_text_key(self, record: Record, values: dict[str, Any]) -> str:
        for key in (TEXT_KEYS[0], "data", *TEXT_KEYS[1:]):
            if key in values and isinstance(values[key], str | None):
                return key
        keys = [key for key, value in values.items() if isinstance(value, str) and not value.isdigit()]
        if not record.is_task or not keys:
            raise record.unknown_layout()
        if len(keys) > 1 and self.file.labelled:
            spans = [span for annotation in self._annotations(record) for span in annotation.spans]
            keys = [key for key in keys if _fits(values[key], spans)] or keys
        if len(keys) > 1:
            raise LayoutError(f"the text could be any of {quote(', '.join(keys))}; choose with --token-column")
        return keys[0]

    def _annotations(self, record: Record) -> list[Annotation]:
        """Return a record's finished annotations. Predictions never count."""
        values = record.values
        if record.is_task:
            return self._of_task(values)
        is_vouched_for = "annotationid" in values or "answer" in values  # the tool says that someone has seen it
        if values.get("answer", "accept") != "accept" or values.get("annotationid", "given") in (None, ""):
            return []
        keys = span_keys(values)
        if self.keys.label:
            is_left_out = is_vouched_for and values.get(name_key(self.keys.label)) is None
            keys = [] if is_left_out else [record.key(self.keys.label)]
        if not keys and not is_vouched_for:
            raise record.unknown_layout()
        self._saw_span_list |= bool(keys)
        self._saw_no_span_list |= not keys
        filled = [values[key] for key in keys if values[key] != []]
        if any(spans != filled[0] for spans in filled):
            raise LayoutError("two keys hold spans; choose with --label-column")
        if not is_vouched_for:
            self._empty_texts.add(record.line, is_empty=not filled)
            if not filled and self.file.options.empty_texts == "unlabelled":
                return []
        spans = exported_spans(filled[0]) if filled else []
        return [Annotation(spans, values.get("annotationid"), (False, str(values.get("updatedat") or "")))]

    def _of_task(self, task: dict[str, Any]) -> list[Annotation]:
        given = task.get("annotations", task.get("completions", []))
        require(
            isinstance(given, list) and all(isinstance(item, dict) and "result" in item for item in given),
            "expected a list of annotations, each with a result",
        )
        annotations = []
        for item in given:
            if not item.get("was_cancelled"):
                spans = exported_spans(span_values(item["result"]))
                self._saw_span_list |= bool(spans)
                self._saw_no_span_list |= bool(item["result"]) and not spans
                rank = bool(item.get("ground_truth")), str(item.get("updated_at") or "")
                annotations.append(Annotation(spans, item.get("id"), rank))
        return annotations

    def _spans_that_count(self, record: Record, text: str, annotations: list[Annotation]) -> list[Span]:
        best = max(reversed(annotations), key=lambda annotation: annotation.rank)
        spans = place_spans(text, best.spans, self.file.repairs)
        if len(annotations) > 1:
            self.file.repairs["tasks with several annotations, read as the ground truth or else the latest"] += 1
            other = next((other for other in annotations if _marks(other) != _marks(best)), None)
            if other is not None:
                self.file.conflicts.append(self._conflict(record, text, best, other))
        return spans

    def _conflict(self, record: Record, text: str, best: Annotation, other: Annotation) -> dict[str, Any]:
        """Describe the first span that only one of two annotations has, as `inspect` lists it."""
        start, end, _ = min(_marks(best) ^ _marks(other))

        def place(annotation: Annotation) -> str:
            name = "an annotation" if annotation.id is None else f"annotation {annotation.id}"
            return f"{self.file.source.name}:{record.line}, {name} of {record.name or 'this task'}"

        def label(annotation: Annotation) -> str:
            return next((span.type for span in annotation.spans if span[:2] == (start, end)), "no span")

        saved = (span.text for span in (*best.spans, *other.spans) if span[:2] == (start, end))
        counted = {"token": next(saved) or text[start:end], "first_place": place(best), "first_label": label(best)}
        return {**counted, "place": place(other), "label": label(other)}


def _marks(annotation: Annotation) -> set[tuple[int, int, str]]:
    return {span[:3] for span in annotation.spans}


def _fits(text: str, spans: list[Exported]) -> bool:
    try:
        place_spans(text, spans, Counter())
    except StreamtagError:
        return False
    return True


def _are_words_of(tokens: Any, text: str) -> bool:
    is_words = isinstance(tokens, list) and all(isinstance(token, str) and token.strip() for token in tokens)
    return is_words and " ".join(tokens) == text and not re.search(r"[\t\n\r]", text)
