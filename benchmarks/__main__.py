"""`python -m benchmarks [TOPIC...]` prints the topics' figures as one Markdown table.

A topic is a module with one or both of two parts, each of which runs in a process of its own. `measure` takes times
and memory, so it has the machine to itself. `scores` takes neither, so those run afterwards, two at a time.
"""

import argparse
import ast
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import Row, show

FOLDER = Path(__file__).parent
AT_A_TIME = {"measure": 1, "scores": 2}
LONGEST_SCORES = ("features", "corrections", "distil", "fine_tuning", "documents", "transformer", "page", "streams")
ONE_THREAD = {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}

_PROGRAM = """
from benchmarks.harness import show
from {package}.{topic} import {name}
for row in {name}():
    show("{topic}", row)
"""


class Part(NamedTuple):
    topic: str
    name: str

    def run(self) -> bool:
        """Print its rows and then its duration. Return whether it ran to its end."""
        program = _PROGRAM.format(package=FOLDER.name, **self._asdict())
        start = time.perf_counter()
        status = subprocess.run([sys.executable, "-c", program], env=os.environ | ONE_THREAD).returncode
        detail = f"**failed** with status {status}" if status else ""
        show(self.topic, Row(f"duration of `{self.name}`", time.perf_counter() - start, "s", detail=detail))
        return status == 0


def find_parts() -> list[Part]:
    """The modules are read and not imported, so that a missing dependency fails its own topic alone."""
    return [
        Part(path.stem, node.name)
        for path in sorted(FOLDER.glob("*.py"))
        for node in ast.parse(path.read_text("utf-8")).body
        if isinstance(node, ast.FunctionDef) and node.name in AT_A_TIME
    ]


def longest_first(parts: list[Part]) -> list[Part]:
    """So that neither core is left with a long part at the end."""
    ranks = {Part(topic, "scores"): rank for rank, topic in enumerate(LONGEST_SCORES)}
    return sorted(parts, key=lambda part: ranks.get(part, len(ranks)))


def run_all(parts: list[Part]) -> list[Part]:
    """Return those that failed."""
    failed = []
    for name, n_processes in AT_A_TIME.items():
        own = longest_first([part for part in parts if part.name == name])
        with ThreadPoolExecutor(n_processes) as pool:
            failed += [part for part, has_ended in zip(own, pool.map(Part.run, own), strict=True) if not has_ended]
    return failed


def main(arguments: list[str] | None = None) -> None:
    parts = find_parts()
    topics = sorted({part.topic for part in parts})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=f"any of {', '.join(topics)}; all by default")
    parser.add_argument("--only", choices=AT_A_TIME, help="run just this part of each topic")
    asked = parser.parse_args(arguments)
    if unknown := set(asked.topics) - set(topics):
        parser.error(f"no such topic: {', '.join(sorted(unknown))}")
    wanted = [part for part in parts if part.topic in (asked.topics or topics) and asked.only in (None, part.name)]
    print("| topic | | measured | target | detail |\n|---|---|--:|---|---|", flush=True)
    if failed := run_all(wanted):
        sys.exit(f"failed: {', '.join(f'{part.topic} ({part.name})' for part in failed)}")


if __name__ == "__main__":
    main()
