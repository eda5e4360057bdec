import json
from pathlib import Path

import pandas as pd
import pytest

from pipeline.corpus import catalogue
from pipeline.experiment.findings import Findings
from pipeline.experiment.results import Results
from pipeline.report import page
from pipeline.report.sections import sections


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_report(monkeypatch):
    """Plots take most of a small run's time."""
    monkeypatch.setattr(page, "write_report", lambda findings: None)


def test_what_init_writes_runs_and_runs_again_without_training(streamtag, no_report):
    assert streamtag("init", "demo").code == 0
    experiment = Path("demo/experiment.yaml")
    experiment.write_text(experiment.read_text("utf-8").replace("[0, 1, 2]", "[0]"), "utf-8")
    first = streamtag("run", experiment)
    table = Path("results/demo/steps.csv").read_bytes()
    assert "crf online, seed 0, step 4/4: 280 sentences" in first.err
    assert "crfsuite cannot continue" in first.out
    assert "model-labelled" in first.err

    again = streamtag("run", experiment)
    assert (again.out, Path("results/demo/steps.csv").read_bytes()) == (first.out, table)
    assert "step 4/4" not in again.err

    refused = streamtag("init", "demo")
    assert (refused.code, "exists already" in refused.err) == (1, True)
    assert "seeds: [0]" in experiment.read_text("utf-8")


def test_an_active_run_reports_its_saving_and_keeps_the_users_text_out(streamtag):
    streamtag("init", ".")
    Path("e.yaml").write_text("data: {path: sample.conll}\nstream: {steps: 8, order: active}\nregimes: online")
    outcome = streamtag("run", "e.yaml")
    assert "random order needed" in outcome.out
    assert Path("results/e/plots/active.png").exists()
    assert json.loads(Path("results/e/forecast.json").read_bytes())["status"] == "no-target"
    assert pd.read_csv("results/e/steps.csv").groupby("order").size().to_dict() == {"active": 8, "shuffled": 8}
    for path in Path("results/e").rglob("*.*"):
        assert "ව".encode() not in path.read_bytes() or path.suffix == ".png"


def test_the_fallback_runs_only_when_the_corpus_is_out_of_reach(streamtag, monkeypatch, no_report):
    def unreachable(*arguments):
        raise catalogue.CorpusUnavailableError("cannot get multiner-si")

    monkeypatch.delenv("STREAMTAG_DATA", raising=False)
    monkeypatch.setattr(catalogue, "_download", unreachable)
    Path("real.yaml").write_text("data: {corpus: multiner-si}")
    Path("typo.yaml").write_text("data: {corpos: multiner-si}")
    Path("sample.yaml").write_text("data: {corpus: sample}\nlearners: unigram\nstream: {steps: 1}")
    assert streamtag("run", "real.yaml").err == "error: cannot get multiner-si\n"
    assert streamtag("run", "typo.yaml", "--fallback", "sample.yaml").code == 1
    assert not Path("results").exists()

    outcome = streamtag("run", "real.yaml", "--fallback", "sample.yaml")
    assert "out of reach, so sample.yaml runs instead" in outcome.err
    assert [path.name for path in Path("results").iterdir()] == ["sample"]
    titles = [section.title for section in sections(Findings(Results(Path("results/sample"))))]
    assert titles == ["Answers", "Scores", "Errors", "Data", "Method"]
