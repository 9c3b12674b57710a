"""The output folder on disk. No other module writes into it.

Every file is replaced in one step or appended to, so reading needs no lock. The record is stored
twice: history/record.jsonl has a line for each version, and .batch/record.json has the latest.
Either one is enough to open the folder.
"""

import hashlib
import itertools
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from grader.batch.state import State, StoredFile, StoredFiles
from grader.errors import UserError
from grader.files import read_token, require_writable, write_atomically
from grader.intake.archive import MB, Member
from grader.intake.limits import UPLOAD_BYTES
from grader.lms.download import Files, is_large
from grader.report.models import Report, read_report

OVERRIDES = "overrides.toml"
RECORD = ".batch/record.json"
JOURNAL = "history/record.jsonl"
OVERRIDES_VERSIONS = "history/overrides"
FILES = "history/files"
LARGEST_KEPT = 50 * MB  # of a file that holds no code
_parse_record = lru_cache(maxsize=1)(State.model_validate_json)  # a service reads it many times


def hash_of(content: str | bytes) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def printable(text: str) -> str:
    """Replace the halves of characters that a file's name or JSON can hold, but UTF-8 cannot."""
    return text.encode(errors="replace").decode()


class OutputFolder:
    """Files are named by their path within the folder, with slashes."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.moves: dict[str, str | None] = {}  # the new names of reports, until `move_reports`
        self._unwritten: dict[str, Callable[[], bytes]] = {}  # stored files, by hash

    @contextmanager
    def locked(self, on_wait: Callable[[], None]) -> Iterator[None]:
        """Lock the folder. The system releases the lock if this process dies."""
        require_writable(self.root)
        lock = FileLock(self.root / ".batch" / "lock")
        try:
            (self.root / ".batch").mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                on_wait()
                lock.acquire()
        except OSError as error:
            raise UserError(f"Cannot write to {self.root}: {error.strerror}.") from error
        try:
            yield
        finally:
            lock.release()

    def has(self, name: str) -> bool:
        return (self.root / name).exists()

    def read(self, name: str) -> bytes | None:
        try:
            return (self.root / name).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise UserError(f"Cannot read {self.root / name}: {error.strerror}.") from error

    def list_names(self, name: str = "") -> list[str]:
        try:
            return os.listdir(self.root / name)  # noqa: PTH208 - ten times faster than iterdir
        except (FileNotFoundError, NotADirectoryError):
            return []

    def write(self, name: str, content: str | bytes) -> None:
        write_atomically(self.root / name, content)

    def append(self, name: str, text: str) -> int:
        """Add to the end of a file, and return its new size."""
        if not self.has(name):
            self.write(name, "")  # which makes it readable by its owner alone
        with (self.root / name).open("ab") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
            return file.tell()

    def remove(self, name: str) -> None:
        if (path := self.root / name).is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)

    def keep(self, name: str) -> str:
        """Copy a file to the history, as alice.1.json and then alice.2.json. Return the copy."""
        stem, _, suffix = name.removeprefix(".batch/").rpartition(".")
        copies = (f"history/{stem}.{number}.{suffix}" for number in itertools.count(1))
        copy = next(copy for copy in copies if not self.has(copy))
        self.write(copy, self.read(name) or b"")
        return copy

    def token(self) -> str:
        return read_token(self.root / ".batch" / "token")

    # Students' files and gradebooks, which are stored by hash.

    def store(self, size: int, read: Callable[[], bytes]) -> StoredFile:
        """Take a file. It is written only by `flush`, so a command that is refused leaves none."""
        try:
            digest = hash_of(read())
        except ConnectionError:  # the LMS is gone, for every later student too
            raise
        except (UserError, OSError) as error:
            return StoredFile(size=size, problem=printable(str(error)))
        if not self.has(f"{FILES}/{digest}"):
            self._unwritten[digest] = read
        return StoredFile(hash=digest, size=size)

    def store_all(
        self, files: Files, instead: Callable[[str], StoredFile | None] = lambda _: None
    ) -> StoredFiles:
        """Take a student's files. `instead` may give an entry for a large one, to spare a read."""
        stored, bytes_left = {}, UPLOAD_BYTES
        large = {path for path, file in files.items() if is_large(path, file.size)}
        for path, file in sorted(files.items(), key=lambda f: (f[0] in large, f[1].size, f[0])):
            if file.size > (min(bytes_left, LARGEST_KEPT) if path in large else bytes_left):
                problem = f"{path} is over the limit, with {file.size:,} bytes."
                stored[path] = StoredFile(size=file.size, problem=problem)
            else:
                stored[path] = (path in large and instead(path)) or self.store(file.size, file.read)
                bytes_left -= file.size
        return stored

    def fetch_once(self, key: str, fetch: Callable[[], bytes]) -> bytes:
        """Store a fetched file at once, so that a batch that is cut off need not fetch it again."""
        note = f".batch/remote/{hash_of(key)}"
        digest = self.read(note)
        content = self.read(f"{FILES}/{digest.decode()}") if digest else None
        if content is None:
            content = fetch()
            self.write(f"{FILES}/{hash_of(content)}", content)
            self.write(note, hash_of(content))
        return content

    def flush(self) -> None:
        while self._unwritten:
            content = self._unwritten.popitem()[1]()
            self.write(f"{FILES}/{hash_of(content)}", content)

    def read_stored(self, file: StoredFile) -> bytes:
        if file.hash in self._unwritten:
            return self._unwritten[file.hash]()
        content = self.read(f"{FILES}/{file.hash}") if file.hash else None
        if content is None:
            raise UserError(file.problem or "qgrade's copy of a file is missing. Give it again.")
        return content

    def open_stored(self, files: StoredFiles) -> Files:
        return {p: Member(p, f.size, partial(self.read_stored, f)) for p, f in files.items()}

    # Reports.

    def report_names(self) -> set[str]:
        return {name[:-5] for name in self.list_names() if name[0] != "." and name[-5:] == ".json"}

    def report(self, name: str) -> Report | None:
        """Return a report, or None if it is missing or damaged or `name` cannot be a report's."""
        name = next((old for old, new in self.moves.items() if new == name), name)
        path = self.root / f"{name}.json"
        try:
            report = read_report(path) if path.stem == name else None
        except UserError:
            return None
        return report if isinstance(report, Report) else None

    def save_report(self, report: Report) -> None:
        """Write a report, and keep the one that it replaces. A failure replaces no good report."""
        name = report.submission
        if report.status != "graded" and (last := self.report(name)) and last.status == "graded":
            return
        content = (report.model_dump_json(indent=2) + "\n").encode()
        if self.read(f"{name}.json") not in (None, content):
            self.keep(f"{name}.json")
        self.write(f"{name}.json", content)

    def move_reports(self) -> None:
        """Move each report of `moves` to the history, and write it again if it has a new name."""
        while self.moves:
            name, new_name = self.moves.popitem()
            if report := self.report(name):
                if new_name:
                    self.save_report(report.model_copy(update={"submission": new_name}))
                self.keep(f"{name}.json")
                self.remove(f"{name}.json")

    # overrides.toml.

    def overrides_text(self) -> str:
        try:
            return (self.read(OVERRIDES) or b"").decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeDecodeError:
            raise UserError(f"{self.root / OVERRIDES} is not UTF-8. Save it as UTF-8.") from None

    def keep_overrides(self, by_form: bool = False) -> None:
        """Copy overrides.toml to the history, unless the latest copy there is the same.

        Consecutive saves in the marking form share one copy, or a large class would need
        gigabytes. The journal has the values of each of those saves.
        """
        latest = max(filter(_is_version, self.list_names(OVERRIDES_VERSIONS)), default="00000")
        content = self.read(OVERRIDES)
        if content and content != self.read(f"{OVERRIDES_VERSIONS}/{latest}"):
            suffix = "-form.toml" if by_form else ".toml"
            number = int(latest[:5]) + (0 if by_form and latest.endswith(suffix) else 1)
            self.write(f"{OVERRIDES_VERSIONS}/{number:05}{suffix}", content)

    # The record.

    def load_state(self) -> tuple[State | None, bool]:
        """Return the latest version that can be read, and whether record.json was usable."""
        content, latest = self.read(RECORD) or b"", None
        try:
            latest = _parse_record(content).copied()
        except ValidationError as error:
            for problem in error.errors():
                if problem["loc"] == ("version",) and problem["input"] != 1:
                    raise UserError(f"{self.root} is from a later qgrade. Upgrade.") from None
        if latest and latest.journal_size >= self._journal_size():
            return latest, True
        return self._replay() or latest, latest is not None

    def save_state(self, state: State, before: State) -> None:
        """Append what differs from `before` to the journal, and then write record.json."""
        is_whole = not before.journal_size or before.journal_size != self._journal_size()
        changes = _changes(None if is_whole else before, state)
        if changes:
            line = {"time": datetime.now(UTC).isoformat(), "whole": is_whole, "changes": changes}
            # The line break comes first, to end any line that a crash cut short.
            state.journal_size = self.append(JOURNAL, f"\n{json.dumps(line)}")
            self.write(RECORD, state.model_dump_json())

    def _journal_size(self) -> int:
        return (self.root / JOURNAL).stat().st_size if self.has(JOURNAL) else 0

    def _replay(self) -> State | None:
        """Rebuild the record from the journal. Only its last line may be unreadable."""
        content = self.read(JOURNAL) or b""
        stored: dict[str, Any] | None = None
        has_gap = False
        for text in filter(None, content.split(b"\n")):
            try:
                line = from_json(text)
                base = {"students": {}} if line["whole"] else None if has_gap else stored
                stored, has_gap = base and _apply(base, line["changes"]), False
            except (ValueError, LookupError, TypeError):
                has_gap = True
        with suppress(ValidationError):
            if stored:
                return State.model_validate(
                    stored | {"journal_size": 0 if has_gap else len(content)}
                )
        return None


def _is_version(name: str) -> bool:
    return name[:5].isdecimal()


def _changes(before: State | None, state: State) -> dict[str, Any]:
    """Return the fields that differ, as JSON. A student who has left the class is null."""
    earlier = before.students if before else {}
    students: dict[str, Any] = dict.fromkeys(earlier.keys() - state.students.keys())
    for name, student in state.students.items():
        if student is not earlier.get(name) and (fields := _fields(earlier.get(name), student)):
            students[name] = fields
    return _fields(before, state) | ({"students": students} if students else {})


def _fields(before: BaseModel | None, model: BaseModel) -> dict[str, Any]:
    names = type(model).model_fields.keys() - {"students", "journal_size"}
    changed = {n for n in names if before is None or getattr(before, n) != getattr(model, n)}
    return model.model_dump(mode="json", include=changed, exclude_defaults=before is None)


def _apply(stored: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    students = stored["students"]
    for name, fields in changes.get("students", {}).items():
        if fields is None:
            del students[name]
        else:
            students[name] = students.get(name, {}) | fields
    return stored | changes | {"students": students}
