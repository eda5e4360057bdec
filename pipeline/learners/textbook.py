"""The BiLSTM-CRF of the tutorials, as a baseline: word embeddings, one packed BiLSTM, dropout and pytorch-crf."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import torch
import torchcrf
from torch import Tensor, nn
from torch.nn.utils import rnn

from pipeline.features import KeyIndex, Words
from pipeline.lattice import UNKNOWN
from pipeline.learners.lesson import Lesson
from pipeline.learners.neural.batch import Batch
from pipeline.learners.neural.crf import crf_loss
from pipeline.learners.neural.layers import Linear, uniform, zeros
from pipeline.learners.neural.network import Embedding, Network
from pipeline.learners.neural.training import NetworkTagger
from pipeline.learners.storage import State

DIMENSIONS, HIDDEN, BATCH_SENTENCES = 100, 128, 32
MAX_WORDS = 200_000  # later ones stay unknown


class WordVectors(Embedding):
    """Row 0 is the unknown word's. It stands in, half of the time, for a word that was met just once."""

    width = DIMENSIONS

    def __init__(self) -> None:
        super().__init__()
        self.index, self.vectors = KeyIndex(), zeros(0, DIMENSIONS)

    def read(self, words: Words) -> tuple[np.ndarray, np.ndarray]:
        return self.index.find(words.attribute("spelling")), np.zeros(len(words), bool)

    def study(self, words: Words, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        keys, n_known = words.attributes[1:, 0], len(self.index)
        self.index.add(keys[self.index.find(keys) == 0][: MAX_WORDS - n_known])
        fresh = rng.standard_normal((len(self.index) + 1 - len(self.vectors), DIMENSIONS), np.float32)
        self.vectors = nn.Parameter(torch.cat([self.vectors, torch.from_numpy(fresh).to(self.vectors)]))
        rows = self.read(words)[0]
        return rows, (rows > n_known) & (np.bincount(rows)[rows] == 1)

    def forward(self, reading: tuple[np.ndarray, np.ndarray], batch: Batch) -> Tensor:
        rows, is_rare = (array[batch.tokens] for array in reading)
        if batch.rng is not None:
            rows[is_rare & (batch.rng.random(len(rows)) < 0.5)] = 0
        return nn.functional.embedding(batch.tensor(rows), self.vectors)

    def dump(self, *, for_tagging: bool) -> State:
        return {"keys": self.index.keys}

    def restore(self, state: State) -> None:
        self.index = KeyIndex(state["keys"])
        self.vectors.data = self.vectors.new_zeros(len(self.index) + 1, DIMENSIONS)


def _redrawn(layer: nn.Module, rng: np.random.Generator, bound: float) -> None:
    for weights in layer.parameters():
        weights.data = uniform(rng, bound, *weights.shape).data


class PackedBiLSTM(nn.Module):
    width = 2 * HIDDEN

    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__()
        with torch.random.fork_rng(devices=[]):
            self.lstm = nn.LSTM(DIMENSIONS, HIDDEN, bidirectional=True)
        _redrawn(self.lstm, rng, HIDDEN**-0.5)

    def forward(self, inputs: Tensor, batch: Batch) -> Tensor:
        packed = rnn.pack_padded_sequence(batch.pad(inputs), batch.lengths.tolist(), enforce_sorted=False)
        return batch.unpad(rnn.pad_packed_sequence(self.lstm(packed)[0])[0])


class PytorchCRF(nn.Module):
    def __init__(self, n_labels: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.output = Linear(PackedBiLSTM.width, n_labels, rng)
        with torch.random.fork_rng(devices=[]):
            self.crf = torchcrf.CRF(n_labels)
        _redrawn(self.crf, rng, 0.1)

    @property
    def transitions(self) -> Tensor:
        return self.crf.transitions

    def forward(self, encoded: Tensor, batch: Batch) -> Tensor:
        """Return emissions as the lattice takes them, with the scores of opening and closing a sentence."""
        is_first = batch.tensor(batch.positions == 0)[:, None]
        ends = is_first * self.crf.start_transitions + is_first.roll(-1, 0) * self.crf.end_transitions
        return self.output(encoded) + ends

    def loss(self, encoded: Tensor, batch: Batch, gold: np.ndarray) -> Tensor:
        if (gold == UNKNOWN).any():  # pytorch-crf cannot sum over them
            return crf_loss(self(encoded, batch), self.transitions, batch.starts, gold)
        return -self.crf(batch.pad(self.output(encoded)), batch.pad(batch.tensor(gold).long()), batch.mask.T)


@dataclass(kw_only=True, eq=False, repr=False)
class TextbookBiLSTMCRFTagger(NetworkTagger):
    """What people write today. It continues by carrying on with the new sentences alone."""

    name: ClassVar[str] = "textbook-bilstm-crf"

    epochs: int = 12
    rate: float = 0.01
    schedule: Literal["constant", "linear", "cyclic"] = "constant"
    dropout: float = 0.5
    replay: float = 0.0

    def _network(self, rng: np.random.Generator) -> Network:
        return Network([WordVectors()], PackedBiLSTM(rng), self.dropout)

    def _decoder(self, rng: np.random.Generator) -> nn.Module:
        return PytorchCRF(len(self.labels), rng)

    def _batches(self, lesson: Lesson) -> list[np.ndarray]:
        sentences = lesson.epoch()
        return np.split(sentences, range(BATCH_SENTENCES, len(sentences), BATCH_SENTENCES))
