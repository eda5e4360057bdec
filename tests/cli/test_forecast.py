import json

import pandas as pd
import pytest

from pipeline.corpus import read_corpus
from pipeline.corpus.catalogue import SAMPLE
from pipeline.corpus.writers import write_conll
from pipeline.forecast import folds

CLEAN = "sentences,score\n250,0.521\n500,0.603\n1000,0.661\n2000,0.712\n"
STEPS = """\
learner,regime,order,seed,step,sentences_seen,tokens_seen,train_seconds,score,metric,f1:PER,support:PER
crf,online,shuffled,0,0,50,500,0.5,0.2,f1,,
crf,online,shuffled,0,1,100,1000,1,0.5,f1,0.3,40
crf,online,shuffled,0,2,200,2000,2,0.6,f1,0.4,40
crf,online,shuffled,0,3,300,3000,2,0.64,f1,0.45,40
crf,online,active,0,3,300,3000,2,0.99,f1,0.99,40
crf,batch,shuffled,0,1,100,1000,1,0.5,f1,0.3,40
crf,batch,shuffled,0,2,200,2000,2,0.61,f1,0.4,40
crf,batch,shuffled,0,3,300,3000,3,0.66,f1,0.45,40
"""


@pytest.fixture
def forecast(streamtag, tmp_path):
    def run(content, *options):
        path = tmp_path / "curve.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return streamtag("forecast", path, *options)

    return run


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace(".", ",").replace("000", ".000"),
        CLEAN.removeprefix("sentences,score\n"),
        "Our tagger,,\n,,\n" + CLEAN.replace("\n", ",\n") + ",,\n",
        'Training size, F1 (%)\n0,0\n250, 52.1\n500, 60.3\n"1,000", 66.1\n2 000, 71.2',
        'model,n,score,note\na,250,.521,"two\nlines"\nb,500,.603\n# more\nc,1000,.661\nd,2000,.712\n',
        "Tagger,n,score\nCRF,250,.521\ncrf,500,.603\ncrf,1000,.661\ncrf,2000,.712\n",
        ",score,sentences\n0,71.2%,2000.0\n1,52.1%,250.0\n2,66.1%,1000.0\n3,60.3%,500.0\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(forecast, content):
    clean, saved = (json.loads(forecast(text, "--target", "80", "--json").out) for text in (CLEAN, content))
    assert (saved["points"], saved["needed"]) == (clean["points"], clean["needed"])
    assert saved["points"][-1] == {"sentences": 2000, "score": 0.712, "runs": 1}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.603", "", ":3: 'score' is empty"),
        ("0.603", "n/a", ":3: 'score' is 'n/a', not a number"),
        ("0.603", "603", ":3: 'score' is '603', but must be from 0 to 100"),
        ("0.603", "60.3", ":2: '0.521' looks like a fraction, but 60.3 like points"),
        ("1000", "1.000", ":4: '1.000' may be thousands or a decimal"),
        ("1000", "1,000", ":4: the row has 3 cells"),
        ("500", "-500", ":3: 'sentences' is '-500'"),
        ("500", "0.5", ":3: '0.5' is not a whole number"),
        ("score", "score,Score", ":1: both 'score' and 'Score'"),
        ("sentences", "epoch", ":1: a table of scores needs"),
    ],
)
def test_a_bad_table_names_its_line(forecast, old, new, message):
    outcome = forecast(CLEAN.replace(old, new), "--target", "80")
    assert outcome.code
    assert f"curve.csv{message}" in outcome.err


@pytest.mark.parametrize(
    "option",
    [
        "--target=x",
        "--at=0",
        "--batch-size=0",
        "--cost-per-sentence=nan",
        "--plot=a.doc",
        "--learner=hmm",
        "--set=epochs=1",
        "--test=a.conll",
    ],
)
def test_bad_options_are_refused(forecast, option):
    outcome = forecast(CLEAN, option)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (1, "", 1)


def test_steps_give_a_curve_for_each_regime_with_types_and_times(forecast):
    result = json.loads(forecast(STEPS, "--target", "70", "--json").out)
    assert [(one["learner"], one["regime"]) for one in (result, *result["others"])] == [
        ("crf", "online"),
        ("crf", "batch"),
    ]
    assert [point["score"] for point in result["points"]] == [0.2, 0.5, 0.6, 0.64]
    assert result["log_fit"]["slope"] == pytest.approx(0.129, abs=0.001)  # of the three steps alone
    assert (result["batch_size"], result["types"][0]["name"]) == (100, "PER")
    needed = result["needed"]["estimate"]
    assert result["tokens_needed"]["estimate"] == 10 * needed
    assert result["seconds"] == pytest.approx({"at": needed, "retrain": needed / 100, "update": 2})
    assert json.loads(forecast(STEPS, "--regime", "batch", "--json").out)["points"][-1]["score"] == 0.66


