"""The pages for a browser. Their forms go to the API, by way of service.js."""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Annotated
from urllib.parse import quote
from zoneinfo import available_timezones

import jinja2
from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from grader.batch.overrides_file import LATE
from grader.batch.record import ClassRecord
from grader.batch.work import notebook_cells
from grader.errors import UserError
from grader.intake.names import is_notebook
from grader.lms.join import grade_columns
from grader.lms.names import file_name
from grader.report.cohort import ReportSummary, check_totals
from grader.report.pages import LECTURE_PAGE, class_page, environment, lecture_page, student_page
from grader.service import api
from grader.service.api import Marked, TheFeedback, TheRecord, TheRecords, TheStudent, TheUpload
from grader.service.gate import COOKIE, is_token
from grader.service.records import Queue, Records
from grader.service.uploads import Upload

CLAIM_SECONDS = 15 * 60  # for which a student who was given to one marker is kept from the others
NOTEBOOKS_SHOWN = 5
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
    if not is_token(token.strip(), request.app.state.records.token):
        return _page("login.html", 401, wrong=True)
    response = RedirectResponse("/", 303)
    secure = request.url.scheme == "https"
    response.set_cookie(COOKIE, token.strip(), httponly=True, samesite="strict", secure=secure)
    return response


@router.get("/")
def home(records: TheRecords) -> Response:
    newest = list(records.uploads.values())[::-1]
    if not isinstance(records, Queue):
        return RedirectResponse(f"/uploads/{newest[0].id}", 303)
    assignment = records.chosen.assignment
    about = {"title": assignment.settings.title, "submit": assignment.wanted.files}
    return _page("home.html", 200, uploads=newest[:NEWEST_SHOWN], count=len(newest), **about)


@router.get("/class")
@router.get("/uploads/{id}/class")
def overview_page(records: TheRecords, id: str | None = None) -> str:
    return class_page(_class_rows(records, id), lecture_link=LECTURE_PAGE)


@router.get(f"/{LECTURE_PAGE}")
@router.get(f"/uploads/{{id}}/{LECTURE_PAGE}")
def mistakes_page(records: TheRecords, id: str | None = None) -> str:
    return lecture_page(_class_rows(records, id))


@router.get("/uploads/{id}")
def upload_page(records: TheRecords, upload: TheUpload) -> Response:
    values: dict[str, object] = {"result": None, "problem": "", "book": None}
    values["grades"] = isinstance(records, Queue)
    try:
        if result := records.result(upload):
            values |= {"result": result, **_class_values(records.open(upload))}
    except UserError as error:  # as after a mistake in editing overrides.toml on the disk
        values["problem"] = str(error)
    return _page("upload.html", 200, upload=upload, zones=_zones(), **values)


@router.get("/uploads/{id}/next")
def next_to_review(
    request: Request, records: TheRecords, upload: TheUpload, after: str = ""
) -> Response:
    """Lead to a student who waits for a person. One given to another marker lately comes last."""
    claims: dict[str, float] = request.app.state.claims
    now, claimed = time.monotonic(), []
    for link in _waiting(records, upload, after):
        if link not in claims or now - claims[link] > CLAIM_SECONDS:
            break
        claimed.append(link)
    else:
        link = min(claimed, key=claims.__getitem__, default=f"/uploads/{upload.id}")
    claims[link] = now
    return RedirectResponse(link, 303)


@router.get("/uploads/{id}/reports/{name}")
def marking_page(name: str, upload: TheUpload, record: TheRecord, marked: TheStudent) -> Response:
    joined = record.joined()
    values = {
        "upload": upload,
        "marked": marked,
        "form": Marked.of(marked),
        "checks": check_totals(marked.report),
        "handed_in": api.list_handed_in(name, record),
        "rows": joined.rows.get(name, []) if joined else None,
        "has_late_policy": bool(record.overrides.parsed.late),
        "is_pushed": bool(record.state.url),
    }
    if marked.stored is None:
        return _page("no_report.html", 200, **values)
    notebooks, own_files = {}, record.files(name)
    for path in list(filter(is_notebook, own_files))[:NOTEBOOKS_SHOWN]:
        with suppress(UserError):
            notebooks[path] = notebook_cells(path, own_files[path].read())
    return _page("marking.html", 200, report=marked.for_instructor(), notebooks=notebooks, **values)


@router.get("/uploads/{id}/feedback/{name}")
def feedback_page(feedback: TheFeedback) -> str:
    return student_page(feedback)


def _class_values(record: ClassRecord) -> dict[str, object]:
    joined = record.joined()
    return {
        "out_of": record.facts.total(),
        "covers": record.facts.covers,
        "late": record.overrides.fields(LATE),
        "absent": [row for row in record.state.not_enrolled() if row.key == file_name(row.key)],
        "book": joined and joined.book,
        "columns": grade_columns(record.gradebook()) if joined else [],
    }


def _class_rows(records: Records, id_: str | None) -> list[ReportSummary]:
    """Return the students of one upload, or else each student's latest mark over all uploads."""
    rows: dict[tuple[str | None, str], ReportSummary] = {}  # by who it is in any upload
    for upload in [each for each in list(records.uploads.values()) if id_ in (None, each.id)]:
        record = records.open(upload)
        for marked in record.everyone():
            student, system = marked.student, record.state.system
            if marked.stored or student.is_absent:
                key = system, student.handin.key if system else student.name
                rows[key] = marked.summary(_link(upload, student.name))
    if not rows:
        raise HTTPException(404, "Nothing has been graded yet.")
    return list(rows.values())


def _waiting(records: Records, upload: Upload, after: str) -> Iterator[str]:
    """Yield the pages of those whose marks wait for a person. Single submissions are one class."""
    uploads = [upload]
    if upload.kind == "submission":
        singles = [each for each in list(records.uploads.values()) if each.kind == "submission"]
        uploads = list({each.name: each for each in singles}.values())
    for each in (each for each in uploads if not each.active):
        record = records.open(each)
        names = [student.name for student in record.state.in_order() if not student.is_absent]
        start = names.index(after) if after in names else 0
        for name in (*names[start:], *names[:start]):
            marked = record.marked(name)
            if name != after and marked and marked.mark.status in ("needs-review", "unmarked"):
                yield _link(each, name)


def _link(upload: Upload, name: str) -> str:
    return f"/uploads/{upload.id}/reports/{quote(name, safe='')}"


@cache
def _zones() -> list[str]:
    return sorted(available_timezones())
