"""A model file with its store: it learns files of labels, and can take them back."""

import glob
import os
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from pipeline.corpus import Corpus
from pipeline.corpus.reader import notify_repairs
from pipeline.corpus.source import Paths, as_list, list_files
from pipeline.errors import StreamtagError, error_at, notify, require
from pipeline.files import AnyPath, kind_of_file, resolved
from pipeline.labelling import unlearning
from pipeline.labelling.annotating import upkeep
from pipeline.labelling.distilling.run import Distilling
from pipeline.labelling.distilling.teacher import Report, Teacher
from pipeline.labelling.evaluation import check_fit, score_on, warn_if_learnt
from pipeline.labelling.history import History
from pipeline.labelling.incoming import batch_of, read_for, renamed
from pipeline.labelling.learning import Learning, cannot_rebuild
from pipeline.labelling.model_options import OR_NEW_MODEL, changed_options, warn_if_in_options, warn_if_vectors_miss
from pipeline.labelling.rebuild import TEACHER_NOTE
from pipeline.labelling.recovery import open_session
from pipeline.labelling.renaming import Renaming
from pipeline.labelling.session import Session
from pipeline.labelling.store import POSITIONS, Row, Store, positions_in, store_beside, store_of
from pipeline.labelling.teacher_labels import forget_repeated_labels, remove_teacher_labels
from pipeline.learners import Tagger, load, make_tagger
from pipeline.learners.distillation import RAW_TOKENS
from pipeline.learners.encoder_cache import erase_outputs
from pipeline.learners.storage import locked
from pipeline.vectors.text import list_raw_files

NO_STORE = "keeps_no_store"  # a key in a model's notes

Result = dict[str, Any]


