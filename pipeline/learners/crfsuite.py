"""The baseline that people use today: CRFsuite, on a window of language-independent features."""

import math
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from pipeline.corpus.sentence import columns_of
from pipeline.errors import require
from pipeline.features import Words
from pipeline.lattice import Lattice
from pipeline.learners.lesson import Lesson
from pipeline.learners.runs import known_runs
from pipeline.learners.storage import State
from pipeline.learners.table import Table, add_bags
from pipeline.learners.tagger import Tagger
from pipeline.learners.window import Features, window_features

N_NAMED = 20  # the strongest features of each label that keep their names; all others are only hashes
NEVER_MET = -20.0  # the bias of a label, such as I-X, that the label set has but training did not
NO_CAP = 2.0**20


class Weights(NamedTuple):
    table: Table
    transitions: np.ndarray
    strongest: dict[str, list[tuple[str, float]]]


@dataclass(kw_only=True, eq=False, repr=False)
class CRFsuiteTagger(Tagger):
    """CRFsuite trains the weights, once: it cannot continue.

    They are then used on the shared lattice, so that pins, legal sequences and the model file work as for
    any tagger, and so that CRFsuite's C code never has to parse a file from somebody else.

    Parameters
    ----------
    algorithm
        `lbfgs`, its most accurate trainer, or `pa` (passive-aggressive), its fastest good one.
    c1, c2
        The L1 and L2 penalties of `lbfgs`.
    max_iterations
        By default 100 for `lbfgs` and 10 for `pa`.
    """

    name: ClassVar[str] = "crfsuite"
    online: ClassVar[bool] = False
    uses_columns: ClassVar[bool] = True

    algorithm: Literal["lbfgs", "pa"] = "lbfgs"
    c1: float = 0.1
    c2: float = 0.1
    max_iterations: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.algorithm in ("lbfgs", "pa"), "algorithm must be lbfgs or pa")
        require(0 <= self.c1 < math.inf and 0 <= self.c2 < math.inf, "c1 and c2 cannot be negative")
        are_defaults = (self.c1, self.c2) == (CRFsuiteTagger.c1, CRFsuiteTagger.c2)
        require(self.algorithm == "lbfgs" or are_defaults, "c1 and c2 are for the lbfgs algorithm alone")
        require(self.max_iterations is None or self.max_iterations > 0, "max_iterations must be at least 1")

    def train(self, features: Iterable[Features], labels: Iterable[Sequence[str]]) -> tuple[bytes, list[float]]:
        """Run CRFsuite with this tagger's settings. Return its own model, and its loss at each iteration."""
        from sklearn_crfsuite import CRF

        is_lbfgs = self.algorithm == "lbfgs"
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, "model")
            crf = CRF(
                algorithm=self.algorithm,
                max_iterations=self.max_iterations or (100 if is_lbfgs else 10),
                all_possible_transitions=True,
                model_filename=str(model),
                **({"c1": self.c1, "c2": self.c2} if is_lbfgs else {}),
            ).fit(features, labels)
            return model.read_bytes(), [iteration["loss"] for iteration in crf.training_log_.iterations]

    def transition_weights(self) -> np.ndarray | None:
        return self._weights.transitions.copy() if self.labels else None

    def strongest_features(self, n: int = 5) -> dict[str, list[tuple[str, float]]]:
        named = self._weights.strongest if self.labels else {}
        return {label: [(name, weight) for name, weight in best[:n]] for label, best in named.items()}

    def _features(self, tokens: Sequence[str]) -> Features:
        return window_features(tokens, columns_of(tokens)[: self.columns])

    def _grow(self) -> None:
        """Labels come only once, before training."""

    def _fit(self, lesson: Lesson) -> None:
        runs, sentences = list(known_runs(lesson)), lesson.words.sentences
        features = (self._features(sentences[i])[place] for i, place, _ in runs)
        self._model, losses = self.train(features, (list(map(str, labels)) for _, _, labels in runs))
        lesson.losses += [loss / len(lesson.words) for loss in losses]

    @cached_property
    def _weights(self) -> Weights:
        """Read out on first use, which keeps this work of ours out of CRFsuite's training time."""
        dump, n = open_model(self._model).info(), len(self.labels)
        names = ["bias", *(name for name, _ in dump.state_features)]
        labels = np.array([int(label) for _, label in dump.state_features], int)
        values = np.array([*dump.state_features.values()])
        table, keys = Table(NO_CAP), _keys(names)
        table.widen(n)
        distinct, rows = np.unique(keys, return_inverse=True)
        weights, usage = table.fetch(distinct)
        weights[rows[0] + 1, :n] = [0 if str(i) in dump.labels else NEVER_MET for i in range(n)]
        weights[rows[1:] + 1, labels] = values
        table.store(distinct, weights, usage + 1)
        transitions = np.zeros((n, n), np.float32)
        for (previous, label), weight in dump.transitions.items():
            transitions[int(previous), int(label)] = weight
        order = np.argsort(-values, kind="stable")[: np.count_nonzero(values > 0)]
        strongest = {
            label: [(names[j + 1], float(values[j])) for j in order[labels[order] == i][:N_NAMED]]
            for i, label in enumerate(self.labels)
        }
        return Weights(table, transitions, strongest)

    def _scores(self, words: Words) -> Lattice:
        table = self._weights.table
        features = chain.from_iterable(map(self._features, words.sentences))
        rows = table.index.find(_keys(list(chain.from_iterable(features)))).reshape(len(words), -1)
        emissions = np.zeros((len(words), table.weights.shape[1]), np.float32)
        add_bags(table.weights, rows, emissions)
        emissions[:, len(self.labels) :] = -np.inf
        return Lattice(emissions, self._weights.transitions.copy(), words.starts)

    def _pairs_per_token(self, *, counted: bool) -> int:
        return super()._pairs_per_token(counted=counted) + 1_000  # a token's feature strings weigh as much

    def _dump(self, *, for_tagging: bool) -> State:
        table, transitions, strongest = self._weights
        return table.dump(with_usage=False) | {
            "transitions": transitions,
            "strongest": {} if for_tagging else strongest,
        }

    def _restore(self, state: State) -> None:
        n = len(self.labels)
        self._weights = Weights(
            Table.restored(state, n, NO_CAP), state["transitions"].reshape(n, n), state["strongest"]
        )


def open_model(model: bytes) -> Any:
    """Return CRFsuite's own tagger for a model from `CRFsuiteTagger.train`."""
    import pycrfsuite

    class Holding(pycrfsuite.Tagger):
        content = model  # CRFsuite reads the bytes in place, and keeps no reference to them

    tagger = Holding()
    tagger.open_inmemory(model)
    return tagger


def _keys(names: list[str]) -> np.ndarray:
    return Words([names]).attribute("spelling")
