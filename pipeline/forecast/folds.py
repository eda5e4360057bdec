"""How a corpus's own curve is measured: at many sizes and in many orders, on folds or on a given test set."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from pipeline.corpus import Corpus, Sentence
from pipeline.corpus.grouping import SplitBy, group_numbers, independent_groups, long_documents, seems_shuffled
from pipeline.corpus.splits import FEWEST_DOCUMENTS, make_folds, shuffled, shuffled_by_document
from pipeline.errors import require
from pipeline.forecast.points import Basis, Points
from pipeline.scoring import Scores, Tally, standard_error

FOLDS = 5
SIZES, SMALLEST_SIZE = 11, 8
# A small corpus has a noisy curve and is quick to learn, so it is given more orders than a large one.
TOKEN_BUDGET, FEWEST_RUNS, MOST_RUNS = 500_000, 2, 15
# Where nobody says how large a batch is, the data in hand counts as this many.
BATCHES = 4


@dataclass(frozen=True)
class Run:
    """One order of the training sentences, and what it is scored on."""

    train: Corpus
    test: Corpus
    seed: int


class Plan(NamedTuple):
    """Runs of equal length. The first `n_folds` of them test no sentence twice."""

    runs: list[Run]
    n_folds: int
    basis: Basis
    is_chosen: list[bool]  # for each place in a run

    @property
    def n_random(self) -> int | None:
        """How many of a run's sentences come before the first chosen one, if there is any."""
        return self.is_chosen.index(True) if any(self.is_chosen) else None

    @property
    def later_random(self) -> list[range]:
        """The places of the random batches that come after a chosen one."""
        batches = [list(places) for _, places in groupby(range(len(self.is_chosen)), self.is_chosen.__getitem__)]
        return [range(batch[0], batch[-1] + 1) for batch in batches[1:] if not self.is_chosen[batch[0]]]


