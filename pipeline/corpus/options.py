"""What a user can say about a file that its content does not."""

from dataclasses import dataclass
from typing import Literal, get_args

from pipeline.errors import require

Format = Literal["auto", "conll", "conllu", "inline", "csv", "tsv", "jsonl", "json", "text"]
LabelKind = Literal["auto", "plain", "spans"]


@dataclass(frozen=True)
class ReadOptions:
    """A column is a name, or a number that counts from 1 (from -1 at the right-hand end)."""

    format: Format = "auto"
    encoding: str = "utf-8"
    token_column: int | str | None = None
    label_column: int | str | None = None
    sentence_column: int | str | None = None
    label_names: list[str] | None = None
    label_kind: LabelKind = "auto"
    end_tags: list[str] | None = None
    end_tokens: list[str] | None = None

    def __post_init__(self) -> None:
        for name, choices in ("format", get_args(Format)), ("label_kind", get_args(LabelKind)):
            value = getattr(self, name)
            require(value in choices, f"{name} must be one of {', '.join(choices)}, not {value!r}")
