"""What a model file holds beside the model's own entries, with the type that each must have."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt, model_validator, with_config
from typing_extensions import TypedDict

from pipeline.learners.late_types import Evidence
from pipeline.model import LabelSet
from pipeline.training.rehearsal import Example


@with_config(ConfigDict(extra="allow"))
class Update(TypedDict):
    """The record of one update. The losses are per token and, like the learning rates, for each epoch."""

    update: int
    sentences: int
    tokens: int
    rehearsed: int
    new_labels: list[str]
    losses: list[float]
    rates: list[float]


@with_config(ConfigDict(extra="allow"))
class SavedOptions(TypedDict, total=False):
    """Lexicons are saved whole. A path in the place of one would make loading read that file."""

    allowed_tags: dict[str, list[str]] | None
    gazetteers: dict[str, list[str]] | None


class Saved(BaseModel):
    model_config = ConfigDict(defer_build=True)

    options: SavedOptions
    labels: list[str]
    scheme: Literal["plain", "IOB2", "BIOES", "BILOU"] | None
    totals: tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt]  # updates, sentences and tokens
    history: list[Update]
    exported: bool
    notes: dict[str, Any] = {}
    rehearsal: list[Example] = []
    late_types: dict[str, Evidence] = {}

    @model_validator(mode="after")
    def _check(self) -> "Saved":
        distinct = list(dict.fromkeys(filter(None, self.labels)))
        is_spans = self.scheme not in ("plain", None)
        if self.labels != (LabelSet((), self.scheme).extended([distinct]) if is_spans else distinct):
            raise ValueError("the labels do not fit their scheme")
        if self.totals[0] and not self.labels:
            raise ValueError("it has had updates, but has no labels")
        for example in self.rehearsal:
            lengths = {len(example.tokens), len(example.labels), *map(len, example.columns)}
            if len(lengths) > 1 or not example.tokens or len(example.columns) != self.options.get("columns", 0):
                raise ValueError("a remembered sentence does not fit its labels and columns")
        labels = LabelSet(self.labels, self.scheme)
        if labels.extended([example.labels for example in self.rehearsal]) is not labels:
            raise ValueError("a remembered sentence has a label that the model lacks")
        return self
