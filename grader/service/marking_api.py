"""The REST API's routes for marking by hand."""

from typing import Self
from urllib.parse import quote

from fastapi import HTTPException, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from grader.batch.marks import Status
from grader.errors import UserError
from grader.intake.archive import MB
from grader.intake.limits import UPLOAD_BYTES
from grader.lms.names import file_name
from grader.service.api import new_router, problems
from grader.service.handed_in import handed_in, shown_type
from grader.service.lookup import TheDesk, TheFolder, TheUpload, paper_of
from grader.service.marksheet import Edit, Fields, Marksheet, Paper

router = new_router()


class Marked(BaseModel):
    status: Status
    mark: float | None = Field(description="The final one. Null while it is held back.")
    out_of: float
    why: str = Field(description="It is held back, or differs from the score.")
    maxima: dict[str, float] = Field(description="Of each part that `points.PART` may set.")
    fields: Fields = Field(description="The student's override.")
    work: str = Field(description="Changes with the student's files, and with the maxima.")

    @classmethod
    def of(cls, paper: Paper) -> Self:
        return cls(
            status=paper.mark.status,
            mark=paper.mark.value,
            out_of=paper.mark.out_of,
            why=paper.mark.why,
            maxima=paper.maxima,
            fields=paper.fields,
            work=paper.work,
        )


@router.get("/uploads/{id}/marks/{name}")
def get_mark(name: str, upload: TheUpload, folder: TheFolder) -> Marked:
    """For a student who handed in nothing, `name` is their id in the gradebook."""
    return Marked.of(paper_of(Marksheet(folder, upload), name))


@router.patch("/uploads/{id}/marks/{name}", responses=problems(400, 409))
def edit_mark(name: str, edit: Edit, desk: TheDesk, upload: TheUpload, folder: TheFolder) -> Marked:
    """Change single fields of a student's override, such as `points.report` and `comment`."""
    with desk.marking(upload) as sheet:
        sheet.edit_student(paper_of(sheet, name), edit)
    return get_mark(name, upload, folder)


@router.patch("/uploads/{id}/late", status_code=204, responses=problems(400, 409))
def edit_late_policy(edit: Edit, desk: TheDesk, upload: TheUpload) -> None:
    """Change single fields of `[late]`."""
    with desk.marking(upload) as sheet:
        sheet.edit_late(edit)


@router.get("/uploads/{id}/handed-in/{name}")
def list_handed_in(name: str, upload: TheUpload, desk: TheDesk) -> list[str]:
    """The paths of a student's files, and of those in their zips."""
    with handed_in(desk, upload, name) as files:
        return list(files)


@router.get("/uploads/{id}/handed-in/{name}/file", response_class=FileResponse)
def get_handed_in(name: str, path: str, upload: TheUpload, desk: TheDesk) -> Response:
    """One of them. A browser shows a PDF, a picture or text, and saves any other."""
    with handed_in(desk, upload, name) as files:
        if path not in files:
            raise HTTPException(404, "The student has no such file.")
        if files[path].size > UPLOAD_BYTES:
            raise UserError(f"The file is larger than {UPLOAD_BYTES // MB} MB.")
        content, shown = files[path].read(), shown_type(path)
    saved_as = quote(file_name(path.rpartition("/")[2]), safe="")
    disposition = f"{'inline' if shown else 'attachment'}; filename*=utf-8''{saved_as}"
    headers = {"Content-Disposition": disposition}
    return Response(content, 200, headers, shown or "application/octet-stream")
