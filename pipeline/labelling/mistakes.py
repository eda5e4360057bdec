"""A tagger's errors on a corpus, each with its sentence and, for a linear model, the features that decided it."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from pipeline.corpus import Corpus, Sentence
from pipeline.corpus.schemes import in_scheme, labels_of
from pipeline.scoring.errors import Error, find_errors
from pipeline.scoring.scores import Mode

if TYPE_CHECKING:
    from pipeline.labelling.explanation import Contribution
    from pipeline.learners import Tagger

N_FEATURES = 5


class Mistake(NamedTuple):
    error: Error
    sentence: Sentence
    predicted: Sequence[str]  # the labels of the whole sentence
    features: Sequence["Contribution"] = ()

    @property
    def place(self) -> str:
        return self.sentence.place(self.error.start)

    def reasons(self) -> str:
        """Return the features that decided it, in words."""
        described = []
        for feature, position, weight in self.features:
            token = "" if position is None else f" at {self.sentence.tokens[position]}"
            described.append(f"{feature}{token} ({weight:+.1f})")
        return "; ".join(described)

    def as_dict(self) -> dict[str, Any]:
        error, sentence = self.error, self.sentence
        return {
            "kind": error.kind,
            "file": sentence.source,
            "line": sentence.line_of(error.start),
            "index": error.sentence,
            "start": error.start,
            "end": error.end,
            "tokens": sentence.tokens[error.start : error.end],
            "gold": [span._asdict() for span in error.gold],
            "predicted": [span._asdict() for span in error.predicted],
            "features": [term._asdict() for term in self.features],
            "sentence": sentence.tokens,
        }


def find_mistakes(corpus: Corpus, predicted: Sequence[Sequence[str]], mode: Mode) -> list[Mistake]:
    """Return the errors behind a score of this `mode`, sorted by kind."""
    errors = find_errors(corpus.labels, predicted, strict=mode == "strict", spans=mode != "tokens")
    return [Mistake(error, corpus[error.sentence], predicted[error.sentence]) for error in errors]


def explained(mistakes: list[Mistake], tagger: "Tagger") -> list[Mistake]:
    """Add the features that most favour the tagger's labels over the same ones with that error put right."""
    from pipeline.labelling.explanation import Choice, can_explain, contributions  # `score` needs no learner

    if tagger.model is None or not can_explain(tagger.model):
        return mistakes
    by_sentence: defaultdict[int, list[int]] = defaultdict(list)
    for i, mistake in enumerate(mistakes):
        by_sentence[mistake.error.sentence].append(i)

    def choice_of(own: list[int]) -> Choice:
        first = mistakes[own[0]]
        corrected = [_as_learnt(_corrected(mistakes[i], tagger), tagger) for i in own]
        return Choice(first.sentence.tokens, _as_learnt(first.predicted, tagger), corrected)

    found = list(mistakes)
    all_terms = contributions(tagger.model, map(choice_of, by_sentence.values()), N_FEATURES)
    for i, terms in zip(chain.from_iterable(by_sentence.values()), all_terms, strict=True):
        found[i] = mistakes[i]._replace(features=[term for term in terms if term.weight > 0])
    return found


def _corrected(mistake: Mistake, tagger: "Tagger") -> list[str]:
    """Return the predicted labels with this one error put right."""
    error, labels = mistake.error, list(mistake.predicted)
    if tagger.labels.has_spans:
        labels[error.start : error.end] = labels_of(error.gold, len(labels))[error.start : error.end]
    else:
        labels[error.start] = error.gold[0].type
    return labels


def _as_learnt(labels: Sequence[str], tagger: "Tagger") -> list[Any]:
    """Files are read as IOB2, but a model may have learnt another scheme."""
    scheme = tagger.labels.scheme
    return in_scheme(labels, scheme) if scheme and scheme not in ("plain", "IOB2") else list(labels)
