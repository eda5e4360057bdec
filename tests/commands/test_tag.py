import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline import StreamtagError, load, read_corpus
from pipeline.cli import tag
from pipeline.corpus import Sentence, stream_batches
from pipeline.corpus.packed import Packed, pack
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


@pytest.mark.parametrize("name", ["out.conll", "out.conllu", "out.jsonl", "out.conll.gz"])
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
    code = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import pipeline.cli as c; c.main()"
    )
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", code, "tag", model], text=True, **pipes) as process:
        for _ in range(2):
            print("visit Zorvia", file=process.stdin, flush=True)
            assert "".join(process.stdout.readline() for _ in range(3)) == TAGGED
        modules = set(process.communicate()[0].split())
    assert "numba" in modules
    assert not modules & {"torch", "pandas", "matplotlib"}


CELLS = st.sampled_from(
    ["a", "ශ්‍රී", "😀", "O"] * 8 + ["#", "# x", "b c", " a", "", "\ufeff#", "x=", "-DOCSTART-"]
)
LINES = st.sampled_from([2] * 12 + [0] * 6 + [1, 3]).flatmap(
    lambda n: st.lists(CELLS, min_size=n, max_size=n)
)


@settings(max_examples=150)
@given(st.lists(LINES, max_size=8), st.sampled_from("\t "), st.sampled_from([1, 2]))
def test_packing_agrees_with_the_reader(tmp_path_factory, rows, separator, column):
    path = tmp_path_factory.getbasetemp() / "packed.conll"
    lines = [["w", "B-X"], []] * 9 + rows + [[], ["w", "O"]]
    path.write_text("".join(separator.join(cells) + "\n" for cells in lines), "utf-8")

    def read(packed):
        try:
            batches = list(
                stream_batches(path, format="conll", token_column=column, columns=0, packed=packed)
            )
        except StreamtagError as error:
            return str(error)
        return [s if isinstance(batch, Packed) else s.tokens for batch in batches for s in batch]

    assert read(True) == read(False)


def test_packed_sentences_are_written_as_the_writer_writes_them():
    packed = pack("\na b\tx\n😀\ty\n\n\n#\tz\n\n", "\t", 2, 0)
    assert packed.as_conll(np.array([1, 0, 1]), ["O", "B-ස"]) == "a b\tB-ස\n😀\tO\n\n#\tB-ස\n\n"
    with pytest.raises(ValueError, match="one named label"):
        packed.as_conll(np.array([1, 0, 2]), ["O", "B-X"])
    assert pack("a" * 5001 + "\n\n", "\t", 1, 0) is pack("a\n" * 10_001 + "\n", "\t", 1, 0) is None
