import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from pipeline import load, read_corpus
from pipeline.cli import tag
from pipeline.corpus import Sentence
from pipeline.corpus.writers import write_conll

TAGGED = "visit\tO\nZorvia\tB-LOC\n\n"


def test_a_corpus_is_tagged_and_its_own_labels_ignored(streamtag, model, write):
    assert streamtag("tag", model, write("wrong", "visit/B-X Zorvia/O", times=2)).out == TAGGED * 2


def test_jsonl_has_offsets_and_confidences(streamtag, model):
    text = "😀 ශ්‍රී ලංකා!\r\nsee  Port Zorvia today"
    Path("raw.txt").write_bytes(text.encode())
    first, second = map(json.loads, streamtag("tag", model, "raw.txt", "--to", "jsonl").out.splitlines())
    assert first["tokens"] == ["😀", "ශ්‍රී", "ලංකා", "!"]
    assert [second["text"][start:end] for start, end in second["offsets"]] == second["tokens"]
    [span] = second["spans"]
    assert text[second["start"] :][span["start"] : span["end"]] == span["text"] == "Port Zorvia"
    assert span["label"] == "LOC"
    assert 0.5 < span["confidence"] <= min(second["confidences"][1:3])


@pytest.mark.parametrize("name", ["out.conll", "out.conllu", "out.jsonl", "out.conll.gz", "out.csv", "out.xlsx"])
def test_every_output_reads_back(streamtag, model, name):
    assert streamtag("tag", model, "a.conll", "-o", name).out == ""
    assert json.loads(streamtag("score", "a.conll", name, "--json").out)["f1"] == 1


@pytest.mark.parametrize("threads", [1, 3])
def test_blocks_and_threads_change_nothing(streamtag, model, write, monkeypatch, threads):
    monkeypatch.setattr(tag, "BLOCK_TOKENS", 50)
    monkeypatch.setattr("pipeline.corpus.source.CHUNK_BYTES", 200)
    sentences = [f"see/O w{i}/O Zorvia/O" + " -DOCSTART-/O" * (i % 700 == 0) for i in range(3000)]
    tokens = read_corpus(write("long", *sentences)).tokens
    write_conll(map(Sentence, tokens, load(model).predict_many(tokens)), expected := io.StringIO())
    assert streamtag("tag", model, "long", "--threads", threads).out == expected.getvalue()


def test_no_input_or_model_is_overwritten(streamtag, model):
    Path("link").symlink_to("a.conll")
    os.link("a.conll", "twin")
    Path("other").write_bytes(model.read_bytes())
    for out in ("a.conll", "link", "twin", model, "other"):
        before = Path(out).read_bytes()
        assert "another name" in streamtag("tag", model, "a.conll", "-o", out).err
        assert Path(out).read_bytes() == before


def test_a_bad_line_is_named_and_the_old_output_kept(streamtag, model, write):
    write("bad", *["visit/O Zorvia/O"] * 9000, "a/O b/O/O")
    Path("out").write_text("old")
    assert "bad:27002: expected 2 columns" in streamtag("tag", model, "bad", "-o", "out").err
    assert Path("out").read_text() == "old"


def test_an_empty_file_gives_nothing(streamtag, model, write):
    outcome = streamtag("tag", model, write("empty"))
    assert (outcome.code, outcome.out) == (0, "")


def test_a_terminal_is_not_steered_by_the_text(streamtag, model, write, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert streamtag("tag", model, write("in", "\x1b[2J/O visit/O")).out.startswith("\\x1b[2J\t")


def test_a_pipe_is_answered_line_by_line_without_heavy_imports(model):
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import pipeline.cli as c; c.main()"
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", code, "tag", model], text=True, **pipes) as process:
        for _ in range(2):
            print("visit Zorvia", file=process.stdin, flush=True)
            assert "".join(process.stdout.readline() for _ in range(3)) == TAGGED
        modules = set(process.communicate()[0].split())
    assert "numba" in modules
    assert not modules & {"torch", "pandas", "matplotlib", "pyarrow", "openpyxl"}
