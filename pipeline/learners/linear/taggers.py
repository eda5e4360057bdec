"""Linear taggers over hashed features."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pipeline.compiled.lanes import aligned_zeros
from pipeline.features import KeyIndex, Templates, Words, join_keys, key_of
from pipeline.lattice import Lattice, pad
from pipeline.learners.labels import as_scores
from pipeline.learners.lesson import Lesson
from pipeline.learners.linear.epoch import Problem
from pipeline.learners.linear.solvers import Descent, descend
from pipeline.learners.storage import State
from pipeline.learners.table import NO_VALUES, Table, add_bags
from pipeline.learners.tagger import RehearsingTagger

TEMPLATES = Templates(
    [
        *("word", "shape", "prefix1", "prefix2", "prefix3", "prefix4", "prefix5", "prefix6"),
        *("suffix1", "suffix2", "suffix3", "suffix4", "suffix5"),
        *(f"{name}@{offset}" for offset in (-1, 1) for name in ("word", "shape", "prefix4", "suffix3")),
        *("word@-2", "word@2", "word@-1 word", "word word@1"),
    ]
)


@dataclass(kw_only=True, eq=False, repr=False)
class CRFTagger(RehearsingTagger):
    """A linear-chain CRF."""

    name: ClassVar[str] = "crf"
    marks_ends: ClassVar[bool] = True

    epochs: int = 10
    rate: float = 0.2
    margin: float = 4.0
    dropout: float = 0.1
    max_megabytes: float = 256.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.table = Table(self.max_megabytes)

    def _grow(self) -> None:
        self.table.widen(len(self.states))

    def _chain_keys(self) -> np.ndarray:
        return join_keys(np.array([key_of("previous label")], np.uint64), np.arange(len(self.states)))[
            None, :, None
        ]

    def _fit(self, lesson: Lesson) -> None:
        n, bags = len(self.states), TEMPLATES.bags(lesson.words)
        index = KeyIndex(room=sum(bag.keys.size for bag in bags) // 2)
        rows = np.hstack(
            [index.add(k) if owners is None else index.add(k).take(owners, axis=0) for k, owners in bags]
        )
        wrong = self.states.agrees < 0
        problem = Problem(
            lesson.words.starts,
            lesson.gold,
            np.arange(0, rows.size + 1, rows.shape[1]),
            rows.reshape(-1),
            NO_VALUES,
            index.add(self._chain_keys()),
            np.zeros((0, n), np.int32),
            pad(self.states.follows, n),
            pad(np.stack([self.states.first, self.states.last]), n),
            pad(as_scores(wrong == 0), n),
            pad(self.margin * wrong, n),
        )
        weights, squares = self.table.fetch(index.keys)
        orders = [lesson.epoch() for _ in range(self.epochs)]
        lesson.losses = descend(
            problem, weights, squares, orders, Descent(self.rate, self.dropout), lesson.rng
        )
        lesson.rates = [self.rate] * self.epochs
        self.table.store(index.keys, weights, squares)

    def _scores(self, words: Words) -> Lattice:
        n, weights = len(self.states), self.table.weights
        emissions = aligned_zeros(len(words), weights.shape[1])
        for keys, owners in TEMPLATES.bags(words):
            sums = emissions if owners is None else aligned_zeros(len(keys), weights.shape[1])
            add_bags(weights, self.table.index.find(keys), sums)
            if owners is not None:
                add_bags(sums, owners[:, None], emissions)
        emissions[:, n:] = -np.inf
        return Lattice(emissions, self._transitions(), words.starts)

    def transition_weights(self) -> np.ndarray:
        return self.states.transitions_by_label(self._transitions())

    def _transitions(self) -> np.ndarray:
        return self.table.weights[
            self.table.index.find(self._chain_keys())[0, :, 0], : len(self.states)
        ].copy()

    def _dump(self, *, for_tagging: bool) -> State:
        return self.table.dump(with_usage=not for_tagging)

    def _restore(self, state: State) -> None:
        self.table = Table.restored(state, len(self.states), self.max_megabytes)
