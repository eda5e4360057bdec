"""Transformation-based learning through NLTK: a first guess by word, then rules that correct it."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from nltk.tag import BrillTaggerTrainer, brill
from nltk.tbl import Rule

from pipeline.errors import require
from pipeline.features import Words
from pipeline.lattice import Lattice
from pipeline.learners.lesson import Lesson
from pipeline.learners.runs import known_runs
from pipeline.learners.storage import State
from pipeline.learners.unigram import UnigramTagger

Tagged = list[tuple[str, str]]

TEMPLATES = brill.brill24()
DOUBT = 0.1  # rules give no probabilities, so this share goes to the labels that the word has had
_FEATURES = {"Word": brill.Word, "Pos": brill.Pos}


class _Guesses:
    """NLTK's initial tagger, for sentences tagged already, in the order that it will ask for them."""

    def __init__(self, sentences: Sequence[Tagged]) -> None:
        self._sentences = iter(sentences)

    def tag(self, _: object) -> Tagged:
        return next(self._sentences)


class _Trainer(BrillTaggerTrainer):
    """NLTK takes Ctrl-C to mean "enough rules", and would hand back half a model as if it were whole."""

    ran_out = False

    def _best_rule(self, *arguments: Any) -> Rule | None:
        rule = super()._best_rule(*arguments)
        self.ran_out = rule is None
        return rule


@dataclass(kw_only=True, eq=False, repr=False)
class BrillTagger(UnigramTagger):
    """Brill's tagger, with the 24 templates of his 1995 paper. It cannot continue.

    Parameters
    ----------
    max_rules
        The most rules to learn.
    min_score
        How many more tokens a rule must put right than wrong.
    """

    name: ClassVar[str] = "brill"
    online: ClassVar[bool] = False

    max_rules: int = 300
    min_score: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.max_rules >= 0 and self.min_score > 0, "max_rules cannot be negative, nor min_score below 1")
        self.rules: list[Rule] = []
        self._gains: list[int] = []

    def strongest_features(self, n: int = 5) -> dict[str, list[tuple[str, float]]]:
        """Return the rules that give each label, with the training tokens that each put right, net."""
        named: dict[str, list[tuple[str, float]]] = {}
        for rule, gain in sorted(zip(self.rules, self._gains, strict=True), key=lambda pair: -pair[1]):
            named.setdefault(rule.replacement_tag, []).append((str(rule), float(gain)))
        return {label: rules[:n] for label, rules in named.items()}

    def _fit(self, lesson: Lesson) -> None:
        super()._fit(lesson)
        guesses, runs = self._guesses(lesson.words), list(known_runs(lesson))
        gold = [
            [(word, self.labels[label]) for (word, _), label in zip(guesses[i][place], labels, strict=True)]
            for i, place, labels in runs
        ]
        trainer = _Trainer(_Guesses([guesses[i][place] for i, place, _ in runs]), TEMPLATES, deterministic=True)
        trained = trainer.train(gold, self.max_rules, self.min_score)
        if not trainer.ran_out and len(trained.rules()) < self.max_rules:
            raise KeyboardInterrupt
        self.rules, self._gains = list(trained.rules()), trained.train_stats("rulescores")

    def _guesses(self, words: Words) -> list[Tagged]:
        tags = self.labels.decode(self._chances(words).argmax(axis=1).take(words.types), words.starts)
        return [
            [(unicodedata.normalize("NFC", token), tag) for token, tag in zip(*sentence, strict=True)]
            for sentence in zip(words.sentences, tags, strict=True)
        ]

    def _scores(self, words: Words) -> Lattice:
        guesses = self._guesses(words)
        tagger = brill.BrillTagger(_Guesses(guesses), self.rules)
        tags = [[tag for _, tag in tagger.tag(sentence)] for sentence in guesses]
        chances = DOUBT * self._chances(words).take(words.types, axis=0)
        chances[np.arange(len(words)), self.labels.encode(tags, words.starts)] += 1 - DOUBT  # encode mends spans
        return Lattice(np.log(chances), np.zeros((len(self.labels),) * 2), words.starts)

    def _dump(self, *, for_tagging: bool) -> State:
        rules = [rule.encode_json_obj() for rule in self.rules]
        for rule in rules:
            rule["conditions"] = [[type(f).__name__, f.positions, value] for f, value in rule["conditions"]]
        return super()._dump(for_tagging=for_tagging) | {"rules": rules, "gains": self._gains}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._gains = state["gains"]
        for rule in state["rules"]:
            conditions = [(_FEATURES[name](positions), value) for name, positions, value in rule["conditions"]]
            self.rules.append(Rule.decode_json_obj(rule | {"conditions": conditions}))
