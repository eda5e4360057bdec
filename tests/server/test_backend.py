"""Label Studio's protocol, with bodies shaped as version 1.23 sends them."""

import pytest

from pipeline.corpus import read_corpus

CONFIG = """<View>
  <Text name="note" value="$note"/>
  <Labels name="ner" toName="doc"><Label value="Place" alias="LOC"/><Label value="DRUG"/></Labels>
  <Text name="doc" value="$body"/>
  <HyperText name="page" value="$page"/>
  <Labels name="other" toName="page"><Label value="ORG"/></Labels>
</View>"""
PROJECT = {"id": 1, "created_at": "2026-01-01T00:00:00Z", "label_config": CONFIG}


def region(text, word, label, control="ner"):
    value = {"start": text.index(word), "end": text.index(word) + len(word), "text": word, "labels": [label]}
    return {"from_name": control, "to_name": "doc", "type": "labels", "value": value}


def drug(id, word, label="DRUG", **more):
    annotation = {"id": id, "result": [region(f"take {word}", word, label)], **more}
    return {"annotation": annotation, "task": {"id": 100 + id, "data": {"body": f"take {word}"}}}


def send(rig, action, project=PROJECT, **payload):
    response = rig.post("/webhook", json={"action": action, "project": project, **payload})
    rig.settle()
    return response


def predict(rig, *data, config=CONFIG):
    body = {"tasks": [{"id": i, "data": own} for i, own in enumerate(data)], "label_config": config}
    return rig.post("/predict", json=body).json()["results"]


def version(rig):
    return rig.post("/setup", json={"schema": CONFIG, "access_token": "secret"}).json()["model_version"]


def drugs(rig):
    return {words: labels[1] for words, labels in rig.rehearsed().items() if words.startswith("take")}


def test_each_task_gets_a_result_in_the_projects_own_terms(rig):
    text = "😀\r\nvisit Zorvia"
    results = predict(rig, {"body": ""}, {"body": text}, {"body": 7}, None, {"body": "Quibco hired"})
    assert [len(result["result"]) for result in results] == [0, 1, 0, 0, 0]  # the project has no ORG here
    assert results[1]["result"][0].items() >= region(text, "Zorvia", "LOC").items()
    assert {result["model_version"] for result in results} == {version(rig)}


@pytest.mark.parametrize("data", [{"a": {"b": "visit Zorvia"}}, {"$undefined$": "visit Zorvia"}])
def test_text_may_be_nested_or_unnamed(rig, data):
    assert len(predict(rig, data, config=CONFIG.replace("$body", "$a.b"))[0]["result"]) == 1


@pytest.mark.parametrize(
    "config",
    [
        "<View",
        "<View/>",
        CONFIG.replace("HyperText", "Text"),
        CONFIG.replace("<Text ", '<Text valueType="url" '),
        '<!DOCTYPE a [<!ENTITY b "c">]><a/>',
    ],
)
def test_setup_refuses_a_project_that_cannot_be_served(rig, config):
    response = rig.post("/setup", json={"schema": config, "access_token": "secret"})
    assert response.status_code == 422
    assert "secret" not in response.text


def test_submit_edit_skip_and_delete(rig):
    first = version(rig)
    assert version(rig) == first
    send(rig, "ANNOTATION_CREATED", **drug(1, "flurbex"))
    assert version(rig) != first
    assert predict(rig, {"body": "take flurbex"})[0]["result"][0]["value"]["labels"] == ["DRUG"]
    many = [drug(2, "zolpex"), drug(3, "skipped", was_cancelled=True), drug(4, "quorex")]
    send(rig, "ANNOTATIONS_CREATED", **{key: [one[key] for one in many] for key in ("annotation", "task")})
    send(rig, "ANNOTATION_UPDATED", **drug(1, "flurbex", "LOC"))
    assert drugs(rig) == {"take flurbex": "B-LOC", "take zolpex": "B-DRUG", "take quorex": "B-DRUG"}
    send(rig, "ANNOTATIONS_DELETED", annotations=[{"id": 2}, {"id": 99}])
    send(rig, "TASKS_DELETED", tasks=[{"id": 104}])
    assert drugs(rig) == {"take flurbex": "B-LOC"}
    assert read_corpus(rig.store).labels == [["O", "B-LOC"]]


@pytest.mark.parametrize("action", ["START_TRAINING", "PROJECT_UPDATED", "TASKS_CREATED", "ANNOTATIONS_DELETED"])
def test_other_events_change_nothing(rig, action):
    first = version(rig)
    assert send(rig, action, tasks=[{"id": 1, "data": {}}]).json() == {"changed": 0}
    assert version(rig) == first


