"""From a request's path to what it names. No part of a path reaches the disk unchecked."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request

from grader.batch.standing import Standings
from grader.report.models import Report
from grader.report.student import StudentReport
from grader.service.desk import Desk
from grader.service.marksheet import Marksheet, Paper
from grader.service.queue import Queue
from grader.service.uploads import Folder, Upload


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


TheDesk = Annotated[Desk, Depends(_desk)]
TheQueue = Annotated[Queue, Depends(_desk)]  # for routes that only `qgrade serve` has


async def _upload(id: str, desk: TheDesk) -> Upload:
    if (upload := desk.uploads.get(id)) is None:
        raise HTTPException(404, "There is no such upload.")
    return upload.model_copy()  # which stands still while the request looks at it


TheUpload = Annotated[Upload, Depends(_upload)]


def _exported(upload: TheUpload, desk: TheDesk) -> Upload:
    return desk.exported(upload)


TheExportedUpload = Annotated[Upload, Depends(_exported)]


async def _folder(upload: TheUpload, desk: TheDesk) -> Folder:
    return desk.folder(upload)


TheFolder = Annotated[Folder, Depends(_folder)]


def _report(name: str, folder: TheFolder) -> Report:
    if (report := folder.store.report(name)) is None:
        raise HTTPException(404, "There is no such report, or not yet.")
    return report


TheReport = Annotated[Report, Depends(_report)]


def paper_of(sheet: Marksheet, name: str) -> Paper:
    if (paper := sheet.paper(name)) is None:
        raise HTTPException(404, "There is no such student, or not yet.")
    return paper


def _feedback(name: str, folder: TheFolder, report: TheReport) -> StudentReport:
    standing = Standings(folder.store).of(name, report)
    if (seen := standing.for_student()) is None:
        # Not why: a course's own system may pass this answer on to the student.
        raise HTTPException(404, f"{standing.student.name} has no feedback yet.")
    return seen


TheFeedback = Annotated[StudentReport, Depends(_feedback)]
