"""The pages for a browser. Their forms go to the API, by way of service.js."""

from collections.abc import Iterator
from importlib.resources import files
from typing import Annotated
from urllib.parse import quote

import jinja2
from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from grader.batch.standing import Standings
from grader.report.cohort import Entry
from grader.report.escaping import visible
from grader.report.pages import class_page, report_page, student_page
from grader.service.gate import COOKIE, is_token
from grader.service.lookup import TheFeedback, TheFolder, TheQueue, TheStanding, TheUpload
from grader.service.queue import Queue
from grader.service.uploads import Upload

NEWEST_SHOWN = 200
POLICY = (
    "default-src 'none'; base-uri 'none'; form-action 'self'; img-src data:; "
    "style-src 'unsafe-inline'; script-src 'self'; connect-src 'self'"
)

router = APIRouter(include_in_schema=False, default_response_class=HTMLResponse)
_templates = jinja2.Environment(
    # The reports' templates come second, for their style sheet.
    loader=jinja2.ChoiceLoader(
        [jinja2.PackageLoader(f"grader.{p}") for p in ("service", "report")]
    ),
    autoescape=True,
    finalize=lambda value: visible(value) if type(value) is str else value,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _page(template: str, status: int = 200, **values: object) -> HTMLResponse:
    content = _templates.get_template(template).render(values)
    return HTMLResponse(content, status, {"Content-Security-Policy": POLICY})


@router.get("/service.js")
def script() -> Response:
    source = files("grader.service") / "templates" / "service.js"
    return Response(source.read_bytes(), media_type="text/javascript")


@router.get("/login")
def login_form() -> Response:
    return _page("login.html", wrong=False)


@router.post("/login")
def login(request: Request, token: Annotated[str, Form()] = "") -> Response:
    if not is_token(token.strip(), request.app.state.token):
        return _page("login.html", 401, wrong=True)
    response = RedirectResponse("/", 303)
    secure = request.url.scheme == "https"
    response.set_cookie(COOKIE, token.strip(), httponly=True, samesite="strict", secure=secure)
    return response


@router.get("/")
def home(queue: TheQueue) -> Response:
    newest, title = list(queue.uploads.values())[::-1], queue.grader.assignment.settings.title
    return _page("home.html", title=title, uploads=newest[:NEWEST_SHOWN], count=len(newest))


@router.get("/class")
def all_students(queue: TheQueue) -> str:
    """Each student's latest mark, of all uploads."""
    uploads = list(queue.uploads.values())
    latest = {id_: entry for upload in uploads for id_, entry in _entries(queue, upload)}
    if not latest:
        raise HTTPException(404, "Nothing has been graded yet.")
    return class_page(latest.values())


@router.get("/uploads/{id}")
def upload_page(upload: TheUpload, folder: TheFolder) -> Response:
    result, path = None if upload.active else folder.result(), folder.store.overrides
    overrides = path.read_text("utf-8-sig", "replace") if path.exists() else ""
    overrides = "\n".join(overrides.splitlines())
    return _page("upload.html", upload=upload, result=result, overrides=overrides)


@router.get("/uploads/{id}/class")
def upload_class_page(queue: TheQueue, upload: TheUpload) -> str:
    if not (entries := [entry for _, entry in _entries(queue, upload)]):
        raise HTTPException(404, "Nothing has been graded yet.")
    return class_page(entries)


@router.get("/uploads/{id}/reports/{name}")
def instructor_page(upload: TheUpload, standing: TheStanding) -> str:
    class_link = f"/uploads/{upload.id}/class" if upload.kind == "class" else "/class"
    return report_page(standing.for_instructor(), class_link)


@router.get("/uploads/{id}/feedback/{name}")
def feedback_page(feedback: TheFeedback) -> str:
    return student_page(feedback)


def _entries(queue: Queue, upload: Upload) -> Iterator[tuple[str, Entry]]:
    """Each with what its student is known by in any upload."""
    store = queue.disk.folder(upload.id).store
    standings = Standings(store)
    for name in store.report_names():
        if report := store.report(name):
            standing = standings.of(name, report)
            student, link = standing.student, f"/uploads/{upload.id}/reports/{quote(name, safe='')}"
            id_ = f"{student.system}/{student.handin.key}" if student.system else name
            yield id_, standing.entry(link)