def test_another_installations_numbers_replace_nothing(rig):
    send(rig, "ANNOTATION_CREATED", **drug(1, "flurbex"))
    send(rig, "ANNOTATION_CREATED", PROJECT | {"created_at": "2026-02-02T00:00:00Z"}, **drug(1, "zolpex"))
    assert len(drugs(rig)) == 2


def test_unsound_offsets_are_refused_and_the_rest_kept(rig, capsys):
    good, bad = drug(1, "flurbex"), drug(2, "secret")
    bad["annotation"]["result"][0]["value"]["start"] = 0
    response = send(rig, "ANNOTATIONS_CREATED", **{key: [good[key], bad[key]] for key in good})
    assert response.status_code == 422
    assert "secret" not in response.text + capsys.readouterr().err
    assert drugs(rig) == {"take flurbex": "B-DRUG"}


def test_only_our_controls_count_and_given_tokens_are_kept(rig):
    text = "take anti-flurbex"
    result = [region(text, "anti-flurbex", "DRUG"), region("a note", "note", "ORG", "other")]
    task = {"id": 1, "data": {"body": text, "tokens": text.split()}}
    send(rig, "ANNOTATION_CREATED", annotation={"id": 1, "result": result}, task=task)
    assert rig.rehearsed()[text] == ["O", "B-DRUG"]


def test_plain_tags_are_regions_and_gaps_are_unknown(pos_model, serving):
    rig, config = serving(pos_model), CONFIG.replace("DRUG", "NOUN").replace("LOC", "VERB")
    [answer] = predict(rig, {"body": "dogs bark"}, config=config)
    assert [result["value"]["labels"] for result in answer["result"]] == [["NOUN"], ["VERB"]]
    send(rig, "ANNOTATION_CREATED", PROJECT | {"label_config": config}, **drug(1, "cats", "NOUN"))
    assert rig.rehearsed()["take cats"] == [None, "NOUN"]


def test_a_type_that_the_project_lacks_is_not_unlearnt(rig):
    task = {"id": 1, "data": {"body": "Quibco hired"}}
    send(rig, "ANNOTATION_CREATED", annotation={"id": 1, "result": []}, task=task)
    assert read_corpus(rig.store, label_kind="spans").labels == [[None, "O"]]


def exported(*ids, project=1):
    """Tasks as Label Studio's JSON export has them. An id stands for a word, or comes with a word and a label."""
    made = [drug(*id) if isinstance(id, tuple) else drug(id, f"drug{id}") for id in ids]
    return [each["task"] | {"project": project, "annotations": [each["annotation"]]} for each in made]


def test_an_export_recovers_missed_submissions_edits_and_deletions(rig):
    other = PROJECT | {"id": 2, "created_at": "2026-02-02T00:00:00.5Z"}
    for id in 1, 2, 3:
        send(rig, "ANNOTATION_CREATED", **drug(id, f"drug{id}"))
    send(rig, "ANNOTATION_CREATED", other, **drug(7, "theirs"))
    rig.learn("by hand", "take mine", "O B-DRUG")
    export = exported(1, (2, "drug2", "LOC"), 4)
    assert rig.post("/label-studio/export", json=export).json() == {"changed": 2, "deleted": 1, "refused": []}
    rig.settle()
    kept = {f"take {word}": "B-DRUG" for word in ("drug1", "drug4", "theirs", "mine")}
    assert drugs(rig) == kept | {"take drug2": "B-LOC"}
    assert b"drug3" not in rig.store.read_bytes() + rig.model.read_bytes()
    assert rig.post("/label-studio/export", json=export).json() == {"changed": 0, "deleted": 0, "refused": []}


def test_an_export_can_come_before_any_webhook_but_not_before_the_project_connects(rig):
    assert "connect the model" in rig.post("/label-studio/export", json=exported(1)).json()["detail"]
    rig.post("/setup", json={"schema": CONFIG, "project": "1.1767225600"})
    assert rig.post("/label-studio/export", json=exported(1)).json()["changed"] == 1
    send(rig, "ANNOTATION_UPDATED", PROJECT | {"created_at": "2026-01-01T00:00:00.731Z"}, **drug(1, "drug1", "LOC"))
    assert drugs(rig) == {"take drug1": "B-LOC"}


def test_an_export_that_lacks_most_annotations_needs_force(rig):
    rig.post("/setup", json={"schema": CONFIG, "project": "1.1767225600"})
    rig.post("/label-studio/export", json=exported(*range(30)))
    assert "?force=true" in rig.post("/label-studio/export", json=exported(1)).json()["detail"]
    assert rig.post("/label-studio/export?force=true", json=exported(1)).json()["deleted"] == 29
