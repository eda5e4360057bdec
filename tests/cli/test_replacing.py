"""One rule for every command: output never replaces a model, a store, an input or a read-only file."""

import json
import shutil
from pathlib import Path

import pytest

COMMANDS = {
    "convert": lambda out: ("convert", "a.conll", out, "--force"),
    "tag": lambda out: ("tag", "model", "a.conll", "-o", out),
    "suggest": lambda out: ("suggest", "model", "a.conll", "-o", out, "--force"),
    "export": lambda out: ("export", "model", out),
}


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("target", ["model", "model.annotations", "a.conll", "locked.conll", "link"])
def test_nothing_precious_is_replaced(streamtag, model, command, target):
    streamtag("learn", model, "b.conll")
    Path(shutil.copy("b.conll", "locked.conll")).chmod(0o444)
    Path("link").symlink_to("model")
    before = Path(target).read_bytes()
    outcome = streamtag(*COMMANDS[command](target))
    assert (outcome.code, Path(target).read_bytes()) == (1, before)
    assert outcome.err.startswith(f"error: {target} ")


def test_convert_replaces_a_file_only_with_force(streamtag, model):
    before = Path("b.conll").read_bytes()
    assert "--force" in streamtag("convert", "a.conll", "b.conll").err
    assert Path("b.conll").read_bytes() == before
    assert streamtag("convert", "a.conll", "b.conll", "--force").code == 0
    assert Path("b.conll").read_bytes() != before


def test_a_read_only_model_and_its_store_stay_as_they_are(streamtag, model):
    model.chmod(0o400)
    assert "read-only" in streamtag("learn", model, "b.conll").err
    assert not Path("model.annotations").exists()


def test_a_plot_does_not_replace_a_model(streamtag, model):
    Path("curve.csv").write_text("sentences,score\n100,50\n200,60\n400,66\n800,70\n")
    shutil.copy(model, "model.png")
    assert "is a model" in streamtag("forecast", "curve.csv", "--plot", "model.png").err


def test_convert_relabel_and_unlearn_from_the_command_line(streamtag, model):
    assert "Zorvia\tB-PLACE" in streamtag("convert", "a.conll", "-", "--relabel", "LOC=PLACE").out
    assert "no type 'LCO'" in streamtag("convert", "a.conll", "new.conll", "--relabel", "LCO=PLACE").err
    assert not Path("new.conll").exists()
    streamtag("learn", "new", "a.conll", "b.conll")
    assert "B-PLACE I-PLACE B-ORG" in streamtag("relabel", "new", "LOC=PLACE").out
    assert "Quibco hired" in streamtag("unlearn", "new", "--last", "--dry-run").out
    assert json.loads(streamtag("unlearn", "new", "--last", "--json").out)["removed_labels"] == ["B-ORG", "I-ORG"]
