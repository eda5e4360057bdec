"""Linear taggers over hashed features."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from pipeline.errors import require
from pipeline.features import KeyIndex, Words
from pipeline.lattice import Lattice
from pipeline.learners.lesson import Lesson
from pipeline.learners.lexicon import read_entries
from pipeline.learners.linear.featuriser import Featuriser, word_transition_keys
from pipeline.learners.linear.problem import Features, Problem, chain_keys, pose
from pipeline.learners.linear.solvers import descend, minimise
from pipeline.learners.storage import State
from pipeline.learners.table import Table
from pipeline.learners.tagger import RehearsingTagger

MAX_SECOND_ORDER_STATES = 100
NEGLIGIBLE = 0.025  # of the rate. Four weights in five are smaller; dropping them costs no score and shrinks the file


@dataclass(kw_only=True, eq=False, repr=False)
class LinearTagger(RehearsingTagger):
    """A tagger whose scores are sums of feature weights.

    Parameters
    ----------
    epochs
        Passes over each batch.
    rate
        AdaGrad's learning rate.
    margin
        The head start that every wrong label gets in training.
    gazetteers
        Named lists of phrases to use as features, each a list or a file with a phrase on each line.
    max_megabytes
        The most memory for weights. Past it, the least used features are dropped.
    """

    uses_columns: ClassVar[bool] = True
    marks_ends: ClassVar[bool] = True
    best_path_only: ClassVar[bool] = False
    variety: ClassVar[int] = 4

    replay: float = 1.0
    epochs: int = 6
    rate: float = 0.4
    margin: float = 6.0
    gazetteers: Mapping[str, Path | list[str]] | None = None
    max_megabytes: float = 256.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.epochs >= 1, "epochs must be at least 1")
        for option in ("rate", "max_megabytes"):
            require(0 < getattr(self, option) < math.inf, f"{option} must be above 0")
        require(0 <= self.margin < math.inf, "margin cannot be negative")
        entries = {name: read_entries(source) for name, source in (self.gazetteers or {}).items()}
        self.gazetteers = entries or None
        self.table, self._featuriser = Table(self.max_megabytes), Featuriser(self.columns, entries)

    def transition_weights(self) -> np.ndarray | None:
        rows = self.table.index.find(self._chain_keys()[0, :, :1])
        if not rows.size:
            return None
        return self.states.transitions_by_label(self.table.weights[rows[:, 0], : len(self.states)])

    def strongest_features(self, n: int = 5) -> dict[str, list[tuple[str, float]]]:
        """Features are hashes, so only those that occur in remembered sentences can be named."""
        remembered = self.rehearsal.draw(len(self.rehearsal), np.random.default_rng(0)).sentences
        if not remembered:
            return {}
        weights = self.states.by_label(self.table.weights[1 : len(self.table) + 1, : len(self.states)], np.maximum)
        n_candidates = min(len(weights), 4 * n + 3 * len(self.states))  # some will have no name
        candidates = np.argpartition(-weights, n_candidates - 1, axis=0)[:n_candidates].T
        names = self._featuriser.names(Words(remembered), self.table.index.keys[candidates.reshape(-1)])
        strongest = {}
        for i, label in enumerate(self.labels):
            own = zip(names[i * n_candidates :], weights[candidates[i], i].tolist(), strict=False)
            named = [(name, weight) for name, weight in own if name and weight > 0]
            strongest[label] = sorted(named, key=lambda feature: -feature[1])[:n]
        return strongest

    def _grow(self) -> None:
        self.table.widen(len(self.states))

    def _fit(self, lesson: Lesson) -> None:
        """Train a copy of just the rows that this lesson uses, so that the model's size costs nothing."""
        words, index = lesson.words, KeyIndex(room=6 * len(lesson.words))
        rows = self._featuriser.rows(words, index)
        features = Features(np.arange(0, rows.size + 1, rows.shape[1]), rows.reshape(-1))
        word_keys = self._word_keys(words)
        word_rows = None if word_keys is None else index.add(word_keys)[words.types]
        chain_rows = index.add(self._chain_keys())
        problem = pose(self.states, words.starts, lesson.gold, features, chain_rows, word_rows, self.margin)
        weights, usage = self.table.fetch(index.keys)
        before = usage.copy()
        self._solve(problem, weights, usage, lesson)
        self.table.store(index.keys, weights, usage * (usage != before))  # only the rows that moved

    def _solve(self, problem: Problem, weights: np.ndarray, usage: np.ndarray, lesson: Lesson) -> None:
        orders = [lesson.epoch() for _ in range(self.epochs)]
        lesson.losses = descend(
            problem,
            weights,
            usage,
            orders,
            self.rate,
            best_path_only=self.best_path_only,
            least_weight=self.rate * NEGLIGIBLE,
        )
        lesson.rates = [self.rate] * self.epochs

    def _scores(self, words: Words) -> Lattice:
        weights, find = self.table.weights, self.table.index.find
        transitions = weights[find(self._chain_keys())].sum(axis=2)[None]
        if (word_keys := self._word_keys(words)) is not None:
            transitions = transitions + weights[find(word_keys)[words.types]][:, None]
        transitions[..., len(self.states) :] = -np.inf
        return Lattice(self._featuriser.emissions(words, self.table), transitions, words.starts)

    def _temperature(self) -> float:
        """A margin stretches the scores. These factors minimise the log loss on dev data."""
        return 1 + self.margin * (0.28 if self.labels.has_spans else 0.1)

    def _chain_keys(self) -> np.ndarray:
        return chain_keys(len(self.states), 1)

    def _word_keys(self, words: Words) -> np.ndarray | None:
        return None

    def _dump(self, *, for_tagging: bool) -> State:
        return self.table.dump(with_usage=not for_tagging)

    def _restore(self, state: State) -> None:
        self.table = Table.restored(state, len(self.states), self.max_megabytes)


