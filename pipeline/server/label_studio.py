"""The routes that Label Studio calls on a machine-learning backend, beside /health."""

import re
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from pipeline.corpus import Sentence
from pipeline.errors import StreamtagError, require
from pipeline.labelling.store import Annotation, Store, seconds_of
from pipeline.server.live import LiveModel, Served
from pipeline.server.project import Json, Project, read_config
from pipeline.server.worker import log

SUBMISSIONS = ("ANNOTATION_CREATED", "ANNOTATIONS_CREATED", "ANNOTATION_UPDATED")
MOST_DELETED = 10  # an export may always delete so many annotations, or half of them, unasked


class Setup(BaseModel):
    """Label Studio also sends its own access token, which is never read."""

    config: str | None = Field(None, alias="schema")
    project: str = ""  # its number, a full stop, and when it was made in seconds


class Predict(BaseModel):
    tasks: list[Json]
    label_config: str


class Identified(BaseModel):
    id: int


class Task(Identified):
    data: Any = None


class Submission(Identified):
    result: list[Json] | None = None
    was_cancelled: bool = False


class ExportedTask(Task):
    project: int
    annotations: list[Submission]


class Origin(BaseModel):
    id: int | None = None
    label_config: str | None = None
    created_at: str = ""

    @property
    def prefix(self) -> str:
        """Numbers start again from 1 in another installation; the time a project was made does not."""
        return f"label-studio/{seconds_of(self.created_at)}/"

    def name(self, item: Identified) -> str:
        return f"{self.prefix}{item.id}"


class Event(BaseModel):
    """ANNOTATIONS_CREATED has lists under the singular keys; deletions have ids under the plural ones."""

    action: str
    project: Origin = Origin()
    annotation: Submission | list[Submission] = []
    task: Task | list[Task] = []
    annotations: list[Identified] = []
    tasks: list[Identified] = []


def routes(live: LiveModel) -> APIRouter:
    router = APIRouter(tags=["Label Studio"])

    @router.post("/setup")
    def setup(body: Setup) -> Json:
        """Say whether the project can be served, and by which version. It resets nothing."""
        version, tagger = live.served
        require(not tagger.columns, "this model uses extra columns, which Label Studio's tasks lack")
        if body.config:
            read_config(body.config)
            if live.store and (found := re.fullmatch(r"(\d{1,15})\.(\d+)", body.project)):
                live.store.note_project(int(found[1]), found[2], body.config)
        return {"model_version": version.name}

    @router.post("/predict")
    def predict(body: Predict) -> Json:
        """Pre-label tasks: one result for each, in order."""
        return {"results": _predictions(live.served, read_config(body.label_config), body.tasks)}

    @router.post("/webhook")
    def webhook(event: Event) -> Json:
        """Store what was submitted, edited or deleted. Learning follows the answer."""
        if not live.store:
            return {"changed": 0}
        if event.project.id and event.project.label_config:
            live.store.note_project(event.project.id, seconds_of(event.project.created_at), event.project.label_config)
        changes, refused = _submissions(live.served, event) if event.action in SUBMISSIONS else ([], [])
        if event.action == "ANNOTATIONS_DELETED":
            changes = [Annotation(event.project.name(item)) for item in event.annotations]
        elif event.action == "TASKS_DELETED":  # their annotations go with them, with no event of their own
            changes = list(map(Annotation, live.store.annotations_of(map(event.project.name, event.tasks))))
        changed = live.put(changes) if changes else 0
        if refused:
            problem = f"Refused Label Studio's annotation(s) {refused}: the text, spans or labels are unsound"
            log(problem)
            raise StreamtagError(problem)
        return {"changed": changed}

    @router.post("/label-studio/export")
    def export(tasks: list[ExportedTask], force: bool = False) -> Json:
        """Bring the store into line with a whole project's JSON export: additions, edits and deletions."""
        store = live.writable_store()
        origin = _origin_of(tasks, store)
        pairs = [(submission, task) for task in tasks for submission in task.annotations]
        changes, refused = _annotations(live.served, origin, pairs)
        stored = _stored_annotations(origin, tasks, store)
        gone = sorted(stored - {change.id for change in changes})
        is_suspect = len(gone) > max(len(stored) / 2, MOST_DELETED)
        problem = f"the export lacks {len(gone):,} of the project's {len(stored):,} stored annotations"
        require(force or not is_suspect, f"{problem}: export all its tasks, with no filter, or add ?force=true")
        changed = live.put([*changes, *map(Annotation, gone)])
        return {"changed": changed - len(gone), "deleted": len(gone), "refused": refused}

    return router


