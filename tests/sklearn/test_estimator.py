import copy
import math
import pickle
import random
from itertools import product

import numpy as np
import pycrfsuite
import pytest
import sklearn_crfsuite
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn_crfsuite import metrics

from pipeline.corpus.schemes import in_scheme
from pipeline.errors import StreamtagError
from pipeline.sklearn import CRF

TUTORIAL = {"algorithm": "lbfgs", "c1": 0.1, "c2": 0.1, "max_iterations": 100, "all_possible_transitions": True}
FITTED = ("classes_", "state_features_", "transition_features_", "attributes_", "num_attributes_", "size_")


def example(text):
    pairs = [token.split("/") for token in text.split()]
    return [[{"bias": 1.0, "word": word, "end": word[-2:]} for word, _ in pairs]], [[tag for _, tag in pairs]]


A, B, C = map(example, ("visit/O Zorvia/B-LOC", "Quibco/B-ORG hired/O", "take/O flurbex/B-DRUG"))


@pytest.fixture(scope="module")
def crf(train):
    return CRF(**TUTORIAL).fit(*train)


@pytest.fixture(scope="module")
def original(train):
    return sklearn_crfsuite.CRF(**TUTORIAL).fit(*train)


def test_every_public_name_of_the_original_is_there(crf, original):
    assert {name for name in dir(original) if name[0] != "_"} - set(dir(crf)) == {"modelfile"}
    assert crf.classes_ == original.classes_ == crf.tagger_.labels()
    assert set(crf.attributes_) == {name for name, _ in crf.state_features_}
    assert crf.num_attributes_ == len(crf.attributes_)
    assert crf.tagger_.info().transitions == crf.transition_features_
    assert 0 < crf.size_ < len(pickle.dumps(crf))


@pytest.mark.parametrize("lengths", [[], [0], [2, 2], [0, 1, 5]])
def test_answers_have_the_originals_shapes_and_ignore_their_neighbours(crf, original, test, lengths):
    sentences = [max(test[0], key=len)[:n] for n in lengths]
    for method in ("predict", "predict_marginals"):
        ours, theirs = (getattr(model, method)(sentences) for model in (crf, original))
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        assert ours.tolist() == list(map(getattr(crf, f"{method}_single"), sentences))


def test_paths_and_marginals_follow_from_the_published_weights(crf, test):
    items = max(test[0], key=len)[:3]
    attributes, chances = pycrfsuite.ItemSequence(items).items(), {}
    for path in product(crf.classes_, repeat=3):
        total = sum(crf.transition_features_.get(path[t : t + 2], 0) for t in range(2))
        for label, own in zip(path, attributes, strict=True):
            total += sum(value * crf.state_features_.get((name, label), 0) for name, value in own.items())
        chances[path] = math.exp(total)
    whole, best = sum(chances.values()), max(chances, key=chances.get)
    assert crf.predict_single(items) == crf.tagger_.tag(pycrfsuite.ItemSequence(items)) == list(best)
    assert crf.tagger_.probability(best) == pytest.approx(chances[best] / whole, abs=1e-4)
    for t, label in product(range(3), crf.classes_):
        expected = sum(chance for path, chance in chances.items() if path[t] == label) / whole
        assert crf.predict_marginals_single(items)[t][label] == pytest.approx(expected, abs=1e-4)
        assert crf.tagger_.marginal(label, t) == pytest.approx(expected, abs=1e-4)


def test_marginals_of_a_long_sentence_with_huge_scores_sum_to_one(crf):
    marginals = crf.predict_marginals_single([{"word": {"port": 1000.0, "the": t % 3 * 1e3}} for t in range(5000)])
    assert [sum(token.values()) for token in marginals] == pytest.approx([1] * 5000)


@pytest.mark.parametrize("scheme", ["IOB2", "IOB1", "BIOES"])
def test_labels_come_back_as_given(train, test, scheme):
    labels, gold = ([in_scheme(tags, scheme) for tags in part[1]] for part in (train, test))
    ours, theirs = (kind(**TUTORIAL).fit(train[0], labels) for kind in (CRF, sklearn_crfsuite.CRF))
    assert ours.classes_ == theirs.classes_
    assert ours.score(test[0], gold) == metrics.flat_accuracy_score(gold, ours.predict(test[0]))
    assert ours.score(test[0], gold) > theirs.score(test[0], gold) - 0.03


@pytest.mark.parametrize("scale", [2019.0, 1.7e18, -1e29])
def test_unscaled_real_features_do_no_harm(crf, train, test, scale):
    rng = random.Random(0)
    seen, unseen = (
        [[item | {"year": scale * rng.uniform(0.99, 1)} for item in items] for items in part[0]]
        for part in (train, test)
    )
    dated = CRF(**TUTORIAL).fit(seen[:60], train[1][:60]).partial_fit(seen[60:], train[1][60:])
    assert dated.score(unseen, test[1]) > crf.score(*test) - 0.05


