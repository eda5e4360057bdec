"""The record of all that a model has learnt: one private SQLite file, which also reads as a corpus.

A row is a sentence of a file's batch or of a server's annotation. Its position is higher than any before it, and
a model saves the last position that it learnt. Whatever lies beyond is still to be learnt, however the last run
ended. A row with no labels is a withdrawal: it stays until a model that has forgotten the sentence is saved.
"""

import glob
import hashlib
import json
import os
import re
import sqlite3
import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.corpus.database import TEACHER, id_and_version, transaction
from pipeline.corpus.sentence import Sentence, columns_of, identity, with_columns
from pipeline.files import AnyPath, kind_of_file, resolved
from pipeline.labelling import schema
from pipeline.labelling.decisions import Decisions

POSITIONS = "stores"  # the key, in a model's notes, of the position reached in each store
STORE_PATH = "store_path"  # and of its own store's path from its folder, if one was named
PAGE = "page/"  # begins the id of an annotation from the labelling page. Its item's key follows

_FIELDS = "tokens, columns, labels, marks, annotation, task, batch, replaced_by, document, spacing, position"
_json = json.JSONEncoder(ensure_ascii=False).encode


@dataclass(eq=False, slots=True)
class Row:
    tokens: list[str]
    labels: list[str | None] | None
    annotation: str | None = None
    task: str | None = None
    batch: str | None = None
    replaced_by: str | None = None  # a later batch that has the sentence too. Taking that one back restores this
    document: str | None = None
    spacing: str | None = None
    position: int | None = None  # None until it is stored
    marks: list[str] | None = None  # an annotation's, if it has them. A file's are in its batch
    _key: int | None = None

    @classmethod
    def of(cls, sentence: Sentence, annotation: str | None = None, task: str | None = None) -> "Row":
        return cls(
            sentence.tokens, sentence.labels, annotation, task, document=sentence.document, spacing=sentence.spacing()
        )

    @property
    def key(self) -> int:
        if self._key is None:
            self._key = key_of(self.tokens)
        return self._key


class Annotation(NamedTuple):
    """It replaces any other of the same id. With no sentences, it only removes that one."""

    id: str
    sentences: Sequence[Sentence] = ()
    task: str | None = None
    marks: list[str] | None = None  # the types that were looked for. By default, those that the model knows by then


