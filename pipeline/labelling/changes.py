"""Changes to a store, gathered in memory and written in one transaction.

Training can take minutes, and all that time a server must be able to go on adding to the store.
"""

import json
import sqlite3
import uuid
from collections.abc import Callable, Iterable, Sequence, Set
from datetime import UTC, datetime
from itertools import chain

from pydantic import BaseModel, Field

from pipeline.labelling import store
from pipeline.labelling.annotating import records, upkeep
from pipeline.labelling.decisions import Decisions
from pipeline.labelling.store import Row, Store, key_of
from pipeline.training.batch import Labeller


class Batch(BaseModel):
    """Where some rows came from."""

    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    name: str  # the file, as the user named it
    path: str | None = None  # from the model's folder
    fingerprint: str | None = None
    marks: list[str] | None = None
    labelled_by: Labeller = "person"
    is_scored: bool = True  # whether it counts in the running score
    predates_store: bool = False  # so it was learnt before the rest, wherever its rows are
    next_version: str | None = None  # the batch of the same file, corrected
    time: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    position: int | None = Field(default=None, exclude=True)  # a model at this position has it; None until it is stored


class Changes:
    """A store as it will be. Rows are read when they are first asked for, and each only once."""

    def __init__(self, source: Store | None) -> None:
        self.store = source
        self.batches: dict[str, Batch] = {}
        self._stored: dict[int | None, Row] = {}  # by position
        self._added: dict[Row, int] = {}  # each with its place among them
        self._added_by_key: dict[int, list[Row]] = {}
        self._edited: set[Row] = set()
        self._deleted: set[Row] = set()
        self._withdrawals: list[Row] = []
        self.erased_items: dict[int, records.Item | None] = {}
        self.decisions = Decisions()
        if source:
            with source.transaction() as db:
                self.decisions = store.decisions_in(db)
                for id, position, about in db.execute("SELECT * FROM batches ORDER BY position, rowid"):
                    self.batches[id] = Batch(**json.loads(about), position=position)
        self._stored_batches = self._batch_records()
        self._stored_decisions = self.decisions.model_copy(deep=True)

    def __bool__(self) -> bool:
        has_rows = self._added or self._edited or self._deleted or self._withdrawals or self.erased_items
        has_decisions = self.decisions != self._stored_decisions
        return bool(has_rows) or has_decisions or self._batch_records() != self._stored_batches

    def rows(self) -> list[Row]:
        """Return every row that has labels, in order."""
        return self._find("1", [], lambda row: True)

    def rows_of(self, batch: Batch) -> list[Row]:
        return self._find("batch = ?", [batch.id], lambda row: row.batch == batch.id)

    def is_by_person(self, row: Row) -> bool:
        return row.batch not in self.batches or self.batches[row.batch].labelled_by == "person"

    def count_sentences(self, batch: Batch) -> int:
        """Return how many distinct sentences a batch has, without reading them."""
        if not (self.store and batch.position):
            return len({row.key for row in self.rows_of(batch)})
        with self.store.transaction() as db:
            return db.execute("SELECT count(DISTINCT key) FROM sentences WHERE batch = ?", [batch.id]).fetchone()[0]

    def rows_with(self, sentences: Iterable[Sequence[str]]) -> list[Row]:
        return self.rows_with_keys(set(map(key_of, sentences)))

    def rows_with_keys(self, keys: Set[int]) -> list[Row]:
        condition = "key IN (SELECT value FROM json_each(?))"
        added = sorted((row for key in keys for row in self._added_by_key.get(key, ())), key=self._added.__getitem__)
        return self._find(condition, [json.dumps(list(keys))], lambda row: row.key in keys, added)

    def add(self, batch: Batch, rows: Iterable[Row]) -> None:
        self.batches[batch.id] = batch
        self.decisions.unlearnt_files -= {batch.fingerprint}
        for row in rows:
            row.batch = batch.id
            self._added[row] = len(self._added)
            self._added_by_key.setdefault(row.key, []).append(row)

    def edit(self, row: Row, **values: object) -> None:
        for name, value in values.items():
            setattr(row, name, value)
        self._edited.add(row)

    def delete(self, rows: Iterable[Row]) -> None:
        self._deleted.update(rows)

    def erase_from_page(self, holds: upkeep.Holds) -> None:
        """Take a text out of what annotators were shown and answered."""
        if self.store:
            with self.store.transaction() as db:
                self.erased_items = upkeep.without_text(db, holds)
            self.decisions.erased_sentences.update(key for key, item in self.erased_items.items() if item is None)

    def withdraw(self, sentences: Iterable[list[str]]) -> None:
        """Note that the saved model has learnt these, and must forget them."""
        self._withdrawals += [Row(tokens, None) for tokens in sentences]

    def mark_stale(self) -> None:
        """Any withdrawal leads to a rebuild, even that of an empty sentence."""
        self.withdraw([[]])

    def remove_batch(self, batch: Batch) -> list[Row]:
        """Delete a batch, and restore whatever it replaced. Return its rows."""
        rows = self.rows_of(batch)
        successors = {row.key: row.replaced_by for row in rows}
        self.delete(rows)
        for row in self._find("replaced_by = ?", [batch.id], lambda row: row.replaced_by == batch.id):
            self.edit(row, replaced_by=successors.get(row.key))
        del self.batches[batch.id]
        for earlier in self.batches.values():
            if earlier.next_version == batch.id:
                earlier.next_version = batch.next_version
        return rows

    def write(self, db: sqlite3.Connection, position: int) -> tuple[int, list[Row]]:
        """Make the changes, for a model that has learnt them and the annotations up to `position`.

        Return that model's new position, and the withdrawals to erase once it is saved.
        """
        store.reserve(db, position)
        before = store.last_position(db)
        store.delete(db, self._deleted)
        self._write_items(db)
        store.update(db, self._edited - self._deleted)
        store.insert(db, [*(row for row in self._added if row not in self._deleted), *self._withdrawals])
        withdrawals = store.select(db, "labels IS NULL AND position > ?", before)
        new_position = store.last_position(db) + 1
        # Annotations that the model has not had yet move as far as it does: from 10 to 50, it takes one from 12 to 52.
        shift = new_position - position
        query = "UPDATE sentences SET position = position + ? WHERE position > ? AND +annotation NOT NULL"
        db.execute(query, [shift, position])
        store.reserve(db, new_position + shift)
        db.execute("UPDATE store SET decisions = ?", [self.decisions.model_dump_json()])
        batches = self._batch_records()
        db.executemany("DELETE FROM batches WHERE id = ?", ([id] for id in self._stored_batches.keys() - batches))
        for id, about in batches.items():
            if about != self._stored_batches.get(id):
                query = "INSERT INTO batches VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET about = excluded.about"
                db.execute(query, [id, new_position, about])
        return new_position, withdrawals

    def _write_items(self, db: sqlite3.Connection) -> None:
        """The page's answers go with the sentences that they gave."""
        store.drop_items(db, [key for key, item in self.erased_items.items() if item is None])
        for item in filter(None, self.erased_items.values()):
            records.add_item(db, item)
        store.drop_items(db, store.page_keys(row.annotation for row in self._deleted))

    def _batch_records(self) -> dict[str, str]:
        return {id: batch.model_dump_json() for id, batch in self.batches.items()}

    def _find(
        self, condition: str, values: list[object], holds: Callable[[Row], bool], added: list[Row] | None = None
    ) -> list[Row]:
        """`holds` is the SQL `condition` again, for rows that have been added or edited.

        Give `added` if only those of the added rows can meet it.
        """
        found = set(self._read(f"labels NOT NULL AND {condition}", values))
        found.update(row for row in self._edited if row not in self._added)
        stored = sorted(found, key=lambda row: row.position or 0)
        rows = chain(stored, self._added if added is None else added)
        return [row for row in rows if row not in self._deleted and holds(row)]

    def _read(self, condition: str, values: list[object]) -> list[Row]:
        if self.store is None:
            return []
        with self.store.transaction() as db:
            positions = store.positions_where(db, condition, *values)
            unread = json.dumps([position for position in positions if position not in self._stored])
            rows = store.select(db, "position IN (SELECT value FROM json_each(?))", unread)
        self._stored.update((row.position, row) for row in rows)
        return [self._stored[position] for position in positions]
