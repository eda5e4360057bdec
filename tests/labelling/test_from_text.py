import pytest

from pipeline import StreamtagError, make_tagger
from pipeline.corpus import Corpus, Sentence
from pipeline.labelling.from_text import passages, rejoined, score_from_text
from pipeline.learners.breaks import Splitter


def by_rules(sentences, labels):
    tagger = make_tagger("crf")
    tagger.splitter = Splitter()
    tagger.learn_many(sentences * 5, labels * 5)
    return tagger


@pytest.mark.parametrize("text", ["maire d'|Abidjan|, (|CI|)|.", "我们|在|2004|年|。", "John|'s $|5 - or 3|%|?"])
def test_tokens_are_rejoined_as_text_is_written(text):
    tokens = text.replace("|", " ").split()
    joined, offsets = rejoined(tokens)
    assert (joined, [joined[start:end] for start, end in offsets]) == (text.replace("|", ""), tokens)


def test_sentences_run_on_but_a_heading_does_not_and_true_text_is_kept():
    own = Sentence(["a", ",", "b"], text="a ,b", offsets=[(0, 1), (2, 3), (3, 4)])
    sentences = [Sentence(["News"]), Sentence(["Go", "."]), own]
    assert [(p.text, p.sentence_starts) for p in passages(sentences)] == [("News", [0]), ("Go. a ,b", [0, 4])]


def test_a_span_that_is_cut_wrongly_is_both_missed_and_false():
    tagger = by_rules([["maire", "d'Abidjan"], ["visit", "Oran"]], [["O", "B-LOC"]] * 2)
    gold = [Sentence(["maire", "d'", "Abidjan"], ["O", "O", "B-LOC"]), Sentence(["visit", "Oran"], ["O", "B-LOC"])]
    scores = score_from_text(tagger, Corpus([*gold, Sentence(["visit", "Oran"], ["O", None])], "IOB2"))
    assert (scores.labels.total, scores.tokens, scores.sentences) == ((1, 2, 2), (5, 6, 7), (3, 3, 3))


def test_a_token_that_is_cut_wrongly_has_the_wrong_tag():
    tagger = by_rules([["I", "don't", "know"]], [["PRON", "AUX", "VERB"]])
    gold = Corpus([Sentence(["I", "do", "n't", "know"], ["PRON", "AUX", "PART", "VERB"])], "plain")
    assert score_from_text(tagger, gold).labels.accuracy == 0.5


def test_an_empty_corpus_is_refused():
    with pytest.raises(StreamtagError, match="no sentences"):
        score_from_text(make_tagger("crf"), Corpus([], "plain"))
