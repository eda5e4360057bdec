import json
from pathlib import Path

import pytest

from pipeline import StreamtagError, WorkingModel, load, read_corpus
from pipeline.labelling.distilling import teacher as teacher_module
from pipeline.labelling.store import Store
from pipeline.learners.encoder_cache import OutputCache, cache_key

# The teacher knows these names from a gazetteer, so a student can know them only from the teacher's labels.
KNOWN = {"PER": ["Quib", "Xan", "Wug", "Yod"], "LOC": ["Zor", "Vex", "Jup", "Hyx"]}
TAUGHT = {"Wug": "B-PER", "Yod": "B-PER", "Jup": "B-LOC", "Hyx": "B-LOC"}


def about(name, i, label=None):
    return [(f"n{i}", "O"), ("about", "O"), (name, label), ("today", "O")]


def taught_labels(model="student.model"):
    tagger = load(model)
    return {name: tagger.predict_one(["so", "about", name, "today"])[2] for name in TAUGHT}


def teacher_rows(model="student.model"):
    return Store(f"{model}.annotations").rows("batch LIKE 'teacher-%'")


@pytest.fixture
def teacher(write, invent):
    named = [about(name, i, f"B-{type}") for type, names in KNOWN.items() for name in names[:2] for i in range(4)]
    write("gold.conll", named + [about(f"Thing{i}", i, "O") for i in range(8)])
    write("more.conll", invent(20, 1, ("PER", "LOC")))
    WorkingModel("teacher.model", gazetteers=KNOWN).learn(["gold.conll", "more.conll"])
    lines = [f"r{i} about {name} today" for name in [*TAUGHT, "Thing1", "Thing9"] for i in range(10)]
    Path("raw.txt").write_text("\n".join([*lines, lines[0], "n0 about Quib today"]))
    return "teacher.model"


@pytest.fixture
def student(teacher):
    working = WorkingModel("student.model")
    working.distil(teacher, "raw.txt")
    return working


def test_the_command_teaches_names_that_the_gold_lacks_and_keeps_dev_out(teacher, write, streamtag):
    write("dev.conll", [[("r0", "O"), *about(name, 0, label)[1:]] for name, label in TAUGHT.items()])
    before = Path(teacher).read_bytes(), Path(f"{teacher}.annotations").read_bytes()
    outcome = streamtag("distil", teacher, "student.model", "raw.txt", "--dev", "dev.conll", "--json")
    result = json.loads(outcome.out)
    assert (result["raw_sentences"], result["gold_sentences"], result["sentences_seen"]) == (56, 44, 44)
    assert result["dev"]["teacher"] == result["dev"]["student"] == 1 > result["dev"]["crf"]
    assert "(100%)" in outcome.err
    assert before == (Path(teacher).read_bytes(), Path(f"{teacher}.annotations").read_bytes())
    assert "plain crf" in streamtag("distil", teacher, "student.model", "raw.txt", "--dev", "dev.conll").out
    assert "56 sentences" in streamtag("info", "student.model").out


def test_teacher_labels_are_not_learnt_scored_or_downloaded(student):
    tagger = student.load()
    assert tagger.has_learnt([["r1", "about", "Wug", "today"]]) == [False]
    assert tagger.unseen([["Wug"]]) == [[True]]
    assert student.learn("gold.conll")["running_score"] is None
    assert read_corpus("student.model.annotations").tokens == read_corpus(["gold.conll", "more.conll"]).tokens


def test_a_persons_label_of_a_raw_sentence_is_new_and_wins(student, write):
    sentence = [("r1", "O"), *about("Wug", 0, "B-LOC")[1:]]
    [update] = student.learn(write("own.conll", [sentence]), marks=["LOC"])["updates"]
    assert (update["sentences"], update["scored_sentences"]) == (1, 1)
    student.relabel({"PER": "WHO"})
    examples = student.load().trainer.rehearsal.examples
    [example] = [each for each in examples if each.tokens[:3] == ("r1", "about", "Wug")]
    assert (example.labels[2], example.labelled_by) == ("B-LOC", "person")


