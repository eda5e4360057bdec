import json
import random
import shutil
import stat

import pytest

from pipeline.corpus import Sentence, read_corpus
from pipeline.labelling.session import Session
from pipeline.labelling.store import Annotation
from pipeline.learners import load, make_tagger, tagger_class


def stored(rig):
    return [(" ".join(s.tokens), s.labels) for s in read_corpus(rig.store)]


def test_tag_agrees_with_the_model_and_the_tag_command(rig, streamtag, tmp_path):
    sentences = [["visit", "Zorvia"], [], ["Quibco", "hired"]] * 300
    for details in (True, False):
        answer = rig.post("/tag", json={"sentences": sentences, "details": details}).json()
        assert answer["tags"] == load(rig.model).predict_many(sentences)
        assert ("sentences" in answer) == details
    text = "😀 We visit Zorvia. Quibco hired us."
    (tmp_path / "in.txt").write_text(text)
    lines = streamtag("tag", rig.model, tmp_path / "in.txt", "--to", "jsonl").out.splitlines()
    assert rig.post("/tag", json={"text": text}).json()["sentences"] == list(map(json.loads, lines))


@pytest.mark.parametrize(
    "body",
    [
        {"tokens": ["take", "flurbex"], "tags": ["O", "B-DRUG"]},
        {"sentences": [["take", "flurbex"]], "labels": [["O", "B-DRUG"]]},
        {"text": "take flurbex", "spans": [{"start": 5, "end": 12, "label": "DRUG"}]},
    ],
)
def test_an_annotation_is_stored_at_once_and_learnt_after(rig, body):
    before = rig.get("/health").json()
    assert rig.post("/learn", json=body).json()["sentences"] == 1
    assert stored(rig) == [("take flurbex", ["O", "B-DRUG"])]
    assert rig.get("/health").json() == before | {"pending": 1}
    rig.settle()
    answer = rig.post("/tag", json={"tokens": ["take", "flurbex"]}).json()
    assert answer["tags"] == [["O", "B-DRUG"]]
    assert answer["model_version"] != before["model_version"]


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"tokens": ["secret"]},
        {"tokens": ["secret"], "tags": ["O", "O"]},
        {"tokens": ["secret"], "tags": [["O"]]},
        {"sentences": [["secret"]], "tags": ["O"]},
        {"tokens": ["secret"], "tags": ["NOUN"]},
        {"tokens": ["secret"], "tags": [None]},
        {"tokens": ["secret\tword"], "tags": ["O"]},
        {"tokens": ["secret\ud800"], "tags": ["O"]},
        {"tokens": "secret", "tags": ["O"]},
        {"tokens": ["secret"], "tags": ["O"], "columns": [[["a", "b"]]]},
        {"text": "secret"},
        {"text": "secret" * 1000, "spans": []},
        {"text": "secret", "spans": [{"start": 0, "end": 7, "label": "X"}]},
        {"text": "secret", "tokens": ["secret"], "spans": []},
    ],
)
def test_bad_annotations_are_refused_without_echo(rig, body, capsys):
    response = rig.post("/learn", content=json.dumps(body), headers={"Content-Type": "application/json"})
    assert response.status_code == 422
    assert "secret" not in response.text + capsys.readouterr().err
    assert rig.get("/health").json()["pending"] == 0


def test_edits_and_deletions_reach_the_store_and_rehearsal(rig):
    rig.learn("a", "take flurbex", "O B-ORG")
    rig.learn("b", "Marnix Oolu called", "B-PER I-PER O")
    rig.learn("c", "see Plimsy", "O B-LOC")
    rig.settle()
    rig.learn("a", "take flurbex", "O B-DRUG")
    rig.learn("c", "see Plimsey", "O B-LOC")
    assert [rig.delete("/annotations/b").status_code for _ in range(2)] == [200, 404]
    assert stored(rig) == [("take flurbex", ["O", "B-DRUG"]), ("see Plimsey", ["O", "B-LOC"])]
    rig.settle()
    assert rig.rehearsed()["take flurbex"] == ["O", "B-DRUG"]
    for file in rig.model.parent.iterdir():
        assert b"Marnix" not in file.read_bytes()
        assert b"Plimsy" not in file.read_bytes()
    assert stat.S_IMODE(rig.store.stat().st_mode) == 0o600


