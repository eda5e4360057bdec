"""Finding words in text that has no spaces between them, with a CRF over its syllables or letters."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pipeline.corpus.sentence import Tokens
from pipeline.features import Words, join_keys, key_of
from pipeline.learners.breaks.characters import CASELESS, CLASS_BITS, CLASS_MASK, LAST_ASCII, LOWER, TERMINAL, UNSPACED
from pipeline.learners.breaks.counts import BREAK, Counts, Gaps
from pipeline.learners.breaks.cuts import substrings
from pipeline.learners.breaks.pieces import BARE_LINE, INSIDE, LINE, NO_JUNCTIONS, SPACED, Text, text_of
from pipeline.model import LabelSet, Model, State, Tagset
from pipeline.model.blocks import by_block
from pipeline.training import Rehearsal, Trainer, TrainingBatch
from pipeline.training.trainer import Trained

# A model file holds the templates that it was trained with, so these are free to change.
TEMPLATES = {
    "words": [
        *("", "form@-2", "form@-1", "form", "form@1", "form@2"),
        *("form@-2 form@-1", "form@-1 form", "form form@1", "form@1 form@2", "form@-1 form@1"),
        *("form@-1 form form@1", "shape@-1 shape shape@1", "shape@-1 form", "form shape@1"),
        *("shape@-2 shape@-1 shape", "form@-1 shape", "shape form@1"),
    ],
    "columns": ["spelling@-1", "spelling", "spelling@1", "spelling@-1 spelling", "spelling spelling@1"],
    "gazetteers": [],
}
EPOCHS, RATE, MARGIN, MAX_MEGABYTES = 6, 0.4, 3.0, 32.0
LONGEST_WORD = 8  # pieces
LONGEST_RUN = 2_000  # pieces; text that runs on for longer is cut
_N_COLUMNS = 3
_FIRST, _INNER = "B-WORD", "I-WORD"
_LENGTH_NAMES = np.array([str(length) for length in range(LONGEST_WORD + 1)], object)


class Runs(NamedTuple):
    """The stretches of a text that have no space, and hold some letter of an unspaced script."""

    codes: np.ndarray
    pieces: np.ndarray
    starts: np.ndarray  # each run's first piece, and then the number of pieces

    @property
    def is_learnt_gap(self) -> np.ndarray:
        """Whether the gap before each piece is the CRF's to decide. Those beside punctuation are not."""
        is_unspaced, is_word = self.pieces["kind"] == UNSPACED, self.pieces["category"] < TERMINAL
        is_learnt = (is_unspaced & np.roll(is_word, 1)) | (is_word & np.roll(is_unspaced, 1))
        is_learnt[self.starts[:-1]] = False
        return is_learnt


def as_unspaced(text: Text, junctions: np.ndarray = NO_JUNCTIONS) -> Text:
    """Return a text in which every letter is a piece, for corpora that cut many words in two, as Hebrew's do."""
    categories = text.traits & CLASS_MASK
    is_letter = (categories >= LOWER) & (categories <= CASELESS)
    return text_of(text.codes, np.where(is_letter, text.traits - categories + UNSPACED, text.traits), junctions)


def runs_of(text: Text) -> Runs | None:
    is_unspaced = text.pieces["kind"] == UNSPACED
    if not np.count_nonzero(is_unspaced):
        return None
    opens_run = np.isin(text.pieces["before"], (SPACED, LINE, BARE_LINE))
    is_terminal = (text.pieces["category"] == TERMINAL) & (text.pieces["kind"] >> CLASS_BITS > LAST_ASCII)
    opens_run[1:] |= is_terminal[:-1] & is_unspaced[1:]  # so that a sentence is cut alike wherever it stands
    opens_run[bounded_starts(np.flatnonzero(opens_run), LONGEST_RUN)] = True
    run_of_piece = np.cumsum(opens_run)
    is_kept = np.bincount(run_of_piece, is_unspaced)[run_of_piece] > 0
    return Runs(text.codes, text.pieces[is_kept], np.flatnonzero(np.append(opens_run[is_kept], True)))


def bounded_starts(starts: np.ndarray, longest: int) -> np.ndarray:
    """Add starts until none is further than `longest` from the one before.

    >>> bounded_starts(np.array([0, 5, 6]), 2).tolist()
    [0, 2, 4, 5, 6]
    """
    too_long = np.flatnonzero(np.diff(starts) > longest)
    added = [np.arange(starts[i] + longest, starts[i + 1], longest) for i in too_long]
    return np.sort(np.concatenate([starts, *added])) if added else starts


