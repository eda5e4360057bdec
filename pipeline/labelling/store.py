"""The annotations that a server has acknowledged: one SQLite file, which also reads as a corpus.

Every sentence has a position that is higher than any before it, and a model saves the last position that it
learnt along with its weights. Whatever lies beyond that is still to be learnt, however the last run ended.
"""

import json
import sqlite3
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pipeline.corpus.database import FORMAT_VERSION, id_and_version, transaction
from pipeline.corpus.sentence import Sentence, columns_of, identity, with_columns
from pipeline.files import AnyPath, kind_of_file, sync_folder

POSITIONS = "stores"  # the key, in a model's notes, of the position reached in each store

# A row with no labels asks the model to forget a withdrawn sentence, and goes once that is done.
_SCHEMA = (
    "CREATE TABLE store (id TEXT NOT NULL, format_version INTEGER NOT NULL)",
    """CREATE TABLE sentences (position INTEGER PRIMARY KEY AUTOINCREMENT,
        annotation TEXT, task TEXT, tokens TEXT NOT NULL, columns TEXT NOT NULL, labels TEXT)""",
    "CREATE INDEX by_annotation ON sentences (annotation)",
    "CREATE INDEX by_task ON sentences (task)",
    "INSERT INTO sqlite_sequence VALUES ('sentences', 0)",
)
_TO_VERSION_2 = (
    "ALTER TABLE sentences ADD COLUMN identity TEXT",
    "UPDATE sentences SET identity = identity_of(tokens)",
    "CREATE INDEX by_identity ON sentences (identity)",
    "DROP INDEX IF EXISTS by_tokens",
    "UPDATE store SET format_version = 2",
)
_INSERT = "INSERT INTO sentences (annotation, task, tokens, columns, labels, identity) VALUES (?, ?, ?, ?, ?, ?)"
_json = json.JSONEncoder(ensure_ascii=False).encode


class Annotation(NamedTuple):
    """It replaces any other of the same id. With no sentences, it only removes that one."""

    id: str
    sentences: Sequence[Sentence] = ()
    task: str | None = None


class Entry(NamedTuple):
    """A sentence to learn, or to forget if it has no labels."""

    position: int
    annotation: str | None
    tokens: list[str]
    labels: list[str | None] | None


class Store:
    """Each call is a transaction on a connection of its own, so threads and processes may share a store."""

    def __init__(self, path: AnyPath, *, create: bool = False) -> None:
        """With `create`, a store that is missing is made, and an older one is brought up to date."""
        self.path = Path(path)
        self._transaction = partial(transaction, self.path)
        if create:
            self._create()
        with self._transaction() as db:
            self.id, _ = id_and_version(db, self.path)

    def put(self, annotations: Iterable[Annotation]) -> int:
        """Return, once all are on disk, how many were news. Sending one again changes nothing."""
        with self._transaction("IMMEDIATE") as db:
            return sum(_replace(db, annotation) for annotation in annotations)

    def annotations_of(self, tasks: Iterable[str]) -> list[str]:
        query = "SELECT DISTINCT annotation FROM sentences WHERE task = ?"
        with self._transaction() as db:
            return [id for task in tasks for (id,) in db.execute(query, [task])]

    def entries(self, after: int, limit: int) -> list[Entry]:
        query = "SELECT position, annotation, tokens, columns, labels FROM sentences WHERE position > ?"
        with self._transaction() as db:
            rows = db.execute(f"{query} ORDER BY position LIMIT ?", [after, limit]).fetchall()
        return [
            Entry(position, id, with_columns(json.loads(tokens), json.loads(columns)), json.loads(labels or "null"))
            for position, id, tokens, columns, labels in rows
        ]

    def count(self, after: int) -> int:
        with self._transaction() as db:
            return db.execute("SELECT count(*) FROM sentences WHERE position > ?", [after]).fetchone()[0]

    def last_position(self) -> int:
        with self._transaction() as db:
            return db.execute("SELECT coalesce(max(position), 0) FROM sentences").fetchone()[0]

    def resume_after(self, position: int) -> None:
        """Keep new positions beyond a model's, even if this store was put back from an older backup."""
        with self._transaction("IMMEDIATE") as db:
            db.execute("UPDATE sqlite_sequence SET seq = max(seq, ?)", [position])

    def purge(self, position: int) -> None:
        """Erase the withdrawn sentences that a model saved at `position` has forgotten."""
        with self._transaction("IMMEDIATE") as db:
            db.execute("DELETE FROM sentences WHERE annotation IS NULL AND position <= ?", [position])

    def _create(self) -> None:
        with suppress(FileExistsError):
            self.path.touch(0o600, exist_ok=False)  # SQLite gives its journal the same permissions
        with self._transaction("IMMEDIATE") as db:
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in _SCHEMA:
                    db.execute(statement)
                db.execute("INSERT INTO store VALUES (?, 1)", [uuid.uuid4().hex])
            if id_and_version(db, self.path)[1] < FORMAT_VERSION:
                db.create_function("identity_of", 1, _identity)
                for statement in _TO_VERSION_2:
                    db.execute(statement)
        sync_folder(self.path.parent)


def positions_in(paths: Iterable[str]) -> dict[str, int]:
    """Return how far each store among these files has got, for the notes of a model about to learn them."""
    stores = [Store(path) for path in paths if kind_of_file(path) == "store"]
    return {store.id: store.last_position() for store in stores}


def _identity(tokens: str) -> str:
    return _json(identity(json.loads(tokens)))


def _replace(db: sqlite3.Connection, annotation: Annotation) -> bool:
    query = "SELECT position, tokens, columns, labels FROM sentences WHERE annotation = ? ORDER BY position"
    old = db.execute(query, [annotation.id]).fetchall()
    new = [
        (_json(sentence.tokens), _json(columns_of(sentence.tokens)), _json(sentence.labels))
        for sentence in annotation.sentences
        if any(sentence.labels or ())
    ]
    if sorted(new) == sorted(row[1:] for row in old):
        return False
    db.execute("DELETE FROM sentences WHERE annotation = ?", [annotation.id])
    db.executemany(_INSERT, [(annotation.id, annotation.task, *row, _identity(row[0])) for row in new])
    for row in old:
        _withdraw(db, *row[:3])
    return True


def _withdraw(db: sqlite3.Connection, position: int, tokens: str, columns: str) -> None:
    """Rehearsal holds a sentence's latest labels, which must now be those of the latest annotation left."""
    query = "SELECT position, annotation, task, tokens, columns, labels, identity FROM sentences WHERE identity = ?"
    heir = db.execute(f"{query} AND labels NOT NULL ORDER BY position DESC LIMIT 1", [_identity(tokens)]).fetchone()
    if heir is None:
        db.execute(_INSERT, [None, None, tokens, columns, None, _identity(tokens)])
    elif heir[0] < position:
        db.execute("DELETE FROM sentences WHERE position = ?", heir[:1])
        db.execute(_INSERT, heir[1:])
