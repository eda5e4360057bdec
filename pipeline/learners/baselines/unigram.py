"""The floor that every other tagger must beat."""

from dataclasses import dataclass

import numpy as np

from pipeline.features import Words
from pipeline.lattice import Lattice
from pipeline.learners.baselines.counts import CountOptions, Counts, settled_labels, tally
from pipeline.learners.tagger import Tagger
from pipeline.model import Model, State, Tagset
from pipeline.training import EncodedBatch, Learner, Trained

PRIOR_COUNT = 0.5  # less than one sighting, so that the overall frequencies only ever break ties


@dataclass(frozen=True, eq=False)
class UnigramModel(Model):
    counts: Counts

    def chances(self, words: Words) -> np.ndarray:
        """Return P(label | word) for each word type."""
        prior = (self.counts.totals + 1) / (self.counts.totals + 1).sum()
        counts = self.counts.of(words.type_attribute("spelling")) + PRIOR_COUNT * prior
        return counts / counts.sum(axis=1, keepdims=True)

    def scores(self, words: Words) -> Lattice:
        emissions = np.log(self.chances(words), dtype=np.float32).take(words.types, axis=0)
        return Lattice(emissions, np.zeros_like(self.tagset.follows), words.starts)

    def state(self, *, for_tagging: bool) -> State:
        return self.counts.state(for_tagging=for_tagging)


@dataclass
class UnigramLearner(Learner):
    max_megabytes: float

    def train(self, model: UnigramModel | None, batch: EncodedBatch) -> Trained:
        counts = (model.counts if model else Counts.empty(self.max_megabytes)).widened(len(batch.tagset.labels))
        types, labels, amounts = tally(batch.words, settled_labels(model, batch), len(batch.tagset.labels))
        writes = counts.stage(batch.words.type_attribute("spelling")[types], labels, amounts)
        return Trained(UnigramModel(batch.tagset, 1.0, counts.with_tokens(labels, amounts)), writes)

    def restore(self, tagset: Tagset, state: State) -> UnigramModel:
        return UnigramModel(tagset, 1.0, Counts.from_state(state, len(tagset.labels), self.max_megabytes))


class UnigramTagger(Tagger):
    """Gives each word its most frequent tag, and an unknown word the most frequent tag of all.

    Where that would make an illegal sequence of span labels, it gives the likeliest legal one.
    """

    name = "unigram"
    options_class = CountOptions
    uses_columns = False

    def make_learner(self, options: CountOptions) -> UnigramLearner:
        return UnigramLearner(options.max_megabytes)
