"""How much of the CRF's lead over CRFsuite is its features, and how much is its training."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from benchmarks.harness import SPLITS, Row, split
from benchmarks.support.trials import gain, ours
from pipeline.corpus import Corpus
from pipeline.features import KeyIndex, Templates, Words
from pipeline.learners.baselines.crfsuite import CRFsuiteOptions, open_model, run_crfsuite
from pipeline.learners.baselines.window import Window, window_features
from pipeline.learners.linear.featuriser import TEMPLATES
from pipeline.model.labels import by_sentence
from pipeline.scoring import score

Featurise = Callable[[Sequence[list[str]]], list[Window]]

PENALTIES = [(0, 0.01), (0, 0.1), (0, 1), (0.1, 0.1), (0.01, 0.01)]  # c1 and c2


class Tuned(NamedTuple):
    dev_points: float
    test_points: float
    c1: float
    c2: float


def usual_features(sentences: Sequence[list[str]]) -> list[Window]:
    return [window_features(tokens) for tokens in sentences]


def own_features(sentences: Sequence[list[str]]) -> list[Window]:
    """Return the very features that `crf` has, each named by its hash."""
    words, index = Words(sentences), KeyIndex()
    rows = Templates(TEMPLATES["words"]).keys(words).by_token(index.add)
    names = ["", *(f"{key:x}" for key in index.keys.tolist())]  # rows count from 1
    return by_sentence([[names[row] for row in token] for token in rows.tolist()], words.starts)


def tuned(corpus: str, featurise: Featurise) -> Tuned:
    """Train CRFsuite with each pair of penalties, and return the one that is best on dev."""
    train, dev, test = split(corpus)
    features = featurise(train.tokens)

    def trial(c1: float, c2: float) -> Tuned:
        model, _ = run_crfsuite(CRFsuiteOptions(c1=c1, c2=c2), features, train.labels)
        tagger = open_model(model)

        def points(part: Corpus) -> float:
            return 100 * score(part.labels, [tagger.tag(sentence) for sentence in featurise(part.tokens)]).headline

        return Tuned(points(dev), points(test), c1, c2)

    return max((trial(c1, c2) for c1, c2 in PENALTIES), key=lambda result: result.dev_points)


def scores() -> Iterator[Row]:
    for corpus in SPLITS:
        usual, own = tuned(corpus, usual_features), tuned(corpus, own_features)
        for name, result in ("its usual features", usual), ("our features", own):
            detail = f"c1 = {result.c1:g}, c2 = {result.c2:g}"
            yield Row(f"{corpus}: CRFsuite on {name}, tuned on dev", result.test_points, "points", detail=detail)
        yield gain(f"{corpus}: the lead that features give", own.test_points, usual.test_points, None)
        yield gain(f"{corpus}: the lead that training gives", ours(corpus).points, own.test_points, None)
