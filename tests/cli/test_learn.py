import errno
import json
import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from pipeline import load

# `streamtag`, pausing just before the new model takes the old one's place until a line arrives.
PAUSING = """
import os, signal, sys
from pipeline.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
def pause(descriptor):
    os.fsync = lambda descriptor: None
    print("saving", flush=True)
    sys.stdin.readline()
os.fsync = pause
main()
"""


@pytest.fixture
def learn(streamtag):
    def learn(*arguments):
        outcome = streamtag("learn", *arguments, "--json")
        assert outcome.code == 0, outcome.err
        return json.loads(outcome.out)

    return learn


@pytest.fixture
def refused(streamtag, model):
    """Return the error of a `learn` that must leave the model as it was."""

    def refused(*arguments):
        before = model.read_bytes()
        outcome = streamtag("learn", model, *arguments)
        assert outcome.code == 1
        assert model.read_bytes() == before
        return outcome.err

    return refused


def start(*arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", PAUSING, *map(str, arguments)], text=True, **pipes)


def test_it_creates_a_private_model_and_continues_it(learn, model):
    first, second = learn("new", "a.conll"), learn("new", "b.conll")
    assert (first["learner"], first["running_score"]) == ("crf", None)
    assert second["updates"][0]["new_labels"] == ["B-ORG", "I-ORG"]
    assert load("new").predict_many([["visit", "Zorvia"], ["Quibco", "hired"]]) == [["O", "B-LOC"], ["B-ORG", "O"]]
    assert stat.S_IMODE(Path("new").stat().st_mode) == 0o600


def test_several_files_at_once_equal_one_at_a_time(learn, model):
    learn("together", "a.conll", "b.conll")
    for file in ("a.conll", "b.conll"):
        learn("apart", file)
    together, apart = (load(name).predict_proba_one(["Port", "Quibco"]) for name in ("together", "apart"))
    assert together == apart


def test_the_running_score_counts_only_sentences_not_yet_learnt(learn, write):
    learn("m", write("1", "a/N b/V"), "--learner", "unigram")
    [update] = learn("m", write("2", "a/N b/V", "b/V a/V"))["updates"]
    assert (update["scored_sentences"], update["score"]) == (1, 0.5)
    assert learn("m", write("3", "b/V b/V"))["running_score"] == 0.75


def test_dev_is_scored_before_and_after(streamtag, model, write):
    outcome = streamtag("learn", model, "b.conll", "--dev", write("dev", "Quibco/B-ORG hired/O today/O"))
    assert "Dev F1: 0.00 before, 100.00 after" in outcome.out
    assert load(model).has_learnt([["Quibco", "hired", "today"]]) == [False]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("windows.txt", "Café S-ORG\r\nhired O\r\n\r\nvisit O\r\nZorvia S-LOC".encode("utf-16")),
        ("sorted.conll", "visit\tO\nZorvia\tB-LOC\n\n\nCafe\u0301\tB-ORG\nhired\tO\n".encode()),
        (
            "same.jsonl",
            b'{"tokens": ["Caf\\u00e9", "hired"], "tags": ["B-ORG", "O"]}\n'
            b'{"text": "visit Zorvia", "label": [[6, 12, "LOC"]]}\n',
        ),
    ],
)
def test_a_learnt_file_is_known_however_it_is_saved(learn, write, name, content):
    learn("m", write("first", "Café/B-ORG hired/O", "visit/O Zorvia/B-LOC"))
    before = Path("m").read_bytes()
    Path(name).write_bytes(content)
    assert learn("m", name)["skipped"] == [name]
    assert Path("m").read_bytes() == before
    assert learn("m", name, "--again")["sentences_seen"] == 4


def test_a_corrected_file_is_learnt_and_a_repeated_one_only_once(learn, write):
    assert learn("m", write("a", "x/N y/V"), "a")["skipped"] == ["a"]
    assert learn("m", write("a", "x/N y/N"))["skipped"] == []


def test_a_folder_gives_only_its_new_files(learn, write):
    Path("weeks").mkdir()
    write("weeks/week2", "x/N")
    assert learn("weeks/m", "weeks", "--dev", write("weeks/dev", "z/N"))["sentences_seen"] == 1
    Path("weeks/dev").unlink()
    write("weeks/week10", "y/V")
    assert [Path(update["file"]).name for update in learn("weeks/m", "weeks")["updates"]] == ["week10"]


def test_another_task_is_refused(refused, write, learn, streamtag):
    assert "pos: its labels are plain tags" in refused(write("pos", "visit/VERB Zorvia/NOUN"))
    assert "plain tags" in refused("b.conll", "--dev", "pos")
    learn("tagger", "pos")
    assert "its labels are spans" in streamtag("learn", "tagger", write("outside", "visit/O")).err


def test_another_tag_set_is_refused_unless_merged(refused, learn, model, write):
    chunks = write("chunks", "visit/B-VP Zorvia/B-NP", times=100)
    assert "--merge-tags" in refused("b.conll", chunks)
    assert learn(model, chunks, "--merge-tags")["updates"]


