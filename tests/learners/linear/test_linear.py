"""The linear taggers: their training kernel, their options, and the ways in which other taggers fail users."""

import copy
import multiprocessing
import random
import subprocess
import sys

import numpy as np
import pytest

from pipeline import CRFTagger, StreamtagError, load, make_tagger
from pipeline.compiled.lanes import aligned_zeros
from pipeline.corpus import Tokens, read_corpus
from pipeline.corpus.schemes import spans_of
from pipeline.lattice import Lattice
from pipeline.learners.linear import featuriser, learner
from pipeline.learners.linear.gradient import Loss, add_gradients, buffers_for
from pipeline.learners.linear.learner import LinearLearner
from pipeline.learners.linear.problem import build_problem
from pipeline.model import Gold
from pipeline.model.labels import LabelSet
from pipeline.model.states import States
from pipeline.model.sums import Features
from pipeline.scoring import score

A = (["visit", "Zorvia"], ["O", "B-LOC"])
B = (["Quibco", "hired"], ["B-ORG", "O"])
C = (["take", "flurbex"], ["O", "B-DRUG"])


def taught(*examples, name="crf", **options):
    tagger = make_tagger(name, **options)
    for example in examples:
        tagger.learn_one(*example)
    return tagger


@pytest.mark.parametrize("labelling", [["B-X", "I-X", "O", "B-X"], ["B-X", None, "O", None]])
@pytest.mark.parametrize(("n_contexts", "per_word"), [(1, False), (6, True)])
def test_the_kernels_loss_is_the_lattices_and_its_gradient_matches_finite_differences(labelling, n_contexts, per_word):
    rng, starts = np.random.default_rng(0), np.array([0, 4])
    labels = LabelSet().extended([labelling])
    states = States(labels, mark_ends=True)
    gold = states.gold(labels.encode([labelling], starts), starts)
    rows, chain, words = (rng.integers(1, 12, size, np.int32) for size in ((4, 3), (n_contexts, 5, 2), (4, 5)))
    values = rng.normal(size=(4, 3)).astype(np.float32)
    features = Features(np.arange(0, 13, 3), rows.ravel(), values.ravel())
    problem = build_problem(
        starts, Gold(gold, states.agrees, states), features, chain, words if per_word else None, margin=1.5
    )
    weights, gradient, losses = aligned_zeros(12, 8), aligned_zeros(12, 8), np.zeros(1)
    weights[:, :5] = rng.normal(size=(12, 5))

    def loss():
        emissions = (weights[rows, :5] * values[..., None]).sum(axis=1) + 1.5 * (states.agrees[gold] < 0)
        states.restrict_ends(emissions, starts)
        transitions = weights[chain, :5].sum(axis=2) + per_word * weights[words, :5][:, None] + states.follows
        return Lattice(emissions, transitions).loss(gold, states.agrees).log_partitions[0]

    add_gradients(np.array([0]), problem, weights, Loss(), buffers_for(problem), gradient, losses)
    assert losses[0] == pytest.approx(loss(), rel=1e-4)
    for index in np.ndindex(12, 5):
        weights[index] += 0.01
        above = loss()
        weights[index] -= 0.02
        assert gradient[index] == pytest.approx((above - loss()) / 0.02, abs=3e-3)
        weights[index] += 0.01


@pytest.mark.parametrize("options", [{}, {"solver": "lbfgs"}, {"order": 2}, {"word_transitions": True}])
def test_learning_goes_on_after_a_reload_with_new_labels(options, tmp_path):
    taught(A, **options).save(tmp_path / "model")
    tagger = load(tmp_path / "model")
    tagger.learn_one(*B)
    assert tagger.predict_many([A[0], B[0]]) == [A[1], B[1]]


def test_ninety_new_labels_leave_old_weights_and_optimiser_state():
    tagger = taught((["alpha"], ["OLD"]), (["beta"], ["OLDER"]), replay=0)
    before = copy.deepcopy(tagger.model.table)
    words = [chr(0x4E00 + i) for i in range(90)]
    tagger.learn_many([[word] for word in words], [[f"T{i}"] for i in range(90)])
    assert tagger.predict_many([[word] for word in words]) == [[f"T{i}"] for i in range(90)]
    rows = tagger.model.table.index.find(before.index.keys)
    untouched = tagger.model.table.usage[rows] == before.usage[1:]
    assert untouched.sum() > 10
    assert (tagger.model.table.usage[rows] >= before.usage[1:]).all()
    np.testing.assert_array_equal(tagger.model.table.weights[rows, :2][untouched], before.weights[1:, :2][untouched])


def test_an_old_label_survives_a_long_run_of_another():
    assert taught(*[A] * 50, *[C] * 500).predict_many([A[0], C[0]]) == [A[1], C[1]]


