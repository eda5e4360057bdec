"""Learning a batch on the record: which files a model has had, and how it tagged each one beforehand."""

import hashlib
import time
import unicodedata
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, ValidationError

from pipeline.corpus import Corpus
from pipeline.errors import StreamtagError
from pipeline.labelling.evaluation import score_on
from pipeline.learners import Tagger
from pipeline.scoring import Tally
from pipeline.scoring.drift import DriftDetector

MAX_ENTRIES = 1_000
_KEY = "logbook"  # in a tagger's notes

Entry = dict[str, Any]


class History(BaseModel):
    learnt: dict[str, int] = {}  # a file's fingerprint, and the update that learnt it
    entries: list[Entry] = []  # the latest updates
    running: Tally = Tally()  # of all that was scored
    recent_errors: list[list[float]] = []  # the drift detector's window

    @classmethod
    def of(cls, tagger: Tagger) -> "History":
        try:
            return cls.model_validate(tagger.notes.get(_KEY, {}))
        except ValidationError:
            raise StreamtagError("the model is damaged: its history cannot be read") from None

    @property
    def running_score(self) -> float | None:
        return self.running.f1 if any(self.running) else None

    def score_unlearnt(self, tagger: Tagger, batch: Corpus) -> Entry:
        """Add a batch to the running score and the drift test, but for the sentences learnt already."""
        if not tagger.labels:
            return {"scored_sentences": 0, "score": None, "drift": None}
        learnt = tagger.has_learnt(batch.tokens)
        fresh = Corpus((sentence for sentence, is_old in zip(batch, learnt, strict=True) if not is_old), batch.scheme)
        scores = score_on(tagger, fresh)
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


def score_and_learn(
    tagger: Tagger, batch: Corpus, name: str, fingerprints: list[str], dev: Corpus | None = None
) -> Entry:
    """Return the entry that this adds to the tagger's history."""
    history = History.of(tagger)
    scored = history.score_unlearnt(tagger, batch)
    start = time.perf_counter()
    tagger.learn_many(batch.tokens, batch.labels, dev=(dev.tokens, dev.labels) if dev else None)
    seconds = round(time.perf_counter() - start, 3)
    sizes = {key: value for key, value in tagger.history[-1].items() if key not in ("rehearsed", "losses", "rates")}
    entry = {"file": name, **sizes, **scored, "running_score": history.running_score, "seconds": seconds}
    history.learnt |= dict.fromkeys(fingerprints, tagger.n_updates)
    now = datetime.now(UTC).isoformat(timespec="seconds")
    history.entries = [*history.entries, entry | {"time": now}][-MAX_ENTRIES:]
    tagger.notes[_KEY] = history.model_dump(mode="json")
    return entry
