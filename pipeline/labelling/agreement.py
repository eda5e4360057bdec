"""How far two annotators agree, on the sentences that both have labelled."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pipeline.corpus import Corpus, Sentence
from pipeline.corpus.schemes import split_label
from pipeline.corpus.sentence import identity
from pipeline.scoring import Scores, score
from pipeline.scoring.errors import Error, find_errors

Labels = list[str | None]


@dataclass(frozen=True)
class Agreement:
    """In `scores` and `disagreements`, the first annotator is "gold" and the second "predicted".

    Neither is taken to be right: F1, accuracy and kappa are the same either way round.
    """

    first: Corpus  # the shared sentences, as each annotator has them
    second: Corpus
    scores: Scores
    disagreements: list[Error]  # `Error.sentence` is a place in `first` and in `second`

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa over the tokens' labels."""
        return cohens_kappa(self.scores.pairs)

    def kappa_of(self, type: str) -> float | None:
        """Cohen's kappa on whether a token is of this type, or has this plain tag."""
        firsts, seconds, shared = self._tokens_by_type
        both = shared[type]
        only_first, only_second = firsts[type] - both, seconds[type] - both
        neither = self._n_tokens - both - only_first - only_second
        return cohens_kappa({(1, 1): both, (1, 0): only_first, (0, 1): only_second, (0, 0): neither})

    @cached_property
    def _n_tokens(self) -> int:
        return sum(self.scores.pairs.values())

    @cached_property
    def _tokens_by_type(self) -> tuple[Counter[str | None], ...]:
        """Count the tokens that the first gave each type, that the second did, and that both did."""
        firsts, seconds, shared = (Counter[str | None]() for _ in range(3))
        for labels, count in self.scores.pairs.items():
            first, second = map(self._type_of, labels)
            firsts[first] += count
            seconds[second] += count
            if first == second:
                shared[first] += count
        return firsts, seconds, shared

    def _type_of(self, label: str) -> str | None:
        if self.scores.mode == "tokens":
            return label
        return None if label == "O" else split_label(label)[1]

    def as_dict(self) -> dict[str, Any]:
        """Return the figures, ready for JSON. They are None if nothing is shared."""
        scores = self.scores
        by_type = {
            type: {"f1": tally.f1, "kappa": self.kappa_of(type), "both": tally.correct}
            | {"first": tally.gold, "second": tally.predicted}
            for type, tally in scores.by_type.items()
        }
        return {
            "mode": scores.mode,
            "sentences": len(self.first),
            "tokens": scores.tokens,
            "f1": scores.f1 if any(scores.total) else None,
            "accuracy": scores.accuracy if scores.tokens else None,
            "kappa": self.kappa,
            "by_type": by_type,
            "n_disagreements": len(self.disagreements),
        }

    def describe(self, disagreement: Error) -> dict[str, Any]:
        """Return a disagreement, ready for JSON, with each annotator's spans and place."""
        start, end = disagreement.start, disagreement.end
        first, second = self.first[disagreement.sentence], self.second[disagreement.sentence]

        def side(sentence: Sentence, spans: list[Any]) -> dict[str, Any]:
            return {"file": sentence.source, "line": sentence.line_of(start), "spans": [s._asdict() for s in spans]}

        return {
            "start": start,
            "end": end,
            "tokens": first.tokens[start:end],
            "first": side(first, disagreement.gold),
            "second": side(second, disagreement.predicted),
            "sentence": first.tokens,
        }


def agreement(first: Iterable[Sentence], second: Iterable[Sentence], *, spans: bool | None = None) -> Agreement:
    """Compare the sentences that both have, in any order. A token that either left unknown counts for nothing.

    `spans` settles the task, which is otherwise read from the labels.

    >>> first = [Sentence(["Port", "Ostra"], ["B-LOC", "I-LOC"]), Sentence(["tea"], ["O"])]
    >>> second = [Sentence(["Oolu"], ["B-PER"]), Sentence(["Port", "Ostra"], ["B-LOC", "I-LOC"])]
    >>> found = agreement(first, second)
    >>> len(found.first), found.scores.f1, found.kappa
    (1, 1.0, 1.0)
    """
    firsts, seconds = Corpus(), Corpus()
    first_labels: list[Labels] = []
    second_labels: list[Labels] = []
    for one, other in _shared(first, second):
        ours, theirs = _where_known(one, other), _where_known(other, one)
        if any(ours):
            firsts.append(one)
            seconds.append(other)
            first_labels.append(ours)
            second_labels.append(theirs)
    scores = score(first_labels, second_labels, spans=spans)
    return Agreement(firsts, seconds, scores, find_errors(first_labels, second_labels, spans=spans))


def cohens_kappa(pairs: Mapping[Any, int]) -> float | None:
    """Return the agreement beyond chance, given how often each pair of labels was given.

    It is undefined if both annotators gave one and the same label throughout.
    """
    firsts: Counter[object] = Counter()
    seconds: Counter[object] = Counter()
    for (first, second), count in pairs.items():
        firsts[first] += count
        seconds[second] += count
    n = firsts.total()
    observed = n * sum(count for (first, second), count in pairs.items() if first == second)
    by_chance = sum(count * seconds[label] for label, count in firsts.items())
    return (observed - by_chance) / (n * n - by_chance) if by_chance < n * n else None


def _shared(first: Iterable[Sentence], second: Iterable[Sentence]) -> Iterator[tuple[Sentence, Sentence]]:
    """Pair the labelled sentences that have the same words. Repeats of a sentence are paired in their order."""
    waiting: defaultdict[str, deque[Sentence]] = defaultdict(deque)
    for sentence in filter(_is_labelled, second):
        waiting[identity(sentence.tokens)].append(sentence)
    for sentence in filter(_is_labelled, first):
        if partners := waiting.get(identity(sentence.tokens)):
            yield sentence, partners.popleft()


def _is_labelled(sentence: Sentence) -> bool:
    return any(sentence.labels or ())


def _where_known(sentence: Sentence, other: Sentence) -> Labels:
    """Return a sentence's labels, but for those that are unknown in the other."""
    pairs = zip(sentence.labels or (), other.labels or (), strict=True)
    return [None if theirs is None else ours for ours, theirs in pairs]
