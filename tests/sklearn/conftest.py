import random

import pytest

WORDS = {"O": "the a of in saw met", "LOC": "port zorvia quib lake", "PER": "anu bem quib dorl"}


def features(words):
    return [
        {"bias": 1.0, "word": word, "before": words[i - 1] if i else "", "long": len(word) > 3}
        | {"length": len(word) / 2, "parts": {"end": [word[-1], word[-2:]]}}
        for i, word in enumerate(words)
    ]


@pytest.fixture(scope="session")
def invented():
    """Return a maker of feature dictionaries and IOB2 labels, ambiguous enough to keep the weights finite."""

    def make(n, seed=0, words=WORDS):
        rng, sentences, labels = random.Random(seed), [], []
        for _ in range(n):
            tokens, tags = [], []
            for kind in rng.choices(list(words), k=rng.randint(1, 5)):
                for prefix in ["B-", "I-"][: 1 if kind == "O" else rng.randint(1, 2)]:
                    tokens.append(rng.choice(words[kind].split()))
                    tags.append("O" if kind == "O" else prefix + kind)
            sentences.append(features(tokens))
            labels.append(tags)
        return sentences, labels

    return make


@pytest.fixture(scope="session")
def train(invented):
    return invented(80)


@pytest.fixture(scope="session")
def test(invented):
    return invented(40, seed=1)
