"""Models of every format version, kept as they were written, beside what they then made of one sentence."""

import json
from pathlib import Path

import pytest

from pipeline import load
from pipeline.learners.storage import FORMAT_VERSION

MODELS = Path(__file__).with_name("models")
SENTENCE = ["Port", "Quibco", "hired", "34", "ශ්\u200dරී", "ලංකාවේ"]


def test_every_format_version_has_its_models():
    assert {folder.name for folder in MODELS.iterdir()} == {f"v{n + 1}" for n in range(FORMAT_VERSION)}


@pytest.mark.parametrize("path", sorted(MODELS.glob("*/*.model")), ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_model_tags_as_it_did_and_goes_on_learning(path):
    tagger, expected = load(path), json.loads(path.with_name("expected.json").read_text())[path.stem]
    (prediction,) = tagger.predict_with_confidence([SENTENCE])
    assert prediction.labels == expected["labels"]
    assert prediction.confidences == pytest.approx(expected["confidences"], abs=1e-3)
    assert (tagger.sentences_seen, tagger.has_learnt([["visit", "Zorvia"]])) == (12, [True])
    if tagger.online:
        tagger.learn_one(["take", "flurbex"], ["O", "B-DRUG"])
        assert (tagger.n_updates, tagger.predict_one(["visit", "Zorvia"])[0]) == (2, "O")
        assert "B-DRUG" in tagger.labels
