"""How a corpus's own curve is measured: at many sizes and in many orders, on folds or on a given test set."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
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
    n_random: int | None  # how many of a run's sentences come before the chosen ones, if there are any


def plan_folds(random: Sequence[Sentence], chosen: Sequence[Sentence], seed: int, by: SplitBy) -> Plan:
    """The folds take turns as the test set, since a single one would shift the whole curve by its own luck.

    Sentences that a model has `chosen` are harder than average, so they are only ever trained on, in their order.
    """
    which = "randomly drawn" if chosen else "distinct labelled"
    require(len(random) >= FOLDS, f"too few {which} sentences ({len(random)}) to measure a curve")
    is_shuffled = by == "documents" and seems_shuffled(random)
    n_rounds = max(_affordable_runs([*random, *chosen]) // FOLDS, 1)
    rounds = [make_folds(random, FOLDS, seed * MOST_RUNS + i, by) for i in range(n_rounds)]
    by_round = [_scorable(one_round.members, random) for one_round in rounds]
    folds = [set(fold) for members in by_round for fold in members]
    n_random = len(random) - max(map(len, folds))
    runs = []
    for run_seed, fold in enumerate(folds, seed * MOST_RUNS):
        rest = [sentence for i, sentence in enumerate(random) if i not in fold]
        order = _new_order(rest, run_seed, by_document=by == "documents" and not is_shuffled)
        runs.append(Run(Corpus([*order[:n_random], *chosen]), Corpus(random[i] for i in sorted(fold)), run_seed))
    basis: Basis = "shuffled" if is_shuffled else rounds[0].unit
    return Plan(runs, len(by_round[0]), basis, n_random if chosen else None)


def _scorable(folds: list[list[int]], sentences: Sequence[Sentence]) -> list[list[int]]:
    """Leave out the folds with no entity, whose F1 is zero whatever the tagger does, if two others remain."""
    with_entities = [fold for fold in folds if any({*(sentences[i].labels or ())} - {None, "O"} for i in fold)]
    return with_entities if len(with_entities) > 1 else folds


def plan_on_test(random: Sequence[Sentence], chosen: Sequence[Sentence], test: Corpus, seed: int, by: SplitBy) -> Plan:
    """Every run learns all the sentences, and is scored on the user's own test set."""
    has_documents = by == "documents" and len(long_documents(random)) >= FEWEST_DOCUMENTS
    by_document = has_documents and not seems_shuffled(random)
    first_seed = seed * MOST_RUNS
    seeds = range(first_seed, first_seed + _affordable_runs([*random, *chosen]))
    runs = [Run(Corpus([*_new_order(random, one, by_document), *chosen]), test, one) for one in seeds]
    return Plan(runs, 1, "test", len(random) if chosen else None)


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
        by_type=_by_type(sizes, scores, at_largest[: plan.n_folds], plan.n_random),
        basis=plan.basis,
        chosen_after=plan.n_random,
    )


def _test_error(plan: Plan, at_largest: list[Scores]) -> float:
    """Return how far the score on other documents may lie from the one measured."""
    tested = [sentence for run in plan.runs[: plan.n_folds] for sentence in run.test]
    by_sentence = np.concatenate([result.by_sentence for result in at_largest[: plan.n_folds]])
    documents = None if plan.basis == "sentences" else group_numbers(independent_groups(tested))
    error = standard_error(by_sentence, documents)
    if plan.basis == "test":
        return error
    # The tagger will be judged on other sentences again, whose luck counts as much as that of these.
    error *= math.sqrt(2)
    if plan.basis in ("sentences", "shuffled"):
        return error
    # Other documents are like one more fold. This is Student's prediction interval for it, at 80%.
    spread = np.std([result.headline for result in at_largest], ddof=1)
    for_few_folds = stdtrit(plan.n_folds - 1, 0.9) / ndtri(0.9)
    return max(error, float(spread * math.sqrt(1 + 1 / plan.n_folds) * for_few_folds))


def _by_type(
    sizes: list[int], scores: list[Scores], each_fold: list[Scores], chosen_after: int | None
) -> dict[str, Points]:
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
            chosen_after=chosen_after,
        )
        for name, by_size in counts.items()
    }
