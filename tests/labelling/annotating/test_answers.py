import pytest

from benchmarks.support.annotator import open_project
from pipeline.corpus import read_corpus
from pipeline.errors import StreamtagError
from pipeline.labelling.annotating import leases, shortlist
from pipeline.labelling.annotating.answering import ConflictError, record
from pipeline.labelling.annotating.label_types import label_types
from pipeline.labelling.annotating.records import Answer
from pipeline.labelling.annotating.reports import Reports
from pipeline.labelling.annotating.search import history
from pipeline.labelling.annotating.starting import prepare
from pipeline.labelling.annotating.tokens import clusters
from pipeline.labelling.working_model import WorkingModel
from pipeline.learners import load

SWAPPED = ["O", "B-LOC", "O", "O", "B-PER", "O", "O"]


def test_an_answer_shows_in_the_very_next_guess(team):
    first = team.shown()
    assert set(first["guess"]["labels"]) == {None}
    assert team.send(first)["sentence"]["guess"]["labels"] == team.gold.labels_of(first["tokens"])


def test_a_retry_changes_nothing_and_a_stale_answer_is_refused(team):
    shown = team.shown()
    reply, position = team.send(shown), team.store.last_position()
    assert team.send(shown) == reply
    with pytest.raises(ConflictError):
        team.send(shown, labels=SWAPPED)
    assert team.store.last_position() == position
    team.send(reply["stored"], labels=SWAPPED)
    with pytest.raises(ConflictError):
        team.send(shown)  # the first answer, arriving late
    assert read_corpus(team.store.path).labels == [SWAPPED]


def test_no_sentence_goes_to_two_annotators_even_across_a_restart(team, monkeypatch):
    held = team.shown("Ravi")
    answered = team.label(10)
    team.restart()
    answered += team.label()
    assert team.shown("Ravi")["key"] == held["key"]
    assert len({held["key"], *(shown["key"] for shown in answered)}) == len(answered) + 1 == 50
    monkeypatch.setattr(leases, "ABANDONED_AFTER", -1)
    assert [shown["key"] for shown in team.label()] == [held["key"]]
    assert team.send(held, "Ravi")["labelled"] == 51


def test_an_undone_answer_leaves_the_weights_and_comes_back_with_its_labels(team):
    team.send(team.shown(), labels=["O"] * 4 + ["B-LOC", "O", "O"])
    stored = team.send(team.shown())["stored"]
    assert "PER" in team.saved().labels.types
    again = team.send(stored, state="open")["sentence"]
    assert (again["key"], again["labels"]) == (stored["key"], stored["labels"])
    assert team.saved().labels.types == ["LOC"]
    team.project.model.follow_file()
    assert team.project.tagger.labels.types == ["LOC"]


def test_a_skipped_sentence_is_not_learnt_and_can_be_found(team):
    skipped = team.send(team.shown(), state="skipped")["stored"]
    answered = team.label(3)
    assert team.saved().has_learnt([skipped["tokens"]]) == [False]

    def found(search, annotator="Ama"):
        return [answer["key"] for answer in history(team.store, annotator, search)["answers"]]

    assert found("skipped") == [skipped["key"]]
    assert found(answered[1]["tokens"][1].upper()) == [answered[1]["key"]]
    assert found("loc") == [shown["key"] for shown in reversed(answered)]
    assert found("", "Ravi") == []


def test_a_split_sentence_is_not_offered_again(start):
    team = start(2, test_share=0)
    shown = team.shown()
    tokens = [*shown["tokens"][:2], "we", "nt", *shown["tokens"][3:]]
    team.send(shown, tokens=tokens, labels=["O"] * 8)
    team.restart()
    assert len(team.label()) == 9
    assert team.saved().has_learnt([tokens, shown["tokens"]]) == [True, False]
    assert len(history(team.store, "Ama", "went")["answers"]) == 10
    WorkingModel(team.model).unlearn(containing=f"{tokens[1]} went")
    assert tokens[1].encode() not in team.store.path.read_bytes()


def test_an_old_name_is_read_as_the_new_one(start):
    team = start(test_share=0)
    team.label(1)
    team.saved()
    shown = team.shown()
    WorkingModel(team.model).relabel({"PER": "O", "LOC": "PLACE"})
    assert team.send(shown)["stored"]["labels"] == ["O", "O", "O", "O", "B-PLACE", "O", "O"]
    team.restart(["PER", "LOC"])
    assert team.project.types().names == ["PLACE"]


