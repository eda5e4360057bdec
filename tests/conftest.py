import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

import pipeline

ROOT = Path(__file__).resolve().parent.parent

# Kernels are tested with bounds checks on. `make test` then runs their tests again as they ship, with none.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ.setdefault("NUMBA_CACHE_DIR", str(ROOT / "build" / "kernels"))
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpora():
    folder = ROOT.parent / "shared" / "corpora"
    if not folder.is_dir():
        pytest.skip("needs the public corpora in ../shared/corpora")
    return folder


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def streamtag(capsys):
    """Run a command in this process."""
    from pipeline.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        code = stop.value.code or 0
        return Outcome(1, out, f"{err}{code}\n") if isinstance(code, str) else Outcome(code, out, err)

    return run


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, or a list of records as JSON Lines."""

    def save(content, name="data.txt"):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def ner_model(tmp_path):
    tagger = pipeline.make_tagger("crf")
    sentences = [["visit", "Zorvia"], ["Quibco", "hired"], ["we", "take", "tea", "."]]
    tagger.learn_many(sentences * 3, [["O", "B-LOC"], ["B-ORG", "O"], ["O"] * 4] * 3)
    tagger.save(tmp_path / "ner.model")
    return tmp_path / "ner.model"


@pytest.fixture
def pos_model(tmp_path):
    tagger = pipeline.make_tagger("crf")
    tagger.learn_many([["dogs", "bark"]] * 3, [["NOUN", "VERB"]] * 3)
    tagger.save(tmp_path / "pos.model")
    return tmp_path / "pos.model"
