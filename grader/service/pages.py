"""The pages for a browser. Their forms go to the API, by way of service.js."""

from collections.abc import Iterator
from importlib.resources import files
from typing import Annotated
from urllib.parse import quote

import jinja2
from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from grader.report.cohort import Entry
from grader.report.escaping import visible
from grader.report.pages import class_page, report_page
from grader.service.gate import COOKIE, is_token
from grader.service.lookup import TheFolder, TheQueue, TheReport, TheUpload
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
    """The latest report under each name, of all uploads."""
    uploads = list(queue.uploads.values())
    latest = {entry.name: entry for upload in uploads for entry in _entries(queue, upload)}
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
    if not (entries := list(_entries(queue, upload))):
        raise HTTPException(404, "Nothing has been graded yet.")
    return class_page(entries)


@router.get("/uploads/{id}/reports/{name}")
def instructor_page(upload: TheUpload, report: TheReport) -> str:
    return report_page(
        report, f"/uploads/{upload.id}/class" if upload.kind == "class" else "/class"
    )


@router.get("/uploads/{id}/feedback/{name}")
def feedback_page(name: str, folder: TheFolder, report: TheReport) -> Response:
    """The page that the export made, so a mark that is held back has none."""
    try:
        return HTMLResponse((folder.store.feedback / f"{name}.html").read_bytes())
    except FileNotFoundError:
        raise HTTPException(404, f"{report.submission} has no feedback yet.") from None


def _entries(queue: Queue, upload: Upload) -> Iterator[Entry]:
    store = queue.disk.folder(upload.id).store
    for name in store.report_names():
        if report := store.report(name):
            yield Entry.of(report, f"/uploads/{upload.id}/reports/{quote(name, safe='')}")
