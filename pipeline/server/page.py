"""The labelling page's routes. Its files are in `static/`."""

import unicodedata
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException
from fastapi.responses import JSONResponse, Response
from pydantic import AfterValidator, BaseModel, Field, StringConstraints

from pipeline.labelling.annotating.answering import ConflictError
from pipeline.labelling.annotating.project import Project
from pipeline.labelling.annotating.records import Answer, State
from pipeline.labelling.annotating.reports import Reports
from pipeline.labelling.annotating.search import history
from pipeline.server.bodies import Label, LabelList, TokenList
from pipeline.server.guard import PAGE_ROUTES

STATIC = Path(__file__).with_name("static")
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, pattern=r"^[^\x00-\x1f]{1,60}$"),
    AfterValidator(lambda name: unicodedata.normalize("NFC", name)),
]
Key = Annotated[int, Field(gt=-(2**63), lt=2**63)]


class Given(BaseModel):
    key: Key
    state: State = Field("labelled", description="`open` undoes an answer, and `unreviewed` a review.")
    revision: int = Field(0, ge=0, lt=2**31, description="As it came with the sentence.")
    tokens: TokenList = []
    labels: LabelList | None = None
    seconds: float = Field(0, ge=0, allow_inf_nan=False)


class Asker(BaseModel):
    annotator: Name


class Next(Asker):
    answer: Given | None = None


class Search(Asker):
    search: Annotated[str, StringConstraints(max_length=200)] = ""
    before: Key | None = None


class Pinned(BaseModel):
    key: Key
    tokens: TokenList
    pins: LabelList


class NewType(Asker):
    name: Label


class Target(BaseModel):
    target: float = Field(gt=0, le=1)


def routes(project: Project) -> APIRouter:
    router = APIRouter(tags=["Labelling page"])
    router.include_router(_labelling(project), prefix=PAGE_ROUTES)
    router.include_router(_reports(Reports(project)), prefix=PAGE_ROUTES)
    files = {path.name: path for path in STATIC.iterdir() if path.suffix in _MEDIA_TYPES}

    @router.get("/", include_in_schema=False)
    async def page() -> Response:
        return await static("index.html")

    @router.get("/static/{name}", include_in_schema=False)
    async def static(name: str) -> Response:
        if name not in files:
            raise HTTPException(404)
        return Response(files[name].read_bytes(), headers=_HEADERS, media_type=_MEDIA_TYPES[files[name].suffix])

    return router


def _labelling(project: Project) -> APIRouter:
    router = APIRouter()

    @router.post("/status")
    def status(body: Asker) -> Response:
        """Give the types on offer, and the counts."""
        return _json(project.status(body.annotator))

    @router.post("/next")
    def next(body: Next) -> Response:
        """Store an answer, if there is one, and give the annotator's sentence. Sending it again changes nothing."""
        answer = Answer(annotator=body.annotator, **dict(body.answer)) if body.answer else None
        try:
            return _json(project.next(body.annotator, answer))
        except ConflictError as conflict:
            return _json({"detail": str(conflict)} | conflict.details, 409)

    @router.post("/guess")
    def guess(body: Pinned) -> Response:
        """Tag a sentence around the labels that are pinned."""
        return _json({"guess": project.guess(body.key, body.tokens, body.pins)})

    @router.post("/types")
    def add_type(body: NewType) -> Response:
        project.add_types([body.name])
        return _json(project.status(body.annotator))

    @router.post("/history")
    def search(body: Search) -> Response:
        return _json(history(project.store, body.annotator, body.search, body.before))

    return router


def _reports(reports: Reports) -> APIRouter:
    router = APIRouter()

    @router.get("/progress")
    def progress() -> Response:
        return _json(reports.progress())

    @router.post("/target")
    def target(body: Target) -> Response:
        reports.set_target(body.target)
        return progress()

    @router.get("/review")
    def review() -> Response:
        return _json(reports.review())

    @router.get("/download/{part}.{format}")
    def download(part: Literal["training", "test"], format: str) -> Response:
        content = reports.download(format, is_test=part == "test")
        headers = _HEADERS | {"Content-Disposition": f'attachment; filename="{part}.{format}"'}
        return Response(content, headers=headers, media_type="application/octet-stream")

    return router


def _json(content: object, status: int = 200) -> Response:
    return JSONResponse(content, status, _HEADERS)
