"""A command that has a model reads the column of CoNLL-U that the model learnt."""

import json

import pytest

from pipeline import WorkingModel, load, read_corpus

FIRST = ["dogs NOUN NNS Number=Plur _", "saw VERB VBD Tense=Past _", "Kel PROPN NNP _ NE=B-PER", "now ADV ADV _ _"]
SECOND = ["Kel PROPN NNP _ NE=B-PER", "saw VERB VBD Tense=Past _", "dogs NOUN NNS Number=Plur _"]


@pytest.fixture
def treebank(save):
    """Save one sentence, whose rows have FORM, UPOS, XPOS, FEATS and MISC."""

    def treebank(name, rows):
        cells = [row.split() for row in rows]
        lines = ["\t".join([str(i), row[0], "_", *row[1:4], "0", "dep", "_", row[4]]) for i, row in enumerate(cells, 1)]
        return save("\n".join(lines) + "\n\n", name)

    return treebank


@pytest.fixture
def trained(streamtag, treebank, tmp_path):
    def trained(column, rows=FIRST):
        path = tmp_path / "own.model"
        assert streamtag("learn", path, treebank("first.conllu", rows), "--label-column", column).code == 0
        return path

    return trained


@pytest.mark.parametrize("column", ["upos", "xpos", "upos+feats", "NE"])
def test_every_command_reads_the_column_of_the_model(streamtag, trained, treebank, save, tmp_path, column):
    model, second = trained(column), treebank("second.conllu", SECOND)
    labels = list(load(model).labels)
    named = streamtag("evaluate", model, second, "--json", "--label-column", column)
    assert json.loads(streamtag("evaluate", model, second, "--json").out) == json.loads(named.out)
    learnt = json.loads(streamtag("learn", model, second, "--dev", second, "--json").out)
    assert (learnt["labels"], learnt["dev"]["after"]) == (labels, 1)
    distilled = WorkingModel(tmp_path / "student").distil(model, save("now dogs ran", "raw.txt"), dev=second)
    assert distilled["dev"]["teacher"] == 1
    assert WorkingModel(model).unlearn(second)["sentences_seen"] == 1


@pytest.mark.parametrize(
    ("known", "cells", "read"),
    [
        ("NNS", ["NOUN NNS", "VERB VBD", "ADV RB"], "NNS VBD RB"),
        ("NNS", ["VBD _", "RB _"], "VBD RB"),
        ("NOUN VERB", ["_ NOUN", "_ ADV"], "NOUN ADV"),
        ("NOUN VERB PNOUN", ["NOUN NOUN", "VERB VERB", "PROPN PNOUN"], "NOUN VERB PNOUN"),
        ("NOUN VERB", ["NOUN NOUN", "PROPN NOUN"], "NOUN PROPN"),
    ],
)
def test_the_column_is_found_from_few_tags(treebank, known, cells, read):
    path = treebank("a.conllu", [f"word {pair} _ _" for pair in cells])
    assert read_corpus(path, known_tags=known.split()).labels == [read.split()]


@pytest.mark.parametrize(("column", "cells"), [("xpos", "NOUN _"), ("upos", "_ NNS"), ("deprel", "NOUN NNS")])
def test_a_file_without_the_tags_of_the_model_is_refused(streamtag, trained, treebank, column, cells):
    model, other = trained(column), treebank("other.conllu", [f"cats {cells} _ _"])
    before = model.read_bytes()
    for command in "learn", "evaluate":
        outcome = streamtag(command, model, other)
        assert outcome.code
        assert "--label-column" in outcome.err
    assert model.read_bytes() == before


def test_the_column_is_found_after_its_tags_are_renamed(trained, treebank):
    working = WorkingModel(trained("upos"))
    renames = {"NOUN": "n", "VERB": "v", "PROPN": "p", "ADV": "a"}
    working.relabel(renames)
    assert set(working.learn(treebank("second.conllu", SECOND))["labels"]) == set(renames.values())


def test_xpos_is_not_scored_as_upos_for_sharing_a_tag(streamtag, trained, treebank):
    outcome = streamtag("evaluate", trained("upos+feats"), treebank("a.conllu", FIRST), "--label-column", "xpos")
    assert outcome.code
    assert "the tag sets differ" in outcome.err