def test_rehearsal_follows_any_run_of_edits_deletions_and_restarts(model, serving):
    rng, rig, standing = random.Random(0), serving(model), {}
    for _ in range(25):
        for _ in range(rng.randrange(1, 6)):
            id, new = (rng.choice("abcd"), (f"see {rng.choice('XYZ')}", rng.choice(["O O", "O B-LOC", "O B-ORG"])))
            if rng.random() < 0.3:
                rig.delete(f"/annotations/{id}")
                standing.pop(id, None)
            elif rig.learn(id, *new).json()["changed"]:
                standing.pop(id, None)
                standing[id] = new
        rig = serving(model) if rng.random() < 0.2 else rig
        rig.settle()
        rehearsed = {words: labels for words, labels in rig.rehearsed().items() if words.startswith("see")}
        assert rehearsed == {words: labels.split() for words, labels in standing.values()}


def test_retries_restarts_and_failed_saves_learn_once(rig, serving, monkeypatch):
    seen = load(rig.model).sentences_seen
    assert [rig.learn("a", "take flurbex", "O B-DRUG").json()["changed"] for _ in range(2)] == [True, False]

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full_disk)
        with pytest.raises(OSError, match="No space"):
            rig.settle()
    rig.settle()
    again = serving(rig.model)
    again.learn("a", "take flurbex", "O B-DRUG")
    again.settle()
    assert load(rig.model).sentences_seen == seen + 1


def test_learn_rebuilds_a_model_that_carries_on_from_the_store(rig, streamtag, tmp_path):
    rig.learn("a", "take flurbex", "O B-ORG")
    rig.learn("b", "see Plimsy", "O B-LOC")
    rig.settle()
    rig.learn("a", "take flurbex", "O B-DRUG")
    rig.delete("/annotations/b")
    assert streamtag("learn", tmp_path / "new.model", rig.store).code == 0
    rig.learn("c", "take zolpex", "O B-DRUG")
    (tmp_path / "new.model").replace(rig.model)
    rig.settle()
    assert rig.rehearsed() == {"take flurbex": ["O", "B-DRUG"], "take zolpex": ["O", "B-DRUG"]}
    assert load(rig.model).sentences_seen == 2


def test_a_model_or_store_put_back_from_a_backup_loses_nothing_new(rig, serving, tmp_path):
    old_model, old_store = (shutil.copy(path, f"{path}.old") for path in (rig.model, rig.store))
    rig.learn("a", "take flurbex", "O B-DRUG")
    rig.settle()
    shutil.copy(old_model, rig.model)
    rig.settle()
    assert "take flurbex" in rig.rehearsed()
    shutil.copy(old_store, rig.store)
    again = serving(rig.model)
    again.learn("b", "take zolpex", "O B-DRUG")
    again.settle()
    assert "take zolpex" in again.rehearsed()


def test_a_learn_command_on_a_served_model_loses_nothing(rig, streamtag, tmp_path):
    (tmp_path / "week.conll").write_text("meet\tO\nOolu\tB-PER\n")
    rig.learn("a", "take flurbex", "O B-DRUG")
    rig.settle()
    rig.learn("b", "take zolpex", "O B-DRUG")
    assert streamtag("learn", rig.model, tmp_path / "week.conll").code == 0
    rig.settle()
    assert {"take flurbex", "take zolpex", "meet Oolu"} <= rig.rehearsed().keys()
    assert rig.get("/health").json()["sentences_learnt"] == 9 + 3


def test_a_model_moved_into_place_during_an_update_is_kept(rig, monkeypatch):
    update = tagger_class("crf").update

    def interrupted(*given, **options):
        monkeypatch.undo()
        make_tagger("crf", seed=7).save(rig.model)
        return update(*given, **options)

    monkeypatch.setattr(tagger_class("crf"), "update", interrupted)
    rig.learn("a", "take flurbex", "O B-DRUG")
    rig.settle()
    assert (load(rig.model).seed, list(rig.rehearsed())) == (7, ["take flurbex"])


def test_one_bad_annotation_blocks_no_other(rig, monkeypatch, capsys):
    update = tagger_class("crf").update

    def choking(tagger, batch, dev):
        if ["poison"] in batch.sentences:
            raise RuntimeError("poison")
        return update(tagger, batch)

    monkeypatch.setattr(tagger_class("crf"), "update", choking)
    for i, word in enumerate(["one", "two", "poison", "four", "five"]):
        rig.learn(f"a{i}", word, "O")
    rig.settle()
    health, log = rig.get("/health").json(), capsys.readouterr().err
    assert (health["pending"], health["skipped"], health["sentences_learnt"]) == (0, ["a2"], 9 + 4)
    assert "RuntimeError" in log
    assert "poison" not in log
    assert len(stored(rig)) == 5


