"""From a user's options to embeddings and an encoder."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch

from pipeline.errors import require
from pipeline.learners.lesson import Lesson
from pipeline.learners.neural.batch import by_length
from pipeline.learners.neural.embeddings import TEMPLATES, Characters, Hashed
from pipeline.learners.neural.layers import BiLSTM
from pipeline.learners.neural.network import Embedding, Network
from pipeline.learners.neural.training import NetworkTagger
from pipeline.learners.neural.transformer import FrozenTransformer, TunedTransformer
from pipeline.learners.neural.vectors import PretrainedVectors, locate

KINDS = (*TEMPLATES, "characters")
MIN_STEPS = 32  # in an epoch: a small update is cut into small batches...
MIN_BATCH_TOKENS = 96  # ...down to this size
MIN_FIRST_STEPS = 4  # in an epoch that brings new labels, whose weights know nothing yet
MAX_SINGLE_THREADED = 128  # hidden units


@dataclass(kw_only=True, eq=False, repr=False)
class NeuralTagger(NetworkTagger):
    """Any embeddings side by side, then a BiLSTM. A subclass adds the decoder.

    Parameters
    ----------
    embeddings
        Those to learn from nothing: any of `words`, `subwords` and `characters`.
    dimensions
        The width of the sum of word, subword and column vectors, and of the characters' summary.
    embedding_rate
        AdaGrad's highest rate for the word, subword and column vectors.
    embedding_dropout
        The share of those vectors that is hidden in training: by default 0.5, or 0.15 without subwords.
    max_megabytes
        The most memory for them. Past it, the least used go.
    vectors
        A text file of fastText, word2vec or GloVe vectors, to use as well.
    encoder
        A Hugging Face encoder, by hub name or folder, to use as well.
    encoder_layers
        How many of its layers to run; by default two thirds.
    fine_tune
        Train those layers too, at `encoder_rate`.
    cache_megabytes
        The most disk for a frozen encoder's outputs. 0 keeps none.
    hidden
        The width of each direction of the BiLSTM. 0 leaves it out.
    coupled_gates
        Have every LSTM forget just as much as it takes in.
    batch_tokens
        The most tokens in one step of training.
    """

    uses_columns: ClassVar[bool] = True
    marks_ends: ClassVar[bool] = True
    variety: ClassVar[int] = 4

    embeddings: str | Sequence[str] = "words subwords"
    dimensions: int = 64
    embedding_rate: float = 0.2
    embedding_dropout: float | None = None
    max_megabytes: float = 256.0
    vectors: Path | None = None
    encoder: str | Path | None = None
    encoder_layers: int | None = None
    fine_tune: bool = False
    encoder_rate: float = 5e-5
    cache_megabytes: float = 1024.0
    hidden: int = 64
    coupled_gates: bool = False
    batch_tokens: int = 512

    def __post_init__(self) -> None:
        super().__post_init__()
        listed = self.embeddings
        self._kinds = re.findall(r"[^\s,+]+", listed) if isinstance(listed, str) else list(listed)
        for kind in self._kinds:
            require(
                kind in KINDS,
                f"there are no {kind!r} embeddings: choose from {', '.join(KINDS)}, "
                "and give pretrained ones as the options vectors or encoder",
            )
        require(self._kinds or self.vectors or self.encoder, "give some embeddings, vectors or an encoder")
        require(self.encoder or not self.fine_tune, "fine_tune needs an encoder")
        for name in ("dimensions", "embedding_rate", "max_megabytes", "encoder_rate", "batch_tokens"):
            require(0 < getattr(self, name) < math.inf, f"{name} must be above 0")
        for name in ("hidden", "cache_megabytes"):
            require(0 <= getattr(self, name) < math.inf, f"{name} cannot be negative")
        require(self.encoder_layers is None or self.encoder_layers > 0, "encoder_layers must be above 0")
        require(0 <= (self.embedding_dropout or 0) < 1, "embedding_dropout must be at least 0 and below 1")
        # The model may be opened from any other directory.
        self.vectors = self.vectors and locate(self.vectors)
        if self.encoder and Path(self.encoder).is_dir():
            self.encoder = str(Path(self.encoder).absolute())
        elif self.encoder:
            is_name = re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", str(self.encoder))
            require(is_name, f"the encoder {self.encoder} is neither a folder nor a name on the hub")

    def fill_cache(self, sentences: Iterable[Sequence[str]]) -> bool:
        """Encode these sentences ahead of their use. Return whether this tagger caches anything."""
        if not (self.encoder and self.cache_megabytes) or self.fine_tune:
            return False
        frozen = FrozenTransformer(str(self.encoder), self.encoder_layers, self._device, self.cache_megabytes)
        frozen.fill_cache([tokens for tokens in self._checked(sentences) if len(tokens)])
        return True

    def _embeddings(self, rng: np.random.Generator) -> list[Embedding]:
        embeddings: list[Embedding] = []
        templates = [template for kind, own in TEMPLATES.items() if kind in self._kinds for template in own]
        if templates or self.columns:
            usual = 0.5 if "subwords" in self._kinds else 0.15
            dropout = usual if self.embedding_dropout is None else self.embedding_dropout
            how = self.dimensions, self.embedding_rate, dropout, self.max_megabytes
            embeddings.append(Hashed(templates, self.columns, *how))
        if "characters" in self._kinds:
            embeddings.append(Characters(math.ceil(self.dimensions / 2), rng, coupled=self.coupled_gates))
        if self.vectors:
            embeddings.append(PretrainedVectors(self.vectors))
        if self.encoder:
            source = str(self.encoder), self.encoder_layers, self._device
            embeddings.append(
                TunedTransformer(*source, self.encoder_rate / self.rate)
                if self.fine_tune
                else FrozenTransformer(*source, self.cache_megabytes)
            )
        return embeddings

    def _network(self, rng: np.random.Generator) -> Network:
        embeddings = self._embeddings(rng)
        width = sum(embedding.width for embedding in embeddings)
        encoder = BiLSTM(width, self.hidden, rng, coupled=self.coupled_gates) if self.hidden else None
        return Network(embeddings, encoder, self.dropout)

    def _fit(self, lesson: Lesson) -> None:
        """More threads do nothing for a small network but stall on a busy machine and change its rounding."""
        threads = torch.get_num_threads()
        if threads == 1 or self.encoder or self.hidden > MAX_SINGLE_THREADED:
            return super()._fit(lesson)
        torch.set_num_threads(1)
        try:
            return super()._fit(lesson)
        finally:
            torch.set_num_threads(threads)

    def _temperature(self) -> float:
        """A network is too sure of itself. These values give the lowest log loss on dev data."""
        return 1.3 if self.labels.has_spans else 1.1

    def _batches(self, lesson: Lesson) -> list[np.ndarray]:
        lengths, sentences = np.diff(lesson.words.starts), lesson.epoch()
        size = min(self.batch_tokens, max(lengths[sentences].sum() // MIN_STEPS, MIN_BATCH_TOKENS))
        batches = by_length(lengths, sentences, size)
        repeats = math.ceil(MIN_FIRST_STEPS / len(batches)) if self._has_grown else 1
        return [batches[i] for i in lesson.rng.permutation(len(batches))] * repeats
