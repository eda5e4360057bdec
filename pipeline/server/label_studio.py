"""The routes that Label Studio calls on a machine-learning backend, beside /health."""

from statistics import fmean
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from pipeline.corpus import Sentence
from pipeline.errors import StreamtagError, require
from pipeline.labelling.store import Annotation
from pipeline.server.live import LiveModel, Served
from pipeline.server.project import Json, Project, read_config
from pipeline.server.worker import log

SUBMISSIONS = ("ANNOTATION_CREATED", "ANNOTATIONS_CREATED", "ANNOTATION_UPDATED")


class Setup(BaseModel):
    """Label Studio also sends its own access token, which is never read."""

    config: str | None = Field(None, alias="schema")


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


class Origin(BaseModel):
    label_config: str | None = None
    created_at: str = ""

    def name(self, item: Identified) -> str:
        """Numbers start again from 1 in another installation; the time a project was made does not."""
        return f"label-studio/{self.created_at}/{item.id}"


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

    return router


def _predictions(served: Served, project: Project, tasks: list[Json]) -> list[Json]:
    texts = [_text(project, task) for task in tasks]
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


def _text(project: Project, task: Json) -> tuple[str, list[Sentence]]:
    try:
        return project.read(task.get("data"), [], plain=False)
    except ValueError:
        return "", []  # a task with no usable text still needs its place among the results


def _submissions(served: Served, event: Event) -> tuple[list[Annotation], list[int]]:
    """Return the changes and the ids refused. A skipped or refused edit still withdraws what it replaces."""
    submissions = event.annotation if isinstance(event.annotation, list) else [event.annotation]
    tasks = event.task if isinstance(event.task, list) else [event.task]
    has_payload = submissions and len(tasks) == len(submissions) and event.project.label_config
    require(has_payload, "the webhook must send its payload: the annotations, their tasks and the project")
    project = read_config(event.project.label_config or "")
    changes, refused = [], []
    for submission, task in zip(submissions, tasks, strict=True):
        sentences: list[Sentence] = []
        try:
            if not submission.was_cancelled:
                sentences = project.read(task.data, submission.result or [], plain=served.is_plain)[1]
                served.check(sentences)
                project.mask_missing_types(sentences, served.tagger)
        except ValueError:
            sentences = []
            refused.append(submission.id)
        changes.append(Annotation(event.project.name(submission), sentences, event.project.name(task)))
    return changes, refused
