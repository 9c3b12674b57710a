"""The REST API. No part of a request's path reaches the disk unless the record knows it."""

import hashlib
from typing import IO, Annotated, Any, Self
from urllib.parse import quote

from fastapi import APIRouter, Depends, Form, HTTPException, Query, Request, Response, UploadFile
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

from grader.batch import marks
from grader.batch.marks import MarkedWork
from grader.batch.overrides import is_blank
from grader.batch.overrides_file import LATE
from grader.batch.record import ClassRecord
from grader.batch.state import Fields
from grader.errors import UserError
from grader.intake.archive import MB
from grader.intake.limits import UPLOAD_BYTES
from grader.lms.gradebook import MAX_BYTES, GradebookOptions
from grader.lms.join import grade_columns
from grader.lms.names import file_name, fold
from grader.report.models import Report, StudentReport
from grader.service.records import Conflict, Queue, Records, Result
from grader.service.uploads import Upload

# Any other file is only downloaded: a student's HTML or SVG would run with the instructor's access.
SHOWN_TYPES = {
    "pdf": "application/pdf",
    "png": "image/png",
    **dict.fromkeys(("jpg", "jpeg"), "image/jpeg"),
    **dict.fromkeys(("txt", "md", "py"), "text/plain; charset=utf-8"),
}


class Problem(BaseModel):
    detail: str


class Status(Upload):
    result: Result | None = None


class Marked(BaseModel):
    status: marks.Status
    mark: float | None = Field(description="The final mark. Null while it is held.")
    out_of: float
    why: str = Field(description="Why the mark is held, or differs from the score.")
    maxima: dict[str, float] = Field(
        description="The maximum of each part that `points.PART` may set."
    )
    fields: Fields = Field(description="The student's override.")
    work: str = Field(description="Changes with the student's files, and with the maxima.")

    @classmethod
    def of(cls, marked: MarkedWork) -> Self:
        mark = marked.mark
        work = repr((marked.student.work.whole, marked.facts.maxima(marked.report), mark.out_of))
        return cls(
            status=mark.status,
            mark=mark.value,
            out_of=mark.out_of,
            why=mark.why,
            maxima=marked.facts.maxima(marked.report),
            fields=marked.override.fields,
            work=hashlib.sha256(work.encode()).hexdigest()[:16],
        )


class Edit(BaseModel):
    set: Fields = Field(description="Null removes a field. Those not named stay as they are.")
    seen: Fields = Field(
        default={}, description="What you last saw in a field, or null. Any other value is a 409."
    )
    work: str | None = Field(default=None, description="The mark's `work`, as you last saw it.")
    confirm: bool = Field(
        default=False, description="The other fields also stand for the student's present work."
    )


async def _records(request: Request) -> Records:
    records: Records = request.app.state.records
    return records


TheRecords = Annotated[Records, Depends(_records)]
TheQueue = Annotated[Queue, Depends(_records)]  # for routes that only `qgrade serve` has


async def _upload(id: str, records: TheRecords) -> Upload:
    if (upload := records.uploads.get(id)) is None:
        raise HTTPException(404, "There is no such upload.")
    return upload.model_copy()  # which does not change while the request uses it


TheUpload = Annotated[Upload, Depends(_upload)]


def _record(upload: TheUpload, records: TheRecords) -> ClassRecord:
    return records.open(upload)


TheRecord = Annotated[ClassRecord, Depends(_record)]


def _marked(name: str, record: TheRecord) -> MarkedWork:
    if (marked := record.marked(name)) is None:
        raise HTTPException(404, "There is no such student, or not yet.")
    return marked


TheStudent = Annotated[MarkedWork, Depends(_marked)]


def _feedback(marked: TheStudent) -> StudentReport:
    if (seen := marked.for_student()) is None:
        # The reason is left out, since a course's own system may pass this on to the student.
        raise HTTPException(404, f"{marked.student.name} has no feedback yet.")
    return seen


TheFeedback = Annotated[StudentReport, Depends(_feedback)]


def _problems(*codes: int) -> dict[int | str, dict[str, Any]]:
    return {code: {"model": Problem} for code in codes}


