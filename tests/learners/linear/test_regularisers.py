"""Feature dropout, the cost of a missed span, and averaging across updates."""

import numpy as np
import pytest

from pipeline import load, make_tagger
from pipeline.compiled.lanes import aligned_zeros
from pipeline.corpus import read_corpus
from pipeline.corpus.catalogue import SAMPLE
from pipeline.learners.linear import averaging
from pipeline.learners.linear.dropout import RARE_DROPOUT, TELLING_TOKENS_LATER, chances_to_keep
from pipeline.learners.linear.epoch import Parameters, Settings, run_epoch
from pipeline.learners.linear.gradient import buffers_for
from pipeline.learners.linear.problem import build_problem
from pipeline.model import Gold
from pipeline.model.labels import LabelSet
from pipeline.model.states import States
from pipeline.model.sums import Features


def one_token_problem(n_features, **costs):
    starts, labels = np.array([0, 1]), LabelSet().extended([["B-X", "O"]])
    states = States(labels, mark_ends=False)
    gold = Gold(states.gold(labels.encode([["B-X"]], starts), starts), states.agrees, states)
    features = Features.of_rows(np.arange(1, n_features + 1, dtype=np.int32)[None])
    return build_problem(starts, gold, features, np.zeros((1, len(states), 0), np.int32), None, **costs), states


def moved_rows(problem, n_features, dropout, seed):
    weights, usage = aligned_zeros(n_features + 1, 8), np.zeros(n_features + 1, np.float32)
    chances = chances_to_keep(problem.features, usage, dropout)
    parameters = Parameters(weights, usage, np.zeros(1, bool), chances, problem.sharing)
    run_epoch(np.array([0]), problem, parameters, Settings(0.4, 1, 0.5, seed=seed), buffers_for(problem), np.zeros(1))
    return weights[1:].any(axis=1)


def test_dropout_hides_its_share_of_features_afresh():
    problem, _ = one_token_problem(4000, margin=0.0)
    assert moved_rows(problem, 4000, 0.0, 0).all()
    is_kept, is_kept_again = (moved_rows(problem, 4000, 0.2, seed) for seed in (12345, 67890))
    assert is_kept.mean() == pytest.approx(0.8, abs=0.03)
    assert (is_kept & is_kept_again).mean() == pytest.approx(0.64, abs=0.03)


def test_a_feature_is_hidden_more_the_rarer_it_is_in_this_batch_and_in_earlier_ones():
    rows = np.array([1, 2, 2, 3, *[4] * TELLING_TOKENS_LATER], np.int32)[:, None]
    usage = np.array([0, 0, 0, 3, 0], np.float32)
    chances = chances_to_keep(Features.of_rows(rows), usage, 0.2)[1:] / 255
    assert chances == pytest.approx(0.8 * (1 - RARE_DROPOUT / np.array([1, 2, 4, TELLING_TOKENS_LATER])), abs=0.01)


def test_only_a_missed_span_needs_the_wider_margin():
    problem, states = one_token_problem(1, margin=2.0, miss_cost=1.5)
    begin, outside = states.ids["B-X"], states.ids["O"]
    assert problem.margins[begin, outside] == 3
    assert problem.margins[outside, begin] == 2
    assert problem.margins[outside, outside] == 0


def streamed(tagger, first, stop):
    corpus = read_corpus(SAMPLE)
    for start in range(first, stop, 40):
        tagger.learn_many(corpus.tokens[start : start + 40], corpus.labels[start : start + 40])
    return tagger


def test_training_goes_on_from_the_weights_that_it_would_have_had_without_averaging(monkeypatch):
    options = {"replay": 0, "epochs": 1, "feature_dropout": 0}
    averaged = streamed(make_tagger("crf", **options), 0, 240).model
    monkeypatch.setattr(averaging, "LEAST_USAGE", np.inf)
    plain = streamed(make_tagger("crf", **options), 0, 240).model
    keys = averaged.offsets.index.keys
    offsets = averaged.offsets.fetch(keys).weights[1:]
    assert np.abs(offsets).max() > 0.02
    assert averaged.weights(keys) + offsets == pytest.approx(plain.weights(keys), abs=1e-3)


def test_a_saved_model_goes_on_averaging_exactly_and_an_export_holds_only_the_average(tmp_path):
    tagger = streamed(make_tagger("crf"), 0, 200)
    tagger.save(tmp_path / "model")
    assert tagger.model.offsets
    assert not any("offsets" in name for name in tagger.state(for_tagging=True))
    again = streamed(load(tmp_path / "model"), 200, 240)
    keys = streamed(tagger, 200, 240).model.table.index.keys
    assert np.array_equal(again.model.weights(keys), tagger.model.weights(keys))
