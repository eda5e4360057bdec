"""One update's training, which changes nothing: it returns the next model and the writes that complete it."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from pipeline.corpus.sentence import MAX_LABELS, Sentences
from pipeline.errors import require
from pipeline.features import Words
from pipeline.model import Model, State, Tagset
from pipeline.model.labels import MAX_DENSE_LABELS
from pipeline.training.batch import EncodedBatch, TrainingBatch
from pipeline.training.rehearsal import Example, Rehearsal, examples_of
from pipeline.transaction import Write, assign, commit

MAX_PART_TOKENS = 500_000
# A new model that has fitted a great many model-made labels is too sure of them to learn much from people.
# It keeps this share of its weights, which leaves its answers as they were.
KEPT_OF_MODEL_LABELS = 0.5
_TOO_MANY_LABELS = f"this learner takes at most {MAX_DENSE_LABELS:,} labels, but the default crf takes {MAX_LABELS:,}"
# Once a model remembers this many sentences, one more can do it little harm. A learner may then rehearse in only
# some updates of a single sentence, and twice as much in those. That scores as well as rehearsing in them all.
AMPLE_SENTENCES = 250


class Trained(NamedTuple):
    """`model` may share tables with the model before it, so it is whole only once `writes` are committed."""

    model: Any
    writes: Sequence[Write] = ()
    losses: Sequence[float] = ()  # per token, for each epoch
    rates: Sequence[float] = ()  # likewise
    n_rehearsed: int = 0


class Learner(ABC):
    """A way to train one kind of model. It holds settings, and nothing that it has learnt."""

    marks_ends = False  # see States
    rehearsal_pool = 0  # the epochs' worth of remembered sentences that an update draws; 0 if it needs none
    rehearses_one_in = 1  # of the updates of a single sentence: see AMPLE_SENTENCES

    @abstractmethod
    def train(self, model: Any, batch: EncodedBatch) -> Trained:
        """Go on from a model, or from None, without changing it. The batch's tagset may have more labels."""

    @abstractmethod
    def restore(self, tagset: Tagset, state: State) -> Model:
        """Undo `Model.state`, checking every entry."""

    def part_tokens(self, tagset: Tagset) -> int:
        """Return the most new tokens to learn at once, or refuse a tagset that this learner cannot take."""
        require(len(tagset.labels) <= MAX_DENSE_LABELS, _TOO_MANY_LABELS)
        return MAX_PART_TOKENS

    def weaken(self, model: Any, share: float) -> None:  # noqa: B027
        """Scale down, in place, the scores of a model that nothing else holds yet, if this learner can."""

    def fill_cache(self, model: Any, sentences: Sentences) -> bool:
        """Work out ahead whatever is cached of these sentences. Return whether anything is."""
        return False


