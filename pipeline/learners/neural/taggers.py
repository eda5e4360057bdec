"""The neural learners: each is a decoder and some defaults."""

import copy
import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from torch import nn

from pipeline.errors import require
from pipeline.features import Words
from pipeline.lattice import Lattice
from pipeline.learners.decoder import Pins
from pipeline.learners.labels import as_scores
from pipeline.learners.lesson import Lesson
from pipeline.learners.linear import CRFTagger
from pipeline.learners.neural.assembly import NeuralTagger
from pipeline.learners.neural.crf import CRF
from pipeline.learners.neural.network import part_of
from pipeline.learners.neural.seq2seq import TagWriter
from pipeline.learners.storage import State

_LINEAR = "linear."


@dataclass(kw_only=True, eq=False, repr=False)
class BiLSTMCRFTagger(NeuralTagger):
    """A BiLSTM-CRF, beside a linear CRF.

    The two learn apart, so that neither leans on the other, and their scores are blended to tag.

    Parameters
    ----------
    linear
        The linear CRF's share of each score. 0 leaves the network to itself.
    """

    name: ClassVar[str] = "bilstm-crf"

    linear: float = 0.5
    replay: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.linear < 1, "linear must be at least 0 and below 1")
        self._linear = CRFTagger(columns=self.columns, max_megabytes=self.max_megabytes) if self.linear else None

    def _decoder(self, rng: np.random.Generator) -> nn.Module:
        return CRF(self.network.width, self.states, rng)

    def _grow(self) -> None:
        super()._grow()
        if self._linear:
            self._linear._adopt(self.labels)
            self._linear._grow()

    def _fit(self, lesson: Lesson) -> None:
        if self._linear:
            self._linear._fit(dataclasses.replace(lesson, losses=[], rates=[]))
        super()._fit(lesson)

    def _scores(self, words: Words, *tags: np.ndarray) -> Lattice:
        own = super()._scores(words, *tags)
        if not (self._linear and self.linear):
            return own
        other = self._linear._scores(words)
        emissions = self._blend(own.emissions, other.emissions)
        return Lattice(emissions, self._blend(own.transitions, other.transitions), words.starts)

    def transition_weights(self) -> np.ndarray | None:
        own = super().transition_weights()
        other = self._linear.transition_weights() if self._linear and self.labels else None
        return own if own is None or other is None else self._blend(own, other)

    def strongest_features(self, n: int = 5) -> dict[str, list[tuple[str, float]]]:
        """These are the linear CRF's, named from the sentences that this tagger remembers."""
        if not self._linear:
            return {}
        linear = copy.copy(self._linear)
        linear.rehearsal = self.rehearsal
        return linear.strongest_features(n)

    def _blend(self, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        assert self._linear
        return (1 - self.linear) * own + self.linear / self._linear._temperature() * other

    def _dump(self, *, for_tagging: bool) -> State:
        linear = self._linear._dump(for_tagging=for_tagging) if self._linear else {}
        return super()._dump(for_tagging=for_tagging) | {_LINEAR + name: value for name, value in linear.items()}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        if self._linear:
            self._linear._restore(part_of(state, _LINEAR))


@dataclass(kw_only=True, eq=False, repr=False)
class EmbeddingCRFTagger(BiLSTMCRFTagger):
    """Embeddings straight into a CRF."""

    name: ClassVar[str] = "embedding-crf"

    hidden: int = 0
    linear: float = 0.0
    replay: float = 2.0


@dataclass(kw_only=True, eq=False, repr=False)
class TransformerCRFTagger(BiLSTMCRFTagger):
    """The BiLSTM-CRF over a pretrained encoder."""

    name: ClassVar[str] = "transformer-crf"

    encoder: str | Path | None = "FacebookAI/xlm-roberta-base"
    epochs: int = 8
    rate: float = 0.003
    embedding_rate: float = 0.05
    dropout: float = 0.35


@dataclass(kw_only=True, eq=False, repr=False)
class BiLSTMTagger(NeuralTagger):
    """A BiLSTM with a softmax at each token. It still picks the best sequence that is legal."""

    name: ClassVar[str] = "bilstm"

    def _decoder(self, rng: np.random.Generator) -> nn.Module:
        return CRF(self.network.width, self.states, rng, chained=False)

    def _temperature(self) -> float:
        """Keeping to legal spans counts the evidence for one again at each of its tokens."""
        return 1.8 if self.labels.has_spans else super()._temperature()


@dataclass(kw_only=True, eq=False, repr=False)
class Seq2SeqTagger(NeuralTagger):
    """A BiLSTM encoder, and a decoder with attention that writes the tags in turn.

    Each tag depends on all those before it, so there are no exact marginals: a token's probabilities
    are those that the decoder gave it on its way along the best sequence.

    Parameters
    ----------
    beam
        How many sequences the search keeps.
    """

    name: ClassVar[str] = "seq2seq"

    beam: int = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.beam > 0 and self.hidden > 0, "beam and hidden must be above 0")

    def _decoder(self, rng: np.random.Generator) -> nn.Module:
        return TagWriter(self.network.width, self.hidden, self.states, rng, coupled=self.coupled_gates)

    def _temperature(self) -> float:
        return 1.0  # so that confidences agree with the probabilities that the search finds

    def _paths(self, words: Words, pins: Pins, lattice: Lattice | None = None) -> np.ndarray:
        return self._search(words, pins, self.beam)[0][:, 0]

    def _n_best(self, words: Words, pins: Pins, n: int) -> list[tuple[list[int], float]]:
        paths, totals = self._search(words, pins, max(n, self.beam))
        found = zip(paths.T[:n].tolist(), totals[0].tolist(), strict=False)
        return [(path, float(np.exp(total))) for path, total in found if total > -np.inf]

    def _lattice(self, words: Words, pins: Pins = None) -> Lattice:
        return self._constrained(self._scores(words, self._paths(words, pins)), words, pins)

    @torch.no_grad()
    def _search(self, words: Words, pins: Pins, beam: int) -> tuple[np.ndarray, np.ndarray]:
        # Only tags on some legal path are permitted, or the beam could fill with dead ends before a pin.
        n = len(self.states)
        legal = self._constrained(Lattice(np.zeros((len(words), n)), np.zeros((n, n)), words.starts), words, pins)
        permitted = as_scores(self._posterior(legal, words).marginals > 0)
        paths, totals = np.empty((len(words), beam), np.int32), np.empty((len(words.sentences), beam))
        for batch, encoded in self._encoded(words):
            paths[batch.tokens], totals[batch.sentences] = self.network.decoder.search(
                encoded, batch, permitted[batch.tokens], self._rules.follows, beam
            )
        return paths, totals
