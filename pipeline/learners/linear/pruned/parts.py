"""The parts of tags, and the column of the weights that belongs to each tag and to each part."""

import re
from collections.abc import Sequence

import numpy as np

from pipeline.compiled.lanes import LANES, aligned_zeros, padded
from pipeline.corpus.morphology import is_universal
from pipeline.corpus.schemes import split_label
from pipeline.features import join_keys, key_of
from pipeline.learners.linear.model import Chain
from pipeline.learners.linear.pruned.kernels.emissions import N_WAITING, Scratch, Tags
from pipeline.learners.linear.pruned.kernels.rows import BLOCK
from pipeline.model import LabelSet

MAX_PARTS_OF_TAG = 16
MAX_PARTS = 4_000  # later ones get no column
_SEPARATORS = re.compile(r"[-|+.:;,_/ #]")


def parts_of(tag: str) -> list[str]:
    """Return the names of what a plain tag may have in common with others.

    >>> parts_of("NOUN|Case=Gen|Number[psor]=Sing,Plur")
    ['NOUN', 'Case=Gen', 'Number[psor]=Sing,Plur']
    >>> parts_of("NS-D"), parts_of("Ncs"), parts_of("Db--1")
    (['0:N', '1:S', 'D'], ['0:N', '1:c', '2:s'], ['0:D', '1:b', '4:1'])
    """
    if "|" in tag or is_universal(tag):
        return list(dict.fromkeys(filter(None, tag.split("|"))))[:MAX_PARTS_OF_TAG]
    head, *rest = [tag] if "--" in tag else _SEPARATORS.split(tag)
    letters = [f"{i}:{letter}" for i, letter in enumerate(head) if letter != "-"]
    return list(dict.fromkeys([*letters, *filter(None, rest)]))[:MAX_PARTS_OF_TAG]


def span_parts_of(state: str) -> list[str]:
    """
    >>> span_parts_of("B-person-actor"), span_parts_of("S-LOC"), span_parts_of("O")
    (['B', '=person-actor', '^person'], ['S', '=LOC'], [])
    """
    prefix, type = split_label(state)
    head = _SEPARATORS.split(type)[0]
    return [] if state == "O" else [prefix, f"={type}", *([f"^{head}"] if head != type else [])]


class Parts:
    """The parts of each state. Columns are numbered in order of arrival, so that each keeps its number for good.

    A model file holds `names`, so the rules that find the parts of a new tag are free to change.
    """

    def __init__(self, states: LabelSet, known: Sequence[Sequence[str]] = ()) -> None:
        find = span_parts_of if states.has_spans else parts_of
        self.names = [*map(list, known), *map(find, states[len(known) :])]
        own, shared = _number_columns(self.names)
        self.own_columns = np.array(own, np.uint16)
        columns = np.array([column for first, rest in zip(own, shared, strict=True) for column in (first, *rest)])
        self.n_columns = int(columns.max()) + 1
        self.width = -(-self.n_columns // BLOCK) * BLOCK
        starts = np.cumsum([0, *(1 + len(rest) for rest in shared)])
        part_columns = np.setdiff1d(np.arange(self.n_columns, dtype=np.uint16), self.own_columns, assume_unique=True)
        nodes, halves = _share_sums([*shared, *[[]] * (padded(len(own)) - len(own))])
        nodes[:, 1] = np.searchsorted(part_columns, nodes[:, 1])
        numbering = columns.astype(np.uint16), self.own_columns, part_columns
        self.tags = Tags(starts, *numbering, nodes, halves, states.enters, states.leaves)

    def chain_keys(self, chain: Chain) -> np.ndarray:
        """Return the key of each column's row of transitions. A state's own is the one that a dense model has."""
        if not chain.order:
            return np.zeros(0, np.uint64)
        keys = join_keys(np.full(self.n_columns, key_of("previous part"), np.uint64), np.arange(self.n_columns))
        keys[self.own_columns] = chain.keys(len(self.names)).ravel()
        return keys

    def scratch(self) -> Scratch:
        return Scratch(
            of_columns=aligned_zeros(self.width),
            of_parts=aligned_zeros(len(self.tags.part_columns), LANES),
            of_nodes=aligned_zeros(len(self.tags.nodes), LANES),
            waiting=np.zeros(LANES, np.int64),
            tile=aligned_zeros(LANES, LANES),
            zeros=aligned_zeros(self.width),
            full_starts=np.zeros(N_WAITING, np.int64),
            sparse_rows=np.zeros(N_WAITING, np.int32),
        )


def _number_columns(names: list[list[str]]) -> tuple[list[int], list[list[int]]]:
    """Return each state's own column, and the columns of its parts."""
    of_parts: dict[str, int] = {}
    own, shared = [], []
    for state, parts in enumerate(names):
        own.append(state + len(of_parts))
        for part in parts:
            if len(of_parts) < MAX_PARTS:
                of_parts.setdefault(part, state + 1 + len(of_parts))
        shared.append([of_parts[part] for part in parts if part in of_parts])
    return own, shared


def _share_sums(shared: list[list[int]]) -> tuple[np.ndarray, np.ndarray]:
    """Return the `nodes` of `Tags`, with columns for parts, and its `halves`. Halves recur more often than wholes."""
    nodes: dict[tuple[int, int], int] = {}

    def node_of(columns: list[int]) -> int:
        node = 0
        for column in columns:
            node = nodes.setdefault((node, column), len(nodes) + 1)
        return node

    halves = [[node_of(own[: len(own) // 2]), node_of(own[len(own) // 2 :])] for own in shared]
    return np.array([(0, 0), *nodes], np.uint32), np.array(halves, np.uint32)
