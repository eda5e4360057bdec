"""Sentences of items as one sparse matrix, and as the bytes that rehearsal keeps."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from pipeline.errors import StreamtagError, require
from pipeline.features import KeyIndex
from pipeline.learners.labels import Labelling
from pipeline.learners.linear.problem import Features
from pipeline.sklearn.items import Entries, entries_of

BLOCK_TOKENS = 1024  # so that the user's objects stay in the processor's cache from one pass to the next
_ENTRY = np.dtype([("key", "<u8"), ("value", "<f4")])

Items = Sequence[Any]


class Batch(NamedTuple):
    """Sentence i is tokens `starts[i]:starts[i + 1]`. The rows are keys until they are `numbered`."""

    starts: np.ndarray
    features: Features

    def numbered(self, index: KeyIndex, *, adding: KeyIndex | None = None) -> "Batch":
        """Look the keys up, after adding to `index` those that `adding` holds. Any other is void."""
        starts, keys, values = self.features
        if adding is not None:
            index.add(keys[adding.find(keys) > 0])
        rows = index.find(keys)
        return Batch(self.starts, Features(starts, rows, values * (rows > 0)))

    def then(self, other: "Batch") -> "Batch":
        features = _stacked([self.features, other.features])
        return Batch(np.concatenate([self.starts, other.starts[1:] + self.starts[-1]]), features)


def sentences_of(sentences: Iterable[Any]) -> list[Items]:
    return [items if isinstance(items, list) else _listed(items) for items in sentences]


def examples_of(sentences: Iterable[Any], labels: Iterable[Any]) -> tuple[list[Items], list[Labelling]]:
    """Check that there is a label for each token, and leave out the sentences that have no known one."""
    sentences, labels, kept = sentences_of(sentences), list(labels), []
    require(len(sentences) == len(labels), f"there are {len(sentences)} sentences but {len(labels)} labellings")
    for i, (items, given) in enumerate(zip(sentences, labels, strict=True)):
        tags = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else []
        if len(tags) != len(items):
            raise StreamtagError(f"sentence {i + 1} has {len(items)} tokens, so it needs as many labels")
        if tags.count(None) < len(tags):
            kept.append((items, tags))
    return [items for items, _ in kept], [tags for _, tags in kept]


def keys_of(sentences: Sequence[Items]) -> Batch:
    parts = [Features(block.starts, block.keys, block.values) for block in _blocks(sentences)]
    return Batch(_starts(sentences), _stacked(parts))


def enter(sentences: Sequence[Items]) -> tuple[Batch, KeyIndex, list[str]]:
    """Number the attributes in a new index. Return their names too, in the order of its keys."""
    index, names, parts = KeyIndex(), list[str](), []
    for block in _blocks(sentences):
        rows = index.add(block.keys)
        highest = np.maximum.accumulate(np.append(len(names), rows))
        names += block.names(np.flatnonzero(highest[1:] > highest[:-1]))
        parts.append(Features(block.starts, rows, block.values))
    return Batch(_starts(sentences), _stacked(parts)), index, names


def pack(batch: Batch, index: KeyIndex) -> list[list[Any]]:
    """Return the sentences with each token as bytes, which do not depend on the index."""
    entries = np.empty(len(batch.features.rows), _ENTRY)
    entries["key"], entries["value"] = index.keys.take(batch.features.rows - 1), batch.features.values
    content, edges = entries.tobytes(), (batch.features.starts * _ENTRY.itemsize).tolist()
    tokens = [content[start:stop] for start, stop in pairwise(edges)]
    return [tokens[start:stop] for start, stop in pairwise(batch.starts.tolist())]


def unpack(sentences: Sequence[Sequence[Any]]) -> Batch:
    tokens = list(chain.from_iterable(sentences))
    entries = np.frombuffer(b"".join(tokens), _ENTRY)
    starts = _starts(tokens) // _ENTRY.itemsize
    return Batch(_starts(sentences), Features(starts, entries["key"].copy(), entries["value"]))


def _listed(items: Any) -> Items:
    is_sentence = not isinstance(items, Mapping | str) and (
        isinstance(items, Iterable) or hasattr(items, "items")  # as pycrfsuite.ItemSequence has
    )
    require(is_sentence, f"a sentence must be a list of its tokens' features, not {type(items).__name__}")
    return list(items if isinstance(items, Iterable) else items.items())


def _blocks(sentences: Sequence[Items]) -> Iterator[Entries]:
    items = list(chain.from_iterable(sentences))
    return (entries_of(items[i : i + BLOCK_TOKENS]) for i in range(0, len(items), BLOCK_TOKENS))


def _starts(sequences: Sequence[Sequence[Any]]) -> np.ndarray:
    return np.cumsum([0, *map(len, sequences)])


def _stacked(parts: Sequence[Features]) -> Features:
    if len(parts) == 1:
        return parts[0]
    starts, rows, values = zip(*parts, strict=True)
    return Features(np.cumsum(np.concatenate([[0], *map(np.diff, starts)])), *map(np.concatenate, (rows, values)))
