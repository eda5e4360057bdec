"""Transformation-based learning through NLTK: a first guess by word, then rules that correct it."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool

import numpy as np
from nltk.tag import BrillTaggerTrainer, brill
from nltk.tbl import Rule
from pydantic import NonNegativeInt, PositiveInt

from pipeline.corpus.sentence import Sentences
from pipeline.features import Words
from pipeline.lattice import Lattice
from pipeline.learners.baselines.counts import CountOptions
from pipeline.learners.baselines.runs import known_runs
from pipeline.learners.baselines.unigram import UnigramLearner, UnigramModel
from pipeline.learners.tagger import Tagger
from pipeline.model import Model, State, Tagset
from pipeline.model.model import NamedFeatures
from pipeline.model.state import value_in
from pipeline.training import EncodedBatch, Learner, Trained
from pipeline.transaction import commit

Tagged = list[tuple[str, str]]

TEMPLATES = brill.brill24()
DOUBT = 0.1  # rules give no probabilities, so this share goes to the labels that the word has had
_FEATURES = {"Word": brill.Word, "Pos": brill.Pos}


class BrillOptions(CountOptions):
    max_rules: NonNegativeInt = 300
    min_score: PositiveInt = 3  # how many more tokens a rule must put right than wrong


class _Guesses:
    """NLTK's initial tagger, for sentences tagged already, in the order that it will ask for them."""

    def __init__(self, sentences: Sequence[Tagged]) -> None:
        self._sentences = iter(sentences)

    def tag(self, _: object) -> Tagged:
        return next(self._sentences)


@dataclass(frozen=True, eq=False)
class BrillModel(Model):
    unigram: UnigramModel
    rules: list[Rule]
    gains: list[int]  # the training tokens that each rule put right, net

    def scores(self, words: Words) -> Lattice:
        guesses = _guess(self.unigram, words)
        tagger = brill.BrillTagger(_Guesses(guesses), self.rules)
        tags = [[tag for _, tag in tagger.tag(sentence)] for sentence in guesses]
        chances = DOUBT * self.unigram.chances(words).take(words.types, axis=0)
        chances[np.arange(len(words)), self.tagset.labels.encode(tags, words.starts)] += 1 - DOUBT  # it mends spans
        return Lattice(np.log(chances), np.zeros_like(self.tagset.follows), words.starts)

    def state(self, *, for_tagging: bool) -> State:
        rules = [rule.encode_json_obj() for rule in self.rules]
        for rule in rules:
            rule["conditions"] = [[type(f).__name__, f.positions, value] for f, value in rule["conditions"]]
        return self.unigram.state(for_tagging=for_tagging) | {"rules": rules, "gains": self.gains}

    def strongest_features(self, n: int, sentences: Sentences) -> NamedFeatures:
        named: NamedFeatures = {}
        for rule, gain in sorted(zip(self.rules, self.gains, strict=True), key=lambda pair: -pair[1]):
            named.setdefault(rule.replacement_tag, []).append((str(rule), float(gain)))
        return {label: rules[:n] for label, rules in named.items()}


@dataclass
class BrillLearner(Learner):
    options: BrillOptions
    initial: UnigramLearner

    def train(self, model: None, batch: EncodedBatch) -> Trained:
        unigram = self.initial.train(None, batch)
        commit(unigram.writes)  # to a new table, which no tagger has yet
        guesses = _guess(unigram.model, batch.words)
        guessed, gold = [], []
        for i, place, labels in known_runs(batch):
            guessed.append(guesses[i][place])
            gold.append([(word, batch.tagset.labels[n]) for (word, _), n in zip(guessed[-1], labels, strict=True)])
        trainer = BrillTaggerTrainer(_Guesses(guessed), TEMPLATES, deterministic=True)
        # NLTK takes Ctrl-C to mean "enough rules", and would return half a model. Only the main thread gets Ctrl-C.
        with ThreadPool(1) as pool:
            trained = pool.apply(trainer.train, (gold, self.options.max_rules, self.options.min_score))
        gains = trained.train_stats("rulescores")
        return Trained(BrillModel(batch.tagset, 1.0, unigram.model, list(trained.rules()), gains))

    def restore(self, tagset: Tagset, state: State) -> BrillModel:
        rules = []
        for rule in state["rules"]:
            saved = value_in(rule, "conditions", list[tuple[str, list[int], str]])
            conditions = [(_FEATURES[name](positions), value) for name, positions, value in saved]
            rules.append(Rule.decode_json_obj(rule | {"conditions": conditions}))
        gains = value_in(state, "gains", list[int])
        if len(gains) != len(rules) or any(rule.replacement_tag not in tagset.labels for rule in rules):
            raise ValueError("the rules do not fit the labels")
        return BrillModel(tagset, 1.0, self.initial.restore(tagset, state), rules, gains)


class BrillTagger(Tagger):
    """Brill's tagger, with the 24 templates of his 1995 paper. It cannot continue."""

    name = "brill"
    options_class = BrillOptions
    online = False
    uses_columns = False

    def make_learner(self, options: BrillOptions) -> BrillLearner:
        return BrillLearner(options, UnigramLearner(options.max_megabytes))


def _guess(unigram: UnigramModel, words: Words) -> list[Tagged]:
    tags = unigram.tagset.decode(unigram.chances(words).argmax(axis=1).take(words.types), words.starts)
    return [
        [(unicodedata.normalize("NFC", token), tag) for token, tag in zip(*sentence, strict=True)]
        for sentence in zip(words.sentences, tags, strict=True)
    ]
