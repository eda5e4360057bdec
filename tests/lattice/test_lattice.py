"""The lattice against every possible path, pytorch-crf and finite differences."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.lattice import UNKNOWN, Lattice


@st.composite
def chains(draw):
    """Small random scores of either order, shared or per token, mild or extreme, with some forbidden."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_labels = draw(st.sampled_from([1, 2, 3, 4, 17]))
    n_tokens = draw(st.integers(1, 2 if n_labels > 4 else 5))
    shape = (draw(st.sampled_from([1, n_tokens])), draw(st.sampled_from([1, n_labels + 1])), n_labels, n_labels)
    scale = draw(st.sampled_from([1, 5, 40, 1000]))
    emissions, transitions = (
        scale * rng.normal(size=size).astype(np.float32) for size in ((n_tokens, n_labels), shape)
    )
    if draw(st.booleans()):
        transitions[..., 1:][rng.random(transitions[..., 1:].shape) < 0.3] = -np.inf
        emissions[:, 1:][rng.random(emissions[:, 1:].shape) < 0.2] = -np.inf
    return emissions, transitions


def steps(path, transitions):
    n_steps, n_contexts = transitions.shape[:2]
    for t in range(1, len(path)):
        yield t % n_steps, path[t - 2] if n_contexts > 1 and t > 1 else n_contexts - 1, path[t - 1], path[t]


def enumerate_paths(emissions, transitions):
    """Return each permitted path's probability, best first, and the log partition."""
    scores = {}
    for path in product(range(emissions.shape[1]), repeat=len(emissions)):
        parts = [*emissions[np.arange(len(path)), path], *(transitions[step] for step in steps(path, transitions))]
        scores[path] = sum(map(float, parts))
    log_partition = np.logaddexp.reduce(list(scores.values()))
    ranked = sorted((path for path in scores if scores[path] > -np.inf), key=scores.get, reverse=True)
    return {path: np.exp(scores[path] - log_partition) for path in ranked}, log_partition


@given(chains())
def test_posterior_is_the_sum_over_all_paths(chain):
    emissions, transitions = chain
    paths, log_partition = enumerate_paths(*chain)
    marginals, pairs = np.zeros(emissions.shape), np.zeros(transitions.shape)
    for path, chance in paths.items():
        marginals[np.arange(len(path)), path] += chance
        for step in steps(path, transitions):
            pairs[step] += chance
    posterior = Lattice(*chain).posterior()
    assert posterior.log_partitions[0] == pytest.approx(log_partition, rel=1e-5, abs=1e-4)
    np.testing.assert_allclose(posterior.marginals, marginals, atol=1e-4)
    np.testing.assert_allclose(posterior.pairs, pairs, atol=1e-4)


@given(chains())
def test_best_paths_come_in_order(chain):
    paths, _ = enumerate_paths(*chain)
    lattice = Lattice(*chain)
    ranked = lattice.n_best(6)
    assert tuple(lattice.best_paths()[0]) == next(iter(paths))
    assert [tuple(path) for path, _ in ranked] == list(paths)[:6]
    assert [chance for _, chance in ranked] == pytest.approx(list(paths.values())[:6], abs=2e-3)


@given(chains(), st.data())
def test_path_probabilities(chain, data):
    paths, _ = enumerate_paths(*chain)
    lattice = Lattice(*chain)
    path = data.draw(st.sampled_from(list(paths)))
    assert lattice.path_probabilities(lattice.posterior(), np.array(path)) == pytest.approx([paths[path]], abs=2e-3)


@given(chains(), st.data())
def test_segment_probabilities(chain, data):
    paths, _ = enumerate_paths(*chain)
    lattice = Lattice(*chain)
    best = lattice.best_paths()[0]
    start = data.draw(st.integers(0, len(best) - 1))
    stop = data.draw(st.integers(start + 1, len(best)))
    last = data.draw(st.integers(0, lattice.n_labels - 1))
    expected = sum(chance for path, chance in paths.items() if path[start:stop] == (*best[start : stop - 1], last))
    found = lattice.segment_probabilities(lattice.posterior(per_token=True), best, [(start, stop, last)])
    assert found[0] == pytest.approx(expected, abs=1e-4)


