"""The labels of a model, their states in its lattice, and the sequences of them that it may answer with."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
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
    hidden: np.ndarray  # (kinds, states): the rows of `agrees` for an O that may hide some types
    states: States

    @property
    def agrees(self) -> np.ndarray:
        """(values, states). Its size is the square of the states, so large tag sets use `agreeing`."""
        of_states = self.states.agrees
        return np.insert(of_states, len(self.states), self.hidden, axis=0) if len(self.hidden) else of_states

    def agreeing(self, values: np.ndarray) -> np.ndarray:
        """Return `agrees[values]`."""
        rows = self.states.agreeing(values)
        kinds = values - self.states.least_gold + len(self.hidden)
        is_hidden = kinds < len(self.hidden)
        rows[is_hidden] = self.hidden[kinds[is_hidden]]
        return rows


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
        ids = labels.ids
        known_pairs = [(ids[a], ids[b]) for a, b in forbidden_pairs or () if a in ids and b in ids]
        self._forbidden = np.array([a * len(labels) + b for a, b in known_pairs], np.int64)
        self._lexicon, self._lexicon_labels = self._restricted_words(allowed_tags or {})

    @cached_property
    def follows(self) -> np.ndarray:
        """(previous state, state) scores: -inf where the scheme or the user forbids the pair, and else 0."""
        if not len(self._forbidden):
            return self.states.follows
        permitted = np.ones((len(self.labels), len(self.labels)), bool)
        permitted.flat[self._forbidden] = False
        return self.states.follows + as_scores(permitted[np.ix_(self.states.label_of, self.states.label_of)])

    @property
    def forbids_pairs(self) -> bool:
        return len(self._forbidden) > 0

    @property
    def has_lexicon(self) -> bool:
        return len(self._lexicon) > 0

    def is_forbidden(self, previous: np.ndarray, states: np.ndarray) -> np.ndarray:
        """Return whether the user forbids each pair of states. The arrays broadcast."""
        label_of = self.states.label_of
        return np.isin(label_of[previous] * len(self.labels) + label_of[states], self._forbidden)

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
            return Gold(values, np.zeros((0, len(states)), np.float32), states)
        is_outside = values == states.ids["O"]
        for i, types in enumerate(partial):
            is_affected = np.repeat([own == types for own in marks], np.diff(starts))
            values[is_outside & is_affected] = states.least_gold - len(partial) + i
        possible = [[state == "O" or split_label(state)[1] not in types for state in states] for types in partial]
        return Gold(values, as_scores(np.array(possible)), states)

    def decode(self, paths: np.ndarray, starts: np.ndarray) -> list[list[str]]:
        return self.labels.decode(self.states.label_of.take(paths), starts)

    def restrict(self, lattice: Lattice, words: Words, pins: Pins) -> None:
        """Forbid illegal sequences, what the user's rules forbid, and whatever contradicts the pins."""
        self.restrict_tokens(lattice.emissions[:, : lattice.n_labels], words, pins)
        lattice.transitions[..., : lattice.n_labels] += self.follows

    def restrict_tokens(self, emissions: np.ndarray, words: Words, pins: Pins) -> None:
        """Do to (tokens, states) scores all of `restrict` that does not concern pairs of states."""
        self.states.restrict_ends(emissions, words.starts)
        if self.has_lexicon:
            rows = self._lexicon.find(words.attribute("spelling"))
            permitted = np.unpackbits(self._lexicon_labels[rows], axis=1).view(bool)
            emissions += as_scores(permitted.take(self.states.label_of, axis=1))
        if pins is not None:
            pinned = list(chain.from_iterable(pins))
            unknown = set(pinned) - self.labels.ids.keys()
            require(not unknown, f"cannot pin {min(map(repr, unknown), default='')}: the model has no such label")
            ids = np.array([self.labels.ids[label] for label in pinned])
            emissions += self.states.agreeing(self.states.any_state(ids))

    def _restricted_words(self, allowed_tags: Mapping[str, Sequence[str]]) -> tuple[KeyIndex, np.ndarray]:
        """Return the restricted words, and a bit for each label of each, after a row for all other words."""
        ids = self.labels.ids
        known = {word: [ids[tag] for tag in tags if tag in ids] for word, tags in allowed_tags.items()}
        known = {word: own for word, own in known.items() if own}
        lexicon = KeyIndex()
        permitted = np.zeros((len(known) + 1, len(self.labels) // 8 + 1), np.uint8)
        permitted[0] = 255
        if known:
            rows = lexicon.add(Words([list(known)]).attribute("spelling"))
            rows, labels = np.repeat(rows, [*map(len, known.values())]), np.array([*chain(*known.values())])
            np.bitwise_or.at(permitted, (rows, labels // 8), (128 >> labels % 8).astype(np.uint8))
        return lexicon, permitted
