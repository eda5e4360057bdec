"""What a batch carries beside its labels: documents, the types that it marks, and who labelled it."""

import itertools

import numpy as np
import pytest

from pipeline import StreamtagError, TrainingBatch, load, make_tagger
from pipeline.model import LabelSet, Tagset

PLACE = (["visit", "Zorvia"], ["O", "B-LOC"])


def test_an_update_returns_its_record_and_remembers_where_each_sentence_came_from(tmp_path):
    tagger = make_tagger("crf")
    batch = TrainingBatch([["?"], PLACE[0]], [[None], PLACE[1]], documents=["one", "two"], marks=["LOC"])
    record = tagger.update(batch)
    assert record == tagger.history[-1]
    assert (record["update"], record["sentences"], record["new_labels"]) == (1, 1, ["O", "B-LOC", "I-LOC"])
    assert tagger.update(TrainingBatch([["?"]], [[None]])) is None
    tagger.save(tmp_path / "model")
    [example] = load(tmp_path / "model").trainer.rehearsal.examples
    assert (example.document, example.marks, example.labelled_by) == ("two", ("LOC",), "person")


def test_a_models_labels_never_replace_a_persons_or_count_as_learnt():
    tagger = make_tagger("crf")
    tagger.learn_one(*PLACE)
    guesses = TrainingBatch([PLACE[0], ["Quibco", "hired"]], [["O", "O"], ["B-ORG", "O"]], labelled_by="model")
    assert tagger.update(guesses)["sentences"] == 1
    assert tagger.predict_many(guesses.sentences) == [PLACE[1], ["B-ORG", "O"]]
    assert (tagger.has_learnt(guesses.sentences), tagger.sentences_seen) == ([True, False], 1)
    tagger.learn_one(["Quibco", "hired"], ["B-PER", "O"])
    assert [example.labelled_by for example in tagger.trainer.rehearsal.examples] == ["person", "person"]


@pytest.mark.parametrize("mark_ends", [False, True])
def test_an_outside_label_rules_out_only_the_types_that_are_marked(mark_ends):
    tagset = Tagset(LabelSet().extended([["B-A", "B-B", "B-C"]]), mark_ends)
    marks = [None, ("A",), ("A", "B", "C"), ("A", "C"), ("A",)]
    gold = tagset.encode([["O", "B-A", None]] * 5, np.arange(0, 16, 3), marks)
    for (i, types), state in itertools.product(enumerate(marks), tagset.states):
        outside, named, unknown = gold.agrees[gold.values[3 * i : 3 * i + 3], tagset.states.ids[state]] == 0
        assert outside == (state == "O" or (types is not None and state[2:] not in types))
        assert named == (state in ("B-A", "S-A"))
        assert unknown


@pytest.mark.parametrize(
    ("labels", "more", "message"),
    [
        (["B-LOC"], {"marks": ["PER"]}, "labels of LOC"),
        (["B-LOC"], {"marks": "LOC"}, "a list of types"),
        (["NOUN"], {"marks": ["UN"]}, "plain tags"),
        (["O"], {"documents": []}, "document of each sentence"),
        (["O"], {"labelled_by": "crowd"}, "person or model"),
    ],
)
def test_what_does_not_fit_is_refused(labels, more, message):
    with pytest.raises(StreamtagError, match=message):
        make_tagger("crf").update(TrainingBatch([["a"]], [labels], **more))
