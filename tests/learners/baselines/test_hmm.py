import copy
import itertools
import random

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM

from pipeline import StreamtagError, load, make_tagger
from pipeline.features import Words

LEXICON = {"DET": ["the", "a"], "NOUN": ["fish", "cats", "dogs", "café", "cafe\u0301"], "VERB": ["fish", "ran"]}
PROBES = [["the", "fish", "fish"], ["rats", "ran"], ["a"], ["Zorvia", "the", "dogs", "fish", "cats"]]
VOCABULARY = sorted({word for tokens in PROBES for word in tokens})


def sample(n, unknown=0.0):
    rng = random.Random(0)
    labels = [rng.choices(list(LEXICON), k=rng.randint(1, 6)) for _ in range(n)]
    tokens = [[rng.choice(LEXICON[label]) for label in row] for row in labels]
    return tokens, [[None if rng.random() < unknown else label for label in row] for row in labels]


@pytest.fixture
def tagger():
    tagger = make_tagger("hmm")
    tagger.learn_many(*sample(30))
    return tagger


def oracle(tagger, **options):
    """The same model in hmmlearn: state 0 is the sentence's edge, symbol 0 its end and 1 any other word."""
    words = Words([VOCABULARY])
    chances, transitions = np.exp(tagger.model.emissions(words)[words.types]).T, np.exp(tagger.model.transitions())
    model = CategoricalHMM(len(transitions), n_features=len(VOCABULARY) + 2, init_params="", **options)
    model.startprob_, model.transmat_ = transitions[0], transitions
    model.emissionprob_ = np.zeros((len(transitions), len(VOCABULARY) + 2))
    model.emissionprob_[0, 0], model.emissionprob_[1:, 1], model.emissionprob_[1:, 2:] = (
        1,
        1 - chances.sum(1),
        chances,
    )
    assert model.emissionprob_.min() >= 0
    return model


def symbols(*sentences):
    return np.array([[s] for tokens in sentences for s in [*(VOCABULARY.index(w) + 2 for w in tokens), 0]])


def test_likelihoods_paths_and_marginals_agree_with_hmmlearn(tagger):
    model = oracle(tagger)
    assert tagger.log_likelihood(PROBES) == pytest.approx([model.score(symbols(s)) for s in PROBES], rel=1e-5)
    for tokens, marginals in zip(PROBES, tagger.marginals(PROBES), strict=True):
        assert tagger.predict_one(tokens) == [tagger.labels[i - 1] for i in model.predict(symbols(tokens))[:-1]]
        np.testing.assert_allclose(marginals, model.predict_proba(symbols(tokens))[:-1, 1:], atol=1e-5)


def test_a_baum_welch_step_counts_what_hmmlearn_does(tagger):
    model, before = oracle(tagger, n_iter=1, params="ste"), copy.deepcopy(tagger)
    model.fit(symbols(*PROBES), [len(tokens) + 1 for tokens in PROBES])
    assert tagger.refine(PROBES, iterations=1, weight=0.5) == pytest.approx([*model.monitor_.history], rel=1e-5)
    pairs, keys = tagger.model.pairs - before.model.pairs, Words([VOCABULARY]).attribute("spelling")
    words = (tagger.model.counts.of(keys) - before.model.counts.of(keys)).T
    np.testing.assert_allclose(pairs[0] / (0.5 * len(PROBES)), model.startprob_, atol=1e-4)
    np.testing.assert_allclose(pairs[1:] / pairs[1:].sum(1, keepdims=True), model.transmat_[1:], atol=1e-4)
    np.testing.assert_allclose(words / words.sum(1, keepdims=True), model.emissionprob_[1:, 2:], atol=1e-4)


def test_refining_raises_the_likelihood_and_is_saved(tagger, tmp_path):
    likelihoods = tagger.refine(iter([[], *PROBES * 5]), iterations=3, weight=1)
    assert likelihoods == sorted(set(likelihoods))
    tagger.save(tmp_path / "model")
    assert load(tmp_path / "model").log_likelihood(PROBES) == tagger.log_likelihood(PROBES)
    with pytest.raises(StreamtagError, match="learnt"):
        make_tagger("hmm").refine(PROBES)


@pytest.mark.parametrize("name", ["hmm", "unigram"])
def test_online_equals_batch_exactly(name):
    tokens, labels = sample(40, unknown=0.2)
    online, batch = make_tagger(name), make_tagger(name)
    batch.learn_many(tokens, labels)
    for start, stop in itertools.pairwise([0, 1, 2, 9, 40]):
        online.learn_many(tokens[start:stop], labels[start:stop])
    for ours, theirs in zip(online.marginals(PROBES), batch.marginals(PROBES), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_an_unknown_word_is_tagged_by_its_suffix():
    tagger = make_tagger("hmm")
    for stem, (suffix, tag) in itertools.product(["walk", "jump", "call"], [("ing", "VERB"), ("ers", "NOUN")]):
        tagger.learn_one([stem + suffix], [tag])
    assert tagger.predict_many([["zorving"], ["zorvers"]]) == [["VERB"], ["NOUN"]]
