"""The bodies of /tag and /learn. Nothing gets in that a corpus file could not hold."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, StringConstraints

from pipeline.corpus import Sentence, Span
from pipeline.corpus.sentence import MAX_SENTENCE_TOKENS, MAX_TOKEN_CHARACTERS, UNKNOWN, with_columns
from pipeline.corpus.text import Split
from pipeline.errors import StreamtagError, require
from pipeline.labelling.regions import sentences_of

_CELL = r"^ *[^ \t\n\r\x00][^\t\n\r\x00]*$"
_LIMITED = Field(max_length=MAX_SENTENCE_TOKENS, fail_fast=True)

Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]
Token = Annotated[str, StringConstraints(max_length=MAX_TOKEN_CHARACTERS, pattern=_CELL)]
Label = Annotated[str, StringConstraints(strip_whitespace=True, max_length=198, pattern=_CELL)]
TokenList = Annotated[list[Token], _LIMITED]
LabelList = Annotated[list[Label | None], _LIMITED]


@contextmanager
def _unquoted() -> Iterator[None]:
    """Splitting a text fails in only one way, and says so by quoting the text."""
    try:
        yield
    except StreamtagError:
        raise StreamtagError(f"the text has a token of more than {MAX_TOKEN_CHARACTERS:,} characters") from None


def _split_unquoted(text: str, split: Split) -> Iterator[Sentence]:
    with _unquoted():
        yield from split(text)


class Input(BaseModel):
    """Give one of `text`, `tokens` and `sentences`."""

    model_config = ConfigDict(extra="forbid")

    text: Text | None = Field(None, description="Running text, to be split into sentences and tokens.")
    tokens: TokenList | None = Field(None, description="One sentence.")
    sentences: Annotated[list[TokenList], Field(fail_fast=True)] | None = None
    columns: Annotated[list[list[TokenList]], Field(fail_fast=True)] | None = Field(
        None, description="Each sentence's extra columns, for a model that uses them."
    )

    def read(self, split: Split) -> Iterator[Sentence]:
        """Make each sentence only when it is asked for, since a body may hold a great many."""
        self._check_one_kind()
        if self.text is not None:
            return _split_unquoted(self.text, split)
        sentences = self.sentences or [] if self.tokens is None else [self.tokens]
        if self.columns is None:
            return map(Sentence, sentences)
        fits = len(self.columns) == len(sentences) and all(
            len(column) == len(tokens) for tokens, own in zip(sentences, self.columns, strict=True) for column in own
        )
        require(fits, "columns must hold, for each sentence, lists as long as its tokens")
        return map(Sentence, map(with_columns, sentences, self.columns))

    def _check_one_kind(self) -> None:
        given = sum(value is not None for value in (self.text, self.tokens, self.sentences))
        require(given == 1, "give one of text, tokens and sentences")


class TagBody(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "Nimal lives in Kandy."}]})

    details: bool = Field(True, description="False answers with the tags alone, which is faster.")


class Region(BaseModel):
    """Offsets count code points."""

    start: int = Field(ge=0)
    end: int
    label: Label


class LearnBody(Input):
    """One annotation: `text` with `spans`, or `tokens` or `sentences` with `tags`."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"id": "a1", "tokens": ["visit", "Kandy"], "tags": ["O", "B-LOC"]}]}
    )

    id: Annotated[str, StringConstraints(pattern=r"^[^\x00-\x1f]{1,200}$")] | int | None = Field(
        None, description="Sending an id again replaces its annotation, so retries are safe. Random by default."
    )
    tags: LabelList | Annotated[list[LabelList], Field(fail_fast=True)] | None = Field(
        None, validation_alias=AliasChoices("tags", "labels"), description="null is an unknown label."
    )
    spans: Annotated[list[Region], Field(fail_fast=True)] | None = None

    def labelled(self, *, plain: bool, split: Split) -> list[Sentence]:
        self._check_one_kind()
        if self.text is not None:
            require(self.spans is not None and self.tags is None, "text needs spans (or []), and takes no tags")
            spans = [Span(region.start, region.end, region.label) for region in self.spans or ()]
            require(all(start < end <= len(self.text) for start, end, _ in spans), "a span lies outside the text")
            with _unquoted():
                return sentences_of(self.text, spans, plain=plain, split=split)
        require(self.tags is not None and self.spans is None, "tokens and sentences need tags, and take no spans")
        sentences = list(self.read(split))
        labellings: Any = self.tags if self.tokens is None else [self.tags]
        require(len(labellings) == len(sentences), "give one list of tags for each sentence")
        for number, (sentence, labels) in enumerate(zip(sentences, labellings, strict=True), 1):
            fits = isinstance(labels, list) and len(labels) == len(sentence.tokens)
            require(fits and list not in map(type, labels), f"sentence {number} needs one tag for each token")
            sentence.labels = [
                None if label in (None, UNKNOWN) else unicodedata.normalize("NFC", label) for label in labels
            ]
        return sentences


class Tagged(BaseModel):
    model_version: str
    tags: list[list[str]] = Field(description="One list for each sentence.")
    sentences: list[dict[str, Any]] = Field(
        [], description="With `details`: each sentence's text, tokens, tags, offsets, confidences and spans."
    )


class Stored(BaseModel):
    id: str
    sentences: int
    changed: bool = Field(description="False if the store already held just this.")


class Health(BaseModel):
    status: str = "UP"
    model_version: str
    learning: bool
    sentences_learnt: int
    pending: int = Field(description="Stored sentences that this version has yet to learn or forget.")
    skipped: list[str] = Field(description="The latest annotations that could not be learnt.")