def _origin_of(tasks: list[ExportedTask], store: Store) -> Origin:
    """An export names its project only by number. The rest is known from that project's earlier messages."""
    ids = {task.project for task in tasks}
    require(len(ids) == 1, "an export must hold the tasks of one project")
    [id] = ids
    known = store.projects().get(id)
    if known is None:
        raise StreamtagError(f"project {id} has not been in touch yet: connect the model in its settings first")
    return Origin(id=id, created_at=known[0], label_config=known[1])


def _stored_annotations(origin: Origin, tasks: list[ExportedTask], store: Store) -> set[str]:
    """If another project was made in the same second, only those of the export's own tasks are surely this one's."""
    if [created for created, _ in store.projects().values()].count(origin.created_at) > 1:
        return set(store.annotations_of(map(origin.name, tasks)))
    return set(store.annotations_starting(origin.prefix))


def _predictions(served: Served, project: Project, tasks: list[Json]) -> list[Json]:
    texts = [_text(served, project, task) for task in tasks]
    tokens = [sentence.tokens for _, sentences in texts for sentence in sentences]
    predictions = iter(served.tagger.predict_with_confidence(tokens))
    answers = []
    for text, sentences in texts:
        results, confidences = [], []
        for sentence, prediction in zip(sentences, predictions, strict=False):
            results += project.results(text, sentence, prediction, plain=served.is_plain)
            confidences += prediction.confidences
        score = fmean(confidences) if confidences and served.tagger.labels else 0.0
        answers.append({"result": results, "score": score, "model_version": served.version.name})
    return answers


def _text(served: Served, project: Project, task: Json) -> tuple[str, list[Sentence]]:
    try:
        return project.read(task.get("data"), [], plain=False, split=served.tagger.split_text)
    except ValueError:
        return "", []  # a task with no usable text still needs its place among the results


def _submissions(served: Served, event: Event) -> tuple[list[Annotation], list[int]]:
    submissions = event.annotation if isinstance(event.annotation, list) else [event.annotation]
    tasks = event.task if isinstance(event.task, list) else [event.task]
    has_payload = submissions and len(tasks) == len(submissions) and event.project.label_config
    require(has_payload, "the webhook must send its payload: the annotations, their tasks and the project")
    return _annotations(served, event.project, list(zip(submissions, tasks, strict=True)))


def _annotations(
    served: Served, origin: Origin, pairs: Sequence[tuple[Submission, Task]]
) -> tuple[list[Annotation], list[int]]:
    """Return the changes and the ids refused. A skipped or refused edit still withdraws what it replaces."""
    project = read_config(origin.label_config or "")
    changes, refused = [], []
    for submission, task in pairs:
        sentences: list[Sentence] = []
        try:
            if not submission.was_cancelled:
                results, split = submission.result or [], served.tagger.split_text
                sentences = project.read(task.data, results, plain=served.is_plain, split=split)[1]
                served.check(sentences)
                project.mask_missing_types(sentences, served.tagger)
        except ValueError:
            sentences = []
            refused.append(submission.id)
        changes.append(Annotation(origin.name(submission), sentences, origin.name(task)))
    return changes, refused
