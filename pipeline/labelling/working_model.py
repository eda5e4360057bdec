"""A model file that keeps learning from files of labels."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from pipeline.corpus import Corpus, read_corpora
from pipeline.corpus.reader import notify_repairs
from pipeline.corpus.source import Paths, list_files
from pipeline.errors import StreamtagError, error_at, notify, require
from pipeline.files import AnyPath, resolved
from pipeline.labelling.evaluation import check_fit, check_tag_set, score_on, warn_if_learnt
from pipeline.labelling.history import Entry, History, fingerprint, score_and_learn
from pipeline.labelling.store import POSITIONS, positions_in
from pipeline.learners import Tagger, load, make_tagger
from pipeline.learners.storage import locked


class WorkingModel:
    """`learner` and `options` are for creating the model. Repeating its own is harmless, and changing them an error."""

    def __init__(self, path: AnyPath, learner: str | None = None, /, **options: Any) -> None:
        self.path, self.learner, self.options = Path(path), learner, options

    def learn(
        self, files: Paths, *, dev: AnyPath | None = None, again: bool = False, merge_tags: bool = False, **reading: Any
    ) -> dict[str, Any]:
        """Score each file and learn it as one batch, then save. Return what `streamtag learn --json` prints."""
        paths = list_files(files, apart={resolved(path) for path in (self.path, dev) if path})
        positions = positions_in(paths)  # taken first, since a server may go on adding to its store
        batches = read_corpora([*paths, dev] if dev else paths, **reading)
        held_out = batches.pop() if dev else None
        notify_repairs(Corpus(repairs=sum((batch.repairs for batch in batches), Counter[str]())))
        with locked(self.path):
            tagger = self._open()
            before = _dev_score(tagger, held_out)
            wanted, skipped = _choose(tagger, batches, again)
            require(wanted or tagger.labels, f"{paths[0]}: every label is unknown, so there is nothing to learn")
            groups = [[batch] for batch in wanted] if tagger.online or not wanted else [wanted]
            updates = [_update(tagger, group, held_out, merge_tags) for group in groups]
            after = _dev_score(tagger, held_out) if updates else before
            if updates:
                tagger.notes[POSITIONS] = tagger.notes.get(POSITIONS, {}) | positions
                tagger.save(self.path)
        if held_out:
            warn_if_learnt(tagger, held_out)
        return {
            "learner": tagger.name,
            "metric": "f1" if tagger.labels.has_spans else "accuracy",
            "updates": updates,
            "skipped": skipped,
            "sentences_seen": tagger.sentences_seen,
            "running_score": History.of(tagger).running_score,
            "dev": {"before": before, "after": after} if held_out else None,
        }

    def _open(self) -> Tagger:
        if not self.path.exists():
            return make_tagger(self.learner or "crf", **self.options)
        tagger, advice = load(self.path), "leave that out, or name a new model"
        require(not tagger.exported, f"{self.path} was exported for tagging only: continue the working model instead")
        is_same = self.learner in (None, tagger.name)
        require(is_same, f"{self.path} is a {tagger.name} model, not {self.learner}: {advice}")
        asked = make_tagger(tagger.name, **self.options) if self.options else tagger
        for name in self.options:
            has, wants = (json.dumps(side.options[name], default=str, ensure_ascii=False) for side in (tagger, asked))
            require(has == wants, f"{self.path} was created with {name}={has:.60}, which cannot change: {advice}")
        return tagger


def _choose(tagger: Tagger, batches: list[Corpus], again: bool) -> tuple[list[tuple[str, Corpus]], list[str]]:
    """Return the batches to learn, each after its fingerprint, and the names of the others."""
    wanted, skipped = [], []
    known = set(History.of(tagger).learnt)
    for batch in batches:
        key, name = fingerprint(batch), batch[0].source
        if not any(map(any, batch.labels)):
            notify(f"Skipped {name}: every label is unknown.")
            skipped.append(name)
        elif key in known and not again:
            notify(f"Skipped {name}: its content was already learnt. --again learns it once more.")
            skipped.append(name)
        else:
            known.add(key)
            wanted.append((key, batch))
    return wanted, skipped


def _update(tagger: Tagger, group: list[tuple[str, Corpus]], dev: Corpus | None, merge_tags: bool) -> Entry:
    keys, corpora = zip(*group, strict=True)
    batch = Corpus((sentence for corpus in corpora for sentence in corpus), corpora[0].scheme)
    name = ", ".join(corpus[0].source for corpus in corpora)
    check_fit(tagger, batch)
    if not merge_tags:
        check_tag_set(tagger, batch)
    notify(f"Learning {name} ({len(batch):,} sentences)")
    try:
        return score_and_learn(tagger, batch, name, list(keys), dev)
    except StreamtagError as error:
        raise error_at(name, None, str(error)) from None


def _dev_score(tagger: Tagger, dev: Corpus | None) -> float | None:
    if dev is None:
        return None
    check_fit(tagger, dev)
    return score_on(tagger, dev).headline if tagger.labels else None
