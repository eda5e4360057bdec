"""What `CRF.tagger_` offers: the methods of `pycrfsuite.Tagger` that ask about one sentence."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from pipeline.errors import require
from pipeline.sklearn.featuriser import sentences_of
from pipeline.sklearn.model import Info, Model


class SentenceTagger:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.set([])

    def __reduce__(self) -> tuple[type, tuple[Model]]:
        return type(self), (self._model,)  # without the user's sentence

    def labels(self) -> list[str]:
        return list(self._model.labels)

    def info(self) -> Info:
        return self._model.info

    def set(self, xseq: Iterable[Any]) -> None:
        """Choose the sentence that the methods below speak of."""
        self._items = sentences_of([xseq])[0]
        self._marginals: list[dict[str, float]] = []

    def tag(self, xseq: Iterable[Any] | None = None) -> list[str]:
        if xseq is not None:
            self.set(xseq)
        return self._model.predict([self._items])[0]

    def marginal(self, y: str, pos: int) -> float:
        self._check([y])
        require(0 <= pos < len(self._items), f"the sentence that was set has no position {pos}")
        self._marginals = self._marginals or self._model.marginals([self._items])[0]
        return self._marginals[pos][y]

    def probability(self, yseq: Sequence[str]) -> float:
        self._check(yseq)
        require(0 < len(yseq) == len(self._items), "give a label for each token of the sentence that was set")
        lattice = self._model.lattice(self._items)
        loss = lattice.loss(self._model.labels.encode([yseq], lattice.starts)).log_partitions[0]
        return math.exp(-max(loss, 0))

    def _check(self, labels: Sequence[str]) -> None:
        for label in labels:
            require(label in self._model.labels.names, f"the model has no label {label!r}")
