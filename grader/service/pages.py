"""The pages for a browser. Their forms go to the API, by way of service.js."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Annotated
from urllib.parse import quote
from zoneinfo import available_timezones

import jinja2
from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from grader.batch.standing import Standing, Standings
from grader.errors import UserError
from grader.report.cohort import ReportSummary
from grader.report.pages import class_page, environment, student_page
from grader.service.desk import Desk
from grader.service.gate import COOKIE, is_token
from grader.service.handed_in import handed_in
from grader.service.lookup import TheDesk, TheFeedback, TheFolder, TheUpload, paper_of
from grader.service.marksheet import Marksheet
from grader.service.queue import Queue
from grader.service.uploads import Upload

NEWEST_SHOWN = 200
POLICY = (
    "default-src 'none'; base-uri 'none'; form-action 'self'; img-src data:; "
    "style-src 'unsafe-inline'; script-src 'self'; connect-src 'self'"
)

router = APIRouter(include_in_schema=False, default_response_class=HTMLResponse)
# These come before the reports' templates, so a report gets the service's base.html, with its form.
_templates = environment().overlay(
    loader=jinja2.ChoiceLoader(
        [jinja2.PackageLoader(f"grader.{p}") for p in ("service", "report")]
    ),
    cache_size=50,  # a cache of its own, without the reports' base.html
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
def home(desk: TheDesk) -> Response:
    newest = list(desk.uploads.values())[::-1]
    if not isinstance(desk, Queue):
        return RedirectResponse(f"/uploads/{newest[0].id}", 303)
    settings = desk.grader.assignment.settings
    return _page("home.html", settings=settings, uploads=newest[:NEWEST_SHOWN], count=len(newest))


@router.get("/class")
def all_students(desk: TheDesk) -> str:
    """Each student's latest mark, of all uploads."""
    uploads = list(desk.uploads.values())
    latest = {id_: entry for upload in uploads for id_, entry in _entries(desk, upload)}
    if not latest:
        raise HTTPException(404, "Nothing has been graded yet.")
    return class_page(latest.values())


@router.get("/uploads/{id}")
def upload_page(desk: TheDesk, upload: TheUpload, folder: TheFolder) -> Response:
    result, sheet, problem = None, None, ""
    try:
        upload = desk.exported(upload)
        if not upload.active:
            result, sheet = folder.result(), Marksheet(folder, upload)
    except UserError as error:  # as after a slip in editing overrides.toml on the disk
        result, problem = None, str(error)
    values = {
        "result": result,
        "sheet": sheet,
        "problem": problem,
        "grades": isinstance(desk, Queue),
    }
    return _page("upload.html", 200, upload=upload, zones=_zones(), **values)


@router.get("/uploads/{id}/next")
def next_to_review(request: Request, upload: TheUpload, after: str = "") -> Response:
    place = request.app.state.turns.next(upload, after)
    return RedirectResponse(_link(*place) if place else f"/uploads/{upload.id}", 303)


@router.get("/uploads/{id}/class")
def upload_class_page(desk: TheDesk, upload: TheUpload) -> str:
    if not (entries := [entry for _, entry in _entries(desk, upload)]):
        raise HTTPException(404, "Nothing has been graded yet.")
    return class_page(entries)


@router.get("/uploads/{id}/reports/{name}")
def marking_page(name: str, desk: TheDesk, upload: TheUpload, folder: TheFolder) -> Response:
    sheet = Marksheet(folder, upload)
    paper = paper_of(sheet, name)
    with handed_in(desk, upload, name) as found:
        values = {"upload": upload, "paper": paper, "sheet": sheet, "handed_in": list(found)}
    if paper.report is None:
        return _page("no_report.html", 200, **values)
    report = Standing(paper.student, paper.report, paper.mark).for_instructor()
    return _page("marking.html", 200, report=report, **values)


@router.get("/uploads/{id}/feedback/{name}")
def feedback_page(feedback: TheFeedback) -> str:
    return student_page(feedback)


def _entries(desk: Desk, upload: Upload) -> Iterator[tuple[str, ReportSummary]]:
    """Each with what its student is known by in any upload."""
    store = desk.folder(upload).store
    standings = Standings(store)
    for name in store.report_names():
        if report := store.report(name):
            standing = standings.of(name, report)
            student = standing.student
            id_ = f"{student.system}/{student.handin.key}" if student.system else name
            yield id_, standing.entry(_link(upload.id, name))
    for student, entry in standings.absent():
        system = standings.system
        id_ = f"{system}/{student.handin.key}" if system else student.name
        yield id_, replace(entry, link=_link(upload.id, student.name))


def _link(upload_id: str, name: str) -> str:
    return f"/uploads/{upload_id}/reports/{quote(name, safe='')}"


@cache
def _zones() -> list[str]:
    return sorted(available_timezones())
