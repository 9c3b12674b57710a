"""What each override was written for, so that it is not quietly applied to something else."""

from dataclasses import dataclass

from grader.batch.overrides import Override
from grader.batch.record import Ruling, Student

NO_FILES = ""  # in place of a digest, for a student who handed in nothing
CONFIRM = "set it anew, or confirm it with a new `reason`"


def note(student: Student, own: Override, total: float, maxima: dict[str, float]) -> None:
    """Remember the present files and maxima with each ruling that is new."""
    digest = student.fingerprint.submission if student.fingerprint else NO_FILES

    def noted(earlier: Ruling | None, wording: str, points: float) -> Ruling | None:
        if _as_worded(earlier, wording) or not (student.fingerprint or student.is_absent):
            return earlier
        return Ruling(
            wording=wording, submission=digest, points=points, kept_files=student.kept_files
        )

    has_ruling = own.mark is not None or own.reviewed
    student.ruling = noted(student.ruling, own.wording, total) if has_ruling else None
    student.part_rulings = {
        part: ruling
        for part in own.points.keys() & maxima.keys()
        if (ruling := noted(student.part_rulings.get(part), own.wording_of(part), maxima[part]))
    }


@dataclass(frozen=True)
class Rulings:
    """Those of a student's that still stand in overrides.toml as they were noted."""

    student: Student
    own: Override

    def doubt(self, total: float, maxima: dict[str, float]) -> str:
        """Why the mark or the points that were set need confirming, if they do."""
        if self.own.mark is not None:
            return self._doubt("the mark", self._of_whole, total)
        parts = (part for part in self.own.points if part in maxima)
        return next(filter(None, (self._doubt(p, self._of(p), maxima[p]) for p in parts)), "")

    @property
    def whole_is_outdated(self) -> bool:
        """Whether the mark or the review was of other files."""
        return self._is_outdated(self._of_whole)

    @property
    def points_are_outdated(self) -> bool:
        """Whether any were given for other code, or for another written report."""
        kept, rulings = self.student.kept_files, filter(None, map(self._of, self.own.points))
        return any(self._is_outdated(each) or each.kept_files not in ("", kept) for each in rulings)

    @property
    def _of_whole(self) -> Ruling | None:
        return _as_worded(self.student.ruling, self.own.wording)

    def _of(self, part: str) -> Ruling | None:
        return _as_worded(self.student.part_rulings.get(part), self.own.wording_of(part))

    def _is_outdated(self, ruling: Ruling | None) -> bool:
        files = self.student.fingerprint
        return bool(ruling and files and ruling.submission != files.submission)

    def _doubt(self, what: str, ruling: Ruling | None, most: float) -> str:
        if ruling and ruling.submission == NO_FILES and not self.student.is_absent:
            return f"{what} was set before anything was handed in; {CONFIRM}"
        if ruling and ruling.points != most:
            return f"{what} was set out of {ruling.points:g}, not {most:g}; {CONFIRM}"
        return ""


def _as_worded(ruling: Ruling | None, wording: str) -> Ruling | None:
    return ruling if ruling and ruling.wording == wording else None
