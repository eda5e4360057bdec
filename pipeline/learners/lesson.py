"""What a learner is handed at one update, and what it hands back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pipeline.features import Words
from pipeline.learners.labels import Labelling

Sentences = Sequence[Sequence[str]]


class Examples(NamedTuple):
    sentences: Sentences
    labels: Sequence[Labelling]


@dataclass
class Lesson:
    """The new sentences, then remembered ones, with a gold value (see `States`) for each token."""

    words: Words
    gold: np.ndarray
    n_new: int
    n_rehearsed: int  # in each epoch
    rng: np.random.Generator
    dev: Examples | None = None
    losses: list[float] = field(default_factory=list)  # per token; the learner adds one for each epoch
    rates: list[float] = field(default_factory=list)  # likewise

    def epoch(self) -> np.ndarray:
        """Return the sentences of one epoch, shuffled: all the new ones, and a fresh choice of the remembered."""
        remembered = self.n_new + self.rng.permutation(len(self.words.sentences) - self.n_new)
        return self.rng.permutation(np.concatenate([np.arange(self.n_new), remembered[: self.n_rehearsed]]))