def test_options_are_set_at_creation_and_may_be_repeated(learn, model):
    settings = ["--learner", "crf", "--set", "replay=0", "--set", 'forbidden_pairs=[["B-LOC", "B-LOC"]]']
    learn("new", "a.conll", *settings)
    learn("new", "b.conll", *settings)
    assert (load("new").replay, len(load("new").trainer.rehearsal), load("new").n_updates) == (0, 0, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--learner", "hmm"], "is a crf model, not hmm"),
        (["--set", "seed=5"], "created with seed=0"),
        (["--set", "sed=5"], "did you mean 'seed'"),
        (["--set", "seed"], "OPTION=VALUE"),
        (["--set", "forbidden_pairs=[oops"], "not valid JSON"),
        (["missing.conll"], "missing.conll: No such file"),
    ],
)
def test_conflicts_and_mistakes_are_refused(refused, arguments, message):
    assert message in refused("b.conll", *arguments)


def test_a_corpus_given_as_the_model_is_left_alone(streamtag, model):
    before = Path("a.conll").read_bytes()
    assert "not a Streamtag model" in streamtag("learn", "a.conll", "b.conll").err
    assert Path("a.conll").read_bytes() == before


def test_unknown_labels_alone_create_nothing(streamtag, write):
    assert streamtag("learn", "m", write("blank", "a/_ b/_")).code == 1
    assert not Path("m").exists()


def test_a_batch_learner_takes_all_files_at_once_and_no_more(learn, streamtag, model, write):
    assert learn("m", "a.conll", "b.conll", "--learner", "crfsuite")["sentences_seen"] == 30
    assert "cannot continue" in streamtag("learn", "m", write("c", "take/O flurbex/B-DRUG")).err


def test_missing_columns_are_named(learn, streamtag, write):
    learn("m", write("wide", "visit/VB/O Zorvia/NN/B-LOC"), "--learner=crfsuite", "--set=columns=1")
    assert "narrow:1: the model uses 1 extra" in streamtag("learn", "m", write("narrow", "see/O it/B-LOC")).err
    assert streamtag("tag", "m", write("bare", "visit/VB Zorvia/NN")).out == "visit\tVB\tO\nZorvia\tNN\tB-LOC\n\n"


def test_a_rise_in_error_is_shown_across_runs(learn, streamtag, write):
    learn("m", write("0", "a/N b/V"), "--learner", "unigram")
    assert not learn("m", write("1", "b/V a/N", times=500))["updates"][0]["drift"]
    outcome = streamtag("learn", "m", write("2", "a/V a/V b/N", times=500))
    assert "Drift in 2: token errors rose from 0.0% in recent batches to 100.0%" in outcome.out


def test_a_full_disk_leaves_the_old_model(refused, model, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    assert f"{model}: No space left" in refused("b.conll")
    assert not list(model.parent.glob("*.draft"))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_save_leaves_the_old_model_and_holds_nobody_up(model, learn, stop):
    before = model.read_bytes()
    with start("learn", model, "b.conll") as process:
        assert process.stdout.readline() == "saving\n"
        process.send_signal(stop)
        assert process.wait() != 0
        assert "Traceback" not in process.stderr.read()
    assert model.read_bytes() == before
    assert learn(model, "b.conll")["updates"]
    assert not list(model.parent.glob("*.draft"))


def test_two_at_once_lose_neither_update(model):
    with start("learn", "new", "a.conll") as first:
        assert first.stdout.readline() == "saving\n"
        with start("learn", "new", "b.conll") as second:
            second.stdin.close()
            with pytest.raises(subprocess.TimeoutExpired):
                second.wait(2)
            first.stdin.close()
            assert (first.wait(), second.wait()) == (0, 0)
    assert load("new").has_learnt([["visit", "Zorvia"], ["Quibco", "hired"]]) == [True, True]


@pytest.mark.parametrize(
    "command", [("learn", "loop", "a.conll"), ("tag", "loop", "a.conll"), ("export", "model", "loop")]
)
def test_a_model_path_that_links_to_itself_is_one_line(streamtag, model, command):
    model.with_name("loop").symlink_to("loop")
    outcome = streamtag(*command)
    assert (outcome.code, outcome.err) == (1, "error: loop: Too many levels of symbolic links\n")


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_ctrl_c_is_one_line_and_changes_nothing(streamtag, model, monkeypatch, is_wrapped):
    def interrupt(*_):
        try:
            raise KeyboardInterrupt
        except KeyboardInterrupt as error:
            if is_wrapped:
                raise SystemError("a compiled function returned a result with an exception set") from error
            raise

    before = model.read_bytes()
    monkeypatch.setattr("pipeline.learners.linear.solvers.run_epoch", interrupt)
    outcome = streamtag("learn", model, "b.conll")
    assert (outcome.code, outcome.err.splitlines()[-1], model.read_bytes()) == (130, "Stopped.", before)