def _new_router() -> APIRouter:
    bearer = Depends(HTTPBearer(auto_error=False))  # only for the schema: the gate checks the token
    return APIRouter(prefix="/api", dependencies=[bearer], responses=_problems(401, 404, 422))


_TAKES, _EDITS = _problems(400, 413, 429, 507), _problems(400, 409, 507)
router = _new_router()
grading = _new_router()  # for routes that need a queue


@grading.post("/submissions", status_code=202, responses=_TAKES)
def upload_submission(
    queue: TheQueue, response: Response, name: Annotated[str, Form()], files: list[UploadFile]
) -> Upload:
    """Grade one student's work: the assignment's files and their helpers, a notebook or a zip."""
    named = {f"files/{_name_of(file)}": file.file for file in files}
    if len(set(map(fold, named))) < len(files):
        raise UserError("Two files have the same name. Send them in a zip.")
    return _located(queue.accept(Upload(kind="submission", name=file_name(name)), named), response)


@grading.post("/classes", status_code=202, responses=_TAKES)
def upload_class(
    queue: TheQueue,
    response: Response,
    download: UploadFile,
    gradebook: UploadFile | None = None,
    column: Annotated[str | None, Form(max_length=500)] = None,
    out_of: Annotated[float | None, Form(gt=0, allow_inf_nan=False)] = None,
    match_names: Annotated[bool, Form()] = False,
) -> Upload:
    """Grade an LMS's bulk download or a zip of submissions, as `qgrade batch` does."""
    upload = Upload(kind="class", name=_name_of(download))
    upload.target = GradebookOptions(column, out_of, match_names)
    files: dict[str, IO[bytes]] = {f"files/{upload.name}": download.file}
    if gradebook and (gradebook.filename or gradebook.size):  # a form sends an empty field too
        files["gradebook"] = gradebook.file
    return _located(queue.accept(upload, files), response)


@grading.post("/columns", responses=_TAKES)
def list_columns(gradebook: UploadFile) -> list[str]:
    """List what `column` may be for this gradebook, which is not stored."""
    return grade_columns(gradebook.file.read(MAX_BYTES + 1))


@grading.post("/uploads/{id}/rerun", status_code=202, responses=_TAKES | _problems(409))
def rerun_upload(
    queue: TheQueue,
    upload: TheUpload,
    overrides: Annotated[str | None, Form()] = None,
    column: Annotated[str | None, Form(max_length=500)] = None,
    gradebook: UploadFile | None = None,
) -> Upload:
    """Grade what failed and export again. `overrides` replaces the text of overrides.toml."""
    content = gradebook.file.read(MAX_BYTES + 1) if gradebook else None
    return queue.rerun(upload, overrides, column, content)


@grading.delete("/uploads/{id}", status_code=204, responses=_problems(409))
def delete_upload(queue: TheQueue, upload: TheUpload) -> None:
    """Remove a finished upload, with its files and reports."""
    queue.delete(upload)


