"""A first-order hidden Markov model of labels and words, estimated by counting."""

import copy
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pipeline.errors import require
from pipeline.features import ATTRIBUTES, KeyIndex, Words, join_keys, key_of
from pipeline.features.words import MAX_AFFIX
from pipeline.lattice import UNKNOWN, Lattice, pad
from pipeline.learners.counts import CountingTagger
from pipeline.learners.lesson import Lesson
from pipeline.learners.storage import State

ALPHABET = 100  # the shapes, or letters, that a step of spelling is taken to choose among
STEMS = 1_000  # likewise, the ways to complete a word once its suffix is spelt
_ROOT = key_of("any word")


@dataclass(kw_only=True, eq=False, repr=False)
class HMMTagger(CountingTagger):
    """Each label follows from the one before, and emits a word that it has had, or else spells a new one.

    With n(t) tokens and v(t) distinct words under label t, Witten-Bell smoothing gives

        P(word | t) = (n(word, t) + novelty v(t) spell(word | t)) / (n(t) + novelty v(t))

    A word is spelt by choosing its shape and then its last letters, from the end. Those steps are counted
    over distinct words rather than tokens, since unknown words are like rare ones.

    Parameters
    ----------
    suffix
        How many final letters say something of a word's label.
    smoothing
        How many words' worth of trust a step of spelling puts in the counts over all labels.
    novelty
        How readily a label emits a word that it has not had.
    """

    name: ClassVar[str] = "hmm"

    suffix: int = 4
    smoothing: float = 20.0
    novelty: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.suffix <= MAX_AFFIX, f"suffix must be from 0 to {MAX_AFFIX}")
        require(0 < self.smoothing < math.inf and 0 < self.novelty < math.inf, "smoothing and novelty must be positive")
        self._pairs = np.zeros((1, 1))  # (previous label, label); row and column 0 are the sentence's edges

    def log_likelihood(self, sentences: Iterable[Sequence[str]]) -> list[float]:
        """Return the natural logarithm of each sentence's probability, summed over its labellings."""
        require(self.labels, "the tagger has learnt nothing yet")

        def likelihoods(words: Words, _: object) -> list[float]:
            return self._lattice(words).posterior().log_partitions.tolist()

        return self._by_block(sentences, likelihoods, lambda _: -math.inf)

    def refine(self, sentences: Iterable[Sequence[str]], *, iterations: int = 1, weight: float = 0.01) -> list[float]:
        """Run Baum-Welch on unlabelled sentences. Return their log likelihood before each iteration.

        Each iteration adds their expected counts, times `weight`, to what was counted before this call.
        """
        require(self.labels and not self.exported, "only a working model that has learnt some labels can be refined")
        require(iterations > 0 and 0 < weight < math.inf, "iterations and weight must be positive")
        sentences, current, likelihoods = self._checked(sentences), self, []
        for _ in range(iterations):
            following = copy.deepcopy(self)
            likelihoods.append(following._count_expected(current, sentences, weight))
            current = following
        self._table, self._totals, self._pairs = current._table, current._totals, current._pairs
        return likelihoods

    def transition_weights(self) -> np.ndarray | None:
        return self._transitions()[1:, 1:] if self.labels else None

    def _grow(self) -> None:
        super()._grow()
        self._pairs = np.pad(self._pairs, (0, len(self.labels) + 1 - len(self._pairs)))

    def _fit(self, lesson: Lesson) -> None:
        self._count_words(lesson.words, *self._tally(lesson))
        edge = UNKNOWN - 1
        chain = np.insert(lesson.gold, lesson.words.starts, edge)
        known = (chain[:-1] != UNKNOWN) & (chain[1:] != UNKNOWN)
        states, n = np.where(chain == edge, 0, chain + 1), len(self._pairs)
        self._pairs += np.bincount((states[:-1] * n + states[1:])[known], minlength=n * n).reshape(n, n)

    def _count_expected(self, model: "HMMTagger", sentences: Sequence[Sequence[str]], weight: float) -> float:
        """Add the counts that `model` expects of the sentences, and return their log likelihood under it."""

        def count(words: Words, _: object) -> list[float]:
            likelihoods, marginals, pairs = model._posterior(model._lattice(words), words)
            tokens, labels = np.nonzero(marginals > 1e-6)
            self._count_words(words, words.types[tokens], labels, weight * marginals[tokens, labels])
            self._pairs[1:, 1:] += weight * pairs[0, 0]
            self._pairs[0, 1:] += weight * marginals[words.starts[:-1]].sum(axis=0)
            self._pairs[1:, 0] += weight * marginals[words.starts[1:] - 1].sum(axis=0)
            return likelihoods.tolist()

        return sum(model._by_block(sentences, count, lambda _: 0.0))

    def _count_words(self, words: Words, types: np.ndarray, labels: np.ndarray, amounts: np.ndarray) -> None:
        # Two types can be one word, composed differently, and a word must be new to a label only once.
        spellings = words.type_attribute("spelling")[types]
        pairs = KeyIndex(room=len(types)).add(join_keys(spellings, labels)) - 1
        amounts = np.bincount(pairs, amounts)
        one_of = np.empty(len(amounts), np.intp)
        one_of[pairs] = np.arange(len(pairs))
        types, labels, spellings = types[one_of], labels[one_of], spellings[one_of]

        before = self._table.weights[self._table.index.find(spellings), labels]
        newness = np.minimum(before + amounts, 1) - np.minimum(before, 1)
        new = newness > 0
        steps = self._steps(words.attributes[types[new]])
        self._add(
            np.concatenate([spellings, *steps]),
            np.concatenate([labels, *[labels[new]] * len(steps)]),
            np.concatenate([amounts, *[newness[new]] * len(steps)]),
        )
        self._totals += np.bincount(labels, amounts, len(self.labels))

    def _steps(self, attributes: np.ndarray) -> list[np.ndarray]:
        """Return keys for ever narrower classes of each word: any word, its shape, then each suffix too."""
        steps = [np.full(len(attributes), _ROOT, np.uint64)]
        for name in ("shape", *(f"suffix{n + 1}" for n in range(self.suffix))):
            steps.append(join_keys(steps[-1], attributes[:, ATTRIBUTES.index(name)]))
        return steps

    def _emissions(self, words: Words) -> np.ndarray:
        """Return log P(word | label) for each word type."""
        root, *steps = self._steps(words.attributes)
        vocabulary = wider = self._counts(root[:1])
        spelt = np.full((len(root), len(self.labels)), 1 / STEMS)
        for keys in steps:
            narrower = self._counts(keys)
            shared = (_row_sums(narrower) + 1 / ALPHABET) / (_row_sums(wider) + 1)
            spelt *= (narrower + self.smoothing * shared) / (wider + self.smoothing)
            wider = narrower
        room = self.novelty * np.maximum(vocabulary, 1)
        return np.log((self._counts(words.type_attribute("spelling")) + room * spelt) / (self._totals + room))

    def _transitions(self) -> np.ndarray:
        """Return log P(label | previous label), laid out as `_pairs`, with nothing spent on illegal pairs."""
        legal = np.zeros(self._pairs.shape, bool)
        legal[0, 1:], legal[1:, 0], legal[1:, 1:] = (
            self.labels.first == 0,
            self.labels.last == 0,
            self.labels.follows == 0,
        )
        prior = legal * (self._pairs.sum(axis=0) + 0.1)
        counts = legal * self._pairs + prior / prior.sum(axis=1, keepdims=True)
        with np.errstate(divide="ignore"):
            return np.log(counts / counts.sum(axis=1, keepdims=True))

    def _scores(self, words: Words) -> Lattice:
        n, transitions = len(self.labels), self._transitions()
        emissions = pad(self._emissions(words), n).take(words.types, axis=0)
        emissions[words.starts[:-1], :n] += transitions[0, 1:]
        emissions[words.starts[1:] - 1, :n] += transitions[1:, 0]
        return Lattice(emissions, transitions[1:, 1:], words.starts)

    def _dump(self, *, for_tagging: bool) -> State:
        return super()._dump(for_tagging=for_tagging) | {"pairs": self._pairs}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._pairs = state["pairs"].reshape(len(self.labels) + 1, len(self.labels) + 1).copy()


def _row_sums(counts: np.ndarray) -> np.ndarray:
    return np.einsum("ij->i", counts)[:, None]  # several times as fast as sum() on short rows
