"""Learning files in a session: skipping those learnt before, taking in corrections, and stopping harm."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain

from pipeline.corpus import Corpus
from pipeline.corpus.database import RECOVERED
from pipeline.errors import StreamtagError, error_at, notify
from pipeline.labelling import gate
from pipeline.labelling.changes import Batch
from pipeline.labelling.erased_texts import found_in
from pipeline.labelling.evaluation import check_fit, check_tag_set, score_on
from pipeline.labelling.history import Entry, History, score_and_learn
from pipeline.labelling.incoming import renamed
from pipeline.labelling.session import Session
from pipeline.labelling.store import Row, key_of, text_key_of
from pipeline.labelling.teacher_labels import forget_repeated_labels
from pipeline.labelling.versions import Correction, apply_correction, find_correction
from pipeline.scoring import Scores


@dataclass
class Learning:
    """One run of `learn`, with its options."""

    session: Session
    dev: Corpus | None
    marks: list[str] | None
    again: bool
    merge_tags: bool
    force: bool

    def skip(self, corpus: Corpus, batch: Batch, *, is_from_folder: bool) -> bool:
        """Skip a file if it is not to be learnt, saying why. Return whether it was skipped."""
        changes = self.session.changes
        same = [other for other in changes.batches.values() if other.fingerprint == batch.fingerprint]
        if not any(map(any, corpus.labels)):
            notify(f"Skipped {batch.name}: every label is unknown.")
        elif is_from_folder and not self.again and batch.fingerprint in changes.decisions.unlearnt_files:
            notify(f"Skipped {batch.name}: it was unlearnt. Name it, or give --again, to learn it once more.")
        elif self.again or not self._is_learnt(corpus, batch, same):
            return False
        else:
            notify(f"Skipped {batch.name}: its content was already learnt. --again learns it once more.")
            if self.session.store_path and not same:
                self._record_learnt(corpus, batch)
        return True

    def learn(self, corpus: Corpus, batch: Batch) -> Entry:
        """Return the update's entry in the history, which is empty if the file held nothing new."""
        batch.marks = self.marks
        corpus = self._as_decided(corpus, batch)
        if corpus:
            check_fit(self.session.tagger, corpus)
        if corpus and not self.merge_tags:
            check_tag_set(self.session.tagger, corpus)
        dev_types = self._dev_types()
        dev_before = self._dev_scores(dev_types)
        correction = find_correction(self.session.changes, corpus, batch, self.session.has_learnt)
        is_all_left_out = not corpus
        corpus = _without(corpus, correction.outdated)
        new = self._take_in(correction, corpus, batch)
        if correction.relabelled or correction.removed:
            counts = f"{len(correction.relabelled):,} sentence(s) relabelled, {len(correction.removed):,} taken out"
            notify(f"{batch.name} is a correction, with {counts}.")
        if not new:
            reason = "were left out" if is_all_left_out else "were already learnt, with these labels"
            notify(f"Skipped {batch.name}: all its sentences {reason}.")
            return {}
        tagger = self.session.tagger
        sample = gate.unlearnt_sample(tagger, corpus)
        uncorrected = gate.lack_of_corrections(tagger, corpus, sample, self.session.suggested)
        self._stop_for(uncorrected, batch)
        batch.is_scored = uncorrected is None
        contradiction = None if self.force else gate.contradiction(tagger, sample, self.marks)
        examples = gate.disagreements(tagger, sample) if dev_before and not self.force else []
        if dev_before is None:
            self._stop_for(contradiction, batch)

        notify(f"Learning {batch.name} ({len(new):,} sentences)")
        if batch.marks is None and corpus.scheme != "plain":
            batch.marks = sorted({*tagger.labels.types, *corpus.types})
        entry = self._update(new, batch)
        if dev_before and (dev_after := self._dev_scores(dev_types)):
            if not gate.is_clearly_higher(dev_after, dev_before):  # or else dev follows the same new guidelines
                self._stop_for(contradiction, batch)
            if fall := gate.fall_on_dev(dev_before, dev_after):
                self._stop_for(fall._replace(examples=examples), batch)
        self._record(corpus, batch)
        return entry | {"withdrawn": len(correction.removed)}

    def learn_together(self, files: list[tuple[Corpus, Batch]]) -> Entry:
        """A learner that cannot continue takes all its files as one update. The store still tells them apart."""
        tagger = self.session.tagger
        batches = [batch.model_copy(update={"marks": self.marks}) for _, batch in files]
        corpora = [self._as_decided(corpus, batch) for corpus, batch in files]
        together = Batch(name=", ".join(batch.name for batch in batches), marks=self.marks)
        whole = Corpus(chain.from_iterable(corpora), corpora[0].scheme)
        check_fit(tagger, whole)
        notify(f"Learning {together.name} ({len(whole):,} sentences)")
        entry = self._update(whole, together)
        history = History.of(tagger)
        for corpus, batch in zip(corpora, batches, strict=True):
            history.learnt[str(batch.fingerprint)] = tagger.n_updates
            self._record(corpus, batch)
        history.keep_in(tagger)
        return entry | {"withdrawn": 0}

    def _update(self, corpus: Corpus, batch: Batch) -> Entry:
        try:
            return score_and_learn(self.session.tagger, corpus, batch, self.dev)
        except StreamtagError as error:
            raise error_at(batch.name, None, str(error)) from None

    def _record(self, corpus: Corpus, batch: Batch) -> None:
        if self.session.store_path:
            self.session.changes.add(batch, _rows_of(corpus))

    def _is_learnt(self, corpus: Corpus, batch: Batch, same: list[Batch]) -> bool:
        """`same` are the stored batches of this content."""
        is_changed_back = same and all(other.next_version and other.path == batch.path for other in same)
        has_new_marks = any(other.path == batch.path and self._changes_marks(other, corpus) for other in same[-1:])
        return batch.fingerprint in History.of(self.session.tagger).learnt and not (is_changed_back or has_new_marks)

    def _changes_marks(self, earlier: Batch, corpus: Corpus) -> bool:
        if self.marks is None or self.marks == earlier.marks:
            return False
        return set(corpus.types) <= set(self.marks)

    def _as_decided(self, corpus: Corpus, batch: Batch) -> Corpus:
        """Leave out test sentences and those that `unlearn` erased, and rename labels as `relabel` did."""
        store, decisions = self.session.changes.store, self.session.changes.decisions
        if held_out := store and store.held_out():
            kept = _without_texts(corpus, held_out)
            if n_left_out := len(corpus) - len(kept):
                notify(f"{batch.name}: left out {n_left_out:,} sentence(s) of the labelling page's test documents.")
            corpus = kept
        if self.again:
            decisions.erased_texts -= found_in(corpus.tokens, decisions.erased_texts)
        erased = decisions.erased_sentences
        if erased and self.again:
            erased -= set(map(text_key_of, corpus.tokens))
        elif erased:
            kept = _without_texts(corpus, erased)
            if len(kept) < len(corpus):
                notify(f"{batch.name}: left out {len(corpus) - len(kept):,} erased sentence(s). --again learns them.")
                corpus = kept
        return renamed(corpus, decisions, batch.name)

    def _take_in(self, correction: Correction, corpus: Corpus, batch: Batch) -> Corpus:
        """Withdraw what a file corrects, and return its sentences that are to be learnt."""
        session = self.session
        has_new_marks = correction.version and self._changes_marks(correction.version, corpus)
        if not (correction.relabelled or correction.removed or has_new_marks):
            new = corpus if self.again else _without(corpus, {row.key for row in correction.replaced})
            if not any(map(any, new.labels)):
                return Corpus()
            apply_correction(session.changes, correction, batch)
            return new
        if correction.removes_most:
            problem = f"it lacks most of the sentences that it had, so {len(correction.removed):,} would be taken out"
            self._stop_for(gate.Objection(problem, advice="To keep those, give this file another name"), batch)
        self._stop_for(gate.loss_of_type(correction.relabelled, corpus), batch)
        apply_correction(session.changes, correction, batch)
        corrected = [*correction.relabelled, *correction.removed]
        forget_repeated_labels(session.changes, corrected, corpus, are_spans=session.tagger.labels.has_spans)
        session.withdraw(row.tokens for row in correction.removed)
        if not session.rebuild():
            notify(cannot_rebuild(session, "the old labels stay in its weights until others outweigh them"))
        if not corpus:  # it only takes sentences out
            self._record(corpus, batch)
        return corpus

    def _record_learnt(self, corpus: Corpus, batch: Batch) -> None:
        """Put on record a file that the model learnt before it had this store."""
        changes = self.session.changes
        stored = list(filter(changes.is_by_person, changes.rows_with(corpus.tokens)))
        known = {row.key for row in stored}
        learnt = zip(corpus, self.session.tagger.has_learnt(corpus.tokens), strict=True)
        missing = Corpus(each for each, is_learnt in learnt if is_learnt and key_of(each.tokens) not in known)
        batch.predates_store = True
        changes.add(batch, _rows_of(missing))
        for row in stored:
            if row.batch and row.batch.startswith(RECOVERED):
                changes.edit(row, batch=batch.id)

    def _dev_types(self) -> list[str] | None:
        """A type that dev lacks is one that it does not mark."""
        return self.dev.types if self.dev and self.dev.scheme != "plain" else None

    def _dev_scores(self, types: list[str] | None) -> Scores | None:
        tagger = self.session.tagger
        return score_on(tagger, self.dev, types=types) if self.dev and tagger.labels else None

    def _stop_for(self, objection: gate.Objection | None, batch: Batch) -> None:
        if objection and not self.force:
            raise objection.error(batch.name)


def cannot_rebuild(session: Session, consequence: str) -> str:
    problem = f"{session.path} has learnt {session.count_unrecorded():,} sentence(s) that its store lacks"
    return f"{problem}, so {consequence}. Give `learn` the files that it had, and it will record them"


def _without(corpus: Corpus, keys: Collection[int]) -> Corpus:
    if not keys:
        return corpus
    return Corpus((sentence for sentence in corpus if key_of(sentence.tokens) not in keys), corpus.scheme)


def _without_texts(corpus: Corpus, text_keys: Collection[int]) -> Corpus:
    return Corpus((sentence for sentence in corpus if text_key_of(sentence.tokens) not in text_keys), corpus.scheme)


def _rows_of(corpus: Corpus) -> list[Row]:
    return [Row.of(sentence) for sentence in corpus if any(sentence.labels or ())]
