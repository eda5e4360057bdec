import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import get_entities

from pipeline.scoring.errors import KINDS, find_errors

LABEL = st.sampled_from(["O", "B-X", "I-X", "B-Y", "I-Y"])


@pytest.mark.parametrize(
    ("gold", "predicted", "kinds"),
    [
        ("B-X O", "O O", ["missed"]),
        ("O O", "O B-X", ["spurious"]),
        ("B-X I-X", "B-Y I-Y", ["wrong type"]),
        ("B-X I-X", "B-X O", ["wrong edge"]),
        ("B-X I-X", "O B-Y", ["wrong edge"]),
        ("B-X B-X", "B-X I-X", ["wrong edge"]),
        ("O B-X", "B-X O", ["missed", "spurious"]),
        ("_ _", "B-X I-X", []),
        ("N V _", "V N N", ["wrong type", "wrong type"]),
    ],
)
def test_kinds(gold, predicted, kinds):
    known = [None if label == "_" else label for label in gold.split()]
    assert [error.kind for error in find_errors([known], [predicted.split()])] == kinds


def test_strict_mode_misses_an_ill_formed_span():
    gold, predicted = [["B-X", "I-X"]], [["I-X", "I-X"]]
    assert find_errors(gold, predicted) == []
    assert [error.kind for error in find_errors(gold, predicted, strict=True)] == ["missed"]


@given(st.lists(st.lists(st.tuples(LABEL, LABEL), max_size=8), max_size=4))
def test_errors_hold_each_span_that_seqeval_finds_on_one_side_only(pairs):
    sides = [[[pair[side] for pair in sentence] for sentence in pairs] for side in (0, 1)]
    gold, predicted = (
        {(i, start, last + 1, type) for i, labels in enumerate(side) for type, start, last in get_entities(labels)}
        for side in sides
    )
    errors = find_errors(*sides, spans=True)
    assert sorted((e.sentence, *span) for e in errors for span in e.gold) == sorted(gold - predicted)
    assert sorted((e.sentence, *span) for e in errors for span in e.predicted) == sorted(predicted - gold)
    order = [(KINDS.index(error.kind), error.sentence, error.start) for error in errors]
    assert order == sorted(order)
