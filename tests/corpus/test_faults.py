"""A few bad rows in a large file."""

import json

import pytest

from pipeline.corpus import read_corpus, stream_corpus
from pipeline.corpus.faults import MAX_FAULTS, SET_ASIDE

BAD = {7, 300, 899}


def task(i, start):
    value = {"start": start, "end": start + 2, "text": "go", "labels": ["X"]}
    return {"id": 1000 + i, "data": {"text": f"go w{i}"}, "annotations": [{"result": [{"value": value}]}]}


def conllu_rows(*words):
    return "".join(f"{id}\t{word}\t_\tX\t_\t_\t_\t_\t_\t_\n" for id, word in words) + "\n"


# For each file: its start, sentence i when sound and when bad, and what the bad one's place is called.
FILES = {
    "a.conll": ("", "go\tO\nw{i}\tO\n\n".format, "go\tO\n\tO\n\n".format, lambda i: f"line {3 * i + 2}"),
    "a.txt": ("", "go_V w{i}_N\n".format, "go_V w{i}\n".format, lambda i: f"line {i + 1}"),
    "a.csv": (
        "sent,word,tag\n",
        "{i},go,O\n{i},w{i},O\n".format,
        "{i},go,O\n{i},,O\n".format,
        lambda i: f"line {2 * i + 3}",
    ),
    "b.csv": ("text,tags\n", "go w{i},O O\n".format, "go w{i},O O O\n".format, lambda i: f"line {i + 2}"),
    "a.conllu": (
        "",
        lambda i: conllu_rows((1, "go"), (2, f"w{i}")),
        lambda i: conllu_rows((2, "go"), (3, "on")),
        lambda i: f"line {3 * i + 1}",
    ),
    "a.jsonl": (
        "",
        lambda i: json.dumps({"tokens": ["go", f"w{i}"], "tags": ["O", "O"]}) + "\n",
        lambda i: json.dumps({"tokens": ["go", " "], "tags": ["O", "O"]}) + "\n",
        lambda i: f"record {i + 1}",
    ),
    "a.json": (
        "",
        lambda i: json.dumps(task(i, 0)),
        lambda i: json.dumps(task(i, 1)),
        lambda i: f"task {1000 + i} (record {i + 1})",
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_all_are_listed_or_else_set_aside(save, refusal, name):
    start, sound, bad, place = FILES[name]
    content = start + "".join((bad if i in BAD else sound)(i=i) for i in range(900))
    assert refusal(content, name).endswith(f"and 2 more: {place(300)}, {place(899)} (--skip-bad sets them aside)")
    corpus = read_corpus(save(content, name), skip_bad=True)
    assert corpus.tokens == [["go", f"w{i}"] for i in range(900) if i not in BAD]
    assert corpus.repairs == {SET_ASIDE: 3}
    assert list(stream_corpus(save(content, name), skip_bad=True)) == corpus


def test_only_the_bad_sentence_goes_where_tokens_end_sentences(save):
    content = "go\tO\n.\tO\n" * 6000 + "go\tO\n\tO\n.\tO\n" + "go\tO\n.\tO\n" * 6000
    corpus = read_corpus(save(content), end_tokens=["."], skip_bad=True)
    assert (corpus.tokens, corpus.repairs) == ([["go", "."]] * 12_000, {SET_ASIDE: 1})


def test_the_command_gives_each_reason_and_counts_what_it_skips(streamtag, save, ner_model):
    path = save("a\tO\n\n\tO\n\nb\tO\tO\n\nc\tO\n")
    shown = streamtag("inspect", path).err
    assert f"{path}:3: the first column is empty" in shown
    assert f"{path}:5: expected 2 columns but found 3" in shown
    assert json.loads(streamtag("inspect", path, "--skip-bad", "--json").out)["repairs"] == {SET_ASIDE: 2}
    assert f"{SET_ASIDE}: 2" in streamtag("tag", ner_model, path, "--skip-bad").err


def test_a_hopeless_file_is_not_read_to_its_end(refusal):
    assert f"and at least {MAX_FAULTS - 1} more" in refusal("a\tO\nb\tO\n\tO\n\n" * 5000)


def test_a_record_inside_a_wrapper_is_named(refusal):
    records = [["go on", {"entities": [[0, 2, "X"]]}], ["go on", {"entities": [[0, "X"]]}]]
    assert "data.txt:1: record 2: expected a span" in refusal(json.dumps({"annotations": records}, indent=1))


def test_inspect_says_which_sentences_it_skips(streamtag, save):
    path = save("a\tO\n\n\tO\n\nb\tO\tO\n\nc\tO\n")
    faults = json.loads(streamtag("inspect", path, "--skip-bad", "--json").out)["set_aside"]
    assert [fault.split(": ")[0] for fault in faults] == [f"{path}:3", f"{path}:5"]
    assert streamtag("inspect", path, "--skip-bad").out.count(f"{path}:3: the first column is empty") == 1


@pytest.mark.parametrize("labelled", [True, False])
def test_an_unknown_option_is_named(refusal, labelled):
    assert "no reading option 'forse'; the options are format, " in refusal("a\tO\n", labelled=labelled, forse=True)
    assert "did you mean 'skip_bad'?" in refusal("a\tO\n", labelled=labelled, skipbad=True)
