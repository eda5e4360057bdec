"""One step of AdaGrad against numpy and the lattice, with and without settled tokens."""

import numpy as np
import pytest

from pipeline.compiled.lanes import aligned_zeros
from pipeline.lattice import Lattice
from pipeline.learners.linear.dropout import NO_DROPOUT
from pipeline.learners.linear.epoch import DAMPING, SETTLED, Parameters, Settings, run_epoch
from pipeline.learners.linear.gradient import buffers_for
from pipeline.learners.linear.problem import SHARED_BY_PLACE, SHARED_BY_TYPE, UNSHARED, build_problem
from pipeline.model import Gold
from pipeline.model.labels import LabelSet
from pipeline.model.states import States
from pipeline.model.sums import Features

LABELS = ["B-X", "I-X", "O", "B-Y", "O", "B-X", "I-X", "I-X"]
N, N_STATES, WIDTH, RATE, MARGIN = len(LABELS), 9, 16, 0.3, 1.5
STARTS = np.array([0, N])
STATES = States(LabelSet().extended([LABELS]), mark_ends=True)
GOLD = STATES.gold(LabelSet().extended([LABELS]).encode([LABELS], STARTS), STARTS)
# Token t has the one feature t, and the transitions from each state come after those.
PROBLEM = build_problem(
    STARTS,
    Gold(GOLD, STATES.agrees[:0], STATES),
    Features.of_rows(np.arange(N, dtype=np.int32)[:, None]),
    np.arange(N, N + N_STATES, dtype=np.int32).reshape(1, -1, 1),
    None,
    MARGIN,
)


def step(weights, is_settled, sharing=PROBLEM.sharing[:0]):
    """Take a step in place, with a seed that does not revisit settled tokens. Return the loss."""
    parameters = Parameters(weights, np.zeros(len(weights), np.float32), is_settled, NO_DROPOUT, sharing)
    losses = np.zeros(1)
    run_epoch(np.array([0]), PROBLEM, parameters, Settings(RATE, 1, 0.5, seed=0), buffers_for(PROBLEM), losses)
    return losses[0]


def random_weights(rng):
    weights = aligned_zeros(N + N_STATES, WIDTH)
    weights[:, :N_STATES] = rng.normal(size=(N + N_STATES, N_STATES))
    return weights


def loss_and_gradient(weights, is_settled):
    emissions = weights[:N, :N_STATES] + MARGIN * (STATES.agrees[GOLD] < 0)
    emissions[is_settled] += STATES.agrees[GOLD][is_settled]
    STATES.restrict_ends(emissions, STARTS)
    loss = Lattice(emissions, weights[N:, :N_STATES] + STATES.follows).loss(GOLD)
    return loss.log_partitions[0], np.vstack([loss.marginals, loss.pairs[0, 0]])


def adagrad_change(gradient, direction):
    return -RATE * direction / np.sqrt((gradient**2).sum(axis=1, keepdims=True) + DAMPING)


@pytest.mark.parametrize("seed", range(20))
def test_a_step_follows_the_gradient_of_the_whole_sentence_with_its_settled_labels_given(seed):
    rng = np.random.default_rng(seed)
    weights, is_settled = random_weights(rng), rng.random(N) < seed / 20
    loss, gradient = loss_and_gradient(weights, is_settled)
    expected = weights[:, :N_STATES] + adagrad_change(gradient, gradient)
    assert step(weights, is_settled) == pytest.approx(loss, abs=1e-4)
    assert weights[:, :N_STATES] == pytest.approx(expected, abs=1e-4)


def test_just_the_tokens_whose_label_is_all_but_certain_become_settled():
    weights, is_settled = random_weights(np.random.default_rng(0)), np.zeros(N, bool)
    weights[[2, 3], GOLD[[2, 3]]] += 20
    doubts = -loss_and_gradient(weights, is_settled)[1][np.arange(N), GOLD]
    step(weights, is_settled)
    assert is_settled.tolist() == (doubts < SETTLED).tolist()
    assert np.flatnonzero(is_settled).tolist() == [2, 3]


def test_sharing_is_the_same_as_weights_for_each_type_and_each_place():
    weights, is_settled = random_weights(np.random.default_rng(0)), np.zeros(N, bool)
    gradient = loss_and_gradient(weights, is_settled)[1][:N]
    in_span = np.array([state != "O" for state in STATES])
    has_type = np.array([[state.endswith(type) for type in "XY"] for state in STATES])
    has_place = np.array([[state.startswith(place) for place in "BIES"] for state in STATES])
    direction = gradient * np.where(in_span, UNSHARED, 1)
    direction += (
        SHARED_BY_TYPE * gradient @ has_type @ has_type.T + SHARED_BY_PLACE * gradient @ has_place @ has_place.T
    )
    expected = weights[:N, :N_STATES] + adagrad_change(gradient, direction)
    step(weights, is_settled, PROBLEM.sharing)
    assert weights[:N, :N_STATES] == pytest.approx(expected, abs=1e-4)
