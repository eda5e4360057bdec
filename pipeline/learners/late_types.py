"""Teaching a type of span that the earlier batches did not mark.

Their O then means "O or the new type", which stops them teaching against it, but does not undo what they
taught. So a CRF learns from just the sentences that mark the type, and guesses its spans in the other
remembered ones. The guesses are rehearsed, and are made afresh each time that the evidence has doubled.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from pipeline.corpus.schemes import spans_of, split_label
from pipeline.features import Words
from pipeline.model import Model, Tagset
from pipeline.training import EncodedBatch, Rehearsal, Trainer, TrainingBatch
from pipeline.training.rehearsal import Example
from pipeline.transaction import commit

LEAST_SPANS = 16  # with fewer, guesses are worse than none, and a mistyped label would spread
BONUS = 1.5  # for each token of a guess, since a CRF with little data misses more than it invents
REHEARSED = 2  # sentences in each epoch of an update with new guesses, for each sentence that those came from
BLOCK_SENTENCES = 1024


class Evidence(NamedTuple):
    """How many spans of a late type have been learnt, and how many there must be for the next guesses."""

    spans: int = 0
    needed: int = LEAST_SPANS


def with_guesses(
    trainer: Trainer, late: Mapping[str, Evidence], batch: TrainingBatch, tagset: Tagset, rng: np.random.Generator
) -> tuple[Trainer, dict[str, Evidence]]:
    """Return a trainer for this batch, whose memory has any guesses that are due, and the types still late."""
    counts = Counter(span.type for labels in (batch.labels if late else ()) for span in spans_of(labels))
    still_late = {}
    for type, evidence in late.items():
        n_spans = evidence.spans + counts[type]
        if n_spans < evidence.needed:
            still_late[type] = Evidence(n_spans, evidence.needed)
            continue
        examples = trainer.rehearsal.examples
        marking = [example for example in examples if example.marks_type(type)]
        others = [example for example in examples if not example.marks_type(type)]
        if len(others) <= len(marking):  # it is late no longer
            continue
        still_late[type] = Evidence(n_spans, 2 * n_spans)
        guesser = _train_guesser(batch, marking, tagset, trainer.n_columns, rng)
        blocks = (others[i : i + BLOCK_SENTENCES] for i in range(0, len(others), BLOCK_SENTENCES))
        guessed = chain.from_iterable(_guess(guesser, block, type) for block in blocks)
        rehearsal = Rehearsal(trainer.rehearsal.capacity, [*examples, *guessed])
        trainer = replace(trainer, rehearsal=rehearsal, least_rehearsed=REHEARSED * (len(batch.labels) + len(marking)))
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
    lattice = model.lattice(words)
    bonuses = BONUS * np.array([_is_of(state, type) for state in tagset.states])
    lattice.emissions[:, : len(tagset.states)] += gold.agrees[gold.values] + bonuses
    guessed = []
    for example, old, new in zip(examples, known, tagset.decode(lattice.best_paths()[0], words.starts), strict=True):
        labels = (
            guess if label == "O" and _is_of(guess, type) else label for label, guess in zip(old, new, strict=True)
        )
        guessed.append(example._replace(labels=tuple(labels)))
    return guessed


def _is_of(label: str | None, type: str) -> bool:
    return label not in (None, "O") and split_label(str(label))[1] == type
