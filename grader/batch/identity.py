"""Decide whether an assignment is an output folder's own one, perhaps edited, or the next lab.

The next lab may be a copy of the last one's folder, secret included, so the secret alone cannot
tell. An assignment that is still in its folder is the same unless both its title and its content
have changed. In any other folder, it is the same only if neither has.
"""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from grader.assignment.model import Assignment
from grader.assignment.store import load_assignment
from grader.errors import UserError
from grader.options import Progress
from grader.report.models import Report
from grader.settings.model import ManualSettings
from grader.settings.reading import SETTINGS_FILE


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

    def candidates(self, root: Path) -> tuple[Path, Path]:
        """Return where it may be now. A copy that moved with the folder comes first."""
        return (root.resolve() / self.relative).resolve(), Path(self.absolute)

    def find(self, root: Path, containing: str = "") -> Path | None:
        """Return the first candidate that exists, with the file `containing` inside."""
        return next((path for path in self.candidates(root) if (path / containing).exists()), None)


@dataclass(frozen=True)
class AssignmentId:
    """What a folder stores about its assignment. It is enough to view and export the marks."""

    title: str
    points: float  # of the checks
    fingerprint: str
    lineage: int | None = None  # derived from the secret; None if known only from a report
    folder: RememberedPath | None = None  # None for the built-in one
    manual: dict[str, ManualSettings] = field(default_factory=dict)
    covers: str = ""

    @classmethod
    def of_report(cls, report: Report) -> Self:
        return cls(report.title, report.max_score, report.fingerprint.assignment)

    @property
    def is_built_in(self) -> bool:
        return self.folder is None and self.lineage is not None

    def __str__(self) -> str:
        if self.folder:
            return f"{self.title!r} in {self.folder.absolute}"
        return f"the built-in {self.title!r}" if self.is_built_in else repr(self.title)


@dataclass(frozen=True)
class ChosenAssignment:
    """The assignment that a command grades on."""

    assignment: Assignment
    is_built_in: bool = True
    is_confirmed: bool = False  # by --same-assignment

    @classmethod
    def load(
        cls,
        folder: Path | None,
        known: AssignmentId | None,
        root: Path,
        is_confirmed: bool,
        progress: Progress,
    ) -> Self:
        """Load the assignment in `folder`, or else `known`, which is that of the folder `root`."""
        if folder is None and known and known.folder:
            folder = known.folder.find(root, SETTINGS_FILE)
            if folder is None:
                raise UserError(
                    f"{root} holds the marks of {known}, which is no longer there. "
                    "Give its new folder with --assignment."
                )
        return cls(load_assignment(folder, progress), folder is None, is_confirmed)

    def refuse_unless_confirmed(self, sign: str) -> None:
        """Stop at a sign that the output folder is another assignment's."""
        if not self.is_confirmed:
            raise UserError(
                f"{sign}\nFor another assignment, give another --out. "
                "If it is the same one, add --same-assignment."
            )

    def following(self, known: AssignmentId | None, root: Path) -> AssignmentId:
        """Return what `root` should store from now on, or refuse if it is not `known` edited."""
        assignment, settings = self.assignment, self.assignment.settings
        given = AssignmentId(
            settings.title,
            assignment.total,
            assignment.fingerprint,
            assignment.seed("class record"),
            None if self.is_built_in else RememberedPath.of(assignment.folder, root),
            settings.manual,
            settings.covers,
        )
        if known is None or self.is_confirmed:
            return given
        if known.folder and given.folder:
            has_stayed = Path(given.folder.absolute) in known.folder.candidates(root)
        else:
            has_stayed = known.folder == given.folder
        if difference := _difference(known, given, has_stayed):
            self.refuse_unless_confirmed(
                f"{root} holds the marks of {known}, and {given} is another assignment. "
                f"{difference}."
            )
        has_moved = known.folder and not known.folder.find(root, SETTINGS_FILE)
        if has_stayed or has_moved or known.lineage is None:
            return given
        return replace(given, folder=known.folder)  # the copy may yet be made into the next lab


def _difference(known: AssignmentId, given: AssignmentId, has_stayed: bool) -> str:
    """Say what makes `given` another assignment, if anything does."""
    is_retitled, is_edited = known.title != given.title, known.fingerprint != given.fingerprint
    if known.lineage is None:
        unknown = "Its settings, matrices or secret differ. Name the reports' own with --assignment"
        return unknown if is_edited else ""
    if known.lineage != given.lineage:
        if known.is_built_in and given.is_built_in:
            return "Each machine has a built-in assignment of its own, in QGRADE_HOME"
        return "Its secret differs, and so do its runs and any generated matrices"
    if has_stayed and is_retitled and is_edited:
        return "Both its title and its settings or matrices have changed"
    if not has_stayed and (is_retitled or is_edited):
        what = "settings or matrices" if is_edited else "title"
        return f"It is in another folder, and differs in its {what}"
    return ""