@dataclass(kw_only=True, eq=False, repr=False)
class CRFTagger(LinearTagger):
    """A linear-chain conditional random field.

    Parameters
    ----------
    order
        2 scores each label against the two before it.
    word_transitions
        Adds features that join the previous label, the label and the word.
    solver
        "adagrad", or "lbfgs", which takes `l2` and `max_iterations` in place of `epochs` and `rate`.
    l2
        The penalty on the squared distance from the weights before the update, which start at zero.
    max_iterations
        The most L-BFGS iterations in an update.

    Examples
    --------
    >>> tagger = CRFTagger()
    >>> tagger.learn_one(["visit", "Port", "Zorvia"], ["O", "B-LOC", "I-LOC"])
    >>> tagger.predict_one(["visit", "Port", "Quib"])
    ['O', 'B-LOC', 'I-LOC']
    """

    name: ClassVar[str] = "crf"

    order: int = 1
    word_transitions: bool = False
    solver: Literal["adagrad", "lbfgs"] = "adagrad"
    l2: float = 1.0
    max_iterations: int = 100

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.order in (1, 2), "order must be 1 or 2")
        require(self.solver in ("adagrad", "lbfgs"), "solver must be adagrad or lbfgs")
        require(0 <= self.l2 < math.inf, "l2 cannot be negative")
        require(self.max_iterations >= 1, "max_iterations must be at least 1")

    def _solve(self, problem: Problem, weights: np.ndarray, usage: np.ndarray, lesson: Lesson) -> None:
        if self.solver == "lbfgs":
            lesson.losses = minimise(problem, weights, usage, lesson.epoch(), self.l2, self.max_iterations)
        else:
            super()._solve(problem, weights, usage, lesson)

    def _chain_keys(self) -> np.ndarray:
        fits = self.order == 1 or len(self.states) <= MAX_SECOND_ORDER_STATES
        require(fits, f"order 2 takes at most {MAX_SECOND_ORDER_STATES} tags, or a quarter as many span types")
        return chain_keys(len(self.states), self.order)

    def _word_keys(self, words: Words) -> np.ndarray | None:
        return word_transition_keys(words, len(self.states)) if self.word_transitions else None

    def _pairs_per_token(self, *, counted: bool) -> int:
        return len(self.states) ** (self.order + 1) if counted or self.word_transitions else 0


@dataclass(kw_only=True, eq=False, repr=False)
class PerceptronTagger(LinearTagger):
    """An averaged structured perceptron: it learns from its best path alone, when that fails to clear the margin."""

    name: ClassVar[str] = "perceptron"
    best_path_only: ClassVar[bool] = True


@dataclass(kw_only=True, eq=False, repr=False)
class MaxEntTagger(LinearTagger):
    """Logistic regression at each token. It learns no transitions, but still answers with a legal sequence."""

    name: ClassVar[str] = "maxent"

    def _chain_keys(self) -> np.ndarray:
        return chain_keys(len(self.states), 0)
