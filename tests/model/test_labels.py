from itertools import product

import numpy as np
import pytest

from pipeline import StreamtagError, make_tagger
from pipeline.corpus.schemes import PREFIXES, labels_of, spans_of
from pipeline.model.labels import LabelSet
from pipeline.model.states import States


def relearnt(*batches):
    """Return the last batch as a label set that has met them all takes it."""
    labels = LabelSet()
    for batch in batches:
        labels = labels.extended([batch])
    ids = labels.encode([batches[-1]], np.array([0, len(batches[-1])]))
    return [labels[i] if i >= 0 else None for i in ids]


@pytest.mark.parametrize("scheme", PREFIXES)
def test_the_legal_paths_are_the_well_formed_ones(scheme):
    labels = LabelSet().extended([labels_of([(0, 1, "X"), (1, 4, "Y")], 5, scheme)])
    for path in product(range(len(labels)), repeat=3):
        names = [labels[i] for i in path]
        score = labels.first[path[0]] + labels.follows[path[:-1], path[1:]].sum() + labels.last[path[-1]]
        assert (score == 0) == (labels_of(spans_of(names), 3, scheme) == names)


def test_ill_formed_spans_and_other_schemes_are_rewritten():
    assert relearnt(["I-X", "B-X", "I-X", "I-Y"]) == ["B-X", "B-X", "I-X", "B-Y"]
    assert relearnt(["B-X"], ["S-X", "B-Y", "E-Y"]) == ["B-X", "B-Y", "I-Y"]
    assert relearnt(["U-X"], ["B-X", "I-X", "B-X"]) == ["B-X", "L-X", "U-X"]
    assert relearnt(["O", "I-X", None, "I-X"]) == ["O", "B-X", None, "I-X"]


def test_plain_tags_that_look_like_prefixes_stay_plain():
    assert relearnt(["S"], ["O", "I", "NOUN"]) == ["O", "I", "NOUN"]
    assert relearnt(["O"], ["I-PRON", "VERB"]) == ["I-PRON", "VERB"]


@pytest.mark.parametrize("order", [1, -1])
def test_labels_of_another_task_are_refused_and_change_nothing(order):
    first, second = [["B-LOC", "O"], ["NOUN", "VERB"]][::order]
    tagger = make_tagger("crf")
    tagger.learn_one(["a", "b"], first)
    before = list(tagger.labels)
    with pytest.raises(StreamtagError, match="a model of its own"):
        tagger.learn_one(["c", "d"], second)
    assert (tagger.labels, tagger.n_updates) == (before, 1)


def test_gold_values_admit_exactly_the_paths_that_agree_with_what_is_known():
    labels = LabelSet().extended([["B-X"]])
    states = States(labels, mark_ends=True)
    complete = [path for path in product(labels, repeat=3) if labels_of(spans_of(path), 3) == list(path)]
    for path, hidden in product(complete, product([False, True], repeat=3)):
        known = [None if hide else label for label, hide in zip(path, hidden, strict=True)]
        agrees = states.agrees[states.gold(np.array([labels.ids[label] for label in known]), np.array([0, 3]))]
        for other in complete:
            own = [states.ids[state] for state in labels_of(spans_of(other), 3, "BIOES")]
            expected = all(label in (None, theirs) for label, theirs in zip(known, other, strict=True))
            assert (agrees[range(3), own].sum() == 0) == expected


def test_a_tagger_answers_in_the_scheme_that_it_was_taught():
    tagger = make_tagger("crf")
    tagger.learn_one(["Port", "Zorvia", "and", "Quib"], ["B-LOC", "L-LOC", "O", "U-LOC"])
    assert tagger.predict_one(["Port", "Zorvia", "and", "Quib"]) == ["B-LOC", "L-LOC", "O", "U-LOC"]
