"""What a user knows in advance: lists of names, the tags that a word may take, and pairs that never occur."""

from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from pipeline.corpus.source import Source
from pipeline.corpus.text import tokenise
from pipeline.errors import error_at, require
from pipeline.features import KeyIndex, Words
from pipeline.learners.labels import LabelSet, as_scores
from pipeline.learners.states import States


def read_entries(source: Path | Sequence[str]) -> list[str]:
    """Return a gazetteer's entries, from a list or from a file with one on each line."""
    lines = Source(str(source)).lines() if isinstance(source, str | Path) else source
    return [line.strip() for line in lines if line.strip()]


def read_allowed_tags(source: Path | Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """Return the tags of each word, from a mapping or from a file whose lines are a word, a tab, and its tags."""
    if isinstance(source, Mapping):
        for word, tags in source.items():
            require(tags and not isinstance(tags, str), f"allowed_tags needs a list of tags for {word!r}")
        return {word: list(tags) for word, tags in source.items()}
    allowed: dict[str, list[str]] = {}
    for number, line in enumerate(Source(str(source)).lines(), 1):
        word, _, rest = line.strip().partition("\t" if "\t" in line else " ")
        if word and not rest.split():
            raise error_at(source, number, "expected a word and then the tags that it may take")
        if word:
            allowed.setdefault(word.strip(), []).extend(rest.split())
    return allowed


class Gazetteer:
    """Marks where the entries of a list occur, whatever their case, longest first."""

    def __init__(self, entries: Sequence[str]) -> None:
        phrases = [tokens for entry in entries for tokens in (entry.split(), tokenise(entry)[0]) if tokens]
        self._phrases: set[tuple[int, ...]] = set()
        self._openings: set[tuple[int, ...]] = set()
        if phrases:
            words = Words(phrases)
            for keys in np.split(words.attribute("word"), words.starts[1:-1]):
                phrase = tuple(keys.tolist())
                self._phrases.add(phrase)
                self._openings.update(phrase[:n] for n in range(1, len(phrase) + 1))

    def marks(self, words: Words) -> list[list[str]]:
        """Return B, I or O for each token of each sentence."""
        return [self._mark(tuple(keys.tolist())) for keys in np.split(words.attribute("word"), words.starts[1:-1])]

    def _mark(self, keys: tuple[int, ...]) -> list[str]:
        marks: list[str] = []
        while (start := len(marks)) < len(keys):
            longest, stop = 0, start + 1
            while stop <= len(keys) and keys[start:stop] in self._openings:
                longest = stop - start if keys[start:stop] in self._phrases else longest
                stop += 1
            marks += ["B", *"I" * (longest - 1)] if longest else ["O"]
        return marks


class Rules:
    """Hard constraints on tagging, as scores to add: the label set's own, and the user's.

    A tag that has not been learnt yet is passed over, and so is a word none of whose tags has.
    """

    def __init__(
        self,
        labels: LabelSet,
        states: States,
        allowed_tags: Mapping[str, Sequence[str]],
        forbidden_pairs: Sequence[Sequence[str]],
    ) -> None:
        forbidden = np.zeros((len(labels), len(labels)), bool)
        for previous, label in forbidden_pairs:
            if previous in labels.ids and label in labels.ids:
                forbidden[labels.ids[previous], labels.ids[label]] = True
        self.follows = states.follows + as_scores(~forbidden[np.ix_(states.label_of, states.label_of)])
        known = {word: [labels.ids[tag] for tag in tags if tag in labels.ids] for word, tags in allowed_tags.items()}
        known = {word: ids for word, ids in known.items() if ids}
        self._words = KeyIndex()
        if known:
            rows = self._words.add(Words([list(known)]).attribute("spelling"))
            permitted = np.zeros((len(self._words) + 1, len(labels)), bool)
            permitted[0] = True
            permitted[np.repeat(rows, [len(ids) for ids in known.values()]), [*chain(*known.values())]] = True
            self._scores = as_scores(permitted[:, states.label_of])

    def restrict(self, emissions: np.ndarray, words: Words) -> None:
        if len(self._words):
            emissions += self._scores[self._words.find(words.attribute("spelling"))]
