"""Why a linear model prefers one labelling to another: their scores differ by a sum, which can be listed."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from pipeline.corpus.blocks import in_blocks
from pipeline.features import KeyIndex, Words
from pipeline.learners.blend import Blend
from pipeline.learners.linear.class_features import ClassFeatures
from pipeline.learners.linear.model import LinearModel
from pipeline.model import Model
from pipeline.model.blocks import BLOCK_TOKENS, by_block

TRANSITIONS, NETWORK = "label transitions", "the network"
BLOCK_FLOATS = 2**20  # tokens times states. Each token that differs takes that again for each of its features


class Choice(NamedTuple):
    """A sentence, the labels that it was given, and other labellings to set against those."""

    tokens: list[str]
    chosen: Sequence[str]
    others: Sequence[Sequence[str]]


class Contribution(NamedTuple):
    """What a feature of the token at `position` adds to the lead. Transitions and a network have no position."""

    feature: str
    position: int | None
    weight: float


class _Terms(NamedTuple):
    """What the features of the tokens that differ add to a lead."""

    keys: np.ndarray
    positions: np.ndarray
    weights: np.ndarray


def can_explain(model: Model | None) -> bool:
    return isinstance(_linear_part(model), LinearModel)


def contributions(model: Model, choices: Iterable[Choice], n: int) -> Iterator[list[Contribution]]:
    """Yield, for each other labelling, the n largest of the terms that sum to the chosen one's lead over it.

    There are none if the model cannot give the other labels at all.
    """
    for block in in_blocks(choices, _n_tokens, min(BLOCK_TOKENS, BLOCK_FLOATS // len(model.tagset.states))):
        known = [[set(other) <= model.tagset.labels.ids.keys() for other in choice.others] for choice in block]
        possible = [
            choice._replace(others=[other for other, is_known in zip(choice.others, own, strict=True) if is_known])
            for choice, own in zip(block, known, strict=True)
        ]
        found = _explain(model, possible, n)
        yield from (next(found) if is_known else [] for own in known for is_known in own)


def _n_tokens(choice: Choice) -> int:
    return len(choice.tokens) * (1 + len(choice.others))


def _linear_part(model: Model | None) -> Model | None:
    return model.linear if isinstance(model, Blend) else model


def _explain(model: Model, choices: list[Choice], n: int) -> Iterator[list[Contribution]]:
    linear = _linear_part(model)
    assert isinstance(linear, LinearModel)
    scale = model.share / linear.temperature if isinstance(model, Blend) else 1.0
    paths, leads = _paths_and_leads(linear, choices)
    whole_leads = iter(_paths_and_leads(model, choices)[1] if isinstance(model, Blend) else leads)
    words = Words([choice.tokens for choice in choices])
    class_keys = _class_keys(linear, words)
    compared = zip(_terms(linear, words, paths), leads, strict=True)
    for choice in choices:
        own = list(islice(compared, len(choice.others)))
        named = _named(linear, choice.tokens, [_worth_naming(terms, n, class_keys) for terms, _ in own])
        for features, (terms, lead) in zip(named, own, strict=True):
            found = [*features, Contribution(TRANSITIONS, None, lead - float(terms.weights.sum()))]
            found = [Contribution(name, position, scale * weight) for name, position, weight in found]
            whole_lead = next(whole_leads)
            if isinstance(model, Blend):
                found.append(Contribution(NETWORK, None, whole_lead - scale * lead))
            yield sorted(found, key=lambda term: -term.weight)[:n] if np.isfinite(whole_lead) else []


def _paths_and_leads(model: Model, choices: list[Choice]) -> tuple[list[list[np.ndarray]], list[float]]:
    """Return each choice's paths, the chosen one first, and the lead of that one over each other."""

    def pinned_paths(words: Words, pins: Sequence[Sequence[str | None]] | None) -> list[tuple[np.ndarray, float]]:
        states, scores = model.lattice(words, pins).best_paths()
        return list(zip(np.split(states, words.starts[1:-1]), scores.tolist(), strict=True))

    sentences = [choice.tokens for choice in choices for _ in range(1 + len(choice.others))]
    pins = [list(labels) for choice in choices for labels in (choice.chosen, *choice.others)]
    floats = model.floats_per_token(with_pairs=False)
    scored = iter(by_block(sentences, pinned_paths, lambda: (np.zeros(0), 0.0), pins=pins, floats_per_token=floats))
    by_choice = [list(islice(scored, 1 + len(choice.others))) for choice in choices]
    leads = [own[0][1] - score for own in by_choice for _, score in own[1:]]
    return [[path for path, _ in own] for own in by_choice], leads


def _terms(model: LinearModel, words: Words, paths: list[list[np.ndarray]]) -> Iterator[_Terms]:
    """Each feature of a token adds its weight for the chosen state, less its weight for the other."""
    index = KeyIndex(room=16 * len(words))
    rows = model.featuriser.features(words, index).rows.reshape(len(words), -1)
    all_keys = index.keys
    for start, (chosen, *others) in zip(words.starts.tolist(), paths, strict=False):
        for other in others:
            positions = np.flatnonzero(chosen != other)
            keys = all_keys[rows[start + positions].ravel() - 1]  # an index counts from 1
            positions = positions.repeat(rows.shape[1])
            weights, features = model.weights(keys), np.arange(len(keys))
            leads = weights[features, chosen[positions]] - weights[features, other[positions]]
            yield _Terms(keys, positions, leads.astype(float))


def _class_keys(model: LinearModel, words: Words) -> set[int]:
    classes = getattr(model.featuriser, "classes", None)
    return set(ClassFeatures(classes).keys(words).of_types.ravel().tolist()) if classes else set()


def _worth_naming(terms: _Terms, n: int, class_keys: set[int]) -> list[tuple[int, int, float]]:
    """Return the key, position and weight of those that may be among the n largest, since naming is the slow part.

    A word's classes share a name, under which their weights add up.
    """
    sums: dict[tuple[int, int], float] = {}
    for key, position, weight in zip(*(column.tolist() for column in terms), strict=True):
        if weight:
            sums[key, position] = sums.get((key, position), 0) + weight
    largest = sorted(sums, key=sums.__getitem__, reverse=True)
    of_classes = [feature for feature in largest if feature[0] in class_keys]
    others = [feature for feature in largest if feature[0] not in class_keys]
    return [(*feature, sums[feature]) for feature in (*others[:n], *of_classes)]


def _named(
    model: LinearModel, tokens: list[str], wanted: list[list[tuple[int, int, float]]]
) -> Iterator[list[Contribution]]:
    keys = list({key for own in wanted for key, _, _ in own})
    names = model.featuriser.names([tokens], np.array(keys, np.uint64)) if keys else []
    name_of = dict(zip(keys, names, strict=True))
    for own in wanted:
        sums: dict[tuple[str, int], float] = {}
        for key, position, weight in own:
            feature = name_of[key] or "unnamed features", position
            sums[feature] = sums.get(feature, 0) + weight
        yield [Contribution(*feature, weight) for feature, weight in sums.items()]
