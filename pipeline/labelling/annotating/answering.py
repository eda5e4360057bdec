"""Recording an answer, and with it the sentence that the model is to learn. Sending one again changes nothing."""

import sqlite3
import time

from pipeline.errors import StreamtagError, require
from pipeline.labelling import store
from pipeline.labelling.annotating import records
from pipeline.labelling.annotating.label_types import LabelTypes
from pipeline.labelling.annotating.outcome import outcomes
from pipeline.labelling.annotating.records import Answer, Item, Labels
from pipeline.labelling.annotating.tokens import check_cuts
from pipeline.labelling.annotating.views import answer_view

LONGEST_SECONDS = 300  # any more on one sentence was a break
_DELETE_REVIEW = "DELETE FROM answers WHERE key = ? AND state = 'reviewed'"


class ConflictError(StreamtagError):
    """The answer at hand was begun before the one that it would replace. `details` are for the page."""

    def __init__(self, message: str, **details: object) -> None:
        super().__init__(message)
        self.details = details


def record(db: sqlite3.Connection, answer: Answer, types: LabelTypes) -> Answer:
    """Return it as it is stored. Its revision is the one that the annotator was shown, and `open` undoes theirs."""
    item = require_item(db, answer.key)
    if answer.state == "unreviewed":
        _undo_review(db, item, answer.annotator)
        _pass_to_model(db, item, has_spans=types.has_spans)
        return answer._replace(tokens=item.tokens)
    if answer.state in ("labelled", "reviewed"):
        answer = answer._replace(labels=checked(db, item, answer.tokens, answer.labels or [], types))
    new = _as_review(db, answer) if answer.state == "reviewed" else _as_own(db, answer, item)
    if new:
        _save(db, new, item, types)
    condition = "key = ? AND state = ? AND (annotator = ? OR state = 'reviewed')"
    return next(iter(records.answers(db, condition, item.key, answer.state, answer.annotator)), answer)


def _save(db: sqlite3.Connection, answer: Answer, item: Item, types: LabelTypes) -> None:
    db.execute(_DELETE_REVIEW, [item.key])  # it judged other answers
    records.save_answer(db, answer._replace(types=types.names if types.has_spans else None, time=time.time()))
    _pass_to_model(db, item, has_spans=types.has_spans)


def _pass_to_model(db: sqlite3.Connection, item: Item, *, has_spans: bool) -> None:
    if not item.is_test:
        store.replace(db, _annotation(db, item, has_spans=has_spans), store.decisions_in(db))


def _annotation(db: sqlite3.Connection, item: Item, *, has_spans: bool) -> store.Annotation:
    """Return what the model is to learn of an item, which is nothing once its answers are undone."""
    id = f"{store.PAGE}{item.key}"
    for outcome in outcomes(db, "key = ?", item.key):
        marks = outcome.types if has_spans else None
        return store.Annotation(id, [outcome.sentence(has_spans=has_spans)], marks=marks)
    return store.Annotation(id)


def checked(db: sqlite3.Connection, item: Item, tokens: list[str], labels: Labels, types: LabelTypes) -> Labels:
    """Return the labels under their present names, since a `relabel` may have come while the sentence was open."""
    labels = store.decisions_in(db).renaming().labels(labels)
    check_cuts(item, tokens)
    require(len(labels) == len(tokens), "give one label for each token")
    types.check(labels)
    return labels


def require_item(db: sqlite3.Connection, key: int) -> Item:
    item = records.item_of(db, key)
    if item is None:
        raise StreamtagError("this sentence is no longer in the store")
    return item


def _as_own(db: sqlite3.Connection, answer: Answer, item: Item) -> Answer | None:
    """Return None if it is stored already. An answer counts even if its lease has passed to someone else."""
    # The plus keeps SQLite to the index of keys. By that of annotators, it would go through all of their answers.
    found = records.answers(db, "key = ? AND +annotator = ? AND state != 'reviewed'", answer.key, answer.annotator)
    old = found[0] if found else Answer(answer.key, answer.annotator, "open", item.tokens)
    if answer.state != "labelled":  # the labels stay, to be shown again
        answer = answer._replace(tokens=old.tokens, labels=old.labels)
    if (answer.state, answer.tokens, answer.labels) == (old.state, old.tokens, old.labels):
        return None
    if answer.revision != old.revision:
        problem = "you have answered this sentence differently since, perhaps in another tab"
        raise ConflictError(problem, revision=old.revision)
    seconds = old.seconds + min(answer.seconds, LONGEST_SECONDS)
    return answer._replace(seconds=seconds, revision=old.revision + 1, number=old.number)


def _as_review(db: sqlite3.Connection, answer: Answer) -> Answer | None:
    found = outcomes(db, "key = ?", answer.key)
    require(found, "this sentence's answer has been undone, so there is nothing to review")
    old = found[0].review
    if old and (old.tokens, old.labels) == (answer.tokens, answer.labels):
        return None
    if old and answer.revision != old.revision:
        raise _settled_since(found[0].item, old)
    # A review that is undone leaves no revision to count on from, but no answer's number is ever used twice.
    [last_number] = db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'answers'").fetchone()
    return answer._replace(seconds=min(answer.seconds, LONGEST_SECONDS), revision=last_number + 1)


def _undo_review(db: sqlite3.Connection, item: Item, reviewer: str) -> None:
    if others := records.answers(db, "key = ? AND state = 'reviewed' AND annotator != ?", item.key, reviewer):
        raise _settled_since(item, others[0])
    db.execute(_DELETE_REVIEW, [item.key])


def _settled_since(item: Item, review: Answer) -> ConflictError:
    return ConflictError(f"{review.annotator} has settled this sentence meanwhile", settled=answer_view(item, review))
