"""Send a class's marks to the LMS that its work came from: plan the writes, make and log them.

The log tells qgrade's own grades from a person's. A line is added before each write to the LMS,
and another once that has been read back. So a push that is cut off leaves nothing in the LMS that
the log does not know.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import Enum
from pathlib import Path

from pydantic import ValidationError

from grader.batch.exports import Attention, Delivery, section
from grader.batch.record import ClassRecord
from grader.batch.state import Student
from grader.errors import UserError
from grader.lms.gradebook import Gradebook, Row
from grader.lms.join import SYSTEMS, Join, assign
from grader.lms.names import composed
from grader.lms.remote.connection import connect
from grader.lms.remote.interface import (
    GradeUpdate,
    LmsError,
    RemoteAssignment,
    RemoteGrade,
    comment_id,
)
from grader.lms.system import NO_OWNER, Handin, Unmatched
from grader.model import Model
from grader.options import Progress

UNSEEN = "{}, whose submission this token cannot see"
LATE_PENALTY = "The LMS takes its own late penalty from the grades that it is sent.\n"


class LogLine(Model):
    """One write to the LMS, as history/sent.jsonl stores it."""

    time: datetime
    address: str  # the URL of the assignment's page
    user: int
    name: str
    confirmed: bool
    attempt: int
    grade: float | None  # None if the LMS had it already, from a person
    comment_id: str
    page: str
    # What the LMS held at that time. In an unconfirmed line, this is what the write replaces.
    lms_grade: float | None
    lms_comment: str
    hidden_since: int | None

    def is_of(self, update: GradeUpdate) -> bool:
        return (self.comment_id, self.page) == (comment_id(update.comment), update.page_name)


class PushLog:
    def __init__(self, record: ClassRecord, url: str) -> None:
        self._record, self._url = record, url
        self._lines: dict[int, list[LogLine]] = defaultdict(list)  # by user, since a read-back
        for text in record.push_log().splitlines():
            with suppress(ValidationError):  # cut short by a crash
                if (line := LogLine.model_validate_json(text)).address == url:
                    self._remember(line)

    def note(
        self, name: str, user: int, update: GradeUpdate, current: RemoteGrade, confirmed: bool
    ) -> None:
        had_grade = not confirmed and current.has_grade(update)
        is_ours = self._is_our_grade(user, update.grade) or not (confirmed or had_grade)
        line = LogLine(
            time=datetime.now(UTC),
            address=self._url,
            user=user,
            name=name,
            confirmed=confirmed,
            attempt=current.attempt,
            grade=update.grade if is_ours else None,
            comment_id=comment_id(update.comment),
            page=update.page_name,
            lms_grade=current.grade,
            lms_comment="" if confirmed else current.comment,
            hidden_since=current.hidden_since,
        )
        self._record.log_push(line.model_dump_json())
        self._remember(line)

    def last_grade(self, user: int) -> float | None:
        last = self._confirmed(user)
        return last.lms_grade if last else None

    def with_hidden_feedback(
        self, user: int, current: RemoteGrade, update: GradeUpdate
    ) -> RemoteGrade:
        """Add to `current` the feedback that the LMS hides, if the log knows what that is."""
        if current.hidden_since is None or not self._lines[user]:
            return current
        last, latest = self._confirmed(user), self._lines[user][-1]
        if last and last.hidden_since == current.hidden_since:  # nobody has saved since
            known, hidden_since = last, None
        elif latest.is_of(update) and latest.hidden_since != current.hidden_since:
            known, hidden_since = latest, current.hidden_since  # a person may have added to it
        else:
            return current
        pages = frozenset(filter(None, [known.page]))
        return replace(current, comment_id=known.comment_id, pages=pages, hidden_since=hidden_since)

    def describe_persons_entry(
        self, user: int, current: RemoteGrade, update: GradeUpdate, comments: bool
    ) -> str:
        """Say what a person entered that a write would replace, with comments if `comments`."""
        last = self._confirmed(user)
        if current.grade is None:
            if last and last.attempt == current.attempt:
                return "the grade that qgrade sent has been removed"
        elif current.grade != update.grade and not self._is_our_grade(user, current.grade):
            return f"the grade of {current.grade:g} is not qgrade's"
        if current.hidden_since is not None and (update.text or update.page):
            return "it may have a person's comment or files, which cannot be read before release"
        ours = {"", *(line.comment_id for line in self._lines[user])}
        if comments and not current.has_comment(update) and current.comment_id not in ours:
            return "the automatic feedback in its comment is not as this folder last sent it"
        return ""

    def _is_our_grade(self, user: int, grade: float) -> bool:
        return any(line.grade == grade for line in self._lines[user])

    def _confirmed(self, user: int) -> LogLine | None:
        return next((line for line in self._lines[user] if line.confirmed), None)

    def _remember(self, line: LogLine) -> None:
        if line.confirmed:
            self._lines[line.user].clear()
        self._lines[line.user].append(line)


class Skip(Enum):
    """Why a mark is not sent."""

    HELD = "Held, so nothing is sent"
    STALE = "Changed in the LMS since the batch; run `qgrade batch` again"
    UNMATCHED = "Not matched to a student; give `ids` in overrides.toml"
    CLOSED = "The LMS takes no grade here"
    TWICE_LATE = "The LMS would take its own late penalty as well; remove [late], or its policy"
    EDITED = "Entered or edited by a person; --replace NAME or --replace-all replaces them"
    GROUP = "The LMS would give the grade to the whole group, and one member must be skipped"


@dataclass(frozen=True)
class Change:
    """One write, for one student."""

    label: str
    user: int
    update: GradeUpdate
    fetched: RemoteGrade  # as the LMS gave it
    current: RemoteGrade  # the same, with any hidden feedback filled in from the push log
    replaces: str  # describes a person's entry that this write replaces

    def __str__(self) -> str:
        current, update = self.current, self.update
        old = "no grade" if current.grade is None else f"{current.grade:g}"
        parts = {
            f"{old} becomes {update.grade:g}": not current.has_grade(update),
            "comment": not current.has_comment(update),
            "page": not current.has_page(update),
        }
        changes = ", ".join(part for part, differs in parts.items() if differs)
        visible = "already posted, so the student sees this at once" if current.released else ""
        return "; ".join(filter(None, [f"{self.label}: {changes}", self.replaces, visible]))


class PushPlan:
    """The writes that a push will make, and the marks that it will skip.

    Making a plan also rewrites the folder's exports, whose feedback pages the push sends.
    """

    def __init__(
        self, record: ClassRecord, remote: RemoteAssignment, replacing: set[str], progress: Progress
    ) -> None:
        """`replacing` names the submissions for which a person's entry may be replaced."""
        progress("Listing the class", 0, 1)
        roster = remote.roster(record.overrides.parsed.deadline)
        self.remote, self.rules, self.log = remote, remote.rules(), PushLog(record, remote.url)
        self.changes: dict[str, list[Change]] = {}  # by submission
        self.unchanged = 0
        self._skipped = Attention(Skip)
        self._replacing = replacing
        self._book = Gradebook([remote.title], roster.rows, 0, self.rules.maximum, [])
        self._rows = {row.line: row for row in roster.rows}
        self._work = {id_: h for h, _ in roster.work for id_ in (*h.aliases, h.key)}
        self._have_work = {user for handin, _ in roster.work for user in handin.members}
        self.exports = record.export()
        self._compare(record, progress)

    @property
    def count(self) -> int:
        return sum(map(len, self.changes.values()))

    def text(self) -> str:
        changes = [change for group in self.changes.values() for change in group]
        blocks = [
            section("To send", [str(change) for change in changes if not change.replaces]),
            section("To send, REPLACING a person's work", [str(c) for c in changes if c.replaces]),
            self._skipped.text(),
            "".join(f"{note}\n" for note in self.rules.notes),
            LATE_PENALTY if self.rules.deducts_lateness else "",
        ]
        return "\n".join(filter(None, blocks))

    def _compare(self, record: ClassRecord, progress: Progress) -> None:
        joined, students = self._join(record), record.state.in_order()
        for done, student in enumerate(students):
            progress("Comparing", done, len(students))
            delivery = self.exports.deliveries[student.name]
            rows = joined.rows.get(student.name, [])
            if delivery.mark.share is None:
                sent = {self.log.last_grade(row.line) for row in rows} - {None}
                kept = "".join(f" ({grade:g} was sent earlier, and stays)" for grade in sent)
                self._skipped.add(Skip.HELD, student.name, delivery.mark.why + kept)
            elif student.name in joined.unmatched:
                self._skipped.add(Skip.UNMATCHED, student.name, joined.unmatched[student.name])
            else:
                self._add(student, rows, delivery, delivery.mark.share)

    def _join(self, record: ClassRecord) -> Join:
        """Match each submission to the students who are in the LMS now."""

        def members(handin: Handin) -> list[Row]:
            if not handin.version:
                raise Unmatched("it is from a download, and the LMS no longer has it")
            if handin.is_ownerless:
                raise Unmatched(NO_OWNER)
            users = [user for user in handin.members if user in self._rows]
            if handin.key not in self._work:  # as when a group has been dissolved
                users = [user for user in users if user not in self._have_work]
            if not users:
                raise Unmatched("whoever handed it in has left the class or the group")
            return [self._rows[user] for user in users]

        students = record.state.in_order()
        ids = {s.name: [s.handin.key] for s in students if not s.system}
        handins, system = [s.handin for s in students], SYSTEMS[self.remote.system]
        return assign(system, self._book, handins, ids | record.overrides.chosen_ids, members)

    def _add(self, student: Student, rows: list[Row], delivery: Delivery, share: float) -> None:
        """Plan the write, or the reason to skip it, for each student who gets this mark."""
        rules = self.rules
        update = GradeUpdate(
            float(self._book.points(share)),
            delivery.comment if rules.takes_comments else "",
            delivery.page if rules.takes_pages else None,
        )
        changes, accepted = [], set()  # `accepted` has the users who may end up with this grade
        for row in rows:
            user, label = row.line, _label(student, row)
            fetched = self.remote.read_cached(user)
            current = self.log.with_hidden_feedback(user, fetched, update)
            edit = self.log.describe_persons_entry(user, current, update, rules.replaces_comments)
            stale = self._why_stale(student, user)
            if current.closed and not current.has(update):
                self._skipped.add(Skip.CLOSED, label, current.closed)
            elif stale and not current.closed:
                self._skipped.add(Skip.STALE, label, stale)
            elif delivery.mark.late_percent and rules.deducts_lateness:
                sent = " (sent earlier, so check it there)" if current.has_grade(update) else ""
                self._skipped.add(Skip.TWICE_LATE, label, delivery.mark.why + sent)
            elif current.has(update):
                self.unchanged += 1
                accepted.add(user)
            elif edit and student.name not in self._replacing:
                self._skipped.add(Skip.EDITED, label, f"{edit}; qgrade has {update.grade:g}")
            else:
                changes.append(Change(label, user, update, fetched, current, edit))
                accepted.add(user)
        for change in changes:
            mates = self.remote.graded_with(change.user)
            if others := [
                self._rows[user].label if user in self._rows else UNSEEN.format(name)
                for user, name in mates.items()
                if user not in accepted
            ]:
                detail = f"{update.grade:g} would also go to {', '.join(others)}"
                self._skipped.add(Skip.GROUP, change.label, detail)
            else:
                self.changes.setdefault(student.name, []).append(change)

    def _why_stale(self, student: Student, user: int) -> str:
        """Say what has changed in the LMS since the student was graded, if anything has."""
        graded, now = student.handin, self._work.get(student.handin.key)
        if not graded.version:
            return "they have handed in" if user in self._have_work else ""
        if now is None:
            return "the work is gone; to count it as not handed in, also delete its report"
        if now.version != graded.version:
            return "they have handed in again"
        if replace(now, name=graded.name, key=graded.key, person=graded.person) != graded:
            return "its time, extension, status or group has changed"
        return ""


