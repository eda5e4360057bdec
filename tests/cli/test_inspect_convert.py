import json

import pytest

from pipeline.corpus import read_corpus

A, B = "visit\tO\nZorvia\tB-LOC\n\n", "Quibco\tB-ORG\nhired\tO\n\n"


def test_inspect_finds_what_deserves_a_look(streamtag, save):
    train = save(A * 6 + A.replace("B-LOC", "B-LCO") + "café\tI-ORG\n\n" + B, "train.conll")
    test = save([{"tokens": ["cafe\u0301"], "tags": ["_"]}, {"tokens": ["new"], "tags": ["O"]}], "test.jsonl")
    found = json.loads(streamtag("inspect", train, test, "--json").out)
    assert (found["format"], found["sentences"], found["tokens"]) == ("conll, jsonl", 11, 19)
    assert found["labels"] == {"O": 9, "B-LOC": 6, "B-ORG": 2, "B-LCO": 1}
    assert (found["unknown_labels"], sum(found["repairs"].values())) == (1, 1)
    assert (found["repeated_sentences"], found["conflicting_sentences"]) == (7, 1)
    assert found["possible_typos"] == [{"label": "LCO", "times": 1, "place": f"{train}:20", "resembles": "LOC"}]
    assert found["overlap"] == [{"file": str(test), "other": str(train), "sentences": 1}]
    shown = streamtag("inspect", train, test).out
    assert f"Zorvia is B-LOC in {train}:2 but B-LCO in {train}:20" in shown
    assert f"{test} has 1 that are also in {train}" in shown


def test_labels_stay_text_in_the_terminal(streamtag, save):
    labels = ["<script>", "$x_1$", "=1+1", "[red]", ":smile:", "{label}", "\x1b[2J"]
    shown = streamtag("inspect", save("".join(f"w\t{label}\n" for label in labels))).out
    assert all(label in shown for label in labels[:-1])
    assert "\x1b" not in shown


def test_reading_options_reach_the_reader(streamtag, save):
    path = save("0 visit\n1 Zorvia\n0 .\n0 go\n")
    options = ["--token-column", 2, "--label-column", 1, "--label-names", "O, B-LOC", "--end-token", "."]
    found = json.loads(streamtag("inspect", path, *options, "--json").out)
    assert (found["sentences"], found["labels"]) == (2, {"O": 3, "B-LOC": 1})


@pytest.mark.parametrize(
    "name", ["out.conll", "out.conllu", "out.jsonl", "out.jsonl.gz", "out.csv", "out.csv.gz", "out.xlsx"]
)
def test_convert_keeps_tokens_and_spans(streamtag, save, tmp_path, name):
    source = save(A + B)
    assert streamtag("convert", source, tmp_path / name, "--scheme", "bilou").code == 0
    before, after = read_corpus(source), read_corpus(tmp_path / name)
    assert (after.tokens, after.labels, after.scheme) == (before.tokens, before.labels, "BILOU")


def test_convert_keeps_extra_columns(streamtag, save, tmp_path):
    streamtag("convert", save("visit VB O\nZorvia NNP I-LOC\nso RB _\n"), tmp_path / "out.jsonl")
    assert streamtag("convert", tmp_path / "out.jsonl", "-").out == "visit\tVB\tO\nZorvia\tNNP\tB-LOC\nso\tRB\t_\n\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["out.parquet"], "cannot write parquet"),
        (["-", "--to", "xlsx"], "a workbook needs a file"),
        (["-", "--scheme", "x"], "must be one of"),
        (["-", "--scheme", "BIO"], "plain"),
    ],
)
def test_convert_refuses_what_it_cannot_do(streamtag, save, arguments, message):
    outcome = streamtag("convert", save("go\tVERB\n"), *arguments)
    assert outcome.code == 1
    assert message in outcome.err


def test_convert_tokenises_raw_text(streamtag, save):
    raw, labelled = save("We visit Zorvia, at last.\n", "raw.txt"), save(A, "a.conll")
    tokens = "We\t_\nvisit\t_\nZorvia\t_\n,\t_\nat\t_\nlast\t_\n.\t_\n\n"
    assert streamtag("convert", raw, "-").out == tokens
    assert "--tokenise" in streamtag("convert", raw, labelled, "-").err
    assert streamtag("convert", raw, labelled, "-", "--tokenise").out == tokens + "visit\t_\nZorvia\t_\n\n"


def test_convert_leaves_both_files_of_a_brat_text_alone(streamtag, save):
    text, spans = save("visit Zorvia", "a.txt"), save("T1\tLOC 6 12\tZorvia\n", "a.ann")
    assert streamtag("convert", text, spans, "--force").code == streamtag("convert", spans, text, "--force").code == 1
    assert streamtag("convert", spans, "-").out == "-DOCSTART-\tO\n\n" + A