def plan_folds(
    random: Sequence[Sentence], chosen: Sequence[Sentence], seed: int, by: SplitBy, places: Sequence[int] = ()
) -> Plan:
    """The folds take turns as the test set, since a single one would shift the whole curve by chance.

    Sentences that a model has `chosen` are harder than average, so they are only ever trained on, in their order.
    `places` says how many random sentences came before each: by default, all.
    """
    which = "randomly drawn" if chosen else "distinct labelled"
    require(len(random) >= FOLDS, f"too few {which} sentences ({len(random)}) to measure a curve")
    is_shuffled = by == "documents" and seems_shuffled(random)
    n_rounds = max(_affordable_runs([*random, *chosen]) // FOLDS, 1)
    rounds = [make_folds(random, FOLDS, seed * MOST_RUNS + i, by) for i in range(n_rounds)]
    by_round = [_scorable(one_round.members, random) for one_round in rounds]
    folds = [set(fold) for members in by_round for fold in members]
    n_random = len(random) - max(map(len, folds))
    by_document = by == "documents" and not is_shuffled
    tests = [Corpus(random[i] for i in sorted(fold)) for fold in folds]
    chosen_by_fold = [_of_other_documents(chosen, test) if by_document else chosen for test in tests]
    n_chosen = min(map(len, chosen_by_fold))
    is_chosen = _layout(n_random, n_chosen, [place * n_random // len(random) for place in places])
    runs = []
    for number, fold in enumerate(folds):
        run_seed = seed * MOST_RUNS + number
        rest = [sentence for i, sentence in enumerate(random) if i not in fold]
        order = _new_order(rest, run_seed, by_document)
        train = _merged(order, chosen_by_fold[number], is_chosen)
        runs.append(Run(train, tests[number], run_seed))
    basis: Basis = "shuffled" if is_shuffled else rounds[0].unit
    return Plan(runs, len(by_round[0]), basis, is_chosen)


def _layout(n_random: int, n_chosen: int, places: Sequence[int]) -> list[bool]:
    """Return which sentences of a run are chosen ones.

    >>> _layout(2, 2, places=[0, 1])
    [True, False, True, False]
    """
    taken = {place + i for i, place in enumerate(places[:n_chosen] or [n_random] * n_chosen)}
    return [i in taken for i in range(n_random + n_chosen)]


def _merged(random: Sequence[Sentence], chosen: Sequence[Sentence], is_chosen: list[bool]) -> Corpus:
    of_random, of_chosen = iter(random), iter(chosen)
    return Corpus(next(of_chosen if flag else of_random) for flag in is_chosen)


def _of_other_documents(chosen: Sequence[Sentence], test: Corpus) -> Sequence[Sentence]:
    """Leave out the chosen sentences of any marked document that is being tested on."""
    tested = {(sentence.source, sentence.document) for sentence in test if sentence.document is not None}
    return [sentence for sentence in chosen if (sentence.source, sentence.document) not in tested]


def _scorable(folds: list[list[int]], sentences: Sequence[Sentence]) -> list[list[int]]:
    """Leave out the folds with no entity, whose F1 is zero whatever the tagger does, if two others remain."""
    with_entities = [fold for fold in folds if has_entities(sentences[i] for i in fold)]
    return with_entities if len(with_entities) > 1 else folds


def has_entities(sentences: Iterable[Sentence]) -> bool:
    """Whether any token has a known label other than O."""
    return any(label not in (None, "O") for sentence in sentences for label in sentence.labels or ())


def plan_on_test(
    random: Sequence[Sentence],
    chosen: Sequence[Sentence],
    test: Corpus,
    seed: int,
    by: SplitBy,
    places: Sequence[int] = (),
) -> Plan:
    """Every run learns all the sentences, and is scored on the user's own test set."""
    has_documents = by == "documents" and len(long_documents(random)) >= FEWEST_DOCUMENTS
    by_document = has_documents and not seems_shuffled(random)
    first_seed = seed * MOST_RUNS
    seeds = range(first_seed, first_seed + _affordable_runs([*random, *chosen]))
    is_chosen = _layout(len(random), len(chosen), places)
    runs = [Run(_merged(_new_order(random, one, by_document), chosen, is_chosen), test, one) for one in seeds]
    return Plan(runs, 1, "test", is_chosen)


def _affordable_runs(sentences: Sequence[Sentence]) -> int:
    n_tokens = sum(len(sentence.tokens) for sentence in sentences)
    return min(max(TOKEN_BUDGET // n_tokens, FEWEST_RUNS), MOST_RUNS)


def _new_order(sentences: Sequence[Sentence], seed: int, by_document: bool) -> list[Sentence]:
    """New data comes a document at a time. A few sentences of every document would teach more than that does."""
    order = shuffled_by_document(sentences, seed) if by_document else shuffled(len(sentences), seed)
    return [sentences[i] for i in order]


def sizes_up_to(largest: int) -> list[int]:
    """
    >>> sizes_up_to(64)
    [8, 11, 16, 23, 32, 45, 64]
    """
    ladder = {round(largest / math.sqrt(2) ** k) for k in range(SIZES)}
    return sorted(size for size in ladder if size >= min(SMALLEST_SIZE, largest))


def points_of(sentences: Sequence[Sentence], plan: Plan, sizes: list[int], scores: list[Scores]) -> Points:
    """Pool the scores of every run at every size, which come in order of size."""
    at_largest = scores[-len(plan.runs) :]
    return Points(
        sizes,
        [result.headline for result in scores],
        metric=scores[-1].headline_name,
        tokens_per_sentence=sum(len(sentence.tokens) for sentence in sentences) / len(sentences),
        test_error=_test_error(plan, at_largest),
        labelled=len(sentences),
        batch_size=math.ceil(len(sentences) / BATCHES),
        log_fit_from=sizes[-1] // BATCHES,
        by_type=_by_type(sizes, scores, at_largest[: plan.n_folds], plan),
        basis=plan.basis,
        chosen_after=plan.n_random,
        later_random=plan.later_random,
    )


def _test_error(plan: Plan, at_largest: list[Scores]) -> float:
    """Return how far the score on other documents may lie from the one measured."""
    tested = [sentence for run in plan.runs[: plan.n_folds] for sentence in run.test]
    by_sentence = np.concatenate([result.by_sentence for result in at_largest[: plan.n_folds]])
    documents = None if plan.basis == "sentences" else group_numbers(independent_groups(tested))
    error = standard_error(by_sentence, documents)
    if plan.basis == "test":
        return error
    # The tagger will be judged on another sample, which varies as much as this one, so the variance doubles.
    error *= math.sqrt(2)
    if plan.basis in ("sentences", "shuffled"):
        return error
    # Other documents are like one more fold. This is Student's prediction interval for it, at 80%.
    spread = np.std([result.headline for result in at_largest], ddof=1)
    for_few_folds = stdtrit(plan.n_folds - 1, 0.9) / ndtri(0.9)
    return max(error, float(spread * math.sqrt(1 + 1 / plan.n_folds) * for_few_folds))


def _by_type(sizes: list[int], scores: list[Scores], each_fold: list[Scores], plan: Plan) -> dict[str, Points]:
    """Pool the counts of all runs at a size, since a single fold may hold none of a rare type."""
    counts: dict[str, dict[int, np.ndarray]] = {}
    for size, result in zip(sizes, scores, strict=True):
        for name, tally in result.by_type.items():
            by_size = counts.setdefault(name, {})
            by_size[size] = by_size.get(size, 0) + np.array(tally)
    return {
        name: Points(
            list(by_size),
            [Tally(*tally).f1 for tally in by_size.values()],
            "F1",
            support=sum(result.by_type.get(name, Tally()).gold for result in each_fold),
            chosen_after=plan.n_random,
            later_random=plan.later_random,
        )
        for name, by_size in counts.items()
    }