@dataclass(frozen=True)
class Trainer:
    """A learner and the sentences that it rehearses: `replay` remembered tokens for each new one."""

    learner: Learner
    rehearsal: Rehearsal
    replay: float
    n_columns: int = 0
    least_rehearsed: int = 0  # sentences
    read: Callable[[Sentences], Any] = Words
    rare_types: Mapping[str, np.ndarray] = field(default_factory=dict)  # with their words: see `late_types`

    def train(
        self,
        model: Model | None,
        tagset: Tagset,
        batch: TrainingBatch,
        words: Words,
        rng: np.random.Generator,
        dev: TrainingBatch | None = None,
    ) -> Trained:
        """Learn a checked batch, whose sentences have been read as `words`."""
        if model or batch.labelled_by == "person":
            return self._train_in_parts(model, tagset, batch, words, rng, dev)
        trainer = replace(self, rehearsal=Rehearsal(self.rehearsal.capacity))  # a copy, to commit to at once
        trained = trainer._train_in_parts(None, tagset, batch, words, rng, dev)
        commit(trained.writes)
        self.learner.weaken(trained.model, KEPT_OF_MODEL_LABELS)
        return trained._replace(writes=[assign(self.rehearsal, **vars(trainer.rehearsal))])

    def _train_in_parts(
        self,
        model: Model | None,
        tagset: Tagset,
        batch: TrainingBatch,
        words: Words,
        rng: np.random.Generator,
        dev: TrainingBatch | None,
    ) -> Trained:
        part_tokens = min(self.learner.part_tokens(tagset), MAX_PART_TOKENS)
        n_parts = min(math.ceil(len(words) / part_tokens), len(batch.sentences))
        if n_parts == 1 or not self.learner.rehearsal_pool:
            return self._train_part(model, tagset, batch, words, rng, dev, self.rehearsal)
        # Learning a very large batch as a stream bounds its memory. Each part is committed, so to a copy.
        model = copy.deepcopy(model)
        trainer = replace(self, rehearsal=self.rehearsal.without(set(words.sentence_keys().tolist())))
        earlier = trainer.rehearsal.without(())  # each part is a sample of the whole, so none rehearses another
        for i in range(n_parts):
            part = batch.select(range(i, len(batch.sentences), n_parts))
            trained = trainer._train_part(model, tagset, part, self.read(part.sentences), rng, dev, earlier)
            commit(trained.writes)
            trained = trained._replace(writes=())  # they hold on to all that they replaced
            model = trained.model
        return trained._replace(writes=[assign(self.rehearsal, **vars(trainer.rehearsal))])

    def _train_part(
        self,
        model: Model | None,
        tagset: Tagset,
        batch: TrainingBatch,
        words: Words,
        rng: np.random.Generator,
        dev: TrainingBatch | None,
        earlier: Rehearsal,
    ) -> Trained:
        if not self.replay and not self.rehearsal:  # there is nothing to rehearse, or to remember
            n_new, marked = len(batch.labels), None if batch.marks is None else tuple(batch.marks)
            gold = tagset.encode(batch.labels, words.starts, [marked] * n_new)
            return self.learner.train(model, EncodedBatch(tagset, words, gold, n_new, 0, rng, dev))
        keys = words.sentence_keys().tolist()
        has_same_labels = model is not None and len(model.tagset.labels) == len(tagset.labels)
        old, n_rehearsed = self._draw(earlier, keys, len(words), rng, has_same_labels=has_same_labels)
        if old:
            words = self.read([*batch.sentences, *(example.sentence for example in old)])
        new = self.rehearsal.completed(examples_of(batch, keys, self.n_columns, rng))
        examples = [*new, *old]
        marks = [example.marks for example in examples]
        for type, type_words in self.rare_types.items():
            holds_one = np.logical_or.reduceat(np.isin(words.attribute("word"), type_words), words.starts[:-1])
            for i in range(len(new), len(examples)):
                if not (holds_one[i] or examples[i].marks_type(type)):
                    marks[i] = (*(marks[i] or ()), type)
        gold = tagset.encode([example.labels for example in examples], words.starts, marks)
        trained = self.learner.train(model, EncodedBatch(tagset, words, gold, len(new), n_rehearsed, rng, dev))
        if batch.labelled_by == "model":
            new = self.rehearsal.admitted(new, rng)
        writes = [*trained.writes, *(self.rehearsal.stage(new) if self.replay else ())]
        return Trained(trained.model, writes, trained.losses, trained.rates, n_rehearsed)

    def _draw(
        self, memory: Rehearsal, keys: list[int], n_tokens: int, rng: np.random.Generator, *, has_same_labels: bool
    ) -> tuple[list[Example], int]:
        """Return the remembered sentences to learn beside the new ones with these keys, and how many in each epoch."""
        wanted, one_in = self.replay * n_tokens, self.learner.rehearses_one_in
        is_routine = has_same_labels and not self.rare_types and not self.least_rehearsed
        if one_in > 1 and len(keys) == 1 and is_routine and len(memory) >= AMPLE_SENTENCES:
            if rng.random() * one_in > 1:
                return [], 0
            wanted *= 2
        relabelled = set(keys)  # their old labels may be the very ones being corrected
        n_rehearsed = max(memory.sentences_for(wanted, relabelled), self.least_rehearsed)
        return memory.draw(self.learner.rehearsal_pool * n_rehearsed, relabelled, rng), n_rehearsed
