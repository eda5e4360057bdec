"""The one training loop of every neural tagger. It trains a copy of the network."""

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from pipeline.corpus.sentence import Sentences
from pipeline.learners.neural.minibatch import Minibatch
from pipeline.learners.neural.model import NetworkModel
from pipeline.learners.neural.network import Network
from pipeline.learners.neural.optimiser import Optimiser, moments_in
from pipeline.learners.neural.options import TrainingOptions
from pipeline.model import State, Tagset
from pipeline.model.blocks import by_block
from pipeline.model.model import kept_temperature, temperature_in
from pipeline.model.rows import require_finite
from pipeline.scoring import score
from pipeline.training import EncodedBatch, Learner, Trained, TrainingBatch
from pipeline.transaction import commit

EPOCHS_PER_CYCLE = 4

# The share of the full rate, given the epochs gone by and the epochs in all.
SCHEDULES: dict[str, Callable[[float, int], float]] = {
    "constant": lambda now, end: 1.0,
    "linear": lambda now, end: 1 - now / end,
    "cyclic": lambda now, end: 1 - 0.9 * abs(2 * (now / end * math.ceil(end / EPOCHS_PER_CYCLE) % 1) - 1),
}

MakeDecoder = Callable[[int, int, np.random.Generator], nn.Module]  # given its inputs' width and the number of states


@dataclass(frozen=True)
class Architecture:
    network: Callable[[np.random.Generator, State], Network]  # makes embeddings and an encoder, to suit any saved state
    decoder: MakeDecoder
    minibatches: Callable[[EncodedBatch, bool], list[np.ndarray]]  # one epoch's, given whether there are new labels
    is_small: bool = False  # more threads would only stall on a busy machine, and change its rounding


@dataclass
class NetworkLearner(Learner):
    options: TrainingOptions
    architecture: Architecture
    span_temperature: float = 1.0
    tag_temperature: float = 1.0
    model_class: type[NetworkModel] = NetworkModel
    marks_ends: bool = True
    rehearsal_pool: int = 4

    def train(self, model: NetworkModel | None, batch: EncodedBatch) -> Trained:
        self.options.require_device()
        with _one_thread() if self.architecture.is_small else nullcontext(), torch.enable_grad():
            return self._train(model, batch)

    def restore(self, tagset: Tagset, state: State) -> NetworkModel:
        device, rng = self.options.torch_device(), np.random.default_rng(0)
        network = self.architecture.network(rng, state)
        network.grow(self.architecture.decoder(network.width, len(tagset.states), rng))
        network.restore(state)
        return self.model_class(tagset, temperature_in(state), network.to(device), device, moments_in(state, network))

    def fill_cache(self, model: NetworkModel | None, sentences: Sentences) -> bool:
        network = model.network if model else self.architecture.network(np.random.default_rng(0), {})
        return any(embedding.fill_cache(sentences) for embedding in network.embeddings)

    def _train(self, model: NetworkModel | None, batch: EncodedBatch) -> Trained:
        device, n_states = self.options.torch_device(), len(batch.tagset.states)
        dev = batch.dev if self.options.best_epoch and batch.dev and batch.dev.sentences else None
        network_rng, decoder_rng = batch.rng.spawn(2)
        if model is None:
            network = self.architecture.network(network_rng, {})
        else:  # scoring each epoch means committing it, which takes tables of its own
            network = copy.deepcopy(model.network) if dev else model.network.copy_sharing_tables()
        has_new_labels = model is None or n_states > len(model.tagset.states)
        if has_new_labels:
            network.grow(self.architecture.decoder(network.width, n_states, decoder_rng).to(device))
        network.to(device)
        prepared = [embedding.prepare_training(batch.words, batch.rng) for embedding in network.embeddings]
        optimiser = Optimiser(network, self.options.highest_rate, model.moments if model else {})
        default = self.span_temperature if batch.tagset.labels.has_spans else self.tag_temperature

        def latest() -> Trained:
            trained = self.model_class(
                batch.tagset, kept_temperature(model, default), network, device, optimiser.moments
            )
            staged = (embedding.stage(own) for embedding, own in zip(network.embeddings, prepared, strict=True))
            return Trained(trained, [write for writes in staged for write in writes])

        best, best_score = None, -math.inf
        curves = []
        for epoch in range(self.options.epochs):
            minibatches = self.architecture.minibatches(batch, has_new_labels)
            curves.append(self._run_epoch(epoch, minibatches, batch, prepared, optimiser))
            if dev:
                candidate = latest()
                commit(candidate.writes)
                if (dev_score := _score(candidate.model, dev)) >= best_score:
                    best, best_score = Trained(copy.deepcopy(candidate.model)), dev_score
        require_finite(torch.stack([weights.detach().sum() for weights in network.parameters()]).sum().item())
        losses, rates = zip(*curves, strict=True)
        return (best or latest())._replace(losses=losses, rates=rates)

    def _run_epoch(
        self, epoch: int, minibatches: list[np.ndarray], batch: EncodedBatch, prepared: list[Any], optimiser: Optimiser
    ) -> tuple[float, float]:
        """Return the loss per token and the mean learning rate."""
        network, device = optimiser.network, self.options.torch_device()
        times = epoch + (np.arange(len(minibatches)) + 0.5) / len(minibatches)
        shares = [SCHEDULES[self.options.schedule](now, self.options.epochs) for now in times.tolist()]
        losses, n_tokens = [], 0
        for sentences, share in zip(minibatches, shares, strict=True):
            minibatch = Minibatch(batch.words.starts, sentences, device, batch.rng)
            gold = batch.gold._replace(values=batch.gold.values[minibatch.tokens])
            loss = network.decoder.loss(network(prepared, minibatch), minibatch, gold)
            losses.append(loss.detach())
            n_tokens += len(minibatch)
            loss.backward()
            optimiser.step(prepared, share)
        total = torch.stack(losses).sum().item()  # the one time in an epoch that the host waits for the device
        require_finite(total)
        return total / n_tokens, self.options.highest_rate * sum(shares) / len(shares)


def _score(model: NetworkModel, dev: TrainingBatch) -> float:
    predicted: list[list[str]] = by_block(dev.sentences, model.best_labels, list)
    return score(dev.labels, predicted).headline


@contextmanager
def _one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    try:
        torch.set_num_threads(1)
        yield
    finally:
        torch.set_num_threads(threads)