def test_what_the_teacher_taught_outlasts_updates_and_rebuilds(student, write, invent):
    student.learn([write(f"week{i}.conll", invent(10, i, ("PER", "LOC"))) for i in range(2, 8)])
    student.learn(write("late.conll", invent(30, 9, ("DRUG", "PER"))))
    assert student.load().predict_one(["took", "Gumex", "then"])[1] == "B-DRUG"
    student.unlearn("week3.conll")
    student.learn(write("week4.conll", invent(10, 4, ("PER", "LOC"))[1:]))
    assert taught_labels() == TAUGHT
    student.relabel({"LOC": "PLACE"})
    assert taught_labels() == TAUGHT | {"Jup": "B-PLACE", "Hyx": "B-PLACE"}


def test_taking_back_an_update_restores_the_student(student, write, invent):
    sentences = [["about", name] for name in TAUGHT]
    before = student.load().marginals(sentences)
    student.learn(write("week2.conll", invent(10, 2, ("PER", "LOC"))))
    student.unlearn(last=True)
    assert all((a == b).all() for a, b in zip(before, student.load().marginals(sentences), strict=True))


def test_erased_text_leaves_the_teachers_sentences_and_stays_out(student, teacher):
    assert student.unlearn(containing="wug")["withdrawn"][0]["sentences"] == 10
    student.distil(teacher, "raw.txt")
    assert not any(b"Wug" in path.read_bytes() for path in Path().glob("*student*"))


def words_in(model):
    return {token for row in Store(f"{model}.annotations").rows("1") for token in row.tokens}


@pytest.mark.parametrize(
    ("model", "name"), [("student.model", "Wug"), ("student.model", "Unmet"), ("teacher.model", "Quib")]
)
def test_distilling_again_takes_no_other_sentence_with_an_erased_text(
    student, teacher, write, monkeypatch, model, name
):
    WorkingModel(model).unlearn(containing=name.lower())
    WorkingModel(teacher).learn(write("later.conll", [about(name, 50, "B-PER"), about("Xan", 51, "B-PER")]))
    Path("new.txt").write_text(f"ask {name}s about it\nask Yod about it")
    labelled, label_raw = [], teacher_module.label_raw
    monkeypatch.setattr(teacher_module, "label_raw", lambda by, raw: labelled.extend(raw) or label_raw(by, raw))
    assert student.distil(teacher, ["raw.txt", "new.txt"])["is_complete"]
    assert {"ask", "n51"} <= words_in("student.model")
    assert name not in str(labelled)
    assert not any(name.lower().encode() in path.read_bytes().lower() for path in Path().glob("*student*"))


def test_learning_an_erased_text_again_lets_it_be_distilled(student, teacher, write):
    student.unlearn(containing="Wug")
    student.unlearn(containing="Yod")
    student.learn(write("own.conll", [about("Wug", 50, "B-PER"), about("Hyx", 51, "B-LOC")]), again=True)
    Path("new.txt").write_text("ask Wug\nask Yod")
    student.distil(teacher, "new.txt")
    assert [row.tokens for row in teacher_rows()] == [["ask", "Wug"]]


def test_erased_text_leaves_the_cache_of_the_teachers_encoder(student, monkeypatch, tmp_path):
    monkeypatch.setenv("STREAMTAG_CACHE", str(tmp_path / "cache"))
    tagger = student.load()
    tagger.notes["teacher"]["encoder"] = "any"
    tagger.save(student.path)
    erased, kept = (cache_key("any", ["r1", "about", name, "today"]) for name in ("Wug", "Yod"))
    OutputCache(1).put({erased: b"a", kept: b"b"})
    student.unlearn(containing="Wug")
    assert OutputCache(1).get([erased, kept]) == {kept: b"b"}


