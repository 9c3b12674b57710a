"""Compare the class's marks with the LMS, and plan a push. Nothing here writes to the LMS."""

from collections import defaultdict
from dataclasses import dataclass, replace
from enum import Enum

from grader.batch.exports.attention import section
from grader.batch.exports.export import Delivery
from grader.batch.push.log import PushLog
from grader.batch.record import ClassRecord
from grader.batch.storage.state import Student
from grader.lms.gradebook import Gradebook, Row
from grader.lms.join import SYSTEMS, Join, assign
from grader.lms.remote.interface import (
    GradeUpdate,
    RemoteAssignment,
    RemoteGrade,
)
from grader.lms.system import NO_OWNER, Handin, Unmatched
from grader.options import Progress

LATE_PENALTY = "The LMS takes its own late penalty from the grades that it is sent.\n"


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
        self._skipped: dict[Skip, list[str]] = defaultdict(list)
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
            *(section(reason.value, self._skipped[reason]) for reason in Skip),
            "".join(f"{note}\n" for note in self.rules.notes),
            LATE_PENALTY if self.rules.deducts_lateness else "",
        ]
        return "\n".join(filter(None, blocks))

    def _compare(self, record: ClassRecord, progress: Progress) -> None:
        joined, students = self._join(record), record.state.in_order()
        for done, student in enumerate(students):
            progress("Comparing", done, len(students))
            delivery, rows = (
                self.exports.deliveries[student.name],
                joined.rows.get(student.name, []),
            )
            if delivery.mark.share is None:
                sent = {self.log.last_grade(row.line) for row in rows} - {None}
                kept = "".join(f" ({grade:g} was sent earlier, and stays)" for grade in sent)
                self._skip(Skip.HELD, student.name, delivery.mark.why + kept)
            elif student.name in joined.unmatched:
                self._skip(Skip.UNMATCHED, student.name, joined.unmatched[student.name])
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
                self._skip(Skip.CLOSED, label, current.closed)
            elif stale and not current.closed:
                self._skip(Skip.STALE, label, stale)
            elif delivery.mark.late_percent and rules.deducts_lateness:
                sent = " (sent earlier, so check it there)" if current.has_grade(update) else ""
                self._skip(Skip.TWICE_LATE, label, delivery.mark.why + sent)
            elif current.has(update):
                self.unchanged += 1
                accepted.add(user)
            elif edit and student.name not in self._replacing:
                self._skip(Skip.EDITED, label, f"{edit}; qgrade has {update.grade:g}")
            else:
                changes.append(Change(label, user, update, fetched, current, edit))
                accepted.add(user)
        for change in changes:
            mates = self.remote.graded_with(change.user)
            if others := [self._describe(u, mates[u]) for u in mates if u not in accepted]:
                detail = f"{update.grade:g} would also go to {', '.join(others)}"
                self._skip(Skip.GROUP, change.label, detail)
            else:
                self.changes.setdefault(student.name, []).append(change)

    def _describe(self, user: int, name: str) -> str:
        if user in self._rows:
            return self._rows[user].label
        return f"{name}, whose submission this token cannot see"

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

    def _skip(self, reason: Skip, label: str, detail: str) -> None:
        self._skipped[reason].append(f"{label}: {detail}")


def _label(student: Student, row: Row) -> str:
    if student.is_absent:  # their name in the record is only an id
        return row.label
    return student.name if row.key == student.handin.key else f"{student.name}, {row.label}"
