"""One run of `distil`, from its files to the scores on dev."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.corpus import Corpus, stream_corpus
from pipeline.corpus.sentence import Tokens, columns_of
from pipeline.errors import notify, require
from pipeline.files import require_replaceable
from pipeline.labelling.changes import Changes
from pipeline.labelling.decisions import Decisions
from pipeline.labelling.distilling.checkpoint import Checkpoint
from pipeline.labelling.distilling.student import take_in
from pipeline.labelling.distilling.teacher import Report, Teacher
from pipeline.labelling.erased_texts import lacking
from pipeline.labelling.evaluation import check_columns, check_fit, score_on
from pipeline.labelling.incoming import read_for, renamed
from pipeline.labelling.rebuild import TEACHER_NOTE, rebuilt
from pipeline.labelling.session import Session
from pipeline.labelling.store import Row, Store, path_from, store_of, text_key_of
from pipeline.labelling.teacher_labels import teacher_rows
from pipeline.learners import Tagger
from pipeline.learners.distillation import choose_raw, new_student
from pipeline.learners.distillation.teaching import NO_RAW_SENTENCES
from pipeline.model import LabelSet

N_SPACINGS = 1_000  # the raw sentences that show a student with no gold how its teacher cuts text


class RawSentence(Tokens):
    file: str
    spacing: str | None


@dataclass
class Distilling:
    teacher: Teacher
    student: Path
    reading: dict[str, Any]
    dev: Corpus | None = None
    n_chosen: int = 0
    decisions: Decisions = field(default_factory=Decisions)  # the student's, as they were before the long work

    @property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.student, self.teacher.digest)

    def check_student(self, existing: Tagger | None, options: dict[str, Any]) -> Tagger:
        """Refuse, before any long work, what could not become this teacher's student. Return an untrained one."""
        teacher = self.teacher
        require_replaceable(self.student, [teacher.path], is_model=True)
        if existing:
            problem = f"{self.student} is a model that `distil` did not write, so it is not replaced"
            require(TEACHER_NOTE in existing.notes, f"{problem}; give another name")
            existing.labels.require_task(teacher.tagger.labels.names, are_spans=teacher.tagger.labels.has_spans)
            if (store := store_of(self.student, existing.notes)).exists():
                self.decisions = Changes(Store(store)).decisions
        student = existing.clone(options) if existing else new_student(teacher.tagger, **options)
        require(student.columns <= teacher.tagger.columns, "a student cannot use more columns than its teacher")
        if not teacher.gold:
            problem = f"{teacher.path} holds no gold sentences, so the student has only its labels of the raw text"
            notify(f"note: {problem}. Give `learn` the teacher's files afterwards")
        elif teacher.n_unrecorded:
            problem = f"{teacher.path} has learnt {teacher.n_unrecorded:,} sentence(s) that it no longer holds"
            notify(f"note: {problem}. Give `learn` the teacher's files afterwards, and the student gets those too")
        return student

    def finish(self, is_complete: bool) -> None:
        if is_complete:
            self.checkpoint.delete()
        else:
            notify("note: the time ran out before all were labelled. The same command goes on from here")

    def read_dev(self, path: str) -> None:
        """`format` is taken to be the raw text's, which a labelled file is unlikely to share."""
        tagger = self.teacher.tagger
        [corpus] = read_for(tagger, self.teacher.decisions, [path], self.reading | {"format": "auto"})
        self.dev = renamed(corpus, self.teacher.decisions, path)
        check_fit(tagger, self.dev)
        if learnt := sum(tagger.has_learnt(corpus.tokens)):
            notify(f"note: the teacher has learnt {learnt:,} of the {len(corpus):,} sentences of {path}")

    def label_raw(self, paths: Sequence[str], tokens: int, minutes: float | None, report: Report | None) -> list[Row]:
        """Choose sentences of these files, and return those that the teacher labels within the budget."""
        teacher = self.teacher
        notify(f"Reading {', '.join(paths[:3])}{', ...' if paths[3:] else ''}")
        gold = [row.tokens for row in teacher.gold]
        raw = lacking(self._read_raw(paths), teacher.decisions.erased_texts | self.decisions.erased_texts)
        chosen = choose_raw(raw, gold, self.dev.tokens if self.dev else [], tokens)
        require(chosen, NO_RAW_SENTENCES)
        self.n_chosen = len(chosen)
        notify(f"Labelling {len(chosen):,} sentences ({sum(map(len, chosen)):,} tokens) with {teacher.path}")
        labelled = zip(chosen, teacher.label(chosen, self.checkpoint, minutes, report), strict=True)
        return [
            Row(sentence, list(labels), document=sentence.file, spacing=sentence.spacing if i < N_SPACINGS else None)
            for i, (sentence, labels) in enumerate(labelled)
            if labels is not None
        ]

    def teach(self, session: Session, rows: list[Row], options: dict[str, Any], named: Sequence[str]) -> dict[str, Any]:
        """Make the session's model afresh, and return what was done. `named` are the raw paths as they were given."""
        n_replaced = len(teacher_rows(session.changes))
        take_in(session, self.teacher, self._without_unlearnt(session, rows, named))
        if n_replaced:
            notify(f"These replace the {n_replaced:,} sentences that a teacher labelled before")
        if session.changes.decisions.erased_texts:
            notify("Any sentences that hold what `unlearn --containing` erased are left out")
        gold = list(filter(session.changes.is_by_person, session.learnt_rows()))
        raw = teacher_rows(session.changes)
        sizes = {"raw_sentences": len(raw), "raw_tokens": sum(len(row.tokens) for row in raw)}
        notify(f"Training {self.student} on those and {len(gold):,} gold sentences")
        about = {"model": str(self.teacher.path), "learner": self.teacher.tagger.name}
        session.tagger = self._untrained(session.tagger, options)
        session.tagger.notes[TEACHER_NOTE] = about | {"encoder": self.teacher.tagger.options.get("encoder")}
        session.mark_stale()  # so that the next command rebuilds it, if this one is killed once the store is saved
        session.rebuild()
        counts = sizes | {"gold_sentences": len(gold), "is_complete": len(rows) == self.n_chosen}
        return {"teacher": about} | counts | {"dev": self._dev_scores(session, gold)}

    def _without_unlearnt(self, session: Session, rows: list[Row], named: Sequence[str]) -> list[Row]:
        """As in `learn`, a file that was unlearnt is skipped in a folder."""
        unlearnt = session.changes.decisions.unlearnt_raw_files
        unlearnt -= {path_from(self.student, path) for path in named}
        for file in sorted(unlearnt & {row.document for row in rows}):
            notify(f"Skipped {file}: it was unlearnt. Name it to have it labelled once more.")
        return [row for row in rows if row.document not in unlearnt]

    def _read_raw(self, paths: Sequence[str]) -> Iterator[RawSentence]:
        tagger = self.teacher.tagger
        barred = self.teacher.held_out | self.teacher.decisions.erased_sentences | self.decisions.erased_sentences
        for path in paths:
            file = path_from(self.student, path)
            how = {"columns": tagger.columns, "known_tags": tagger.labels, "split": tagger.split_text}
            for sentence in stream_corpus(path, labelled=False, **how, **self.reading):
                if barred and text_key_of(sentence.tokens) in barred:
                    continue
                check_columns(tagger, [sentence])
                raw = RawSentence(sentence.tokens, columns_of(sentence.tokens))
                raw.file, raw.spacing = file, None if self.teacher.gold else sentence.spacing()
                yield raw

    def _untrained(self, old: Tagger, options: dict[str, Any]) -> Tagger:
        tagger = old.clone(options)
        tagger.notes = dict(old.notes)
        tagger.tagset = tagger.tagset.with_labels(LabelSet((), self.teacher.tagger.labels.scheme))
        return tagger

    def _dev_scores(self, session: Session, gold: list[Row]) -> dict[str, float | None] | None:
        """Both baselines learn the student's gold alone: `crf` with the default options, `untaught` with its own."""
        if self.dev is None:
            return None
        teacher_score = score_on(self.teacher.tagger, self.dev).headline
        dev = renamed(self.dev, session.changes.decisions, self.dev[0].source)

        def from_gold(untrained: Tagger) -> float | None:
            return score_on(rebuilt(untrained, gold, session.changes.batches), dev).headline if gold else None

        plain, alike = self._untrained(new_student(session.tagger), {}), self._untrained(session.tagger, {})
        student, crf = score_on(session.tagger, dev).headline, from_gold(plain)
        untaught = crf if alike.options == plain.options else from_gold(alike)
        if untaught is not None and student < untaught:
            notify("note: on dev, the student is better without its teacher's labels; `unlearn --teacher` drops them")
        return {"teacher": teacher_score, "student": student, "crf": crf, "untaught": untaught}
