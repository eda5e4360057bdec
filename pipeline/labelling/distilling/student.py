"""Putting a teacher's labels and its gold sentences into a student's store, in the place of an earlier teacher's."""

import uuid
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

from pipeline.corpus.database import TEACHER
from pipeline.errors import StreamtagError
from pipeline.labelling.changes import Batch, Changes
from pipeline.labelling.decisions import Decisions
from pipeline.labelling.distilling.teacher import Teacher
from pipeline.labelling.erased_texts import are_free
from pipeline.labelling.history import History, fingerprint
from pipeline.labelling.rebuild import batches_of, corpus_of
from pipeline.labelling.renaming import Renaming
from pipeline.labelling.session import Session
from pipeline.labelling.store import Row, path_from, text_key_of
from pipeline.labelling.teacher_labels import COPIED_FROM, forget_repeated_labels, labelling_key, remove_teacher_labels
from pipeline.labelling.versions import marks_as_much


def take_in(session: Session, teacher: Teacher, labelled: Sequence[Row]) -> None:
    """The student's own sentences stay, and so does what was corrected, renamed or withdrawn in it."""
    changes = session.changes
    decisions = changes.decisions
    decisions.erased_sentences |= teacher.decisions.erased_sentences
    decisions.erased_texts |= teacher.decisions.erased_texts
    decisions.unlearnt_files -= decisions.unlearnt_with_teacher  # it may have learnt them again
    remove_teacher_labels(changes)
    _remove_copies(session, teacher)
    _follow_renames(session, teacher)
    _add(changes, _batch_of_labels(teacher), labelled)
    unlearnt = _copy_gold(session, teacher)
    corrected = [row for row in changes.rows() if row.replaced_by]
    forget_repeated_labels(changes, [*corrected, *unlearnt], are_spans=teacher.tagger.labels.has_spans)
    decisions.unlearnt_with_teacher = teacher.decisions.unlearnt_files - decisions.unlearnt_files
    decisions.unlearnt_files |= decisions.unlearnt_with_teacher


def _follow_renames(session: Session, teacher: Teacher) -> None:
    """Take on the teacher's renames, but for those that the student has overruled. No type may end with two names."""
    decisions, are_spans = session.changes.decisions, teacher.tagger.labels.has_spans
    own = decisions.renames
    renames = {
        old: own.get(new, new)
        for old, new in teacher.decisions.renames.items()
        if old not in own and own.get(new) != old
    }
    if not renames:
        return
    labels = (label for row in session.changes.rows() for label in row.labels or ())
    for old in Renaming(renames, are_spans=are_spans).old_names_in(labels):
        problem = f"{teacher.path} has renamed {old}, which {session.path} has in sentences of its own"
        merge, part = f"relabel {session.path} {old}={renames[old]}", f"relabel {teacher.path} {old}={old}"
        raise StreamtagError(f"{problem}. Run `{merge}`, or `{part}` to keep them apart, and then this again")
    decisions.are_spans = are_spans
    decisions.add_renames(renames)
    if session.tagger.labels:  # a new student has its teacher's rules already
        session.rename_rules(renames)


def _batch_of_labels(teacher: Teacher) -> Batch:
    labels = teacher.tagger.labels
    return Batch(
        id=TEACHER + uuid.uuid4().hex,
        name=f"raw text, labelled by {teacher.path}",
        marks=sorted(labels.types) if labels.has_spans else None,
        labelled_by="model",
        predates_store=True,
    )


def _remove_copies(session: Session, teacher: Teacher) -> None:
    """Remove the gold that came from this teacher's store, which may have been corrected since.

    Gold from another teacher, or from one with no store, stays: it might not be there to copy again.
    """
    changes = session.changes
    copies = [batch for batch in changes.batches.values() if batch.id.endswith(f"{COPIED_FROM}{teacher.store_id}")]
    for batch in copies:
        rows = changes.rows_of(batch)
        changes.delete(row for row in rows if row.replaced_by is None)  # the others record the student's corrections
        History.of(session.tagger).without(batch.fingerprint).keep_in(session.tagger)
        if not any(row.replaced_by for row in rows):
            del changes.batches[batch.id]


def _copy_gold(session: Session, teacher: Teacher) -> list[Row]:
    """Copy the gold sentences that the student lacks, but for those that it has unlearnt. Return copies of those."""
    changes = session.changes
    held: dict[int, list[Batch]] = {}
    for row in filter(changes.is_by_person, changes.rows()):
        held.setdefault(row.key, []).append(changes.batches.get(row.batch or "") or Batch(name=""))
    left_out = []
    for batch, rows in batches_of(teacher.gold, teacher.batches, has_spans=teacher.tagger.labels.has_spans):
        copy = _copy_of(batch, teacher, session.path)
        if batch.id not in teacher.batches:  # annotations, which `unlearn --last` should be able to take back
            copy.fingerprint = fingerprint(corpus_of(rows, teacher.tagger))
        new = [row for row in rows if not any(marks_as_much(own, batch) for own in held.get(row.key, ()))]
        unlearnt = _unlearnt(new, copy, changes.decisions)
        left_out += _copies(list(unlearnt), copy, changes.decisions)
        _add(changes, changes.batches.get(copy.id, copy), [row for row in new if row not in unlearnt])
    return left_out


def _unlearnt(rows: Sequence[Row], batch: Batch, decisions: Decisions) -> set[Row]:
    """The student may have renamed their labels before it unlearnt them, or since."""
    if batch.fingerprint in decisions.unlearnt_files:
        return set(rows)
    if not decisions.unlearnt_labellings:
        return set()
    pairs = zip(rows, _copies(rows, batch, decisions), strict=True)
    return {row for row, copy in pairs if decisions.unlearnt_labellings & {labelling_key(row), labelling_key(copy)}}


def _copy_of(batch: Batch, teacher: Teacher, student: Path) -> Batch:
    """The teacher has learnt these sentences, so the student's score on them would flatter it."""
    suffix = f"{COPIED_FROM}{teacher.store_id or ''}"
    changed = {
        "id": batch.id + suffix,
        "path": batch.path and path_from(student, teacher.path.resolve().parent / batch.path),
        "next_version": batch.next_version and batch.next_version + suffix,
        "is_scored": False,
        "predates_store": True,
        "position": None,
    }
    return batch.model_copy(update=changed)


def _copies(rows: Sequence[Row], batch: Batch, decisions: Decisions) -> list[Row]:
    """Return the teacher's rows under the student's names for their labels."""
    renaming = decisions.renaming()
    return [
        Row(row.tokens, renaming.labels(row.labels or ()), batch=batch.id, document=row.document, spacing=row.spacing)
        for row in rows
    ]


def _add(changes: Changes, batch: Batch, rows: Sequence[Row]) -> None:
    barred = changes.decisions.erased_sentences | (changes.store.held_out() if changes.store else set())
    free = compress(rows, are_free([row.tokens for row in rows], changes.decisions.erased_texts))
    allowed = [row for row in free if not (barred and text_key_of(row.tokens) in barred)]
    if allowed:
        batch.marks = None if batch.marks is None else changes.decisions.renaming().marks(batch.marks)
        changes.add(batch, _copies(allowed, batch, changes.decisions))
