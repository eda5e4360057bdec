"""A correction holds, whatever is learnt, retried or restored afterwards."""

import shutil
from pathlib import Path
from unittest import mock

import pytest

from pipeline import StreamtagError, WorkingModel, read_corpus
from pipeline.corpus import Sentence
from pipeline.labelling.store import Annotation, Store
from pipeline.server.worker import MAX_CRASHES, Worker


def visit(i, person="PER", place="LOC"):
    labels = [f"B-{person}" if person else "O", "O", f"B-{place}" if place else "O"]
    return Sentence([f"Name{i}x", "visited", f"Town{i}x"], labels)


def visits(name, numbers, **types):
    lines = ["".join(map("{} {}\n".format, s.tokens, s.labels)) for s in (visit(i, **types) for i in numbers)]
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("\n".join(lines))
    return name


def holds(text):
    return any(text.encode() in path.read_bytes() for path in Path().glob("m*"))


def types(model):
    return sorted(model.load().labels.types)


def annotate(id, *sentences, crashes=0):
    store = Store("m.annotations")
    store.put([Annotation(id, sentences)])
    worker = Worker(Path("m"), store, lambda *_: None, crashes)
    while worker.step():
        worker.next_rebuild = 0


def killed_before_saving_the_model(command):
    with mock.patch.object(Path, "replace", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        command()


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = WorkingModel("m")
    model.learn(visits("a.conll", range(20)))
    return model


def test_sentences_that_a_correction_took_out_come_back_with_the_earlier_version(model):
    assert model.learn(visits("a.conll", range(15)))["sentences_seen"] == 15
    assert model.unlearn(last=True)["sentences_seen"] == 20


def test_a_short_file_under_an_old_name_is_stopped(model):
    with pytest.raises(StreamtagError, match="19 would be taken out"):
        model.learn(visits("a.conll", [0, 99]))


def test_an_erased_name_comes_back_only_on_request(model):
    model.unlearn(containing="Name7x")
    model.learn(visits("a.conll", range(21)))
    annotate("1", visit(7))
    assert not holds("Name7x")
    model.learn("a.conll", again=True)
    assert holds("Name7x")


def test_an_unlearnt_file_is_skipped_in_a_folder_but_learnt_by_name(model):
    model.learn(visits("weeks/b.conll", range(20, 30)))
    model.unlearn("weeks/b.conll")
    assert model.learn("weeks")["sentences_seen"] == 20
    assert model.learn("weeks/b.conll")["sentences_seen"] == 30


def test_later_labels_follow_a_renaming_until_it_is_ended(model):
    model.relabel({"LOC": "GPE"})
    model.learn(visits("a.conll", range(21)))
    annotate("1", visit(50))
    assert (types(model), model.load().sentences_seen) == (["GPE", "PER"], 22)
    model.relabel({"LOC": "LOC"})
    model.learn(visits("b.conll", [60]))
    assert types(model) == ["GPE", "LOC", "PER"]


@pytest.mark.parametrize("by", ["file", "annotation"])
def test_growing_a_file_keeps_a_correction_made_elsewhere(model, by):
    if by == "file":
        model.learn(visits("fix.conll", [3], place="ORG"))
    else:
        annotate("1", visit(3, place="ORG"))
    model.learn(visits("a.conll", range(21)))
    model.unlearn(containing="Name9x")
    remembered = {example.tokens[0]: example.labels for example in model.load().trainer.rehearsal.examples}
    assert remembered["Name3x"][2] == "B-ORG"


def test_unlearning_an_edited_file_leaves_another_file_with_its_sentences(model):
    model.learn(visits("all.conll", range(40)))
    assert model.unlearn(visits("a.conll", range(1, 20)))["sentences_seen"] == 40


def test_a_second_pass_over_a_file_adds_its_types(model):
    model.learn(visits("b.conll", range(20, 50), place=None), marks=["PER"])
    model.learn(visits("b.conll", range(20, 50), person=None), marks=["LOC"])
    assert {example.labels for example in model.load().trainer.rehearsal.examples} == {("B-PER", "O", "B-LOC")}


def test_marks_that_were_forgotten_can_be_given_afterwards(model):
    model.learn(visits("b.conll", range(20, 50), place=None), force=True)
    assert model.learn("b.conll", marks=["PER"])["sentences_seen"] == 50
    assert model.load().trainer.rehearsal.examples[-1].marks == ("PER",)


def test_a_type_that_was_unlearnt_is_no_longer_ruled_out(model):
    model.learn([visits("typo.conll", [20], place="MISC"), visits("b.conll", range(30, 40))])
    model.unlearn("typo.conll")
    assert not holds("MISC")


@pytest.mark.parametrize("what", [{"last": True}, {"files": "b.conll"}])
def test_a_killed_unlearn_is_finished_and_not_done_twice(model, what):
    model.learn(visits("b.conll", range(20, 30)))
    killed_before_saving_the_model(lambda: model.unlearn(**what))
    assert model.unlearn(**what)["sentences_seen"] == 20
    assert model.learn("b.conll")["sentences_seen"] == 30


def test_a_killed_swap_is_finished_and_not_swapped_back(model):
    WorkingModel("m", allowed_tags={"Name1x": ["B-PER"]}).learn()
    killed_before_saving_the_model(lambda: model.relabel({"PER": "LOC", "LOC": "PER"}))
    model.relabel({"PER": "LOC", "LOC": "PER"})
    assert model.load().predict_one(visit(1).tokens) == ["B-LOC", "O", "B-PER"]


def test_a_model_from_a_backup_takes_up_a_renaming(model):
    shutil.copy("m", "backup")
    model.relabel({"LOC": "GPE"})
    shutil.copy("backup", "m")
    model.learn(visits("b.conll", [30], place="GPE"))
    assert types(model) == ["GPE", "PER"]


def test_a_store_from_a_backup_brings_no_name_back(model):
    shutil.copy("m.annotations", "backup")
    model.unlearn(containing="Name7x")
    shutil.copy("backup", "m.annotations")
    model.relabel({"LOC": "GPE"})
    assert not holds("Name7x")


def test_a_name_is_erased_from_a_store_that_was_set_aside(model):
    Path("m").unlink()
    model.learn(visits("b.conll", range(5, 10)))
    model.unlearn(containing="Name7x")
    assert Path("m.annotations.old1").exists()
    assert not holds("Name7x")


def test_a_store_that_was_named_once_goes_on_being_used(model):
    WorkingModel("other", store="kept").learn("a.conll")
    WorkingModel("other").learn(visits("b.conll", [30]))
    assert len(read_corpus("kept")) == 21


def test_an_annotation_that_was_skipped_counts_once_it_is_mended(model):
    annotate("1", visit(100), crashes=MAX_CRASHES)
    annotate("1", visit(101))
    model.unlearn(containing="Name9x")
    assert list(model.load().has_learnt([visit(101).tokens])) == [True]


def test_files_learnt_before_the_store_are_not_the_last_update(model):
    Path("m.annotations").unlink()
    Store("m.annotations", create=True)
    annotate("1", visit(100))
    model.learn("a.conll")
    assert model.unlearn(last=True)["withdrawn"] == [{"source": "annotation 1", "sentences": 1}]