def _label(student: Student, row: Row) -> str:
    if student.is_absent:  # their name in the record is only an id
        return row.label
    return student.name if row.key == student.handin.key else f"{student.name}, {row.label}"


@dataclass
class PushResult:
    saved: int = 0  # the number of writes that were confirmed by reading them back
    failures: list[str] = field(default_factory=list)
    cut_off: str = ""  # why the push stopped early


def send(plan: PushPlan, progress: Progress) -> PushResult:
    """Make the planned writes. Stop if the LMS no longer answers."""
    result = PushResult()
    try:
        for done, (name, changes) in enumerate(plan.changes.items()):
            progress("Sending", done, len(plan.changes))
            try:
                _send(plan, name, changes, result)
            except LmsError as error:
                result.failures.append(f"{name}: {error}")
    except ConnectionError as error:
        result.cut_off = str(error)
    return result


def _send(plan: PushPlan, name: str, changes: list[Change], result: PushResult) -> None:
    """Send one submission's grade and feedback to each of its students.

    All are checked and logged before the first write, because it may reach the whole group.
    """
    if any(plan.remote.read(change.user) != change.fetched for change in changes):
        result.failures.append(f"{name}: it changed in the LMS meanwhile, so it was left")
        return
    for change in changes:
        plan.log.note(name, change.user, change.update, change.fetched, confirmed=False)
    for index, change in enumerate(changes):
        current, error = change.current, ""
        if index and plan.remote.graded_with(change.user):
            current = plan.remote.read(change.user)
        try:
            if not current.has(change.update):
                plan.remote.write(change.user, current, change.update)
        except (LmsError, ConnectionError) as failure:  # it may have been saved all the same
            error = str(failure)
        after = plan.remote.read(change.user)
        if missing := _missing(change, after, bool(error)):
            result.failures.append(f"{change.label}: {error or missing}")
        else:
            plan.log.note(name, change.user, change.update, after, confirmed=True)
            result.saved += 1


