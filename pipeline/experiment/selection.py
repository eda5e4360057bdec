"""Telling which sentences of a corpus were chosen by `suggest`. No file says so, but the sentences do.

A model doubts chosen sentences far more than the random ones that came before them. A harder document is
doubted too, but its neighbouring sentences share their words, and another source shares few with the first.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np

from pipeline.corpus import Corpus, Sentence
from pipeline.corpus.grouping import FEWEST_TO_JUDGE, neighbours_are_related
from pipeline.corpus.splits import make_folds
from pipeline.labelling.suggest import OVERHEAD_TOKENS
from pipeline.learners import make_tagger

FOLDS = 3
FEWEST_RANDOM = 10
# How far the rise in doubt must lie from chance, in standard errors. In random order the largest is about 3.
LEAST_EVIDENCE = 4.5
# The least chance that a chosen sentence is doubted more than a random one.
LEAST_EFFECT = 0.7
# Where the doubt rises almost as clearly at the start of a file, the file is taken to be the first batch chosen.
NEARLY = 0.9


def count_random(sentences: Sequence[Sentence]) -> int:
    """Return how many of the first sentences seem to have been drawn at random: all, if none seems chosen."""
    n = len(sentences)
    if n < FEWEST_TO_JUDGE or neighbours_are_related(sentences[n // 2 :]):
        return n
    effect, evidence = _rises(_doubts(sentences))
    evidence[:FEWEST_RANDOM] = 0
    file_starts = [i for i, (before, after) in enumerate(pairwise(sentences), 1) if before.source != after.source]
    start = max(file_starts, key=evidence.__getitem__, default=0)
    if evidence[start] < NEARLY * evidence.max():
        start = int(evidence.argmax())
    is_clear = evidence[start] >= LEAST_EVIDENCE and effect[start] >= LEAST_EFFECT
    return start if is_clear and _share_a_source(sentences[:start], sentences[start:]) else n


def _doubts(sentences: Sequence[Sentence]) -> np.ndarray:
    """Return each sentence's doubt for its length, as `suggest` counts it, from a model that has not learnt it."""
    doubts = np.zeros(len(sentences))
    folds = make_folds(sentences, FOLDS, by="sentences").members
    for fold in folds:
        train = Corpus(sentences[i] for other in folds if other is not fold for i in other)
        tagger = make_tagger("crf")
        tagger.learn_many(train.tokens, train.labels)
        for i, marginals in zip(fold, tagger.marginals([sentences[i].tokens for i in fold]), strict=True):
            doubts[i] = (1 - marginals.max(axis=1)).sum() / (len(marginals) + OVERHEAD_TOKENS)
    return doubts


def _rises(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compare the values from each index on with those before it, by Mann and Whitney's test.

    Return the chance that a later value is the larger, and how many standard errors that lies above a half.
    """
    n = len(values)
    ordered = np.sort(values)
    ranks = (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") + 1) / 2
    n_before = np.arange(n)
    n_pairs = np.maximum(n_before * (n - n_before), 1)
    shortfall = n_before * (n + 1) / 2 - (np.cumsum(ranks) - ranks)
    return 0.5 + shortfall / n_pairs, shortfall / np.sqrt(n_pairs * (n + 1) / 12)


def _share_a_source(first: Sequence[Sentence], second: Sequence[Sentence]) -> bool:
    """Whether words that occur just twice fall on both sides at least half as often as chance would have it."""
    before, after = (Counter(chain.from_iterable(set(s.tokens) for s in side)) for side in (first, second))
    twice = [word for word, count in (before + after).items() if count == 2]
    share_before = sum(before[word] for word in twice) / max(2 * len(twice), 1)
    expected = 2 * share_before * (1 - share_before) * len(twice)
    return sum(before[word] == 1 for word in twice) >= expected / 2