class Store:
    """Each call is a transaction on a connection of its own, so threads and processes may share a store."""

    def __init__(self, path: AnyPath, *, create: bool = False) -> None:
        """With `create`, a store that is missing is made, and an older one is brought up to date."""
        self.path = Path(path)
        self.transaction = partial(transaction, self.path)
        if create and not (self.path.exists() and self.path.stat().st_size):
            self._create()
        with self.transaction() as db:
            self.id, _ = id_and_version(db, self.path)
            is_up_to_date = schema.is_up_to_date(db)
        if create and not is_up_to_date:
            self._create()

    def put(self, annotations: Iterable[Annotation]) -> int:
        """Return, once all are on disk, how many were news. Sending one again changes nothing."""
        with self.transaction("IMMEDIATE") as db:
            decisions = decisions_in(db)
            changed = [annotation.id for annotation in annotations if replace(db, annotation, decisions)]
            drop_items(db, page_keys(changed))  # whose answers the store no longer follows
            return len(changed)

    def held_out(self) -> set[int]:
        """Return the text keys of the sentences that must never be learnt, being of the page's test documents."""
        with self.transaction() as db:
            if not schema.columns_in(db, "held_out"):  # it is an older store, opened only to be read
                return set()
            return {key for (key,) in db.execute("SELECT key FROM held_out")}

    def annotations_of(self, tasks: Iterable[str]) -> list[str]:
        query = "SELECT DISTINCT annotation FROM sentences WHERE task = ?"
        with self.transaction() as db:
            return [id for task in tasks for (id,) in db.execute(query, [task])]

    def annotations_starting(self, prefix: str) -> list[str]:
        query = "SELECT DISTINCT annotation FROM sentences WHERE substr(annotation, 1, ?) = ?"
        with self.transaction() as db:
            return [id for (id,) in db.execute(query, [len(prefix), prefix])]

    def rows(self, condition: str, *values: object, limit: int = -1) -> list[Row]:
        with self.transaction() as db:
            return select(db, condition, *values, limit=limit)

    def count_pending(self, position: int) -> int:
        """Return how many sentences a model at this position has yet to learn or to forget."""
        query = "SELECT count(*) FROM sentences WHERE position > ? AND labels NOT NULL"
        with self.transaction() as db:
            to_learn = db.execute(query, [position]).fetchone()[0]
            return to_learn + db.execute("SELECT count(*) FROM sentences WHERE labels IS NULL").fetchone()[0]

    def last_position(self) -> int:
        """Return the highest position ever taken, which any change to the sentences raises."""
        with self.transaction() as db:
            return last_position(db)

    def resume_after(self, position: int) -> None:
        """Keep new positions beyond a model's, even if this store was put back from an older backup."""
        with self.transaction("IMMEDIATE") as db:
            reserve(db, position)

    def compact(self) -> None:
        """SQLite overwrites a deleted row, but not the copies that it left behind when it moved between pages."""
        with self.transaction() as db:
            db.commit()
            db.execute("VACUUM")

    def copy_aside(self) -> Path:
        names = (Path(f"{self.path}.old{n}") for n in count(1))
        path = next(name for name in names if not name.exists())
        path.touch(0o600, exist_ok=False)
        with self.transaction() as db, closing(sqlite3.connect(path)) as copy:
            db.backup(copy)
        return path

    def copies_aside(self) -> list["Store"]:
        paths = self.path.parent.glob(f"{glob.escape(self.path.name)}.old[0-9]*")
        return [Store(path, create=True) for path in paths if kind_of_file(path) == "store"]

    def projects(self) -> dict[int, tuple[str, str]]:
        """Return, by its number, when each Label Studio project was made and its labelling config."""
        with self.transaction() as db:
            return {id: (created, config) for id, created, config in db.execute("SELECT * FROM projects")}

    def note_project(self, id: int, created: str, config: str) -> None:
        if self.projects().get(id) != (created, config):
            with self.transaction("IMMEDIATE") as db:
                db.execute("REPLACE INTO projects VALUES (?, ?, ?)", [id, created, config])

    def add_suggestion(self, fingerprint: str) -> None:
        with self.transaction("IMMEDIATE") as db:
            db.execute("INSERT OR IGNORE INTO suggestions VALUES (?)", [fingerprint])

    def suggestions(self) -> set[str]:
        with self.transaction() as db:
            return {fingerprint for (fingerprint,) in db.execute("SELECT * FROM suggestions")}

    def _create(self) -> None:
        with suppress(FileExistsError):
            self.path.touch(0o600, exist_ok=False)  # SQLite gives its journal the same permissions
        with self.transaction("IMMEDIATE") as db:
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in schema.VERSION_1:
                    db.execute(statement)
                db.execute("INSERT INTO store VALUES (?, 1)", [uuid.uuid4().hex])
            if id_and_version(db, self.path)[1] == 1:
                db.create_function("key_of", 1, lambda tokens: key_of(json.loads(tokens)))
                db.create_function("to_the_second", 1, _to_the_second)
                for statement in schema.TO_VERSION_2:
                    db.execute(statement)
            if not schema.is_up_to_date(db):
                for statement in schema.FOR_THE_PAGE:
                    db.execute(statement)


def person_rows(store: Store, condition: str = "1") -> list[Row]:
    """Return the sentences that people have labelled, as they stand now."""
    is_by_person = f"coalesce(batch, '') NOT LIKE '{TEACHER}%'"
    return store.rows(f"labels NOT NULL AND replaced_by IS NULL AND {is_by_person} AND {condition}")


def store_beside(model: AnyPath) -> Path:
    return Path(f"{model}.annotations")


def store_of(model: AnyPath, notes: Mapping[str, Any]) -> Path:
    """Return the store that a model was last saved with. A copy of the model under another name gets its own."""
    path = notes.get(STORE_PATH, {}).get(Path(model).name)
    return resolved(model).parent / path if path else store_beside(model)


def note_store(model: Path, notes: dict[str, Any], store: Path) -> None:
    notes.pop(STORE_PATH, None)
    if resolved(store) != resolved(store_beside(model)):
        notes[STORE_PATH] = {model.name: path_from(model, store)}


def path_from(model: Path, file: AnyPath) -> str:
    """Name a file so that the name holds from any working folder, and after the two have moved together."""
    return os.path.relpath(resolved(file), resolved(model).parent)


def positions_in(paths: Iterable[str]) -> dict[str, int]:
    """Return how far each store among these files has got, for the notes of a model about to learn them."""
    stores = [Store(path) for path in paths if kind_of_file(path) == "store"]
    return {store.id: store.last_position() for store in stores}


def seconds_of(time: str) -> str:
    """
    >>> seconds_of("1970-01-01T00:01:40.75Z"), seconds_of("no time")
    ('100', 'no time')
    """
    with suppress(ValueError):
        return time if time.isdigit() else str(int(datetime.fromisoformat(time).timestamp()))
    return time


