"""The outputs of a pretrained encoder as an embedding: frozen and cached, or fine-tuned."""

import hashlib
import json
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.corpus.sentence import Sentences
from pipeline.errors import require
from pipeline.features import Words
from pipeline.learners.neural.cache import OutputCache
from pipeline.learners.neural.encoder import Encoder, open_encoder
from pipeline.learners.neural.minibatch import Minibatch, as_array, by_length
from pipeline.learners.neural.network import Embedding
from pipeline.model import State

CHUNK_TOKENS = 2048  # encoded and cached at a time, so that an interrupted run keeps what it has paid for


class Transformer(Embedding):
    """It holds the encoder's name, not its weights, so that models and their copies stay small."""

    def __init__(self, name: str, depth: int | None, device: torch.device) -> None:
        super().__init__()
        self._source = name, depth, device
        encoder = open_encoder(*self._source)
        self.width, self.fingerprint = encoder.width, encoder.fingerprint

    def state(self, *, for_tagging: bool) -> State:
        return {"fingerprint": self.fingerprint}

    def restore(self, state: State) -> None:
        self.fingerprint = state["fingerprint"]
        self._encoder()

    def _encoder(self) -> Encoder:
        encoder = open_encoder(*self._source)
        problem = f"the encoder {self._source[0]} is not the one that the model was trained with"
        require(encoder.fingerprint == self.fingerprint, problem)
        return encoder


class FrozenTransformer(Transformer):
    """Outputs are always rounded to float16, so that it does not matter whether they were in the cache."""

    def __init__(self, name: str, depth: int | None, device: torch.device, cache_megabytes: float) -> None:
        super().__init__(name, depth, device)
        self.cache = OutputCache(cache_megabytes)

    def prepare(self, words: Words) -> np.ndarray:
        outputs = np.empty((len(words), self.width), np.float16)
        for chunk in _chunks(words.sentences):
            content = b"".join(self._outputs([words.sentences[i] for i in chunk]))
            tokens = Minibatch(words.starts, chunk, torch.device("cpu")).tokens
            outputs[tokens] = np.frombuffer(content, "<f2").reshape(-1, self.width)
        return outputs

    def forward(self, reading: np.ndarray, batch: Minibatch) -> Tensor:
        return batch.tensor(reading[batch.tokens]).float()

    def fill_cache(self, sentences: Sentences) -> None:
        for chunk in _chunks(sentences):
            self._outputs([sentences[i] for i in chunk])

    def _outputs(self, sentences: Sentences) -> Iterator[bytes]:
        keys = [hashlib.sha256(json.dumps([self.fingerprint, *tokens]).encode()).digest() for tokens in sentences]
        known = self.cache.get(keys)
        missing = {key: tokens for key, tokens in zip(keys, sentences, strict=True) if key not in known}
        if missing:
            states = as_array(self._encoder().encode(list(missing.values()), {})).astype("<f2")
            parts = np.split(states, np.cumsum([len(tokens) for tokens in missing.values()])[:-1])
            self.cache.put(fresh := {key: part.tobytes() for key, part in zip(missing, parts, strict=True)})
            known |= fresh
        return map(known.__getitem__, keys)


class TunedTransformer(Transformer):
    """Runs the encoder with its own copy of the layers' weights, which learn at a `rate_scale` of their own."""

    def __init__(self, name: str, depth: int | None, device: torch.device, rate_scale: float) -> None:
        super().__init__(name, depth, device)
        tunable = self._encoder().tunable()
        self.rate_scale, self._names = rate_scale, list(tunable)
        self.weights = nn.ParameterList(weights.detach().clone() for weights in tunable.values())

    def prepare(self, words: Words) -> Sentences:
        return words.sentences

    def forward(self, reading: Sentences, batch: Minibatch) -> Tensor:
        tuned = dict(zip(self._names, self.weights, strict=True))
        return self._encoder().encode([reading[i] for i in batch.sentences], tuned)


def _chunks(sentences: Sentences) -> list[np.ndarray]:
    return by_length(np.array([len(tokens) for tokens in sentences]), np.arange(len(sentences)), CHUNK_TOKENS)