@router.get("/uploads")
def list_uploads(
    records: TheRecords,
    skip: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> list[Upload]:
    """List the uploads, the newest first."""
    return list(records.uploads.values())[::-1][skip : skip + limit]


@router.get("/uploads/{id}")
def get_upload(upload: TheUpload, records: TheRecords) -> Status:
    """Give the progress, and the result once `state` is `done` or `failed`."""
    result = records.result(upload)
    return Status(**dict(upload), result=result)


@router.get("/uploads/{id}/reports/{name}")
def get_report(marked: TheStudent) -> Report:
    """Give the instructor's report. It describes the hidden worlds, so keep it from students."""
    if marked.stored is None:
        raise HTTPException(404, "There is no such report, or not yet.")
    return marked.stored


@router.get("/uploads/{id}/reports/{name}/student")
def get_student_report(name: str, feedback: TheFeedback) -> StudentReport:
    """Give the student's version of the report, with the final mark, or 404 while that is held."""
    return feedback.model_copy(update={"submission": name})


@router.get("/uploads/{id}/files/{name}", response_class=FileResponse, responses=_problems(409))
def get_file(name: str, upload: TheUpload, records: TheRecords) -> Response:
    """Give one of `result.files`: grades.csv, the filled gradebook or feedback.zip."""
    if (content := records.exported_file(upload, name)) is None:
        raise HTTPException(404, "The upload has no such file.")
    return _file(name, content, None)


@router.get("/uploads/{id}/marks/{name}")
def get_mark(marked: TheStudent) -> Marked:
    """Give a student's mark. For one who handed in nothing, `name` is their id in the gradebook."""
    return Marked.of(marked)


@router.patch("/uploads/{id}/marks/{name}", responses=_EDITS)
def edit_mark(name: str, edit: Edit, records: TheRecords, upload: TheUpload) -> Marked:
    """Change single fields of a student's override, such as `points.report` and `comment`."""
    with records.edit(upload) as record:
        _check_work(_marked(name, record), edit)
        _apply_edit(record, name, edit)
        marked = Marked.of(_marked(name, record))
    if upload.kind == "submission":  # its mark is in the list of uploads
        records.result(upload)
    return marked


@router.patch("/uploads/{id}/late", status_code=204, responses=_EDITS)
def edit_late_policy(edit: Edit, records: TheRecords, upload: TheUpload) -> None:
    """Change single fields of `[late]`."""
    with records.edit(upload) as record:
        _apply_edit(record, LATE, edit)


@router.get("/uploads/{id}/handed-in/{name}")
def list_handed_in(name: str, record: TheRecord) -> list[str]:
    """List a student's files, and those in their zips. Reports come first, and code last."""
    return sorted(record.files(name), key=lambda p: (_suffix(p) != "pdf", _suffix(p) == "py", p))


@router.get("/uploads/{id}/handed-in/{name}/file", response_class=FileResponse)
def get_handed_in(name: str, path: str, record: TheRecord) -> Response:
    """Give one of a student's files. A browser shows a PDF, a picture or text."""
    if (file := record.files(name).get(path)) is None:
        raise HTTPException(404, "The student has no such file.")
    if file.size > UPLOAD_BYTES:
        raise UserError(f"The file is larger than {UPLOAD_BYTES // MB} MB.")
    return _file(path, file.read(), SHOWN_TYPES.get(_suffix(path)))


def _file(path: str, content: bytes, shown_as: str | None) -> Response:
    name = quote(file_name(path.rpartition("/")[2]), safe="")
    disposition = f"{'inline' if shown_as else 'attachment'}; filename*=utf-8''{name}"
    headers = {"Content-Disposition": disposition}
    return Response(content, 200, headers, shown_as or "application/octet-stream")


def _suffix(path: str) -> str:
    return path.rpartition(".")[2].lower()


def _name_of(file: UploadFile) -> str:
    return file_name((file.filename or "").replace("\\", "/").rpartition("/")[2])


def _located(upload: Upload, response: Response) -> Upload:
    response.headers["Location"] = f"/api/uploads/{upload.id}"
    return upload


def _check_work(marked: MarkedWork, edit: Edit) -> None:
    """Refuse an edit that was made for other work, or that gives a part too many points."""
    if edit.work not in (None, Marked.of(marked).work):
        raise Conflict(
            "Not saved: this student's work or its points have changed since you opened it. "
            "Copy your comment, and load the page again."
        )
    for key, value in edit.set.items():
        part = key.removeprefix("points.")
        most = marked.facts.maxima(marked.report).get(part, 0)
        if part != key and isinstance(value, int | float) and value > most:
            raise UserError(f"The most points for {part} are {most:g}.")


def _apply_edit(record: ClassRecord, name: str, edit: Edit) -> None:
    """Change the override of `name`, unless a field is no longer as the marker saw it."""
    now = record.overrides.fields(name)
    if changed := {
        key: now.get(key)
        for key, value in edit.set.items()
        if key in edit.seen
        and now.get(key) not in (edit.seen[key], None if is_blank(value) else value)
    }:
        names = ", ".join(changed)
        raise Conflict(f"Nothing was saved: someone else has changed {names} meanwhile.", changed)
    record.set_override(name, edit.set, edit.confirm)
