"""Correcting a model. The oracle is a second model that never had the fault."""

import os
import shutil
import stat
from pathlib import Path

import numpy as np
import pytest

from pipeline import StreamtagError, WorkingModel, load, make_tagger, read_corpus
from pipeline.features import Words
from pipeline.labelling import store
from pipeline.labelling.changes import Batch
from pipeline.labelling.history import History, score_and_learn

PROBES = [["we", "met", "Bolama", "in", "Dinton", "then", "joined", "Felcorp", "took", "Gamex"]]
SMALL = {"crf": {}, "hmm": {}, "bilstm-crf": {"epochs": 1, "hidden": 8}}


@pytest.fixture
def weeks(invent, write):
    return [write(f"week{i}.conll", invent(40, i)) for i in range(3)]


def learnt(name, files, learner="crf", **options):
    model = WorkingModel(name, learner, **SMALL.get(learner, {}), **options)
    model.learn(files, force=True)
    return model


def assert_same(model, oracle):
    ours, theirs = model.load(), oracle.load()
    assert (ours.labels, ours.sentences_seen, ours.n_updates) == (
        theirs.labels,
        theirs.sentences_seen,
        theirs.n_updates,
    )
    np.testing.assert_array_equal(ours.marginals(PROBES), theirs.marginals(PROBES))
    assert History.of(ours).running == History.of(theirs).running
    assert stored(model) == stored(oracle)


def stored(model):
    corpus = read_corpus(model.store_path)
    return sorted(zip(corpus.tokens, corpus.labels, strict=True))


def files_of(model):
    return model.path.read_bytes() + model.store_path.read_bytes()


def test_every_sentence_is_recorded_privately(weeks):
    model = learnt("m", weeks)
    assert read_corpus("m.annotations").tokens == read_corpus(weeks).tokens
    assert stat.S_IMODE(model.store_path.stat().st_mode) == 0o600


@pytest.mark.parametrize("how", [{"replay": 0}, {"store": False}])
def test_no_store_is_kept_if_that_was_asked_once(weeks, how):
    WorkingModel("m", **how).learn(weeks[0])
    WorkingModel("m").learn(weeks[1])
    assert (Path("m.annotations").exists(), load("m").n_updates) == (False, 2)
    with pytest.raises(StreamtagError, match="only its store"):
        WorkingModel("m").unlearn(last=True)


@pytest.mark.parametrize("learner", SMALL)
def test_after_unlearning_a_file_it_is_the_model_that_never_had_it(weeks, invent, write, learner):
    bad = write("bad.conll", invent(30, 9), LOC="ORG", ORG="TYPO")
    model = learnt("m", [weeks[0], bad, *weeks[1:]], learner)
    result = model.unlearn(bad)
    assert (result["withdrawn"], result["removed_labels"]) == ([{"source": bad, "sentences": 30}], ["B-TYPO", "I-TYPO"])
    assert_same(model, learnt("oracle", weeks, learner))
    assert b"on9x" not in files_of(model)
    assert model.learn(bad, force=True)["updates"]


def test_learners_that_cannot_continue_can_unlearn(weeks):
    model = learnt("m", weeks, "crfsuite")
    model.unlearn(weeks[1])
    assert_same(model, learnt("oracle", [weeks[0], weeks[2]], "crfsuite"))


def test_a_file_is_found_under_another_name_when_edited_and_when_gone(weeks, invent, write):
    model = learnt("m", weeks)
    Path(weeks[0]).rename("moved.conll")
    write(weeks[1], invent(40, 1)[:35])
    Path(weeks[2]).unlink()
    assert [each["sentences"] for each in model.unlearn(["moved.conll", *weeks[1:]])["withdrawn"]] == [40] * 3
    assert model.load().labels == []
    with pytest.raises(StreamtagError, match="learnt none"):
        model.unlearn("moved.conll")


def test_the_last_update_goes_one_at_a_time(weeks):
    model = learnt("m", weeks)
    for left in 2, 1:
        model.unlearn(last=True)
        assert_same(model, learnt(f"oracle{left}", weeks[:left]))


def test_a_name_is_erased_in_any_case_with_its_hashes(weeks, invent, write):
    secret = [[("met", "O"), (name, "B-PER")] for name in ("Xanthippe", "XANTHIPPES")]
    model = learnt("m", [weeks[0], write("more.conll", [*invent(9, 5), *secret])])
    hashes = Words([["Xanthippe"]]).attribute("spelling").tobytes()
    assert hashes in files_of(model)
    assert len(model.unlearn(containing="xanthippe", dry_run=True)["sentences"]) == 2
    assert b"Xanthippe" in files_of(model)
    model.unlearn(containing="xanthippe")
    assert b"xanthippe" not in files_of(model).lower()
    assert hashes not in files_of(model)
    assert_same(model, learnt("oracle", [weeks[0], write("clean.conll", invent(9, 5))]))
    assert model.learn("more.conll")["skipped"] == ["more.conll"]  # or the next run would bring the name back


