import json
import os
import random
import stat

import numpy as np
import pytest
import safetensors.numpy

from pipeline import CRFTagger, StreamtagError, load
from pipeline.model.file import FORMAT_VERSION, read_state, write_state


@pytest.fixture
def model(tmp_path):
    tagger = CRFTagger()
    tagger.learn_one(["visit", "Zorvia"], ["O", "B-LOC"])
    tagger.save(tmp_path / "model")
    return tmp_path / "model"


def test_the_working_model_is_private_and_an_export_holds_no_text(model, tmp_path):
    assert stat.S_IMODE(model.stat().st_mode) == 0o600
    load(model).export(tmp_path / "copy")
    assert b"Zorvia" in model.read_bytes()
    assert b"zorvia" not in (tmp_path / "copy").read_bytes().lower()


def test_only_a_working_model_hands_its_permissions_on(model, tmp_path):
    tagger, copy = load(model), tmp_path / "copy"
    tagger.export(copy)
    for path, expected in ((model, 0o664), (copy, 0o600)):
        path.chmod(0o664)
        tagger.save(path)
        assert stat.S_IMODE(path.stat().st_mode) == expected


def test_an_export_never_replaces_a_working_model(model):
    with pytest.raises(StreamtagError, match="working model"):
        load(model).export(model)
    assert not load(model).exported


def test_damage_is_an_error_or_makes_no_difference(model):
    content, expected, rng = model.read_bytes(), read_state(model), random.Random(0)
    for place in [*rng.sample(range(len(content)), 100), *range(0, 600, 7)]:
        for damaged in (content[:place], content[:place] + bytes([content[place] ^ 4]) + content[place + 1 :]):
            model.write_bytes(damaged)
            try:
                np.testing.assert_equal(read_state(model), expected)
            except StreamtagError as error:
                assert str(model) in str(error)  # noqa: PT017


def test_a_newer_format_asks_for_an_upgrade(model):
    header = {"streamtag": json.dumps({"format_version": FORMAT_VERSION + 1})}
    safetensors.numpy.save_file({"anything": np.zeros(1)}, model, header)
    with pytest.raises(StreamtagError, match="upgrade Streamtag"):
        load(model)


@pytest.mark.parametrize(
    "change", [{"learner": "os.system"}, {"model.weights": np.zeros((2, 1))}, {"options": {"x": 1}}]
)
def test_contents_that_do_not_fit_are_refused(model, change):
    write_state(model, read_state(model)[0] | change)
    with pytest.raises(StreamtagError, match=str(model)):
        load(model)


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_model_and_nothing_else(model, monkeypatch, failure):
    def fail(_):
        raise failure

    tagger, content = load(model), model.read_bytes()
    tagger.learn_one(["more"], ["O"])
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        tagger.save(model)
    assert model.read_bytes() == content
    assert list(model.parent.iterdir()) == [model]


@pytest.mark.parametrize("option", [{"gazetteers": {"names": "secret.txt"}}, {"allowed_tags": "secret.txt"}])
def test_loading_reads_no_lexicon_that_a_file_names(model, option, monkeypatch):
    monkeypatch.chdir(model.parent)
    model.with_name("secret.txt").write_text("password O\n")
    state, _ = read_state(model)
    write_state(model, state | {"options": state["options"] | option})
    with pytest.raises(StreamtagError, match="damaged"):
        load(model)


@pytest.mark.parametrize(
    "rehearsal",
    [
        [[1, [], [], [], 0.5]],
        [[1, ["a", "b"], ["O"], [], 0.5]],
        [[1, ["a"], ["B-NEW"], [], 0.5]],
        [[1, [3], ["O"], [], 0.5]],
    ],
)
def test_remembered_sentences_that_do_not_fit_are_damage(model, rehearsal):
    write_state(model, read_state(model)[0] | {"rehearsal": rehearsal})
    with pytest.raises(StreamtagError, match="damaged"):
        load(model)


@pytest.mark.parametrize("change", [{"labels": [], "rehearsal": []}, {"model.temperature": float("inf")}])
def test_entries_that_contradict_the_rest_are_damage(model, change):
    write_state(model, read_state(model)[0] | change)
    with pytest.raises(StreamtagError, match="damaged"):
        load(model)


def test_whatever_is_learnt_can_be_loaded_again(tmp_path):
    tagger = CRFTagger()
    tagger.learn_many([["a", "b"], ["c"]], [["B-", "O"], ["I-X"]])
    tagger.save(tmp_path / "model")
    assert load(tmp_path / "model").predict_one(["c"]) == ["B-X"]
    with pytest.raises(StreamtagError, match="diverged"), np.errstate(all="ignore"):
        CRFTagger(rate=1e39).learn_one(["a", "b"], ["B-X", "O"])
