"""Word classes in the linear learners."""

import pickle
import shutil

import numpy as np
import pytest

from pipeline import StreamtagError, TrainingBatch, WorkingModel, load, make_tagger
from pipeline.features import KeyIndex, Words
from pipeline.labelling.explanation import Choice, contributions
from pipeline.model.file import read_state, write_state
from pipeline.vectors import classify
from pipeline.vectors.clustering import nearest_centres


@pytest.fixture
def task(kinds):
    """Training and test sentences in which nothing but a word's class tells its tag."""
    train, test = (
        [(["see", word], ["VERB", kind]) for kind, words in kinds.items() for word in words[part]]
        for part in (slice(15), slice(15, None))
    )
    return list(zip(*train, strict=True)), list(zip(*test, strict=True))


@pytest.fixture
def own_file(vectors, tmp_path):
    return shutil.copy(vectors, tmp_path / "own.vec")


def taught(task, learner="crf", **options):
    tagger = make_tagger(learner, **options)
    tagger.learn_many(*task[0])
    return tagger


def accuracy(tagger, task):
    sentences, labels = task[1]
    return np.mean([a == b for a, b in zip(tagger.predict_many(sentences), labels, strict=True)])


@pytest.mark.parametrize("learner", ["crf", "perceptron", "maxent"])
def test_words_that_were_never_labelled_are_tagged_by_their_class(learner, task, vectors):
    assert accuracy(taught(task, learner), task) < 0.8
    assert accuracy(taught(task, learner, vectors=vectors), task) > 0.95


def test_a_word_that_the_file_lacks_is_found_by_its_form_or_its_affixes(vectors, kinds):
    place = kinds["place"][0]
    words = Words([[place, place.upper(), "unheardometer", "ஃ", *kinds["tool"]]])
    own, upper, by_suffix, nothing, *tools = classify.word_classes(vectors).of_types(words)[1:]
    assert upper.tolist() == own.tolist()
    assert by_suffix[1] in np.array(tools)[:, 0]
    assert set(nothing) == {classify.NO_CLASS}


def test_a_word_with_a_space_is_found_under_its_underscore(tmp_path):
    (tmp_path / "words.vec").write_text("Hà_Nội 1 0\nb 0 1\nc 1 1\n", "utf-8")
    written, spaced = classify.word_classes(tmp_path / "words.vec").of_types(Words([["Hà_Nội", "Hà Nội"]]))[1:]
    assert spaced.tolist() == written.tolist()


def test_tagging_sums_the_features_that_training_uses(task, vectors, kinds):
    model = taught(task, vectors=vectors).model
    words, index = Words([["see", kinds["tool"][0], "ஃ", "see"], [kinds["place"][0]]]), KeyIndex()
    rows = model.featuriser.features(words, index).rows.reshape(len(words), -1)
    expected = model.weights(index.keys)[rows - 1].sum(axis=1)
    np.testing.assert_allclose(model.scores(words).emissions[:, :4], expected[:, :4], atol=1e-4)


def test_the_nearest_centres_are_those_that_sorting_finds():
    vectors, centres = np.split(np.random.default_rng(0).normal(size=(70, 5)), [50])
    assert nearest_centres(vectors, centres, 4).tolist() == np.argsort(-vectors @ centres.T)[:, :4].tolist()


def test_a_model_needs_its_file_no_more(task, own_file, tmp_path):
    tagger = taught(task, vectors=own_file)
    tagger.save(tmp_path / "model")
    tagger.export(tmp_path / "export")
    tagger.clone().save(tmp_path / "untrained")
    own_file.unlink()
    assert tmp_path.name.encode() not in (tmp_path / "export").read_bytes()
    for copy in load(tmp_path / "export"), pickle.loads(pickle.dumps(tagger)):
        np.testing.assert_array_equal(copy.marginals(task[1][0]), tagger.marginals(task[1][0]))
    for copy in load(tmp_path / "model"), load(tmp_path / "model").clone(), load(tmp_path / "untrained"):
        copy.learn_many(*task[0])
        assert accuracy(copy, task) > 0.95