def word_starts(model: Model, runs: Runs, counts: Counts) -> np.ndarray:
    """Return whether a word starts at each piece."""
    known = ((counts.of(keys)[:, BREAK] > 0) & fits for keys, fits in _substring_keys(runs))
    labellings = by_block(_sequences(runs, known), lambda words, _: model.best_labels(words), list)
    return np.array([label == _FIRST for labels in labellings for label in labels])


def train(model: Model | None, runs: Runs, counts: Counts, rng: np.random.Generator) -> tuple[Trained, Gaps]:
    """Return the CRF's update, and the words to be counted."""
    is_first = runs.pieces["before"] != INSIDE
    is_first[runs.starts[:-1]] = True
    firsts = np.flatnonzero(is_first)
    word_lengths = np.zeros(len(is_first), int)
    word_lengths[firsts] = np.diff(firsts, append=len(is_first))

    known, words = [], []
    for length, (keys, fits) in enumerate(_substring_keys(runs), 1):
        is_word = word_lengths == length
        words.append(keys[is_word])
        # A word is known only from elsewhere, or the CRF would learn that every word is.
        ordered = np.sort(words[-1])
        in_batch = np.searchsorted(ordered, keys, "right") - np.searchsorted(ordered, keys)
        known.append((counts.of(keys)[:, BREAK] + in_batch - is_word > 0) & fits)

    labels = np.where(is_first, _FIRST, _INNER).tolist()
    labellings = [labels[first:after] for first, after in pairwise(runs.starts.tolist())]
    batch = TrainingBatch(_sequences(runs, iter(known)), labellings, marks=("WORD",))
    trained = _trainer().train(model, _tagset(), batch, Words(batch.sentences), rng)
    return trained, Gaps.of_keys(np.concatenate(words), BREAK)


def restore(state: State) -> Model:
    return _trainer().learner.restore(_tagset(), state)


def _substring_keys(runs: Runs) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield for each length the key of so many pieces from each place, and whether they fit in its run."""
    room = np.repeat(runs.starts[1:], np.diff(runs.starts)) - np.arange(len(runs.pieces))
    keys = np.full(len(runs.pieces), key_of("word"), np.uint64)
    for length in range(1, LONGEST_WORD + 1):
        keys = join_keys(keys, np.roll(runs.pieces["word"], 1 - length))
        yield keys, room >= length


def _sequences(runs: Runs, known: Iterator[np.ndarray]) -> list[Tokens]:
    """Give each piece three columns: the lengths of the longest known words that start at, end at and cross it."""
    starting, ending, crossing = lengths = np.zeros((_N_COLUMNS, len(runs.pieces)), int)
    for length, is_known in enumerate(known, 1):
        firsts = np.flatnonzero(is_known)
        starting[firsts] = ending[firsts + length - 1] = length
        for inner in range(1, length - 1):
            crossing[firsts + inner] = length
    strings = substrings(runs.codes, runs.pieces["start"].astype(np.int64), runs.pieces["end"].astype(np.int64))
    columns = _LENGTH_NAMES[lengths].tolist()
    places = (slice(first, after) for first, after in pairwise(runs.starts.tolist()))
    return [Tokens(strings[place], [column[place] for column in columns]) for place in places]


@cache
def _tagset() -> Tagset:
    return Tagset(LabelSet().extended([[_FIRST, _INNER]]), _trainer().learner.marks_ends, None, None)


def _trainer() -> Trainer:
    """It rehearses nothing, and so holds no text."""
    # The linear package also defines taggers, each of which has a splitter, so it cannot be imported above.
    from pipeline.learners.linear.featuriser import WordFeaturiser
    from pipeline.learners.linear.learner import LinearLearner
    from pipeline.learners.linear.model import Chain
    from pipeline.learners.linear.solvers import AdaGrad

    featuriser = WordFeaturiser(_N_COLUMNS, {}, TEMPLATES)
    learner = LinearLearner(featuriser, Chain(order=1), AdaGrad(EPOCHS, RATE), MARGIN, MAX_MEGABYTES)
    return Trainer(learner, Rehearsal(0), replay=0, n_columns=_N_COLUMNS)