def test_asking_for_more_paths_than_exist_gives_them_all():
    lattice = Lattice(np.zeros((2, 2)), np.zeros((2, 2)))
    ranked = lattice.n_best(10)
    assert sorted(path for path, _ in ranked) == [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert sum(chance for _, chance in ranked) == pytest.approx(1)
    assert ranked[0][0] == lattice.best_paths()[0].tolist()


@pytest.mark.parametrize("scale", [1, 1000])
def test_marginals_of_long_sentences_stay_finite(scale):
    rng = np.random.default_rng(0)
    posterior = Lattice(scale * rng.normal(size=(5000, 9)), scale * rng.normal(size=(9, 9))).posterior()
    assert np.isfinite(posterior.log_partitions).all()
    np.testing.assert_allclose(posterior.marginals.sum(axis=1), 1, atol=1e-3)


def test_a_sentence_with_no_path_says_so():
    lattice = Lattice(np.zeros((3, 2)), np.full((2, 2), -np.inf), [0, 1, 3])
    assert lattice.best_paths()[1].tolist() == [0, -np.inf]
    assert lattice.posterior().log_partitions.tolist() == pytest.approx([np.log(2), -np.inf])


@pytest.mark.parametrize("unknown", [[], [1, 2, 5]])
@pytest.mark.parametrize("n_contexts", [1, 4])
def test_gradients_match_finite_differences(unknown, n_contexts):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(7, 3)), rng.normal(size=(1, n_contexts, 3, 3))
    gold = rng.integers(3, size=7)
    gold[unknown] = UNKNOWN
    _, *gradients = Lattice(*scores, [0, 4, 7]).loss(gold)
    for array, gradient in zip(scores, gradients, strict=True):
        for index in np.ndindex(array.shape):
            losses = []
            for change in (0.01, -0.02):
                array[index] += change
                losses.append(Lattice(*scores, [0, 4, 7]).loss(gold).log_partitions.sum())
            array[index] += 0.01
            assert gradient[index] == pytest.approx((losses[0] - losses[1]) / 0.02, abs=1e-3)


def test_loss_gradients_and_paths_match_pytorch_crf():
    import torch
    from torchcrf import CRF

    torch.manual_seed(0)
    lengths, peer = torch.tensor([7, 1, 4]), CRF(20, batch_first=True)
    peer.start_transitions.data.zero_()
    peer.end_transitions.data.zero_()
    peer.transitions.data.normal_()
    emissions, gold = torch.randn(3, 7, 20, requires_grad=True), torch.randint(20, (3, 7))
    mask = torch.arange(7) < lengths[:, None]
    losses = -peer(emissions, gold, mask, reduction="none")
    losses.sum().backward()

    lattice = Lattice(emissions[mask].detach().numpy(), peer.transitions.detach().numpy(), [0, 7, 8, 12])
    ours = lattice.loss(gold[mask].numpy())
    np.testing.assert_allclose(ours.log_partitions, losses.detach(), rtol=1e-5)
    np.testing.assert_allclose(ours.marginals, emissions.grad[mask], atol=1e-5)
    np.testing.assert_allclose(ours.pairs[0, 0], peer.transitions.grad, atol=1e-5)
    assert lattice.best_paths()[0].tolist() == [label for path in peer.decode(emissions, mask) for label in path]


@pytest.mark.parametrize(
    ("emissions", "transitions", "starts"),
    [((2, 3), (2, 2), None), ((2, 2), (2, 2), [0, 0, 2]), ((2, 2), (2, 2), [0, 3]), ((2, 2), (3, 1, 2, 2), None)],
)
def test_shapes_are_checked_before_any_kernel_runs(emissions, transitions, starts):
    with pytest.raises(ValueError, match=r"transitions|starts"):
        Lattice(np.zeros(emissions), np.zeros(transitions), starts)


@pytest.mark.parametrize("n_labels", [2, 9, 49, 64, 65])
@pytest.mark.parametrize("emission_scale", [0, 1, 10, 1000])
def test_leaving_out_labels_beyond_reach_changes_no_path_even_among_ties(n_labels, emission_scale):
    rng = np.random.default_rng(n_labels)
    emissions = emission_scale * rng.integers(-3, 4, (200, n_labels)).astype(np.float32)
    transitions = rng.integers(-3, 4, (n_labels, n_labels)).astype(np.float32)
    best, pointers = emissions[0], []
    for scores in emissions[1:]:
        pointers.append((best[:, None] + transitions).argmax(axis=0))
        best = (best[:, None] + transitions).max(axis=0) + scores
    path = [best.argmax()]
    for back in reversed(pointers):
        path.append(back[path[-1]])
    found, [score] = Lattice(emissions, transitions).best_paths()
    assert (found.tolist(), score) == (path[::-1], best.max())
