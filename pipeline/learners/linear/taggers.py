"""The linear taggers: their options, and the learner that each puts together from those."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator

from pipeline.corpus.lexicons import read_entries
from pipeline.learners.linear.featuriser import WordFeaturiser
from pipeline.learners.linear.learner import LinearLearner
from pipeline.learners.linear.model import Chain
from pipeline.learners.linear.solvers import LBFGS, AdaGrad, Solver
from pipeline.learners.options import RehearsalOptions, Share
from pipeline.learners.tagger import Tagger
from pipeline.training.lbfgs import Search

MISS_COST = 1.3  # likelihood alone finds too few spans for the best F1
REHEARSAL_POOL = 3  # see `Learner`. A larger one scored no better on dev data
TOLERANCE = 0.15


class LinearOptions(RehearsalOptions):
    replay: NonNegativeFloat = 1.0
    epochs: PositiveInt = 6
    rate: PositiveFloat = 0.4  # AdaGrad's
    feature_dropout: Share = 0.15  # the share of common features that each step of AdaGrad hides
    margin: NonNegativeFloat = 6.0  # in training, the right label must beat each wrong one by this much
    gazetteers: Mapping[str, Path | list[str]] | None = None  # named lists of phrases, to use as features
    vectors: Path | None = None  # a text file of word vectors, whose word classes become features
    max_megabytes: PositiveFloat = 256.0  # for weights; past it, the least used features are dropped

    @property
    def uses_word_classes(self) -> bool:
        return True

    @field_validator("gazetteers")
    @classmethod
    def _read_gazetteers(cls, sources: Any) -> dict[str, list[str]] | None:
        return {name: read_entries(source) for name, source in sources.items()} if sources else None


class CRFOptions(LinearOptions):
    order: Annotated[int, Field(ge=1, le=2)] = 1  # how many labels before it each label is scored against
    word_transitions: bool = False  # adds features that join the previous label, the label and the word
    solver: Literal["adagrad", "lbfgs"] = "adagrad"
    l2: NonNegativeFloat = 1.0  # for lbfgs: the penalty on the squared distance from the weights before the update
    max_iterations: PositiveInt = 100  # for lbfgs


def _adagrad(options: LinearOptions, *, best_path_only: bool = False) -> AdaGrad:
    return AdaGrad(options.epochs, options.rate, best_path_only, options.feature_dropout, TOLERANCE, shares_labels=True)


def linear_learner(options: LinearOptions, chain: Chain, solver: Solver | None = None) -> LinearLearner:
    featuriser = WordFeaturiser(options.columns, options.gazetteers or {}, classes=options.word_classes)
    solver = solver or _adagrad(options)
    settings = options.margin, options.max_megabytes
    return LinearLearner(featuriser, chain, solver, *settings, rehearsal_pool=REHEARSAL_POOL, miss_cost=MISS_COST)


class CRFTagger(Tagger):
    """A linear-chain conditional random field.

    >>> tagger = CRFTagger()
    >>> tagger.learn_one(["visit", "Port", "Zorvia"], ["O", "B-LOC", "I-LOC"])
    >>> tagger.predict_one(["visit", "Port", "Quib"])
    ['O', 'B-LOC', 'I-LOC']
    """

    name = "crf"
    options_class = CRFOptions
    can_change_vectors = True

    def make_learner(self, options: CRFOptions) -> LinearLearner:
        chain = Chain(options.order, options.word_transitions)
        if options.solver == "adagrad":
            return linear_learner(options, chain)
        search = Search(options.max_iterations, delta=1e-4, period=1)
        return linear_learner(options, chain, LBFGS(search, l2=options.l2, all_possible_transitions=True))


class PerceptronTagger(Tagger):
    """An averaged structured perceptron: it learns from its best path alone, when that fails to clear the margin."""

    name = "perceptron"
    options_class = LinearOptions
    can_change_vectors = True

    def make_learner(self, options: LinearOptions) -> LinearLearner:
        return linear_learner(options, Chain(order=1), _adagrad(options, best_path_only=True))


class MaxEntTagger(Tagger):
    """Logistic regression at each token. It learns no transitions, but still answers with a legal sequence."""

    name = "maxent"
    options_class = LinearOptions
    can_change_vectors = True

    def make_learner(self, options: LinearOptions) -> LinearLearner:
        return linear_learner(options, Chain(order=0))