@pytest.mark.parametrize(
    ("tokens", "labels", "problem"),
    [
        (["ශ්‍", "රී", "ලංකාව"], ["O"] * 3, "conjunct"),
        (["ශ්‍රීලංකාව"], ["O"], "across a space"),
        (["ශ්‍රී", "x"], ["O"] * 2, "spell"),
        (["ශ්‍රී", "ලංකාව"], ["O"], "one label"),
        (["ශ්‍රී", "ලංකාව"], ["B-ORG", "O"], "no label"),
    ],
)
def test_an_unsound_answer_is_refused(tmp_path, save, tokens, labels, problem):
    project = open_project(tmp_path / "m", save("ශ්‍රී ලංකාව\n"), ["LOC"])
    key = int(project.next("Ama")["sentence"]["key"])
    with pytest.raises(StreamtagError, match=problem):
        project.next("Ama", Answer(key, "Ama", "labelled", tokens, labels))


def test_conjuncts_are_whole():
    assert clusters("ප්‍රදේශය") == ["ප්‍ර", "දේ", "ශ", "ය"]
    assert clusters("ධර‍්ම") == ["ධ", "ර‍්ම"]
    assert clusters("ஸ்ரீமதி") == ["ஸ்ரீ", "ம", "தி"]


def test_a_disagreement_is_unknown_until_a_review_settles_it(start):
    team = start(test_share=0, overlap=1)
    [first] = team.label(1)
    second = team.shown("Ravi")
    assert (second["key"], second["guess"], second["labels"]) == (first["key"], None, None)
    tokens = [*first["tokens"][:2], "we", "nt", *first["tokens"][3:]]
    team.send(second, "Ravi", tokens=tokens, labels=["O", "B-PER", "O", "O", "O", "B-PER", "O", "O"])
    assert team.shown("Mala")["key"] != first["key"]
    assert read_corpus(team.store.path).labels == [["O", "B-PER", "O", "O", "O", None, "O", "O"]]
    review = Reports(team.project).review()
    assert (review["agreements"][0]["f1"], review["cases"][0]["differing"]) == (0.5, [5])
    team.send(first, "Mala", "reviewed", labels=SWAPPED)
    assert read_corpus(team.store.path).labels == [SWAPPED]
    assert Reports(team.project).review()["cases"] == []


def test_a_review_replaces_only_the_one_that_its_reviewer_was_shown(team):
    [shown] = team.label(1)
    case, gold = shown | {"revision": 0}, team.gold.labels_of(shown["tokens"])
    undone = team.send(case, "Mala", "reviewed")["stored"]
    team.send(case, "Mala", "unreviewed")
    first = team.send(case, "Mala", "reviewed", labels=SWAPPED)["stored"]
    for stale, state in (case, "reviewed"), (undone, "reviewed"), (first, "unreviewed"):
        with pytest.raises(ConflictError, match="Mala has settled") as refusal:
            team.send(stale, "Ravi", state)
        assert refusal.value.details == {"settled": first}
    assert team.send(case, "Mala", "reviewed", labels=SWAPPED)["stored"] == first
    assert team.send(first, "Ravi", "reviewed")["stored"]["labels"] == gold


def test_the_audit_finds_a_slip(start):
    team = start(12, test_share=0)
    team.label(55)
    newer = history(team.store, "Ama")
    older = history(team.store, "Ama", before=newer["more_before"])
    assert (len({each["key"] for each in newer["answers"] + older["answers"]}), older["more_before"]) == (55, None)
    slip = team.send(team.shown(), labels=SWAPPED)["stored"]
    [case] = Reports(team.project).review()["cases"]
    assert (case["key"], case["versions"][1]["labels"]) == (slip["key"], team.gold.labels_of(slip["tokens"]))


def test_relabel_and_unlearn_reach_every_answer(team):
    answered = team.label(10)
    secrets = [next(shown for shown in answered if shown["is_test"] == side)["tokens"][1] for side in (True, False)]
    team.saved()
    WorkingModel(team.model).relabel({"PER": "NAME"})
    for secret in secrets:
        WorkingModel(team.model).unlearn(containing=secret)
        assert secret.encode() not in team.store.path.read_bytes()
    team.restart()
    assert team.project.types().names == ["NAME", "LOC"]
    assert [answer["labels"][1] for answer in history(team.store, "Ama")["answers"]] == ["B-NAME"] * 8
    offered = team.project.pool.training | team.project.pool.test
    assert not any(set(secrets) & set(candidate.item.tokens) for candidate in offered.values())


def test_a_mistyped_type_goes_at_the_next_start_unless_it_was_used(team):
    team.project.add_types(["OGR"])
    team.label(1)
    team.restart(["ORG", "LOC"])
    assert team.project.types().names == ["PER", "LOC", "ORG"]


