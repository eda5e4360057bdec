"""Features of a token in its context, as hashed keys."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipeline.compiled import inline, kernel
from pipeline.features.hashing import extend, key_of
from pipeline.features.words import ATTRIBUTES, Words, attribute_text


class Bag(NamedTuple):
    """Rows of feature keys. Token t has row `owners[t]`, or row t if there are no owners."""

    keys: np.ndarray
    owners: np.ndarray | None


@inline
def _type_at(types: np.ndarray, position: int, start: int, stop: int) -> int:
    return types[position] if start <= position < stop else 0


@kernel
def _shift(types: np.ndarray, starts: np.ndarray, offsets: np.ndarray, neighbours: np.ndarray) -> None:
    for k in range(len(offsets)):
        for i in range(len(starts) - 1):
            start, stop = starts[i], starts[i + 1]
            for t in range(start, stop):
                neighbours[k, t] = _type_at(types, t + offsets[k], start, stop)


@kernel
def _conjoin(
    attributes: np.ndarray, types: np.ndarray, parts: np.ndarray, salts: np.ndarray, keys: np.ndarray
) -> None:
    """Each row of `parts` is (template, row of `types`, attribute), and joins that attribute to the template's key."""
    for t in range(len(keys)):
        for j in range(len(salts)):
            keys[t, j] = salts[j]
        for i in range(len(parts)):
            template, row, attribute = parts[i, 0], parts[i, 1], parts[i, 2]
            keys[t, template] = extend(keys[t, template], attributes[np.uint64(types[row, t]), attribute])


def _parse(template: str) -> list[tuple[str, int]]:
    return [
        (name, int(offset or 0)) for name, _, offset in (part.partition("@") for part in template.split())
    ]


class Templates:
    """A set of features such as "suffix3@-1", or "word word@+1" for a conjunction.
    Those joined by "|" share their weights, and the empty template is the bias.

    Features that look at one token alone are bagged by that token's type, so that a tagger can add up
    their weights once for each distinct word. `names` lists the templates in the order of the bags' columns.
    """

    def __init__(self, templates: Sequence[str], source: str = "") -> None:
        self.source = source
        self._salts = {name: key_of(source, shared) for shared in templates for name in shared.split("|")}
        reach = {name: {offset for _, offset in _parse(name)} or {0} for name in self._salts}
        self._offsets = np.array(sorted(set().union(*reach.values())))
        groups: dict[int | None, list[str]] = {}
        for template, offsets in reach.items():
            groups.setdefault(self._row(min(offsets)) if len(offsets) == 1 else None, []).append(template)
        self.names = [template for group in groups.values() for template in group]
        self._groups = [(row, *self._compile(group, row is None)) for row, group in groups.items()]

    def bags(self, words: Words) -> list[Bag]:
        neighbours = np.empty((len(self._offsets), len(words)), np.int32)
        _shift(words.types, words.starts, self._offsets, neighbours)
        every_type = np.arange(len(words.attributes), dtype=np.int32)[None]
        bags = []
        for row, parts, salts in self._groups:
            types = neighbours if row is None else every_type
            keys = np.empty((types.shape[1], len(salts)), np.uint64)
            _conjoin(words.attributes, types, parts, salts, keys)
            bags.append(Bag(keys, None if row is None else neighbours[row]))
        return bags

    def describe(self, template: str, tokens: Sequence[str], t: int) -> str:
        """Name the feature that a template gives token t.

        >>> Templates(["word"]).describe("suffix2@-1 shape", ["Port", "Zorvia"], 1)
        'suffix2[-1]=rt shape=Xx'
        """
        texts = []
        for name, offset in _parse(template):
            value = attribute_text(tokens[t + offset], name) if 0 <= t + offset < len(tokens) else "<none>"
            texts.append(f"{self.source or name}{f'[{offset:+}]' if offset else ''}={value}")
        return " ".join(texts) or "bias"

    def _row(self, offset: int) -> int:
        return self._offsets.tolist().index(offset)

    def _compile(self, group: list[str], per_token: bool) -> tuple[np.ndarray, np.ndarray]:
        parts = [
            (j, self._row(offset) if per_token else 0, ATTRIBUTES.index(name))
            for j, template in enumerate(group)
            for name, offset in _parse(template)
        ]
        return np.array(parts, np.uint64).reshape(-1, 3), np.array(
            [self._salts[name] for name in group], np.uint64
        )
