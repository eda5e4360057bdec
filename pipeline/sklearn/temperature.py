"""How much too sure of itself a model is, without training a second one.

A margin inflates the weights and so does overfitting, by amounts that depend on the task and the penalties. So
some sentences are unlearnt, by a few steps of L-BFGS on the others, and then stand in for new ones.
"""

import numpy as np
from scipy.optimize import minimize_scalar

from pipeline.lattice import UNKNOWN, Lattice
from pipeline.learners.linear.free_weights import FreeWeights, gold_counts
from pipeline.learners.linear.solvers import minimise
from pipeline.training.lbfgs import Search

ONE_IN = 8  # sentences is held out
N_RUNS = 4  # of consecutive sentences, so that a document's names and topics are held out with it
UNLEARNING = Search(max_iterations=8, delta=0.0, period=0)
SHORTFALL = 1.07  # those steps unlearn most but not all, so on dev data the best temperature is this much higher
BOUNDS = (0.7, 4.0)


def held_out_temperature(free: FreeWeights, change: np.ndarray, c1: float, c2: float) -> tuple[float, int]:
    """Return the temperature that gives held-out marginals the least log loss, and the tokens that it rests on."""
    problem, lengths = free.problem, np.diff(free.problem.starts)
    run_length = max(len(lengths) // (ONE_IN * N_RUNS), 1)
    is_held = np.arange(len(lengths)) // run_length % ONE_IN == ONE_IN - 1
    tokens = np.repeat(is_held, lengths)
    gold = problem.gold[tokens]
    known = np.flatnonzero(gold >= 0)
    if not len(known):
        return 1.0, 0
    change = change * _share_elsewhere(free, tokens)
    for iterate in minimise(free, np.flatnonzero(~is_held), change, c1, c2, UNLEARNING):
        change = iterate.x
    free.set_scaled(change)
    n_labels = problem.chain_rows.shape[1]
    emissions = problem.features.times(free.weights)[tokens, :n_labels]
    transitions = free.weights[problem.chain_rows[0, :, 0], :n_labels]
    lattice = Lattice(emissions, transitions, np.append(0, np.cumsum(lengths[is_held])))

    def log_loss(temperature: float) -> float:
        marginals = lattice.tempered(float(temperature)).posterior().marginals
        return -float(np.log(marginals[known, gold[known]] + 1e-6).mean())

    best = minimize_scalar(log_loss, bounds=BOUNDS, options={"xatol": 0.03}).x
    return SHORTFALL * float(best), len(known)


def _share_elsewhere(free: FreeWeights, tokens: np.ndarray) -> np.ndarray:
    """Return how much of each weight's evidence lies outside these tokens."""
    only_these = free.problem._replace(gold=np.where(tokens, free.problem.gold, UNKNOWN))
    inside = gold_counts(only_these, free.weights.shape, free.problem.features.values**2).take(free.places)
    share: np.ndarray = 1 - inside / np.maximum(free.gold_squares, 1e-9)
    return share
