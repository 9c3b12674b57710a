"""The REST API."""

from typing import IO, Annotated, Any

from fastapi import APIRouter, Depends, Form, HTTPException, Query, Response, UploadFile
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from grader.errors import UserError
from grader.lms.gradebook import GradebookOptions
from grader.lms.names import file_name, fold
from grader.lms.registry import grade_columns
from grader.lms.sheet import MAX_BYTES
from grader.report.models import Report
from grader.report.student import StudentReport
from grader.service.desk import Busy
from grader.service.lookup import (
    TheDesk,
    TheExportedUpload,
    TheFeedback,
    TheFolder,
    TheQueue,
    TheReport,
    TheUpload,
)
from grader.service.queue import STILL_GRADING
from grader.service.uploads import Result, Upload


class Problem(BaseModel):
    detail: str


class Status(Upload):
    result: Result | None = None


def problems(*codes: int) -> dict[int | str, dict[str, Any]]:
    return {code: {"model": Problem} for code in codes}


def new_router() -> APIRouter:
    # The gate checks the token. This only tells the schema about it.
    bearer = Depends(HTTPBearer(auto_error=False))
    return APIRouter(prefix="/api", dependencies=[bearer], responses=problems(401, 404, 422))


_TAKES = problems(400, 413, 429)
router = new_router()
grading = new_router()  # for routes that need a queue


@grading.post("/submissions", status_code=202, responses=_TAKES)
def upload_submission(
    queue: TheQueue, response: Response, name: Annotated[str, Form()], files: list[UploadFile]
) -> Upload:
    """Grade one student's work: the assignment's file and its helpers, a notebook or a zip."""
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
    """What `column` may be for this gradebook, which is not stored."""
    return grade_columns(gradebook.file.read(MAX_BYTES + 1))


@router.get("/uploads")
def list_uploads(
    desk: TheDesk,
    skip: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> list[Upload]:
    """The newest first."""
    return list(desk.uploads.values())[::-1][skip : skip + limit]


@router.get("/uploads/{id}")
def get_upload(upload: TheExportedUpload, folder: TheFolder) -> Status:
    """Progress; and the result, once `state` is `done` or `failed`."""
    return Status(**dict(upload), result=None if upload.active else folder.result())


@grading.post("/uploads/{id}/rerun", status_code=202, responses=_TAKES | problems(409))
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


@grading.delete("/uploads/{id}", status_code=204, responses=problems(409))
def delete_upload(queue: TheQueue, upload: TheUpload) -> None:
    """Remove a finished upload, with its files and reports."""
    queue.delete(upload)


@router.get("/uploads/{id}/reports/{name}")
def get_report(report: TheReport) -> Report:
    """The instructor's report. It tells of the hidden matrices, so keep it from students."""
    return report


@router.get("/uploads/{id}/reports/{name}/student")
def get_student_report(name: str, feedback: TheFeedback) -> StudentReport:
    """The student's version of the report, with the final mark. 404 while that is held back."""
    return feedback.model_copy(update={"submission": name})


@grading.get("/uploads/{id}/files/{name}", response_class=FileResponse, responses=problems(409))
def get_file(name: str, upload: TheExportedUpload, folder: TheFolder) -> Response:
    """One of `result.files`: grades.csv, the filled gradebook or feedback.zip."""
    if upload.active:
        raise Busy(STILL_GRADING)
    result, store = folder.result(), folder.store
    path = store.grades if name == store.grades.name else store.upload / name
    if result is None or name not in result.files or not path.exists():
        raise HTTPException(404, "The upload has no such file.")
    return FileResponse(path, filename=name, media_type="application/octet-stream")


def _name_of(file: UploadFile) -> str:
    return file_name((file.filename or "").replace("\\", "/").rpartition("/")[2])


def _located(upload: Upload, response: Response) -> Upload:
    response.headers["Location"] = f"/api/uploads/{upload.id}"
    return upload
