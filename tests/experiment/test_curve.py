"""Curves measured on a made-up corpus, in which a name can only be known by having been met."""

import random

import pytest

from pipeline import make_tagger
from pipeline.corpus import Corpus, Sentence
from pipeline.corpus.splits import without
from pipeline.errors import StreamtagError
from pipeline.experiment.curve import measure_curve
from pipeline.experiment.selection import find_chosen
from pipeline.forecast import folds, make_forecast, statements
from pipeline.forecast.chosen import Worth
from pipeline.labelling.suggest import choose
from pipeline.scoring import score


@pytest.fixture(autouse=True)
def few_runs(monkeypatch):
    monkeypatch.setattr(folds, "MOST_RUNS", 2)


def articles(numbers, length=20, marked=True):
    """Half of an article's sentences hold a name of its own, and half one that all articles use."""
    sentences = []
    for article in numbers:
        for i in range(length):
            name = f"own{article}" if i % 2 else "common"
            document = str(article) if marked else None
            sentences.append(Sentence([f"w{article}.{i // 2}", name], ["O", "B-X"], document=document))
    return Corpus(sentences, "IOB2")


@pytest.mark.parametrize(("marked", "basis"), [(True, "documents"), (False, "stretches")])
def test_folds_give_the_score_on_new_documents_where_sentences_flatter(marked, basis):
    corpus, new = articles(range(10), marked=marked), articles(range(10, 14))
    tagger = make_tagger("unigram")
    tagger.learn_many(corpus.tokens, corpus.labels)
    truth = score(new.labels, tagger.predict_many(new.tokens)).f1
    points, by_sentence = (measure_curve(corpus, "unigram", split=by) for by in ("documents", "sentences"))
    assert (points.basis, points.means.scores[-1]) == (basis, pytest.approx(truth))
    assert by_sentence.means.scores[-1] > truth + 0.3
    assert any("several points too high" in text for text in statements(make_forecast(by_sentence)))
    assert measure_curve(corpus, "unigram", test=new).means.scores[-1] == pytest.approx(truth)


def test_documents_that_differ_widen_the_interval():
    alike, unlike = articles(range(10)), articles(range(10))
    for i, sentence in enumerate(unlike[:60]):
        sentence.tokens[1] = f"rare{i}"
    errors = [measure_curve(corpus, "unigram").test_error for corpus in (alike, unlike)]
    assert errors[0] < 0.01 < 0.1 < errors[1]


def test_stretches_are_not_said_to_show_how_documents_vary():
    points = measure_curve(articles(range(10), marked=False), "unigram")
    [basis] = [text for text in statements(make_forecast(points)) if text.startswith("The scores are on")]
    assert "long stretches" in basis
    assert "variation between documents" not in basis


def test_a_fold_with_no_entity_does_not_count_as_a_score_of_zero():
    corpus = articles(range(5))
    for sentence in corpus[:20]:
        sentence.tokens[1], sentence.labels = "nobody", ["O", "O"]
    assert measure_curve(corpus, "unigram").means.scores[-1] == pytest.approx(2 / 3)


def test_a_test_set_is_never_trained_on_and_must_be_of_the_same_task():
    corpus = articles(range(4))
    assert measure_curve(corpus, "unigram", test=articles([3, 4])).have == 60
    with pytest.raises(StreamtagError, match="not in the test set"):
        measure_curve(corpus, "unigram", test=corpus)
    with pytest.raises(StreamtagError, match="task"):
        measure_curve(corpus, "unigram", test=Corpus([Sentence(["dogs"], ["NOUN"])]))


def test_chosen_sentences_keep_their_order_and_are_never_scored_on():
    corpus = articles(range(10))
    drawn, chosen = corpus[:100], corpus[100:]
    for plan in folds.plan_folds(drawn, chosen, 0, "documents"), folds.plan_on_test(drawn, chosen, [], 0, "documents"):
        for run in plan.runs:
            assert run.train[plan.n_random :] == chosen
            assert without(run.test, [*run.train, *chosen]) == run.test
    assert measure_curve(corpus, "unigram", n_random=100).chosen_after == 80


def test_chosen_sentences_of_a_held_out_document_are_not_learnt():
    whole = articles(range(10), length=40)
    drawn = [sentence for i, sentence in enumerate(whole) if i % 40 < 20]
    corpus = Corpus([*drawn, *without(whole, drawn)], "IOB2")
    points = measure_curve(corpus, "unigram", n_random=len(drawn))
    assert points.chosen_after == 160
    assert points.means.scores[-1] == pytest.approx(2 / 3)  # a document's own name is never found


def test_sentences_with_no_entity_are_refused_and_not_called_a_flat_curve():
    empty = articles(range(5, 10))
    for sentence in empty:
        sentence.labels = ["O", "O"]
    with pytest.raises(StreamtagError, match="nothing to learn"):
        measure_curve(empty, "unigram")
    with pytest.raises(StreamtagError, match="test set has no entity"):
        measure_curve(articles(range(5)), "unigram", test=empty)


