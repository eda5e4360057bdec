"""The HMM and the perceptron beside NLTK's, and the other classic learners beside the unigram floor."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from nltk.tag import HiddenMarkovModelTagger, PerceptronTagger

from benchmarks.harness import Row, Split, seconds, split
from pipeline import make_tagger
from pipeline.scoring import score

CORPORA = ("sinhala-ner", "sinhala-pos")
LEARNERS = ("hmm", "brill", "maxent", "perceptron", "crf", "crfsuite")

Tagged = list[list[tuple[str, str]]]


class Trial(NamedTuple):
    train_seconds: float
    tag_seconds: float
    points: float


def nltk_perceptron(sentences: Tagged) -> PerceptronTagger:
    random.seed(0)
    tagger = PerceptronTagger(load=False)
    tagger.train(sentences)
    return tagger


PEERS: dict[str, Callable[[Tagged], Any]] = {
    "hmm": HiddenMarkovModelTagger.train,
    "perceptron": nltk_perceptron,
}


def ours(name: str, data: Split, repeats: int = 1) -> Trial:
    tokens, labels, test = data.train.tokens, data.train.labels, data.test.tokens
    fresh = [make_tagger(name) for _ in range(repeats)]
    trained = fresh[0]
    trained.warm_up()
    train_seconds = seconds(lambda: fresh.pop().learn_many(tokens, labels), repeats)
    points = 100 * score(data.test.labels, trained.predict_many(test)).headline
    return Trial(train_seconds, seconds(partial(trained.predict_many, test), repeats), points)


def peer(name: str, data: Split) -> Trial:
    """NLTK's HMM builds its tables when it first tags. That counts as training, as our own tables do."""
    sentences = [
        list(zip(*pair, strict=True)) for pair in zip(data.train.tokens, data.train.labels, strict=True)
    ]
    test, taggers, tagged = data.test.tokens, [], []

    def train() -> None:
        taggers.append(PEERS[name](sentences))
        taggers[0].tag(data.train[0].tokens[:1])

    train_seconds, tag_seconds = seconds(train), seconds(lambda: tagged.extend(taggers[0].tag_sents(test)))
    predicted = [[label for _, label in sentence] for sentence in tagged]
    return Trial(train_seconds, tag_seconds, 100 * score(data.test.labels, predicted).headline)


def gain(what: str, points: float, other: float) -> Row:
    return Row(what, points - other, "points", at_least=0, detail=f"{points:.1f} against {other:.1f}")


def against_nltk(name: str, corpus: str, trial: Trial) -> Iterator[Row]:
    theirs = peer(name, split(corpus))
    times = ((t.train_seconds, t.tag_seconds, t.train_seconds + t.tag_seconds) for t in (trial, theirs))
    for work, own, other in zip(("training", "tagging", "training and tagging"), *times, strict=True):
        detail = f"{own:.3f} s against {other:.2f} s"
        yield Row(f"{name}, {corpus}: {work} speed over NLTK's", other / own, at_least=10, detail=detail)
    yield gain(f"{name}, {corpus}: score over NLTK's", trial.points, theirs.points)


def measure() -> Iterator[Row]:
    for corpus in CORPORA:
        floor = ours("unigram", split(corpus)).points
        for name in LEARNERS:
            trial = ours(name, split(corpus), repeats=5 if name in PEERS else 1)
            yield gain(f"{name}, {corpus}: score over unigram", trial.points, floor)
            if name in PEERS:
                yield from against_nltk(name, corpus, trial)
