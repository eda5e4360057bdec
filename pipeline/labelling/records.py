"""A tagged sentence as JSON, the same from `streamtag tag` and from the server."""

from typing import TYPE_CHECKING, Any

from pipeline.corpus import Sentence
from pipeline.corpus.offsets import Offsets, text_and_offsets
from pipeline.corpus.sentence import columns_of

if TYPE_CHECKING:
    from pipeline.model import Prediction


def tagged_record(sentence: Sentence, prediction: "Prediction") -> dict[str, Any]:
    """Offsets count characters of the record's own `text`, which begins at `start` in the input."""
    text, offsets = text_and_offsets(sentence)
    record = {
        "text": text,
        "line": sentence.line,
        "start": sentence.start if sentence.is_cut_from_text else None,
        "tokens": sentence.tokens,
        "tags": prediction.labels,
        "offsets": offsets,
        "confidences": [round(chance * 1e4) / 1e4 for chance in prediction.confidences],
        "spans": span_records(text, offsets, prediction),
    }
    if columns := columns_of(sentence.tokens):
        record["columns"] = columns
    return record


def span_records(text: str, offsets: Offsets, prediction: "Prediction") -> list[dict[str, Any]]:
    spans = []
    for (first, after, type), chance in prediction.spans:
        start, end = offsets[first][0], offsets[after - 1][1]
        spans.append(
            {"start": start, "end": end, "label": type, "text": text[start:end], "confidence": round(chance, 4)}
        )
    return spans
