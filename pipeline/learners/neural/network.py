"""Embeddings, an encoder and a decoder, with all that must be kept to go on training them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.features import Words
from pipeline.learners.neural.batch import Batch
from pipeline.learners.neural.crf import as_array
from pipeline.learners.neural.layers import overlaid
from pipeline.learners.storage import State

MOMENTS = ("step", "exp_avg", "exp_avg_sq")  # as torch's Adam names them


class Embedding(nn.Module):
    """Gives each token `width` numbers. `forward` takes what `read` returned, and a batch of those words."""

    width: int
    pace = 1.0  # scales the learning rate of its parameters

    def read(self, words: Words) -> Any:
        """Do whatever need be done only once for these words. Changes nothing."""
        raise NotImplementedError

    def study(self, words: Words, rng: np.random.Generator) -> Any:
        """Like `read`, for words about to be learnt."""
        return self.read(words)

    def descend(self, reading: Any, pace: float) -> None:
        """Take a step with whatever it learns that is not a torch parameter."""

    def keep(self, reading: Any) -> None:
        """Make those steps count from now on."""

    def dump(self, *, for_tagging: bool) -> State:
        return {}

    def restore(self, state: State) -> None:
        """Undo `dump`, and give the parameters the shapes that they had."""


class Network(nn.Module):
    """`moments` is Adam's state by parameter name. A parameter may have grown since its moments were taken."""

    decoder: Any

    def __init__(self, embeddings: Sequence[Embedding], encoder: nn.Module | None, dropout: float) -> None:
        super().__init__()
        self.embeddings: Any = nn.ModuleList(embeddings)
        self.encoder, self.dropout = encoder, dropout
        self.width: Any = encoder.width if encoder else sum(embedding.width for embedding in embeddings)
        self.moments: dict[str, dict[str, Tensor]] = {}

    def grow(self, decoder: nn.Module) -> None:
        """Take on a decoder for more labels, which inherits the weights of the last."""
        if hasattr(self, "decoder"):
            for old, new in zip(self.decoder.parameters(), decoder.parameters(), strict=True):
                overlaid(old, new)
        self.decoder = decoder

    def read(self, words: Words) -> list[Any]:
        return [embedding.read(words) for embedding in self.embeddings]

    def study(self, words: Words, rng: np.random.Generator) -> list[Any]:
        return [embedding.study(words, rng) for embedding in self.embeddings]

    def descend(self, readings: Sequence[Any], pace: float) -> None:
        for embedding, reading in zip(self.embeddings, readings, strict=True):
            embedding.descend(reading, pace)

    def keep(self, readings: Sequence[Any]) -> None:
        for embedding, reading in zip(self.embeddings, readings, strict=True):
            embedding.keep(reading)

    def forward(self, readings: Sequence[Any], batch: Batch) -> Tensor:
        """Return the (tokens, width) values that the decoder sees."""
        parts = [embed(reading, batch) for embed, reading in zip(self.embeddings, readings, strict=True)]
        states = batch.drop(torch.cat(parts, 1) if len(parts) > 1 else parts[0], self.dropout)
        return batch.drop(self.encoder(states, batch), self.dropout) if self.encoder else states

    def optimiser(self) -> torch.optim.Adam:
        """Return an Adam that works on `moments` in place. Each group of parameters has its `pace`."""
        paces = {weights: each.pace for each in self.embeddings for weights in each.parameters()}
        groups: dict[float, list[Tensor]] = {}
        for weights in self.parameters():
            groups.setdefault(paces.get(weights, 1.0), []).append(weights)
        adam = torch.optim.Adam([{"params": own, "pace": pace} for pace, own in groups.items()], fused=True)
        for name, weights in self.named_parameters():
            moments = self.moments.setdefault(name, {})
            for kind, shape in zip(MOMENTS, ((), weights.shape, weights.shape), strict=True):
                old = moments.get(kind, weights.new_zeros([0] * len(shape)))
                moments[kind] = (old if old.shape == shape else overlaid(old, old.new_zeros(shape))).to(weights)
            adam.state[weights] = moments
        return adam

    def dump(self, *, for_tagging: bool) -> State:
        state = {name: as_array(weights) for name, weights in self.named_parameters()}
        for name, moments in () if for_tagging else self.moments.items():
            state |= {f"{name}:{kind}": as_array(values) for kind, values in moments.items()}
        for prefix, embedding in self._prefixed():
            state |= {prefix + name: value for name, value in embedding.dump(for_tagging=for_tagging).items()}
        return state

    def restore(self, state: State) -> None:
        for prefix, embedding in self._prefixed():
            embedding.restore(part_of(state, prefix))
        for name, weights in self.named_parameters():
            moments = {kind: torch.tensor(values) for kind, values in part_of(state, f"{name}:").items()}
            shapes = {state[name].shape, *(values.shape for kind, values in moments.items() if kind != "step")}
            if shapes != {weights.shape}:
                raise ValueError(f"{name} does not fit the options and labels")
            weights.data, self.moments[name] = torch.tensor(state[name]).to(weights), moments

    def _prefixed(self) -> Iterator[tuple[str, Embedding]]:
        return ((f"{type(embedding).__name__}.", embedding) for embedding in self.embeddings)


def part_of(state: State, prefix: str) -> State:
    return {name.removeprefix(prefix): value for name, value in state.items() if name.startswith(prefix)}
