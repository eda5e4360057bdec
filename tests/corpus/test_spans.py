"""Exports that mark spans of characters."""

import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.corpus import Sentence, Span, read_corpus
from pipeline.corpus.formats.spans import label_studio_spans
from pipeline.corpus.offsets import label_characters, text_and_offsets, to_utf16
from pipeline.labelling.regions import regions_of

TEXT = "visit Port Zorvia."
READ = ["visit/O Port/B-LOC Zorvia/I-LOC ./O"]


def result(start, end, text, label="LOC"):
    return {"type": "labels", "value": {"start": start, "end": end, "text": text, "labels": [label]}}


def task(text, *results, **annotation):
    return {"data": {"text": text}, "annotations": [{"result": list(results), **annotation}]}


PORT = result(6, 17, "Port Zorvia")


@pytest.mark.parametrize(
    "record",
    [
        {"text": TEXT, "label": [[6, 17, "LOC"]], "Comments": []},
        {"data": TEXT, "label": [[6, 17, "LOC"]]},
        {"text": TEXT, "labels": [[6, 17, "LOC"]]},
        {"text": TEXT, "entities": [{"id": 1, "label": "LOC", "start_offset": 6, "end_offset": 17}]},
        {"text": TEXT, "ents": [{"start": 6, "end": 17, "label": "LOC"}], "tokens": [{"id": 0}]},
        {"text": TEXT, "spans": [{"start": 6, "end": 17, "label": "LOC"}], "answer": "accept"},
        [TEXT, {"entities": [[6, 17, "LOC"]]}],
        {"classes": ["LOC"], "annotations": [[TEXT, {"entities": [[6, 17, "LOC"]]}]]},
        {"text": TEXT, "ner": [PORT["value"]], "annotation_id": 4},
        task(TEXT, PORT, {"type": "choices", "value": {"choices": ["news"]}}),
    ],
)
def test_layouts_read_alike(read, record):
    assert read([record]) == read(json.dumps([record], indent=1)) == READ


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"text": TEXT, "marks": [[6, 17, "LOC"]]}, "found the keys 'text, marks'"),
        (task(TEXT, {"value": {"start": 6, "end": 9, "taxonomy": [["LOC"]]}}), "expected a span"),
        ({"text": TEXT}, "found the keys 'text'"),
        ({"text": TEXT, "label": ["positive"]}, "expected a span"),
        ({"text": TEXT, "label": [[6, 99, "LOC"]]}, "does not lie within"),
        ({"text": TEXT, "label": [[9, 6, "LOC"]]}, "does not lie within"),
        ({"text": TEXT, "label": [[6, 17, 3]]}, "where a name was expected"),
        ({"text": TEXT, "sentiment": "good", "annotation_id": 1}, "no task holds a span"),
        (task(TEXT, {"type": "choices", "value": {"choices": ["news"]}}), "no task holds a span"),
        (task(TEXT, result(5, 16, "Port Zorvia")), "covers ' Port Zorvi', but was saved as 'Port Zorvia'"),
    ],
)
def test_an_unknown_layout_is_never_all_outside(refusal, record, message):
    assert message in refusal([record])


def test_a_text_may_have_no_spans(read):
    assert read([{"text": "go", "label": []}]) == read([task("go")]) == ["go/O"]


@pytest.mark.parametrize(
    ("before", "start"),
    [("😀😀 ", 3), ("😀😀 ", 5), ("a\r\nb\r\n", 6), ("a\r\nb\r\n", 4), ("😀😀😀\r\n", 7), ("cafe\u0301 ", 6)],
)
def test_offsets_are_checked_against_the_text(read, before, start):
    text = f"{before}Zorvia is far"
    for record in (
        task(text, result(start, start + 6, "Zorvia")),
        {"text": text, "label": [[start, start + 6, "LOC"]]},
    ):
        assert read([record])[-1].endswith("Zorvia/B-LOC is/O far/O")


