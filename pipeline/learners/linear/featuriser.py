"""What the linear taggers see of a sentence: its words, its extra columns and the user's gazetteers."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pipeline.corpus.sentence import columns_of
from pipeline.features import KeyIndex, Templates, Words, join_keys
from pipeline.learners.lexicon import Gazetteer
from pipeline.learners.table import Table

# Chosen by cross-validation on training and dev data of five corpora in four languages.
WORD_TEMPLATES = Templates(
    [
        *("", "spelling", "form", "shape"),
        *(f"prefix{n}" for n in range(1, 7)),
        *(f"suffix{n}" for n in range(1, 6)),
        "|".join(f"infix{n}" for n in range(1, 6)),
        *(f"{name}@{offset}" for offset in (-1, 1) for name in ("form", "shape", "prefix4", "suffix3")),
        *("form@-2", "form@2", "prefix4@-2|prefix4@-3", "prefix4@2|prefix4@3"),
        *("shape@-1 shape shape@1", "prefix4@-1 prefix4", "prefix4 prefix4@1"),
        *("form@-2 form@-1", "form@-1 form", "form form@1", "form@1 form@2", "form@-1 form@1"),
    ]
)
_COLUMN = (
    "spelling@-2",
    "spelling@-1",
    "spelling",
    "spelling@1",
    "spelling@2",
    "spelling@-1 spelling",
    "spelling spelling@1",
)
_GAZETTEER = ("spelling@-1", "spelling", "spelling@1", "spelling spelling@1")


class Featuriser:
    def __init__(self, n_columns: int, gazetteers: Mapping[str, Sequence[str]]) -> None:
        self._columns = [Templates(_COLUMN, f"column{c + 1}") for c in range(n_columns)]
        self._gazetteers = [
            (Templates(_GAZETTEER, f"in {name}"), Gazetteer(entries)) for name, entries in gazetteers.items()
        ]

    def rows(self, words: Words, index: KeyIndex) -> np.ndarray:
        """Return each token's (tokens, templates) rows, adding new features to the index."""
        layers = [templates.keys(layer).by_token(index.add) for templates, layer in self._layers(words)]
        return np.hstack(layers) if layers[1:] else layers[0]

    def emissions(self, words: Words, table: Table) -> np.ndarray:
        """Return padded (tokens, width) scores."""
        return table.sums([templates.keys(layer) for templates, layer in self._layers(words)], padding=-np.inf)

    def names(self, words: Words, keys: np.ndarray) -> list[str | None]:
        """Name each feature by an occurrence in `words`. A hash that has none cannot be named."""
        wanted, names = KeyIndex(keys), dict[int, str]()
        for templates, layer in self._layers(words):
            found = templates.keys(layer).by_token(wanted.find)
            places = np.flatnonzero(found)
            rows, firsts = np.unique(found.flat[places], return_index=True)
            for row, place in zip(rows.tolist(), places[firsts].tolist(), strict=True):
                t, column = divmod(place, found.shape[1])
                i = int(np.searchsorted(words.starts, t, "right")) - 1
                names[row] = templates.describe(templates.names[column], layer.sentences[i], t - words.starts[i])
        return [names.get(row) for row in wanted.find(keys).tolist()]

    def _layers(self, words: Words) -> Iterator[tuple[Templates, Words]]:
        yield WORD_TEMPLATES, words
        for c, templates in enumerate(self._columns):
            yield templates, Words([columns_of(tokens)[c] for tokens in words.sentences])
        for templates, gazetteer in self._gazetteers:
            yield templates, Words(gazetteer.marks(words))


def word_transition_keys(words: Words, n_labels: int) -> np.ndarray:
    """Return a (types, previous label) key for what each word makes of the label before it."""
    return join_keys(words.type_attribute("form")[:, None], np.arange(n_labels))