@pytest.mark.parametrize("what", [["--teacher"], ["raw.txt"]])
def test_without_the_teachers_labels_a_student_is_a_plain_crf(student, streamtag, what):
    assert streamtag("unlearn", "student.model", *what).code == 0
    WorkingModel("plain.model").learn(["gold.conll", "more.conll"])
    plain, left = (load(name).marginals([["about", "Wug"]])[0] for name in ("plain.model", "student.model"))
    assert (plain == left).all()


def test_a_correction_is_not_outvoted_by_a_teacher_that_learnt_the_mistake(teacher, write):
    Path("raw.txt").write_text("\n".join(f"r{i} about {name} today" for name in ("Zor", "Jup") for i in range(200)))
    student = WorkingModel("student.model")
    student.distil(teacher, "raw.txt")
    Path("gold.conll").write_text(Path("gold.conll").read_text().replace("Zor\tB-LOC", "Zor\tB-PER"))
    student.learn("gold.conll")
    assert {(row.tokens[2], row.labels[2]) for row in teacher_rows()} == {("Zor", None), ("Jup", "B-LOC")}
    assert student.load().predict_one(["r1", "about", "Zor", "today"])[2] == "B-PER"
    student.distil(teacher, "raw.txt")
    assert student.load().predict_one(["r1", "about", "Zor", "today"])[2] == "B-PER"


def test_distilling_again_keeps_the_students_own_and_follows_the_teacher(student, teacher, write, invent):
    own, shared = write("own.conll", invent(5, 2, ("PER", "LOC"))), write("both.conll", invent(7, 3, ("PER", "LOC")))
    student.learn([own, shared])
    WorkingModel(teacher).unlearn("more.conll")
    WorkingModel(teacher).learn(shared)
    result = WorkingModel("student.model", epochs=4).distil(teacher, "raw.txt")
    assert (result["gold_sentences"], len(teacher_rows()), student.load().options["epochs"]) == (24 + 5 + 7, 60, 4)


@pytest.mark.parametrize("whole_file", [True, False])
def test_what_a_student_has_unlearnt_does_not_come_back_with_its_teacher(teacher, write, whole_file):
    Path("raw.txt").write_text("r0 about Zor today")
    student = WorkingModel("student.model")
    student.distil(teacher, "raw.txt")
    student.unlearn("gold.conll" if whole_file else write("zor.conll", [about("Zor", i, "B-LOC") for i in range(4)]))
    student.relabel({"LOC": "PLACE"})
    assert student.distil(teacher, "raw.txt")["gold_sentences"] == (20 if whole_file else 40)
    assert teacher_rows()[0].labels[2] is None


def test_a_raw_file_that_was_unlearnt_is_skipped_in_its_folder(teacher):
    Path("news").mkdir()
    for name in "ab":
        Path(f"news/{name}.txt").write_text(f"{name} about Wug today")
    Path("news/words.vec").write_text("1 2\nabout 1 0\n")
    student = WorkingModel("student.model")
    student.distil(teacher, "news")
    student.unlearn("news/a.txt")
    assert student.distil(teacher, "news")["raw_sentences"] == 1
    assert student.distil(teacher, ["news/a.txt", "news/b.txt"])["raw_sentences"] == 2


def test_dev_scores_tell_the_teachers_share_from_that_of_the_options(teacher, write, streamtag):
    write("dev.conll", [about(name, 0, label) for name, label in (TAUGHT | {"Zor": "B-LOC"}).items()])
    options = "--dev", "dev.conll", "--set", f"gazetteers={json.dumps(KNOWN)}", "--json"
    outcome = streamtag("distil", teacher, "student.model", "raw.txt", *options)
    scores = json.loads(outcome.out)["dev"]
    assert scores["untaught"] == 1 > scores["crf"]
    assert "the teacher has learnt 1 of the 5 sentences" in outcome.err


def test_a_file_that_the_teacher_learns_once_more_reaches_the_student(student, teacher):
    WorkingModel(teacher).unlearn("more.conll")
    student.distil(teacher, "raw.txt")
    WorkingModel(teacher).learn("more.conll")
    assert student.distil(teacher, "raw.txt")["gold_sentences"] == 44


