"""The service's folder. An upload is there whole or not at all, and needs nothing else.

token                        what clients must show
assignment.json              which assignment the service grades
uploads/ID/upload.json       what was asked for, and how far it got
uploads/ID/files/            the submission's files, or the class's download
uploads/ID/gradebook
uploads/ID/reports/          as `qgrade batch` writes it
uploads/ID/result.json       the marks, and what needs attention
uploads/ID/exported          a hash of the overrides that the result and the exports were made under
"""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Literal, Self

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from grader.batch.attention import Attention
from grader.batch.grades import Line
from grader.batch.identity import AssignmentId
from grader.batch.joining import GradebookFile
from grader.batch.opening import open_record
from grader.batch.overrides import written_overrides
from grader.batch.store import Store
from grader.errors import UserError
from grader.files import write_atomically
from grader.intake.archive import Member
from grader.intake.wanted import Wanted
from grader.lms.download import Download, open_download
from grader.lms.gradebook import GradebookOptions
from grader.lms.system import Handin

State = Literal["queued", "grading", "done", "failed"]
_ASSIGNMENT_ID = TypeAdapter(AssignmentId)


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


class Notice(BaseModel):
    topic: str
    title: str
    entries: list[str]

    @classmethod
    def all_of(cls, attention: Attention) -> list[Self]:
        return [
            cls(topic=topic.name.lower(), title=topic.value, entries=entries)
            for topic, entries in attention.sections().items()
        ]


class Result(BaseModel):
    marks: list[Line] = Field(description="The lines of grades.csv.")
    attention: list[Notice]
    files: list[str] = Field(description="What the `files` route has for this upload.")
    how_to_import: str


@dataclass(frozen=True)
class Folder:
    """One upload's."""

    path: Path

    @property
    def store(self) -> Store:
        return Store(self.path / "reports")

    def save(self, upload: Upload) -> None:
        write_atomically(self.path / "upload.json", upload.model_dump_json())

    def save_result(self, result: Result, overrides_hash: str) -> None:
        write_atomically(self.path / "result.json", result.model_dump_json())
        write_atomically(self.path / "exported", overrides_hash)

    def outdate_result(self) -> None:
        write_atomically(self.path / "exported", "")

    def result_is_outdated(self) -> bool:
        stamp = self.path / "exported"  # an upload of qgrade 0.1.0 has none until it is marked
        has_result = stamp.exists() and (self.path / "result.json").exists()
        return has_result and stamp.read_text() != self.overrides_hash()

    def withdraw_result(self) -> None:
        (self.path / "result.json").unlink(missing_ok=True)

    def result(self) -> Result | None:
        try:
            return Result.model_validate_json((self.path / "result.json").read_bytes())
        except FileNotFoundError:
            return None

    def overrides_hash(self) -> str:
        """Of what they say, so the template that a first export writes changes nothing."""
        overrides = written_overrides(self.store.overrides)
        return hashlib.sha256(overrides.model_dump_json().encode()).hexdigest()

    def gradebook(self, upload: Upload) -> GradebookFile | None:
        path = self.path / "gradebook"
        return GradebookFile.read(path, upload.target, self.store) if path.exists() else None

    @contextmanager
    def download(self, upload: Upload, wanted: Wanted) -> Iterator[Download]:
        paths = sorted((self.path / "files").iterdir())
        if upload.kind == "class":
            with open_download(paths[0], wanted) as download:
                yield download
        else:
            files = {p.name: Member(p.name, p.stat().st_size, p.read_bytes) for p in paths}
            yield Download(None, [(Handin(upload.name, upload.name, ""), files)], [])


@dataclass(frozen=True)
class Uploads:
    root: Path

    def token(self) -> str:
        path = self.root / "token"
        if not path.exists():
            write_atomically(path, secrets.token_urlsafe(32) + "\n")
        token = path.read_text("utf-8-sig", errors="replace").strip()
        if len(token) < 20 or not token.isascii():
            raise UserError(f"{path} needs 20 or more ASCII characters. Delete it for a new one.")
        return token

    def assignment(self) -> AssignmentId | None:
        """The one that the uploads are graded on. None while there are none."""
        own = self.root / "assignment.json"
        if own.exists() and any(self.root.glob("uploads/*")):
            try:
                return _ASSIGNMENT_ID.validate_json(own.read_bytes())
            except ValidationError:
                raise UserError(f"{own} is damaged. Delete it, and give --assignment.") from None
        newest_first = (self.folder(upload.id) for upload in reversed(self._uploads()))
        known = (open_record(folder.store).assignment for folder in newest_first)
        found = next(filter(None, known), None)
        # An upload remembers the assignment's place from its own folder, so that is no use here.
        return found and AssignmentId(found.title, found.points, found.fingerprint)

    def save_assignment(self, assignment: AssignmentId) -> None:
        write_atomically(self.root / "assignment.json", _ASSIGNMENT_ID.dump_json(assignment))

    def folder(self, id_: str) -> Folder:
        return Folder(self.root / "uploads" / id_)

    def recover(self) -> list[Upload]:
        """All that were accepted, oldest first. What a crash left half received is cleared."""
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
    def receiving(self, upload: Upload, files: Mapping[str, IO[bytes]]) -> Iterator[Folder]:
        """Writes `files` aside for checking. If nothing is raised, they are on disk for good."""
        aside = Folder(self.root / "partial" / upload.id)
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
            aside.path.rename(self.folder(upload.id).path)
            _sync(self.root / "uploads")
        finally:
            shutil.rmtree(aside.path, ignore_errors=True)

    def delete(self, id_: str) -> None:
        shutil.rmtree(self.folder(id_).path.rename(self.root / "partial" / id_))


def _sync(folder: Path) -> None:
    """A new name outlasts a power cut only once its folder is flushed."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
