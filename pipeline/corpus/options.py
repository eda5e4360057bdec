"""What a user can say about a file that its content does not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from difflib import get_close_matches
from itertools import pairwise
from typing import Any, Literal, get_args

from pipeline.corpus.sentence import Sentence
from pipeline.corpus.source import find_encoding
from pipeline.errors import StreamtagError, require

Format = Literal["auto", "conll", "conllu", "inline", "csv", "tsv", "jsonl", "json", "xlsx", "parquet", "brat", "text"]
LabelKind = Literal["auto", "plain", "spans"]
EmptyTexts = Literal["ask", "unlabelled", "no-entity"]
Column = int | str | None


@dataclass(frozen=True)
class ReadOptions:
    """A column is a name, or a number that counts from 1 (from -1 at the right-hand end)."""

    format: Format = "auto"
    encoding: str = "utf-8"
    token_column: Column = None
    label_column: Column = None
    sentence_column: Column = None
    label_names: list[str] | None = None
    label_kind: LabelKind = "auto"
    end_tags: list[str] | None = None
    end_tokens: list[str] | None = None
    sheet: str | None = None
    empty_texts: EmptyTexts = "ask"
    skip_bad: bool = False

    def __post_init__(self) -> None:
        for name, kind in ("format", Format), ("label_kind", LabelKind), ("empty_texts", EmptyTexts):
            value, choices = getattr(self, name), get_args(kind)
            require(value in choices, f"{name} must be one of {', '.join(choices)}, not {value!r}")
        for name in "label_names", "end_tags", "end_tokens":
            require(not isinstance(getattr(self, name), str), f"{name} must be a list")
        find_encoding(self.encoding)

    @classmethod
    def from_keywords(cls, keywords: dict[str, Any]) -> "ReadOptions":
        names = [field.name for field in fields(cls)]
        for keyword in keywords:
            if keyword not in names:
                close = get_close_matches(keyword, names, n=1, cutoff=0.75)
                advice = f"did you mean {close[0]!r}?" if close else f"the options are {', '.join(names)}"
                raise StreamtagError(f"there is no reading option {keyword!r}; {advice}")
        return cls(**keywords)

    @property
    def has_ends(self) -> bool:
        return bool(self.end_tags or self.end_tokens)

    def is_end(self, token: str, label: str | None) -> bool:
        return token in (self.end_tokens or ()) or label in (self.end_tags or ())

    def cut_at_ends(self, sentence: Sentence) -> Iterator[Sentence]:
        """Yield the sentences that the end tags and end tokens make of a run of tokens."""
        labels: Sequence[str | None] = sentence.labels or [None] * len(sentence.tokens)
        ends = [i for i, found in enumerate(map(self.is_end, sentence.tokens[:-1], labels), 1) if found]
        for start, end in pairwise([0, *ends, len(labels)]):
            yield sentence.part(start, end) if ends else sentence
