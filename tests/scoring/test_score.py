import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval import metrics as seqeval
from seqeval.scheme import BILOU, IOB2, IOBES

from pipeline.corpus.schemes import spans_of
from pipeline.errors import StreamtagError
from pipeline.scoring import Tally, paired_bootstrap, score

pytestmark = pytest.mark.filterwarnings("ignore:::seqeval", "ignore:::numpy")


def one(gold, predicted, **options):
    return score([[None if g == "_" else g for g in gold.split()]], [predicted.split()], **options)


def corpora_of(prefixes):
    label = st.sampled_from(["O", *(f"{p}-{t}" for p in prefixes for t in ("X", "work-of-art"))])
    sentences = st.lists(st.lists(st.tuples(label, label), max_size=8), max_size=5)
    # The fixed sentence shows the scheme, and gives seqeval a span to report on.
    anchor = [f"{prefixes[0]}-X", f"{prefixes[-1]}-X"]
    return sentences.map(lambda rows: [[[pair[i] for pair in row] for row in rows] + [anchor] for i in (0, 1)])


def assert_agrees(scores, gold, predicted, **mode):
    report = seqeval.classification_report(gold, predicted, output_dict=True, zero_division=0, **mode)
    for name, tally in [*scores.by_type.items(), ("micro avg", scores.total)]:
        expected = [report[name][key] for key in ("precision", "recall", "f1-score", "support")]
        assert [tally.precision, tally.recall, tally.f1, tally.gold] == pytest.approx(expected)
    assert scores.macro_f1 == pytest.approx(report["macro avg"]["f1-score"])
    assert scores.accuracy == pytest.approx(seqeval.accuracy_score(gold, predicted))


@given(corpora_of("BI") | corpora_of("BISE"))
def test_agrees_with_seqeval(corpus):
    assert_agrees(score(*corpus), *corpus)


@pytest.mark.parametrize(("prefixes", "scheme"), [("BI", IOB2), ("BISE", IOBES), ("BIUL", BILOU)])
@given(data=st.data())
def test_strict_mode_agrees_with_seqeval(prefixes, scheme, data):
    corpus = data.draw(corpora_of(prefixes))
    assert_agrees(score(*corpus, strict=True), *corpus, mode="strict", scheme=scheme)


@given(corpora_of("BIUL"))
def test_each_sentence_has_the_spans_that_the_readers_see(corpus):
    spans = [(set(spans_of(gold)), set(spans_of(predicted))) for gold, predicted in zip(*corpus, strict=True)]
    assert score(*corpus).by_sentence.tolist() == [[len(g & p), len(p), len(g)] for g, p in spans]


def test_plain_tags_are_kept_whole_and_make_no_spans():
    scores = one("NOUN NOUN VERB", "NOUN VERB VERB")
    assert (scores.mode, scores.headline_name) == ("tokens", "accuracy")
    assert scores.headline == scores.f1 == pytest.approx(2 / 3)
    assert scores.by_type == {"NOUN": Tally(1, 1, 2), "VERB": Tally(1, 2, 1)}
    assert scores.confusions == {("NOUN", "VERB"): 1}


@pytest.mark.parametrize(("strict", "mode", "f1"), [(False, "conlleval", 1), (True, "strict", 0)])
def test_the_mode_decides_on_ill_formed_spans_and_is_named(strict, mode, f1):
    result = one("B-X I-X", "I-X I-X", strict=strict).as_dict()
    assert (result["mode"], result["f1"]) == (mode, f1)


@pytest.mark.parametrize("end", ["E-X", "L-X"])
def test_closing_labels_end_a_span(end):
    scores = one(f"B-X {end} B-X {end}", f"B-X I-X I-X {end}")
    assert (scores.total, scores.f1) == (Tally(correct=0, predicted=1, gold=2), 0)


@pytest.mark.parametrize(
    ("gold", "predicted", "total"),
    [
        ("_ _ O", "B-X I-X O", (0, 0, 0)),
        ("B-X _ I-X", "B-X I-X I-X", (1, 1, 1)),
        ("_ B-X", "B-X I-X", (0, 1, 1)),
        ("_ O", "B-X I-X", (0, 1, 0)),
        ("N _ V", "N N N", (1, 2, 2)),
    ],
)
def test_unknown_gold_labels_count_for_nothing(gold, predicted, total):
    scores = one(gold, predicted)
    assert scores.total == total
    assert scores.tokens == len(gold.replace("_", "").split())


def test_seen_and_unseen_words_are_scored_apart():
    scores = one("B-X I-X O B-Y", "B-X O O B-Y", unseen=[[False, True, True, False]])
    assert (scores.seen_accuracy, scores.unseen_accuracy) == (1, 0.5)
    assert scores.by_novelty == {"seen": Tally(1, 2, 1), "unseen": Tally(0, 0, 1)}
    assert one("O", "O", unseen=[[False]]).unseen_accuracy is None


@pytest.mark.parametrize("labels", [[], [[]], [[], []]])
def test_nothing_scores_zero(labels):
    assert json.loads(json.dumps(score(labels, labels, unseen=labels).as_dict()))["f1"] == 0


@pytest.mark.parametrize(
    ("gold", "predicted", "message"),
    [([["O"]], [], "1 gold sentences"), ([["O"]], [["O", "O"]], "sentence 1 has"), (["O"], ["O"], "a list")],
)
def test_labels_that_do_not_line_up_are_refused(gold, predicted, message):
    with pytest.raises(StreamtagError, match=message):
        score(gold, predicted)


def test_the_bootstrap_agrees_with_the_normal_interval_of_a_paired_mean():
    rng = np.random.default_rng(0)
    first = rng.random(2000) < 0.8
    second = first ^ (rng.random(2000) < 0.1)
    runs = [score([["N"]] * 2000, [["N" if ok else "V"] for ok in right]) for right in (first, second)]
    gaps = first.astype(float) - second
    margin = 1.96 * gaps.std() / np.sqrt(2000)
    expected = (gaps.mean(), gaps.mean() - margin, gaps.mean() + margin)
    assert paired_bootstrap(*runs) == pytest.approx(expected, abs=0.0015)
    assert paired_bootstrap(runs, [run.by_sentence for run in runs]) == (0, 0, 0)
    assert paired_bootstrap(runs, runs[1]).estimate == pytest.approx(gaps.mean() / 2)
