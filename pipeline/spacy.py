"""A spaCy component: `nlp.add_pipe("streamtag", config={"model": "ner.model"})`."""

import tempfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate, pairwise, tee
from pathlib import Path
from typing import Self

from spacy.language import Language
from spacy.parts_of_speech import IDS as UNIVERSAL_TAGS
from spacy.tokens import Doc, Span, SpanGroup
from spacy.util import filter_spans

from pipeline.errors import StreamtagError
from pipeline.files import AnyPath
from pipeline.learners import Tagger, load
from pipeline.learners.tagged_text import TaggedText

_FILE = "tagger.model"


class Component:
    """Sets `doc.ents` or, with a model of plain tags, `token.tag_`. The model cuts the document's text for itself."""

    def __init__(self, name: str, model: str | None, retokenize: bool) -> None:
        self.name, self.model, self.retokenize = name, model, retokenize

    @cached_property
    def tagger(self) -> Tagger:
        """It is loaded on first use, because a saved pipeline has its own copy and the first may be gone."""
        if self.model is None:
            raise StreamtagError('the component has no model: give config={"model": PATH}, or set its tagger')
        return load(self.model)

    def __call__(self, doc: Doc) -> Doc:
        return self._annotate(doc, self.tagger.tag_text(doc.text))

    def pipe(self, docs: Iterable[Doc], batch_size: int | None = None) -> Iterator[Doc]:
        """spaCy's `batch_size` is not used: blocks are of a fixed number of characters."""
        docs, ahead = tee(docs)
        return map(self._annotate, docs, self.tagger.tag_texts(doc.text for doc in ahead))

    def to_disk(self, path: AnyPath, exclude: Iterable[str] = ()) -> None:
        """Write an export, which holds no training sentences."""
        Path(path).mkdir(parents=True, exist_ok=True)
        self.tagger.export(Path(path, _FILE))

    def from_disk(self, path: AnyPath, exclude: Iterable[str] = ()) -> Self:
        self.tagger = load(Path(path, _FILE))
        return self

    def to_bytes(self, exclude: Iterable[str] = ()) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            self.to_disk(folder)
            return Path(folder, _FILE).read_bytes()

    def from_bytes(self, content: bytes, exclude: Iterable[str] = ()) -> Self:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, _FILE).write_bytes(content)
            return self.from_disk(folder)

    def _annotate(self, doc: Doc, tagged: TaggedText) -> Doc:
        is_plain = self.tagger.labels.scheme == "plain"
        if self.retokenize and not doc.has_annotation("DEP"):  # new tokens would have no place in a parse
            places = tagged.offsets if is_plain else [(span.start, span.end) for span in tagged.spans]
            _split_tokens(doc, sorted({edge for place in places for edge in place}))
        if is_plain:
            _set_tags(doc, tagged, are_universal=set(self.tagger.labels) <= UNIVERSAL_TAGS.keys())
        else:
            _set_entities(doc, tagged, self.name)
        return doc


@Language.factory(
    "streamtag",
    default_config={"model": None, "retokenize": True},
    assigns=["doc.ents", "doc.spans", "token.tag"],
    retokenizes=True,
)
def make_component(nlp: Language, name: str, model: str | None, retokenize: bool) -> Component:
    return Component(name, model, retokenize)


def _split_tokens(doc: Doc, edges: list[int]) -> None:
    """spaCy leaves `doc.spans` at their old token numbers, so those are moved here."""
    earlier_spans = [(group, i, span) for group in doc.spans.values() for i, span in enumerate(group)]
    n_parts = [1] * len(doc)
    with doc.retokenize() as retokenizer:
        for token in doc:
            start, end = token.idx, token.idx + len(token)
            inside = edges[bisect_right(edges, start) : bisect_left(edges, end)]
            if inside and not token.ent_type:
                parts = [token.text[a - start : b - start] for a, b in pairwise([start, *inside, end])]
                retokenizer.split(token, parts, heads=[(token, i) for i in range(len(parts))])
                n_parts[token.i] = len(parts)
    new_index = list(accumulate(n_parts, initial=0))
    for group, i, old in earlier_spans:
        group[i] = Span(doc, new_index[old.start], new_index[old.end], old.label, kb_id=old.kb_id, span_id=old.id)


def _set_tags(doc: Doc, tagged: TaggedText, *, are_universal: bool) -> None:
    """Each of spaCy's tokens takes the tag of the first of ours that it overlaps."""
    ends = [end for _, end in tagged.offsets]
    for token in doc:
        i = bisect_right(ends, token.idx)
        if i < len(ends) and tagged.offsets[i][0] < token.idx + len(token):
            token.tag_ = tagged.tags[i]
            if are_universal:
                token.pos_ = tagged.tags[i]


def _set_entities(doc: Doc, tagged: TaggedText, key: str) -> None:
    """Entities that an earlier component set stay. `doc.spans[key]` has all of ours, with their confidences."""
    found = [doc.char_span(span.start, span.end, span.label, alignment_mode="expand") for span in tagged.spans]
    spans = [span for span in found if span is not None]
    scores = [ours.confidence for ours, span in zip(tagged.spans, found, strict=True) if span is not None]
    doc.spans[key] = SpanGroup(doc, name=key, spans=spans, attrs={"scores": scores})
    free = [span for span in spans if not any(token.ent_type for token in span)]
    doc.ents = (*doc.ents, *filter_spans(free))
