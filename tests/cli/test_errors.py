import html
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import pipeline
from pipeline import Tagger, make_tagger

GOLD = "a/B-X b/I-X c/O", "<script>/B-<i> e/O", "f/O g/B-X", "h/B-X"
PREDICTED = "a/B-X b/O c/O", "<script>/B-X e/B-X", "f/O g/O", "h/B-X"


@pytest.fixture
def files(write):
    return write("g", *GOLD), write("p", *PREDICTED)


def test_errors_are_sorted_by_kind_with_their_lines(streamtag, files):
    errors = json.loads(streamtag("score", *files, "--errors", "--json").out)["errors"]
    found = [(error["kind"], error["line"], error["tokens"]) for error in errors]
    assert found == [
        ("missed", 9, ["g"]),
        ("spurious", 6, ["e"]),
        ("wrong type", 5, ["<script>"]),
        ("wrong edge", 1, ["a", "b"]),
    ]
    assert errors[-1]["predicted"] == [{"start": 0, "end": 1, "type": "X"}]
    out = streamtag("score", *files, "--errors").out
    assert "g:1: wrong edge\n    gold       [a b X] c\n    predicted  [a X] b c\n" in out
    assert "Errors: 1 missed, 1 spurious, 1 wrong type, 1 wrong edge" in out


def test_errors_are_listed_only_when_asked_for(streamtag, files):
    assert "errors" not in json.loads(streamtag("score", *files, "--json", "--page", "e.html").out)
    assert "Errors: none" in streamtag("score", "g", "g", "--errors").out


def test_the_page_marks_both_labellings_and_keeps_text_as_text(streamtag, files):
    assert streamtag("score", *files, "--page", "errors.html").code == 0
    page = Path("errors.html").read_text("utf-8")
    assert "<script>" not in page
    assert "<i>" not in page
    marked = [tuple(map(html.unescape, found)) for found in re.findall(r'"differs">(.*?)<small>(.*?)<', page)]
    assert marked == [("g", "X"), ("e", "X"), ("<script>", "<i>"), ("<script>", "X"), ("a b", "X"), ("a", "X")]


def test_a_page_never_replaces_a_corpus(streamtag, files):
    before = Path("g").read_bytes()
    assert "must name an .html file" in streamtag("score", *files, "--page", "g").err
    assert Path("g").read_bytes() == before


def test_evaluate_names_the_features_that_decided_an_error(streamtag, model, write):
    write("test", "visit/O Zorvia/O", "visit/O Zorvia/B-NEW")
    spurious, unknown_type = json.loads(streamtag("evaluate", model, "test", "--errors", "--json").out)["errors"]
    weights = [feature["weight"] for feature in spurious["features"]]
    assert weights == sorted(weights, reverse=True)
    assert (len(weights), weights[-1] > 0, unknown_type["features"]) == (5, True, [])
    out = streamtag("evaluate", model, "test", "--errors", "--page", "e.html").out
    strongest = spurious["features"][0]["feature"]
    assert f"because    {strongest}" in out
    assert strongest in html.unescape(Path("e.html").read_text("utf-8"))


@pytest.mark.parametrize(
    ("learner", "labels", "gold", "is_explained"),
    [
        ("crf", ["B-X", "E-X", "S-X", "O"], "a/B-X b/O c/B-X d/O", True),
        ("perceptron", ["N", "V", "N", "V"], "a/N b/N c/N d/V", True),
        ("unigram", ["N", "V", "N", "V"], "a/N b/N c/N d/V", False),
    ],
)
def test_every_scheme_and_learner_can_list_errors(streamtag, write, learner, labels, gold, is_explained):
    tagger = make_tagger(learner)
    tagger.learn_one(list("abcd"), labels)
    tagger.save("m")
    [error] = json.loads(streamtag("evaluate", "m", write("g", gold), "--errors", "--json").out)["errors"]
    assert (error["end"], bool(error["features"])) == (2, is_explained)


def test_evaluate_tags_once_for_the_score_and_the_errors(streamtag, model, write, monkeypatch):
    calls, predict_many = [], Tagger.predict_many
    monkeypatch.setattr(Tagger, "predict_many", lambda *given, **how: calls.append(1) or predict_many(*given, **how))
    assert "spurious" in streamtag("evaluate", model, write("test", "visit/O Zorvia/O"), "--errors").out
    assert len(calls) == 1


def test_a_page_of_errors_needs_no_plotting_library():
    program = "import sys, pipeline.report.errors_page; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], cwd=Path(pipeline.__file__).parents[1]).returncode == 0
