"""Whole learning curves of the public corpora, for a forecaster to be shown the start of."""

from functools import cache
from typing import NamedTuple

from benchmarks.harness import CORPORA, SPLITS, split
from pipeline.corpus import Corpus, read_corpus
from pipeline.corpus.catalogue import fetch_corpus
from pipeline.corpus.splits import shuffled, split_corpus
from pipeline.learners import make_tagger
from pipeline.scoring import score

SAMPLES = {"wnut17": "wnut17train.conll", "fin5": "FIN5.txt", "english-upos": "en_ewt-ud-dev.conllu"}
NAMES = (*SPLITS, "multiner-en", *SAMPLES)
# Corpora that are translations of one text, or one text with two tag sets, are left out together.
SOURCES = {"sinhala-ner": "multiner", "tamil-ner": "multiner", "multiner-en": "multiner"}
SOURCES |= {"english-pos": "ewt", "english-upos": "ewt"}

# Sizes, in 64ths of the training sentences.
PARTS = (1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)


class Curve(NamedTuple):
    corpus: str
    learner: str
    sizes: list[int]
    scores: list[float]


@cache
def train_and_test(name: str) -> tuple[Corpus, Corpus]:
    """Constants are chosen on these curves, so the test files of the fixed splits have no part in them."""
    if name in SPLITS:
        corpus = Corpus([*split(name).train, *split(name).dev], split(name).train.scheme)
    elif name in SAMPLES:
        corpus = read_corpus(CORPORA / "samples" / SAMPLES[name])
    else:
        corpus = fetch_corpus(name, mirrors=[CORPORA])
    parts = split_corpus(corpus, dev=0, test=0.25, by="sentences")
    return Corpus(parts.train, corpus.scheme), Corpus(parts.test)


def in_order(name: str, order: int) -> Corpus:
    train = train_and_test(name)[0]
    return Corpus((train[i] for i in shuffled(len(train), order)), train.scheme)


def whole_curve(name: str, learner: str, order: int) -> Curve:
    train, test = in_order(name, order), train_and_test(name)[1]
    sizes = [round(len(train) * part / 64) for part in PARTS]
    scores = []
    for size in sizes:
        tagger = make_tagger(learner, seed=order)
        tagger.learn_many(train.tokens[:size], train.labels[:size])
        scores.append(score(test.labels, tagger.predict_many(test.tokens)).headline)
    return Curve(name, learner, sizes, scores)