def key_of(tokens: Sequence[str]) -> int:
    """Return a sentence's identity as a number for SQLite to index."""
    digest = hashlib.blake2b(identity(tokens).encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def text_key_of(tokens: Sequence[str]) -> int:
    """Return a key that is the same however the sentence was cut into tokens."""
    return key_of(["".join(tokens)])


def select(db: sqlite3.Connection, condition: str, *values: object, limit: int = -1) -> list[Row]:
    query = f"SELECT key, {_FIELDS} FROM sentences WHERE {condition} ORDER BY position LIMIT ?"
    return [_row(*fields) for fields in db.execute(query, [*values, limit])]


def positions_where(db: sqlite3.Connection, condition: str, *values: object) -> list[int]:
    return [position for (position,) in db.execute(f"SELECT position FROM sentences WHERE {condition}", values)]


def _row(key: int | None, tokens: str, columns: str, labels: str | None, marks: str | None, *rest: Any) -> Row:
    words = with_columns(json.loads(tokens), () if columns == "[]" else json.loads(columns))
    row = Row(words, json.loads(labels) if labels else None, *rest)
    row.marks, row._key = json.loads(marks) if marks else None, key
    return row


def insert(db: sqlite3.Connection, rows: Iterable[Row]) -> None:
    """Store rows at the next positions."""
    query = f"INSERT INTO sentences ({_FIELDS}, key) VALUES ({', '.join('?' * 12)})"
    db.executemany(query, ((*_content(row), _json_or_null(row.marks), *_origin(row), None, row.key) for row in rows))


def update(db: sqlite3.Connection, rows: Iterable[Row]) -> None:
    values = ((_json(row.labels), _json_or_null(row.marks), row.batch, row.replaced_by, row.position) for row in rows)
    db.executemany("UPDATE sentences SET labels = ?, marks = ?, batch = ?, replaced_by = ? WHERE position = ?", values)


def delete(db: sqlite3.Connection, rows: Iterable[Row]) -> None:
    db.executemany("DELETE FROM sentences WHERE position = ?", ([row.position] for row in rows))


def page_keys(annotations: Iterable[str | None]) -> list[int]:
    """
    >>> page_keys(["page/-7", "page/seven", "7", None])
    [-7]
    """
    found = (re.fullmatch(rf"{PAGE}(-?\d{{1,19}})", id or "") for id in annotations)
    return [key for key in (int(match[1]) for match in found if match) if key.bit_length() < 64]


def drop_items(db: sqlite3.Connection, keys: Sequence[int]) -> None:
    for table in "items", "answers":
        db.executemany(f"DELETE FROM {table} WHERE key = ?", ([key] for key in keys))


def is_held_out(db: sqlite3.Connection, text_key: int) -> bool:
    return bool(db.execute("SELECT 1 FROM held_out WHERE key = ?", [text_key]).fetchone())


def last_position(db: sqlite3.Connection) -> int:
    return db.execute("SELECT seq FROM sqlite_sequence").fetchone()[0]


def reserve(db: sqlite3.Connection, position: int) -> None:
    """Keep later rows beyond a position."""
    db.execute("UPDATE sqlite_sequence SET seq = max(seq, ?)", [position])


def decisions_in(db: sqlite3.Connection) -> Decisions:
    return Decisions.model_validate_json(db.execute("SELECT decisions FROM store").fetchone()[0])


def _to_the_second(name: str) -> str:
    """Version 1 named Label Studio's annotations by a more exact time than all of its messages give."""
    parts = name.split("/")
    return f"label-studio/{seconds_of(parts[1])}/{parts[2]}" if len(parts) == 3 and parts[0] == "label-studio" else name


def _content(row: Row) -> tuple[str, str, str | None]:
    return _json(row.tokens), _json(columns_of(row.tokens)), _json_or_null(row.labels)


def _json_or_null(value: object) -> str | None:
    return None if value is None else _json(value)


def _origin(row: Row) -> tuple[str | None, ...]:
    return row.annotation, row.task, row.batch, row.replaced_by, row.document, row.spacing


def replace(db: sqlite3.Connection, annotation: Annotation, decisions: Decisions) -> bool:
    """Return whether the annotation was news. Sentences that were erased, or are held out, are left out of it."""

    def is_barred(text_key: int) -> bool:
        return text_key in decisions.erased_sentences or is_held_out(db, text_key)

    old = select(db, "annotation = ?", annotation.id)
    rows = (Row.of(sentence, annotation.id, annotation.task) for sentence in annotation.sentences)
    new = [row for row in rows if any(row.labels or ()) and not is_barred(text_key_of(row.tokens))]
    renaming = decisions.renaming()
    for row in new:
        row.labels = renaming.labels(row.labels or ())
        row.marks = None if annotation.marks is None else renaming.marks(annotation.marks)
    if sorted(map(_content, new)) == sorted(map(_content, old)):
        return False
    delete(db, old)
    for row in old:
        insert(db, [Row(row.tokens, None)])
        # A model forgets the sentence outright, so another annotation of it must be learnt again.
        others = select(db, "key = ? AND annotation NOT NULL", row.key)[-1:]
        delete(db, others)
        insert(db, others)
    insert(db, new)
    return True
