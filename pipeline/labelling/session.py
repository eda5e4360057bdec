"""A working model and its store, from opening them to saving both. Whoever has one holds the model's lock."""

import json
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from itertools import count
from pathlib import Path

from pipeline.corpus.database import RECOVERED
from pipeline.corpus.schemes import split_label
from pipeline.corpus.sentence import with_columns
from pipeline.errors import notify
from pipeline.files import require_replaceable
from pipeline.labelling import store
from pipeline.labelling.changes import Batch, Changes
from pipeline.labelling.history import History, score_and_learn
from pipeline.labelling.rebuild import corpus_of, rebuilt
from pipeline.labelling.store import POSITIONS, Row, Store, key_of
from pipeline.learners import Tagger
from pipeline.model.file import write_state
from pipeline.training.rehearsal import Example

# Keys in a model's notes.
NEEDS_REBUILD = "needs_rebuild"  # its weights still hold something that was withdrawn
SKIPPED = "skipped_annotations"


class Session:
    """Opening brings the two into line, whatever happened to either since they were last saved together."""

    def __init__(self, path: Path, tagger: Tagger, store_path: Path | None) -> None:
        """With no `store_path`, nothing is recorded."""
        require_replaceable(path, is_model=True)
        self.path, self.tagger, self.store_path = path, tagger, store_path
        self.changes = Changes(Store(store_path, create=True) if store_path and store_path.exists() else None)
        self.position = 0  # the model has learnt the annotations up to here
        self._withdrawals: list[Row] = []
        self._withdrawn: list[list[str]] = []
        self.is_rebuilt = self._has_set_aside = self._has_resumed = False
        self.suggested: set[str] | None = None if tagger.labels else set()  # see `gate.lack_of_corrections`
        if self.changes.store:
            self.suggested = self.changes.store.suggestions()
            self._catch_up(self.changes.store)
        elif store_path:
            self._record_remembered()

    @property
    def is_changed(self) -> bool:
        return bool(self.changes or self._withdrawals or self._has_resumed)

    @property
    def needs_rebuild(self) -> bool:
        return bool(self.tagger.notes.get(NEEDS_REBUILD))

    def withdraw(self, sentences: Iterable[list[str]]) -> None:
        """Stop rehearsing these sentences at once. Their effect on the weights goes with the next `rebuild`."""
        sentences = list(sentences)
        self.changes.withdraw(sentences)
        self._forget(sentences)

    def count_unrecorded(self) -> int:
        """Return how many sentences the model has learnt that the store lacks, and that a rebuild would lose."""
        return self.tagger.count_learnt_beyond(row.tokens for row in self.changes.rows())

    def rebuild(self) -> bool:
        """Make the model afresh from the store, unless that would lose something. Return whether it did."""
        self.tagger.notes.pop(NEEDS_REBUILD, None)
        if self.count_unrecorded():
            return False
        skipped = set(self.tagger.notes.get(SKIPPED, ()))
        rows = [row for row in self.changes.rows() if self.has_learnt(row) and row.annotation not in skipped]
        self.tagger = rebuilt(self.tagger, rows, self.changes.batches)
        self.is_rebuilt = True
        return True

    def has_learnt(self, row: Row) -> bool:
        return row.replaced_by is None and (row.annotation is None or (row.position or 0) <= self.position)

    def remove_batch(self, batch: Batch) -> list[Row]:
        History.of(self.tagger).without(batch.fingerprint).keep_in(self.tagger)
        return self.changes.remove_batch(batch)

    def save(self) -> None:
        """The store is committed in the instant before the model is renamed into place.

        A kill between the two leaves the store ahead, which the next session makes good.
        """
        if self._withdrawn and self.tagger.options.get("encoder"):
            from pipeline.learners.neural.cache import erase_outputs

            erase_outputs(self._withdrawn)
        if self.store_path is None:
            self.tagger.save(self.path)
            return
        target = self.changes.store or Store(self.store_path, create=True)
        if self._has_set_aside:
            _copy_aside(target)
        if self.changes or self._has_resumed:
            with target.transaction("IMMEDIATE") as db:
                self.position, withdrawals = self.changes.write(db, self.position)
                self._withdrawals += withdrawals
                self._write_model(target, db)
        else:
            self._write_model(target, None)
        with target.transaction("IMMEDIATE") as db:
            store.delete(db, self._withdrawals)
            db.execute("UPDATE store SET saved_position = ?, saved_totals = ?", [self.position, self._totals()])
        if self._withdrawn:
            target.compact()

    def _write_model(self, target: Store, db: sqlite3.Connection | None) -> None:
        self.tagger.notes[POSITIONS] = self.tagger.notes.get(POSITIONS, {}) | {target.id: self.position}
        write_state(self.path, self.tagger.state(for_tagging=False), db.commit if db else None)

    def _totals(self) -> str:
        return json.dumps([self.tagger.n_updates, self.tagger.sentences_seen, self.tagger.tokens_seen])

    def _catch_up(self, source: Store) -> None:
        self.position = self.tagger.notes.get(POSITIONS, {}).get(source.id, 0)
        with source.transaction() as db:
            saved_position, saved_totals = db.execute("SELECT saved_position, saved_totals FROM store").fetchone()
            self._withdrawals = store.select(db, "labels IS NULL")
        unlearnt = [batch for batch in self.changes.batches.values() if (batch.position or 0) > self.position]
        if unlearnt and saved_position > self.position:  # another model, or an older copy, has taken its place
            for batch in reversed(unlearnt):
                self.changes.remove_batch(batch)
            unlearnt, self._has_set_aside = [], True
        has_changed_outside = saved_totals != self._totals()
        if self._withdrawals:
            self._forget([row.tokens for row in self._withdrawals])
        if has_changed_outside and not unlearnt:
            self._record_remembered()
        for batch in unlearnt:  # the last command was killed before it could save the model
            rows = list(filter(self.has_learnt, self.changes.rows_of(batch)))
            if self.tagger.online or not self.tagger.labels:
                score_and_learn(self.tagger, corpus_of(rows, self.tagger), batch)
            self._has_resumed = True

    def _forget(self, sentences: list[list[str]]) -> None:
        self.tagger.forget(sentences)
        self.tagger.notes[NEEDS_REBUILD] = True
        self._withdrawn += sentences

    def _record_remembered(self) -> None:
        """Add to the store what the model was taught without it, as far as the rehearsal memory holds that."""
        recovered = [row for row in self.changes.rows() if (row.batch or "").startswith(RECOVERED)]
        learnt = self.tagger.has_learnt([row.tokens for row in recovered])
        self.changes.delete(row for row, is_learnt in zip(recovered, learnt, strict=True) if not is_learnt)
        stored = {(key_of(row.tokens), *(row.labels or ())) for row in self.changes.rows()}
        batches: dict[object, Batch] = {}
        for example in self.tagger.trainer.rehearsal.examples:
            key, labels = key_of(example.tokens), _without_guesses(example)
            if (key, *labels) not in stored:
                marks = None if example.marks is None else list(example.marks)
                kind = example.marks, example.labelled_by
                if kind not in batches:
                    batches[kind] = Batch(name="(outside the store)", marks=marks, labelled_by=kind[1], is_scored=False)
                    batches[kind].id = RECOVERED + batches[kind].id
                tokens = with_columns(list(example.tokens), example.columns)
                self.changes.add(batches[kind], [Row(tokens, labels, document=example.document)])


def _without_guesses(example: Example) -> list[str | None]:
    def is_guess(label: str | None) -> bool:
        return label not in (None, "O") and not example.marks_type(split_label(str(label))[1])

    return ["O" if is_guess(label) else label for label in example.labels]


def _copy_aside(source: Store) -> None:
    names = (Path(f"{source.path}.old{n}") for n in count(1))
    path = next(name for name in names if not name.exists())
    path.touch(0o600, exist_ok=False)
    with source.transaction() as db, closing(sqlite3.connect(path)) as copy:
        db.backup(copy)
    notify(f"{source.path} held files that this model has not learnt. They are set aside in {path}.")
