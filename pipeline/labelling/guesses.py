"""The labels to offer an annotator: a model's best guess, with names from its gazetteers filled in.

A gazetteer is only a feature, so a model makes nothing of it until it has seen it at work. Until then, its matches
are offered as spans. Each list is judged by how its matches were labelled in the sentences that the model remembers.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from pipeline.corpus import Span
from pipeline.corpus.schemes import in_scheme, labels_of, spans_of
from pipeline.corpus.sentence import Sentences, identity
from pipeline.features import Words
from pipeline.learners import Tagger
from pipeline.learners.linear.gazetteer import Gazetteer
from pipeline.model import Labelling
from pipeline.model.prediction import Prediction
from pipeline.training.rehearsal import Example

JUDGED_SENTENCES = 200  # of the latest that the model remembers
# Before any evidence, a list counts as having been right three times in four.
PRIOR_RIGHT, PRIOR_MATCHES = 3, 4
LEAST_PRECISION = 0.5


class Guess(NamedTuple):
    """A label is None, with confidence 0, where there is nothing to go by. Spans are in IOB2."""

    labels: list[str | None]
    confidences: list[float]  # of each label
    spans: list[tuple[Span, float]]  # each with its confidence
    listed: list[Span]  # those of the spans that a name list filled in


class _NameList(NamedTuple):
    gazetteer: Gazetteer
    type: str
    precision: float
    met: set[str]  # its names in the judged sentences


def guesses(
    tagger: Tagger,
    sentences: Sentences,
    *,
    types: Collection[str] | None = None,
    pinned: Sequence[Labelling] | None = None,
) -> list[Guess]:
    """Return a guess for each sentence. Labels in `pinned` that are not None are kept, even ones new to the model.

    `types` are those of the project, if it has a fixed set: a list then fills in no other.
    """
    if not sentences:
        return []
    pins = pinned or [[None] * len(tokens) for tokens in sentences]
    found = _of_model(tagger, sentences, pinned)
    for i, span, precision in _listed_names(tagger, sentences, types):
        if not _is_pinned(span, pins[i]):
            found[i] = _with_name(found[i], span, precision)
    return found if pinned is None else list(map(_with_pins, found, pinned))


def _is_pinned(span: Span, pins: Labelling) -> bool:
    """Whether any of the span is pinned, or the next token is pinned to go on from it."""
    is_continued = any(pin and pin.startswith("I") for pin in pins[span.end : span.end + 1])
    return is_continued or any(pins[span.start : span.end])


def _of_model(tagger: Tagger, sentences: Sentences, pinned: Sequence[Labelling] | None) -> list[Guess]:
    if not tagger.labels:
        return [Guess([None] * len(tokens), [0.0] * len(tokens), [], []) for tokens in sentences]
    pins = None if pinned is None else [_as_learnt(labels, tagger) for labels in pinned]
    return [_as_guess(each, tagger) for each in tagger.predict_with_confidence(sentences, pinned=pins)]


def _as_learnt(pins: Labelling, tagger: Tagger) -> list[str | None]:
    """Rewrite pins in the model's own scheme, without those that it has no label for."""
    rewritten = in_scheme(pins, str(tagger.labels.scheme)) if tagger.labels.has_spans else pins
    return [label if label in tagger.labels.ids else None for label in rewritten]


def _as_guess(prediction: Prediction, tagger: Tagger) -> Guess:
    labels = prediction.labels
    if tagger.labels.has_spans:
        labels = labels_of(spans_of(labels), len(labels))
    return Guess([*labels], prediction.confidences, prediction.spans, [])


def _with_pins(guess: Guess, pins: Labelling) -> Guess:
    """Put back the pins that the model could not take. A span that one of them cuts into goes."""
    labels, confidences, spans = list(guess.labels), list(guess.confidences), []
    overruled = {i for i, pin in enumerate(pins) if pin and pin != labels[i]}
    for span, confidence in guess.spans:
        if overruled.isdisjoint(range(span.start, span.end)):
            spans.append((span, confidence))
        else:
            labels[span.start : span.end] = ["O"] * (span.end - span.start)
    for i, pin in enumerate(pins):
        if pin:
            labels[i], confidences[i] = pin, 1.0
    return Guess(labels, confidences, spans, guess.listed)