class WorkingModel:
    """Each method does what the command of its name does, and returns what that prints with --json.

    `learner` and `options` are for creating the model. `store` is a path, or False to keep none from now on.
    """

    def __init__(
        self, path: AnyPath, learner: str | None = None, /, *, store: AnyPath | bool | None = None, **options: Any
    ) -> None:
        self.path, self.learner, self.options = Path(path), learner, options
        self.store_path = store_beside(path) if isinstance(store, bool | None) else Path(store)
        self._names_store = not isinstance(store, bool | None)
        self._wants_store = None if store is None else store is not False

    def load(self) -> Tagger:
        """Return the tagger as it is now saved."""
        return load(self.path)

    def learn(
        self,
        files: Paths = (),
        *,
        dev: AnyPath | None = None,
        marks: Collection[str] | None = None,
        again: bool = False,
        merge_tags: bool = False,
        force: bool = False,
        **reading: Any,
    ) -> Result:
        """Score each file and learn it as one batch, then save. After any error, nothing has changed."""
        require(not isinstance(marks, str), "marks must be a list of types, such as ['PER', 'LOC']")
        files = as_list(files)
        require(files or (self.options and self.path.exists()), "give some files to learn")
        with self._session(needs_store=False) as session:
            paths = list_files(files, apart=self._own_files(dev))
            positions = positions_in(paths)  # taken first, since a server may go on adding to its store
            groups = [*paths, dev] if dev else paths
            corpora = read_for(session.tagger, session.changes.decisions, groups, reading) if groups else []
            held_out = renamed(corpora.pop(), session.changes.decisions, str(dev)) if dev else None
            notify_repairs(Corpus(repairs=sum((corpus.repairs for corpus in corpora), Counter[str]())))
            has_new_options = self._apply_options(session)
            warn_if_vectors_miss(session.tagger, corpora)
            before = _dev_score(session.tagger, held_out)
            learning = Learning(session, held_out, None if marks is None else sorted(marks), again, merge_tags, force)
            named = {os.fspath(file) for file in files}
            updates, skipped = _learn_all(learning, corpora, [path not in named for path in paths])
            require(updates or session.tagger.labels, f"{''.join(paths[:1])}: there is nothing to learn")
            is_saved = bool(updates or has_new_options or session.is_changed or session.is_rebuilt)
            if is_saved:
                session.tagger.notes[POSITIONS] = session.tagger.notes.get(POSITIONS, {}) | positions
                session.save()
        tagger = session.tagger
        if held_out:
            warn_if_learnt(tagger, held_out)
        dev_scores = {"before": before, "after": _dev_score(tagger, held_out) if updates else before}
        changes = {"updates": updates, "skipped": skipped, "saved": is_saved}
        return _summary(tagger) | changes | {"dev": dev_scores if held_out else None}

    def unlearn(
        self,
        files: Paths = (),
        *,
        last: bool = False,
        containing: str | None = None,
        teacher: bool = False,
        dry_run: bool = False,
        **reading: Any,
    ) -> Result:
        """Withdraw files, the last update, sentences that hold a text or a teacher's labels, and rebuild the model."""
        paths = list_files(files)
        is_said = paths or last or teacher or containing is not None
        require(is_said, "say what to unlearn: files, --last, --containing or --teacher")
        require(isinstance(containing, str | None), "containing must be one text")
        with self._session(needs_store=True) as session:
            old_labels = list(session.tagger.labels)
            removed: dict[str, list[Row]] = {}
            if _is_retry(session, {"unlearn": paths, "last": last}):
                paths, last = [], False
            if last:
                name, removed[name] = unlearning.remove_last(session)
            for path in paths:
                removed[path] = removed.get(path, []) + unlearning.remove_file(session, path, reading)
            withdrawn = list(chain.from_iterable(removed.values()))
            if teacher:
                removed[unlearning.TEACHER_LABELS] = remove_teacher_labels(session.changes)
            if not dry_run:
                forget_repeated_labels(session.changes, withdrawn, are_spans=session.tagger.labels.has_spans)
            if containing is not None:
                removed["those that hold the text"] = unlearning.remove_containing(session, containing)
                warn_if_in_options(session.tagger, containing)
            rows = list(chain.from_iterable(removed.values()))
            is_saved = bool(rows or session.is_changed or session.needs_rebuild) and not dry_run
            if is_saved:
                session.withdraw(row.tokens for row in rows)
                if session.tagger.notes.get(TEACHER_NOTE, {}).get("encoder"):
                    erase_outputs([row.tokens for row in rows])
                unlearning.drop_unused_marks(session.changes)
                session.rebuild()
                session.save()
            if containing and not dry_run:
                unlearning.erase_from_copies(Store(self.store_path), containing)
        result = _summary(session.tagger) | {
            "withdrawn": [{"source": name, "sentences": len(_current(own))} for name, own in removed.items()],
            "removed_labels": [label for label in old_labels if label not in session.tagger.labels],
            "saved": is_saved,
        }
        if dry_run:
            result["sentences"] = [row.tokens for row in _current(rows)]
        return result

    def relabel(self, renames: Mapping[str, str]) -> Result:
        """Rename or merge types or tags, in the model and its store. A type that becomes "O" is dropped."""
        with self._session(needs_store=True) as session:
            renaming = Renaming(renames, are_spans=session.tagger.labels.has_spans)
            relabelled = [] if _is_retry(session, {"relabel": renaming.renames}) else _relabel(session, renaming)
            session.rebuild()
            session.save()
        return _summary(session.tagger) | {"relabelled": sum(map(session.changes.is_by_person, _current(relabelled)))}

    def distil(
        self,
        teacher: AnyPath,
        raw: Paths,
        *,
        dev: AnyPath | None = None,
        tokens: int = RAW_TOKENS,
        minutes: float | None = None,
        report: Report | None = None,
        **reading: Any,
    ) -> Result:
        """Make this model a student of `teacher`, which labels raw text within a budget of tokens and minutes.

        `report` is told the tokens labelled, those to label and the seconds left. A run that is killed resumes.
        """
        require(self.learner in (None, "crf"), f"a student is a crf, not {self.learner}")
        require(self._wants_store is not False, "a student needs its store, to keep the teacher's labels")
        require(isinstance(teacher, str | os.PathLike), "teacher must be a model's path; for a tagger, use `distil`")
        problem = f"{self.path} is not a model; name the teacher, then the student to write, then the raw text"
        require(kind_of_file(self.path) in (None, "model", "store"), problem)
        raw = as_list(raw)
        run = Distilling(Teacher(Path(teacher)), self.path, reading)
        student = run.check_student(self._open(may_create=False) if self.path.exists() else None, self.options)
        apart = self._own_files(dev) | {resolved(teacher), resolved(run.teacher.store_path)}
        paths = list_raw_files(raw, apart)
        if dev:
            run.read_dev(os.fspath(dev))
        rows = run.label_raw(paths, tokens, minutes, report)  # which may take hours, so the model is not locked yet
        self._wants_store = True
        with self._session(needs_store=False, if_absent=student) as session:
            if session.count_unrecorded():
                raise StreamtagError(cannot_rebuild(session, "it cannot be distilled again without losing those"))
            result = run.teach(session, rows, self.options, named=[os.fspath(path) for path in raw])
            session.save()
        run.finish(result["is_complete"])
        return _summary(session.tagger) | result

    @contextmanager
    def _session(self, *, needs_store: bool, if_absent: Tagger | None = None) -> Iterator[Session]:
        with locked(self.path):
            tagger = if_absent if if_absent and not self.path.exists() else self._open(may_create=not needs_store)
            if not self._names_store:
                self.store_path = store_of(self.path, tagger.notes)
            if self._wants_store is not None:
                tagger.notes[NO_STORE] = not self._wants_store
            if needs_store:
                problem = f"only its store can take anything back, and there is no {self.store_path}"
                advice = "put that back, or give `learn` the model's files again, which records them in a new one"
                require(self.store_path.exists(), f"{self.path}: {problem}; {advice}")
            elif tagger.labels and self._keeps_store(tagger) and not self.store_path.exists():
                notify(
                    f"note: {self.path} has no store, which `unlearn` and `relabel` need; starting {self.store_path}"
                )
            has_store = needs_store or self._keeps_store(tagger)
            session = open_session(self.path, tagger, self.store_path if has_store else None)
            if needs_store and session.count_unrecorded():
                raise StreamtagError(cannot_rebuild(session, "it cannot be rebuilt without losing those"))
            if session.needs_rebuild and not needs_store:
                session.rebuild()
            yield session

    def _open(self, *, may_create: bool) -> Tagger:
        if may_create and not self.path.exists():
            return make_tagger(self.learner or "crf", **self.options)
        if kind_of_file(self.path) == "store":
            raise error_at(self.path, None, "this is a store; name its model")
        tagger = load(self.path)
        require(not tagger.exported, f"{self.path} was exported for tagging only: continue the working model instead")
        is_same = self.learner in (None, tagger.name)
        require(is_same, f"{self.path} is a {tagger.name} model, not {self.learner}: {OR_NEW_MODEL}")
        return tagger

    def _own_files(self, dev: AnyPath | None) -> set[Path]:
        """Return the files that are no part of a folder of labels."""
        beside_store = self.store_path.parent.glob(f"{glob.escape(self.store_path.name)}[.-]*")
        return {resolved(path) for path in (self.path, self.store_path, dev, *beside_store) if path}

    def _keeps_store(self, tagger: Tagger) -> bool:
        options = tagger.clone(self.options).options if "replay" in self.options else tagger.options
        return not tagger.notes.get(NO_STORE, options.get("replay") == 0)

    def _apply_options(self, session: Session) -> bool:
        old = session.tagger.options
        changed = changed_options(self.path, session.tagger, self.options)
        if not changed:
            return False
        notify(f"Changing {', '.join(changed)}")
        has_linear_vectors = "vectors" in changed and session.tagger.can_change_vectors
        if has_linear_vectors and session.store_path and session.rebuild(changed):
            return True
        session.tagger = session.tagger.with_options(**changed)
        asked = old | changed
        remembers_more = asked.get("memory", 0) > old.get("memory", 0) or (old.get("replay") == 0 and asked["replay"])
        if ("gazetteers" in changed or remembers_more) and not (session.store_path and session.rebuild()):
            notify("note: with no complete store to learn again from, this holds only for what is learnt from now on")
        if session.store_path is None and self.store_path.exists():
            notify(f"note: {self.store_path} is no longer added to; delete it if you do not want it")
        return True