def test_a_new_process_between_updates_changes_no_weight(tmp_path):
    taught(A).save(tmp_path / "model")
    script = f"import sys, pipeline; t = pipeline.load(sys.argv[1]); t.learn_one(*{B}); t.save(sys.argv[1])"
    subprocess.run([sys.executable, "-c", script, tmp_path / "model"], check=True)
    resumed = load(tmp_path / "model")
    resumed.learn_one(*C)
    np.testing.assert_equal(resumed.model.table.state(), taught(A, B, C).model.table.state())


def test_a_spawned_worker_tags_alike():
    tagger = taught(A, B)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(tagger.predict_many, ([A[0], B[0]],)) == [A[1], B[1]]


def test_a_stream_of_ever_new_words_stays_under_the_caps_and_keeps_learning():
    tagger, rng = taught(A, max_megabytes=0.5, memory=500), random.Random(0)
    for _ in range(30):
        names = ["".join(rng.choices("abcdefghij", k=8)) for _ in range(100)]
        tagger.learn_many((["see", name] for name in names), (["O", "B-PER"] for _ in names))
        assert tagger.model.table.weights.nbytes <= 2**19
        assert tagger.trainer.rehearsal.n_tokens <= 500
    tagger.learn_one(*C)
    assert tagger.predict_many([A[0], C[0], ["see", names[0]]]) == [A[1], C[1], ["O", "B-PER"]]


@pytest.mark.parametrize("name", ["crf", "maxent", "perceptron"])
def test_an_unknown_label_is_not_learnt_as_outside(name):
    tagger = taught(A, *[(A[0], ["O", None]), (["to", "Zorvia"], ["O", None])] * 20, name=name, replay=0)
    assert tagger.predict_one(A[0]) == A[1]
    before = tagger.model.table.weights.copy()
    tagger.learn_one(A[0], [None, None])
    np.testing.assert_array_equal(tagger.model.table.weights, before)


def test_a_corrected_or_forgotten_sentence_is_not_rehearsed():
    tagger = taught(A, B, (A[0], ["O", "B-ORG"]), C)
    assert tagger.predict_one(A[0]) == ["O", "B-ORG"]
    tagger.forget([A[0]])
    assert (len(tagger.trainer.rehearsal), tagger.has_learnt([A[0], B[0]])) == (2, [False, True])


def test_span_confidence_is_the_sum_over_paths_with_that_span():
    tokens = ["Zorvia", "Quibco", "Port", "Zorvia"]
    tagger = taught(A, B, (["Port", "Zorvia"], ["B-LOC", "I-LOC"]), rate=0.1)
    (prediction,), paths = tagger.predict_with_confidence([tokens]), tagger.predict_nbest(tokens, 10_000)
    assert prediction.probability == pytest.approx(paths[0][1], rel=1e-3)
    assert prediction.spans
    for span, confidence in prediction.spans:
        assert confidence == pytest.approx(sum(p for labels, p in paths if span in spans_of(labels)), abs=1e-4)


def test_threads_and_blocks_change_no_tag(monkeypatch):
    tagger, rng = taught(A, B, C), random.Random(0)
    sentences = [rng.choices(A[0] + B[0] + C[0], k=rng.randrange(9)) for _ in range(200)]
    expected = tagger.predict_many(sentences)
    monkeypatch.setattr("pipeline.model.blocks.BLOCK_TOKENS", 50)
    assert tagger.predict_many(sentences, threads=2) == expected


def test_second_order_learns_what_first_order_cannot():
    tokens, labels = ["x"] * 24, ["A", "A", "B", "B"] * 6
    for order in (1, 2):
        tagger = CRFTagger(order=order)
        tagger.learn_many([tokens] * 30, [labels] * 30)
        assert (tagger.predict_one(tokens) == labels) == (order == 2)


def test_word_transitions_learn_a_word_that_flips_the_label():
    def labelled(tokens):
        return ["AB"[tokens[: i + 1].count("flip") % 2] for i in range(len(tokens))]

    rng = random.Random(0)
    sentences = [rng.choices(["flip", "stay"], k=12) for _ in range(220)]
    for joined in (False, True):
        tagger = CRFTagger(word_transitions=joined, margin=0)
        tagger.learn_many(sentences[20:], map(labelled, sentences[20:]))
        assert (tagger.predict_many(sentences[:20]) == list(map(labelled, sentences[:20]))) == joined


def test_lbfgs_descends_and_a_heavier_penalty_keeps_weights_smaller():
    light, heavy = (taught(A, solver="lbfgs", l2=l2) for l2 in (0.1, 100))
    losses = light.history[0]["losses"]
    assert losses == sorted(losses, reverse=True) != losses[:1]
    assert np.square(heavy.model.table.weights).sum() < np.square(light.model.table.weights).sum() / 2


