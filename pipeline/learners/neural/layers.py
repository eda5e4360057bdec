"""Layers that draw their first weights from a generator handed to them, never from torch's global one."""

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.learners.neural.batch import Batch

Memory = tuple[Tensor, Tensor]  # an LSTM's output and cell, each (1, sentences, width)


def uniform(rng: np.random.Generator, bound: float, *shape: int) -> nn.Parameter:
    return nn.Parameter(torch.from_numpy(bound * (2 * rng.random(shape, np.float32) - 1)))


def zeros(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.zeros(shape))


def overlaid(old: Tensor, new: Tensor) -> Tensor:
    """Write `old` over the leading corner of `new`, which has grown along any of its axes."""
    new.detach()[tuple(map(slice, old.shape))] = old.detach()
    return new


class Linear(nn.Module):
    def __init__(self, n_inputs: int, width: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.weight, self.bias = uniform(rng, max(n_inputs, 64) ** -0.5, width, n_inputs), zeros(width)

    def forward(self, inputs: Tensor) -> Tensor:
        return nn.functional.linear(inputs, self.weight, self.bias)


class LSTM(nn.Module):
    """One direction. With `coupled` gates the cell forgets just as much as it takes in."""

    def __init__(self, n_inputs: int, width: int, rng: np.random.Generator, *, coupled: bool = False) -> None:
        super().__init__()
        self.width, self.coupled, n_rows = width, coupled, (3 if coupled else 4) * width
        self.from_input = uniform(rng, width**-0.5, n_rows, n_inputs)
        self.from_state = uniform(rng, width**-0.5, n_rows, width)
        self.bias = zeros(n_rows)

    def forward(self, inputs: Tensor, memory: Memory | None = None) -> tuple[Tensor, Memory]:
        """Read (steps, sentences, inputs)."""
        weights: list[Tensor] = [self.from_input, self.from_state, self.bias]
        if self.coupled:  # 1 - sigmoid(x) = sigmoid(-x), and torch's gates go input, forget, cell, output
            weights = [torch.cat([w[: self.width], -w[: self.width], w[self.width :]]) for w in weights]
        memory = memory or (inputs.new_zeros(1, inputs.shape[1], self.width),) * 2
        states, output, cell = torch.lstm(
            inputs,
            memory,
            [*weights, torch.zeros_like(weights[2])],
            has_biases=True,
            num_layers=1,
            dropout=0.0,
            train=torch.is_grad_enabled(),
            bidirectional=False,
            batch_first=False,
        )
        return states, (output, cell)


class BiLSTM(nn.Module):
    """Each direction meets a sentence's filler only after the sentence, so no state depends on it.

    Packed sequences would do as much, but torch has no fused CPU kernel for them.
    """

    def __init__(self, n_inputs: int, hidden: int, rng: np.random.Generator, *, coupled: bool = False) -> None:
        super().__init__()
        self.width = 2 * hidden
        self.directions = nn.ModuleList(LSTM(n_inputs, hidden, rng, coupled=coupled) for _ in range(2))

    def forward(self, inputs: Tensor, batch: Batch) -> Tensor:
        states = [
            batch.unpad(lstm(batch.pad(inputs, backwards=backwards))[0], backwards=backwards)
            for lstm, backwards in zip(self.directions, (False, True), strict=True)
        ]
        return torch.cat(states, 1)
