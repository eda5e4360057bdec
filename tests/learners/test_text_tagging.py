"""`tag_text` against `predict_with_confidence`, and the ways to show its result."""

import itertools
from html.parser import HTMLParser

import pandas as pd
import pytest

from pipeline import StreamtagError, load, make_tagger
from pipeline.corpus.schemes import in_scheme

SENTENCES = [["visit", "Port", "Zorvia", "."], ["Quibco", "Zorvia", "hired"], ["we", "take", "tea", "."]]
LABELS = [["O", "B-LOC", "I-LOC", "O"], ["B-ORG", "B-LOC", "O"], ["O"] * 4]
TEXTS = ["😀 We visit  Port Zorvia. Quibco Zorvia hired Port Quib", "", " \n", "Port Zorvia\r\nQuibco", "Port Zorvia"]


@pytest.mark.parametrize(
    ("learner", "options", "scheme"),
    [
        ("crf", {}, "IOB2"),
        ("crf", {"order": 2, "word_transitions": True}, "IOB2"),
        ("crf", {}, "BILOU"),
        ("crf", {}, "plain"),
        ("hmm", {}, "IOB2"),
        ("seq2seq", {"epochs": 2}, "IOB2"),
    ],
)
@pytest.mark.parametrize("cached_floats", [500, 2**18])
def test_it_answers_as_predict_with_confidence_does(learner, options, scheme, cached_floats, monkeypatch):
    monkeypatch.setattr("pipeline.learners.confidence.CACHED_FLOATS", cached_floats)
    monkeypatch.setattr("pipeline.learners.text_tagging.BLOCK_CHARACTERS", 70)
    tagger = make_tagger(learner, **options)
    labels = [[label[-3:] + "x" for label in own] if scheme == "plain" else in_scheme(own, scheme) for own in LABELS]
    tagger.learn_many(SENTENCES * 3, labels * 3)
    for text, tagged in zip(TEXTS * 2, tagger.tag_texts(TEXTS * 2), strict=True):
        sentences = list(tagger.split_text(text))
        predictions = tagger.predict_with_confidence([sentence.tokens for sentence in sentences])
        assert [tagged.tokens[own] for own in tagged.sentences] == [sentence.tokens for sentence in sentences]
        assert [tagged.offsets[own] for own in tagged.sentences] == [sentence.offsets for sentence in sentences]
        assert [tagged.tags[own] for own in tagged.sentences] == [prediction.labels for prediction in predictions]
        assert tagged.confidences == pytest.approx([p for own in predictions for p in own.confidences], abs=1e-4)
        expected = [
            (sentence.offsets[first][0], sentence.offsets[after - 1][1], type, pytest.approx(chance, abs=1e-4))
            for sentence, prediction in zip(sentences, predictions, strict=True)
            for (first, after, type), chance in prediction.spans
        ]
        assert [(span.start, span.end, span.label, span.confidence) for span in tagged.spans] == expected
        assert [span.text for span in tagged.spans] == [text[span.start : span.end] for span in tagged.spans]


@pytest.mark.parametrize("neighbour", ["Plan A", "12", "left"])
def test_a_text_is_cut_alike_whatever_text_comes_before_it(neighbour):
    tagger = make_tagger("crf")
    _, tagged = tagger.tag_texts([neighbour, ". We left"])
    assert tagged.sentences == tagger.tag_text(". We left").sentences


def test_an_untrained_tagger_finds_tokens_and_no_spans():
    tagged = make_tagger("crf").tag_text("Go home.")
    assert (tagged.tokens, tagged.tags, tagged.spans) == (["Go", "home", "."], ["O"] * 3, [])


def test_an_endless_stream_is_read_only_a_block_ahead(ner_model, monkeypatch):
    monkeypatch.setattr("pipeline.learners.text_tagging.BLOCK_CHARACTERS", 100)
    numbers = itertools.count()
    assert next(load(ner_model).tag_texts(f"visit Zorvia {i}" for i in numbers)).text == "visit Zorvia 0"
    assert next(numbers) < 10


@pytest.mark.parametrize("texts", [None, {"a1": "Some text."}])
def test_names_are_not_tagged_in_place_of_their_texts(ner_model, texts):
    with pytest.raises(StreamtagError, match="the texts themselves"):
        load(ner_model).tag_texts(texts)


def test_what_is_not_text_is_refused(ner_model):
    tagger = load(ner_model)
    with pytest.raises(StreamtagError, match="must be a string, not list"):
        tagger.tag_text(["visit", "Zorvia"])
    with pytest.raises(StreamtagError, match="must be a string, not bytes"):
        tagger.split_text(b"visit Zorvia")
    with pytest.raises(StreamtagError, match="several texts"):
        tagger.tag_texts("visit Zorvia")
    with pytest.raises(StreamtagError, match="extra column"):
        make_tagger("crf", columns=1).tag_text("visit Zorvia")


def test_a_frame_has_a_row_for_each_span_or_token(ner_model, pos_model):
    tagged = load(ner_model).tag_text("visit Zorvia")
    assert tagged.to_frame().drop(columns="confidence").values.tolist() == [[6, 12, "LOC", "Zorvia"]]
    assert tagged.to_frame(tokens=True)["label"].tolist() == ["O", "B-LOC"]
    assert load(pos_model).tag_text("dogs bark").to_frame()["label"].tolist() == ["NOUN", "VERB"]
    assert list(load(ner_model).tag_text("").to_frame()) == ["start", "end", "label", "text", "confidence"]


def test_a_frame_with_no_rows_has_the_types_of_any_other(ner_model):
    full, empty = (tagged.to_frame() for tagged in load(ner_model).tag_texts(["visit Zorvia", ""]))
    assert empty.empty
    assert empty.dtypes.equals(full.dtypes)
    pd.testing.assert_frame_equal(pd.concat([empty, full]), full)


def test_half_a_surrogate_pair_is_tagged_but_refused_by_a_frame_of_arrow_strings(ner_model):
    tagged = load(ner_model).tag_text("a\ud800b")
    assert tagged.tokens == ["a", "\ud800", "b"]
    if getattr(pd.Series(["a"]).dtype, "storage", None) != "pyarrow":
        pytest.skip("this pandas keeps Python's own strings")
    with pytest.raises(StreamtagError, match="surrogate pair"):
        tagged.to_frame(tokens=True)


def test_the_notebook_view_shows_text_and_labels_as_text():
    class Page(HTMLParser):
        def handle_starttag(self, tag, _):
            tags.append(tag)

        def handle_data(self, data):
            shown.append(data)

    tagger, tags, shown = make_tagger("crf"), [], []
    words = ["<", "b", ">", "A", "<", "i", ">", "&", "amp", ";"]
    tagger.learn_many([words] * 3, [["O"] * 3 + ["B-<u>"] + ["I-<u>"] * 3 + ["O"] * 3] * 3)
    Page().feed(tagger.tag_text("<b> A<i> &amp;")._repr_html_())
    assert (tags, shown) == (["div", "mark", "small"], ["<b> ", "A<i>", "<u>", " &amp;"])