def count_random(sentences):
    return find_chosen(sentences).count(False)


@pytest.fixture
def pool():
    """Most sentences are of common words. Those with a rare word are in doubt, as its tag cannot be guessed."""
    rng = random.Random(0)
    sentences = []
    for _ in range(1_500):
        numbers = [int(rng.paretovariate(0.35)) for _ in range(5)]
        words = ["".join(random.Random(n).choices("abcdefghijklmnop", k=6)) for n in numbers]
        sentences.append(Sentence(words, ["NVAD"[n % 4] for n in numbers]))
    return Corpus(sentences)


def test_the_sentences_that_suggest_chose_are_found(pool):
    first, rest = Corpus(pool[:100]), Corpus(pool[100:])
    tagger = make_tagger("crf")
    tagger.learn_many(first.tokens, first.labels)
    chosen = [rest[i] for i in choose(tagger, rest.tokens, 150)]
    assert count_random(pool[:250]) == 250
    assert count_random([*first, *chosen]) == pytest.approx(100, abs=10)
    for sentence in chosen:
        sentence.source = "batch2.conll"
    assert count_random([*first, *chosen]) == 100


def test_a_harder_source_is_not_taken_for_chosen_sentences(pool):
    rng = random.Random(0)
    other = [Sentence([f"x{rng.randrange(900)}" for _ in range(5)], rng.choices("NVAD", k=5)) for _ in range(150)]
    assert count_random([*pool[:150], *other]) == 300


@pytest.mark.parametrize("files", ["rand b1 rand2", "b1 b2 rand", "b1 rand b2", "rand b1 rand2 b2", "rand rand2"])
def test_chosen_batches_are_found_wherever_they_come(pool, files):
    first, rest = Corpus(pool[:100]), Corpus(pool[200:])
    tagger = make_tagger("crf")
    tagger.learn_many(first.tokens, first.labels)
    chosen = [rest[i] for i in choose(tagger, rest.tokens, 150)]
    batches = {"rand": first, "rand2": pool[100:200], "b1": chosen[::2], "b2": chosen[1::2]}
    for name, batch in batches.items():
        for sentence in batch:
            sentence.source = name
    sentences = [sentence for name in files.split() for sentence in batches[name]]
    assert find_chosen(sentences) == [sentence.source.startswith("b") for sentence in sentences]


def test_alternating_batches_keep_their_places_and_only_random_ones_are_scored_on(monkeypatch):
    corpus = articles(range(14))
    drawn, chosen, places = corpus[:200], corpus[200:], [0] * 40 + [100] * 40
    plan = folds.plan_folds(drawn, chosen, 0, "documents", places)
    assert (plan.n_random, plan.later_random) == (0, [range(40, 120), range(160, 240)])
    for run in plan.runs:
        assert run.train[:40] + run.train[120:160] == chosen
        assert without(run.test, [*run.train, *chosen]) == run.test
    is_chosen = [True] * 40 + [False] * 100 + [True] * 40 + [False] * 100
    monkeypatch.setattr("pipeline.experiment.curve.find_chosen", lambda sentences: is_chosen)
    points = measure_curve(corpus, "unigram", test=articles([20]))
    assert (points.chosen_after, points.later_random) == (0, [range(40, 140), range(180, 280)])
    assert any("Some batches" in text for text in statements(make_forecast(points)))


def test_a_later_random_batch_is_worth_only_its_size():
    worth = Worth(n_random=100, largest=400, later_random=[range(200, 300)])
    assert worth.of([100, 200, 300, 400]).tolist() == [100, 300, 400, 600]
    sizes = [50, 150, 250, 350, 5_000]
    assert worth.size_with(worth.of(sizes)) == pytest.approx(sizes)


def test_more_random_sentences_than_there_are_and_a_tiny_test_set_are_refused():
    with pytest.raises(StreamtagError, match="only 100 sentences"):
        measure_curve(articles(range(5)), "unigram", n_random=9999)
    with pytest.raises(StreamtagError, match="test set has too few"):
        measure_curve(articles(range(5)), "unigram", test=articles([9], length=1))


def test_a_test_set_unlike_the_corpus_is_pointed_out():
    corpus, unlike = articles(range(10)), articles(range(10, 14))
    assert measure_curve(corpus, "unigram", test=unlike).own_score is None
    for sentence in unlike[:60]:
        sentence.labels = ["O", "B-Y"]
    said = statements(make_forecast(measure_curve(corpus, "unigram", test=unlike), 80))
    assert "in domain or in labelling" in said[1]


def test_span_labels_are_scored_by_f1_though_the_corpus_names_no_scheme():
    named = articles(range(5))
    points, expected = (measure_curve(corpus, "unigram") for corpus in (Corpus(named), named))
    assert (points.metric, points.scores) == ("F1", expected.scores)
