"""Features of a token in its context, as hashed keys."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pipeline.compiled import inline, kernel
from pipeline.features.hashing import extend, key_of
from pipeline.features.words import ATTRIBUTES, Words, attribute_text, starts_of

MAX_OFFSET = 100


class Keys(NamedTuple):
    """Most features look at one token alone, so they are listed once for each distinct word.

    Token t has `of_types[neighbours[t, k], bounds[k]:bounds[k + 1]]` for each offset k, and `of_tokens[t]`.
    """

    of_types: np.ndarray
    bounds: np.ndarray
    neighbours: np.ndarray
    of_tokens: np.ndarray

    def by_token(self, number: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Return (tokens, templates) rows, given how to turn keys into rows."""
        of_types, of_tokens = number(self.of_types), number(self.of_tokens)
        rows = np.empty((len(of_tokens), of_types.shape[1] + of_tokens.shape[1]), np.int32)
        _gather(of_types, self.bounds, self.neighbours, of_tokens, rows)
        return rows


@kernel
def _gather(
    of_types: np.ndarray, bounds: np.ndarray, neighbours: np.ndarray, of_tokens: np.ndarray, rows: np.ndarray
) -> None:
    for t in range(len(rows)):
        for k in range(len(bounds) - 1):
            neighbour = np.uint64(neighbours[t, k])
            for j in range(np.uint64(bounds[k]), np.uint64(bounds[k + 1])):
                rows[t, j] = of_types[neighbour, j]
        for j in range(of_tokens.shape[1]):
            rows[t, of_types.shape[1] + j] = of_tokens[t, j]


@inline
def _look_around(types: np.ndarray, starts: np.ndarray, offsets: np.ndarray, neighbours: np.ndarray) -> None:
    for i in range(len(starts) - 1):
        start, stop = starts[i], starts[i + 1]
        for t in range(start, stop):
            for k in range(len(offsets)):
                neighbours[t, k] = types[np.uint64(t + offsets[k])] if start <= t + offsets[k] < stop else 0


@inline
def _conjoin(
    attributes: np.ndarray, neighbours: np.ndarray, parts: np.ndarray, salts: np.ndarray, keys: np.ndarray
) -> None:
    """Each row of `parts` joins to a template's key an attribute of the type in a column of `neighbours`.

    With no neighbours, row i of `keys` is for type i itself.
    """
    for t in range(len(keys)):
        for j in range(len(salts)):
            keys[t, j] = salts[j]
        for i in range(len(parts)):
            template, column, attribute = parts[i, 0], parts[i, 1], parts[i, 2]
            type = np.uint64(neighbours[t, column] if len(neighbours) else t)
            keys[t, template] = extend(keys[t, template], attributes[type, attribute])


@kernel
def _fill_keys(
    attributes: np.ndarray,
    types: np.ndarray,
    starts: np.ndarray,
    offsets: np.ndarray,
    type_parts: np.ndarray,
    type_salts: np.ndarray,
    token_parts: np.ndarray,
    token_salts: np.ndarray,
    neighbours: np.ndarray,
    of_types: np.ndarray,
    of_tokens: np.ndarray,
) -> None:
    _look_around(types, starts, offsets, neighbours)
    _conjoin(attributes, neighbours[:0], type_parts, type_salts, of_types)
    _conjoin(attributes, neighbours, token_parts, token_salts, of_tokens)


def _parse(template: str) -> list[tuple[str, int]]:
    return [(name, int(offset or 0)) for name, _, offset in (part.partition("@") for part in template.split())]


class Templates:
    """A set of features such as "suffix3@-1", or "word word@1" for a conjunction.

    Those joined by "|" share their weights, and the empty template is the bias.
    `names` lists them in the order of `Keys.by_token`.
    """

    def __init__(self, templates: Sequence[str], source: str = "") -> None:
        self.source = source
        self._salts = {name: key_of(source, shared) for shared in templates for name in shared.split("|")}
        reach = {name: {offset for _, offset in _parse(name)} or {0} for name in self._salts}
        offsets = sorted(set().union(*reach.values()))
        if max(map(abs, offsets)) > MAX_OFFSET:
            raise ValueError(f"a template can look at most {MAX_OFFSET} tokens away")
        groups = [[name for name in reach if reach[name] == {offset}] for offset in offsets]
        of_one_token = [name for group in groups for name in group]
        of_several = [name for name in reach if len(reach[name]) > 1]
        self.names = of_one_token + of_several
        self._offsets = np.array(offsets)
        self._bounds = starts_of(groups)
        self._of_types = self._compile(of_one_token, lambda _: 0)
        self._of_tokens = self._compile(of_several, offsets.index)

    def keys(self, words: Words) -> Keys:
        neighbours = np.empty((len(words), len(self._offsets)), np.int32)
        of_types = np.empty((len(words.attributes), len(self._of_types[1])), np.uint64)
        of_tokens = np.empty((len(neighbours), len(self._of_tokens[1])), np.uint64)
        templates = self._offsets, *self._of_types, *self._of_tokens
        _fill_keys(words.attributes, words.types, words.starts, *templates, neighbours, of_types, of_tokens)
        return Keys(of_types, self._bounds, neighbours, of_tokens)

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

    def _compile(self, templates: list[str], column_of: Callable[[int], int]) -> tuple[np.ndarray, np.ndarray]:
        parts = [
            (j, column_of(offset), ATTRIBUTES.index(name))
            for j, template in enumerate(templates)
            for name, offset in _parse(template)
        ]
        return np.array(parts, np.uint64).reshape(-1, 3), np.array([self._salts[name] for name in templates], np.uint64)
