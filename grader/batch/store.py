"""The output folder: what lies where, replacing a report without losing it, and taking turns."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from grader.errors import UserError
from grader.files import write_atomically
from grader.options import Progress, no_progress
from grader.report.models import Report
from grader.report.stored import read_report

UPLOAD_NAMES = ("gradebook.csv", "gradebook.xls", "feedback.zip")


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
    def history(self) -> Path:
        return self.root / "history"

    @property
    def state(self) -> Path:
        return self.root / ".batch"

    @property
    def record(self) -> Path:
        return self.state / "record.json"

    @property
    def fetched(self) -> Path:
        """The files that came through an LMS's API."""
        return self.state / "fetched"

    @property
    def handed_in(self) -> Path:
        return self.state / "handed-in"

    @property
    def sent(self) -> Path:
        return self.history / "sent.jsonl"

    @contextmanager
    def locked(self, progress: Progress = no_progress) -> Iterator[None]:
        """Hold the folder. The system frees it when the holder dies, however that happens."""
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

    def report_path(self, name: str) -> Path:
        return self.root / f"{name}.json"

    def report(self, name: str) -> Report | None:
        """None if it is missing or damaged, or if `name` could not be a report's."""
        path = self.report_path(name)
        try:
            report = read_report(path) if path.stem == name else None
        except UserError:
            return None
        return report if isinstance(report, Report) else None

    def save_report(self, report: Report) -> None:
        """Write a report, and keep the one that it replaces. A failure replaces no good one."""
        name = report.submission
        if report.status != "graded" and (last := self.report(name)) and last.status == "graded":
            return
        path, content = self.report_path(name), (report.model_dump_json(indent=2) + "\n").encode()
        if path.is_file() and path.read_bytes() != content:
            self.keep(path)
        write_atomically(path, content)

    def rename_report(self, old: str, new: str) -> None:
        if report := self.report(old):
            self.save_report(report.model_copy(update={"submission": new}))
            self.keep(self.report_path(old))
            self.report_path(old).unlink()

    def keep(self, path: Path) -> Path:
        """Copy a file of this folder to the history, as `alice.1.json`, then `alice.2.json`."""
        place = self.history / path.relative_to(self.root)
        copies = (place.with_stem(f"{path.stem}.{number}") for number in itertools.count(1))
        copy = next(copy for copy in copies if not copy.exists())
        write_atomically(copy, path.read_bytes())
        return copy
