"""The REST API."""

from typing import IO, Annotated, Any, Self
from urllib.parse import quote

from fastapi import APIRouter, Depends, Form, HTTPException, Query, Response, UploadFile
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

from grader.batch import marks
from grader.errors import UserError
from grader.intake.limits import UPLOAD_BYTES
from grader.lms.download import file_name
from grader.lms.gradebook import GradebookOptions
from grader.lms.sheet import MAX_BYTES, fold
from grader.report.models import Report
from grader.report.student import StudentReport
from grader.service.columns import grade_columns
from grader.service.handed_in import handed_in, shown_type
from grader.service.lookup import (
    TheExportedUpload,
    TheFeedback,
    TheFolder,
    TheQueue,
    TheReport,
    TheUpload,
    paper_of,
)
from grader.service.marksheet import Edit, Fields, Marksheet, Paper
from grader.service.uploads import Result, Upload


class Problem(BaseModel):
    detail: str


class Status(Upload):
    result: Result | None = None


class Marked(BaseModel):
    status: marks.Status
    mark: float | None = Field(description="The final one. Null while it is held back.")
    out_of: float
    why: str = Field(description="It is held back, or differs from the score.")
    maxima: dict[str, float] = Field(description="Of each part that `points.PART` may set.")
    fields: Fields = Field(description="The student's override.")

    @classmethod
    def of(cls, paper: Paper) -> Self:
        return cls(
            status=paper.mark.status,
            mark=paper.mark.value,
            out_of=paper.mark.out_of,
            why=paper.mark.why,
            maxima=paper.maxima,
            fields=paper.fields,
        )


def _problems(*codes: int) -> dict[int | str, dict[str, Any]]:
    return {code: {"model": Problem} for code in codes}


_TAKES = _problems(400, 413, 429)
# The gate checks the token. This only tells the schema about it.
router = APIRouter(
    prefix="/api",
    dependencies=[Depends(HTTPBearer(auto_error=False))],
    responses=_problems(401, 404, 422),
)


@router.post("/submissions", status_code=202, responses=_TAKES)
def upload_submission(
    queue: TheQueue, response: Response, name: Annotated[str, Form()], files: list[UploadFile]
) -> Upload:
    """Grade one student's work: `agent.py` and its helpers, a notebook or a zip."""
    named = {f"files/{_name_of(file)}": file.file for file in files}
    if len(set(map(fold, named))) < len(files):
        raise UserError("Two files have the same name. Send them in a zip.")
    return _located(queue.accept(Upload(kind="submission", name=file_name(name)), named), response)


@router.post("/classes", status_code=202, responses=_TAKES)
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


@router.post("/columns", responses=_TAKES)
def list_columns(gradebook: UploadFile) -> list[str]:
    """What `column` may be for this gradebook; nothing, if it has no choice. Stores nothing."""
    return grade_columns(gradebook.file.read(MAX_BYTES + 1))


@router.get("/uploads")
def list_uploads(
    queue: TheQueue,
    skip: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> list[Upload]:
    """The newest first."""
    return list(queue.uploads.values())[::-1][skip : skip + limit]


@router.get("/uploads/{id}")
def get_upload(upload: TheExportedUpload, folder: TheFolder) -> Status:
    """Progress; and the result, once `state` is `done` or `failed`."""
    return Status(**dict(upload), result=None if upload.active else folder.result())


@router.post("/uploads/{id}/rerun", status_code=202, responses=_TAKES | _problems(409))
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


@router.delete("/uploads/{id}", status_code=204, responses=_problems(409))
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


@router.get("/uploads/{id}/marks/{name}")
def get_mark(name: str, upload: TheUpload, folder: TheFolder) -> Marked:
    """For a student who handed in nothing, `name` is their id in the gradebook."""
    return Marked.of(paper_of(Marksheet(folder, upload), name))


@router.patch("/uploads/{id}/marks/{name}", responses=_problems(400, 409))
def edit_mark(
    name: str, edit: Edit, queue: TheQueue, upload: TheUpload, folder: TheFolder
) -> Marked:
    """Change single fields of a student's override, such as `points.report` and `comment`."""
    with queue.marking(upload) as sheet:
        sheet.edit_student(paper_of(sheet, name), edit)
    return get_mark(name, upload, folder)


@router.patch("/uploads/{id}/late", status_code=204, responses=_problems(400, 409))
def edit_late_policy(edit: Edit, queue: TheQueue, upload: TheUpload) -> None:
    """Change single fields of `[late]`."""
    with queue.marking(upload) as sheet:
        sheet.edit_late(edit)


@router.get("/uploads/{id}/handed-in/{name}")
def list_handed_in(name: str, upload: TheUpload, folder: TheFolder) -> list[str]:
    """The paths of a student's files, and of those in their zips."""
    with handed_in(folder, upload, name) as files:
        return list(files)


@router.get("/uploads/{id}/handed-in/{name}/file", response_class=FileResponse)
def get_handed_in(name: str, path: str, upload: TheUpload, folder: TheFolder) -> Response:
    """One of them. A browser shows a PDF, a picture or text, and saves any other."""
    with handed_in(folder, upload, name) as files:
        if path not in files:
            raise HTTPException(404, "The student has no such file.")
        if files[path].size > UPLOAD_BYTES:
            raise UserError(f"The file is larger than {UPLOAD_BYTES / 10**6:.0f} MB.")
        content, shown = files[path].read(), shown_type(path)
    saved_as = quote(file_name(path.rpartition("/")[2]), safe="")
    disposition = f"{'inline' if shown else 'attachment'}; filename*=utf-8''{saved_as}"
    headers = {"Content-Disposition": disposition}
    return Response(content, 200, headers, shown or "application/octet-stream")


@router.get("/uploads/{id}/files/{name}", response_class=FileResponse, responses=_problems(409))
def get_file(name: str, upload: TheExportedUpload, folder: TheFolder) -> Response:
    """One of `result.files`: grades.csv, the filled gradebook or feedback.zip."""
    if upload.active:
        raise HTTPException(409, "The upload is still being graded.")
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