def test_a_name_list_given_later_fills_in_guesses_and_loses_nothing(team, save):
    team.label(2)
    team.saved()
    prepare(team.model, options={"gazetteers": {"LOC": save("Ostra\n", "towns.txt")}})
    assert (team.saved().options["gazetteers"], team.saved().sentences_seen) == ({"LOC": ["Ostra"]}, 2)
    project = open_project(team.model, save("Rain fell all over the town of Ostra\n"), test_share=0)
    assert project.next("Ravi")["sentence"]["guess"]["labels"][-1] == "B-LOC"


def test_an_existing_model_keeps_its_types_and_is_not_asked_what_it_knows(ner_model, save):
    project = open_project(ner_model, save("visit Zorvia\nwe visit Quibland today\n"), ["PER"], test_share=0)
    assert project.types().names == ["PER", "LOC", "ORG"]
    shown = project.next("Ama")["sentence"]
    assert shown["tokens"][2] == "Quibland"
    assert project.next("Ama", Answer(int(shown["key"]), "Ama", "skipped", []))["sentence"] is None
    with pytest.raises(StreamtagError, match="spans"):
        prepare(ner_model, ["NOUN"], are_tags=True)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [([], "--types"), (["--types", "B-PER"], "type alone"), (["--types", "A", "--gazetteer", "A"], "TYPE=FILE")],
)
def test_a_mistaken_command_leaves_no_model(streamtag, tmp_path, save, arguments, problem):
    assert problem in streamtag("label", tmp_path / "m", save("Go home.\n"), "--port", 0, *arguments).err
    assert not list(tmp_path.glob("m*"))


def marks_in(tagger):
    return [example.marks for example in tagger.trainer.rehearsal.examples]


def test_an_answer_marks_the_types_that_were_on_offer_whenever_they_are_first_used(start):
    team = start(test_share=0)
    team.send(team.shown(), labels=["O"] * 7)
    team.send(team.shown(), labels=["O"] * 4 + ["B-LOC", "O", "O"])
    team.project.add_types(["ORG"])
    team.label(1)
    expected = [("LOC", "PER"), ("LOC", "PER"), ("LOC", "ORG", "PER")]
    assert sorted(marks_in(team.project.tagger)) == sorted(marks_in(team.saved())) == sorted(expected)
    WorkingModel(team.model).relabel({"PER": "NAME", "ORG": "O"})
    assert marks_in(load(team.model)) == [("LOC", "NAME")] * 3


def test_an_erased_sentence_does_not_come_back_around_another(start):
    team = start(1, test_share=0)
    secret = team.label(1)[0]["tokens"][1]
    team.saved()
    WorkingModel(team.model).unlearn(containing=secret)
    assert len(team.label()) == 4
    assert secret.encode() not in team.store.path.read_bytes()


def test_spans_and_tags_can_change_places_only_until_something_is_labelled(tmp_path, save, pos_model):
    pool = save("Go home\n")
    for names, are_tags in (["A"], False), (["NOUN"], True), (["PER"], False):
        assert open_project(tmp_path / "m", pool, names, are_tags=are_tags).types() == (names, not are_tags)
    with pytest.raises(StreamtagError, match="--tags"):
        prepare(pos_model, ["PER"])


def test_a_neural_model_learns_each_answer_and_loses_an_undone_one(start, tmp_path, monkeypatch):
    monkeypatch.setattr(shortlist, "NEURAL_CONSIDERED", 8)
    prepare(tmp_path / "ner.model", ["PER", "LOC"], learner="bilstm-crf")
    team = start(test_share=0)
    [kept] = team.label(1)
    tagged, marginals = [], team.project.tagger.marginals
    monkeypatch.setattr(team.project.tagger, "marginals", lambda given: tagged.extend(given) or marginals(given))
    team.project.upkeep()
    assert len(tagged) == 8
    reply = team.send(team.shown())
    assert reply["sentence"]["guess"]["labels"] == team.gold.labels_of(reply["sentence"]["tokens"])
    team.saved()
    team.send(reply["stored"], state="open")
    assert team.saved().has_learnt([kept["tokens"], reply["stored"]["tokens"]]) == [True, False]


def test_the_steps_that_sqlite_takes_to_record_an_answer_do_not_grow_with_the_answers(start):
    team = start(20, test_share=0)

    def steps():
        shown, taken = team.shown(), []
        answer = Answer(annotator="Ama", state="labelled", **team.gold.answer_to(shown) | {"key": int(shown["key"])})
        with team.project.writing() as db:
            types = label_types(db, team.project.tagger)
            db.set_progress_handler(lambda: taken.append(1), 1)
            record(db, answer, types)
        return len(taken)

    team.label(2)
    at_first = steps()
    team.label(60)
    assert steps() < at_first + 60
