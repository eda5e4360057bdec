"""The contract that every tagger keeps. A learner supplies `_grow`, `_fit`, `_scores`, `_dump` and `_restore`."""

import dataclasses
import math
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, count, pairwise
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from pipeline.corpus.sentence import Tokens
from pipeline.errors import StreamtagError, require
from pipeline.features import Words
from pipeline.learners.decoder import Decoder, words_of
from pipeline.learners.familiar import Familiar
from pipeline.learners.labels import Labelling, LabelSet
from pipeline.learners.lesson import Examples, Lesson
from pipeline.learners.lexicon import Rules, read_allowed_tags
from pipeline.learners.rehearsal import Rehearsal
from pipeline.learners.states import States
from pipeline.learners.storage import AnyPath, State, write_state

MAX_HISTORY = 1_000
MAX_LESSON_TOKENS = 500_000
_OWN = "model."  # marks a learner's own entries in the saved state


@dataclass(kw_only=True, eq=False, repr=False)
class Tagger(Decoder):
    """A sequence tagger.

    Parameters
    ----------
    seed
        Fixes everything that is random.
    columns
        How many of the extra columns in `Tokens` to use as features.
    allowed_tags
        The only tags that certain words may get: a mapping, or a file of a word and its tags on each line.
    forbidden_pairs
        Pairs of tags, the second of which may never follow the first.
    """

    name: ClassVar[str]
    online: ClassVar[bool] = True
    uses_columns: ClassVar[bool] = False
    marks_ends: ClassVar[bool] = False  # see States

    seed: int = 0
    columns: int = 0
    allowed_tags: Path | Mapping[str, Sequence[str]] | None = None
    forbidden_pairs: Sequence[tuple[str, str]] | None = None

    def __post_init__(self) -> None:
        require(self.seed is None or self.seed >= 0, "seed cannot be negative")
        require(self.columns >= 0, "columns cannot be negative")
        require(self.uses_columns or not self.columns, f"{self.name} cannot use extra columns")
        self.allowed_tags = read_allowed_tags(self.allowed_tags) if self.allowed_tags else None
        self.n_updates = self.sentences_seen = self.tokens_seen = 0
        self.history: list[dict[str, Any]] = []  # the last MAX_HISTORY updates
        self.notes: dict[str, Any] = {}  # the caller's own JSON, saved with the model but not exported
        self.exported = False
        self._words, self._sentences = Familiar(), Familiar()
        self._adopt(LabelSet())

    @abstractmethod
    def _grow(self) -> None:
        """Make room for the labels just appended to `self.states`, keeping what was learnt of the others."""

    @abstractmethod
    def _fit(self, lesson: Lesson) -> None: ...

    @abstractmethod
    def _dump(self, *, for_tagging: bool) -> State:
        """Return what was learnt, and unless it is only `for_tagging`, all else that an exact resume needs."""

    @abstractmethod
    def _restore(self, state: State) -> None:
        """Undo `_dump` in a new tagger that has its labels, but has not been asked to `_grow`."""

    def learn_one(self, tokens: Sequence[str], tags: Labelling) -> None:
        self.learn_many([tokens], [tags])

    def learn_many(
        self,
        sentences: Iterable[Sequence[str]],
        labels: Iterable[Labelling],
        *,
        dev: tuple[Iterable[Sequence[str]], Iterable[Labelling]] | None = None,
    ) -> None:
        """Continue learning. A label of None is unknown; a sentence with no known label changes nothing.

        `dev` is held-out sentences and their labels, for learners that choose their best epoch.
        """
        require(not self.exported, "this copy was exported for tagging only: continue the working model instead")
        new, held_out = self._examples(sentences, labels), dev and self._examples(*dev)
        if not new.sentences:
            return
        require(self.online or not self.n_updates, f"{self.name} cannot continue: train a new one on all the data")
        words, label_set = words_of(new.sentences), self.labels.extended(new.labels)
        new_labels = label_set.names[len(self.labels) :]
        if new_labels:
            self._adopt(label_set)
            self._grow()
        lesson = self._teach(new, words, held_out)
        self._words.add(words.type_attribute("spelling")[1:])
        self._sentences.add(words.sentence_keys())
        self.n_updates += 1
        self.sentences_seen += len(new.sentences)
        self.tokens_seen += len(words)
        update = {"update": self.n_updates, "sentences": len(new.sentences), "tokens": len(words)}
        curves = {"losses": [*map(float, lesson.losses)], "rates": [*map(float, lesson.rates)]}
        self.history.append(update | {"rehearsed": lesson.n_rehearsed, "new_labels": new_labels} | curves)
        del self.history[:-MAX_HISTORY]

    def forget(self, sentences: Iterable[Sequence[str]]) -> None:
        """Stop remembering and rehearsing these sentences. What they taught the weights stays."""
        if full := [tokens for tokens in self._checked(sentences) if len(tokens)]:
            self._sentences.discard(words_of(full).sentence_keys())

    def unseen(self, sentences: Iterable[Sequence[str]]) -> list[list[bool]]:
        """Return, for each token, whether its word was absent from all that was learnt."""

        def check(words: Words, _: object) -> list[list[bool]]:
            flat = (~self._words.holds(words.attribute("spelling"))).tolist()
            return [flat[start:stop] for start, stop in pairwise(words.starts.tolist())]

        return self._by_block(sentences, check, lambda n: [True] * n)

    def has_learnt(self, sentences: Iterable[Sequence[str]]) -> list[bool]:
        """Return whether each sentence was learnt. An exported copy no longer knows."""
        return self._by_block(
            sentences, lambda words, _: self._sentences.holds(words.sentence_keys()).tolist(), lambda n: False
        )

    def transition_weights(self) -> np.ndarray | None:
        """Return the (previous label, label) scores, if this learner has any."""
        return None

    def strongest_features(self, n: int = 5) -> dict[str, list[tuple[str, float]]]:
        """Return the features that most favour each label, with their weights, if this learner can name any."""
        return {}

    def warm_up(self) -> None:
        """Compile and load what learning and tagging need, so that neither is timed with them."""
        spare, words = self.clone(), ["Warm", "up", "."]
        sentences = [Tokens(words[:n], [words[:n]] * self.columns) for n in (2, 3)]
        for first in range(2 if self.online else 1):
            spare.learn_many(sentences[first:], [["B-X", "O"], ["B-X", "I-X", "O"]][first:])
        spare.marginals(sentences)
        spare.predict_many(sentences)

    def save(self, path: AnyPath) -> None:
        """Replace the file in one step. A new one is private, because it may hold training sentences."""
        write_state(path, self.state(for_tagging=self.exported))

    def export(self, path: AnyPath) -> None:
        """Write a copy to hand on: it tags the same, holds no training sentences and cannot learn."""
        write_state(path, self.state(for_tagging=True))

    @classmethod
    def from_state(cls, state: State) -> Self:
        tagger = cls(**state["options"])
        tagger._resume(state)
        return tagger

    def state(self, *, for_tagging: bool) -> State:
        settings = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        state = {
            "learner": self.name,
            "options": {name: str(value) if isinstance(value, Path) else value for name, value in settings.items()},
            "labels": self.labels.names,
            "scheme": self.labels.scheme,
            "totals": [self.n_updates, self.sentences_seen, self.tokens_seen],
            "history": self.history,
            "exported": for_tagging,
            "words": self._words.keys,
        }
        if not for_tagging:
            state |= {"notes": self.notes, "sentences": self._sentences.keys}
        own = self._dump(for_tagging=for_tagging) if self.labels else {}
        return state | {_OWN + name: value for name, value in own.items()}

    def _resume(self, state: State) -> None:
        self._adopt(LabelSet(state["labels"], state["scheme"]))
        self.n_updates, self.sentences_seen, self.tokens_seen = state["totals"]
        self.history, self.notes, self.exported = state["history"], state.get("notes", {}), state["exported"]
        self._words, self._sentences = Familiar(state["words"]), Familiar(state.get("sentences"))
        if self.labels:
            self._restore({name.removeprefix(_OWN): value for name, value in state.items() if name.startswith(_OWN)})

    def _adopt(self, labels: LabelSet) -> None:
        allowed_tags = self.allowed_tags if isinstance(self.allowed_tags, Mapping) else {}
        self.labels, self.states = labels, States(labels, mark_ends=self.marks_ends)
        self._rules = Rules(labels, self.states, allowed_tags, self.forbidden_pairs or ())

    def _rng(self) -> np.random.Generator:
        """Each update has a stream of its own, so that there is no random state to save."""
        return np.random.default_rng(None if self.seed is None else [self.seed, self.n_updates])

    def _teach(self, new: Examples, words: Words, dev: Examples | None) -> Lesson:
        lesson = Lesson(words, self._gold(new.labels, words), len(new.labels), 0, self._rng(), dev)
        self._fit(lesson)
        return lesson

    def _gold(self, labels: Sequence[Labelling], words: Words) -> np.ndarray:
        return self.states.gold(self.labels.encode(labels, words.starts), words.starts)

    def _examples(self, sentences: Iterable[Sequence[str]], labels: Iterable[Labelling]) -> Examples:
        sentences, labels = self._checked(sentences), list(labels)
        require(
            len(sentences) == len(labels), f"there are {len(sentences)} sentences but {len(labels)} lists of labels"
        )
        if not set(map(type, labels)) <= {list, tuple} or [*map(len, labels)] != [*map(len, sentences)]:
            labels = list(map(_as_labels, count(1), sentences, labels))
        teaches = [bool(tags) and (tags[0] is not None or tags.count(None) < len(tags)) for tags in labels]
        return Examples([*compress(sentences, teaches)], [*compress(labels, teaches)])

    def _unit_test_skips(self) -> set[str]:
        return {"check_learn_one_constant"}  # it feeds a dictionary of numbers


