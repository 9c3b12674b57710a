"""The service's folder. An upload is stored whole or not at all.

token                     the access token
assignment.json           which assignment the service grades
uploads/ID/upload.json    what was asked for, and how far it got
uploads/ID/files/         the submission's files, or the class's download
uploads/ID/gradebook
uploads/ID/reports/       the class record, as `qgrade batch` writes it
"""

import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Literal

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json

from grader.batch.identity import AssignmentId
from grader.batch.record import ClassRecord
from grader.errors import UserError
from grader.files import read_token, write_atomically
from grader.intake.archive import Member
from grader.intake.wanted import Wanted
from grader.lms.download import Download, open_download
from grader.lms.gradebook import MAX_BYTES, GradebookOptions
from grader.lms.system import Handin

State = Literal["queued", "grading", "done", "failed"]


class Upload(BaseModel):
    version: Literal[1] = 1
    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    kind: Literal["submission", "class"]
    name: str
    received: datetime = Field(default_factory=lambda: datetime.now(UTC))
    target: GradebookOptions = Field(
        default=GradebookOptions(), description="Which gradebook column to fill."
    )
    state: State = Field(default="queued", description="`failed` is the grader's failure.")
    error: str | None = None
    stage: str = ""
    done: int = 0
    total: int = 0
    mark: float | None = Field(default=None, description="Of a single submission.")

    @property
    def active(self) -> bool:
        return self.state in ("queued", "grading")


@dataclass(frozen=True)
class UploadFolder:
    path: Path

    @property
    def reports(self) -> Path:
        return self.path / "reports"

    def save(self, upload: Upload, gradebook: bytes | None = None) -> None:
        if gradebook:
            write_atomically(self.path / "gradebook", gradebook)
        write_atomically(self.path / "upload.json", upload.model_dump_json())

    def gradebook(self) -> bytes | None:
        if not (self.path / "gradebook").exists():
            return None
        with (self.path / "gradebook").open("rb") as file:
            return file.read(MAX_BYTES + 1)

    @contextmanager
    def download(self, upload: Upload, wanted: Wanted) -> Iterator[Download]:
        paths = sorted((self.path / "files").iterdir())
        if upload.kind == "class":
            with open_download(paths[0], wanted) as download:
                yield download
        else:
            files = {p.name: Member(p.name, p.stat().st_size, p.read_bytes) for p in paths}
            yield Download(None, [(Handin(upload.name, upload.name), files)], [])


@dataclass(frozen=True)
class ServiceFolder:
    root: Path

    def token(self) -> str:
        return read_token(self.root / "token")

    def assignment(self) -> AssignmentId | None:
        """Return the assignment that the uploads are graded on, or None if there are none."""
        own = self.root / "assignment.json"
        if own.exists() and any(self.root.glob("uploads/*")):
            try:
                return ClassRecord.read_assignment(own.read_bytes())
            except (ValueError, AttributeError):
                raise UserError(f"{own} is damaged. Delete it, and give --assignment.") from None
        for upload in reversed(self._uploads()):
            if found := ClassRecord.open(self.upload(upload.id).reports).state.assignment:
                return replace(found, folder=None, lineage=None)  # its path is from another folder
        return None

    def save_assignment(self, assignment: AssignmentId) -> None:
        write_atomically(self.root / "assignment.json", to_json(assignment))

    def upload(self, id_: str) -> UploadFolder:
        return UploadFolder(self.root / "uploads" / id_)

    def recover(self) -> list[Upload]:
        """Clear what a crash left half received, and return all accepted uploads, oldest first."""
        shutil.rmtree(self.root / "partial", ignore_errors=True)
        for name in ("partial", "uploads"):
            (self.root / name).mkdir(mode=0o700, exist_ok=True)
        _sync(self.root)
        return self._uploads()

    def _uploads(self) -> list[Upload]:
        found = []
        for path in (self.root / "uploads").glob("*/upload.json"):
            try:
                found.append(Upload.model_validate_json(path.read_bytes()))
            except ValidationError:
                raise UserError(f"{path} is damaged, or is from a later qgrade.") from None
        return sorted(found, key=lambda upload: upload.received)

    @contextmanager
    def receiving(self, upload: Upload, files: Mapping[str, IO[bytes]]) -> Iterator[UploadFolder]:
        """Write `files` aside for checking. If nothing is raised, they are stored for good."""
        aside = UploadFolder(self.root / "partial" / upload.id)
        try:
            (aside.path / "files").mkdir(parents=True)
            for name, source in files.items():
                with (aside.path / name).open("xb") as file:
                    shutil.copyfileobj(source, file)
                    file.flush()
                    os.fsync(file.fileno())
            yield aside
            aside.save(upload)
            _sync(aside.path / "files")
            _sync(aside.path)
            aside.path.rename(self.upload(upload.id).path)
            _sync(self.root / "uploads")
        finally:
            shutil.rmtree(aside.path, ignore_errors=True)

    def delete(self, id_: str) -> None:
        shutil.rmtree(self.upload(id_).path.rename(self.root / "partial" / id_))


def _sync(folder: Path) -> None:
    """Flush a folder, without which a new name in it may not survive a power cut."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