@pytest.mark.parametrize("learner", ["crf", "hmm", "unigram"])
@pytest.mark.parametrize("name", ["week2.conll", "week2-fixed.conll"])
def test_a_corrected_file_replaces_its_earlier_version(weeks, invent, write, learner, name):
    taken_out = [[("Xanthippe", "B-LOC")]] * (name == "week2.conll")
    write(weeks[2], [*invent(40, 2), *taken_out], LOC="ORG")
    model = learnt("m", weeks, learner)
    assert model.learn(write(name, invent(40, 2)))["updates"][0]["withdrawn"] == len(taken_out)
    assert_same(model, learnt("oracle", [*weeks[:2], name], learner))
    assert b"Xanthippe" not in model.path.read_bytes()
    assert model.learn([*weeks, name])["updates"] == []


def test_a_bad_correction_can_be_taken_back_or_changed_back(weeks, invent, write):
    model, oracle = learnt("m", weeks), learnt("oracle", weeks)
    for undo in (lambda: model.unlearn(last=True)), (lambda: model.learn(write(weeks[2], invent(40, 2)))):
        model.learn(write(weeks[2], invent(40, 2), PER="LOC"), force=True)
        undo()
        assert_same(model, oracle)


def test_a_name_used_again_for_new_sentences_replaces_nothing(invent, write):
    model = WorkingModel("m")
    for week in range(2):
        model.learn(write("batch.conll", [*invent(20, week), [("Thanks", "O")]]))
    assert len(stored(model)) == 42
    model.unlearn("batch.conll")
    assert [tokens[0] for tokens, _ in stored(model)][:2] == ["Thanks", "on0x0"]


def test_a_file_that_has_grown_teaches_only_what_is_new(invent, write):
    model = learnt("m", write("all.conll", invent(30, 0)), "hmm")
    assert model.learn(write("all.conll", invent(45, 0)))["updates"][0]["sentences"] == 15
    np.testing.assert_array_equal(
        model.load().marginals(PROBES), learnt("o", "all.conll", "hmm").load().marginals(PROBES)
    )
    assert len(stored(model)) == 45


def test_a_second_pass_for_another_type_adds_to_the_first(invent, write):
    sentences = invent(60, 0, types=("PER", "DRUG"))
    model = learnt("m", write("people.conll", sentences, DRUG="O"))
    with pytest.raises(StreamtagError, match="--marks DRUG"):
        model.learn(write("drugs.conll", sentences, PER="O"))
    model.learn("drugs.conll", marks=["DRUG"])
    assert model.load().predict_one(["met", "Bolama", "and", "took", "Gamex"]) == ["O", "B-PER", "O", "O", "B-DRUG"]


@pytest.mark.parametrize("renames", [{"ORG": "COMPANY"}, {"ORG": "LOC"}, {"ORG": "O"}, {"LOC": "ORG", "ORG": "LOC"}])
def test_after_relabelling_it_is_the_model_that_had_those_labels(weeks, invent, write, renames):
    model = learnt("m", weeks)
    model.relabel(renames)
    assert_same(model, learnt("oracle", [write(f"o{i}.conll", invent(40, i), **renames) for i in range(3)]))
    assert model.learn(weeks)["updates"] == []


def test_relabelling_plain_tags_reaches_the_rules_and_refuses_a_stranger(write):
    tagged = [[("the", "DT"), ("fish", "NN"), ("swim", "VB")], [("fish", "NNS")]]
    model = learnt("m", write("pos.conll", tagged), allowed_tags={"cod": ["NNS"]}, forbidden_pairs=[("DT", "VB")])
    with pytest.raises(StreamtagError, match="there is no tag 'JJ'"):
        model.relabel({"JJ": "ADJ"})
    assert model.relabel({"NN": "NOUN", "NNS": "NOUN", "DT": "DET"})["labels"] == ["DET", "NOUN", "VB"]
    assert model.load().options["allowed_tags"] == {"cod": ["NOUN"]}
    assert list(model.load().options["forbidden_pairs"]) == [("DET", "VB")]


