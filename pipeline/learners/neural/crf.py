"""The CRF layer: torch's view of the lattice that every tagger shares."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.lattice import UNKNOWN, Lattice
from pipeline.learners.labels import LabelSet
from pipeline.learners.neural.batch import Batch
from pipeline.learners.neural.layers import Linear, zeros

NEGLIGIBLE = 1e-10  # smaller gradients would turn into denormals, which some processors crawl through


def as_array(values: Tensor) -> np.ndarray:
    return values.detach().cpu().numpy()


class _Likelihood(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, emissions: Tensor, transitions: Tensor, gold: Any, starts: Any) -> Tensor:
        lattice = Lattice(as_array(emissions), as_array(transitions), starts)
        losses, of_emissions, of_transitions = lattice.loss(gold)
        if (impossible := ~np.isfinite(losses)).any():  # no legal path joins the labels that are known
            gold = np.where(impossible.repeat(lattice.lengths), UNKNOWN, gold)
            losses, of_emissions, of_transitions = lattice.loss(gold)
        context.gradients = [
            torch.from_numpy(gradient).hardshrink(NEGLIGIBLE).to(emissions)
            for gradient in (of_emissions, of_transitions[0, 0])
        ]
        return emissions.new_tensor(losses.sum())

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        return *(outer[0] * gradient for gradient in context.gradients), None, None


def crf_loss(emissions: Tensor, transitions: Tensor, gold: np.ndarray, starts: np.ndarray) -> Tensor:
    """Return the summed negative log likelihood of sentences laid end to end, as `Lattice` takes them."""
    return _Likelihood.apply(emissions, transitions, gold, starts)


class CRF(nn.Module):
    """A decoder. Unless it is `chained` it has no transitions, which leaves a softmax at each token."""

    def __init__(
        self, n_inputs: int, labels: LabelSet, rng: np.random.Generator, *, chained: bool = True
    ) -> None:
        super().__init__()
        self.labels, self.output = labels, Linear(n_inputs, len(labels), rng)
        self.transitions = zeros(len(labels), len(labels)) if chained else None

    def forward(self, states: Tensor, batch: Batch) -> Tensor:
        return self.output(states)

    def loss(self, states: Tensor, batch: Batch, gold: np.ndarray) -> Tensor:
        emissions = self(states, batch)
        if self.transitions is None:
            targets = batch.tensor(gold).long()
            return nn.functional.cross_entropy(emissions, targets, ignore_index=UNKNOWN, reduction="sum")
        ends = np.zeros(emissions.shape, np.float32)
        self.labels.restrict_ends(ends, batch.starts)
        transitions = self.transitions + batch.tensor(self.labels.follows)
        return crf_loss(emissions + batch.tensor(ends), transitions, gold, batch.starts)