def test_a_sentence_that_keeps_killing_the_worker_is_skipped(rig, serving):
    rig.learn("a", "poison", "O")
    rig.learn("b", "fine", "O")
    health = serving(rig.model, crashes=3).get("/health").json()
    assert (health["skipped"], health["sentences_learnt"]) == (["a"], 9 + 1)


def test_an_exported_model_only_tags(model, serving):
    load(model).export(copy := model.with_name("copy"))
    copy.replace(model)
    rig = serving(model)
    assert rig.post("/tag", json={"text": "visit Zorvia"}).json()["tags"] == [["O", "B-LOC"]]
    assert rig.learn("a", "x", "O").status_code == 409
    assert not rig.store.exists()


def test_an_untrained_model_can_be_taught(tmp_path, serving):
    make_tagger("crf").save(tmp_path / "new.model")
    rig = serving(tmp_path / "new.model")
    assert rig.post("/tag", json={"text": "dogs bark"}).json()["tags"] == [["O", "O"]]
    rig.learn("a", "dogs bark", "NOUN VERB")
    rig.settle()
    assert rig.post("/tag", json={"text": "dogs bark"}).json()["tags"] == [["NOUN", "VERB"]]


def test_openapi_describes_the_routes(rig):
    assert {"/tag", "/learn", "/health", "/setup", "/predict", "/webhook"} <= rig.get("/openapi.json").json()[
        "paths"
    ].keys()
    assert rig.get("/docs").status_code == 200


def test_deleting_annotations_undoes_them_in_one_rebuild(rig, monkeypatch):
    rebuilds, rebuild = [], Session.rebuild
    monkeypatch.setattr(Session, "rebuild", lambda session: rebuilds.append(1) or rebuild(session))
    for i in range(8):
        rig.learn(f"bad{i}", f"visit Zorvia {i}", "O O O")
    rig.learn("typo", "see Quib", "O B-LCO")
    rig.settle()
    assert rig.post("/tag", json={"text": "visit Zorvia 3"}).json()["tags"][0][1] == "O"
    for id in [*(f"bad{i}" for i in range(8)), "typo"]:
        rig.delete(f"/annotations/{id}")
    rig.worker.step()  # which erases them, but has yet to rebuild
    assert b'Quib"' not in rig.store.read_bytes() + rig.model.read_bytes()
    assert rig.get("/health").json()["pending"] == 1
    rig.settle()
    assert rig.post("/tag", json={"text": "visit Zorvia 3"}).json()["tags"][0][1] == "B-LOC"
    assert (rig.get("/health").json()["pending"], len(rebuilds), "B-LCO" in load(rig.model).labels) == (0, 1, False)


def test_a_model_that_has_learnt_more_than_its_store_holds_is_not_rebuilt(serving, tmp_path, capsys):
    tagger = make_tagger("hmm")
    tagger.learn_one(["visit", "Zorvia"], ["O", "B-LOC"])
    tagger.save(tmp_path / "hmm.model")
    rig = serving(tmp_path / "hmm.model")
    rig.learn("a", "take flurbex", "O B-DRUG")
    rig.settle()
    rig.delete("/annotations/a")
    rig.settle()
    assert rig.post("/tag", json={"text": "visit Zorvia"}).json()["tags"] == [["O", "B-LOC"]]
    assert rig.get("/health").json()["pending"] == 0
    assert "Cannot rebuild" in capsys.readouterr().err


def test_after_one_crash_it_soon_learns_whole_batches_again(rig, serving):
    rig.live.store.put([Annotation(str(i), [Sentence([f"w{i}"], ["O"])]) for i in range(600)])
    serving(rig.model, crashes=1)
    assert [update["sentences"] for update in load(rig.model).history[1:]] == [1, 4, 16, 64, 256, 259]


def test_commands_and_the_server_share_one_store(rig, streamtag, save):
    rig.learn("a", "take flurbex", "O B-DRUG")  # still to be learnt while the commands run
    assert streamtag("learn", rig.model, save("Oolu\tB-PER\nleft\tO\n"), "--store", rig.store).code == 0
    rig.settle()
    assert {"take flurbex", "Oolu left"} <= rig.rehearsed().keys()
    assert load(rig.model).sentences_seen == 9 + 2
    assert streamtag("unlearn", rig.model, "--containing", "flurbex", "--store", rig.store).code == 0
    rig.settle()
    assert (rig.get("/health").json()["pending"], "Oolu left" in rig.rehearsed()) == (0, True)
    assert b"flurbex" not in rig.store.read_bytes() + rig.model.read_bytes()
