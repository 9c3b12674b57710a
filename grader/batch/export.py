"""Stored reports and the instructor's say -> grades.csv, feedback and the filled gradebook."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from grader.batch.attention import Attention, Topic
from grader.batch.feedback import FeedbackWriter
from grader.batch.filling import Filling
from grader.batch.grades import Line, grades_csv, line_for
from grader.batch.identical import Lookalikes
from grader.batch.marks import Mark, current_report, decide, with_lateness
from grader.batch.overrides import TEMPLATE, Override, Overrides, read_overrides
from grader.batch.store import Roster, Store, Student
from grader.errors import UserError
from grader.files import write_atomically
from grader.lms.gradebook import GradebookOptions
from grader.lms.join import Join, join
from grader.lms.registry import SYSTEMS
from grader.lms.sheet import MAX_BYTES
from grader.lms.system import Handin
from grader.options import Progress, no_progress

UPLOAD_NAMES = ("gradebook.csv", "gradebook.xls", "feedback.zip")
_TOPICS = {"needs-review": Topic.REVIEW, "grader-error": Topic.FAILED, "not-graded": Topic.FAILED}


@dataclass(frozen=True)
class GradebookFile:
    content: bytes
    target: GradebookOptions = field(default_factory=GradebookOptions)

    @classmethod
    def read(cls, path: Path, target: GradebookOptions, store: Store) -> "GradebookFile":
        if path.resolve() in (store.grades.resolve(), (store.upload / path.name).resolve()):
            raise UserError(f"qgrade writes {path} itself. Keep the LMS's export somewhere else.")
        try:
            with path.open("rb") as file:
                return cls(file.read(MAX_BYTES + 1), target)
        except OSError as error:
            raise UserError(f"Cannot read {path}: {error.strerror}.") from error


@dataclass(frozen=True)
class Outcome:
    lines: list[Line]  # of grades.csv
    attention: Attention
    uploads: list[Path]  # for the LMS
    how_to_import: str
    filled: int | None  # rows of the gradebook
    regraded: int = 0

    @property
    def failed(self) -> bool:
        return Topic.FAILED in self.attention.sections()


def check_inputs(
    store: Store, roster: Roster, gradebook: GradebookFile | None
) -> tuple[Overrides, Join | None]:
    """Reads what the instructor wrote. A batch does so first, to fail before the long part."""
    handins = [student.handin for student in roster.students]
    names = {handin.name for handin in handins}.union(store.report_names())
    overrides = read_overrides(store.overrides, names)
    if gradebook is None:
        return overrides, None
    target = replace(gradebook.target, titles=roster.titles)
    source = SYSTEMS[roster.system] if roster.system else None
    return overrides, join(gradebook.content, target, source, handins, overrides.chosen_ids)


def export(
    store: Store, gradebook: GradebookFile | None = None, progress: Progress = no_progress
) -> Outcome:
    """The caller holds the store's lock. One report is in memory at a time."""
    roster = store.roster() or _roster_of_reports(store)
    overrides, joined = check_inputs(store, roster, gradebook)
    system = SYSTEMS[roster.system] if roster.system else None
    attention, lookalikes, feedback = Attention(), Lookalikes(), FeedbackWriter(store, system)
    filling = Filling(joined, attention, overrides.chosen_ids) if joined else None
    lines: dict[str, Line] = {}
    for done, student in enumerate(roster.students):
        progress("Exporting", done, len(roster.students))
        handin, name = student.handin, student.handin.name
        stored, own = store.report(name), overrides.students.get(name, Override())
        rows = joined.rows.get(name, []) if joined else []
        mark = decide(student, stored, own)
        if overrides.late:
            submitted = handin.submitted or next((row.submitted for row in rows), None)
            late = handin.late if system else False  # a plain folder has no times
            mark = with_lateness(mark, overrides.late, own, submitted, late)
        report, comment = current_report(student, stored), mark.told
        if report:
            lookalikes.add(name, report.source.values())
            if mark.value is not None:
                comment = feedback.add(handin, report, mark)
        if filling and stored and mark.value is not None:
            filling.add(handin, mark.value / stored.max_score, comment)
        person = rows[0].person if len(rows) == 1 and rows[0].person else handin.person
        lines[name] = line_for(handin, person, report, mark)
        _mention(attention, handin, mark)
    for group in lookalikes.groups():
        attention.add(Topic.IDENTICAL, ", ".join(group))
        for position, name in enumerate(group):
            lines.get(name, {})["identical_to"] = group[position == 0]
    for name in _outdated(store, roster, overrides):
        attention.add(Topic.OUTDATED, name)
    for path in roster.strays:
        attention.add(Topic.STRAY, path)
    for name in sorted(set(store.report_names()) - lines.keys()):
        attention.add(Topic.OTHER_REPORT, name)
    for name in feedback.undeliverable:
        attention.add(Topic.NO_FEEDBACK, name)
    files = {"feedback.zip": feedback.finish()}
    if filling:
        files[f"gradebook{filling.book.suffix}"] = filling.finish()
    uploads = _write(store, list(lines.values()), attention, files)
    system = joined.system if joined else system
    how = system.how_to_import if system and uploads else ""
    if filling and filling.count:
        how = f"{filling.summary} {how}"
    return Outcome(
        list(lines.values()), attention, uploads, how, filling.count if filling else None
    )


def _mention(attention: Attention, handin: Handin, mark: Mark) -> None:
    if mark.status in _TOPICS:
        attention.add(_TOPICS[mark.status], handin.name, mark.why)
    elif mark.told:
        attention.add(Topic.ADJUSTED, handin.name, f"{mark.value:g} ({mark.why})")
    if handin.remark:
        attention.add(Topic.RESUBMITTED, handin.name, handin.remark)


def _outdated(store: Store, roster: Roster, overrides: Overrides) -> list[str]:
    """Who has handed in other files since their mark was set or their review was cleared."""
    stamps, outdated = store.stamps("overrides"), []
    for student in roster.students:
        name, own = student.handin.name, overrides.students.get(student.handin.name)
        if own and (own.mark is not None or own.reviewed) and student.fingerprint:
            said, files = repr((own.mark, own.reason, own.reviewed)), student.fingerprint.submission
            if not stamps.get(name, "").startswith(said):
                stamps[name] = said + files
            elif stamps[name] != said + files:
                outdated.append(name)
    store.save_stamps("overrides", stamps)
    return outdated


def _write(
    store: Store, lines: list[Line], attention: Attention, files: dict[str, bytes | None]
) -> list[Path]:
    write_atomically(store.grades, grades_csv(lines))
    write_atomically(store.attention, attention.text() or "Nothing needs attention.\n")
    if not store.overrides.exists():
        write_atomically(store.overrides, TEMPLATE)
    for name in UPLOAD_NAMES:
        if content := files.get(name):
            write_atomically(store.upload / name, content)
        else:  # one left from an earlier export would hold old marks
            (store.upload / name).unlink(missing_ok=True)
    return [store.upload / name for name in UPLOAD_NAMES if files.get(name)]


def _roster_of_reports(store: Store) -> Roster:
    """For a folder that `qgrade run` filled."""
    students = [
        Student(handin=Handin(name, name, ""), fingerprint=r.fingerprint, error=r.error or "")
        for name in store.report_names()
        if (r := store.report(name))
    ]
    if not students:
        raise UserError(f"There are no reports in {store.root}.")
    return Roster(students=students)