def _learn_all(learning: Learning, corpora: list[Corpus], from_folder: list[bool]) -> tuple[list[Result], list[str]]:
    """Return the updates, and the names of the files that were skipped."""
    updates, skipped, together = [], [], []
    for corpus, is_from_folder in zip(corpora, from_folder, strict=True):
        batch = batch_of(corpus, learning.session)
        if learning.skip(corpus, batch, is_from_folder=is_from_folder):
            skipped.append(corpus[0].source)
        elif not learning.session.tagger.online:
            together.append((corpus, batch))
        elif entry := learning.learn(corpus, batch):
            updates.append(entry)
        else:
            skipped.append(corpus[0].source)
    return [learning.learn_together(together)] if together else updates, skipped


def _relabel(session: Session, renaming: Renaming) -> list[Row]:
    """Return the rows that change."""
    changes = session.changes
    rows = changes.rows()
    offered = upkeep.offered_labels(changes.store) if changes.store and session.tagger.labels.scheme else []
    renaming.require_known(chain(session.tagger.labels, offered, *(row.labels or () for row in rows)))
    relabelled = [row for row in rows if renaming.labels(row.labels or ()) != row.labels]
    for row in relabelled:
        changes.edit(row, labels=renaming.labels(row.labels or ()))
    for row in rows:
        if row.marks:
            changes.edit(row, marks=renaming.marks(row.marks))
    for batch in changes.batches.values():
        batch.marks = None if batch.marks is None else renaming.marks(batch.marks)
    changes.decisions.are_spans = renaming.are_spans
    changes.decisions.add_renames(renaming.renames)
    session.rename_rules(renaming.renames)
    session.mark_stale()
    return relabelled


def _is_retry(session: Session, command: dict[str, object]) -> bool:
    """A command that was killed half way is finished, and not done twice."""
    session.command = command
    if command == session.interrupted_command:
        notify("This command was interrupted before, so it is only being finished.")
    return command == session.interrupted_command


def _summary(tagger: Tagger) -> Result:
    return {
        "learner": tagger.name,
        "metric": "f1" if tagger.labels.has_spans else "accuracy",
        "labels": list(tagger.labels),
        "sentences_seen": tagger.sentences_seen,
        "running_score": History.of(tagger).running_score,
    }


def _dev_score(tagger: Tagger, dev: Corpus | None) -> float | None:
    if dev is None:
        return None
    check_fit(tagger, dev)
    return score_on(tagger, dev).headline if tagger.labels else None


def _current(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row.replaced_by is None]
