import pytest
from river import evaluate, linear_model, utils

from pipeline import make_tagger
from pipeline.scoring import SpanF1, TokenAccuracy, score

STREAM = [
    (["visit", "Zorvia"], ["O", "B-LOC"]),
    (["Quibco", "hired"], ["B-ORG", "O"]),
    (["see", "Port", "Zorvia"], [None, "B-LOC", "I-LOC"]),
] * 3


def prequential(last):
    tagger, predicted = make_tagger("crf"), []
    for tokens, tags in STREAM:
        predicted.append(tagger.predict_one(tokens))
        tagger.learn_one(tokens, tags)
    return score([tags for _, tags in STREAM[-last:]], predicted[-last:])


@pytest.mark.parametrize(("metric", "name"), [(SpanF1, "f1"), (TokenAccuracy, "accuracy")])
def test_a_progressive_score_is_that_of_tagging_each_sentence_before_learning_it(metric, name):
    result = evaluate.progressive_val_score(STREAM, make_tagger("crf"), metric())
    assert 0 < result.get() == pytest.approx(getattr(prequential(len(STREAM)), name))
    assert str(result).startswith(f"{metric.__name__}: ")
    rolling = utils.Rolling(metric, window_size=7)
    evaluate.progressive_val_score(STREAM, make_tagger("crf"), rolling)
    assert rolling.get() == pytest.approx(getattr(prequential(7), name))


def test_strict_survives_cloning_and_classifiers_are_refused():
    metric = SpanF1(strict=True).clone()
    metric.update(["B-X", "I-X"], ["I-X", "I-X"])
    assert metric.get() == 0
    assert not metric.works_with(linear_model.LogisticRegression())


def test_metrics_add_up_as_rivers_own_do():
    stream = [(["visit", "Zorvia"], ["O", "B-LOC"])] * 4
    both = evaluate.progressive_val_score(stream, make_tagger("crf"), SpanF1() + TokenAccuracy())
    assert both.get() == pytest.approx([6 / 7, 7 / 8])
