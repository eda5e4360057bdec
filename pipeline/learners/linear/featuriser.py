"""What the linear taggers see of a sentence: its words, their classes, its extra columns and the user's gazetteers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from pipeline.corpus.sentence import Sentences, columns_of
from pipeline.features import KeyIndex, Keys, Templates, Words
from pipeline.learners.linear.class_features import ClassFeatures
from pipeline.learners.linear.gazetteer import Gazetteer
from pipeline.model import State, Table
from pipeline.model.state import value_in
from pipeline.model.sums import Features
from pipeline.vectors.classes import WordClasses

# Chosen by cross-validation on training and dev data of five corpora in four languages.
# A model file holds the templates that it was trained with, so these are free to change.
TEMPLATES = {
    "words": [
        *("", "spelling", "form", "shape"),
        *(f"prefix{n}" for n in range(1, 7)),
        *(f"suffix{n}" for n in range(1, 6)),
        "|".join(f"infix{n}" for n in range(1, 6)),
        *(f"{name}@{offset}" for offset in (-1, 1) for name in ("form", "shape", "prefix4", "suffix3")),
        *("form@-2", "form@2", "prefix4@-2|prefix4@-3", "prefix4@2|prefix4@3"),
        *("shape@-1 shape shape@1", "prefix4@-1 prefix4", "prefix4 prefix4@1"),
        *("prefix3@-1 prefix3@1", "suffix2@-1 suffix2", "suffix2 suffix2@1"),
    ],
    "columns": [
        *(f"spelling{at}" for at in ("@-2", "@-1", "", "@1", "@2")),
        "spelling@-1 spelling",
        "spelling spelling@1",
    ],
    "gazetteers": ["spelling@-1", "spelling", "spelling@1", "spelling spelling@1"],
}


class Featuriser(ABC):
    @abstractmethod
    def features(self, words: Any, index: KeyIndex) -> Features:
        """Return each token's features as rows of the index, adding the new ones to it."""

    @abstractmethod
    def emissions(self, words: Any, table: Table, n_states: int) -> np.ndarray:
        """Return (tokens, width) scores, with -inf past the last state."""

    def names(self, sentences: Sentences, keys: np.ndarray) -> list[str | None]:
        """Name each feature by an occurrence in the sentences. A hash that has none cannot be named."""
        return [None] * len(keys)

    def state(self) -> State:
        return {}

    def restored(self, state: State) -> "Featuriser":
        return self


class WordFeaturiser(Featuriser):
    def __init__(
        self,
        n_columns: int,
        gazetteers: Mapping[str, Any],
        templates: dict[str, list[str]] | None = None,
        classes: WordClasses | None = None,
    ) -> None:
        self.n_columns, self.gazetteers, self.classes = n_columns, gazetteers, classes
        self._of_classes = ClassFeatures(classes) if classes else None
        self.templates = TEMPLATES if templates is None else templates
        self._of_words = Templates(self.templates["words"])
        self._of_columns = [Templates(self.templates["columns"], f"column{c + 1}") for c in range(n_columns)]
        self._of_gazetteers = [
            (Templates(self.templates["gazetteers"], f"in {name}"), Gazetteer(entries))
            for name, entries in gazetteers.items()
        ]

    def features(self, words: Words, index: KeyIndex) -> Features:
        layers = [keys.by_token(index.add) for keys in self._keys(words)]
        if self._of_classes:
            layers.append(self._of_classes.keys(words).by_token(index.add))
        return Features.of_rows(np.hstack(layers) if layers[1:] else layers[0])

    def emissions(self, words: Words, table: Table, n_states: int) -> np.ndarray:
        emissions = table.sums(self._keys(words), n_states)
        if self._of_classes:
            self._of_classes.add_to(emissions, words, table)
        return emissions

    def names(self, sentences: Sentences, keys: np.ndarray) -> list[str | None]:
        words, wanted = Words(sentences), KeyIndex(keys)
        names = self._of_classes.names(words, wanted) if self._of_classes else {}
        for templates, layer in self._layers(words):
            found = templates.keys(layer).by_token(wanted.find)
            places = np.flatnonzero(found)
            rows, firsts = np.unique(found.flat[places], return_index=True)
            for row, place in zip(rows.tolist(), places[firsts].tolist(), strict=True):
                t, column = divmod(place, found.shape[1])
                i = int(np.searchsorted(words.starts, t, "right")) - 1
                names[row] = templates.describe(templates.names[column], layer.sentences[i], t - words.starts[i])
        return [names.get(row) for row in wanted.find(keys).tolist()]

    def state(self) -> State:
        return {"templates": self.templates}

    def restored(self, state: State) -> "WordFeaturiser":
        templates = value_in(state, "templates", dict[str, list[str]])
        if templates == self.templates:
            return self
        return WordFeaturiser(self.n_columns, self.gazetteers, templates, self.classes)

    def _keys(self, words: Words) -> list[Keys]:
        return [templates.keys(layer) for templates, layer in self._layers(words)]

    def _layers(self, words: Words) -> Iterator[tuple[Templates, Words]]:
        yield self._of_words, words
        for c, templates in enumerate(self._of_columns):
            yield templates, Words([columns_of(tokens)[c] for tokens in words.sentences])
        for templates, gazetteer in self._of_gazetteers:
            yield templates, Words(gazetteer.marks(words))
