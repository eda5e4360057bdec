"""Encodings, folders, pipes and limits."""

import codecs
import gzip
import io
import json
import os
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from pipeline.corpus import ReadOptions, read_corpus, stream_corpus
from pipeline.errors import StreamtagError

TEXT = "ශ්‍රී\tB-LOC\nලංකා\tI-LOC\n\nයමු\tO\n"
READ = ["ශ්‍රී/B-LOC ලංකා/I-LOC", "යමු/O"]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_marks_line_ends_and_gzip(read, monkeypatch, newline, encoding, pack):
    monkeypatch.setattr("pipeline.corpus.source.CHUNK_BYTES", 3)
    assert read(pack(("\ufeff" + TEXT.replace("\n", newline)).encode(encoding))) == READ


def test_other_encodings_must_be_named(read, refusal):
    content = "a\tO\ncafé\tO\n".encode("cp1252")
    assert refusal(content).startswith("data.txt:2: this is not valid utf-8")
    assert read(content, encoding="windows-1252") == ["a/O café/O"]
    assert "--encoding utf-16le" in refusal("a\tO\n".encode("utf-16-le"))
    assert "not valid utf-16" in refusal(codecs.BOM_UTF16_LE + b"a\0b")


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8-sig", "utf_8", "cp437", "mac_roman", "utf_16_be"])
def test_pythons_codec_names_work(read, encoding):
    assert read("thé O\n".encode(encoding), encoding=encoding) == ["thé/O"]


def test_what_is_not_text_is_named(refusal, tmp_path):
    assert "save it as CSV" in refusal(b"PK\x03\x04rest", "a.xlsx")
    assert "cut short" in refusal(gzip.compress(TEXT.encode())[:-9])
    with pytest.raises(StreamtagError, match="absent: No such file"):
        read_corpus(tmp_path / "absent")


@pytest.mark.parametrize(
    "options",
    [{"format": "xml"}, {"encoding": "klingon"}, {"encoding": "base64"}, {"empty_texts": "x"}, {"end_tags": "FS"}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(StreamtagError, match=next(iter(options))):
        ReadOptions(**options)


def test_a_folder_is_read_in_natural_order(save, tmp_path):
    save("ten O\n", "week10.conll")
    save([{"tokens": ["two"], "tags": ["O"]}], "week2.jsonl")
    for clutter in ".DS_Store", "README.md", ".git/config", "week2.jsonl~":
        save(b"\xff", clutter)
    assert read_corpus(tmp_path).tokens == [["two"], ["ten"]]


@pytest.mark.parametrize("labelled", [True, False])
def test_standard_input(monkeypatch, labelled):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(TEXT.encode())))
    assert [s.tokens for s in stream_corpus("-", labelled=labelled)] == [["ශ්‍රී", "ලංකා"], ["යමු"]]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("We visit Zorvia", [["We", "visit", "Zorvia"]]),
        ("I love NYC\n", [["I", "love", "NYC"]]),
        ("Hello world\n", [["Hello", "world"]]),
        ("and/or", [["and", "/", "or"]]),
        ("We go .\nThey stay .\n", [["We", "go", "."], ["They", "stay", "."]]),
        ("මම ගියා\nඔහු ආවා\n", [["මම", "ගියා"], ["ඔහු", "ආවා"]]),
        ("I love NYC\nWe see USA\n", [["I", "love", "NYC"], ["We", "see", "USA"]]),
        ("WE GO\n\nTHEY STAY\n", [["WE", "GO"], ["THEY", "STAY"]]),
        ("".join(f"w{i} is far\n" for i in range(9)), [[f"w{i}", "is", "far"] for i in range(9)]),
        ("".join(f"w{i} නාම\nv{i} නාම\n\n" for i in range(4)), [[f"w{i}", f"v{i}"] for i in range(4)]),
        ("go VERB\nhome NOUN\n", [["go", "home"]]),
        ("Go.\nStop!\n", [["Go", "."], ["Stop", "!"]]),
        ("# Title\nWe go\n", [["#", "Title"], ["We", "go"]]),
        ("# Title\nGo\n", [["#", "Title"], ["Go"]]),
        ("We\tgo to it\n", [["We", "go", "to", "it"]]),
        ("visit\nZorvia\n\nnow\n", [["visit", "Zorvia"], ["now"]]),
        ("visit O\nZorvia B-LOC\n", [["visit", "Zorvia"]]),
        ("visit\t_\nPort Zorvia\tnonsense\n", [["visit", "Port Zorvia"]]),
        ("visit_VB Zorvia_NNP\n", [["visit", "Zorvia"]]),
        ("sentence_id,word\n1,visit\n2,go\n", [["visit"], ["go"]]),
        ('{"tokens": ["a b"]}\n{"text": "Go on"}\n', [["a b"], ["Go", "on"]]),
        ("", []),
    ],
)
def test_unlabelled_input_is_recognised(save, content, expected):
    corpus = read_corpus(save(content), labelled=False)
    assert corpus.tokens == expected
    assert all(sentence.labels is None for sentence in corpus)


HUGE = {
    "sentence breaks missing": ("a.conll", "word\tO\n" * 1_000_000),
    "line breaks missing": ("a.conll", "word\tO " * 2_000_000),
    "more than 5,000 characters": ("a.conll", "x" * 5001 + "\tO\n"),
    "columns swapped": ("a.conll", "".join(f"x\tword{i}\n\n" for i in range(200_000))),
    "more than 10,000 tokens": ("a.csv", "sent,word,tag\n" + "1,word,O\n" * 1_000_000),
    "the record has more than": ("a.json", '{"text": "' + "word " * 6_000_000),
}


@pytest.mark.parametrize("cause", HUGE)
def test_limits_are_met_before_the_file_is_in_memory(save, cause):
    name, content = HUGE[cause]
    path = save(content, name)
    tracemalloc.start()
    with pytest.raises(StreamtagError, match=cause):
        read_corpus(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 25_000_000


def test_missing_breaks_are_noticed_below_the_limit(refusal):
    assert "the whole file is one sentence" in refusal("go\tV\nhome\tN\n.\tFS\n" * 400)


def test_a_sentence_may_be_as_long_as_the_limit(save):
    assert len(read_corpus(save("word\tO\n" * 10_000))[0].tokens) == 10_000
    assert len(read_corpus(save(json.dumps({"tokens": ["a"] * 10_000, "tags": ["O"] * 10_000})))) == 1


@pytest.mark.parametrize("line", ["We visit Zorvia\n", '{"tokens": ["We"]}\n', "We\tO\n\n"])
def test_a_program_that_waits_for_its_answer_gets_it(monkeypatch, line):
    monkeypatch.setattr("pipeline.corpus.source.PATIENCE_SECONDS", 0.01)
    ours, theirs = os.pipe()
    with ThreadPoolExecutor() as pool, os.fdopen(ours) as stdin, os.fdopen(theirs, "wb", buffering=0) as producer:
        monkeypatch.setattr("sys.stdin", stdin)
        sentences = stream_corpus("-", labelled=False)
        for _ in range(2):
            producer.write(line.encode())
            assert pool.submit(next, sentences).result(timeout=300).tokens[0] == "We"
