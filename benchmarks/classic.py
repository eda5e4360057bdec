"""The HMM and the perceptron beside NLTK's, and the classic learners beside the unigram floor."""

import random
from collections.abc import Iterator, Sequence

from nltk.tag import HiddenMarkovModelTagger, PerceptronTagger

from benchmarks.harness import Row
from benchmarks.support.trials import gain, ours, speed_up, trial

CORPORA = ("sinhala-ner", "sinhala-pos")
LEARNERS = ("hmm", "brill", "maxent", "perceptron", "crf")


class NLTK:
    """NLTK's tagger of the same name as ours, with its defaults."""

    def __init__(self, name: str) -> None:
        self.name = name

    def learn_many(self, sentences: Sequence[list[str]], labels: Sequence[list[str]]) -> None:
        tagged = [list(zip(*pair, strict=True)) for pair in zip(sentences, labels, strict=True)]
        if self.name == "hmm":
            self.tagger = HiddenMarkovModelTagger.train(tagged)
            self.tagger.tag(sentences[0][:1])  # it builds its tables on first use, which is part of training
        else:
            random.seed(0)
            self.tagger = PerceptronTagger(load=False)
            self.tagger.train(tagged)

    def predict_many(self, sentences: Sequence[list[str]]) -> list[list[str]]:
        return [[label for _, label in self.tagger.tag(tokens)] for tokens in sentences]


def against_nltk(name: str, corpus: str) -> Iterator[Row]:
    own, peer = ours(corpus, name), trial(corpus, lambda _: NLTK(name))
    times = ((t.train_seconds, t.tag_seconds, t.train_seconds + t.tag_seconds) for t in (own, peer))
    for work, *pair in zip(("training", "tagging", "training and tagging"), *times, strict=True):
        yield speed_up(f"{name}, {corpus}: {work} speed over NLTK's", *pair, at_least=10)
    yield gain(f"{name}, {corpus}: score over NLTK's", own.points, peer.points)


def measure() -> Iterator[Row]:
    for corpus in CORPORA:
        for name in ("hmm", "perceptron"):
            yield from against_nltk(name, corpus)


def scores() -> Iterator[Row]:
    for corpus in CORPORA:
        floor = ours(corpus, "unigram").points
        for name in LEARNERS:
            result = ours(corpus, name, seeds=1) if name == "brill" else ours(corpus, name)
            yield gain(f"{name}, {corpus}: score over unigram", result.points, floor)