@dataclass(kw_only=True, eq=False, repr=False)
class RehearsingTagger(Tagger):
    """A tagger that learns by gradient steps, and so must go over old sentences to keep them.

    Parameters
    ----------
    replay
        How many remembered tokens each epoch mixes in for each new one, in whole sentences. 0 remembers none.
    memory
        The most tokens to remember.
    """

    # An update draws this many epochs' worth of remembered sentences, for the epochs to choose among.
    variety: ClassVar[int] = 2

    replay: float = 2.0
    memory: int = 200_000

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.replay < math.inf and self.memory >= 0, "replay and memory cannot be negative")
        self.rehearsal = Rehearsal(self.memory)

    def forget(self, sentences: Iterable[Sequence[str]]) -> None:
        sentences = self._checked(sentences)
        super().forget(sentences)
        self.rehearsal.discard(sentences)

    def _teach(self, new: Examples, words: Words, dev: Examples | None) -> Lesson:
        """A very large batch is dealt out into parts and learnt as a stream, which bounds the memory for training."""
        rng, n_parts = self._rng(), min(math.ceil(len(words) / MAX_LESSON_TOKENS), len(new.labels))
        self.rehearsal.discard(new.sentences)  # their old labels may be the very ones being corrected
        for i in range(n_parts):
            part = Examples(new.sentences[i::n_parts], new.labels[i::n_parts])
            lesson = self._teach_with_rehearsal(part, words if n_parts == 1 else Words(part.sentences), dev, rng)
        return lesson

    def _teach_with_rehearsal(
        self, new: Examples, words: Words, dev: Examples | None, rng: np.random.Generator
    ) -> Lesson:
        n_new = len(new.labels)
        n_rehearsed = self.rehearsal.sentences_for(self.replay * len(words))
        old = self.rehearsal.draw(self.variety * n_rehearsed, rng)
        words = Words([*new.sentences, *old.sentences]) if n_rehearsed else words
        gold = self._gold([*new.labels, *old.labels], words)
        self._fit(lesson := Lesson(words, gold, n_new, n_rehearsed, rng, dev))
        if self.replay:
            self.rehearsal.add(new, self.columns, rng)
        return lesson

    def state(self, *, for_tagging: bool) -> State:
        return super().state(for_tagging=for_tagging) | ({} if for_tagging else {"rehearsal": self.rehearsal.dump()})

    def _resume(self, state: State) -> None:
        super()._resume(state)
        self.rehearsal = Rehearsal(self.memory, state.get("rehearsal", ()))


def _as_labels(number: int, tokens: Sequence[str], tags: Any) -> Labelling:
    if tags is None:
        return []
    if isinstance(tags, str) or not hasattr(tags, "__len__") or len(tags) != len(tokens):
        raise StreamtagError(f"sentence {number} has {len(tokens)} tokens, so it needs a list of as many labels")
    return list(tags)
