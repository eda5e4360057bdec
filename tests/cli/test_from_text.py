"""The commands cut text as their model does."""

import json

import pytest

CORPUS = "Maj.\tO\nOkello\tB-PER\ncame\tO\n.\tO\n\nWe\tO\nsaw\tO\nMaj.\tO\nSsali\tB-PER\n.\tO\n\n"


@pytest.fixture
def model(streamtag, save, tmp_path):
    streamtag("learn", tmp_path / "model", save(CORPUS, "train.conll"))
    return tmp_path / "model"


@pytest.mark.parametrize("command", ["tag", "suggest"])
@pytest.mark.parametrize(
    ("content", "name"), [("Maj. Opio came.", "a.txt"), ([{"text": "Maj. Opio came."}], "a.jsonl")]
)
def test_a_learnt_title_stays_whole(streamtag, save, model, command, content, name):
    [line] = streamtag(command, model, save(content, name), "--to", "jsonl").out.splitlines()
    assert json.loads(line)["tokens"] == ["Maj.", "Opio", "came", "."]


def test_evaluate_scores_from_text(streamtag, save, model):
    test = save(CORPUS.replace("Maj.", "Brig.", 1), "test.conll")
    scores = json.loads(streamtag("evaluate", model, test, "--from-text", "--json").out)
    given = json.loads(streamtag("evaluate", model, test, "--json").out)
    assert (scores["sentences"], scores["on_given_tokens"]) == (2, given["f1"])
    assert [scores["breaks"]["tokens"][count] for count in ("correct", "predicted", "gold")] == [8, 10, 9]
    assert "token F1 84.21" in streamtag("evaluate", model, test, "--from-text").out
    assert "own tokens only" in streamtag("evaluate", model, test, "--from-text", "--errors").err
