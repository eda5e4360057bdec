import random

import pytest

from pipeline import TrainingBatch, load, make_tagger
from pipeline.scoring import score


def sentences(n, seed, *, marks_drugs):
    """Drugs are a small set of words that nothing else gives away."""
    rng, tokens, labels = random.Random(seed), [], []
    for i in range(n):
        word = rng.randrange(40)
        tokens.append(
            [
                f"s{seed}x{i}",
                "in",
                f"Town{rng.randrange(9)}",
                "saw",
                "".join(random.Random(word).choices("abcdefghijklm", k=6)),
            ]
        )
        labels.append(["O", "O", "B-LOC", "O", "B-DRUG" if marks_drugs and word % 2 else "O"])
    return tokens, labels


def f1_of_drugs(tagger):
    tokens, labels = sentences(200, 9, marks_drugs=True)
    scores = score(labels, tagger.predict_many(tokens))
    assert scores.by_type["LOC"].f1 == 1
    return scores.by_type["DRUG"].f1


@pytest.mark.parametrize("name", ["crf", "bilstm-crf"])
@pytest.mark.parametrize("n_batches", [1, 10])
def test_a_type_that_arrives_late_is_learnt_against_many_an_old_outside(name, n_batches, tmp_path):
    tagger = make_tagger(name)
    tagger.learn_many(*sentences(600, 0, marks_drugs=False))
    for i in range(n_batches):
        tagger.learn_many(*sentences(200 // n_batches, i + 1, marks_drugs=True))
        tagger.save(tmp_path / "model")
        tagger = load(tmp_path / "model")
    assert f1_of_drugs(tagger) > 0.85


def test_guesses_fill_only_what_was_outside_and_are_not_made_for_a_mistyped_label():
    tagger, (tokens, labels) = make_tagger("crf"), sentences(300, 0, marks_drugs=False)
    tagger.learn_many(tokens, labels)
    tagger.learn_one(["in", "Town1"], ["O", "B-LCO"])
    assert [list(example.labels) for example in tagger.trainer.rehearsal.examples[:300]] == labels
    tagger.learn_many(*sentences(100, 1, marks_drugs=True))
    remembered = [example.labels for example in tagger.trainer.rehearsal.examples[:300]]
    assert {labels[:4] for labels in remembered} == {("O", "O", "B-LOC", "O")}
    assert {labels[4] for labels in remembered} == {"O", "B-DRUG"}


@pytest.mark.parametrize("name", ["crf", "hmm", "unigram"])
def test_a_batch_that_marks_some_types_leaves_the_others_as_they_are(name):
    tagger = make_tagger(name)
    tagger.learn_many(*sentences(200, 0, marks_drugs=True))
    tagger.update(TrainingBatch(*sentences(600, 1, marks_drugs=False), marks=["LOC"]))
    assert f1_of_drugs(tagger) > 0.9


def test_a_type_of_one_word_wins_that_word_from_the_old_outside_and_no_other():
    tagger = make_tagger("crf")
    tagger.learn_many([["take", "flurbex", str(i)] for i in range(50)], [["O", "O", "B-NUM"]] * 50)
    tagger.learn_one(["we", "hired"], ["O", "O"])
    for i in range(30):
        tagger.learn_one(["flurbex", "helps", f"{i}x"], ["B-DRUG", "O", "B-NUM"])
    assert tagger.predict_many([["flurbex", "helps"], ["we", "hired"]]) == [["B-DRUG", "O"], ["O", "O"]]
