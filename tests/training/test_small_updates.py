"""What keeps small updates cheap: which of them rehearse, and in what order."""

from collections import Counter

import numpy as np
import pytest

from pipeline import load, make_tagger
from pipeline.corpus import read_corpus
from pipeline.corpus.catalogue import SAMPLE
from pipeline.features import Words, join_keys
from pipeline.features.hashing import sequence_keys
from pipeline.training import EncodedBatch
from pipeline.training.randomness import update_rng
from pipeline.training.trainer import AMPLE_SENTENCES

N_OLD = AMPLE_SENTENCES + 10


@pytest.fixture
def experienced():
    tagger = make_tagger("crf")
    tagger.learn_many([["visit", f"w{i}", "today"] for i in range(N_OLD)], [["O", "B-LOC", "O"]] * N_OLD)
    return tagger


def rehearsed(tagger, tokens, labels):
    tagger.learn_one(tokens, labels)
    return tagger.history[-1]["rehearsed"]


def test_a_model_with_an_ample_memory_rehearses_in_some_updates_of_one_sentence(experienced):
    counts = [rehearsed(experienced, ["see", f"v{i}", "now"], ["O", "B-LOC", "O"]) for i in range(160)]
    assert 8 <= np.count_nonzero(counts) <= 36


def test_a_young_model_a_new_label_and_a_longer_batch_always_rehearse(experienced):
    young = make_tagger("crf")
    assert all([rehearsed(young, [f"v{i}"], ["X"]) for i in range(12)][1:])
    for i in range(6):
        experienced.learn_many([[f"a{i}"], [f"b{i}"]], [["O"], ["O"]])
        assert experienced.history[-1]["rehearsed"]
    assert rehearsed(experienced, ["Quibco"], ["B-ORG"])


def test_a_stream_of_single_sentences_goes_on_exactly_after_saving(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.training.trainer.AMPLE_SENTENCES", 20)
    corpus, tagger = read_corpus(SAMPLE), make_tagger("crf")
    tagger.learn_many(corpus.tokens[:100], corpus.labels[:100])
    tagger.save(tmp_path / "model")
    reloaded = load(tmp_path / "model")
    for each in tagger, reloaded:
        for sentence in corpus[100:160]:
            each.learn_one(sentence.tokens, sentence.labels)
    assert reloaded.history == tagger.history
    np.testing.assert_equal(reloaded.marginals(corpus.tokens[160:180]), tagger.marginals(corpus.tokens[160:180]))


def test_epochs_hold_every_new_sentence_and_take_the_remembered_in_turn():
    batch = EncodedBatch(None, Words([["a"]] * 11), None, 3, 2, np.random.default_rng(0), None)
    orders = batch.epochs(4)
    assert all({0, 1, 2} <= set(order) for order in orders.tolist())
    assert Counter(orders[orders >= 3].tolist()) == Counter(range(3, 11))


def test_each_seed_and_update_has_its_own_random_stream():
    firsts = [update_rng(seed, n).random() for seed in (0, 1, 2**70) for n in (0, 1)]
    assert len(set(firsts)) == 6
    assert update_rng(0, 0).random() == firsts[0]
    assert len({child.random() for child in update_rng(0, 0).spawn(2)}) == 2


def test_a_sequences_key_is_the_sum_that_model_files_hold():
    keys = np.random.default_rng(0).integers(2**63, size=5, dtype=np.uint64)
    expected = np.add.reduceat(join_keys(keys, np.array([0, 1, 0, 1, 2])), [0, 2])
    assert np.array_equal(sequence_keys(keys, np.array([0, 2, 5])), expected)
