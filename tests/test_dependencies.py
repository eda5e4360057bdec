"""The declared dependencies. `make test-lowest` runs the whole suite with each at its lower bound."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = [line for extra, lines in PROJECT["optional-dependencies"].items() if extra != "test" for line in lines]
DECLARED = {canonicalize_name(each.name): each.specifier for each in map(Requirement, PROJECT["dependencies"] + EXTRAS)}


@pytest.mark.parametrize(
    ("name", "version"),
    [
        ("typer", "0.18.0"),  # has no Literal options
        ("nltk", "3.9"),  # cannot be imported without its WordNet data
        ("urllib3", "2.6.2"),  # cannot bound Retry-After
        ("pandas", "2.2.0"),  # needs numpy 1
        ("pydantic", "2.9.0"),  # warns of the server's model_version fields
    ],
)
def test_releases_known_to_fail_are_excluded(name, version):
    assert version not in DECLARED[name]


def test_every_dependency_has_a_lower_bound_to_test():
    assert [name for name, bounds in DECLARED.items() if not any(bound.operator == ">=" for bound in bounds)] == []
