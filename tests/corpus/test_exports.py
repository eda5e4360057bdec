"""What each labelling tool means by its export."""

import json
import random

import pytest

from pipeline.corpus import read_corpus

KEL = {"start": 4, "end": 7, "text": "Kel", "labels": ["LOC"]}


def task(data, *values):
    return {"data": data, "annotations": [{"result": [{"value": value} for value in values]}]}


def test_a_short_export_counts_one_annotation_of_each_task(streamtag, save):
    rows = [
        {"id": 1, "text": "see Kel", "label": [KEL], "annotation_id": 5, "updated_at": "2026-02"},
        {"id": 1, "text": "see Kel", "label": [KEL | {"labels": ["PER"]}], "annotation_id": 6, "updated_at": "2026-01"},
        {"id": 2, "text": "see Ostra", "annotation_id": None},
        {"id": 3, "text": "go on", "annotation_id": 7},
        {"id": 3, "text": "go on", "annotation_id": 8},
    ]
    path = save(json.dumps(rows))
    assert read_corpus(path).labels == read_corpus(path, label_column="label").labels == [["O", "B-LOC"], ["O", "O"]]
    found = json.loads(streamtag("inspect", path, "--json").out)
    assert found["repairs"]["texts that nobody has labelled, set aside"] == found["conflicting_sentences"] == 1
    assert f"Kel is LOC in {path}:1, annotation 5 of task 1 (record 1) but PER in" in streamtag("inspect", path).out


def test_one_field_is_the_text_of_the_whole_file(read, refusal):
    named = [task({"sentence": "It fell", "src": "Evening Post, Kel"}), task({"sentence": "see Kel", "src": "x"}, KEL)]
    assert read(named) == ["It/O fell/O", "see/O Kel/B-LOC"]
    unnamed = [task({"from": "Evening Post", "line": "see Kel"}, KEL), task({"from": "Evening Post", "line": "go"})]
    assert read(unnamed) == ["see/O Kel/B-LOC", "go/O"]
    assert "any of 'from, line'; choose with --token-column" in refusal(unnamed[::-1])
    assert read(unnamed[::-1], token_column="line") == ["go/O", "see/O Kel/B-LOC"]


def test_a_task_keeps_the_tokens_that_it_was_given(read):
    assert read([task({"text": "see Kel a-b", "tokens": ["see", "Kel", "a-b"]}, KEL)]) == ["see/O Kel/B-LOC a-b/O"]


def texts(labelled):
    return [{"text": f"see Kel {i}", "label": [[4, 7, "LOC"]] * is_labelled} for i, is_labelled in enumerate(labelled)]


@pytest.mark.parametrize("labelled", [[True] * 40 + [False] * 60, [False] * 20 + [True] * 80])
def test_a_long_run_of_empty_texts_raises_a_question(save, refusal, labelled):
    line, n_empty = labelled.index(False) + 1, labelled.count(False)
    assert refusal(texts(labelled)).startswith(f"data.txt:{line}: {n_empty} texts in a row have no span")
    assert len(read_corpus(save(texts(labelled)), empty_texts="no-entity")) == 100
    corpus = read_corpus(save(texts(labelled)), empty_texts="unlabelled")
    assert (len(corpus), corpus.repairs.total()) == (100 - n_empty, n_empty)


@pytest.mark.parametrize("share", [0.05, 0.3, 0.9])
def test_texts_that_are_empty_by_chance_do_not(save, share):
    rng = random.Random(share)
    assert len(read_corpus(save(texts(rng.random() < share for _ in range(500))))) == 500


def test_a_yes_to_one_span_says_nothing_of_the_rest(read):
    def answer(text, start, end, label, answer):
        spans = [{"start": start, "end": end, "label": label}]
        return {"text": text, "spans": spans, "answer": answer, "_view_id": "ner"}

    answers = [
        answer("Ana saw Kel", 0, 3, "PER", "accept"),
        answer("go on", 0, 2, "PER", "reject"),
        answer("Ana saw Kel", 8, 11, "LOC", "accept"),
        answer("Ana saw Kel", 4, 7, "LOC", "reject"),
    ]
    assert read(answers) == ["Ana/B-PER saw/None Kel/B-LOC"]


def test_an_accepted_text_needs_no_list_of_spans(read, refusal):
    empty = {"text": "go on", "answer": "accept", "_view_id": "ner_manual"}
    assert read([empty, {**empty, "spans": [{"start": 0, "end": 2, "label": "X"}]}]) == ["go/O on/O", "go/B-X on/O"]
    assert "no task holds a span" in refusal([empty])


def test_label_ids_are_explained(refusal):
    record = {"text": "see Kel", "annotations": [{"label": 4, "start_offset": 4, "end_offset": 7}]}
    assert "doccano's label ids, export as" in refusal([record])


def test_a_pos_project_gives_plain_tags(read):
    record = {"text": "dogs bark now", "label": [[0, 4, "NOUN"], [5, 9, "VERB"]]}
    assert read([record]) == ["dogs/NOUN bark/VERB now/None"]
    assert read([record], label_kind="spans") == ["dogs/B-NOUN bark/B-VERB now/O"]


def test_a_pos_model_learns_its_projects_export(streamtag, pos_model, save):
    path = save([{"text": "cats purr", "label": [[0, 4, "NOUN"], [5, 9, "VERB"]]}])
    assert json.loads(streamtag("learn", pos_model, path, "--json").out)["metric"] == "accuracy"


def test_entities_stay_spans_when_labels_are_kept_as_written(read):
    assert read([{"text": "Port Kel", "label": [[0, 8, "LOC"]]}], label_kind="plain") == ["Port/B-LOC Kel/I-LOC"]


def test_an_unusual_tag_set_is_known_from_the_model_or_the_user(read):
    records = [task({"text": "see Kel"}, KEL | {"labels": ["nama"]}, {"start": 0, "end": 3, "labels": ["kriya"]})]
    assert read(records) == read(records, known_tags=["NOUN"]) == ["see/B-kriya Kel/B-nama"]
    assert read(records, known_tags=["nama", "kriya"]) == read(records, label_kind="plain") == ["see/kriya Kel/nama"]


def test_brat_is_read_by_either_file_or_by_its_folder(save, tmp_path):
    text = save("Ana left.\r\nSee Port Kel and Sea.\n", "d/a.txt")
    spans = "T1\tPER 0 3\tAna\nR1\tIn Arg1:T1 Arg2:T2\nT2\tLOC 15 23;28 31\tPort Kel Sea\n#1\tAnnotatorNotes T1\tsure\n"
    annotations = save(spans, "d/a.ann")
    save("[entities]\nPER\n", "d/annotation.conf")
    for given in text, annotations, [annotations, text], tmp_path / "d":
        corpus = read_corpus(given)
        assert corpus.labels == [["B-PER", "O", "O"], ["O", "B-LOC", "I-LOC", "O", "B-LOC", "O"]]
        assert [(sentence.line, sentence.document) for sentence in corpus] == [(1, "a"), (2, "a")]
        assert read_corpus(given, labelled=False).tokens == corpus.tokens


def test_brat_faults_are_named(save, refusal):
    assert "need their text beside them, in a.txt" in refusal("T1\tPER 0 3\tAna\n", "a.ann")
    save("Ana left", "a.txt")
    assert refusal("T1\tPER 1 4\tAna\n", "a.ann").startswith("a.ann: the span 1 to 4 covers 'na '")
    assert refusal("\nT1\tPER 0\n", "a.ann").startswith("a.ann:2: expected a brat span")
