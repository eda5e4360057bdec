import os
import shutil
import subprocess
import sys
from pathlib import Path

import pipeline

SCRIPT = """
import logging
logging.basicConfig(level=logging.INFO)
from pipeline.features import Words
print(*Words([["a", "a\\u0301"]]).attribute("shape"))
"""


def test_kernels_are_kept_until_a_constant_in_another_file_is_edited(tmp_path):
    shutil.copytree(Path(pipeline.__file__).parent, tmp_path / "pipeline", ignore=shutil.ignore_patterns("__pycache__"))
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}

    def run():
        done = subprocess.run(
            [sys.executable, "-c", SCRIPT], cwd=tmp_path, env=environment, capture_output=True, check=True
        )
        return done.stdout, b"Compiling" in done.stderr

    (first, was_compiled), (second, was_recompiled) = run(), run()
    assert (second, was_compiled, was_recompiled) == (first, True, False)
    source = tmp_path / "pipeline" / "features" / "characters.py"
    source.write_text(source.read_text().replace("SILENT = 0", "SILENT = 1"))  # a stale kernel would hash the mark
    assert run() == (first, True)
