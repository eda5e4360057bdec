"""Where pretrained embeddings keep what took long to work out. Deleting any of it costs only time."""

import logging
import os
import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path

import platformdirs

# Deleted rows are overwritten. The dropped tables are those of 0.1.0, whose keys did not cover the tokeniser.
_SET_UP = """
PRAGMA auto_vacuum = FULL;
PRAGMA secure_delete = ON;
DROP TABLE IF EXISTS outputs;
DROP TABLE IF EXISTS uses;
CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, last_used INTEGER, value BLOB);
CREATE INDEX IF NOT EXISTS by_last_use ON entries (last_used);
"""
_BYTES_TAKEN = """
SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""
_DELETE_OLDEST = "DELETE FROM entries WHERE rowid = (SELECT rowid FROM entries ORDER BY last_used LIMIT 1)"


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
                database.execute("UPDATE entries SET last_used = ? WHERE key = ?", [time.time_ns(), key])
                found.update(database.execute("SELECT key, value FROM entries WHERE key = ?", [key]))

        self._attempt(read)
        return found

    def put(self, values: Mapping[bytes, bytes]) -> None:
        def write(database: sqlite3.Connection) -> None:
            for key, value in values.items():
                database.execute("REPLACE INTO entries VALUES (?, ?, ?)", [key, time.time_ns(), value])
            while database.execute(_BYTES_TAKEN).fetchone()[0] > self.capacity:
                if not database.execute(_DELETE_OLDEST).rowcount:
                    break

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


@cache
def _warn_once(problem: str) -> None:
    logging.getLogger("pipeline").warning("Going on without the cache of encoder outputs: %s", problem)
