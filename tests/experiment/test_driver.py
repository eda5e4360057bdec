import shutil
from collections import Counter
from itertools import compress

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from seqeval import metrics

from pipeline import load, make_tagger
from pipeline.corpus import Corpus, Sentence
from pipeline.corpus.splits import shuffled
from pipeline.labelling.suggest import choose

DATA = "data: {path: all.conll}\n"


def stop_after(count):
    finished = []

    def on_finish(step):
        finished.append(step)
        if len(finished) == count:
            raise KeyboardInterrupt

    return on_finish


def learn(tagger, sentences):
    batch = Corpus(sentences)
    tagger.learn_many(batch.tokens, batch.labels)
    return tagger


def test_rows_are_those_of_taggers_trained_by_hand_and_scored_by_seqeval(project):
    text = DATA + "stream: {steps: 2}\nseeds: [3]\nkeep_models: true"
    results, (_, data) = project.run(text), project.load(text)
    rows = pd.read_csv(results.folder / "steps.csv").set_index(["regime", "step"])
    train, test = [data.train[i] for i in shuffled(84, 3)], Corpus(data.test)
    by_hand = {
        "online": learn(learn(make_tagger("crf", seed=3), train[:42]), train[42:]),
        "batch": learn(make_tagger("crf", seed=3), train),
    }
    for regime, tagger in by_hand.items():
        row, predicted = rows.loc[regime, 2], tagger.predict_many(test.tokens)
        for name in "precision", "recall", "f1", "accuracy":
            assert row[name] == pytest.approx(getattr(metrics, f"{name}_score")(test.labels, predicted))
        by_type = metrics.classification_report(test.labels, predicted, output_dict=True, zero_division=0)
        assert row["f1:LOC"] == pytest.approx(by_type["LOC"]["f1-score"])
        assert (row["sentences_seen"], row["tokens_seen"]) == (84, tagger.tokens_seen)
        kept = load(results.folder / "models" / f"crf-{regime}-seed3.safetensors")
        assert kept.predict_proba_one(test.tokens[0]) == tagger.predict_proba_one(test.tokens[0])


def test_test_has_no_influence_on_training(project):
    project.corpus("train.conll", project.sentences[:80])
    project.corpus("a.conll", project.sentences[80:100])
    project.corpus("b.conll", [Sentence(s.tokens, ["B-NEW"] * len(s.tokens)) for s in project.sentences[100:]])
    text = "stream: {order: active}\nregimes: online\nkeep_models: yes\ndata:\n  train: train.conll\n"
    runs = [project.run(f"{text}  test: {name}.conll", out=name) for name in "ab"]
    for name in "crf-online-seed0", "crf-online-active-seed0":
        first, second = (load(run.folder / "models" / f"{name}.safetensors") for run in runs)
        assert first.predict_proba_one(["කොළඹ"]) == second.predict_proba_one(["කොළඹ"])


def test_a_learner_that_cannot_continue_runs_in_batch(project):
    table = project.run(DATA + "learners: [unigram, crfsuite]\nregimes: online\nstream: {steps: 2}").table()
    assert set(zip(table.learner, table.regime, strict=True)) == {("unigram", "online"), ("crfsuite", "batch")}


@pytest.mark.parametrize("order", ["shuffled", "documents", "file", "active"])
def test_an_interrupted_run_continues_to_the_same_scores(project, order):
    text = DATA + f"stream: {{steps: 3, order: {order}}}"
    whole, resumed = project.scores(text, out="whole"), []
    for done in 2, 4:
        with pytest.raises(KeyboardInterrupt):
            project.run(text, on_finish=stop_after(2))
        assert len(pd.read_csv(project.folder / "out" / "steps.csv")) == done
    with (project.folder / "out" / "steps.csv").open("a") as stream:
        stream.write("crf,bat")  # as a kill in mid-row leaves it
    assert_frame_equal(project.scores(text, on_finish=resumed.append), whole)
    assert len(resumed) == len(whole) - 4
    assert pd.read_csv(project.folder / "out" / "steps.csv").score.tolist() == pytest.approx(whole.score.tolist())
    assert not list(project.folder.rglob("*.safetensors"))


def test_a_run_whose_checkpoint_is_gone_starts_again(project):
    text = DATA + "regimes: online"
    with pytest.raises(KeyboardInterrupt):
        project.run(text, on_finish=stop_after(2))
    (checkpoint,) = project.folder.rglob("*.safetensors")
    checkpoint.unlink()
    assert_frame_equal(project.scores(text), project.scores(text, out="whole"))


def test_a_moved_project_continues(project, tmp_path_factory):
    project.run(DATA + "stream: {steps: 1}")
    project.folder = shutil.copytree(project.folder, tmp_path_factory.mktemp("moved") / "here")
    project.path = project.folder / "trial.yaml"
    assert len(project.run(DATA + "stream: {steps: 1}", on_finish=stop_after(1)).records) == 2


def test_active_order_learns_what_the_tagger_chooses(project):
    text = DATA + "stream: {batch_size: 10, steps: 2, order: active}\nregimes: online\nkeep_models: true"
    results, (_, data) = project.run(text), project.load(text)
    train = [data.train[i] for i in shuffled(84, 0)]
    chosen = choose(learn(make_tagger("crf"), train[:10]), Corpus(train[10:]).tokens, 10)
    kept = load(results.folder / "models" / "crf-online-active-seed0.safetensors")
    assert kept.has_learnt(Corpus(train).tokens) == [i < 10 or i - 10 in chosen for i in range(84)]
    assert results.table().order.tolist() == ["shuffled"] * 2 + ["active"] * 2


def test_in_the_order_of_documents_each_batch_brings_whole_ones(project):
    for i, sentence in enumerate(project.sentences):
        sentence.document = f"article{i // 6}"
    project.corpus("all.conll", project.sentences)
    text = DATA + "stream: {batch_size: 12, steps: 1, order: documents}\nregimes: online\nkeep_models: true"
    kept = load(project.run(text).folder / "models" / "crf-online-seed0.safetensors")
    learnt = compress(project.sentences, kept.has_learnt(Corpus(project.sentences).tokens))
    assert list(Counter(sentence.document for sentence in learnt).values()) == [6, 6]


def test_extra_points_join_the_curve_but_not_the_steps(project):
    results = project.run("data: {corpus: sample}\nlearners: unigram")
    curve = pd.read_csv(results.folder / "curve.csv").groupby("regime").sentences_seen.apply(sorted)
    assert curve["online"] == curve["batch"] == [17, 35, 70, 140, 210, 280]
    assert pd.read_csv(results.folder / "steps.csv").step.tolist() == [1, 2, 3, 4] * 2


def test_a_slow_learner_is_retrained_at_some_steps_with_seeds_of_its_own(project):
    learners = "[unigram, {type: unigram, name: slow, retrain_every: 3, seeds: [1, 5]}]"
    table = project.scores(DATA + f"learners: {learners}\nseeds: [0, 1]\nstream: {{steps: 8}}")
    steps = table.query("learner == 'slow'").groupby(["regime", "seed"]).step.apply(list).to_dict()
    every = list(range(1, 9))
    assert steps == {("batch", 1): [2, 5, 8], ("batch", 5): [2, 5, 8], ("online", 1): every, ("online", 5): every}
    both = table.query("regime == 'batch' and seed == 1").pivot(index="step", columns="learner", values="score")
    assert both.dropna().slow.tolist() == both.dropna().unigram.tolist()
