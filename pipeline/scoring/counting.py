"""Comparing predicted labels with gold ones, a whole corpus at a time, on flat arrays of label ids."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from pipeline.corpus.schemes import scheme_of, split_label
from pipeline.errors import StreamtagError, require
from pipeline.scoring.scores import Mode, Scores, Tally

Labels = Sequence[Sequence[str | None]]
UNKNOWN = 0


class Units(NamedTuple):
    """Spans or single tokens, in order, as positions in the whole corpus. `last` is inclusive."""

    first: np.ndarray
    last: np.ndarray
    type: np.ndarray

    def where(self, wanted: np.ndarray) -> "Units":
        return Units(*(column[wanted] for column in self))

    def holding(self, marked: np.ndarray) -> np.ndarray:
        """Return whether each unit holds a marked token."""
        so_far = np.cumsum(marked)
        return marked[self.first] | (so_far[self.last] > so_far[self.first])

    def shared_with(self, other: "Units") -> "Units":
        _, i, j = np.intersect1d(self.first, other.first, assume_unique=True, return_indices=True)
        return self.where(i[(self.last[i] == other.last[j]) & (self.type[i] == other.type[j])])


class Alignment(NamedTuple):
    """`tokens` and `units` are each in the order of a Tally: correct, predicted, gold."""

    mode: Mode
    sentence: np.ndarray  # the index of each token's sentence
    names: list[str]  # of the types of `tokens`, which are labels
    tokens: list[Units]
    types: list[str]
    units: list[Units]  # what the mode scores: spans, or tokens again


def score(
    gold: Labels,
    predicted: Labels,
    *,
    unseen: Iterable[Iterable[bool]] | None = None,
    strict: bool = False,
    spans: bool | None = None,
) -> Scores:
    """Score exact spans as conlleval does, or tokens if the labels are plain tags.

    `strict` counts only well-formed spans. `unseen` marks the words that training never met. `spans`
    settles the task, which is otherwise read from the labels. A token whose gold label is None is taken
    to be as predicted and counts for nothing, nor does a span made of such tokens alone.

    >>> [score([["B-X", "I-X"]], [["I-X", "I-X"]], strict=strict).f1 for strict in (False, True)]
    [1.0, 0.0]
    """
    aligned = align(gold, predicted, strict=strict, spans=spans)
    units, sentence = aligned.units, aligned.sentence
    _, predicted_tokens, gold_tokens = aligned.tokens
    by_type = _count([side.type for side in units], len(aligned.types)).tolist()
    novel = None if unseen is None else np.fromiter(chain.from_iterable(unseen), bool)
    require(novel is None or len(novel) == len(sentence), "`unseen` needs one value for each token")
    return Scores(
        mode=aligned.mode,
        total=Tally(*(len(side.first) for side in units)),
        by_type={name: Tally(*row) for name, row in sorted(zip(aligned.types, by_type, strict=True)) if any(row)},
        pairs=_pairs(gold_tokens.type, predicted_tokens.type, aligned.names),
        by_sentence=_count([sentence[side.first] for side in units], len(gold)),
        by_novelty=_by_novelty(units, novel),
        tokens_by_novelty=_by_novelty(aligned.tokens, novel),
    )


def align(gold: Labels, predicted: Labels, *, strict: bool, spans: bool | None) -> Alignment:
    """Find the spans or tokens of each side, and those that both have."""
    lengths = _common_lengths(gold, predicted)
    sentence = np.repeat(np.arange(len(lengths)), lengths)
    index: dict[str | None, int] = defaultdict(count(UNKNOWN + 1).__next__, {None: UNKNOWN})
    gold_ids, predicted_ids = (
        np.fromiter(map(index.__getitem__, chain.from_iterable(side)), np.intp, len(sentence))
        for side in (gold, predicted)
    )
    names = ["_" if label is None else label for label in index]
    known = gold_ids != UNKNOWN
    if spans is None:
        spans = all(
            scheme_of(names[i] for i in np.flatnonzero(np.bincount(ids)) if i != UNKNOWN) != "plain"
            for ids in (gold_ids, predicted_ids)
        )
    mode: Mode = "tokens" if not spans else "strict" if strict else "conlleval"

    positions = np.flatnonzero(known)
    tokens = [Units(positions, positions, ids[known]) for ids in (predicted_ids, gold_ids)]
    tokens.insert(0, tokens[0].where(tokens[0].type == tokens[1].type))
    types, units = names, tokens
    if spans:
        reader = SpanReader(names, sentence, strict)
        found = [reader.read(ids) for ids in (predicted_ids, np.where(known, gold_ids, predicted_ids))]
        found = [side.where(side.holding(known)) for side in found]
        types, units = reader.types, [found[0].shared_with(found[1]), *found]

    return Alignment(mode, sentence, names, tokens, types, units)


class SpanReader:
    """`corpus.schemes.spans_of` for every sentence at once."""

    def __init__(self, names: list[str], sentence: np.ndarray, strict: bool) -> None:
        prefixes, types = zip(("O", ""), *map(split_label, names[UNKNOWN + 1 :]), strict=True)
        distinct, self.type = np.unique(types, return_inverse=True)
        self.types: list[str] = distinct.tolist()
        self.prefixes, self.sentence, self.strict = prefixes, sentence, strict

    def _has(self, prefixes: str) -> np.ndarray:
        return np.array([prefix in prefixes for prefix in self.prefixes])

    def read(self, ids: np.ndarray) -> Units:
        type, inside = self.type[ids], ~self._has("O")[ids]
        joined = np.zeros(len(ids) + 1, bool)  # whether a token is in one span with the token before it
        joined[1:-1] = self._has("BI")[ids[:-1]] & self._has("IEL")[ids[1:]]
        joined[1:-1] &= (type[:-1] == type[1:]) & (self.sentence[:-1] == self.sentence[1:])
        first, last = np.flatnonzero(inside & ~joined[:-1]), np.flatnonzero(inside & ~joined[1:])
        found = Units(first, last, type[first])
        if not self.strict:
            return found
        closes = self._has("ELSU")
        return found.where(self._has("BSU")[ids[first]] & (closes[ids[last]] | ~closes.any()))


def _common_lengths(gold: Labels, predicted: Labels) -> list[int]:
    require(len(gold) == len(predicted), f"{len(gold)} gold sentences but {len(predicted)} predicted")
    require(str not in map(type, chain(gold, predicted)), "give a list of labels for each sentence")
    lengths = list(map(len, gold))
    for i, (length, labels) in enumerate(zip(lengths, predicted, strict=True), 1):
        if length != len(labels):
            raise StreamtagError(f"sentence {i} has {length} gold labels but {len(labels)} predicted")
    return lengths


def _count(groups: list[np.ndarray], n_groups: int) -> np.ndarray:
    return np.stack([np.bincount(group, minlength=n_groups) for group in groups], axis=1)


def _by_novelty(units: list[Units], novel: np.ndarray | None) -> dict[str, Tally]:
    if novel is None:
        return {}
    seen, unseen = _count([side.holding(novel) for side in units], 2).tolist()
    return {"seen": Tally(*seen), "unseen": Tally(*unseen)}


def _pairs(gold: np.ndarray, predicted: np.ndarray, names: list[str]) -> dict[tuple[str, str], int]:
    codes, counts = np.unique(gold * len(names) + predicted, return_counts=True)
    pairs = [(names[code // len(names)], names[code % len(names)]) for code in codes.tolist()]
    return dict(sorted(zip(pairs, counts.tolist(), strict=True), key=lambda item: (-item[1], item[0])))
