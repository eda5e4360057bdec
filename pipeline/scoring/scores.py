"""Counts of right and wrong labels, and the scores that follow from them. Scores run from 0 to 1."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

Mode = Literal["conlleval", "strict", "tokens"]


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


class Tally(NamedTuple):
    """How many spans (or tokens) were rightly predicted, were predicted, and are in the gold data."""

    correct: int = 0
    predicted: int = 0
    gold: int = 0

    @property
    def precision(self) -> float:
        return ratio(self.correct, self.predicted)

    @property
    def recall(self) -> float:
        return ratio(self.correct, self.gold)

    @property
    def f1(self) -> float:
        return ratio(2 * self.correct, self.predicted + self.gold)

    def as_dict(self) -> dict[str, float]:
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, **self._asdict()}


@dataclass(frozen=True, eq=False)
class Scores:
    """The unit of every tally is the span, or in `tokens` mode the token, where micro F1 is accuracy."""

    mode: Mode
    total: Tally
    by_type: dict[str, Tally]
    # Tokens for each (gold, predicted) pair of labels, right ones included, commonest first.
    pairs: dict[tuple[str, str], int] = field(repr=False)
    # One row of (correct, predicted, gold) for each sentence.
    by_sentence: np.ndarray = field(repr=False)
    # "seen" and "unseen", if words were marked so. A span is unseen if any of its words is.
    by_novelty: dict[str, Tally] = field(default_factory=dict, repr=False)
    tokens_by_novelty: dict[str, Tally] = field(default_factory=dict, repr=False)

    @property
    def precision(self) -> float:
        return self.total.precision

    @property
    def recall(self) -> float:
        return self.total.recall

    @property
    def f1(self) -> float:
        return self.total.f1

    @property
    def macro_f1(self) -> float:
        return ratio(sum(tally.f1 for tally in self.by_type.values()), len(self.by_type))

    @property
    def tokens(self) -> int:
        """The number of tokens that have a gold label."""
        return sum(self.pairs.values())

    @property
    def confusions(self) -> dict[tuple[str, str], int]:
        """Tokens for each (gold, predicted) pair of different labels, commonest first."""
        return {pair: count for pair, count in self.pairs.items() if pair[0] != pair[1]}

    @property
    def errors(self) -> int:
        return sum(self.confusions.values())

    @property
    def accuracy(self) -> float:
        return ratio(self.tokens - self.errors, self.tokens)

    @property
    def seen_accuracy(self) -> float | None:
        return self._accuracy_on("seen")

    @property
    def unseen_accuracy(self) -> float | None:
        return self._accuracy_on("unseen")

    @property
    def unseen_f1(self) -> float | None:
        """F1 on the spans that hold an unseen word. Accuracy on such words is mostly that of O."""
        tally = self.by_novelty.get("unseen", Tally())
        return tally.f1 if any(tally) and self.mode != "tokens" else None

    def _accuracy_on(self, words: str) -> float | None:
        tally = self.tokens_by_novelty.get(words, Tally())
        return tally.recall if tally.gold else None

    @property
    def headline(self) -> float:
        return self.accuracy if self.mode == "tokens" else self.f1

    @property
    def headline_name(self) -> str:
        return "accuracy" if self.mode == "tokens" else "F1"

    def as_dict(self) -> dict[str, Any]:
        """Return everything but the counts by sentence, ready for JSON."""
        figures = ("mode", "precision", "recall", "f1", "macro_f1", "accuracy", "tokens")
        return {name: getattr(self, name) for name in (*figures, "seen_accuracy", "unseen_accuracy", "unseen_f1")} | {
            "sentences": len(self.by_sentence),
            "by_type": {name: tally.as_dict() for name, tally in self.by_type.items()},
            "by_novelty": {name: tally.as_dict() for name, tally in self.by_novelty.items()},
            "confusions": [
                {"gold": gold, "predicted": predicted, "count": count}
                for (gold, predicted), count in self.confusions.items()
            ],
        }
