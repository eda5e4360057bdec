"""Confidences against sums over every labelling of a sentence."""

import pytest

from pipeline import make_tagger
from pipeline.corpus.schemes import in_scheme, spans_of

SENTENCES = [["visit", "Port", "Zorvia", "."], ["Quibco", "Zorvia", "hired"], ["we", "take", "tea", "."]]
LABELS = [["O", "B-LOC", "I-LOC", "O"], ["B-ORG", "B-LOC", "O"], ["O"] * 4]
PROBES = [["Port", "Zorvia"], ["tea"], ["Quibco", "Port", "Zorvia", "hired"], ["we", "visit", "Port"]]
PINS = [[None, None], [None], ["O", None, None, None], [None] * 3]


@pytest.mark.parametrize(
    ("learner", "options", "scheme"),
    [
        ("crf", {}, "IOB2"),
        ("crf", {"order": 2, "word_transitions": True}, "IOB2"),
        ("crf", {}, "BILOU"),
        ("hmm", {}, "IOB2"),
    ],
)
@pytest.mark.parametrize("cached_floats", [50, 2**18])
def test_confidences_are_sums_over_labellings(learner, options, scheme, cached_floats, monkeypatch):
    monkeypatch.setattr("pipeline.learners.confidence.CACHED_FLOATS", cached_floats)
    tagger = make_tagger(learner, **options)
    tagger.learn_many(SENTENCES * 3, [in_scheme(own, scheme) for own in LABELS] * 3)
    predictions = tagger.predict_with_confidence(PROBES, pinned=PINS)
    assert any(span.end - span.start > 1 for own in predictions for span, _ in own.spans)
    for tokens, pins, prediction in zip(PROBES, PINS, predictions, strict=True):
        paths = tagger.predict_nbest(tokens, 10_000, pinned=pins)
        assert (prediction.labels, prediction.probability) == (paths[0][0], pytest.approx(paths[0][1], abs=1e-4))
        of_tokens = [sum(p for labels, p in paths if labels[t] == own) for t, own in enumerate(prediction.labels)]
        assert prediction.confidences == pytest.approx(of_tokens, abs=1e-4)
        assert [span for span, _ in prediction.spans] == spans_of(prediction.labels)
        for span, confidence in prediction.spans:
            assert confidence == pytest.approx(sum(p for labels, p in paths if span in spans_of(labels)), abs=1e-4)
