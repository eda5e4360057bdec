"""The Python examples of today's manual, and of the first release's, run as they are written."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from pipeline.corpus.catalogue import SAMPLE

ROOT = Path(__file__).parents[2]
FIRST_RELEASE = "f12c216"
PAGES = ["README.md", "docs/python.md", "docs/sklearn.md", "docs/forecast.md"]


def released(page):
    shown = subprocess.run(["git", "show", f"{FIRST_RELEASE}:{page}"], cwd=ROOT, capture_output=True, check=False)
    if shown.returncode:
        pytest.skip("needs the repository's history")
    return shown.stdout.decode()


@pytest.mark.parametrize("read", [released, lambda page: (ROOT / page).read_text("utf-8")], ids=["released", "today"])
@pytest.mark.parametrize("page", PAGES)
def test_a_pages_examples_run_in_order(page, read, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pipeline.forecast.folds.MOST_RUNS", 2)
    shutil.copy(SAMPLE, "corpus.conll")
    examples = re.findall(r"```python\n(.*?)```", read(page), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})
