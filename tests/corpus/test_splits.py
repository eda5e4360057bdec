import random
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.corpus import Sentence, read_corpus
from pipeline.corpus.catalogue import fetch_corpus
from pipeline.corpus.grouping import independent_groups, seems_shuffled
from pipeline.corpus.splits import make_folds, split_corpus


def corpus_of(lengths, marked="document"):
    """Each sentence's line is its index, and it holds a name that its own document repeats."""
    places = [(d, i) for d, length in enumerate(lengths) for i in range(length)]
    return [
        Sentence([f"word{line}", f"name{d}.{i // 3}"], ["O", "B-X"], line=line, **{marked: f"d{d}"} if marked else {})
        for line, (d, i) in enumerate(places)
    ]


def documents(sentences):
    return {(sentence.source, sentence.document) for sentence in sentences}


def n_stretches(lines, total):
    return sum((line - 1) % total not in lines for line in lines)


@pytest.mark.parametrize("marked", ["document", "source"])
@given(lengths=st.lists(st.integers(10, 25), min_size=8, max_size=40), seed=st.integers(0, 99))
def test_no_document_falls_in_two_parts(marked, lengths, seed):
    corpus = corpus_of(lengths, marked)
    splits = split_corpus(corpus, seed)
    parts = splits.train, splits.dev, splits.test
    assert splits.unit == "documents"
    assert sorted(sentence.line for part in parts for sentence in part) == list(range(len(corpus)))
    assert not any(documents(one) & documents(other) for one, other in combinations(parts, 2))
    assert abs(len(splits.test) - len(corpus) / 5) <= 13


@given(
    lengths=st.lists(st.integers(1, 40), min_size=1, max_size=9).filter(lambda lengths: sum(lengths) > 2),
    seed=st.integers(0, 99),
)
def test_any_corpus_of_three_sentences_gives_every_part_some(lengths, seed):
    splits = split_corpus(corpus_of(lengths), seed)
    sizes = [len(part) for part in (splits.train, splits.dev, splits.test)]
    assert (sum(sizes), min(sizes) > 0) == (sum(lengths), True)


def test_three_files_give_one_to_test_and_keep_the_most_of_two_to_train_on():
    splits = split_corpus(corpus_of([100] * 3, "source"))
    assert (len(splits.train), len(splits.dev), len(splits.test)) == (170, 30, 100)
    assert not documents(splits.test) & documents(splits.train + splits.dev)


@pytest.mark.parametrize("lengths", [[200], [100, 100], [1] * 200, [190, 5, 5]])
@pytest.mark.parametrize("seed", range(3))
def test_stretches_stand_in_for_documents_that_are_too_few_or_too_short(lengths, seed):
    splits = split_corpus(corpus_of(lengths), seed)
    assert splits.unit == "stretches"
    assert len(splits.test) == pytest.approx(40, abs=2)
    assert n_stretches({sentence.line for sentence in splits.test}, 200) == 2


def test_a_stretch_never_cuts_a_short_record():
    splits = split_corpus(corpus_of([3] * 70), seed=1)
    assert not documents(splits.test) & documents(splits.train + splits.dev)


def test_a_split_by_sentence_is_that_of_the_first_release():
    drawn = random.Random(4).sample(range(50), 50)
    splits = split_corpus(corpus_of([10] * 5), seed=4, by="sentences")
    assert [[s.line for s in part] for part in (splits.test, splits.dev)] == [sorted(drawn[:10]), sorted(drawn[10:15])]


@given(
    lengths=st.lists(st.integers(1, 60), min_size=1, max_size=12).filter(lambda lengths: sum(lengths) > 1),
    n_folds=st.integers(2, 7),
    seed=st.integers(0, 9),
    by=st.sampled_from(["documents", "sentences"]),
)
def test_folds_hold_every_sentence_once(lengths, n_folds, seed, by):
    corpus = corpus_of(lengths)
    unit, folds = make_folds(corpus, n_folds, seed, by)
    assert sorted(i for fold in folds for i in fold) == list(range(len(corpus)))
    assert 2 <= len(folds) <= n_folds
    assert all(folds)
    if unit == "documents":
        assert sum(len(documents(corpus[i] for i in fold)) for fold in folds) == len(lengths)
    if unit == "stretches":
        assert all(n_stretches(set(fold), len(corpus)) == 1 for fold in folds)


def test_error_bars_resample_documents_or_else_stretches():
    assert list(map(len, independent_groups(corpus_of([7] * 12)))) == [7] * 12
    assert list(map(len, independent_groups(corpus_of([100, 100])))) == [10] * 20


def test_a_shuffled_file_is_told_from_one_in_order():
    corpus = corpus_of([300], marked=None)
    assert not seems_shuffled(corpus)
    random.Random(0).shuffle(corpus)
    assert seems_shuffled(corpus)
    assert not seems_shuffled(corpus[:30])  # too few to tell


def test_files_count_as_documents_unless_they_are_parts_of_one_shuffle():
    corpus = corpus_of([60] * 5, "source")
    random.Random(0).shuffle(corpus)
    assert not seems_shuffled(corpus)
    for i, sentence in enumerate(corpus):
        sentence.source = f"part{i // 60}"
    assert seems_shuffled(corpus)


def test_published_corpora_are_told_apart(corpora):
    assert not seems_shuffled(fetch_corpus("multiner-si", [corpora])[:300])
    assert seems_shuffled(read_corpus(corpora / "splits" / "sinhala-ner" / "dev.conll"))