@pytest.mark.parametrize(("content", "label"), [(CLEAN, "target 80: about"), ("sentences,score\n9,0.5", "target 80")])
def test_the_plot_shows_points_and_target(forecast, tmp_path, content, label):
    assert forecast(content, "--target", "80", "--plot", tmp_path / "plot.svg").code == 0
    drawn = (tmp_path / "plot.svg").read_text()
    assert label in drawn
    assert "measured" in drawn


def test_a_corpus_measures_its_own_curve_and_repeats_change_nothing(streamtag, monkeypatch):
    monkeypatch.setattr(folds, "MOST_RUNS", 5)
    once, twice = (
        json.loads(streamtag("forecast", *files, "--target", "90", "--json").out)
        for files in ([SAMPLE], [SAMPLE, SAMPLE])
    )
    assert (once["points"], once["needed"]) == (twice["points"], twice["needed"])
    assert (once["have"], once["metric"], once["status"]) == (400, "F1", "reachable")
    assert once["points"][-1]["score"] > once["points"][0]["score"] + 0.3
    assert 0.015 < once["test_error"] < 0.04
    assert {kind["name"] for kind in once["types"]} == {"PER", "LOC", "ORG", "MISC"}


def test_the_text_has_every_part(streamtag):
    text = streamtag("forecast", SAMPLE, "--learner", "hmm", "--target", "75", "--cost-per-sentence", "2").out
    for part in (
        "80% interval",
        "batches",
        "tokens",
        "cost",
        "doubling",
        "log fit",
        "retraining",
        "By type",
        "seem to be shuffled",
        "--test",
    ):
        assert part in text


def test_folds_never_train_on_their_test_sentences_and_test_each_once():
    sentences = read_corpus(SAMPLE)[:103]
    runs = folds.plan_folds(sentences, [], 0, "documents").runs[: folds.FOLDS]
    assert sorted(sentence.line for run in runs for sentence in run.test) == [s.line for s in sentences]
    for run in runs:
        assert len(run.train) == 82
        assert not {s.line for s in run.train} & {s.line for s in run.test}


def test_a_tiny_corpus_gets_a_plain_statement(streamtag, tmp_path):
    path = tmp_path / "tiny.conll"
    path.write_text("".join(f"visit O\nZorvia{i} B-LOC\n\n" for i in range(3)))
    assert "too few distinct labelled sentences (3)" in streamtag("forecast", path).err
    path.write_text("".join(f"visit O\nZorvia{i} B-LOC\n\n" for i in range(7)))
    assert "Too few points" in streamtag("forecast", path).out


def test_a_test_set_and_options_give_the_score_of_that_very_tagger(streamtag, tmp_path, monkeypatch):
    monkeypatch.setattr(folds, "MOST_RUNS", 2)
    sentences = read_corpus(SAMPLE)
    train, test, model = (tmp_path / name for name in ("train", "test", "model"))
    for path, part in (train, sentences[:150]), (test, sentences[150:250]):
        with path.open("w", encoding="utf-8") as stream:
            write_conll(part, stream)
    learner = "--learner", "hmm", "--set", 'forbidden_pairs=[["O", "B-LOC"]]'
    result = json.loads(streamtag("forecast", train, "--test", test, *learner, "--json").out)
    streamtag("learn", model, train, *learner)
    f1 = json.loads(streamtag("evaluate", model, test, "--json").out)["f1"]
    assert result["points"][-1] == {"sentences": 150, "score": pytest.approx(f1), "runs": 2}
    assert (result["basis"], result["caution"], result["chosen_after"]) == ("test", None, None)
    assert "chosen by `suggest`" in streamtag("forecast", train, "--test", test, *learner, "--random", 50).out
    assert "no option 'epoch'" in streamtag("forecast", train, "--set", "epoch=1").err


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_a_corpus_that_is_not_text_is_measured(streamtag, tmp_path, monkeypatch, suffix):
    pytest.importorskip("openpyxl" if suffix == "xlsx" else "pyarrow")
    monkeypatch.setattr(folds, "MOST_RUNS", 2)
    sentences = read_corpus(SAMPLE)[:30]
    rows = [(i, *pair) for i, one in enumerate(sentences) for pair in zip(one.tokens, one.labels, strict=True)]
    table, path = pd.DataFrame(rows, columns=["sentence", "token", "label"]), tmp_path / f"corpus.{suffix}"
    (table.to_excel if suffix == "xlsx" else table.to_parquet)(path, index=False)
    assert json.loads(streamtag("forecast", path, "--learner", "unigram", "--json").out)["have"] == 30


def test_an_experiments_table_keeps_its_caution(forecast):
    header, *rows = STEPS.splitlines()
    table = "\n".join([f"{header},basis", *(f"{row},shuffled" for row in rows)])
    said = forecast(table).out
    assert "seem to be shuffled" in said
    assert "--test" not in said  # which a table does not take


def test_what_is_still_needed_is_not_rounded_to_the_total(forecast):
    rows = "".join(f"{n},{1 - 0.9 * n**-0.1}\n" for n in (30, 60, 120, 240, 480))
    assert "the 480 that you have, that is nearly all" in forecast(f"sentences,score\n{rows}", "--target", 74).out
