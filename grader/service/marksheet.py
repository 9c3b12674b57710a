"""Marking a class by hand: its overrides.toml, read and changed one field at a time."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field, JsonValue, ValidationError
from pydantic_core import PydanticSerializationError

from grader.batch.joining import open_marks
from grader.batch.marks import Mark, Marks
from grader.batch.opening import open_record
from grader.batch.overrides import TEMPLATE, LatePolicy, Override, overrides_text, parse_overrides
from grader.batch.record import Listing, Student
from grader.errors import UserError
from grader.files import write_atomically
from grader.findings import CheckId
from grader.lms.gradebook import Row
from grader.lms.join import Join
from grader.lms.names import file_name
from grader.lms.registry import grade_columns
from grader.lms.system import Handin
from grader.report.cohort import check_totals
from grader.report.models import Report
from grader.service.editing import Keys, edited
from grader.service.uploads import Folder, Upload

Fields = dict[str, JsonValue]  # by their keys in overrides.toml, such as `points.report`


class Edit(BaseModel):
    set: Fields = Field(description="Null removes a field. Those not named stay as they are.")
    seen: Fields = Field(
        default={}, description="What you last saw in a field, or null. Any other value is a 409."
    )
    work: str | None = Field(default=None, description="The student's, as you last saw it.")


class Outdated(Exception):
    """The edit was made for other work than the student's is now."""


class Conflict(Exception):
    """Someone else has changed fields that an edit changes too."""

    def __init__(self, now: Fields) -> None:
        self.now = now


@dataclass(frozen=True)
class Paper:
    """All that marking one student needs."""

    student: Student
    report: Report | None
    mark: Mark
    maxima: dict[str, float]
    fields: Fields

    @property
    def scores(self) -> dict[CheckId, float]:
        """The report's own, for each check that can be given other points."""
        totals = check_totals(self.report) if self.report else {}
        return {id_: score for id_, (score, _) in totals.items() if id_ in self.maxima}

    @property
    def work(self) -> str:
        """Tells what is being marked from what a later batch may put in its place."""
        code = self.student.fingerprint and self.student.fingerprint.submission
        facts = code, self.student.kept_files, self.maxima, self.mark.out_of
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    @property
    def sets_checks(self) -> bool:
        return any(f"points.{id_}" in self.fields for id_ in self.scores)


class Marksheet:
    """A class's marks as they were when this was opened."""

    def __init__(self, folder: Folder, upload: Upload) -> None:
        self._store, self._gradebook = folder.store, folder.gradebook(upload)
        self._text = overrides_text(self._store.overrides) or TEMPLATE
        self.marks, self.joined = self._open(self._text)
        self.changed: list[Student] = []  # whose marks a save may have moved

    @property
    def absent(self) -> list[Row]:
        """The students who handed in nothing, and have no override."""
        rows = self.joined.absent if self.joined else self.marks.record.unenrolled()
        return [row for row in rows if row.key == file_name(row.key)]

    @property
    def columns(self) -> list[str]:
        """Those that could be filled in place of the present one."""
        if not (self._gradebook and self.joined):
            return []
        present = self.joined.book.header[self.joined.book.grade]
        return [title for title in grade_columns(self._gradebook.content) if title != present]

    @property
    def late(self) -> Fields:
        return _fields(self.marks.overrides.late)

    def paper(self, name: str) -> Paper | None:
        student = next((s for s in self.marks.record.students if s.name == name), None)
        if student is None and (row := next((r for r in self.absent if r.key == name), None)):
            student = Student(handin=Handin(name, name, ""), listing=Listing.of([row]), absent=True)
        if student is None:
            return None
        marks, report = self.marks, self._store.report(name)
        maxima = marks.maxima(marks.current(student, report))
        fields = _fields(marks.override(student))
        return Paper(student, report, marks.final(student, report), maxima, fields)

    def edit_student(self, paper: Paper, edit: Edit) -> None:
        if edit.work not in (None, paper.work):
            raise Outdated(
                "Not saved: this student's work or its points have changed since you opened it. "
                "Copy your comment, and load the page again."
            )
        written = parse_overrides(self._text, "").students
        names = self.marks.record.names()
        name = next((n for n in written if names.get(file_name(n)) == paper.student.name), None)
        for key, value in edit.set.items():
            part = key.removeprefix("points.")
            most = paper.maxima.get(part, 0)
            if part != key and isinstance(value, int | float) and value > most:
                raise UserError(f"The most points for {part} are {most:g}.")
        self._save(("students", name or paper.student.name), Override, paper.fields, edit)
        self.changed = [paper.student]

    def edit_late(self, edit: Edit) -> None:
        self._save(("late",), LatePolicy, self.late, edit)
        self.changed = self.marks.record.students

    def _save(self, table: Keys, model: type[BaseModel], now: Fields, edit: Edit) -> None:
        """The caller has held the store's lock since this was opened."""
        wanted = {key: None if _is_blank(value) else value for key, value in edit.set.items()}
        if changed := {
            key: now.get(key)
            for key, value in wanted.items()
            if key in edit.seen and now.get(key) not in (edit.seen[key], value)
        }:
            raise Conflict(changed)
        _check(model, now | wanted)
        changes = {(*table, *key.split(".", 1)): _in_toml(key, v) for key, v in wanted.items()}
        text = edited(self._text, changes)
        marks, _ = self._open(text)  # refuses what a batch would
        marks.note_rulings()
        marks.record.save(self._store)  # first, since the text may name a student who is new to it
        write_atomically(self._store.overrides, text)

    def _open(self, text: str) -> tuple[Marks, Join | None]:
        return open_marks(self._store, open_record(self._store), self._gradebook, text)


def _fields(section: BaseModel | None) -> Fields:
    fields = section.model_dump(mode="json", exclude_unset=True) if section else {}
    points = fields.pop("points", {})
    fields |= {f"points.{part}": value for part, value in points.items()}
    return {key: value for key, value in fields.items() if not _is_blank(value)}


def _check(model: type[BaseModel], fields: Fields) -> None:
    """Refuse a bad value in the form's terms, before it is a line of a file."""
    values: dict[str, Any] = {}
    for key, value in fields.items():
        field, _, part = key.partition(".")
        if field not in model.model_fields or (field == "points") != ("." in key):
            raise UserError(f"There is no field {key!r}.")
        if value is not None:
            given = _in_toml(key, value)
            values[field] = values.get(field, {}) | {part: given} if field == "points" else given
    try:
        if values:
            model.model_validate(values).model_dump_json()  # which half a character fails
    except ValidationError as error:
        first = error.errors()[0]
        about, problem = (
            " ".join(map(str, first["loc"])),
            first["msg"].removeprefix("Value error, "),
        )
        raise UserError(f"Not saved: {about}{': ' if about else ''}{problem}.") from None
    except PydanticSerializationError:
        raise UserError("Not saved: the text is not Unicode.") from None


def _is_blank(value: JsonValue) -> bool:
    return value is False or value in (None, "")


def _in_toml(key: str, value: JsonValue) -> object:
    """JSON has no times. A date alone is left as text, and so refused."""
    if key == "deadline" and isinstance(value, str) and ":" in value:
        with suppress(ValueError):
            return datetime.fromisoformat(value)
    return value
