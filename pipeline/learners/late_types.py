"""Teaching a type of span that the earlier batches did not mark.

Their O then means "O or the new type", which stops them teaching against it, but does not undo what they
taught. So a CRF learns from just the sentences that mark the type, and guesses its spans in the other
remembered ones. The guesses are rehearsed, and are made afresh each time that the evidence has doubled.

A type with only a few words so far may be rare, or mistyped. With no O to hold it back it would spread, so
until it has more, only the old sentences that hold one of those words are taken not to mark it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from pipeline.corpus.schemes import split_label
from pipeline.features import Words
from pipeline.model import Model, Tagset
from pipeline.training import EncodedBatch, Rehearsal, Trainer, TrainingBatch
from pipeline.training.rehearsal import Example
from pipeline.transaction import commit

LEAST_WORDS = 16  # distinct ones in a type's spans, before any guess is made
LEAST_LEAD = 1.5  # of a guess over O, for each token. A near tie should not replace what a person wrote
BLOCK_SENTENCES = 1024


class Evidence(NamedTuple):
    """What has been learnt of a late type."""

    words: tuple[int, ...] = ()  # the first LEAST_WORDS of its distinct words, as hashes
    tokens: int = 0
    next_guess: int = 0  # the tokens that there must be for the next guesses

    def extended(self, keys: list[int]) -> "Evidence":
        words = tuple(dict.fromkeys([*self.words, *keys]))[:LEAST_WORDS]
        return self._replace(words=words, tokens=self.tokens + len(keys))


def for_late_types(
    trainer: Trainer,
    late: Mapping[str, Evidence],
    batch: TrainingBatch,
    words: Words,
    tagset: Tagset,
    rng: np.random.Generator,
) -> tuple[Trainer, dict[str, Evidence]]:
    """Return a trainer for this batch, whose memory has any guesses that are due, and the types still late."""
    still_late = {}
    for type, before in late.items():
        own_labels = {label for label in set(chain.from_iterable(batch.labels)) if _is_of(label, type)}
        is_own = [label in own_labels for label in chain.from_iterable(batch.labels)]
        evidence = still_late[type] = before.extended(words.attribute("word")[is_own].tolist())
        if len(evidence.words) < LEAST_WORDS:
            trainer = replace(trainer, rare_types={**trainer.rare_types, type: np.array(evidence.words, np.uint64)})
            continue
        if evidence.tokens < evidence.next_guess:
            continue
        examples = trainer.rehearsal.examples
        marking = [example for example in examples if example.marks_type(type)]
        others = [example for example in examples if not example.marks_type(type)]
        if len(others) <= len(marking):  # it is late no longer
            del still_late[type]
            continue
        still_late[type] = evidence._replace(next_guess=2 * evidence.tokens)
        guesser = _train_guesser(batch, marking, tagset, trainer.n_columns, rng)
        blocks = (others[i : i + BLOCK_SENTENCES] for i in range(0, len(others), BLOCK_SENTENCES))
        guessed = chain.from_iterable(_guess(guesser, block, type) for block in blocks)
        rehearsal = Rehearsal(trainer.rehearsal.capacity, [*examples, *guessed])
        n_sources = len(batch.labels) + len(marking)  # each epoch rehearses as many sentences as the guesses came from
        trainer = replace(trainer, rehearsal=rehearsal, least_rehearsed=n_sources)
    return trainer, still_late


def _train_guesser(
    batch: TrainingBatch, examples: Sequence[Example], tagset: Tagset, n_columns: int, rng: np.random.Generator
) -> Model:
    from pipeline.learners.linear import CRFTagger  # which imports this module, as every tagger does

    words = Words([*batch.sentences, *(example.sentence for example in examples)])
    labels = [*batch.labels, *(example.labels for example in examples)]
    marks = [batch.marks] * len(batch.labels) + [example.marks for example in examples]
    tagset = Tagset(tagset.labels, mark_ends=True)  # the user's rules are for tagging, not for training
    encoded = EncodedBatch(tagset, words, tagset.encode(labels, words.starts, marks), len(labels), 0, rng, None)
    trained = CRFTagger(columns=n_columns).trainer.learner.train(None, encoded)
    commit(trained.writes)
    return trained.model


def _guess(model: Model, examples: Sequence[Example], type: str) -> list[Example]:
    """Return the examples with spans of the type wherever the model finds one among their O labels."""
    tagset = model.tagset
    words = Words([example.sentence for example in examples])
    known = [["O" if _is_of(label, type) else label for label in example.labels] for example in examples]
    gold = tagset.encode(known, words.starts, [example.marks for example in examples])
    bonuses = gold.agreeing(gold.values)
    bonuses[:, tagset.states.ids["O"]] += LEAST_LEAD
    paths = model.best_paths_with(words, bonuses)
    guessed = []
    for example, old, new in zip(examples, known, tagset.decode(paths, words.starts), strict=True):
        labels = (
            guess if label == "O" and _is_of(guess, type) else label for label, guess in zip(old, new, strict=True)
        )
        guessed.append(example._replace(labels=tuple(labels)))
    return guessed


def _is_of(label: str | None, type: str) -> bool:
    return label not in (None, "O") and split_label(str(label))[1] == type
