"""What every learner must do."""

import copy
import gc
import pickle
import random
import unicodedata

import numpy as np
import pandas as pd
import pytest
from river import checks, compose

from pipeline import StreamtagError, load, make_tagger
from pipeline.learners import LEARNERS, tagger_class
from pipeline.model.file import write_state

A = (["visit", "Zorvia"], ["O", "B-LOC"])
B = (["Quibco", "hired"], ["B-ORG", "O"])
C = (["take", "flurbex"], ["O", "B-DRUG"])
PORT = (["see", "Port", "Zorvia", "today"], ["O", "B-LOC", "I-LOC", "O"])
PROBES = [["Port", "Quibco"], ["new", "ශ්‍රී", "ලංකා", "Zorvia", "hired"], ["flurbex"], A[0], PORT[0]]


def teach(tagger, *examples, times=20):
    tagger.learn_many([tokens for tokens, _ in examples] * times, [tags for _, tags in examples] * times)
    return tagger


def is_legal(labels):
    return all(not b.startswith("I-") or a[2:] == b[2:] for a, b in zip(["O", *labels], labels, strict=False))


def assert_same(first, second):
    assert first.predict_many(PROBES) == second.predict_many(PROBES)
    for ours, theirs in zip(first.marginals(PROBES), second.marginals(PROBES), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.fixture(scope="module", params=LEARNERS)
def make(request):
    """Build the learner with its defaults, but for a tiny encoder in place of a pretrained one."""
    options = request.getfixturevalue("tiny_encoder_options") if request.param == "transformer-crf" else {}
    return lambda **more: make_tagger(request.param, **options, **more)


@pytest.fixture(scope="module")
def trained(make):
    return teach(make(), A, B, PORT)


def test_it_learns(trained):
    assert trained.predict_many([A[0], B[0]]) == [A[1], B[1]]
    if trained.name != "unigram":  # which has one label for Zorvia, whatever stands before it
        assert trained.predict_one(PORT[0]) == PORT[1]
    assert type(trained) is tagger_class(trained.name)


def test_it_continues_with_new_labels_or_says_that_it_cannot(trained):
    tagger = copy.deepcopy(trained)
    if not tagger.online:
        with pytest.raises(StreamtagError, match="cannot continue"):
            teach(tagger, C)
        return
    teach(tagger, C)
    assert tagger.predict_one(C[0]) == C[1]
    assert tagger.labels[: len(trained.labels)] == trained.labels
    if tagger.name != "textbook-bilstm-crf":  # the baseline has no defence against forgetting
        assert tagger.predict_many([A[0], B[0]]) == [A[1], B[1]]


def test_saving_and_predicting_do_not_change_what_it_goes_on_to_learn(make, trained, tmp_path):
    trained.save(tmp_path / "model")
    reloaded, straight = load(tmp_path / "model"), teach(make(), A, B, PORT)
    pickled = pickle.loads(pickle.dumps(trained))
    copies = [reloaded, pickled]
    for tagger in copies:
        assert_same(tagger, trained)
    if trained.online:
        teach(straight, C, times=2)
        for tagger in copies:
            assert_same(teach(tagger, C, times=2), straight)


def test_an_export_tags_alike_and_holds_no_sentence(trained, tmp_path):
    trained.export(tmp_path / "copy")
    exported = load(tmp_path / "copy")
    assert_same(exported, trained)
    assert b'"visit", "Zorvia"' not in (tmp_path / "copy").read_bytes()
    with pytest.raises(StreamtagError, match="exported"):
        teach(exported, C)


def test_untrained_and_empty(make, tmp_path):
    tagger = make()
    tagger.learn_many([], [])
    tagger.learn_many([[]], [[]])
    tagger.learn_one(["a", "b"], [None, None])
    tagger.save(tmp_path / "model")
    assert load(tmp_path / "model").predict_many([["a", "b"], []]) == [["O", "O"], []]
    assert tagger.n_updates == 0


def test_company_does_not_change_a_sentences_tags(trained):
    sentences = [[], *PROBES, [], PORT[0] * 20]
    assert trained.predict_many(iter(sentences)) == [trained.predict_one(tokens) for tokens in sentences]
    for tokens, together in zip(sentences, trained.marginals(sentences), strict=True):
        np.testing.assert_allclose(together, trained.marginals([tokens])[0], atol=1e-4)


def test_it_never_emits_an_illegal_sequence(trained):
    rng = random.Random(0)
    words = [*A[0], *B[0], *PORT[0], "", " ", "a\0b", "\ud800", "😀"]
    sentences = [rng.choices(words, k=rng.randint(1, 8)) for _ in range(40)]
    for tokens, labels in zip(sentences, trained.predict_many(sentences), strict=True):
        assert len(labels) == len(tokens)
        assert is_legal(labels)


def test_probabilities_belong_to_the_labels_returned(trained):
    for tokens, prediction in zip(PROBES, trained.predict_with_confidence(PROBES), strict=True):
        marginals = trained.predict_proba_one(tokens)
        assert [sum(row.values()) for row in marginals] == pytest.approx([1] * len(tokens), abs=1e-4)
        assert prediction.labels == trained.predict_one(tokens)
        own = [row[label] for row, label in zip(marginals, prediction.labels, strict=True)]
        assert prediction.confidences == pytest.approx(own, abs=1e-4)


def test_n_best_is_distinct_sorted_and_led_by_the_best_path(trained):
    paths, chances = zip(*trained.predict_nbest(A[0], 4), strict=True)
    assert paths[0] == trained.predict_one(A[0])
    assert len(set(map(tuple, paths))) == 4
    assert list(chances) == sorted(chances, reverse=True)
    assert sum(chances) <= 1.001


def test_pins_are_kept_or_refused(trained):
    assert trained.predict_one(["Port", "Zorvia"], pinned=[None, "I-LOC"]) == ["B-LOC", "I-LOC"]
    with pytest.raises(StreamtagError, match="no legal labelling"):
        trained.predict_one(["Port", "Zorvia"], pinned=["O", "I-LOC"])
    with pytest.raises(StreamtagError, match="no such label"):
        trained.predict_one(["Port"], pinned=["B-NEW"])


def test_plain_tags_and_the_lexicon(make):
    tagger = make(allowed_tags={"fish": ["VERB"]}, forbidden_pairs=[("DET", "VERB")])
    teach(tagger, (["the", "fish", "swim"], ["DET", "NOUN", "VERB"]), (["the", "cat"], ["DET", "NOUN"]))
    assert tagger.predict_one(["the", "cat"]) == ["DET", "NOUN"]
    labels = tagger.predict_one(["the", "fish"])
    assert labels[1] == "VERB"
    assert labels[0] != "DET"


def test_it_knows_what_it_has_seen(trained):
    assert trained.unseen([["visit", "Paris"], []]) == [[False, True], []]
    assert trained.has_learnt([A[0], A[0][::-1]]) == [True, False]


def test_it_is_a_river_estimator(make):
    checks.check_estimator(make())


def test_it_ends_a_river_pipeline_and_takes_keywords(make):
    pipeline = compose.FuncTransformer(str.split) | make()
    pipeline.learn_one("visit Zorvia", A[1])
    by_keyword = make()
    by_keyword.learn_one(tokens=A[0], tags=A[1])
    assert pipeline.predict_one("see Zorvia") == by_keyword.predict_one(tokens=["see", "Zorvia"])
    assert by_keyword.n_updates == 1


def test_a_sentence_is_the_same_in_either_normal_form(make):
    composed = [unicodedata.normalize("NFC", "කොළඹ"), "today"]
    decomposed = [unicodedata.normalize("NFD", word) for word in composed]
    tagger = teach(make(), (decomposed, ["B-LOC", "O"]), times=1)
    assert composed != decomposed
    assert tagger.has_learnt([composed]) == [True]
    if tagger.online:
        tagger.learn_one(composed, ["B-ORG", "O"])
        assert all(example.labels[0] == "B-ORG" for example in tagger.trainer.rehearsal.examples)
    tagger.forget([decomposed])
    assert (tagger.has_learnt([composed]), tagger.trainer.rehearsal.examples) == ([False], [])


@pytest.mark.parametrize("sentence", [pd.DataFrame({"word": ["a", "b", "c"]}), {"a", "b", "c"}, np.array([["a"]] * 3)])
def test_a_table_is_not_a_sentence(trained, sentence):
    with pytest.raises(StreamtagError, match="must be a list of tokens"):
        trained.predict_one(sentence)
    with pytest.raises(StreamtagError, match="must be a list of tokens"):
        trained.clone().learn_one(sentence, ["O"] * 3)
    assert trained.predict_one(pd.Series(A[0], index=[7, 9])) == trained.predict_one(np.array(A[0])) == A[1]


def test_a_file_with_an_entry_of_the_wrong_type_or_shape_is_damaged(trained, tmp_path):
    state = trained.state(for_tagging=False)
    for name, value in state.items():
        is_array = isinstance(value, np.ndarray)
        wrong = [[[7]], value[None], value.astype(np.int16)] if is_array else [[[7]], "text"]
        if is_array and value.ndim and name not in ("words", "sentences"):
            wrong.append(value[1:])
        for damage in wrong[: 1 if ":" in name else None]:
            write_state(tmp_path / "model", state | {name: damage})
            with pytest.raises(StreamtagError, match=r"damaged|no learner|not the one"):
                load(tmp_path / "model")


def test_the_garbage_collector_is_left_alone(make, monkeypatch):
    for name in ("set_threshold", "freeze", "disable"):
        monkeypatch.delattr(gc, name)
    assert teach(make(), A, times=2).predict_one(A[0]) == A[1]
