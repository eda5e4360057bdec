"""A Label Studio project's labelling config, and the tasks and annotations that follow from it."""

import unicodedata
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any

from defusedxml import ElementTree
from pydantic import TypeAdapter

from pipeline.corpus import Sentence, Span
from pipeline.corpus.formats.spans import label_studio_spans
from pipeline.corpus.schemes import split_label
from pipeline.corpus.text import Split
from pipeline.errors import StreamtagError, require
from pipeline.labelling.regions import regions_of, sentences_of
from pipeline.labelling.tasks import label_studio_result
from pipeline.learners import Tagger
from pipeline.model import Prediction
from pipeline.server.bodies import Label, Text, TokenList

Json = dict[str, Any]

_TEXT = TypeAdapter[str](Text)
_LABEL = TypeAdapter[str](Label)
_TOKENS = TypeAdapter[list[str]](TokenList)


@dataclass(frozen=True)
class Project:
    """`target` is the name of the <Text> tag, and `field` the key of a task's data that it shows.

    `labels` gives each label's control and its spelling there. It is None if tasks bring their own labels.
    """

    target: str
    field: str
    controls: tuple[str, ...]
    labels: dict[str, tuple[str, str]] | None

    def read(self, data: Any, results: list[Json], *, plain: bool, split: Split) -> tuple[str, list[Sentence]]:
        """Return a task's text, and its sentences as these results label them. Or raise ValueError."""
        text, tokens = self._text(data), _lookup(data, "tokens")
        is_joined = isinstance(tokens, list) and " ".join(map(str, tokens)) == text
        ours = [result for result in results if result.get("from_name") in self.controls]
        spans = label_studio_spans(text, ours)
        regions = [Span(start, end, _LABEL.validate_python(_canonical(type))) for start, end, type in spans]
        tokens = _TOKENS.validate_python(tokens) if is_joined else None
        return text, sentences_of(text, regions, plain=plain, tokens=tokens, split=split)

    def mask_missing_types(self, sentences: list[Sentence], tagger: Tagger) -> None:
        """Where the model finds a type that the project lacks, no region means unknown rather than O."""
        if self.labels is None or not tagger.labels.has_spans:
            return
        lacking = {label for label in tagger.labels if split_label(label)[1] not in (*self.labels, "")}
        predicted = tagger.predict_many([sentence.tokens for sentence in sentences]) if lacking else []
        for sentence, guesses in zip(sentences, predicted, strict=False):
            pairs = zip(sentence.labels or (), guesses, strict=True)
            sentence.labels = [None if label == "O" and guess in lacking else label for label, guess in pairs]

    def _text(self, data: Any) -> str:
        # A file of plain text is imported under $undefined$, which is renamed only on some ways out.
        paths = [self.field], self.field.split("."), ["$undefined$"]
        values = (reduce(_lookup, path, data) for path in paths)
        return _TEXT.validate_python(next((value for value in values if value is not None), None))

    def results(self, text: str, sentence: Sentence, prediction: Prediction, *, plain: bool) -> list[Json]:
        """Leave out labels that the project lacks: one of them makes Label Studio refuse the whole batch."""
        chances = prediction.confidences if plain else [chance for _, chance in prediction.spans]
        results = []
        for region, chance in zip(regions_of(sentence, prediction.labels, plain=plain), chances, strict=True):
            found = (self.controls[0], region.type) if self.labels is None else self.labels.get(region.type)
            if found:
                control, label = found
                placed = Span(region.start + sentence.start, region.end + sentence.start, label)
                results.append(label_studio_result(text, placed, control, self.target) | {"score": chance})
        return results


@lru_cache(maxsize=16)
def read_config(config: str) -> Project:
    """Find the <Text> to be labelled, and its labels.

    >>> read_config('<View><Text name="t" value="$body"/><Labels name="ner" toName="t"/></View>').field
    'body'
    """
    try:
        root = ElementTree.fromstring(config)
    except (ElementTree.ParseError, ValueError):
        raise StreamtagError("the labelling config is not valid XML") from None
    targets = {control.get("toName") for control in root.iter("Labels")}
    texts = [text for text in root.iter("Text") if text.get("name") in targets]
    require(len(texts) == 1, "the labelling config needs exactly one <Text> that <Labels> point at")
    [text] = texts
    require(text.get("valueType", "text") == "text", "tasks must hold their text, not its address")
    controls = {
        control.attrib["name"]: control
        for control in root.iterfind(".//Labels[@name]")
        if control.get("toName") == text.get("name")
    }
    labels = {
        _canonical(spelling): (name, spelling)
        for name, control in controls.items()
        for label in control.iter("Label")
        if (spelling := label.get("alias") or label.get("value"))
    }
    is_dynamic = any(control.get("value") for control in controls.values())
    field = text.get("value", "").removeprefix("$")
    return Project(text.get("name", ""), field, tuple(controls), None if is_dynamic else labels)


def _lookup(data: Any, key: str) -> Any:
    return data.get(key) if isinstance(data, dict) else None


def _canonical(label: str) -> str:
    """Spell a label as the corpus readers do."""
    return unicodedata.normalize("NFC", " ".join(label.split()))