@pytest.mark.parametrize("scale", [1, 1e6])
def test_labels_are_learnt_from_vectors_alone(scale):
    vectors = np.random.default_rng(0).normal(size=(200, 3, 20))
    labels = np.where(vectors[..., 0] > vectors[..., 1], "above", "below")
    sentences = [[{"v": (scale * vector).tolist()} for vector in tokens] for tokens in vectors]
    assert CRF().fit(sentences[:150], labels[:150]).score(sentences[150:], labels[150:]) > 0.93


def test_dev_data_is_scored_and_changes_nothing(crf, train, test):
    watched = CRF(**TUTORIAL).fit(*train, X_dev=test[0], y_dev=test[1])
    last, predicted = watched.training_log_.last_iteration, crf.predict(test[0])
    assert watched.state_features_ == crf.state_features_
    assert last["item_accuracy_float"] == crf.score(*test)
    assert last["instance_accuracy_float"] == metrics.sequence_accuracy_score(test[1], predicted)
    assert last["avg_f1"] == pytest.approx(metrics.flat_f1_score(test[1], predicted, average="macro"))


def test_repr_clone_grid_search_and_pipeline(crf, train, test):
    assert repr(CRF(c1=0.5)) == "CRF(c1=0.5)"
    assert "c1" in crf._repr_html_()
    assert clone(crf).get_params() == crf.get_params()
    assert clone(crf).classes_ is None
    for scoring in (None, make_scorer(metrics.flat_f1_score, average="weighted")):
        search = GridSearchCV(CRF(), {"c1": np.array([1e6, 0.1])}, cv=2, scoring=scoring, error_score="raise")
        assert search.fit(*train).best_params_ == {"c1": 0.1}
    assert make_pipeline(FunctionTransformer(), clone(crf)).fit(*train).score(*test) == crf.score(*test)


def test_generators_are_read_once_and_fit_starts_afresh(crf, train):
    again = CRF(**TUTORIAL).fit(*A).fit(map(iter, train[0]), map(iter, train[1]))
    assert again.state_features_ == crf.state_features_ == clone(crf).partial_fit(*train).state_features_


def test_untrained():
    assert [getattr(CRF(), name) for name in (*FITTED, "tagger_", "training_log_")] == [None] * 8
    with pytest.raises(NotFittedError):
        CRF().predict(A[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], []), "no labelled tokens"),
        (([[]], [[]]), "no labelled tokens"),
        ((A[0], []), "1 sentences but 0"),
        ((A[0], [["O"]]), "sentence 1 has 2 tokens"),
        ((A[0], ["OO"]), "sentence 1 has 2 tokens"),
        ((A[0], [[0, 1]]), "a label must be text"),
        ((A[0][0], A[1][0]), "a sentence must be a list"),
        (([["visit", "Zorvia"]], A[1]), "for each token"),
        ((*C, A[0]), "both X_dev and y_dev"),
        ((*C, [[{"v": None}]], [["O"]]), "'v' must be"),
    ],
)
def test_bad_input_is_refused_and_costs_nothing(arguments, message):
    crf = CRF().fit(*A)
    before = pickle.dumps(crf)
    for learn in (crf.fit,) if "no labelled" in message else (crf.fit, crf.partial_fit):
        with pytest.raises(StreamtagError, match=message):
            learn(*arguments)
    assert pickle.dumps(crf) == before


def test_tokens_without_features_and_unknown_labels():
    assert CRF().fit([[{}, []]], [["a", "b"]]).predict_single([{}, {"new": 1}]) == ["a", "b"]
    crf = CRF().fit([*A[0], *B[0], *C[0]], [*A[1], [None, "O"], [None, None]])
    assert crf.classes_ == ["O", "B-LOC"]
    assert "word:hired" in crf.attributes_
    assert not {"word:Quibco", "word:take"} & set(crf.attributes_)


@pytest.mark.parametrize("arguments", [{}, TUTORIAL])
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda crf: pickle.loads(pickle.dumps(crf))])
def test_a_copy_goes_on_learning_new_labels_exactly_as_the_original(arguments, duplicate):
    straight, resumed = CRF(**arguments).partial_fit(*A), CRF(**arguments).partial_fit(*A)
    for batch in (B, ([], []), C):
        assert straight.state_features_  # read between updates, which must leave nothing stale
        straight, resumed = straight.partial_fit(*batch), duplicate(resumed).partial_fit(*batch)
    assert resumed.state_features_ == straight.state_features_
    assert resumed.predict(A[0] + B[0] + C[0]).tolist() == A[1] + B[1] + C[1]


def test_a_long_diet_of_other_sentences_erases_nothing():
    crf = CRF()
    for batch in [A] * 50 + [C] * 500:
        crf.partial_fit(*batch)
    assert crf.predict(A[0] + C[0]).tolist() == A[1] + C[1]


def test_a_correction_replaces_the_remembered_labels():
    crf, corrected = CRF().fit(*A), [["O", "B-PER"]]
    for batch in [(A[0], corrected)] * 3 + [C] * 10:
        crf.partial_fit(*batch)
    assert crf.predict(A[0]).tolist() == corrected


