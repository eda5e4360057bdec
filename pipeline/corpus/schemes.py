"""Between labels and spans."""

import re
from collections.abc import Collection, Iterable, Sequence

from pipeline.corpus.sentence import Span

# The prefixes of a span's only, first, inner and last token.
PREFIXES = {"IOB2": "BBII", "BIOES": "SBIE", "BILOU": "UBIL"}
SPAN_LABEL = re.compile(r"[BIESLU]-.+")


def split_label(label: str) -> tuple[str, str]:
    """Return a span label's prefix and type.

    >>> split_label("B-work-of-art"), split_label("I"), split_label("O")
    (('B', 'work-of-art'), ('I', ''), ('O', ''))
    """
    return label[:1], label[2:]


def join_label(prefix: str, type: str) -> str:
    return f"{prefix}-{type}" if type else prefix


def types_of(labels: Iterable[str | None]) -> list[str]:
    """Return the types of span that the labels mark, in order of appearance."""
    distinct = dict.fromkeys(labels)
    return list(dict.fromkeys(split_label(label)[1] for label in distinct if label and label != "O"))


def scheme_of(labels: Iterable[str]) -> str:
    """Return the span scheme that a set of labels is written in, or "plain" for tags such as POS."""
    marked = set(labels) - {"O"}
    if not all(label[:1] in "BIESLU" and label[1:2] in ("", "-") for label in marked):
        return "plain"
    prefixes = {label[:1] for label in marked}
    return next((scheme for scheme, known in PREFIXES.items() if prefixes <= set(known)), "plain")


def spans_of(labels: Sequence[str | None]) -> list[Span]:
    """Read spans as conlleval does: a label that cannot continue a span opens one."""
    spans: list[Span] = []
    is_open = False
    for i, label in enumerate(labels):
        if label is None or label == "O":
            is_open = False
            continue
        prefix, type = split_label(label)
        if is_open and prefix in "IEL" and spans[-1].type == type:
            spans[-1] = Span(spans[-1].start, i + 1, type)
        else:
            spans.append(Span(i, i + 1, type))
        is_open = prefix in "BI"
    return spans


def labels_of(spans: Iterable[Span], length: int, scheme: str = "IOB2") -> list[str]:
    only, first, inner, last = tuple(PREFIXES[scheme])
    labels = ["O"] * length
    for start, end, type in spans:
        prefixes = only if end - start == 1 else first + inner * (end - start - 2) + last
        labels[start:end] = [join_label(prefix, type) for prefix in prefixes]
    return labels


def in_scheme(labels: Sequence[str | None], scheme: str) -> list[str | None]:
    """Rewrite IOB2 labels in another scheme. Unknown labels stay unknown.

    >>> in_scheme(["B-X", "B-X", "I-X", "O"], "IOB1"), in_scheme(["B-X", "B-X", "I-X", None], "BIOES")
    (['I-X', 'B-X', 'I-X', 'O'], ['S-X', 'B-X', 'E-X', None])
    """
    rewritten: list[str | None] = []
    for before, label, after in zip(["O", *labels], labels, [*labels[1:], "O"], strict=False):
        if label is not None and label != "O":
            prefix, type = split_label(label)
            if scheme == "IOB1":
                # B- is kept wherever I- might be read as going on with the span before.
                prefix = prefix if before is None or (before != "O" and before[1:] == label[1:]) else "I"
            else:
                only, first, inner, last = tuple(PREFIXES[scheme])
                goes_on = after == join_label("I", type)
                prefix = (first if goes_on else only) if prefix == "B" else (inner if goes_on else last)
            label = join_label(prefix, type)
        rewritten.append(label)
    return rewritten


def are_span_labels(labels: Collection[str]) -> bool:
    """Return whether these labels of a model mark spans."""
    return "O" in labels and any(map(SPAN_LABEL.fullmatch, labels))
