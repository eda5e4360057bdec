"""The neural learners, each a choice of embeddings, encoder and decoder."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from torch import nn

from pipeline.errors import require
from pipeline.features import Words
from pipeline.lattice import Lattice
from pipeline.learners.lesson import Lesson
from pipeline.learners.linear import CRFTagger
from pipeline.learners.neural.batch import by_length
from pipeline.learners.neural.crf import CRF
from pipeline.learners.neural.embeddings import TEMPLATES, Characters, Hashed
from pipeline.learners.neural.layers import BiLSTM
from pipeline.learners.neural.network import Embedding, Network, part_of
from pipeline.learners.neural.training import NetworkTagger
from pipeline.learners.storage import State

KINDS = (*TEMPLATES, "characters")
MIN_STEPS = 32  # in an epoch: a small update is cut into small batches...
MIN_BATCH_TOKENS = 96  # ...down to this size


@dataclass(kw_only=True, eq=False, repr=False)
class NeuralTagger(NetworkTagger):
    """Any embeddings side by side, a BiLSTM unless `hidden` is 0, and a decoder. See docs/neural.md."""

    embeddings: str | Sequence[str] = "words subwords"
    dimensions: int = 64
    embedding_rate: float = 0.5
    embedding_dropout: float = 0.3
    max_megabytes: float = 256.0
    hidden: int = 64
    coupled_gates: bool = False
    batch_tokens: int = 512

    def __post_init__(self) -> None:
        super().__post_init__()
        listed = self.embeddings
        self._kinds = re.findall(r"[^\s,+]+", listed) if isinstance(listed, str) else list(listed)
        for kind in self._kinds:
            require(kind in KINDS, f"there are no {kind!r} embeddings: choose from {', '.join(KINDS)}")

    def _embeddings(self, rng: np.random.Generator) -> list[Embedding]:
        embeddings: list[Embedding] = []
        templates = [template for kind, own in TEMPLATES.items() if kind in self._kinds for template in own]
        if templates or self.columns:
            how = self.dimensions, self.embedding_rate, self.embedding_dropout, self.max_megabytes
            embeddings.append(Hashed(templates, self.columns, *how))
        if "characters" in self._kinds:
            embeddings.append(Characters(-(-self.dimensions // 2), rng, coupled=self.coupled_gates))
        return embeddings

    def _network(self, rng: np.random.Generator) -> Network:
        embeddings = self._embeddings(rng)
        width = sum(embedding.width for embedding in embeddings)
        encoder = BiLSTM(width, self.hidden, rng, coupled=self.coupled_gates) if self.hidden else None
        return Network(embeddings, encoder, self.dropout)

    def _batches(self, lesson: Lesson) -> list[np.ndarray]:
        lengths, sentences = np.diff(lesson.words.starts), lesson.epoch()
        size = min(self.batch_tokens, max(lengths[sentences].sum() // MIN_STEPS, MIN_BATCH_TOKENS))
        batches = by_length(lengths, sentences, size)
        return [batches[i] for i in lesson.rng.permutation(len(batches))]


@dataclass(kw_only=True, eq=False, repr=False)
class BiLSTMCRFTagger(NeuralTagger):
    name: ClassVar[str] = "bilstm-crf"

    margin: float = 2.0
    linear: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self._linear = CRFTagger(columns=self.columns) if self.linear else None

    def _decoder(self, rng: np.random.Generator) -> nn.Module:
        return CRF(self.network.width, self.labels, rng, self.margin)

    def _grow(self) -> None:
        super()._grow()
        if self._linear:
            self._linear._adopt(self.labels)
            self._linear._grow()

    def _fit(self, lesson: Lesson) -> None:
        if self._linear:
            self._linear._fit(dataclasses.replace(lesson, losses=[], rates=[]))
        super()._fit(lesson)

    def _scores(self, words: Words) -> Lattice:
        own = super()._scores(words)
        if not self._linear:
            return own
        other, n = self._linear._scores(words), len(self.labels)
        emissions = (1 - self.linear) * own.emissions[:, :n] + self.linear * other.emissions[:, :n]
        transitions = (1 - self.linear) * own.transitions[..., :n] + self.linear * other.transitions[..., :n]
        return Lattice(emissions, transitions, words.starts)

    def _dump(self, *, for_tagging: bool) -> State:
        linear = self._linear._dump(for_tagging=for_tagging) if self._linear else {}
        return super()._dump(for_tagging=for_tagging) | {
            f"linear.{name}": value for name, value in linear.items()
        }

    def _restore(self, state: State) -> None:
        super()._restore(state)
        if self._linear:
            self._linear._restore(part_of(state, "linear."))


@dataclass(kw_only=True, eq=False, repr=False)
class EmbeddingCRFTagger(BiLSTMCRFTagger):
    name: ClassVar[str] = "embedding-crf"

    hidden: int = 0
    linear: float = 0.0


@dataclass(kw_only=True, eq=False, repr=False)
class BiLSTMTagger(NeuralTagger):
    name: ClassVar[str] = "bilstm"

    margin: float = 0.0

    def _decoder(self, rng: np.random.Generator) -> nn.Module:
        return CRF(self.network.width, self.labels, rng, self.margin, chained=False)