@given(st.text("a😀\r\n ", max_size=12), st.text("a😀\r\n ", max_size=5), st.booleans(), st.booleans())
def test_every_way_of_counting_finds_the_span(before, after, utf16, crlf):
    seen = before.replace("\r\n", "\n") if crlf else before
    start = len(seen.encode("utf-16-le")) // 2 if utf16 else len(seen)
    spans = label_studio_spans(f"{before}XY😀{after}", [result(start, start + 3 + utf16, "XY😀")])
    assert spans == [Span(len(before), len(before) + 3, "LOC")]


def test_spans_that_do_not_fit_follow_the_rule_and_are_counted(save):
    spans = [[0, 6, "ACT"], [8, 14, "LOC"], [11, 13, "PER"], [17, 18, "GAP"]]
    corpus = read_corpus(save([{"text": "visit Port Zorvia now", "label": spans}]))
    assert corpus.tokens == [["visit", "Po", "rt", "Zor", "via", "now"]]
    assert corpus.labels == [["B-ACT", "O", "B-LOC", "I-LOC", "O", "O"]]
    assert corpus.repairs == {
        "spans that take in spaces, trimmed": 1,
        "tokens that a span starts or ends in, cut there": 2,
        "spans that overlap a longer one, dropped": 1,
        "spans of nothing but spaces, dropped": 1,
    }


def test_spans_in_unspaced_text_keep_their_edges(read):
    record = task("เขาพบมานีที่ลำปาง", result(5, 9, "มานี", "PER"), result(12, 17, "ลำปาง"))
    assert read([record]) == ["เขาพบ/O มานี/B-PER ที่/O ลำปาง/B-LOC"]


@given(st.text("aก'. \n😀", min_size=1, max_size=14), st.sets(st.integers(0, 14), max_size=6))
def test_a_span_is_never_widened(text, edges):
    spans = [Span(start, end, f"T{start}") for start, end in pairwise(sorted(edges)) if text[start:end].strip()]
    spans = [span._replace(end=min(span.end, len(text))) for span in spans]
    sentences = label_characters(text, spans)
    found = [(s.text[a:b], type) for s in sentences for a, b, type in regions_of(s, s.labels, plain=False)]
    assert found == [(text[start:end].strip(), type) for start, end, type in spans]
    assert "".join(token for sentence in sentences for token in sentence.tokens) == "".join(text.split())


def test_only_finished_annotations_count(save):
    twice = task(TEXT, PORT, ground_truth=True)
    twice["annotations"].append({"result": []})
    unlabelled = {"data": {"text": "new"}, "annotations": [], "predictions": [{"result": []}]}
    path = save([twice, task("skipped", was_cancelled=True), unlabelled])
    corpus = read_corpus(path)
    assert corpus.labels == [["O", "B-LOC", "I-LOC", "O"]]
    assert sorted(corpus.repairs.values()) == [1, 2]
    assert read_corpus(path, labelled=False).tokens[1:] == [["skipped"], ["new"]]


def test_no_sentence_ends_inside_a_span():
    text, spans = "Go now. See Yahoo! Japan today. Stop.", [Span(12, 24, "ORG")]
    sentences = label_characters(text, spans)
    assert [sentence.text for sentence in sentences] == ["Go now.", "See Yahoo! Japan today.", "Stop."]
    assert regions_of(sentences[1], sentences[1].labels, plain=False) == [Span(4, 16, "ORG")]
    assert sentences[1].start == 8
    assert text_and_offsets(sentences[2]) == ("Stop.", [(0, 4), (4, 5)])


def test_tokens_without_text_are_joined_by_spaces():
    assert regions_of(Sentence(["visit", "Zorvia"]), ["O", "B-LOC"], plain=False) == [Span(6, 12, "LOC")]


@given(st.text("a😀ක", max_size=8))
def test_utf16_offsets_count_an_emoji_twice(text):
    assert [to_utf16(text, i) for i in range(len(text) + 1)] == [i + text[:i].count("😀") for i in range(len(text) + 1)]
