"""From a request's path to what it names. No part of a path reaches the disk unchecked."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request

from grader.report.models import Report
from grader.service.queue import Queue
from grader.service.uploads import Folder, Upload


async def _queue(request: Request) -> Queue:
    queue: Queue = request.app.state.queue
    return queue


TheQueue = Annotated[Queue, Depends(_queue)]


async def _upload(id: str, queue: TheQueue) -> Upload:
    if (upload := queue.uploads.get(id)) is None:
        raise HTTPException(404, "There is no such upload.")
    return upload.model_copy()  # which stands still while the request looks at it


TheUpload = Annotated[Upload, Depends(_upload)]


async def _folder(upload: TheUpload, queue: TheQueue) -> Folder:
    return queue.disk.folder(upload.id)


TheFolder = Annotated[Folder, Depends(_folder)]


def _report(name: str, folder: TheFolder) -> Report:
    if (report := folder.store.report(name)) is None:
        raise HTTPException(404, "There is no such report, or not yet.")
    return report


TheReport = Annotated[Report, Depends(_report)]
