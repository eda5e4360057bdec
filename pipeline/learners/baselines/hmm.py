"""A first-order hidden Markov model of labels and words, estimated by counting."""

import copy
import math
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from pipeline.corpus.sentence import Sentences, checked_sentences
from pipeline.errors import require
from pipeline.features import ATTRIBUTES, KeyIndex, Words, join_keys, key_of
from pipeline.features.words import MAX_AFFIX
from pipeline.lattice import Lattice, pad
from pipeline.learners.baselines.counts import CountOptions, Counts, counts_in, settled_labels, tally
from pipeline.learners.predicting import Given
from pipeline.learners.tagger import Tagger
from pipeline.model import Model, State, Tagset
from pipeline.model.blocks import by_block
from pipeline.training import EncodedBatch, Learner, Trained
from pipeline.transaction import assign, commit

ALPHABET = 100  # the shapes, or letters, that a step of spelling is taken to choose among
STEMS = 1_000  # likewise, the ways to complete a word once its suffix is spelt
_ROOT = key_of("any word")


class HMMOptions(CountOptions):
    suffix: Annotated[int, Field(ge=0, le=MAX_AFFIX)] = 4  # how many final letters say something of a word's label
    smoothing: PositiveFloat = 20.0  # how many words' worth of trust a step of spelling puts in all labels' counts
    novelty: PositiveFloat = 1.0  # how readily a label emits a word that it has not had


@dataclass(frozen=True, eq=False)
class HMM(Model):
    """Each label follows from the one before, and emits a word that it has had, or else spells a new one.

    With n(t) tokens and v(t) distinct words under label t, Witten-Bell smoothing gives

        P(word | t) = (n(word, t) + novelty v(t) spell(word | t)) / (n(t) + novelty v(t))

    A word is spelt by choosing its shape and then its last letters, from the end. Those steps are counted
    over distinct words rather than tokens, since unknown words are like rare ones.
    """

    options: HMMOptions
    counts: Counts
    pairs: np.ndarray  # (previous label, label) counts; row and column 0 are the sentence's edges

    def scores(self, words: Words) -> Lattice:
        n, transitions = len(self.tagset.labels), self.transitions()
        emissions = pad(self.emissions(words), n).take(words.types, axis=0)
        emissions[words.starts[:-1], :n] += transitions[0, 1:]
        emissions[words.starts[1:] - 1, :n] += transitions[1:, 0]
        return Lattice(emissions, transitions[1:, 1:], words.starts)

    def state(self, *, for_tagging: bool) -> State:
        return self.counts.state(for_tagging=for_tagging) | {"pairs": self.pairs}

    def transition_weights(self) -> np.ndarray:
        return self.transitions()[1:, 1:]

    def spelling_steps(self, attributes: np.ndarray) -> list[np.ndarray]:
        """Return keys for ever narrower classes of each word: any word, its shape, then each suffix too."""
        steps = [np.full(len(attributes), _ROOT, np.uint64)]
        for name in ("shape", *(f"suffix{n + 1}" for n in range(self.options.suffix))):
            steps.append(join_keys(steps[-1], attributes[:, ATTRIBUTES.index(name)]))
        return steps

    def emissions(self, words: Words) -> np.ndarray:
        """Return log P(word | label) for each word type."""
        counts, smoothing = self.counts, self.options.smoothing
        root, *steps = self.spelling_steps(words.attributes)
        vocabulary = wider = counts.of(root[:1])
        spelt = np.full((len(root), len(self.tagset.labels)), 1 / STEMS)
        for keys in steps:
            narrower = counts.of(keys)
            shared = (_row_sums(narrower) + 1 / ALPHABET) / (_row_sums(wider) + 1)
            spelt *= (narrower + smoothing * shared) / (wider + smoothing)
            wider = narrower
        room = self.options.novelty * np.maximum(vocabulary, 1)
        return np.log((counts.of(words.type_attribute("spelling")) + room * spelt) / (counts.totals + room))

    def transitions(self) -> np.ndarray:
        """Return log P(label | previous label), laid out as `pairs`, with nothing spent on illegal pairs."""
        labels = self.tagset.labels
        legal = np.block([[-np.inf, labels.first], [labels.last[:, None], labels.follows]]) == 0
        prior = legal * (self.pairs.sum(axis=0) + 0.1)
        counts = legal * self.pairs + prior / prior.sum(axis=1, keepdims=True)
        with np.errstate(divide="ignore"):
            return np.log(counts / counts.sum(axis=1, keepdims=True))


