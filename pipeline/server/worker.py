"""The process that learns for a server, so that tagging never waits for Python's interpreter lock.

It keeps the model file up with the store, and sends the server each new version, whoever saved it.
"""

import os
import pickle
import signal
import sys
import threading
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from pipeline.corpus import Corpus, Sentence
from pipeline.corpus.sentence import identity
from pipeline.errors import StreamtagError
from pipeline.labelling.history import score_and_learn
from pipeline.labelling.store import POSITIONS, Entry, Store
from pipeline.learners import Tagger, load
from pipeline.learners.storage import locked

POLL_SECONDS = 0.05
LONGEST_REST = 0.5
BATCH_SENTENCES = 500
MAX_CRASHES = 3
SKIPPED = "skipped_annotations"  # a key in the model's notes
MAX_SKIPPED = 100


class Version(NamedTuple):
    """One whole model, and how far into the store it has got."""

    name: str
    position: int
    skipped: list[str]
    can_learn: bool


def log(message: str) -> None:
    """Messages name annotations and kinds of error, but never hold any of their text."""
    print(time.strftime("%H:%M:%S"), message, file=sys.stderr, flush=True)


def can_learn(tagger: Tagger) -> bool:
    return tagger.online and not tagger.exported


def position_of(tagger: Tagger, store: Store | None) -> int:
    return tagger.notes.get(POSITIONS, {}).get(store.id, 0) if store else 0


class Worker:
    """`crashes` is how many workers in a row have died where this one starts."""

    def __init__(
        self, model: Path, store: Store | None, publish: Callable[[Version, Tagger], None], crashes: int = 0
    ) -> None:
        self.model, self.store, self.publish = model, store, publish
        self.limit = 1 if crashes else BATCH_SENTENCES  # one at a time finds the sentence to blame
        self.gives_up_first = crashes >= MAX_CRASHES
        self.stamp: tuple[int, ...] | None = None  # of the file, if `tagger` is the same as the file

    def step(self) -> bool:
        """Take up any change to the model file, then learn a batch. Return whether there was one."""
        self._follow_file()
        if not (self.store and self._waiting(self.store, 1)):
            self.limit, self.gives_up_first = BATCH_SENTENCES, False
            return False
        with locked(self.model):
            self._follow_file()  # `streamtag learn` may have been holding the lock
            if entries := self._waiting(self.store, self.limit):
                self._update(self.store, entries)
        return True

    def _waiting(self, store: Store, limit: int) -> list[Entry]:
        return store.entries(position_of(self.tagger, store), limit) if can_learn(self.tagger) else []

    def _follow_file(self) -> None:
        stamp = self._file_stamp()
        if stamp != self.stamp:
            self.tagger = load(self.model)
            self._announce(stamp)

    def _update(self, store: Store, entries: list[Entry]) -> None:
        stamp, self.stamp = self.stamp, None  # until it is saved, the tagger is ahead of the file
        problem = "it keeps crashing the learner" if self.gives_up_first else self._learn(store, entries)
        if problem and len(entries) > 1:
            self.limit = len(entries) // 2
            return
        if problem:
            log(f"Skipped a sentence of annotation {entries[0].annotation!r}: {problem}.")
            skipped = dict.fromkeys([*self.tagger.notes.get(SKIPPED, []), str(entries[0].annotation)])
            self.tagger.notes[SKIPPED] = list(skipped)[-MAX_SKIPPED:]
            self.limit, self.gives_up_first = BATCH_SENTENCES, False
        self.tagger.notes.setdefault(POSITIONS, {})[store.id] = entries[-1].position
        if self._file_stamp() == stamp:  # or else a model was moved into place meanwhile, and that one stays
            self.tagger.save(self.model)
            self._announce(self._file_stamp())

    def _learn(self, store: Store, entries: list[Entry]) -> str | None:
        """Return what went wrong, if anything did."""
        scheme = "plain" if self.tagger.labels.scheme == "plain" else "IOB2"
        batch = Corpus((Sentence(entry.tokens, entry.labels) for entry in entries if entry.labels), scheme)
        try:
            if batch and score_and_learn(self.tagger, batch, store.path.name, [])["drift"]:
                log("Drift: the latest annotations were tagged clearly worse than those before them.")
            kept = {identity(tokens) for tokens in batch.tokens}
            self.tagger.forget([entry.tokens for entry in entries if identity(entry.tokens) not in kept])
        except StreamtagError:
            return "its labels or columns do not fit the model"
        except Exception as error:
            return f"learning it raised {type(error).__name__}"
        return None

    def _announce(self, stamp: tuple[int, ...]) -> None:
        tagger, position = self.tagger, position_of(self.tagger, self.store)
        if self.store:
            self.store.purge(position)
        name = f"{tagger.name}-{tagger.n_updates}-{zlib.crc32(repr(stamp).encode()):08x}"
        self.publish(Version(name, position, tagger.notes.get(SKIPPED, []), can_learn(tagger)), tagger)
        self.stamp = stamp

    def _file_stamp(self) -> tuple[int, ...]:
        status = self.model.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns


def main(model: str, store: str, crashes: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server
    threading.Thread(target=_end_with_server, daemon=True).start()
    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must stay out of the channel

    def publish(version: Version, tagger: Tagger) -> None:
        state = tagger.state(for_tagging=True)
        state["history"] = []  # long, and of no use for tagging
        pickle.dump((tuple(version), type(tagger), state), channel, protocol=5)
        channel.flush()

    if store:
        load(model).warm_up()
    _run(Worker(Path(model), Store(store) if store else None, publish, int(crashes)))


def _run(worker: Worker) -> None:
    last_problem = ""
    while True:
        start = time.perf_counter()
        try:
            has_learnt, last_problem = worker.step(), ""
        except (StreamtagError, OSError) as error:  # a full disk, say, or a model that is being copied in
            if str(error) != last_problem:
                log(f"Learning waits, and the last good model goes on tagging: {error}")
            last_problem = str(error)
            time.sleep(LONGEST_REST)
        else:
            # The rest leaves the processor to tagging and the lock to others, and gathers the next batch.
            rest = min(time.perf_counter() - start, LONGEST_REST) if has_learnt else 0
            time.sleep(POLL_SECONDS + rest)


def _end_with_server() -> None:
    """Standard input closes however the server ends. Any moment is a safe one to stop."""
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
