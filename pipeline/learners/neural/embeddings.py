"""Embeddings that are learnt from nothing: of words and their parts, and of characters."""

import copy
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from pipeline.compiled import kernel
from pipeline.corpus.sentence import columns_of
from pipeline.features import KeyIndex, Keys, Templates, Words, starts_of
from pipeline.learners.neural.layers import BiLSTM, uniform
from pipeline.learners.neural.minibatch import Minibatch
from pipeline.learners.neural.network import Embedding
from pipeline.learners.neural.options import NetworkOptions
from pipeline.model import Rows, State, Table
from pipeline.model.state import value_in
from pipeline.model.table import Features
from pipeline.training.adagrad import add_to_row, squared_norm, step_size
from pipeline.transaction import Write

DAMPING = 1e-2
TEMPLATES = {
    "words": ["word"],
    "subwords": [
        *("form", "shape"),
        *(f"prefix{n}" for n in range(1, 7)),
        *(f"suffix{n}" for n in range(1, 6)),
        "|".join(f"infix{n}" for n in range(1, 6)),
    ],
}


@kernel
def _descend(
    weights: np.ndarray, squares: np.ndarray, rows: np.ndarray, factors: np.ndarray, gradients: np.ndarray, rate: float
) -> None:
    """Take an AdaGrad step for each token's sum of `factors[t] * weights[rows[t]]`."""
    for t in range(len(rows)):
        square = squared_norm(gradients[t])
        for j in range(rows.shape[1]):
            if factors[t, j]:
                size = step_size(squares, rows[t, j], factors[t, j], square, rate, DAMPING)
                add_to_row(weights, rows[t, j], gradients[t], size)


@dataclass
class _Training:
    """A copy of the rows that one batch needs, so that its cost does not depend on the size of the table."""

    rows: Rows
    by_token: np.ndarray  # (tokens, features) places in `rows`
    pending: list[tuple[np.ndarray, np.ndarray, Tensor]] = field(default_factory=list)  # places, factors, sums


class Hashed(Embedding):
    """The sum of a vector for each feature of a token. A feature starts at zero, just as if it were unknown."""

    table: Table

    def __init__(self, templates: Sequence[str], options: NetworkOptions) -> None:
        super().__init__()
        self.width, self.rate, self.n_columns = options.dimensions, options.embedding_rate, options.columns
        usual = 0.5 if "subwords" in options.kinds else 0.15
        self.dropout = usual if options.embedding_dropout is None else options.embedding_dropout
        self.table = Table(self.width, options.max_megabytes)
        self._use({"words": list(templates), "columns": ["spelling"]})

    def prepare(self, words: Words) -> np.ndarray:
        return self.table.sums(self._keys(words), self.width)[:, : self.width]

    def prepare_training(self, words: Words, rng: np.random.Generator) -> _Training:
        index = KeyIndex()
        by_token = np.hstack([keys.by_token(index.add) for keys in self._keys(words)])
        return _Training(self.table.fetch(index.keys), by_token)

    def forward(self, prepared: _Training | np.ndarray, minibatch: Minibatch) -> Tensor:
        if isinstance(prepared, np.ndarray):
            return minibatch.tensor(prepared[minibatch.tokens])
        places = prepared.by_token.take(minibatch.tokens, axis=0)
        factors = minibatch.noise(self.dropout, *places.shape)
        features = Features.of_rows(places)._replace(values=factors.ravel())
        sums = torch.from_numpy(features.times(prepared.rows.weights)).requires_grad_()
        prepared.pending.append((places, factors, sums))
        return sums[:, : self.width].to(minibatch.device)

    def step(self, prepared: _Training, rate_share: float) -> None:
        places, factors, sums = prepared.pending.pop()
        assert sums.grad is not None
        _descend(prepared.rows.weights, prepared.rows.usage, places, factors, sums.grad.numpy(), rate_share * self.rate)

    def stage(self, prepared: _Training) -> list[Write]:
        return self.table.stage(copy.deepcopy(prepared.rows))  # training may go on with its own

    def state(self, *, for_tagging: bool) -> State:
        return self.table.state(for_tagging=for_tagging) | {"templates": self.templates}

    def restore(self, state: State) -> None:
        self.table = Table.from_state(state, self.width, self.table.max_megabytes)
        self._use(value_in(state, "templates", dict[str, list[str]]))

    def _use(self, templates: dict[str, list[str]]) -> None:
        self.templates = templates
        self._of_words = Templates(templates["words"]) if templates["words"] or not self.n_columns else None
        self._of_columns = [Templates(templates["columns"], f"column{i + 1}") for i in range(self.n_columns)]

    def _keys(self, words: Words) -> list[Keys]:
        layers = [self._of_words.keys(words)] if self._of_words else []
        for i, templates in enumerate(self._of_columns):
            layers.append(templates.keys(Words([columns_of(tokens)[i] for tokens in words.sentences])))
        return layers


class Characters(Embedding):
    """The last states of a BiLSTM over a word's characters."""

    N_ROWS = 2048  # code points share rows modulo this, which keeps apart those of any one alphabet
    REACH = 12  # a longer word is read for this far from each end

    def __init__(self, hidden: int, rng: np.random.Generator, *, coupled: bool) -> None:
        super().__init__()
        self.vectors = uniform(rng, 1.0, self.N_ROWS, hidden)
        self.lstm = BiLSTM(hidden, hidden, rng, coupled=coupled)
        self.width = self.lstm.width

    def prepare(self, words: Words) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the rows of each distinct word's characters end to end, their starts, and each token's word."""
        distinct: dict[str, int] = {}
        types = np.array([distinct.setdefault(word, len(distinct)) for word in chain(*words.sentences)])
        spellings = [unicodedata.normalize("NFC", word) or " " for word in distinct]
        spellings = [word[: self.REACH] + word[self.REACH :][-self.REACH :] for word in spellings]
        codes = np.fromiter(map(ord, "".join(spellings)), np.int64)
        return codes % self.N_ROWS, starts_of(spellings), types

    def forward(self, prepared: tuple[np.ndarray, np.ndarray, np.ndarray], minibatch: Minibatch) -> Tensor:
        rows, starts, types = prepared
        distinct, places = np.unique(types[minibatch.tokens], return_inverse=True)
        letters = Minibatch(starts, distinct, minibatch.device)
        states = self.lstm(self.vectors.index_select(0, minibatch.tensor(rows[letters.tokens])), letters)
        forwards, backwards = states.chunk(2, 1)
        last, first = minibatch.tensor(letters.starts[1:][places] - 1), minibatch.tensor(letters.starts[places])
        return torch.cat([forwards.index_select(0, last), backwards.index_select(0, first)], 1)