def test_an_extra_column_is_a_feature_and_is_then_required(tmp_path):
    tagger = CRFTagger(columns=1)
    tagger.learn_many([Tokens(["a"], [["NNP"]]), Tokens(["a"], [["DT"]])] * 10, [["B-X"], ["O"]] * 10)
    tagger.save(tmp_path / "model")
    assert load(tmp_path / "model").predict_many([Tokens(["b"], [[pos]]) for pos in ("NNP", "DT")]) == [["B-X"], ["O"]]
    with pytest.raises(StreamtagError, match="extra column"):
        tagger.predict_one(["a"])


def test_lexicon_files_are_read_once_and_kept_in_the_model(tmp_path):
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefgh", k=5)) for _ in range(120)]
    (tmp_path / "places.txt").write_text("".join(f"Port {word}\r\n" for word in words[::2]), "utf-16")
    (tmp_path / "tags.txt").write_text(f"{words[118]}\tO\n", "utf-8-sig")
    tagger = make_tagger("crf", gazetteers={"places": tmp_path / "places.txt"}, allowed_tags=tmp_path / "tags.txt")
    sentences, labels = [["port", word] for word in words], [["B-LOC", "I-LOC"], ["O", "O"]] * 60
    tagger.learn_many(sentences[:100], labels[:100])
    tagger.save(tmp_path / "model")
    (tmp_path / "places.txt").unlink()
    predicted = load(tmp_path / "model").predict_many(sentences[100:])
    assert predicted[:18] == labels[:18]
    assert predicted[18][1] == "O"


def test_the_strongest_features_are_named():
    features = dict(taught(A, B).strongest_features(40)["B-LOC"])
    assert features["form[-1]=visit"] > 0
    assert "spelling=Zorvia" in features


@pytest.mark.parametrize(
    ("sentences", "labels", "message"),
    [
        (["visit Zorvia"], [["O", "B-LOC"]], "list of tokens"),
        ([["a", "b"]], [["O"]], "sentence 1 has 2 tokens"),
        ([["a"]], ["O"], "list of as many labels"),
        ([["a"]], [], "1 sentences but 0"),
        ([[{"word": "a"}]], [["O"]], "token must be text"),
        ([["a"]], [[3]], "label must be text"),
        ([["a"] * 5001], [[f"T{i}" for i in range(5001)]], "swapped"),
    ],
)
def test_bad_input_is_named(sentences, labels, message):
    with pytest.raises(StreamtagError, match=message):
        CRFTagger().learn_many(sentences, labels)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("crff", {}, "did you mean 'crf'"),
        ("crf", {"epoch": 3}, "did you mean 'epochs'"),
        ("crf", {"epochs": "many"}, "epochs: .*integer"),
        ("crf", {"rate": 0}, "rate"),
        ("crf", {"order": 3}, "order"),
    ],
)
def test_bad_options_are_named(name, options, message):
    with pytest.raises(StreamtagError, match=message):
        make_tagger(name, **options)


def test_a_very_large_batch_is_learnt_in_bounded_parts(monkeypatch):
    monkeypatch.setattr("pipeline.training.trainer.MAX_PART_TOKENS", 20)
    tagger, sizes, train = CRFTagger(), [], LinearLearner.train
    monkeypatch.setattr(LinearLearner, "train", lambda *given: sizes.append(given[2].n_new) or train(*given))
    tagger.learn_many(*zip(*[A] * 20, *[B] * 19, C, strict=True))
    assert (sizes, tagger.n_updates, tagger.sentences_seen) == ([10] * 4, 1, 40)
    assert tagger.predict_many([A[0], B[0], C[0]]) == [A[1], B[1], C[1]]


def test_a_model_keeps_its_templates_and_temperature_when_the_defaults_change(tmp_path, monkeypatch):
    taught(A).save(tmp_path / "model")
    expected = taught(A, B).predict_proba_one(B[0])
    monkeypatch.setitem(featuriser.TEMPLATES, "words", ["shape"])
    monkeypatch.setattr(learner, "SPAN_STRETCH", 9.0)
    tagger = load(tmp_path / "model")
    tagger.learn_one(*B)
    assert tagger.predict_proba_one(B[0]) == expected != taught(A, B).predict_proba_one(B[0])


def test_a_batch_with_more_features_than_the_cap_still_beats_the_commonest_tag(corpora):
    train, dev = (read_corpus(corpora / "splits" / "english-pos" / f"{part}.conll") for part in ("train", "dev"))
    capped, unigram = make_tagger("crf", max_megabytes=1), make_tagger("unigram")
    for tagger in capped, unigram:
        tagger.learn_many(train.tokens[:1500], train.labels[:1500])
    own, baseline = (score(dev.labels, tagger.predict_many(dev.tokens)).headline for tagger in (capped, unigram))
    assert capped.model.table.weights.nbytes <= 2**20
    assert own > baseline + 0.08
