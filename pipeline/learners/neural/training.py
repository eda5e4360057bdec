"""What every neural tagger shares: one training loop, its schedules, and the way from a network to a lattice."""

import copy
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.errors import StreamtagError, require
from pipeline.features import Words
from pipeline.lattice import Lattice
from pipeline.learners.labels import LabelSet
from pipeline.learners.lesson import Examples, Lesson
from pipeline.learners.neural.batch import Batch, by_length
from pipeline.learners.neural.crf import as_array
from pipeline.learners.neural.network import Network
from pipeline.learners.storage import State
from pipeline.learners.tagger import RehearsingTagger
from pipeline.scoring import score

TAGGING_TOKENS = 2048
EPOCHS_PER_CYCLE = 4

# The share of the full rate, given the epochs gone by and the epochs in all.
SCHEDULES: dict[str, Callable[[float, int], float]] = {
    "constant": lambda now, end: 1.0,
    "linear": lambda now, end: 1 - now / end,
    "cyclic": lambda now, end: 1 - 0.9 * abs(2 * (now / end * math.ceil(end / EPOCHS_PER_CYCLE) % 1) - 1),
}


@dataclass(kw_only=True, eq=False, repr=False)
class NetworkTagger(RehearsingTagger):
    """A tagger that is a `Network`.

    Parameters
    ----------
    epochs
        Passes over the sentences of each update.
    rate
        Adam's highest learning rate.
    schedule
        How the rate moves within each update.
    dropout
        The share of the embeddings' and the encoder's outputs that is hidden in training.
    best_epoch
        Keep the epoch that does best on `dev`, where that is given, rather than the last.
    device
        A torch device, or `auto` for a CUDA one if there is any.
    """

    epochs: int = 6
    rate: float = 0.01
    schedule: Literal["constant", "linear", "cyclic"] = "linear"
    dropout: float = 0.2
    best_epoch: bool = False
    device: str = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.epochs > 0 and 0 < self.rate < math.inf, "epochs and rate must be above 0")
        require(0 <= self.dropout < 1, "dropout must be at least 0 and below 1")
        require(self.schedule in SCHEDULES, f"schedule must be one of {', '.join(SCHEDULES)}")
        self._device = _device_named(self.device)

    @abstractmethod
    def _network(self, rng: np.random.Generator) -> Network:
        """Return new embeddings and a new encoder."""

    @abstractmethod
    def _decoder(self, rng: np.random.Generator) -> nn.Module:
        """Return a new decoder for `self.states`."""

    @abstractmethod
    def _batches(self, lesson: Lesson) -> list[np.ndarray]:
        """Return the sentences of each step of one epoch."""

    def _adopt(self, labels: LabelSet) -> None:
        # The network comes first, so that an encoder that will not load leaves the tagger as it was.
        if labels and not self.labels:
            self.network = self._network(self._rng().spawn(2)[0]).to(self._device)
        super()._adopt(labels)

    def _grow(self) -> None:
        self.network.grow(self._decoder(self._rng().spawn(2)[1]).to(self._device))
        self._has_grown = True

    @torch.enable_grad()
    def _fit(self, lesson: Lesson) -> None:
        network, best, best_score = self.network, self.network, -math.inf
        dev = lesson.dev if self.best_epoch and lesson.dev and lesson.dev.sentences else None
        readings, adam = network.study(lesson.words, lesson.rng), network.optimiser()
        for epoch in range(self.epochs):
            self._run_epoch(epoch, lesson, readings, adam)
            if dev or epoch == self.epochs - 1:
                network.keep(readings)
            if dev and (latest := self._score_on(dev)) >= best_score:
                best, best_score = copy.deepcopy(network), latest
        self.network, self._has_grown = best, False

    def _run_epoch(self, epoch: int, lesson: Lesson, readings: list[Any], adam: torch.optim.Adam) -> None:
        network, batches, total, n_tokens = self.network, self._batches(lesson), 0.0, 0
        times = epoch + (np.arange(len(batches)) + 0.5) / len(batches)
        paces = [SCHEDULES[self.schedule](now, self.epochs) for now in times.tolist()]
        for sentences, pace in zip(batches, paces, strict=True):
            batch = Batch(lesson.words.starts, sentences, self._device, lesson.rng)
            loss = network.decoder.loss(network(readings, batch), batch, lesson.gold[batch.tokens])
            total, n_tokens = total + loss.item(), n_tokens + len(batch)
            require(math.isfinite(total), "training has diverged: start again with lower rates")
            loss.backward()
            for group in adam.param_groups:
                group["lr"] = self.rate * group["pace"] * pace
            adam.step()
            adam.zero_grad()
            network.descend(readings, pace)
        lesson.losses.append(total / n_tokens)
        lesson.rates.append(self.rate * sum(paces) / len(paces))

    def _score_on(self, dev: Examples) -> float:
        return score(dev.labels, self.predict_many(dev.sentences)).headline

    def _encoded(self, words: Words) -> Iterator[tuple[Batch, Tensor]]:
        """Yield the words a batch at a time, with the states that the decoder sees."""
        readings, lengths = self.network.read(words), np.diff(words.starts)
        for sentences in by_length(lengths, np.arange(len(lengths)), TAGGING_TOKENS):
            batch = Batch(words.starts, sentences, self._device)
            yield batch, self.network(readings, batch)

    @torch.no_grad()
    def _scores(self, words: Words, *tags: np.ndarray) -> Lattice:
        """Give `tags` if the decoder's scores depend on those before."""
        n, decoder = len(self.states), self.network.decoder
        emissions = np.empty((len(words), n), np.float32)
        for batch, encoded in self._encoded(words):
            own = [each[batch.tokens] for each in tags]
            emissions[batch.tokens] = as_array(decoder(encoded, batch, *own))
        transitions = np.zeros((n, n)) if decoder.transitions is None else as_array(decoder.transitions)
        return Lattice(emissions, transitions.copy(), words.starts)

    def transition_weights(self) -> np.ndarray | None:
        transitions = self.network.decoder.transitions if self.labels else None
        return None if transitions is None else self.states.transitions_by_label(as_array(transitions))

    def _dump(self, *, for_tagging: bool) -> State:
        return self.network.dump(for_tagging=for_tagging)

    def _restore(self, state: State) -> None:
        self._grow()
        self.network.restore(state)
        self._has_grown = False


def _device_named(name: str) -> torch.device:
    """A model that was given a GPU must still open where there is none, so a missing one means the CPU."""
    try:
        device = torch.device("cuda" if name == "auto" else name)
    except RuntimeError:
        raise StreamtagError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}") from None
    require(device.type in ("cpu", "cuda"), f"device must be auto, cpu, cuda or cuda:N, not {name!r}")
    is_present = device.type == "cuda" and (device.index or 0) < torch.cuda.device_count()
    return device if is_present else torch.device("cpu")