def test_a_type_that_the_teacher_has_renamed_does_not_become_two(student, teacher, write, invent):
    WorkingModel(teacher).relabel({"PER": "WHO"})
    student.distil(teacher, "raw.txt")
    student.learn(write("own.conll", invent(10, 2, ("PER", "LOC"))))
    assert set(student.load().labels.types) == {"WHO", "LOC"}
    WorkingModel(teacher).relabel({"LOC": "PLACE"})
    with pytest.raises(StreamtagError, match=r"relabel student\.model LOC=PLACE"):
        student.distil(teacher, "raw.txt")
    student.relabel({"LOC": "PLACE"})
    student.distil(teacher, "raw.txt")
    assert set(student.load().labels.types) == {"WHO", "PLACE"}


@pytest.mark.parametrize(("lost", "n_gold"), [("store", 44), ("all", 0)])
def test_a_teacher_may_have_no_store_or_be_an_export(teacher, lost, n_gold):
    Path(f"{teacher}.annotations").unlink()
    if lost == "all":
        load(teacher).export(teacher := "export.model")
    student = WorkingModel("student.model")
    assert student.distil(teacher, "raw.txt")["gold_sentences"] == n_gold
    student.learn(["gold.conll", "more.conll"])
    assert student.relabel({"PER": "PER"})["sentences_seen"] == 44
    assert taught_labels() == TAUGHT


def test_a_student_of_an_export_cuts_text_as_that_does(write):
    write("gold.conll", [[(f"w{i}", "N"), ("mid-way", "A"), (f"x{i}-ray", "N"), (".", "P")] for i in range(20)])
    WorkingModel("teacher.model").learn("gold.conll")
    load("teacher.model").export("export.model")
    Path("raw.txt").write_text("\n".join(f"v{i} half-way y{i}-ray." for i in range(20)))
    student = WorkingModel("student.model")
    student.distil("export.model", "raw.txt")
    student.relabel({"A": "ADJ"})
    assert student.load().tag_text("w1 half-way").tokens == ["w1", "half-way"]


def test_a_run_that_is_stopped_goes_on_to_the_same_student(student, teacher, monkeypatch):
    def stop(done, total, seconds_left):
        if done > total / 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(teacher_module, "BLOCK_TOKENS", 40)
    again, reports = WorkingModel("again.model"), []
    result = again.distil(teacher, "raw.txt", minutes=0)
    assert (result["raw_sentences"], result["is_complete"]) == (10, False)
    with pytest.raises(KeyboardInterrupt):
        again.distil(teacher, "raw.txt", report=stop)
    assert b"about" not in Path(".again.model.distilling").read_bytes()
    again.distil(teacher, "raw.txt", report=lambda *report: reports.append(report))
    assert [done for done, *_ in reports] == [160, 200, 240]
    assert not Path(".again.model.distilling").exists()
    assert (again.load().marginals([["Wug"]])[0] == student.load().marginals([["Wug"]])[0]).all()


def test_a_kill_between_the_store_and_the_model_is_made_good(teacher, monkeypatch):
    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", die)
        with pytest.raises(KeyboardInterrupt):
            WorkingModel("student.model").distil(teacher, "raw.txt")
    result = WorkingModel("student.model").distil(teacher, "raw.txt")
    assert (result["raw_sentences"], result["gold_sentences"], taught_labels()) == (60, 44, TAUGHT)


def test_what_cannot_be_done_is_refused_before_any_labelling(teacher, monkeypatch):
    monkeypatch.delattr(teacher_module, "label_raw")
    WorkingModel("other.model").learn("more.conll")
    for student, raw, options, problem in [
        (teacher, "raw.txt", {}, "is an input too"),
        ("other.model", "raw.txt", {}, "did not write"),
        ("raw.txt", "raw.txt", {}, "raw.txt"),
        ("new.model", "gold.conll", {}, "no sentences"),
        ("new.model", "raw.txt", {"epoch": 3}, "did you mean 'epochs'"),
    ]:
        with pytest.raises(StreamtagError, match=problem):
            WorkingModel(student, **options).distil(teacher, raw)
