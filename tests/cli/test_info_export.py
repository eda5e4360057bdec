import json
from pathlib import Path

import pytest


@pytest.mark.parametrize("learner", ["crf", "hmm", "unigram", "crfsuite", "brill"])
def test_info_describes_a_model_and_its_export(streamtag, model, learner):
    streamtag("learn", "m", "a.conll", "--learner", learner)
    streamtag("export", "m", "copy")
    for name in ("m", "copy"):
        facts = json.loads(streamtag("info", name, "--json").out)
        assert (facts["learner"], facts["labels"]) == (learner, ["O", "B-LOC", "I-LOC"])
        assert (facts["bytes"], facts["exported"]) == (Path(name).stat().st_size, name == "copy")
        assert "Labels (3): O B-LOC I-LOC" in streamtag("info", name).out


def test_info_shows_history_and_transitions(streamtag, model):
    streamtag("learn", model, "b.conll")
    facts = json.loads(streamtag("info", model, "--json").out)
    assert [(update["sentences"], update.get("file")) for update in facts["history"]] == [(20, None), (10, "b.conll")]
    assert "I-LOC" in facts["transitions"]["B-LOC"]
    assert "I-LOC" not in facts["transitions"]["O"]
    for text in ("b.conll", "Transition weights"):
        assert text in streamtag("info", model).out


def test_info_shows_the_strongest_features(streamtag, model):
    streamtag("learn", "m", "a.conll", "--learner", "crfsuite")
    assert len(json.loads(streamtag("info", "m", "--json", "--top", 2).out)["strongest_features"]["B-LOC"]) == 2
    assert "Strongest features" in streamtag("info", "m").out


def test_info_lists_followers_where_labels_are_many(streamtag, write):
    streamtag("learn", "m", write("pos", " ".join(f"w{i}/T{i}" for i in range(12))), "--learner", "hmm")
    assert "strongest followers" in streamtag("info", "m").out


def test_an_export_tags_alike_but_holds_no_sentence_or_file_name(streamtag, model):
    streamtag("learn", model, "b.conll")
    assert streamtag("export", model, "copy").code == 0
    assert streamtag("tag", "copy", "b.conll", "--to", "jsonl") == streamtag("tag", model, "b.conll", "--to", "jsonl")
    for secret in (b"hired", b"b.conll"):
        assert secret in model.read_bytes()
        assert secret not in Path("copy").read_bytes()
    assert "exported for tagging only" in streamtag("learn", "copy", "a.conll").err


def test_export_replaces_nothing_but_an_earlier_export(streamtag, model):
    Path("link").symlink_to(model)
    Path("other").write_bytes(model.read_bytes())
    for out in (model, "link", "other", "a.conll"):
        before = Path(out).read_bytes()
        assert streamtag("export", model, out).code == 1
        assert Path(out).read_bytes() == before
    assert [streamtag("export", model, "copy").code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("command", [["info"], ["tag", "a.conll"], ["learn", "b.conll"], ["export", "copy"]])
def test_half_a_model_gets_one_clear_line(streamtag, model, command):
    model.write_bytes(model.read_bytes()[: model.stat().st_size // 2])
    outcome = streamtag(command[0], model, *command[1:])
    assert (outcome.code, outcome.err.count("\n")) == (1, 1)
    assert "damaged or cut short" in outcome.err
