"""Character spans as doccano, Label Studio and spaCy export them."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from pipeline.corpus.sentence import Span, quote
from pipeline.corpus.text import tokenise
from pipeline.errors import StreamtagError, require

SPAN_KEYS = ("label", "labels", "entities", "spans", "ents", "annotations")
NOT_TEXT = re.compile(r"[\0\ud800-\udfff]")

_OFFSET = re.compile(r"\d{1,12}(\.0)?")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


class Exported(NamedTuple):
    """A span in the exporting tool's own units, with the text that it covered there, if that was saved."""

    start: int
    end: int
    type: str
    text: str | None


def span_keys(record: dict[str, Any], *, only_filled: bool = False) -> list[str]:
    """Return the keys of a record's lists of spans. Label Studio's short export names its list as the project does."""
    lists = {key: value for key, value in record.items() if isinstance(value, list)}
    if only_filled:
        lists = {key: value for key, value in lists.items() if value and isinstance(value[0], list | dict)}
    named = [key for key in SPAN_KEYS if key in lists]
    firsts = {key: value[0] for key, value in lists.items() if value}
    return named or [key for key, first in firsts.items() if isinstance(first, dict) and "labels" in first]


def exported_spans(items: Any) -> list[Exported]:
    if not isinstance(items, list):
        raise StreamtagError(f"expected a list of spans but found {quote(items)}")
    return [span for item in items for span in _exported(item)]


def _exported(item: Any) -> list[Exported]:
    match item:
        case (
            [start, end, types]
            | {"start": start, "end": end, "labels": types}
            | {"start": start, "end": end, "label": types}
            | {"start": start, "end": end, "type": types}
            | {"start_offset": start, "end_offset": end, "label": types}
        ) if all(_OFFSET.fullmatch(str(offset)) for offset in (start, end)):
            text = item.get("text") if isinstance(item, dict) else None
            text = text if isinstance(text, str) else None
            types = types if types and isinstance(types, list) else [types]
            return [Exported(int(float(start)), int(float(end)), _type(type), text) for type in types]
    raise StreamtagError(f"expected a span with a start, an end and a label, but found {quote(item)}")


def _type(label: Any) -> str:
    if not isinstance(label, str) or not label.strip():
        raise StreamtagError(f"a span's label is {quote(label)}, where a name was expected")
    if label.isdigit():
        problem = f"a span's label is {quote(label)}, where a name was expected"
        raise StreamtagError(f"{problem}; if these are doccano's label ids, export as JSONL (Text-Labels) instead")
    if NOT_TEXT.search(label):
        raise StreamtagError(f"the label {quote(label)} holds a broken character")
    return " ".join(label.split())


def span_values(results: Any) -> list[Any]:
    require(
        isinstance(results, list) and all(isinstance(result, dict) for result in results),
        f"expected a list of results but found {quote(results)}",
    )
    return [result.get("value") for result in results if _marks_span(result)]


def _marks_span(result: dict[str, Any]) -> bool:
    """Choices, comments and relations are passed over. Anything like a span is read, or else refused."""
    value = result.get("value")
    keys = value if isinstance(value, dict) else {}
    is_like_span = any(key.endswith("labels") for key in keys) or {"start", "taxonomy"} <= keys.keys()
    return is_like_span or result.get("type") == "labels"


def label_studio_spans(text: str, results: Any) -> list[Span]:
    """Return the spans of one Label Studio annotation's `result`, as characters of `text`."""
    return place_spans(text, exported_spans(span_values(results)), Counter())


def place_spans(text: str, exported: list[Exported], repairs: Counter[str]) -> list[Span]:
    """Return spans as offsets into `text`, by the way of counting under which they cover what they should.

    Where a tool did not save what they covered, the best way is the one that cuts no token.
    """
    readings = list(_readings(text, exported))
    sound = [(repair, spans) for repair, spans in readings if not _fault(text, spans, exported)]
    if not sound:
        raise StreamtagError(_fault(text, readings[0][1], exported))
    repair, spans = sound[0]
    if any(other != spans for _, other in sound):
        saved = [span.text for span in exported]
        sound = [pair for pair in sound if [text[a:b] for a, b, _ in pair[1]] == saved] or sound
        starts, ends = map(set, zip(*tokenise(text)[1] or [(0, 0)], strict=True))
        whole = (pair for pair in sound if all(s.start in starts and s.end in ends for s in pair[1]))
        repair, spans = next(whole, sound[0])
    if repair:
        repairs[f"texts whose offsets count {repair}, converted"] += 1
    return spans


def _readings(text: str, exported: list[Exported]) -> Iterator[tuple[str, list[Span]]]:
    """Yield the spans as they are if offsets count code points, and under each other way of counting."""
    emoji = [(found.start(), 1) for found in _ASTRAL.finditer(text)]
    line_ends = [(found.start() + 1, -1) for found in re.finditer("\r\n", text)]
    ways = {"": [], "UTF-16 units": emoji, "CRLF as one": line_ends}
    if emoji and line_ends:
        ways["UTF-16 units and CRLF as one"] = sorted(emoji + line_ends)
    for name, steps in ways.items():
        # After each step, the tool's offsets run `ahead` of ours; `theirs` is the last offset before that.
        theirs, ahead = [], [0]
        for position, step in steps:
            theirs.append(position + ahead[-1] + min(step, 0))
            ahead.append(ahead[-1] + step)
        if steps or not name:
            placed = [[offset - ahead[bisect_left(theirs, offset)] for offset in span[:2]] for span in exported]
            yield name, [Span(a, b, span.type) for (a, b), span in zip(placed, exported, strict=True)]


def _fault(text: str, spans: list[Span], exported: list[Exported]) -> str:
    for (start, end, _), original in zip(spans, exported, strict=True):
        place = f"the span {original.start} to {original.end}"
        if not start <= end <= len(text):
            return f"{place} does not lie within its text of {len(text)} characters"
        if original.text is not None and _bare(text[start:end]) != _bare(original.text):
            return f"{place} covers {quote(text[start:end])}, but was saved as {quote(original.text)}"
    return ""


def _bare(text: str) -> list[str]:
    # Label Studio saves a line break inside a span as a backslash and an n.
    return text.replace("\\n", " ").split()
