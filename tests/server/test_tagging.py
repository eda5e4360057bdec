"""The server cuts text as its model does, and answers a large body as it does a small one."""

import pytest

from pipeline import load

TEXT = "Maj. Zorvia came. We visit Zorvia.\nQuibco hired"
CONFIG = '<View><Text name="t" value="$text"/><Labels name="l" toName="t"><Label value="LOC"/></Labels></View>'


def teach_a_title(rig):
    for i in range(3):
        rig.learn(f"title{i}", f"Maj. Zorvia came {i}", "B-LOC I-LOC O O")
    rig.settle()


def test_text_is_cut_as_the_latest_version_has_learnt(rig):
    assert rig.post("/tag", json={"text": TEXT}).json()["sentences"][0]["tokens"] == ["Maj", "."]
    teach_a_title(rig)
    assert rig.post("/tag", json={"text": TEXT}).json()["sentences"][0]["tokens"] == ["Maj.", "Zorvia", "came", "."]
    answer = rig.post("/predict", json={"tasks": [{"data": {"text": TEXT}}], "label_config": CONFIG}).json()
    assert answer["results"][0]["result"][0]["value"]["text"] == "Maj. Zorvia"


@pytest.mark.parametrize("details", [True, False])
@pytest.mark.parametrize("body", [{"text": TEXT * 4}, {"text": ""}, {"sentences": [["visit", "Zorvia"], []] * 9}])
def test_an_answer_made_in_blocks_is_the_same(rig, body, details, monkeypatch):
    whole = rig.post("/tag", json=body | {"details": details}).json()
    monkeypatch.setattr("pipeline.server.tagging.BLOCK_TOKENS", 5)
    monkeypatch.setattr("pipeline.server.tagging.PLAIN_BLOCKS", 2)
    assert rig.post("/tag", json=body | {"details": details}).json() == whole
    assert list(whole) == ["model_version", "tags", "sentences"][: 2 + details]


def test_a_fault_in_a_late_block_is_still_a_refusal(rig, monkeypatch):
    monkeypatch.setattr("pipeline.server.tagging.BLOCK_TOKENS", 5)
    answer = rig.post("/tag", json={"text": f"{TEXT} {'x' * 6_000}"})
    assert (answer.status_code, "xxx" in answer.text) == (422, False)


def test_a_retry_changes_nothing_though_the_model_now_cuts_the_text_differently(rig):
    body = {"id": "a", "text": TEXT, "spans": [{"start": 5, "end": 11, "label": "LOC"}]}
    assert rig.post("/learn", json=body).json()["changed"]
    teach_a_title(rig)
    assert not rig.post("/learn", json=body).json()["changed"]
    assert rig.post("/learn", json=body | {"spans": []}).json()["changed"]


def test_the_model_does_not_learn_its_own_cuts_of_an_annotation(rig):
    before = len(load(rig.model).splitter.counts.index)
    rig.post(
        "/learn", json={"text": "A far-off Zorvia isn't here.", "spans": [{"start": 10, "end": 16, "label": "LOC"}]}
    )
    rig.settle()
    assert (load(rig.model).n_updates, len(load(rig.model).splitter.counts.index)) == (2, before)
