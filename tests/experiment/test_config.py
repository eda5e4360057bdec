from pathlib import Path

import pytest

from pipeline.errors import StreamtagError
from pipeline.experiment.config import read_experiment
from pipeline.experiment.document import Document

CLEAN = "name: trial\ndata:\n  path: all.conll\nlearners:\n  - crf\nseeds: [0]\nforecast:\n  target: 0.85\n"
SHIPPED = sorted((Path(__file__).parents[2] / "experiments").glob("*.yaml"))


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", " \t\n"),
        CLEAN.replace(": ", ":\t"),
        CLEAN.replace(" ", "\xa0"),
        CLEAN.replace("0.85", "85"),
        CLEAN.replace("0.85", "85%"),
        CLEAN.replace("0.85", '"85 %"'),
        CLEAN.replace("\n  - crf", " crf"),
        CLEAN.replace("- crf", "- {type: crf}"),
        CLEAN.replace("[0]", "0"),
        CLEAN.replace("name: trial\n", ""),
        f"---\n# a note\n{CLEAN}stream:\n",
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(project, variant):
    clean, _ = project.load(CLEAN)
    assert clean.forecast.target == 0.85
    assert project.load(variant)[0] == clean


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("learners:", "lerners:", 4, "did you mean 'learners'"),
        ("target:", "traget:", 8, "did you mean 'target'"),
        ("  target", "target", 8, "belongs under forecast"),
        ("seeds: [0]", "seeds: [0]\nseeds: [1]", 7, "already set on line 6"),
        ("  path", "\tpath", 3, "tab"),
        ("all.conll", "none.conll", 3, "there is no file"),
        ("all.conll", '"C:\\data\\all.conll"', 3, "backslash"),
        ("path: all.conll", "corpus: multiner-sl", 3, "did you mean 'multiner-s"),
        ("path: all.conll", "path: all.conll\n  corpus: sample", 2, "not both"),
        ("path: all.conll", "corpus: sample\n  format: csv", 2, "for your own files"),
        ("path: all.conll", "test: all.conll", 2, "needs a corpus"),
        ("path: all.conll", "path: all.conll\n  format: xls", 4, "not 'xls'"),
        ("- crf", "- crf\n  - cfr", 6, "did you mean 'crf'"),
        ("- crf", "- crf\n  - crf", 6, "its own `name`"),
        ("- crf", "- name: small", 5, "`type`"),
        ("- crf", "- type: crf\n    reply: 0", 6, "did you mean 'replay'"),
        ("- crf", "- type: crf\n    replay: lots", 6, "not 'lots'"),
        ("- crf", "- type: crf\n    replay: -1", 6, "greater than or equal to 0"),
        ("- crf", "- type: crf\n    seed: 1", 6, "`seeds`"),
        ("- crf", "- type: crf\n    allowed_tags: none.txt", 6, "there is no file"),
        ("- crf", "- {type: crf, retrain_every: 0}", 5, "greater than 0"),
        ("- crf", "- {type: crf, retrain_every: 2}\nstream: {order: active}", 5, "at every step"),
        ("path: all.conll", "path: all.conll\n  split: blocks", 4, "'documents' or 'sentences'"),
        ("[0]", "3", 6, "write a list"),
        ("[0]", "[1, 1]", 6, "only once"),
        ("[0]", "[]", 6, "at least 1"),
        ("[0]", "[0", 7, "from line 6"),
        ("0.85", "185", 8, "such as 85"),
        ("seeds: [0]", "stream: {steps:4}", 6, "a colon needs a space"),
        ("seeds: [0]", "stream: 4", 6, "`key: value`"),
        ("seeds: [0]", "stream: {steps: 0}", 6, "greater than 0"),
        ("seeds: [0]", "stream: {steps: 500}", 6, "too few for 500 steps"),
        ("seeds: [0]", "stream: {files: [all.conll], steps: 2}", 6, "each file is one batch"),
        ("seeds: [0]", "regimes: [online, offline]", 6, "'online' or 'batch'"),
        ("trial", "!!python/object/apply:os.getcwd []", 1, "constructor"),
        ("trial", "!!int many", 1, "constructor"),
    ],
)
def test_a_mistake_gets_one_line_that_names_its_place(project, old, new, line, cause):
    with pytest.raises(StreamtagError) as caught:
        project.load(CLEAN.replace(old, new))
    message = str(caught.value)
    assert message.startswith(f"{project.path}:{line}: ")
    assert cause in message
    assert "\n" not in message


@pytest.mark.parametrize("content", [b"", b"- a\n", b"name: caf\xe9\n", CLEAN.encode("utf-16-le"), b"- " * 600])
def test_a_file_that_is_no_experiment_is_refused(project, content):
    with pytest.raises(StreamtagError, match=r"trial\.yaml"):
        project.load(content)


def test_values_keep_their_spelling_and_options_get_their_types(project):
    (project.folder / "tags.txt").write_text("x\tO\n")
    learners = "learners: [&a {type: crf, name: NO, replay: 5e-1, allowed_tags: tags.txt}, {<<: *a, name: 1.10}]"
    experiment, _ = project.load(f"name: 007\ndata: {{path: all.conll}}\n{learners}")
    assert [experiment.name, *(learner.name for learner in experiment.learners)] == ["007", "NO", "1.10"]
    assert experiment.learners[1].options == {"replay": 0.5, "allowed_tags": project.folder / "tags.txt"}


def test_missing_columns_are_found_before_training(project):
    with pytest.raises(StreamtagError, match=r"all\.conll:\d+: there are too few extra columns"):
        project.load(CLEAN.replace("- crf", "- {type: crfsuite, columns: 1}"))


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_shipped_experiments_are_valid(path):
    assert read_experiment(Document(path)).name == path.stem
