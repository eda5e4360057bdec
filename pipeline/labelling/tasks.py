"""Pre-labelled sentences as the tasks that Label Studio and doccano import."""

import json
from collections.abc import Iterable
from typing import IO, Any

from pipeline.corpus import Sentence, Span
from pipeline.corpus.offsets import text_and_offsets, to_utf16
from pipeline.labelling.regions import regions_of


def label_studio_result(text: str, region: Span, control: str, target: str) -> dict[str, Any]:
    """Label Studio counts code points, as Python does."""
    start, end, label = region
    value = {"start": start, "end": end, "text": text[start:end], "labels": [label]}
    return {"from_name": control, "to_name": target, "type": "labels", "value": value}


def _as_shown(sentence: Sentence) -> Sentence:
    """Tokens that a file gave are shown with spaces between them, so that each can be labelled by itself."""
    return sentence if sentence.is_cut_from_text else Sentence(sentence.tokens, sentence.labels)


def write_label_studio(sentences: Iterable[Sentence], out: IO[str], scheme: str) -> None:
    """Write tasks whose field names are those of Label Studio's own template for named entities."""
    tasks = []
    for sentence in map(_as_shown, sentences):
        text = text_and_offsets(sentence)[0]
        data: dict[str, Any] = {"text": text}
        if sentence.text is None:
            data["tokens"] = sentence.tokens  # so that the server learns the sentence as the pool has it
        regions = regions_of(sentence, sentence.labels or (), plain=scheme == "plain")
        result = [label_studio_result(text, region, "label", "text") for region in regions]
        tasks.append({"data": data, "predictions": [{"model_version": "streamtag", "result": result}]})
    out.write("[\n" + ",\n".join(json.dumps(task, ensure_ascii=False) for task in tasks) + "\n]\n")


def write_doccano(sentences: Iterable[Sentence], out: IO[str], scheme: str) -> None:
    """doccano hands offsets to JavaScript as they are, so they must count UTF-16 units."""
    for sentence in map(_as_shown, sentences):
        text = text_and_offsets(sentence)[0]
        regions = regions_of(sentence, sentence.labels or (), plain=scheme == "plain")
        labels = [[to_utf16(text, start), to_utf16(text, end), type] for start, end, type in regions]
        out.write(json.dumps({"text": text, "label": labels}, ensure_ascii=False) + "\n")


TASK_WRITERS = {"label-studio": write_label_studio, "doccano": write_doccano}
