"""An endless corpus whose vocabulary keeps growing, and two programs that learn from it.

python -m benchmarks.support.long_stream crf TOKENS TIMES_FILE, or crfsuite TOKENS
"""

import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
import pycrfsuite

from benchmarks.harness import seconds, split
from pipeline import make_tagger
from pipeline.learners.baselines.window import window_features

BATCH_SENTENCES = 500
NEW_SHARE = 0.1
Batch = tuple[list[list[str]], list[list[str]]]


def batches(n_tokens: int) -> Iterator[Batch]:
    """Draw Sinhala NER sentences, and respell a tenth of their tokens as words never seen before.

    Real text brings new words ever more slowly, so this is the harder case.
    """
    train, rng, count = split("sinhala-ner").train, np.random.default_rng(0), 0
    letters = [chr(code) for code in range(0x0D9A, 0x0DB2)]
    while count < n_tokens:
        drawn = [train[i] for i in rng.choice(len(train), BATCH_SENTENCES, replace=False).tolist()]
        sentences = [list(sentence.tokens) for sentence in drawn]
        for tokens in sentences:
            for t in np.flatnonzero(rng.random(len(tokens)) < NEW_SHARE).tolist():
                tokens[t] = "".join(letters[i] for i in rng.integers(len(letters), size=6)) + tokens[t][-2:]
            count += len(tokens)
        yield sentences, [sentence.labels for sentence in drawn]


def crf(n_tokens: int, times_file: str) -> None:
    """Write each step's seconds a token."""
    tagger = make_tagger("crf")
    times = [seconds(partial(tagger.learn_many, *batch)) / sum(map(len, batch[0])) for batch in batches(n_tokens)]
    np.savetxt(times_file, times)


def crfsuite(n_tokens: int) -> None:
    """L-BFGS has all its memory once it has made as many iterations as it remembers."""
    settings = {"c1": 0.1, "c2": 0.1, "max_iterations": 8, "feature.possible_transitions": True}
    trainer = pycrfsuite.Trainer("lbfgs", settings, verbose=False)
    for batch in batches(n_tokens):
        for tokens, labels in zip(*batch, strict=True):
            trainer.append(window_features(tokens), labels)
    trainer.train("")  # no file: the model is not wanted


if __name__ == "__main__":
    {"crf": crf, "crfsuite": crfsuite}[sys.argv[1]](int(sys.argv[2]), *sys.argv[3:])