def _missing(change: Change, after: RemoteGrade, write_failed: bool) -> str:
    """Say what the LMS did not save. If it hides feedback, only the grade can be checked."""
    update = change.update
    if not after.has_grade(update):
        held = "no grade" if after.grade is None else f"{after.grade:g}"
        return f"{update.grade:g} was sent, but the LMS shows {held}"
    if after.hidden_since is not None:
        is_saved = not write_failed or after.hidden_since != change.fetched.hidden_since
    else:
        is_saved = after.has(update)
    return "" if is_saved else "the grade was saved, but not all of its feedback"


@contextmanager
def open_push(
    root: Path, replacing: Sequence[str] | None, progress: Progress
) -> Iterator[PushPlan]:
    """Lock the folder and plan a push. `replacing` names submissions, or is None for all."""
    if not root.is_dir():
        raise UserError(f"There is no class record in {root}.")
    with ClassRecord.edit(root, progress) as record:
        if not record.state.url:
            raise UserError(
                f"The class in {root} was not read from an LMS's URL. Run "
                "`qgrade batch` with the URL of the assignment's page in Moodle or Canvas."
            )
        record.check()
        names = {composed(name): present for name, present in record.state.names().items()}
        if unknown := [name for name in replacing or [] if composed(name) not in names]:
            raise UserError(f"--replace names {unknown[0]!r}, but no submission is called that.")
        chosen = {names[composed(name)] for name in (names if replacing is None else replacing)}
        with connect(record.state.url) as remote:
            yield PushPlan(record, remote, chosen, progress)
