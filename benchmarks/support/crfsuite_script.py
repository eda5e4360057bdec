"""What a CRFsuite user would write in place of the commands. It imports nothing of ours but the features.

python crfsuite_script.py learn|tag|evaluate|info MODEL [FILE], or score GOLD PREDICTED
"""

import runpy
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import pycrfsuite

features = runpy.run_path(str(Path(__file__).parents[2] / "pipeline/learners/baselines/window.py"))["window_features"]


def read(path: str) -> Iterator[tuple[list[str], list[str]]]:
    with Path(path).open(encoding="utf-8") as lines:
        for is_blank, sentence in groupby(lines, str.isspace):
            if not is_blank:
                rows = [line.rstrip("\n").split("\t") for line in sentence]
                yield [row[0] for row in rows], [row[-1] for row in rows]


def load(model: str) -> pycrfsuite.Tagger:
    tagger = pycrfsuite.Tagger()
    tagger.open(model)
    return tagger


def learn(model: str, path: str) -> None:
    """With the fastest good trainer; L-BFGS takes several times as long."""
    trainer = pycrfsuite.Trainer("pa", {"max_iterations": 10, "feature.possible_transitions": True}, False)
    for tokens, labels in read(path):
        trainer.append(features(tokens), labels)
    trainer.train(model)


def tag(model: str, path: str) -> None:
    tagger = load(model)
    for tokens, _ in read(path):
        print("".join(map("{}\t{}\n".format, tokens, tagger.tag(features(tokens)))))


def report(gold: str, predicted: list[list[str]]) -> None:
    from seqeval.metrics import classification_report

    print(classification_report([labels for _, labels in read(gold)], predicted))


def evaluate(model: str, path: str) -> None:
    tagger = load(model)
    report(path, [tagger.tag(features(tokens)) for tokens, _ in read(path)])


def score(gold: str, predicted: str) -> None:
    report(gold, [labels for _, labels in read(predicted)])


def info(model: str) -> None:
    weights = load(model).info()
    print(weights.transitions, Counter(weights.state_features).most_common(45))


if __name__ == "__main__":
    {f.__name__: f for f in (learn, tag, evaluate, score, info)}[sys.argv[1]](*sys.argv[2:])
