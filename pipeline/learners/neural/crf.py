"""The CRF layer: torch's view of the lattice that every tagger shares."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.lattice import UNKNOWN, Lattice
from pipeline.learners.neural.batch import Batch
from pipeline.learners.neural.layers import Linear, zeros
from pipeline.learners.states import States

NEGLIGIBLE = 1e-10  # smaller gradients would turn into denormals, which some processors crawl through


def as_array(values: Tensor) -> np.ndarray:
    return values.detach().cpu().numpy()


class _Likelihood(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, emissions: Tensor, transitions: Tensor, *given: Any) -> Tensor:
        starts, gold, agrees = given
        lattice = Lattice(as_array(emissions), as_array(transitions), starts)
        losses, of_emissions, of_transitions = lattice.loss(gold, agrees)
        if (impossible := ~np.isfinite(losses)).any():  # no legal path joins the labels that are known
            gold = np.where(impossible.repeat(lattice.lengths), UNKNOWN, gold)
            losses, of_emissions, of_transitions = lattice.loss(gold, agrees)
        context.gradients = [
            torch.from_numpy(gradient).hardshrink(NEGLIGIBLE).to(emissions)
            for gradient in (of_emissions, of_transitions[0, 0])
        ]
        return emissions.new_tensor(losses.sum())

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        return *(outer[0] * gradient for gradient in context.gradients), None, None, None


def crf_loss(
    emissions: Tensor, transitions: Tensor, starts: np.ndarray, gold: np.ndarray, agrees: np.ndarray | None = None
) -> Tensor:
    """Return the summed negative log likelihood. The arguments are those of `Lattice` and its `loss`."""
    return _Likelihood.apply(emissions, transitions, starts, gold, agrees)


def token_loss(log_chances: Tensor, agreeing: np.ndarray) -> Tensor:
    """Return the summed negative log chance, at each token, of the states where `agreeing` is 0 and not -inf."""
    return -(log_chances + log_chances.new_tensor(agreeing)).logsumexp(1).sum()


class CRF(nn.Module):
    """A decoder. Unless it is `chained` it has no transitions, which leaves a softmax at each token."""

    def __init__(self, n_inputs: int, states: States, rng: np.random.Generator, *, chained: bool = True) -> None:
        super().__init__()
        self.states, self.output = states, Linear(n_inputs, len(states), rng)
        self.transitions = zeros(len(states), len(states)) if chained else None

    def forward(self, encoded: Tensor, batch: Batch) -> Tensor:
        return self.output(encoded)

    def loss(self, encoded: Tensor, batch: Batch, gold: np.ndarray) -> Tensor:
        emissions = self(encoded, batch)
        if self.transitions is None:
            return token_loss(emissions.log_softmax(1), self.states.agrees[gold])
        ends = np.zeros(emissions.shape, np.float32)
        self.states.restrict_ends(ends, batch.starts)
        transitions = self.transitions + batch.tensor(self.states.follows)
        return crf_loss(emissions + batch.tensor(ends), transitions, batch.starts, gold, self.states.agrees)
