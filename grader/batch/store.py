"""The output folder: what lies where, who is in the class, and taking turns to write."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from grader.errors import UserError
from grader.files import write_atomically
from grader.lms.system import Handin, SystemName
from grader.options import Progress, no_progress
from grader.report.models import Fingerprint, Report

Stamped = Literal["pages", "overrides"]


class Student(BaseModel):
    handin: Handin
    upload: str = ""  # a hash of the files, so that unchanged ones need not be parsed again
    fingerprint: Fingerprint | None = None  # that a report on these files has
    error: str = ""  # why the last attempt to grade them failed


class Roster(BaseModel):
    """The class, as of the last download."""

    version: Literal[1] = 1
    system: SystemName | None = None
    students: list[Student]
    strays: list[str] = []
    titles: tuple[str, ...] = ()


@dataclass(frozen=True)
class Store:
    """Every file is replaced in one step, so reading needs no lock."""

    root: Path

    @property
    def grades(self) -> Path:
        return self.root / "grades.csv"

    @property
    def attention(self) -> Path:
        return self.root / "attention.txt"

    @property
    def overrides(self) -> Path:
        return self.root / "overrides.toml"

    @property
    def feedback(self) -> Path:
        return self.root / "feedback"

    @property
    def upload(self) -> Path:
        """What goes back to the LMS."""
        return self.root / "for-lms"

    @property
    def state(self) -> Path:
        return self.root / ".batch"

    @contextmanager
    def locked(self, progress: Progress = no_progress) -> Iterator[None]:
        """The system frees the lock when its holder dies, however that happens."""
        try:
            self.state.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.state / "lock")
            try:
                lock.acquire(blocking=False)
            except Timeout:
                progress(f"Waiting for another batch in {self.root}", 0, 1)
                lock.acquire()
        except OSError as error:
            raise UserError(f"Cannot write to {self.root}: {error.strerror}.") from error
        try:
            yield
        finally:
            lock.release()

    def report_names(self) -> list[str]:
        return sorted(path.stem for path in self.root.glob("[!.]*.json"))

    def report(self, name: str) -> Report | None:
        """None if it is missing or damaged, or if `name` could not be a report's."""
        path = self.root / f"{name}.json"
        try:
            return Report.model_validate_json(path.read_bytes()) if path.stem == name else None
        except (OSError, ValueError):
            return None

    def save_report(self, report: Report) -> None:
        content = report.model_dump_json(indent=2) + "\n"
        write_atomically(self.root / f"{report.submission}.json", content)

    def roster(self) -> Roster | None:
        """None if it is missing or damaged: the next batch makes it again."""
        try:
            return Roster.model_validate_json((self.state / "roster.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def save_roster(self, roster: Roster) -> None:
        write_atomically(self.state / "roster.json", roster.model_dump_json())

    def stamps(self, kind: Stamped) -> dict[str, str]:
        """By submission: what its feedback page was made from, or its override was written for."""
        try:
            return dict(json.loads((self.state / f"{kind}.json").read_bytes()))
        except (FileNotFoundError, ValueError):
            return {}

    def save_stamps(self, kind: Stamped, stamps: dict[str, str]) -> None:
        write_atomically(self.state / f"{kind}.json", json.dumps(stamps))
