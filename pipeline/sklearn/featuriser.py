"""The linear learner's featuriser for sentences whose features the user has made."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from pipeline.errors import require
from pipeline.features import KeyIndex, join_keys, starts_of
from pipeline.features.hashing import sequence_keys
from pipeline.learners.linear.featuriser import Featuriser
from pipeline.model import Table
from pipeline.model.labels import by_sentence
from pipeline.model.sums import Features
from pipeline.sklearn.attributes import Attributes
from pipeline.sklearn.items import Entries, entries_for_tagging, entries_of

BLOCK_TOKENS = 1024  # so that the user's objects stay in the processor's cache from one pass to the next
_ENTRY = np.dtype([("key", "<u8"), ("value", "<f4")])


@dataclass(frozen=True)
class Items:
    """Sentences laid end to end, in the place of `Words`. The features' rows are still hashed keys."""

    sentences: Sequence[Sequence[Any]]
    starts: np.ndarray
    features: Features

    def __len__(self) -> int:
        return int(self.starts[-1])

    def sentence_keys(self) -> np.ndarray:
        starts, keys, values = self.features
        totals = np.cumsum(np.append(np.uint64(0), join_keys(keys, values.view(np.uint32))))
        return sequence_keys(np.diff(totals[starts]), self.starts)

    def packed(self) -> "Items":
        """Return the same with each token of `sentences` as bytes, which is how rehearsal keeps them."""
        entries = np.empty(len(self.features.rows), _ENTRY)
        entries["key"], entries["value"] = self.features.rows, self.features.values
        tokens = by_sentence(entries.tobytes(), self.features.starts * _ENTRY.itemsize)
        return replace(self, sentences=by_sentence(tokens, self.starts))


class ItemFeaturiser(Featuriser):
    def features(self, items: Items, index: KeyIndex) -> Features:
        return items.features._replace(rows=index.add(items.features.rows))

    def emissions(self, items: Items, table: Table, n_states: int) -> np.ndarray:
        emissions = items.features._replace(rows=table.index.find(items.features.rows)).times(table.weights)
        emissions[:, n_states:] = -np.inf
        return emissions


def sentences_of(sentences: Iterable[Any]) -> list[Any]:
    return [items if isinstance(items, list) else _listed(items) for items in sentences]


def read_items(sentences: Sequence[Sequence[Any]]) -> Items:
    """Read sentences that are to be tagged."""
    return _joined(sentences, map(entries_for_tagging, _blocks(sentences)))


def read_named_items(sentences: Sequence[Sequence[Any]]) -> tuple[Items, KeyIndex, list[str]]:
    """Also return the distinct attributes, and their names in the same order."""
    index, names = KeyIndex(), list[str]()

    def note_names(items: list[Any]) -> Entries:
        block = entries_of(items)
        highest = np.maximum.accumulate(np.append(len(names), index.add(block.keys)))
        names.extend(block.names(np.flatnonzero(highest[1:] > highest[:-1])))
        return block

    return _joined(sentences, map(note_names, _blocks(sentences))), index, names


def read_packed(sentences: Sequence[Sequence[Any]], known: Sequence[KeyIndex] = ()) -> Items:
    """Undo `Items.packed`. If indexes are given, an attribute that is in none of them has no name, so it is void."""
    tokens = list(chain.from_iterable(sentences))
    entries = np.frombuffer(b"".join(tokens), _ENTRY)
    keys, values = entries["key"].copy(), entries["value"].copy()
    if known:
        values *= np.any([index.find(keys) for index in known], axis=0)
    return Items(sentences, starts_of(sentences), Features(starts_of(tokens) // _ENTRY.itemsize, keys, values))


def _listed(items: Any) -> list[Any]:
    is_iterable = isinstance(items, Iterable)
    is_sentence = not isinstance(items, Mapping | str) and (is_iterable or hasattr(items, "items"))
    require(is_sentence, f"a sentence must be a list of its tokens' features, not {type(items).__name__}")
    return list(items if is_iterable else items.items())  # as pycrfsuite.ItemSequence has


def _blocks(sentences: Sequence[Sequence[Any]]) -> Iterator[list[Any]]:
    items = list(chain.from_iterable(sentences))
    return (items[i : i + BLOCK_TOKENS] for i in range(0, len(items), BLOCK_TOKENS))


def _joined(sentences: Sequence[Sequence[Any]], blocks: Iterable[Attributes | Entries]) -> Items:
    parts = [(np.diff(block.starts), block.keys, block.values) for block in blocks]
    sizes, keys, values = map(np.concatenate, zip(*parts, strict=True))
    return Items(sentences, starts_of(sentences), Features(np.append(0, np.cumsum(sizes)), keys, values))
