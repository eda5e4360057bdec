import numpy as np
import pytest
from scipy import stats

from pipeline.scoring import gap_over_seeds, paired_bootstrap, standard_error


def counts(is_right):
    """Return the counts of sentences of one token each."""
    return np.stack([is_right, *np.ones((2, len(is_right)))], axis=1).astype(int)


def test_copies_within_a_document_add_no_certainty():
    first, second = np.random.default_rng(0).random((2, 200)) < 0.7
    documents = np.repeat(np.arange(200), 9).tolist()
    copied = counts(first.repeat(9)), counts(second.repeat(9))
    expected = paired_bootstrap(counts(first), counts(second))
    assert paired_bootstrap(*copied, documents=documents) == pytest.approx(expected)
    assert standard_error(copied[0], documents) == pytest.approx(stats.sem(first, ddof=0))
    assert standard_error(copied[0]) == pytest.approx(stats.sem(first, ddof=0) / 3)


def test_seeds_alone_give_the_paired_t_interval():
    """Every document is alike, so resampling them changes nothing."""
    rights = [7, 9, 4], [5, 5, 5]
    first, second = ([np.tile([n, 10, 10], (30, 1)) for n in side] for side in rights)
    expected = stats.ttest_rel(*np.divide(rights, 10)).confidence_interval()
    assert gap_over_seeds(first, second)[1:] == pytest.approx(expected)
    assert gap_over_seeds(first, second[:1])[1:] == pytest.approx(expected)
    assert paired_bootstrap(first, second).low > 0 > expected.low


def test_documents_alone_give_the_t_interval_over_them():
    first, second = np.random.default_rng(0).random((2, 12, 50)) < 0.7
    expected = stats.ttest_rel(first.mean(axis=1), second.mean(axis=1)).confidence_interval()
    gap = gap_over_seeds([counts(first.ravel())], [counts(second.ravel())], np.repeat(range(12), 50).tolist())
    assert gap[1:] == pytest.approx(expected, abs=0.003)
