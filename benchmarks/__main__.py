"""`python -m benchmarks [TOPIC...]` prints each topic's figures as a Markdown table."""

import argparse
import pkgutil
from importlib import import_module

import benchmarks
from benchmarks.harness import Row


def line(row: Row) -> str:
    low, high = row.at_least, row.at_most
    target = " and ".join(f"{sign} {bound:g}" for sign, bound in (("≥", low), ("≤", high)) if bound is not None)
    if (low is not None and row.value < low) or (high is not None and row.value > high):
        target += " **missed**"
    value = f"{row.value:,.0f}" if abs(row.value) >= 100 else f"{row.value:.{1 if abs(row.value) >= 10 else 2}f}"
    unit = row.unit if row.unit in ("x", "%") else f" {row.unit}"
    return f"| {row.what} | {value}{unit} | {target} | {row.detail} |"


def main() -> None:
    modules = pkgutil.iter_modules(benchmarks.__path__)
    topics = [m.name for m in modules if not m.ispkg and m.name not in ("__main__", "harness")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=f"any of {', '.join(topics)}; all by default")
    wanted = parser.parse_args().topics or topics
    if unknown := set(wanted) - set(topics):
        parser.error(f"no such topic: {', '.join(sorted(unknown))}")
    for topic in wanted:
        print(f"\n## {topic}\n\n| | measured | target | detail |\n|---|--:|---|---|")
        for row in import_module(f"benchmarks.{topic}").measure():
            print(line(row), flush=True)


if __name__ == "__main__":
    main()
