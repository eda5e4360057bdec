"""Embeddings that are learnt from nothing: of words and their parts, and of characters."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from pipeline.compiled import kernel
from pipeline.compiled.lanes import LANES, aligned_zeros, load, padded, spread, store, total
from pipeline.corpus.sentence import columns_of
from pipeline.features import KeyIndex, Keys, Templates, Words
from pipeline.learners.neural.batch import Batch
from pipeline.learners.neural.layers import BiLSTM, uniform
from pipeline.learners.neural.network import Embedding
from pipeline.learners.storage import State
from pipeline.learners.table import Table, add_rows

DAMPING = 1e-2  # added to AdaGrad's sums, so that a first small gradient makes a small step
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
    """AdaGrad, with one sum of squares to a row, for the sums of `factors[t] * weights[rows[t]]`."""
    for t in range(len(rows)):
        summed = spread(0.0)
        for c in range(0, weights.shape[1], LANES):
            summed = summed + load(gradients, (t, c)) * load(gradients, (t, c))
        square = total(summed)
        for j in range(rows.shape[1]):
            row, factor = rows[t, j], factors[t, j]
            if factor:
                squares[row] += factor * factor * square
                size = -rate * factor / np.sqrt(squares[row] + DAMPING)
                for c in range(0, weights.shape[1], LANES):
                    store(weights, (row, c), load(weights, (row, c)) + load(gradients, (t, c)) * size)


@dataclass
class _Excerpt:
    """A copy of the rows that one lesson needs, so that its cost does not depend on the size of the table."""

    keys: np.ndarray
    rows: np.ndarray  # (tokens, features)
    weights: np.ndarray
    squares: np.ndarray
    pending: list[tuple[np.ndarray, np.ndarray, Tensor]] = field(default_factory=list)  # rows, factors, sums


class Hashed(Embedding):
    """The sum of a vector for each feature of a token. A feature starts at zero, just as if it were unknown."""

    def __init__(
        self, templates: Sequence[str], columns: int, width: int, rate: float, dropout: float, megabytes: float
    ) -> None:
        super().__init__()
        self.width, self.rate, self.dropout = width, rate, dropout
        self.of_words = Templates(templates) if templates else None
        self.of_columns = [Templates(["spelling"], f"column{i + 1}") for i in range(columns)]
        self.table = Table(megabytes)
        self.table.widen(width)

    def read(self, words: Words) -> np.ndarray:
        return self.table.sums(self._keys(words))[:, : self.width]

    def study(self, words: Words, rng: np.random.Generator) -> _Excerpt:
        index = KeyIndex()
        rows = np.hstack([keys.by_token(index.add) for keys in self._keys(words)])
        return _Excerpt(index.keys, rows, *self.table.fetch(index.keys))

    def forward(self, reading: _Excerpt | np.ndarray, batch: Batch) -> Tensor:
        if isinstance(reading, np.ndarray):
            return batch.tensor(reading[batch.tokens])
        rows, sums = reading.rows.take(batch.tokens, axis=0), aligned_zeros(len(batch), padded(self.width))
        factors = batch.noise(self.dropout, *rows.shape)
        add_rows(reading.weights, rows.ravel(), np.arange(0, rows.size + 1, rows.shape[1]), factors.ravel(), sums)
        reading.pending.append((rows, factors, leaf := torch.from_numpy(sums).requires_grad_()))
        return leaf[:, : self.width].to(batch.device)

    def descend(self, reading: _Excerpt, pace: float) -> None:
        rows, factors, sums = reading.pending.pop()
        assert sums.grad is not None
        _descend(reading.weights, reading.squares, rows, factors, sums.grad.numpy(), pace * self.rate)

    def keep(self, reading: _Excerpt) -> None:
        self.table.store(reading.keys, reading.weights, reading.squares)

    def dump(self, *, for_tagging: bool) -> State:
        return self.table.dump(with_usage=not for_tagging)

    def restore(self, state: State) -> None:
        self.table = Table.restored(state, self.width, self.table.max_megabytes)

    def _keys(self, words: Words) -> list[Keys]:
        layers = [self.of_words.keys(words)] if self.of_words else []
        for i, templates in enumerate(self.of_columns):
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

    def read(self, words: Words) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the rows of each distinct word's characters end to end, their starts, and each token's word."""
        distinct: dict[str, int] = {}
        types = np.array([distinct.setdefault(word, len(distinct)) for word in chain(*words.sentences)])
        spellings = [unicodedata.normalize("NFC", word) or " " for word in distinct]
        spellings = [word[: self.REACH] + word[self.REACH :][-self.REACH :] for word in spellings]
        codes = np.fromiter(map(ord, "".join(spellings)), np.int64)
        return codes % self.N_ROWS, np.cumsum([0, *map(len, spellings)]), types

    def forward(self, reading: tuple[np.ndarray, np.ndarray, np.ndarray], batch: Batch) -> Tensor:
        rows, starts, types = reading
        distinct, places = np.unique(types[batch.tokens], return_inverse=True)
        letters = Batch(starts, distinct, batch.device)
        states = self.lstm(self.vectors.index_select(0, batch.tensor(rows[letters.tokens])), letters)
        forwards, backwards = states.chunk(2, 1)
        last, first = batch.tensor(letters.starts[1:][places] - 1), batch.tensor(letters.starts[places])
        return torch.cat([forwards.index_select(0, last), backwards.index_select(0, first)], 1)
