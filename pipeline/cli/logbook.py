"""What `learn` writes in a model's notes: which files it has had, and how each was tagged beforehand."""

import hashlib
import unicodedata
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from pipeline.cli.models import score_on
from pipeline.corpus import Corpus

if TYPE_CHECKING:
    from pipeline.learners import Tagger

MAX_ENTRIES = 1_000


def fingerprint(corpus: Corpus) -> str:
    """Hash tokens and labels, whatever the file's name, format, encoding, scheme or order of sentences."""
    lines = [
        unicodedata.normalize("NFC", "\t".join([*tokens, *(label or "" for label in labels)]))
        for tokens, labels in zip(corpus.tokens, corpus.labels, strict=True)
    ]
    return hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()[:32]


@dataclass
class Logbook:
    """Every field is JSON."""

    learnt: dict[str, int] = field(default_factory=dict)  # a file's fingerprint, and the update that learnt it
    entries: list[dict[str, Any]] = field(default_factory=list)  # the latest updates
    running: list[int] = field(default_factory=lambda: [0, 0, 0])  # the Tally of all that was scored
    recent_errors: list[list[float]] = field(default_factory=list)  # the drift detector's window

    @classmethod
    def of(cls, tagger: "Tagger") -> "Logbook":
        """Return a tagger's logbook, whose changes are saved with it."""
        book = cls(**tagger.notes.get("logbook", {}))
        tagger.notes["logbook"] = vars(book)
        return book

    @property
    def running_score(self) -> float | None:
        from pipeline.scoring import Tally

        return Tally(*self.running).f1 if any(self.running) else None

    def examine(self, tagger: "Tagger", batch: Corpus) -> dict[str, Any]:
        """Score a batch that is about to be learnt, leaving out the sentences that have been already."""
        from pipeline.scoring.drift import DriftDetector

        entry: dict[str, Any] = {"scored_sentences": 0, "score": None, "drift": None}
        if tagger.labels:
            known = tagger.has_learnt(batch.tokens)
            fresh = Corpus((s for s, is_known in zip(batch, known, strict=True) if not is_known), batch.scheme)
            scores, detector = score_on(tagger, fresh), DriftDetector(self.recent_errors)
            drift = detector.update(scores.errors, scores.tokens)
            self.recent_errors = detector.window
            self.running = [a + b for a, b in zip(self.running, scores.total, strict=True)]
            score = scores.headline if any(scores.total) else None
            entry = {"scored_sentences": len(fresh), "score": score, "drift": drift and drift._asdict()}
        return entry | {"running_score": self.running_score}

    def record(self, entry: dict[str, Any], fingerprints: list[str]) -> None:
        self.learnt |= dict.fromkeys(fingerprints, entry["update"])
        time = datetime.now(UTC).isoformat(timespec="seconds")
        self.entries = [*self.entries, entry | {"time": time}][-MAX_ENTRIES:]
