"""Learning a batch on the record: which files a model has had, and how it tagged each one beforehand."""

import hashlib
import json
import time
import unicodedata
from collections.abc import Collection
from typing import Any

from pydantic import BaseModel, InstanceOf, ValidationError
from pydantic_core import to_jsonable_python

from pipeline.corpus import Corpus
from pipeline.errors import StreamtagError
from pipeline.labelling.changes import Batch
from pipeline.labelling.evaluation import score_on
from pipeline.labelling.regions import labelled_runs
from pipeline.learners import Tagger
from pipeline.scoring import Tally
from pipeline.scoring.drift import DriftDetector
from pipeline.training import TrainingBatch
from pipeline.transaction import commit

MAX_ENTRIES = 1_000
_KEY = "logbook"  # in a tagger's notes

Entry = dict[str, Any]
_UNSCORED: Entry = {"scored_sentences": 0, "score": None, "drift": None}


class History(BaseModel):
    learnt: dict[str, int] = {}  # a file's fingerprint, and the update that learnt it
    entries: list[InstanceOf[Entry]] = []  # the latest updates. They are JSON, and are shared but never changed
    running: Tally = Tally()  # of all that was scored
    recent_errors: list[list[float]] = []  # the drift detector's window

    @classmethod
    def of(cls, tagger: Tagger) -> "History":
        try:
            return cls.model_validate(tagger.notes.get(_KEY, {}))
        except ValidationError:
            raise StreamtagError("the model is damaged: its history cannot be read") from None

    def keep_in(self, tagger: Tagger) -> None:
        tagger.notes[_KEY] = self.model_dump(mode="json", exclude={"entries"}) | {"entries": self.entries}

    def without(self, fingerprint: str | None) -> "History":
        return self.model_copy(update={"learnt": {key: n for key, n in self.learnt.items() if key != fingerprint}})

    @property
    def running_score(self) -> float | None:
        return self.running.f1 if any(self.running) else None

    def score_unlearnt(self, tagger: Tagger, batch: Corpus, marks: Collection[str] | None) -> Entry:
        """Add a batch to the running score and the drift test, but for the sentences learnt already."""
        learnt = tagger.has_learnt(batch.tokens)
        fresh = Corpus((sentence for sentence, is_old in zip(batch, learnt, strict=True) if not is_old), batch.scheme)
        scores = score_on(tagger, fresh, types=marks)
        self.running = Tally(*(a + b for a, b in zip(self.running, scores.total, strict=True)))
        detector = DriftDetector(self.recent_errors)
        drift = detector.update(scores.errors, scores.tokens)
        self.recent_errors = detector.window
        return {
            "scored_sentences": len(fresh),
            "score": scores.headline if any(scores.total) else None,
            "drift": drift._asdict() if drift else None,
        }


def fingerprint(corpus: Corpus) -> str:
    """Hash tokens and labels, whatever the file's name, format, encoding, scheme or order of sentences.

    Saved models hold these, so they cannot change.
    """
    lines = [
        unicodedata.normalize("NFC", "\t".join([*tokens, *(label or "" for label in labels)]))
        for tokens, labels in zip(corpus.tokens, corpus.labels, strict=True)
    ]
    return hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()[:32]


def fingerprint_of_text(corpus: Corpus) -> str:
    """Hash characters and labels, which stay the same when a model comes to cut the text differently."""
    return hashlib.sha256(json.dumps(labelled_runs(corpus)).encode()).hexdigest()[:32]


def score_and_learn(tagger: Tagger, corpus: Corpus, batch: Batch, dev: Corpus | None = None) -> Entry:
    """Return the entry that this adds to the tagger's history, which is empty if there was nothing to learn."""
    history = History.of(tagger)
    is_scored = batch.is_scored and batch.labelled_by == "person" and tagger.labels
    scored = history.score_unlearnt(tagger, corpus, batch.marks) if is_scored else _UNSCORED
    documents = [sentence.document for sentence in corpus]
    spacings = [sentence.spacing() for sentence in corpus]
    labelled = TrainingBatch(corpus.tokens, corpus.labels, documents, batch.marks, batch.labelled_by, spacings)
    start = time.perf_counter()
    record = tagger.update(labelled, dev=TrainingBatch(dev.tokens, dev.labels) if dev else None)
    seconds = round(time.perf_counter() - start, 3)
    if record is None:
        return {}
    if batch.labelled_by == "model" and any(spacings):  # they show how a teacher cuts text, in the place of its gold
        examples = labelled.select(i for i, spacing in enumerate(spacings) if spacing)
        commit(tagger.splitter.stage(examples, has_spans=tagger.labels.has_spans))
    sizes = {key: value for key, value in record.items() if key not in ("rehearsed", "losses", "rates")}
    origin = {"file": batch.name} | ({"labelled_by": "model"} if batch.labelled_by == "model" else {})
    entry = {**origin, **sizes, **scored, "running_score": history.running_score, "seconds": seconds}
    if batch.fingerprint:
        history.learnt[batch.fingerprint] = record["update"]
    history.entries = [*history.entries, to_jsonable_python(entry | {"time": batch.time})][-MAX_ENTRIES:]
    history.keep_in(tagger)
    return entry