def test_gazetteers_and_rehearsal_can_change(weeks):
    model = learnt("m", weeks, memory=50)
    changes = {"gazetteers": {"towns": ["Dinton"]}, "memory": 9_000}
    WorkingModel("m", **changes).learn()
    assert_same(model, learnt("oracle", weeks, **changes))
    WorkingModel("m", replay=0).learn()
    assert len(model.load().trainer.rehearsal) == 0
    with pytest.raises(StreamtagError, match="cannot change"):
        WorkingModel("m", epochs=2).learn()


def test_what_was_learnt_outside_the_store_survives_a_rebuild(weeks):
    model = learnt("m", weeks)
    tagger = model.load()
    tagger.learn_one(["took", "Gamex"], ["O", "B-DRUG"])
    tagger.save("m")
    model.unlearn(weeks[0])
    assert model.load().predict_one(["took", "Gamex"]) == ["O", "B-DRUG"]


def test_a_model_alone_learns_and_takes_nothing_back_until_its_files_are_recorded(weeks):
    model = learnt("m", weeks[:2], memory=50)
    model.store_path.unlink()
    with pytest.raises(StreamtagError, match="only its store"):
        model.unlearn(last=True)
    model.learn(weeks[2])
    with pytest.raises(StreamtagError, match="that its store lacks"):
        model.relabel({"ORG": "LOC"})
    assert model.learn(weeks)["updates"] == []
    model.unlearn(weeks[1])
    assert (model.load().sentences_seen, len(stored(model))) == (80, 80)


@pytest.mark.parametrize("is_backup", [False, True])
def test_a_model_put_in_the_place_of_another_does_not_get_its_files(weeks, is_backup):
    model = learnt("m", weeks[0])
    shutil.copy("m", "backup")
    model.learn(weeks[1])
    Path("backup").replace("m") if is_backup else Path("m").unlink()
    model.learn(weeks[2])
    assert_same(model, learnt("oracle", [weeks[0]] * is_backup + [weeks[2]]))
    assert len(read_corpus("m.annotations.old1")) == 80


OPERATIONS = {
    "learn": lambda model, weeks: model.learn(weeks[2]),
    "unlearn": lambda model, weeks: model.unlearn(weeks[0]),
    "relabel": lambda model, weeks: model.relabel({"ORG": "LOC"}),
}


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize("moment", ["before the commit", "before the rename", "after the rename"])
def test_after_a_kill_the_next_command_finds_it_all_done_or_all_undone(weeks, monkeypatch, operation, moment):
    def die(*_):
        raise SystemExit

    model, oracle = learnt("m", weeks[:2]), learnt("oracle", weeks[:2])
    with monkeypatch.context() as patch:
        places = {"before the commit": (os, "fsync"), "before the rename": (Path, "replace")}
        patch.setattr(*places.get(moment, ("pipeline.files.sync_folder",)), die)
        with pytest.raises(SystemExit):
            OPERATIONS[operation](model, weeks)
    if moment != "before the commit":
        OPERATIONS[operation](oracle, weeks)
    model.learn(weeks[1])
    assert_same(model, oracle)
    assert (b"on0x" in files_of(model)) == (b"on0x" in files_of(oracle))


def test_a_model_answers_in_its_own_scheme_after_a_rebuild(weeks):
    tagger = make_tagger("crf")
    tagger.learn_one(["in", "Dinton"], ["O", "U-LOC"])
    tagger.save("m")
    learnt("m", weeks[:2]).unlearn(last=True)
    assert load("m").predict_one(["in", "Dinton"]) == ["O", "U-LOC"]


def test_no_copy_of_a_withdrawn_sentence_is_left_in_the_stores_pages(invent, write):
    for n in range(20, 80, 4):
        files = [write(f"{n}-{i}.conll", invent(n, i)) for i in range(3)]
        model = learnt(f"m{n}", files, "unigram")
        model.unlearn(files[0])
        assert b"on0x" not in files_of(model)


def test_unlearn_parses_each_stored_sentence_once(weeks, monkeypatch):
    model, parsed, row = learnt("m", weeks), [], store._row
    monkeypatch.setattr(store, "_row", lambda *fields: parsed.append(row(*fields)) or parsed[-1])
    model.unlearn(last=True)
    assert sum(each.labels is not None for each in parsed) == 120


def test_an_update_shares_the_earlier_entries_of_the_history_and_does_not_copy_them(weeks):
    tagger = learnt("m", weeks[:2]).load()
    first = History.of(tagger).entries[0]
    score_and_learn(tagger, read_corpus(weeks[2]), Batch(name="more"))
    assert History.of(tagger).entries[0] is first
    assert len(History.of(tagger).entries) == 3
