"""The kinds of value that several parts of an experiment file take."""

import re
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

from pipeline.errors import require

T = TypeVar("T")


def as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def as_words(value: Any) -> Any:
    return re.split(r"\s*,\s*", value) if isinstance(value, str) else as_list(value)


def _as_seeds(value: Any) -> Any:
    is_lone = isinstance(value, str) and value.isdigit() and value != "0"
    require(not is_lone, f"write a list: [{value}] for that one seed, or [0, 1, 2] for three")
    return as_words(value)


def _once_each(values: list[T]) -> list[T]:
    require(len(set(values)) == len(values), "list each only once")
    return values


Name = Annotated[str, Field(min_length=1, max_length=60)]
Several = Annotated[list[T], Field(min_length=1), AfterValidator(_once_each)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Seeds = Annotated[Several[Seed], BeforeValidator(_as_seeds)]