def _with_name(guess: Guess, name: Span, precision: float) -> Guess:
    """Fill in a listed name, unless a span that it overlaps is surer."""
    rivals = [(span, chance) for span, chance in guess.spans if span.start < name.end and name.start < span.end]
    if any(chance >= precision or span in guess.listed for span, chance in rivals):
        return guess
    labels, confidences = list(guess.labels), list(guess.confidences)
    for span, _ in rivals:
        labels[span.start : span.end] = ["O"] * (span.end - span.start)
        confidences[span.start : span.end] = [precision] * (span.end - span.start)
    labels[name.start : name.end] = labels_of([name], name.end)[name.start :]
    confidences[name.start : name.end] = [precision] * (name.end - name.start)
    spans = sorted([*(entry for entry in guess.spans if entry not in rivals), (name, precision)])
    return Guess(labels, confidences, spans, sorted([*guess.listed, name]))


def _listed_names(tagger: Tagger, sentences: Sentences, types: Collection[str] | None) -> list[tuple[int, Span, float]]:
    """Return the listed names that the model has not met, longest first, with their sentence and list's precision."""
    if not tagger.options.get("gazetteers") or tagger.labels.scheme == "plain":
        return []
    judged = [each for each in tagger.trainer.rehearsal.examples[-JUDGED_SENTENCES:] if each.labelled_by == "person"]
    is_all_judged = len(judged) >= tagger.sentences_seen
    words, unseen = Words(sentences), tagger.unseen(sentences)
    found = []
    for names in _name_lists(tagger, judged, types):
        for i, start, end in _matches(names.gazetteer, words):
            may_be_new = is_all_judged or any(unseen[i][start:end])
            if may_be_new and _wording(sentences[i][start:end]) not in names.met:
                found.append((i, Span(start, end, names.type), names.precision))
    return sorted(found, key=lambda entry: (entry[1].start - entry[1].end, -entry[2]))


def _name_lists(tagger: Tagger, judged: list[Example], types: Collection[str] | None) -> Iterator[_NameList]:
    """Yield the lists that are mostly right, each with the type that its names mostly have."""
    words = Words([example.tokens for example in judged])
    for name, entries in tagger.options["gazetteers"].items():
        gazetteer = _gazetteer(tuple(entries))
        given, met = _how_labelled(gazetteer, judged, words)
        n_matches = given.total() + PRIOR_MATCHES
        given[_type_named(name, tagger, types)] += PRIOR_RIGHT
        for type, n_right in given.items():
            if type is not None and n_right / n_matches > LEAST_PRECISION and (types is None or type in types):
                yield _NameList(gazetteer, type, n_right / n_matches, met)


def _how_labelled(gazetteer: Gazetteer, judged: list[Example], words: Words) -> tuple[Counter[str | None], set[str]]:
    """Count the types that a list's distinct names were given, with None for no such span. Return the names too."""
    given: set[tuple[str, str | None]] = set()
    for i, start, end in _matches(gazetteer, words):
        example = judged[i]
        if None not in example.labels[start:end]:
            type = next((span.type for span in spans_of(example.labels) if span[:2] == (start, end)), None)
            given.add((_wording(example.tokens[start:end]), type))
    return Counter(type for _, type in given), {name for name, _ in given}


def _type_named(name: str, tagger: Tagger, types: Collection[str] | None) -> str | None:
    """Return the type that a list is named after. A name in capitals may be a type that is yet to be labelled."""
    known = tagger.labels.types if types is None else types
    could_be_new = types is None and (name.isupper() or not known)
    return next((type for type in known if type.casefold() == name.casefold()), name if could_be_new else None)


def _matches(gazetteer: Gazetteer, words: Words) -> Iterator[tuple[int, int, int]]:
    for i, marks in enumerate(gazetteer.marks(words)):
        if "B" in marks:
            yield from ((i, start, end) for start, end, _ in spans_of(marks))


def _wording(tokens: Sequence[str]) -> str:
    return identity(tokens).casefold()


@lru_cache(maxsize=64)
def _gazetteer(entries: tuple[str, ...]) -> Gazetteer:
    return Gazetteer(entries)