@dataclass
class HMMLearner(Learner):
    options: HMMOptions

    def train(self, model: HMM | None, batch: EncodedBatch) -> Trained:
        n = len(batch.tagset.labels) + 1
        counts = model.counts if model else Counts.empty(self.options.max_megabytes)
        pairs = np.pad(model.pairs, (0, n - len(model.pairs))) if model else np.zeros((n, n))
        gold = settled_labels(model, batch)
        states = np.insert(np.where(gold >= 0, gold + 1, -1), batch.words.starts, 0)
        is_known = (states[:-1] >= 0) & (states[1:] >= 0)
        pairs += np.bincount((states[:-1] * n + states[1:])[is_known], minlength=n * n).reshape(n, n)
        model = HMM(batch.tagset, 1.0, self.options, counts.widened(n - 1), pairs)
        return _count_words(model, batch.words, *tally(batch.words, gold, n - 1))

    def restore(self, tagset: Tagset, state: State) -> HMM:
        n = len(tagset.labels)
        counts = Counts.from_state(state, n, self.options.max_megabytes)
        return HMM(tagset, 1.0, self.options, counts, counts_in(state, "pairs", n + 1, n + 1))


class HMMTagger(Tagger):
    """The HMM also models the words, so it can give a sentence's likelihood and learn from unlabelled text."""

    name = "hmm"
    options_class = HMMOptions
    uses_columns = False
    model: HMM

    def make_learner(self, options: HMMOptions) -> HMMLearner:
        return HMMLearner(options)

    def log_likelihood(self, sentences: Given) -> list[float]:
        """Return the natural logarithm of each sentence's probability, summed over its labellings."""
        require(self.model, "the tagger has learnt nothing yet")

        def likelihoods(model: Model, words: Words, _: object) -> list[float]:
            return model.lattice(words).posterior().log_partitions.tolist()

        return self._ask(likelihoods, sentences, lambda _: -math.inf)

    def refine(self, sentences: Given, *, iterations: int = 1, weight: float = 0.01) -> list[float]:
        """Run Baum-Welch on unlabelled sentences. Return their log likelihood before each iteration.

        Each iteration adds their expected counts, times `weight`, to what was counted before this call.
        """
        require(self.model and not self.exported, "only a working model that has learnt some labels can be refined")
        require(iterations > 0 and 0 < weight < math.inf, "iterations and weight must be positive")
        sentences = checked_sentences(sentences, 0)
        with self._locks.updating:
            model, likelihoods = self.model, []
            for _ in range(iterations):
                model, likelihood = _add_expected(self.model, model, sentences, weight)
                likelihoods.append(likelihood)
            self._locks.commit([assign(self, model=model)])
        return likelihoods


def _add_expected(base: HMM, current: HMM, sentences: Sentences, weight: float) -> tuple[HMM, float]:
    """Return a copy of `base` with the counts that `current` expects, and the log likelihood under `current`."""
    model = replace(base, counts=copy.deepcopy(base.counts), pairs=base.pairs.copy())

    def count(words: Words, _: object) -> list[float]:
        nonlocal model
        likelihoods, marginals, pairs = current.posterior(current.lattice(words), words)
        model.pairs[1:, 1:] += weight * pairs[0, 0]
        model.pairs[0, 1:] += weight * marginals[words.starts[:-1]].sum(axis=0)
        model.pairs[1:, 0] += weight * marginals[words.starts[1:] - 1].sum(axis=0)
        tokens, labels = np.nonzero(marginals > 1e-6)
        counted = _count_words(model, words, words.types[tokens], labels, weight * marginals[tokens, labels])
        commit(counted.writes)
        model = counted.model
        return likelihoods.tolist()

    likelihood = sum(by_block(sentences, count, float))
    return model, likelihood


def _count_words(model: HMM, words: Words, types: np.ndarray, labels: np.ndarray, amounts: np.ndarray) -> Trained:
    # Two types can be one word, composed differently, and a word must be new to a label only once.
    spellings = words.type_attribute("spelling")[types]
    pairs = KeyIndex(room=len(types)).add(join_keys(spellings, labels)) - 1
    amounts = np.bincount(pairs, amounts)
    one_of = np.empty(len(amounts), np.intp)
    one_of[pairs] = np.arange(len(pairs))
    types, labels, spellings = types[one_of], labels[one_of], spellings[one_of]

    table = model.counts.table
    before = table.weights[table.index.find(spellings), labels]
    newness = np.minimum(before + amounts, 1) - np.minimum(before, 1)
    new = newness > 0
    steps = model.spelling_steps(words.attributes[types[new]])
    writes = model.counts.stage(
        np.concatenate([spellings, *steps]),
        np.concatenate([labels, *[labels[new]] * len(steps)]),
        np.concatenate([amounts, *[newness[new]] * len(steps)]),
    )
    return Trained(replace(model, counts=model.counts.with_tokens(labels, amounts)), writes)


def _row_sums(counts: np.ndarray) -> np.ndarray:
    return np.einsum("ij->i", counts)[:, None]  # several times as fast as sum() on short rows
