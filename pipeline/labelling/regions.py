"""Labels as labelling tools see them: regions of a text. A plain tag is a region of one token."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from pipeline.corpus import Sentence, Span
from pipeline.corpus.offsets import label_characters, label_tokens, text_and_offsets
from pipeline.corpus.schemes import spans_of, split_label
from pipeline.corpus.text import Split, split_text


def regions_of(sentence: Sentence, labels: Sequence[str | None], *, plain: bool) -> list[Span]:
    """Return regions as characters of the sentence's own text.

    >>> regions_of(Sentence(["go", "home"]), ["VERB", None], plain=True)
    [Span(start=0, end=2, type='VERB')]
    """
    offsets = text_and_offsets(sentence)[1]
    spans = [Span(i, i + 1, label) for i, label in enumerate(labels) if label] if plain else spans_of(labels)
    return [Span(offsets[first][0], offsets[after - 1][1], type) for first, after, type in spans]


def sentences_of(
    text: str, regions: Sequence[Span], *, plain: bool, tokens: list[str] | None = None, split: Split = split_text
) -> list[Sentence]:
    """Return a text's labelled sentences. If it is `tokens` joined by spaces, it is not split afresh.

    Outside every region a token is O, or unknown if tags are plain.

    >>> sentences_of("go home", [Span(0, 2, "VERB")], plain=True)[0].labels
    ['VERB', None]
    """
    sentences = [label_tokens(tokens, regions, Counter())] if tokens else label_characters(text, regions, split=split)
    if plain:
        for sentence in sentences:
            sentence.labels = [split_label(str(label))[1] or None for label in sentence.labels or ()]
    return sentences


def labelled_characters(sentences: Sequence[Sentence]) -> list[tuple[str, str | None]]:
    """Return each character with an IOB2 label or a tag of its own, which says the same however the text was cut.

    >>> labelled_characters([Sentence(["in", "UK"], ["O", "B-LOC"])])
    [('i', 'O'), ('n', 'O'), ('U', 'B-LOC'), ('K', 'I-LOC')]
    """
    return [(character, label) for text, label in labelled_runs(sentences) for character in text]


def labelled_runs(sentences: Sequence[Sentence]) -> list[tuple[str, str | None]]:
    """Return the text without its spaces, cut wherever its characters' label changes.

    >>> labelled_runs([Sentence(["I", "am", "in", "UK"], ["O", "O", "O", "B-LOC"])])
    [('Iamin', 'O'), ('U', 'B-LOC'), ('K', 'I-LOC')]
    """
    runs = groupby(filter(itemgetter(0), _labelled_parts(sentences)), itemgetter(1))
    return [("".join(map(itemgetter(0), parts)), label) for label, parts in runs]


def _labelled_parts(sentences: Sequence[Sentence]) -> Iterator[tuple[str, str | None]]:
    for sentence in sentences:
        for token, label in zip(sentence.tokens, sentence.labels or (), strict=True):
            if label and label.startswith("B-"):
                yield token[:1], label
                yield token[1:], f"I{label[1:]}"
            else:
                yield token, label
