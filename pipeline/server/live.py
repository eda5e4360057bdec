"""The model that a server tags with, replaced whole each time its worker has a new version."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple, Self

from pipeline.corpus import Sentence
from pipeline.corpus.sentence import checked_sentences
from pipeline.corpus.text import for_learning
from pipeline.errors import StreamtagError, require
from pipeline.labelling.regions import labelled_runs
from pipeline.labelling.store import Annotation, Store, store_of
from pipeline.learners import Tagger, load
from pipeline.server import worker
from pipeline.server.worker import Version, log

RESTART_SECONDS = 0.5


class ReadOnlyError(StreamtagError):
    """This server does not learn."""


class Served(NamedTuple):
    """Never changed, so a request that takes it once sees a single version throughout."""

    version: Version
    tagger: Tagger

    @property
    def is_plain(self) -> bool:
        return self.tagger.labels.scheme == "plain"

    def check(self, sentences: Sequence[Sentence]) -> None:
        """Refuse, while the sender is still there to be told, what the model could not learn."""
        checked_sentences([sentence.tokens for sentence in sentences], self.tagger.columns)
        self.tagger.labels.extended([sentence.labels or () for sentence in sentences])


class LiveModel:
    """A context manager. If `read_only`, or with a model that cannot continue, it only follows the file."""

    served: Served

    def __init__(
        self, model: Path, store: Path | None = None, *, read_only: bool = False, least_rest: float = 0
    ) -> None:
        """`store` is by default the one that the model was last saved with.

        `least_rest` is the seconds that pass between one saved version and the next.
        """
        tagger = load(model)
        tagger.warm_up()
        self.model, self.least_rest = model, least_rest
        learns = worker.can_learn(tagger) and not read_only
        self.store = Store(store or store_of(model, tagger.notes), create=True) if learns else None
        if self.store:
            self.store.resume_after(worker.position_of(tagger, self.store))
        self._closing = threading.Event()
        self._writing = threading.Lock()  # SQLite's own waiting is by sleeping, and is not fair

    def __enter__(self) -> Self:
        self._process = self._start_worker(crashes=0)
        require(self._receive(self._process.stdout), "the process that learns could not start")
        self._supervisor = threading.Thread(target=self._supervise, daemon=True)
        self._supervisor.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        while self._supervisor.is_alive():
            self._process.kill()
            self._supervisor.join(0.1)

    def writable_store(self) -> Store:
        if not (self.store and self.served.version.can_learn):
            raise ReadOnlyError("this server only tags: it has --read-only, or a model that cannot continue")
        return self.store

    def count_pending(self, version: Version) -> int:
        """A rebuild that is still to come counts as one sentence."""
        if not self.store or version.settled_at == self.store.last_position():
            return 0
        return max(self.store.count_pending(version.position), 1)

    def put(self, annotations: Sequence[Annotation]) -> int:
        with self._writing:
            store = self.writable_store()
            return store.put([_as_stored(annotation) for annotation in annotations if not _is_recut(annotation, store)])

    def _start_worker(self, crashes: int) -> subprocess.Popen[bytes]:
        arguments = [str(self.model), str(self.store.path) if self.store else "", str(crashes), str(self.least_rest)]
        # -P and our own path: the working folder may well hold some other `pipeline`.
        environment = {"OMP_NUM_THREADS": "1", **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-P", "-m", worker.__name__, *arguments]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)

    def _receive(self, channel: IO[bytes] | None) -> bool:
        """Take the next version from our own child process. Return False once that has ended."""
        with suppress(EOFError, pickle.UnpicklingError):
            if channel:
                version, kind, state = pickle.load(channel)
                self.served = Served(Version(*version), kind.from_state(state))
                return True
        return False

    def _supervise(self) -> None:
        crashes, last_position, has_started = 0, -1, True
        while True:
            with self._process as process:
                while self._receive(process.stdout):
                    has_started = True
            if self._closing.wait(RESTART_SECONDS):
                return
            log(f"The process that learns ended with status {process.returncode}; starting another.")
            position = self.served.version.position
            crashes = crashes + has_started if position == last_position else 1
            self._process, last_position, has_started = self._start_worker(crashes), position, False


def _as_stored(annotation: Annotation) -> Annotation:
    return annotation._replace(sentences=list(map(for_learning, annotation.sentences)))


def _is_recut(annotation: Annotation, store: Store) -> bool:
    """Whether the store has this very annotation of a text, which an earlier version may have cut differently."""
    sentences = [sentence for sentence in annotation.sentences if any(sentence.labels or ())]
    if not (sentences and sentences[0].is_cut_from_text):
        return False
    stored = [Sentence(row.tokens, row.labels) for row in store.rows("annotation = ?", annotation.id)]
    return bool(stored) and labelled_runs(stored) == labelled_runs(sentences)
