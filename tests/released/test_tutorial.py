"""The tutorial's commands and the examples of the page on running text, run as they are written."""

import csv
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from benchmarks.support.serving import Server
from pipeline.corpus.catalogue import SAMPLE

DOCS = Path(__file__).parents[2] / "docs"
STEP = re.compile(r"cat > (\S+) <<'EOF'\n(.*?)EOF\n|([^\n]+)\n", re.DOTALL)


def code_in(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL))


def entities_in(table):
    return {row["text"]: row["label"] for row in csv.DictReader(table.splitlines())}


def test_the_tutorial_goes_from_raw_text_to_a_served_tagger(streamtag, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(DOCS.parent))
    *steps, (_, _, serve), (_, _, curl) = STEP.findall(code_in("tutorial.md", "sh"))
    printed = {}
    for file, content, command in steps:
        if file:
            is_correction = Path(file).exists()
            assert not is_correction or Path(file).read_text("utf-8").split()[::2] == content.split()[::2]
            Path(file).write_text(content, "utf-8")
        else:
            program, *arguments = shlex.split(command)
            outcome = streamtag(*arguments)
            assert (program, outcome.code) == ("streamtag", 0), outcome.err
            printed.setdefault(arguments[0], outcome.out)

    at_first, at_last = entities_in(printed["tag"]), entities_in(Path("entities.csv").read_text("utf-8-sig"))
    assert "අමාත්\u200dය" in at_first
    assert (at_last.get("අමාත්\u200dය"), at_last.get("යාපනයට")) == (None, "PLACE")

    [model] = re.findall(r"^streamtag serve (\S+)$", serve)
    [(route, body)] = re.findall(r"^curl localhost:9090(\S+) --json '(.*)'$", curl)
    with Server(tmp_path / model) as server:
        [sentence] = server.ask(route, json.loads(body))["sentences"]
    assert [(span["text"], span["label"]) for span in sentence["spans"]] == [("සුනිල් ජයවීර", "PER"), ("යාපනයට", "PLACE")]


def test_the_examples_of_running_text_find_the_names(tmp_path, monkeypatch, capsys):
    pytest.importorskip("spacy")
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLE, "corpus.conll")
    names = {}
    exec(code_in("text.md", "python"), names)
    assert names["entities"]["label"].tolist() == ["PER", "LOC"]
    assert names["table"].loc["a2", "text"].tolist() == ["නිමල් පෙරේරා"]
    assert "(නිමල් පෙරේරා, කොළඹ)" in capsys.readouterr().out