def test_vectors_can_be_added_and_taken_away(task, vectors):
    plain = taught(task)
    added = plain.with_options(vectors=vectors)
    assert accuracy(added, task) > 0.95 > accuracy(plain, task)
    assert (added.n_updates, added.options["vectors"].path) == (1, vectors)
    assert not any(name.startswith("vectors.") for name in added.with_options(vectors=None).state(for_tagging=False))


def test_adding_vectors_keeps_what_is_not_remembered(task, vectors):
    tagger = make_tagger("crf")
    tagger.update(TrainingBatch([["rain"]] * 5, [["WEATHER"]] * 5))
    tagger.learn_many(*task[0])
    tagger.forget([["rain"]])
    tagger.update(TrainingBatch([["snow"]], [["WEATHER"]], labelled_by="model"))
    assert tagger.with_options(vectors=vectors).predict_one(["rain"]) == ["WEATHER"]


def test_a_working_model_takes_vectors_and_is_rebuilt_without_their_file(task, own_file, tmp_path):
    rows = (f"see\tVERB\n{tokens[1]}\t{labels[1]}\n" for tokens, labels in zip(*task[0], strict=True))
    (tmp_path / "a.conll").write_text("\n".join(rows))
    model = tmp_path / "model"
    WorkingModel(model).learn(tmp_path / "a.conll")
    assert WorkingModel(model, vectors=str(own_file)).learn()["saved"]
    assert not WorkingModel(model, vectors=str(own_file)).learn()["saved"]
    own_file.unlink()
    assert WorkingModel(model).unlearn(containing=task[0][0][0][1])["saved"]
    assert accuracy(load(model), task) > 0.95
    WorkingModel(model, vectors=None, memory=4).learn()  # the store has what the memory lacks
    assert (load(model).options["vectors"], load(model).sentences_seen) == (None, 44)


def test_vectors_that_a_model_relies_on_stay_unless_it_can_learn_again(vectors, tmp_path, streamtag):
    (tmp_path / "a.conll").write_text("ஃ\tA\nஅ\tB\n\nஆ\tB\n", "utf-8")
    settings = "--set", f"vectors={vectors}", "--set", "replay=0"
    assert "vectors for only 0%" in streamtag("learn", tmp_path / "model", tmp_path / "a.conll", *settings).err
    with pytest.raises(StreamtagError, match="relies on its vectors"):
        WorkingModel(tmp_path / "model", vectors=None).learn()


def test_a_file_is_clustered_once_until_it_changes(own_file):
    first = make_tagger("crf", vectors=own_file).options["vectors"]
    assert make_tagger("maxent", vectors=str(own_file)).options["vectors"] is first
    own_file.write_text("lonely 1 0\n")
    assert make_tagger("crf", vectors=own_file).options["vectors"] != first


def test_class_features_are_named_by_their_words(task, vectors, kinds):
    tagger = taught(task, vectors=vectors)
    name, _ = tagger.strongest_features(1)["place"][0]
    assert name.startswith("like=")
    assert set(name.removeprefix("like=").split(", ")) <= set(kinds["place"])
    word = kinds["place"][-1]
    [terms] = contributions(tagger.model, [Choice(["see", word], ["VERB", "place"], [["VERB", "person"]])], 1)
    assert terms[0].feature == f"like={word}"


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(StreamtagError, match=r"absent\.vec: there is no such file of vectors"):
        make_tagger("crf", vectors=tmp_path / "absent.vec")


@pytest.mark.parametrize("damage", ["out of range", "missing"])
def test_damaged_classes_are_refused(damage, task, vectors, tmp_path):
    taught(task, vectors=vectors).save(tmp_path / "model")
    state, _ = read_state(tmp_path / "model")
    state["vectors.classes"] = state["vectors.classes"] + 2000
    kept = {name: value for name, value in state.items() if damage != "missing" or not name.startswith("vectors.")}
    write_state(tmp_path / "model", kept)
    with pytest.raises(StreamtagError, match="damaged"):
        load(tmp_path / "model")
