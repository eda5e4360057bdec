import pytest
from seqeval.metrics.sequence_labeling import get_entities

from pipeline import CRFTagger, load
from pipeline.corpus import Corpus
from pipeline.experiment.driver import Driver
from pipeline.experiment.findings import Findings
from pipeline.experiment.folder import locked_results, prepare
from pipeline.experiment.workers import start_workers
from pipeline.report import tables
from pipeline.report.answers import answers
from pipeline.report.differences import how_it_differs

EXPERIMENT = """
data: {corpus: sample}
stream: {steps: 1}
learners: [crf, {type: crf, name: hasty, epochs: 1}, {type: unigram, seeds: [0]}]
regimes: batch
seeds: [0, 1, 2]
keep_models: true
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    path = tmp_path_factory.mktemp("answers") / "e.yaml"
    path.write_text(EXPERIMENT)
    experiment, dataset, config, folder = prepare(path, path.parent / "out")
    with start_workers() as workers, locked_results(folder, config) as results:
        Driver(experiment, dataset, results).run(workers, lambda step: None, lambda step: None)
    return Findings(results), dataset


def test_a_shuffled_corpus_is_owned_up_to_before_anything_else(finished):
    [statement] = answers(finished[0])[0].statements
    assert "seem to be shuffled" in statement
    assert "give a test set" in statement


def test_a_verdict_names_the_seeds_and_what_differs(finished):
    findings, _ = finished
    [verdict] = [text for text in answers(findings)[-1].statements if text.startswith("Against unigram")]
    assert "test documents and the seeds, though unigram ran with only one seed" in verdict
    crf, hasty, unigram = (findings.find(name, "batch") for name in findings.learners)
    assert how_it_differs(findings, hasty, crf) == "epochs: 1"
    assert how_it_differs(findings, crf, hasty) == f"epochs: {CRFTagger().epochs}"
    assert "training: counting" in how_it_differs(findings, unigram, crf)


def test_unseen_spans_are_scored_by_f1(finished):
    findings, dataset = finished
    seen, test = {token for sentence in dataset.train for token in sentence.tokens}, Corpus(dataset.test)

    def unseen_spans(labellings):
        spans = {(i, *span) for i, labels in enumerate(labellings) for span in get_entities(labels)}
        return {(i, type, a, b) for i, type, a, b in spans if set(test.tokens[i][a : b + 1]) - seen}

    gold, scores = unseen_spans(test.labels), []
    for path in findings.results.folder.glob("models/crf-*"):
        predicted = unseen_spans(load(path).predict_many(test.tokens))
        scores.append(200 * len(gold & predicted) / (len(gold) + len(predicted)))
    table = tables.summary(findings)
    [row] = [row for row in table.rows if row[0] == "crf"]
    assert float(row[table.header.index("unseen spans")]) == pytest.approx(sum(scores) / 3, abs=0.051)


def test_the_files_of_a_shuffled_corpus_carry_its_caution(finished):
    findings, _ = finished
    assert "seem to be shuffled" in findings.forecasts_json()["caution"]
    assert set(findings.results.table()["basis"]) == {"shuffled"}
