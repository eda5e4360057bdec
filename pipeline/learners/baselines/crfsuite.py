"""The baseline that people use today: CRFsuite, on a window of language-independent features.

Its weights are used on the shared lattice, so that pins, legal sequences and the model file work as for any
tagger, and so that CRFsuite's C code never has to parse a file from somebody else.
"""

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from pipeline.corpus.sentence import Sentences, columns_of
from pipeline.errors import require
from pipeline.features import Words
from pipeline.lattice import Lattice
from pipeline.learners.baselines.runs import known_runs
from pipeline.learners.baselines.window import Window, window_features
from pipeline.learners.options import Options
from pipeline.learners.tagger import Tagger
from pipeline.model import Model, State, Table, Tagset
from pipeline.model.model import NamedFeatures
from pipeline.model.state import array_in, value_in
from pipeline.model.sums import Features
from pipeline.training import EncodedBatch, Learner, Trained

N_NAMED = 20  # the strongest features of each label that keep their names; all others are only hashes
NEVER_MET = -20.0  # the bias of a label, such as I-X, that the label set has but training did not
NO_CAP = 2.0**20


class CRFsuiteOptions(Options):
    algorithm: Literal["lbfgs", "pa"] = "lbfgs"  # its most accurate trainer, or its fastest good one
    c1: NonNegativeFloat = 0.1  # the L1 penalty of lbfgs
    c2: NonNegativeFloat = 0.1  # and its L2 penalty
    max_iterations: PositiveInt | None = None  # by default 100 for lbfgs and 10 for pa


class Weights(NamedTuple):
    table: Table
    transitions: np.ndarray
    strongest: NamedFeatures


@dataclass(frozen=True, eq=False)
class CRFsuiteModel(Model):
    n_columns: int
    source: bytes | Weights  # the bytes are CRFsuite's own model

    @cached_property
    def weights(self) -> Weights:
        """Read out on first use, which keeps this work of ours out of CRFsuite's training time."""
        return _read_weights(self.source, self.tagset.labels) if isinstance(self.source, bytes) else self.source

    def scores(self, words: Words) -> Lattice:
        table, transitions, _ = self.weights
        by_token = chain.from_iterable(_features(tokens, self.n_columns) for tokens in words.sentences)
        rows = table.index.find(_keys(list(chain.from_iterable(by_token)))).reshape(len(words), -1)
        emissions = Features.of_rows(rows).times(table.weights)
        emissions[:, len(transitions) :] = -np.inf
        return Lattice(emissions, transitions.copy(), words.starts)

    def state(self, *, for_tagging: bool) -> State:
        table, transitions, strongest = self.weights
        return table.state(for_tagging=True) | {
            "transitions": transitions,
            "strongest": {} if for_tagging else strongest,
        }

    def transition_weights(self) -> np.ndarray:
        return self.weights.transitions.copy()

    def strongest_features(self, n: int, sentences: Sentences) -> NamedFeatures:
        return {label: best[:n] for label, best in self.weights.strongest.items()}

    def floats_per_token(self, *, with_pairs: bool) -> int:
        return super().floats_per_token(with_pairs=with_pairs) + 1_000  # a token's feature strings weigh as much


@dataclass
class CRFsuiteLearner(Learner):
    options: CRFsuiteOptions

    def train(self, model: None, batch: EncodedBatch) -> Trained:
        runs, n_columns = list(known_runs(batch)), self.options.columns
        features = (_features(batch.words.sentences[i], n_columns)[place] for i, place, _ in runs)
        content, losses = run_crfsuite(self.options, features, (list(map(str, labels)) for _, _, labels in runs))
        per_token = [loss / len(batch.words) for loss in losses]
        return Trained(CRFsuiteModel(batch.tagset, 1.0, n_columns, content), losses=per_token)

    def restore(self, tagset: Tagset, state: State) -> CRFsuiteModel:
        n = len(tagset.labels)
        transitions = array_in(state, "transitions", np.float32, n, n)
        weights = Weights(Table.from_state(state, n, NO_CAP), transitions, value_in(state, "strongest", NamedFeatures))
        return CRFsuiteModel(tagset, 1.0, self.options.columns, weights)


class CRFsuiteTagger(Tagger):
    """CRFsuite trains the weights, once: it cannot continue."""

    name = "crfsuite"
    options_class = CRFsuiteOptions
    online = False

    def make_learner(self, options: CRFsuiteOptions) -> CRFsuiteLearner:
        default = CRFsuiteOptions()
        has_penalties = (options.c1, options.c2) != (default.c1, default.c2)
        require(options.algorithm == "lbfgs" or not has_penalties, "c1 and c2 are for the lbfgs algorithm alone")
        return CRFsuiteLearner(options)


def run_crfsuite(
    options: CRFsuiteOptions, features: Iterable[Window], labels: Iterable[Sequence[str]]
) -> tuple[bytes, list[float]]:
    """Return CRFsuite's own model, and its loss at each iteration."""
    from sklearn_crfsuite import CRF

    is_lbfgs = options.algorithm == "lbfgs"
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model")
        crf = CRF(
            algorithm=options.algorithm,
            max_iterations=options.max_iterations or (100 if is_lbfgs else 10),
            all_possible_transitions=True,
            model_filename=str(model),
            **({"c1": options.c1, "c2": options.c2} if is_lbfgs else {}),
        ).fit(features, labels)
        return model.read_bytes(), [iteration["loss"] for iteration in crf.training_log_.iterations]


def open_model(model: bytes) -> Any:
    """Return CRFsuite's own tagger for a model from `run_crfsuite`."""
    import pycrfsuite

    class Holding(pycrfsuite.Tagger):
        content = model  # CRFsuite reads the bytes in place, and keeps no reference to them

    tagger = Holding()
    tagger.open_inmemory(model)
    return tagger


def _read_weights(model: bytes, labels: Sequence[str]) -> Weights:
    dump, n = open_model(model).info(), len(labels)
    names = [name for name, _ in dump.state_features]
    ids = np.array([int(label) for _, label in dump.state_features], int)
    values = np.array([*dump.state_features.values()])
    distinct, places = np.unique(_keys(["bias", *names]), return_inverse=True)
    empty = Table(n, NO_CAP)
    rows = empty.fetch(distinct)
    rows.weights[places[0] + 1, :n] = [0 if str(i) in dump.labels else NEVER_MET for i in range(n)]
    rows.weights[places[1:] + 1, ids] = values
    transitions = np.zeros((n, n), np.float32)
    for (previous, label), weight in dump.transitions.items():
        transitions[int(previous), int(label)] = weight
    order = np.argsort(-values, kind="stable")[: np.count_nonzero(values > 0)]
    strongest = {
        label: [(names[j], float(values[j])) for j in order[ids[order] == i][:N_NAMED]]
        for i, label in enumerate(labels)
    }
    return Weights(empty.updated(rows._replace(usage=rows.usage + 1)), transitions, strongest)


def _features(tokens: Sequence[str], n_columns: int) -> Window:
    return window_features(tokens, columns_of(tokens)[:n_columns])


def _keys(names: list[str]) -> np.ndarray:
    return Words([names]).attribute("spelling")
