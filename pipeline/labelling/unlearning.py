"""Choosing the rows of a store to take back, and taking them out of it."""

from pathlib import Path
from typing import Any

from pipeline.corpus.schemes import types_of
from pipeline.errors import error_at, require
from pipeline.labelling.annotating import upkeep
from pipeline.labelling.changes import Batch, Changes
from pipeline.labelling.erased_texts import hashes_of
from pipeline.labelling.history import History
from pipeline.labelling.incoming import batch_of, read_for
from pipeline.labelling.rebuild import TEACHER_NOTE
from pipeline.labelling.session import Session
from pipeline.labelling.store import Row, Store, delete, drop_items, path_from, text_key_of
from pipeline.labelling.teacher_labels import labelling_key, remove_teacher_labels, teacher_rows
from pipeline.labelling.text_search import pattern_for, searchable, text_of
from pipeline.labelling.versions import find_correction, versions_of

TEACHER_LABELS = "the teacher's labels"


def remove_file(session: Session, file: str, reading: dict[str, Any]) -> list[Row]:
    """Remove the batch that a file was, with its earlier versions. If it was none, remove its sentences."""
    changes, path = session.changes, path_from(session.path, file)
    is_labelled_file = any(batch.path == path for batch in changes.batches.values())
    if not is_labelled_file and (raw := [row for row in teacher_rows(changes) if row.document == path]):
        changes.delete(raw)
        changes.decisions.unlearnt_raw_files.add(path)
        return raw
    if not Path(file).exists():
        named = [batch for batch in changes.batches.values() if batch.path == path]
        if not named:
            raise error_at(file, None, "there is no such file, and the model has learnt none of that name")
        return _remove_versions(session, named[-1])
    [corpus] = read_for(session.tagger, changes.decisions, [file], reading)
    wanted = batch_of(corpus, session)
    same = [batch for batch in changes.batches.values() if batch.fingerprint == wanted.fingerprint]
    if not same and (version := find_correction(changes, corpus, wanted, session.has_learnt).version):
        same = [version]  # it was edited since it was learnt
    rows = [row for batch in reversed(same) if batch.id in changes.batches for row in _remove_versions(session, batch)]
    if not same:
        rows = changes.rows_with(corpus.tokens)
        changes.delete(rows)
        if TEACHER_NOTE in session.tagger.notes:
            changes.decisions.unlearnt_labellings |= set(map(labelling_key, filter(changes.is_by_person, rows)))
        History.of(session.tagger).without(wanted.fingerprint).keep_in(session.tagger)
    if not (same or rows):
        raise error_at(file, None, "the model has learnt none of its sentences")
    return rows


def remove_last(session: Session) -> tuple[str, list[Row]]:
    """Remove the last file or annotation to be learnt. Return its name and its rows."""
    rows = session.learnt_rows()
    rows = list(filter(session.changes.is_by_person, rows)) or rows
    require(rows, f"{session.path} has no update to take back")
    if not session.changes.is_by_person(rows[-1]):
        return TEACHER_LABELS, remove_teacher_labels(session.changes)
    if rows[-1].batch:
        batch = session.changes.batches[rows[-1].batch]
        require(
            batch.fingerprint, f"{session.path} was last taught outside its store, where updates are not told apart"
        )
        is_correction = any(row.replaced_by == batch.id for row in session.changes.rows())
        name = f"{batch.name}, whose earlier labels are back" if is_correction else batch.name
        return name, session.remove_batch(batch)
    own = [row for row in rows if row.annotation == rows[-1].annotation]
    session.changes.delete(own)
    return f"annotation {rows[-1].annotation}", own


def remove_containing(session: Session, text: str) -> list[Row]:
    changes, holds = session.changes, _holds(text)
    changes.erase_from_page(holds)
    # An annotator may have split the text, so that only the page's own record of the sentence shows it.
    erased = {key for key, item in changes.erased_items.items() if item is None}
    rows = [
        row for row in changes.rows() if holds(text_of(row.tokens)) or (erased and text_key_of(row.tokens) in erased)
    ]
    changes.delete(rows)
    changes.decisions.erased_sentences.update(text_key_of(row.tokens) for row in rows)
    if rows or erased or TEACHER_NOTE in session.tagger.notes:  # a student's raw text may have it, unchosen so far
        changes.decisions.erased_texts |= hashes_of(text)
    return rows


def erase_from_copies(source: Store, text: str) -> None:
    for copy in source.copies_aside():
        rows = _containing(copy.rows("1"), text)
        with copy.transaction("IMMEDIATE") as db:
            items = list(upkeep.without_text(db, _holds(text)))
            delete(db, rows)
            drop_items(db, items)
        if rows or items:
            copy.compact()


def drop_unused_marks(changes: Changes) -> None:
    """A type that no sentence has any more is one that the batches could not have marked."""
    types = set(types_of(label for row in changes.rows() for label in row.labels or ()))
    for batch in changes.batches.values():
        batch.marks = batch.marks and [type for type in batch.marks if type in types]


def _containing(rows: list[Row], text: str) -> list[Row]:
    holds = _holds(text)
    return [row for row in rows if holds(text_of(row.tokens))]


def _holds(text: str) -> upkeep.Holds:
    pattern = pattern_for(text)
    return lambda whole: pattern.search(searchable(whole))


def _remove_versions(session: Session, batch: Batch) -> list[Row]:
    return [row for version in versions_of(session.changes, batch) for row in session.remove_batch(version)]
