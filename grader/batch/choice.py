"""The assignment that a command grades on, held against the one that its folder belongs to."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from grader.assignment.model import Assignment
from grader.assignment.store import load_assignment
from grader.batch.identity import WHAT_TO_DO, AssignmentId, continued
from grader.batch.marks import Marks
from grader.batch.opening import open_record
from grader.batch.record import Record
from grader.batch.store import Store
from grader.errors import UserError
from grader.options import Progress


@dataclass(frozen=True)
class Choice:
    assignment: Assignment
    built_in: bool = True
    confirmed: bool = False  # --same-assignment

    @classmethod
    def load(
        cls,
        folder: Path | None,
        known: AssignmentId | None,
        root: Path,
        confirmed: bool,
        progress: Progress,
    ) -> Self:
        """The assignment in `folder`; without one, `root`'s own, which is `known`."""
        if folder is None and known:
            folder = known.folder(root)
        return cls(load_assignment(folder, progress), folder is None, confirmed)

    def continuing(self, known: AssignmentId | None, root: Path) -> AssignmentId:
        """What `root` should remember from now on. Raises UserError for another assignment."""
        given = AssignmentId.of(self.assignment, self.built_in, root)
        return continued(known, given, root, self.confirmed)

    def doubt(self, sign: str) -> None:
        """Stop at a sign that a folder is another assignment's, unless it was confirmed."""
        if not self.confirmed:
            raise UserError(f"{sign}\n{WHAT_TO_DO}")

    def open(self, store: Store, overrides: str | None = None) -> Record:
        """The folder's record, ready to take reports on this assignment. Writes nothing.

        `overrides` is a text to try in place of the folder's overrides.toml.
        """
        record = open_record(store)
        if record.assignment is None and record.students and not record.has_download:
            self.doubt(f"{store.root} holds reports on several assignments.")
        assignment = self.continuing(record.assignment, store.root)
        Marks(store, record, overrides, strict=False).note_rulings()
        record.assignment = assignment
        return record
