"""A labelling project: a model, its store and a pool, and all that annotators can do with them."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from pipeline.corpus.database import TEACHER
from pipeline.errors import StreamtagError
from pipeline.labelling.annotating import answering, records
from pipeline.labelling.annotating.label_types import LabelTypes, add_types, label_types
from pipeline.labelling.annotating.leases import Leases
from pipeline.labelling.annotating.local_model import LocalModel
from pipeline.labelling.annotating.pool import Pool, PoolFiles
from pipeline.labelling.annotating.records import Answer, Labels
from pipeline.labelling.annotating.sampling import Known
from pipeline.labelling.annotating.views import Json, answer_view, guess_view
from pipeline.labelling.store import Store, decisions_in, page_keys, person_rows, text_key_of
from pipeline.learners import Tagger

UPKEEP_SECONDS = 0.1
UPKEEP_REST, LONGEST_REST = 8, 3  # after some work, so many times as long is left to requests, up to so many seconds


class Project:
    """Safe on many threads. As a context manager it does its own `upkeep`, on a thread."""

    def __init__(self, model: Path, store: Store, files: PoolFiles, overlap: float = 0) -> None:
        self.store = store
        self.model = LocalModel(model, store)
        self.pool = Pool(files, model, self.tagger, self._known)
        self.leases = Leases(self.pool, overlap)
        self._lock = threading.Lock()  # SQLite's own waiting is by sleeping, and is not fair
        self._closing = threading.Event()

    @property
    def tagger(self) -> Tagger:
        return self.model.tagger

    def __enter__(self) -> Self:
        self.model.warm_up()
        self._keeper = threading.Thread(target=self._keep_up, daemon=True)
        self._keeper.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._keeper.join()

    def upkeep(self) -> None:
        """Do the work that no annotator should wait for."""
        self.pool.replenish()
        if self.leases.shortlist.is_stale:
            self.leases.shortlist.choose(self.tagger)
        self.model.follow_file()

    def types(self) -> LabelTypes:
        with self.store.transaction() as db:
            return label_types(db, self.tagger)

    def add_types(self, names: Sequence[str]) -> None:
        with self.writing() as db:
            add_types(db, self.tagger, names)

    def status(self, annotator: str) -> Json:
        with self.store.transaction() as db:
            return self._status(db, annotator)

    def next(self, annotator: str, answer: Answer | None = None) -> Json:
        """Store an answer, if there is one. Return the status with the annotator's sentence, guessed in its light."""
        with self.writing() as db:
            types = label_types(db, self.tagger)
            stored = None
            if answer:
                recorded = answering.record(db, answer, types)
                stored = answer_view(answering.require_item(db, answer.key), recorded)
            lease = self.leases.current(db, annotator, self.tagger)
            item = lease and records.item_of(db, lease.key)
            status = self._status(db, annotator) | {"stored": stored}
        self.model.catch_up()
        if not (lease and item):
            return status | {"sentence": None}
        guess = None if lease.labels else guess_view(self.tagger, types, item, lease.tokens)
        return status | {"sentence": answer_view(item, lease) | {"guess": guess}}

    def guess(self, key: int, tokens: list[str], pins: Labels) -> Json | None:
        """Tag a sentence around the labels that an annotator has fixed."""
        with self.store.transaction() as db:
            item, types = answering.require_item(db, key), label_types(db, self.tagger)
            pins = answering.checked(db, item, tokens, pins, types)
        return guess_view(self.tagger, types, item, tokens, pins)

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self.store.transaction("IMMEDIATE") as db:
            yield db

    def _status(self, db: sqlite3.Connection, annotator: str) -> Json:
        types = label_types(db, self.tagger)
        count = "SELECT count(*) FROM answers WHERE state = 'labelled'"
        latest = "SELECT max(number) FROM answers WHERE annotator = ?1 AND state ="
        own = f"number IN ({latest} 'labelled' UNION {latest} 'skipped')"
        last = db.execute(f"SELECT key, revision FROM answers WHERE {own} ORDER BY number DESC", [annotator]).fetchone()
        return {
            "project": self.store.id,
            "model": self.model.path.name,
            "types": types.names,
            "has_spans": types.has_spans,
            "labelled": db.execute(count).fetchone()[0],
            "own": db.execute(f"{count} AND annotator = ?", [annotator]).fetchone()[0],
            "last": last and {"key": str(last[0]), "revision": last[1]},
            "pool": {"sentences": self.pool.n_sentences, "is_being_read": self.pool.is_being_read},
            "problem": self.pool.problem,
        }

    def _known(self) -> Known:
        with self.store.transaction() as db:
            is_test = dict(db.execute("SELECT key, is_test FROM items").fetchall())
            erased = decisions_in(db).erased_sentences
        learnt = {text_key_of(row.tokens) for row in person_rows(self.store) if not page_keys([row.annotation])}
        taught = {text_key_of(row.tokens) for row in self.store.rows("batch LIKE ?", f"{TEACHER}%")}
        training = {key for key in is_test if not is_test[key]}
        return Known(self.store.held_out(), training, learnt | taught, {*is_test, *learnt, *erased})

    def _keep_up(self) -> None:
        while not self._closing.is_set():
            start = time.monotonic()
            with suppress(StreamtagError, OSError):  # the process that learns reports a damaged model or store
                self.upkeep()
            self._closing.wait(UPKEEP_SECONDS + min(UPKEEP_REST * (time.monotonic() - start), LONGEST_REST))
