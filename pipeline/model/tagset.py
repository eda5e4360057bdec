"""The labels of a model, their states in its lattice, and the sequences of them that it may answer with."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from pipeline.corpus.schemes import split_label
from pipeline.errors import require
from pipeline.features import KeyIndex, Words
from pipeline.lattice import Lattice
from pipeline.model.labels import Labelling, LabelSet, as_scores
from pipeline.model.states import States

Pins = Sequence[Labelling] | None


class Gold(NamedTuple):
    """What is known of each token's state: a value of 0 or more is the state itself.

    In every case `agrees[value]` is 0 for the states that the token may have, and -inf for the others.
    """

    values: np.ndarray  # (tokens,)
    agrees: np.ndarray  # (values, states)
    states: States


class Tagset:
    """Never changed. A rule about a tag that is not among the labels yet is passed over."""

    def __init__(
        self,
        labels: LabelSet,
        mark_ends: bool = False,
        allowed_tags: Mapping[str, Sequence[str]] | None = None,
        forbidden_pairs: Sequence[Sequence[str]] | None = None,
    ) -> None:
        self.labels = labels
        self.states = States(labels, mark_ends=mark_ends)
        self._settings = mark_ends, allowed_tags, forbidden_pairs
        self.follows = self.states.follows + self._pair_scores(forbidden_pairs or ())
        self._lexicon, self._lexicon_scores = self._word_scores(allowed_tags or {})

    def with_labels(self, labels: LabelSet) -> "Tagset":
        return self if labels is self.labels else Tagset(labels, *self._settings)

    def encode(
        self, labellings: Sequence[Labelling], starts: np.ndarray, marks: Sequence[Collection[str] | None]
    ) -> Gold:
        """`marks` has the types that each sentence marks, or None for all. Its O may hide any other type."""
        states = self.states
        values = states.gold(self.labels.encode(labellings, starts), starts)
        partial = [types for types in dict.fromkeys(marks) if types is not None and set(self.labels.types) - {*types}]
        if not partial:
            return Gold(values, states.agrees, states)
        is_outside = values == states.ids["O"]
        for i, types in enumerate(partial):
            is_affected = np.repeat([own == types for own in marks], np.diff(starts))
            values[is_outside & is_affected] = len(states) + i - (len(states.agrees) + len(partial))
        possible = [[state == "O" or split_label(state)[1] not in types for state in states] for types in partial]
        return Gold(values, np.insert(states.agrees, len(states), as_scores(np.array(possible)), axis=0), states)

    def decode(self, paths: np.ndarray, starts: np.ndarray) -> list[list[str]]:
        return self.labels.decode(self.states.label_of.take(paths), starts)

    def restrict(self, lattice: Lattice, words: Words, pins: Pins) -> None:
        """Forbid illegal sequences, what the user's rules forbid, and whatever contradicts the pins."""
        emissions = lattice.emissions[:, : lattice.n_labels]
        self.states.restrict_ends(emissions, words.starts)
        lattice.transitions[..., : lattice.n_labels] += self.follows
        if len(self._lexicon):
            emissions += self._lexicon_scores[self._lexicon.find(words.attribute("spelling"))]
        if pins is not None:
            pinned = list(chain.from_iterable(pins))
            unknown = set(pinned) - self.labels.ids.keys()
            require(not unknown, f"cannot pin {min(map(repr, unknown), default='')}: the model has no such label")
            ids = np.array([self.labels.ids[label] for label in pinned])
            emissions += self.states.agrees[self.states.any_state(ids)]

    def _pair_scores(self, forbidden_pairs: Sequence[Sequence[str]]) -> np.ndarray:
        ids, label_of = self.labels.ids, self.states.label_of
        permitted = np.ones((len(self.labels), len(self.labels)), bool)
        for previous, label in forbidden_pairs:
            if previous in ids and label in ids:
                permitted[ids[previous], ids[label]] = False
        return as_scores(permitted[np.ix_(label_of, label_of)])

    def _word_scores(self, allowed_tags: Mapping[str, Sequence[str]]) -> tuple[KeyIndex, np.ndarray]:
        """Return the restricted words, and scores for each one's states after a row for all other words."""
        ids = self.labels.ids
        known = {word: [ids[tag] for tag in tags if tag in ids] for word, tags in allowed_tags.items()}
        known = {word: own for word, own in known.items() if own}
        lexicon = KeyIndex()
        permitted = np.zeros((len(known) + 1, len(self.labels)), bool)
        permitted[0] = True
        if known:
            rows = lexicon.add(Words([list(known)]).attribute("spelling"))
            permitted[np.repeat(rows, [*map(len, known.values())]), [*chain(*known.values())]] = True
        return lexicon, as_scores(permitted[:, self.states.label_of])
