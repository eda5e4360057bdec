"""The floor that every other tagger must beat."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pipeline.features import Words
from pipeline.lattice import Lattice
from pipeline.learners.counts import CountingTagger
from pipeline.learners.lesson import Lesson

PRIOR_COUNT = 0.5  # less than one sighting, so that the overall frequencies only ever break ties


@dataclass(kw_only=True, eq=False, repr=False)
class UnigramTagger(CountingTagger):
    """Gives each word its most frequent tag, and an unknown word the most frequent tag of all.

    Where that would make an illegal sequence of span labels, it gives the likeliest legal one.
    """

    name: ClassVar[str] = "unigram"

    def _fit(self, lesson: Lesson) -> None:
        types, labels, amounts = self._tally(lesson)
        self._add(lesson.words.type_attribute("spelling")[types], labels, amounts)
        self._totals += np.bincount(labels, amounts, len(self.labels))

    def _chances(self, words: Words) -> np.ndarray:
        """Return P(label | word) for each word type."""
        prior = (self._totals + 1) / (self._totals + 1).sum()
        counts = self._counts(words.type_attribute("spelling")) + PRIOR_COUNT * prior
        return counts / counts.sum(axis=1, keepdims=True)

    def _scores(self, words: Words) -> Lattice:
        emissions = np.log(self._chances(words), dtype=np.float32).take(words.types, axis=0)
        return Lattice(emissions, np.zeros((len(self.labels),) * 2), words.starts)
