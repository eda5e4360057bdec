import os
import signal
import tempfile
import threading
import time

import numpy as np
import pytest
from nltk.tbl import Template

from pipeline import StreamtagError, load, make_tagger, read_corpus
from pipeline.corpus import Tokens
from pipeline.learners.baselines.crfsuite import open_model
from pipeline.learners.baselines.window import window_features
from pipeline.scoring import score

# "fish" is mostly a noun, but a verb after "to".
TOKENS = [["the", "fish"], ["a", "fish", "swam"], ["to", "fish"]] * 4
LABELS = [["DET", "NOUN"], ["DET", "NOUN", "VERB"], ["TO", "VERB"]] * 4


def trained(name, tokens=TOKENS, labels=LABELS, **options):
    tagger = make_tagger(name, **options)
    tagger.learn_many(tokens, labels)
    return tagger


def test_unigram_gives_a_word_its_most_frequent_tag():
    tagger = trained("unigram", [*TOKENS, ["an"]], [*LABELS, ["DET"]])
    assert tagger.predict_one(["to", "fish", "Zorvia"]) == ["TO", "NOUN", "DET"]


def test_brill_learns_a_rule_and_keeps_it(tmp_path):
    trained("brill").save(tmp_path / "model")
    tagger = load(tmp_path / "model")
    assert tagger.predict_many([["to", "fish"], ["a", "fish"]]) == [["TO", "VERB"], ["DET", "NOUN"]]
    [(rule, gain)] = tagger.strongest_features()["VERB"]
    assert rule.startswith("NOUN->VERB if")
    assert gain == 4


def test_brill_passes_on_the_ctrl_c_that_nltk_would_swallow(monkeypatch):
    applicable_rules, interrupted = Template.applicable_rules, threading.Event()

    def interrupt_once_rules_are_being_chosen(self, tokens, index, correct_tag):
        if tokens[index][1] == "VERB" and not interrupted.is_set():  # only a rule gives "fish" that tag
            interrupted.set()
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.2)
        return applicable_rules(self, tokens, index, correct_tag)

    tagger = make_tagger("brill")
    monkeypatch.setattr(Template, "applicable_rules", interrupt_once_rules_are_being_chosen)
    with pytest.raises(KeyboardInterrupt):
        tagger.learn_many([*TOKENS, ["to", "fish"], *[["a", "fish"]] * 4], [*LABELS, ["TO", "NOUN"], *[LABELS[0]] * 4])
    assert not tagger.labels


@pytest.mark.parametrize("name", ["unigram", "hmm", "brill", "crfsuite"])
def test_an_unknown_label_is_not_learnt_as_outside(name):
    tagger = trained(name, [["visit", "Zorvia", "now"]] * 10, [["O", None, "O"]] * 7 + [["O", "B-LOC", "O"]] * 3)
    assert tagger.predict_one(["visit", "Zorvia", "now"]) == ["O", "B-LOC", "O"]


@pytest.mark.parametrize("algorithm", ["lbfgs", "pa"])
def test_crfsuites_weights_give_its_own_marginals(algorithm):
    odd = ["a --> b: 1.0", "}", "new\nline", "\0", "\ud800", " ", ""]
    tagger = trained("crfsuite", [*TOKENS, odd], [*LABELS, ["two words"] * len(odd)], algorithm=algorithm)
    native = open_model(tagger.model.source)
    for tokens in (["to", "fish", "Zorvia"], odd):
        assert tagger.predict_one(tokens) == [tagger.labels[int(i)] for i in native.tag(window_features(tokens))]
        expected = [[native.marginal(str(i), t) for i in range(len(tagger.labels))] for t in range(len(tokens))]
        np.testing.assert_allclose(tagger.marginals([tokens])[0], expected, atol=1e-4)


def test_crfsuite_uses_extra_columns():
    sentences = [Tokens(["fish"], [["n"]]), Tokens(["fish"], [["v"]])]
    tagger = trained("crfsuite", sentences * 5, [["NOUN"], ["VERB"]] * 5, columns=1)
    assert tagger.predict_many(sentences) == [["NOUN"], ["VERB"]]


def test_crfsuite_leaves_no_temporary_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    taggers = [trained("crfsuite") for _ in range(20)]
    assert all(tagger.predict_one(TOKENS[2]) == LABELS[2] for tagger in taggers)
    assert not list(tmp_path.iterdir())


def test_crfsuite_refuses_options_that_it_would_ignore():
    with pytest.raises(StreamtagError, match="lbfgs algorithm alone"):
        make_tagger("crfsuite", algorithm="pa", c1=0.5)


@pytest.mark.parametrize("name", ["sinhala-ner", "sinhala-pos"])
def test_the_hmm_beats_unigram(corpora, name):
    train, dev = (read_corpus(corpora / "splits" / name / f"{part}.conll") for part in ("train", "dev"))
    hmm, unigram = (trained(learner, train.tokens, train.labels) for learner in ("hmm", "unigram"))
    scores = [score(dev.labels, tagger.predict_many(dev.tokens)).headline for tagger in (hmm, unigram)]
    assert scores[0] > scores[1] + 0.02