def test_rehearsal_is_what_keeps_an_old_task(invented, train, test):
    other = {"O": "the a port lake anu", "DRUG": "flurbex quibol zorvia"}
    kept, bare = CRF().fit(*train), CRF(memory=0).fit(*train)
    before = kept.score(*test)
    for crf, seed in product((kept, bare), range(8)):
        crf.partial_fit(*invented(10, seed, other))
    assert kept.score(*test) > max(bare.score(*test) + 0.05, before - 0.2)


def test_a_pickle_after_fit_holds_no_sentences_and_can_still_learn(crf):
    assert len(pickle.dumps(crf)) < crf.size_ + 4000
    resumed = pickle.loads(pickle.dumps(CRF().fit(*A))).partial_fit(*B)
    assert resumed.predict(A[0] + B[0]).tolist() == A[1] + B[1]


@pytest.mark.parametrize("label", ["DRUG", "B-PER"])
@pytest.mark.parametrize("scale", [2019.0, -1e29])
def test_one_sentence_does_not_undo_a_pickle_through_a_large_value(invented, test, scale, label):
    def sized(sentences):
        return [[item | {"size": scale * item["length"]} for item in items] for items in sentences]

    sentences, labels = invented(400)
    crf = pickle.loads(pickle.dumps(CRF().fit(sized(sentences), labels)))
    before = crf.score(sized(test[0]), test[1])
    crf.partial_fit(sized([[{"word": "take", "length": 2}, {"word": "flurbex", "length": 3.5}]]), [["O", label]])
    assert crf.score(sized(test[0]), test[1]) > before - 0.02


def test_forget_leaves_only_the_weights(train, test):
    crf = CRF().partial_fit(*train)
    shipped = copy.deepcopy(crf)
    shipped.tagger_.set([{"word": "a secret"}])
    content = pickle.dumps(shipped.forget())
    assert len(content) < shipped.size_ + 4000 < len(pickle.dumps(crf))
    assert b"secret" not in content
    assert pickle.loads(content).predict(test[0]).tolist() == crf.predict(test[0]).tolist()


def test_a_stream_of_new_words_stays_within_its_caps():
    crf, sizes = CRF(memory=100, max_megabytes=0.03), []
    for step in range(40):
        sentences = [[{"word": f"{step}-{i}", "first": True}, {"word": "."}] for i in range(50)]
        sizes.append(len(pickle.dumps(crf.partial_fit(sentences, [["X", "END"]] * 50))))
    assert max(sizes[20:]) < 1.1 * max(sizes[:20])
    assert crf.state_features_["word:.", "END"] > 0


def test_a_pickle_of_a_later_format_is_refused(crf, monkeypatch):
    content = pickle.dumps(crf)
    monkeypatch.setattr("pipeline.sklearn.model.FORMAT_VERSION", 0)
    with pytest.raises(StreamtagError, match="upgrade"):
        pickle.loads(content)


def test_an_interrupted_update_leaves_a_model_that_works(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    crf = CRF().fit(*A)
    assert crf.predict(A[0]).tolist() == A[1]
    monkeypatch.setattr("pipeline.sklearn.log.Recorder.add", interrupt)
    with pytest.raises(KeyboardInterrupt):
        crf.partial_fit([[{"word": str(i)}] for i in range(40)], [[f"T{i}"] for i in range(40)])
    assert crf.predict(A[0]).tolist() == copy.deepcopy(crf).predict(A[0]).tolist() == A[1]


def test_marginals_of_an_overfitted_model_are_softened():
    rng = np.random.default_rng(0)
    sentences = [[[f"f{i}" for i in token] for token in tokens] for tokens in rng.integers(1500, size=(400, 8, 6))]
    labels = rng.choice(["a", "b"], (400, 8))  # nothing predicts them, so the best chance is a half

    def log_loss(crf):
        marginals = crf.fit(sentences[:300], labels[:300].tolist()).predict_marginals(sentences[300:]).ravel()
        return -np.mean([math.log(chances[label]) for chances, label in zip(marginals, labels[300:].flat, strict=True)])

    assert log_loss(CRF(**TUTORIAL)) < 0.9 * log_loss(sklearn_crfsuite.CRF(**TUTORIAL))


def test_marginals_allow_for_new_documents():
    """A name has one label throughout its document, and perhaps another in the next."""
    rng = np.random.default_rng(0)
    names = np.repeat(np.arange(32), 10)[:, None] * 10 + rng.integers(10, size=(320, 6))
    sentences = [[[f"name{name % 150}"] for name in own] for own in names]
    labels = rng.choice(["a", "b"], 320)[names].tolist()
    shuffled = rng.permutation(320)

    def sureness(order):
        crf = CRF(**TUTORIAL).fit([sentences[i] for i in order], [labels[i] for i in order])
        return np.mean([max(token.values()) for token in crf.predict_marginals(sentences).ravel()])

    assert sureness(range(320)) < sureness(shuffled) - 0.03
