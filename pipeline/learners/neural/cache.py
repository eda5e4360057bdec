"""Where pretrained embeddings keep what took long to work out. Deleting any of it costs only time."""

import logging
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path

import platformdirs

# Times of use have a table of their own, because updating a row rewrites all of it.
_SET_UP = """
PRAGMA auto_vacuum = FULL;
CREATE TABLE IF NOT EXISTS outputs (key BLOB PRIMARY KEY, value BLOB);
CREATE TABLE IF NOT EXISTS uses (key BLOB PRIMARY KEY, time INTEGER) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_time ON uses (time);
"""
_BYTES_TAKEN = """
SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""


def cache_folder() -> Path:
    folder = Path(os.environ.get("STREAMTAG_CACHE") or platformdirs.user_cache_path("streamtag"))
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder


class OutputCache:
    """Bytes by key, in a file that only its owner can read, since an encoder's outputs betray the text.

    Past `megabytes`, what was used longest ago goes. Any number of processes may share the file.
    """

    def __init__(self, megabytes: float) -> None:
        self.capacity = int(megabytes * 2**20)

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        found: dict[bytes, bytes] = {}

        def read(database: sqlite3.Connection) -> None:
            for key in keys:
                found.update(database.execute("SELECT key, value FROM outputs WHERE key = ?", [key]))
            _touch(database, found)

        self._attempt(read)
        return found

    def put(self, values: Mapping[bytes, bytes]) -> None:
        def write(database: sqlite3.Connection) -> None:
            database.executemany("REPLACE INTO outputs VALUES (?, ?)", values.items())
            _touch(database, values)
            while database.execute(_BYTES_TAKEN).fetchone()[0] > self.capacity and (
                oldest := database.execute("SELECT key FROM uses ORDER BY time LIMIT 1").fetchone()
            ):
                database.execute("DELETE FROM outputs WHERE key = ?", oldest)
                database.execute("DELETE FROM uses WHERE key = ?", oldest)

        self._attempt(write)

    def _attempt(self, transaction: Callable[[sqlite3.Connection], None]) -> None:
        """A full disk or a damaged cache must not cost anybody an update."""
        if not self.capacity:
            return
        try:
            path = cache_folder() / "encoder-outputs.sqlite"
            path.touch(0o600)
            with closing(sqlite3.connect(path, timeout=60)) as database, database:
                database.executescript(_SET_UP)
                transaction(database)
        except (OSError, sqlite3.Error) as error:
            _warn_once(str(error))


def _touch(database: sqlite3.Connection, keys: Iterable[bytes]) -> None:
    database.executemany("REPLACE INTO uses VALUES (?, ?)", [(key, time.time_ns()) for key in keys])


@cache
def _warn_once(problem: str) -> None:
    logging.getLogger("pipeline").warning("Going on without the cache of encoder outputs: %s", problem)
