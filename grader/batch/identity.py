"""Which assignment a folder of marks belongs to: the same one edited, or the next lab?

The next lab may be a copy of the last one's folder, secret included, so the secret alone cannot
tell. Where an assignment has stayed in its place, it is the same unless both its title and its
content have changed. Anywhere else, it is the same only if neither has.
"""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from grader.assignment.model import Assignment
from grader.errors import UserError
from grader.report.models import Report
from grader.settings.model import ManualSettings
from grader.settings.reading import SETTINGS_FILE

WHAT_TO_DO = (
    "For another assignment, give another --out. If it is the same one, add --same-assignment."
)


@dataclass(frozen=True)
class RememberedPath:
    """A path as an output folder remembers it, so that the two can move together or apart."""

    absolute: str
    relative: str

    @classmethod
    def of(cls, path: Path, root: Path) -> Self:
        path, root = path.resolve(), root.resolve()
        same_drive = path.anchor == root.anchor
        return cls(str(path), os.path.relpath(path, root) if same_drive else str(path))

    def find(self, root: Path, holding: str = "") -> Path | None:
        """Where it is now, if it still exists, with the file `holding` inside."""
        candidates = Path(self.absolute), (root.resolve() / self.relative).resolve()
        return next((path for path in candidates if (path / holding).exists()), None)


@dataclass(frozen=True)
class AssignmentId:
    title: str
    points: float  # of the checks
    fingerprint: str
    lineage: int | None = None  # follows from the secret. None if known only from a report
    place: RememberedPath | None = None  # None for the built-in one, too
    manual: dict[str, ManualSettings] = field(default_factory=dict)

    @classmethod
    def of(cls, assignment: Assignment, built_in: bool, root: Path) -> Self:
        return cls(
            assignment.settings.title,
            assignment.settings.points.total,
            assignment.fingerprint,
            assignment.seed("class record"),
            None if built_in else RememberedPath.of(assignment.folder, root),
            assignment.settings.manual,
        )

    @classmethod
    def of_report(cls, report: Report) -> Self:
        return cls(report.title, report.max_score, report.fingerprint.assignment)

    def folder(self, root: Path) -> Path | None:
        """The assignment's folder, for a command that names none. None for the built-in one."""
        if self.place is None:
            return None
        if folder := self.place.find(root, SETTINGS_FILE):
            return folder
        raise UserError(
            f"{root} holds the marks of {self.label}, which is no longer there. "
            "Give its new place with --assignment."
        )

    @property
    def label(self) -> str:
        if self.place:
            return f"{self.title!r} in {self.place.absolute}"
        return repr(self.title) if self.lineage is None else f"the built-in {self.title!r}"


def continued(
    known: AssignmentId | None, given: AssignmentId, root: Path, confirmed: bool
) -> AssignmentId:
    """What `root` should remember from now on. Raises UserError if `given` is another assignment.

    `confirmed` is the instructor's word that it is the same.
    """
    if known is None or confirmed:
        return given
    if known.lineage is None:
        if known.fingerprint == given.fingerprint:
            return given
        difference = (
            "Its settings, matrices or secret differ, and the reports do not say where their "
            "own assignment is: name that with --assignment"
        )
    elif known.lineage != given.lineage:
        difference = "Its secret differs, and so do its runs and any generated matrices"
        if known.place is None and given.place is None:
            difference += ". Each machine has a built-in assignment of its own, in QGRADE_HOME"
    else:
        retitled, edited = known.title != given.title, known.fingerprint != given.fingerprint
        old_folder = known.place and known.place.find(root, SETTINGS_FILE)
        stayed = old_folder == Path(given.place.absolute) if given.place else known.place is None
        if stayed and not (retitled and edited):
            return given
        if not (retitled or edited):
            # A copy may yet be edited into the next lab, so the original stays the folder's own.
            moved = known.place and not old_folder
            return given if moved else replace(given, place=known.place)
        if stayed:
            difference = "Both its title and its settings or matrices have changed"
        else:
            what = "settings or matrices" if edited else "title"
            difference = f"It is in another folder, and differs in its {what}"
    raise UserError(
        f"{root} holds the marks of {known.label}, and {given.label} is another assignment. "
        f"{difference}.\n{WHAT_TO_DO}"
    )
