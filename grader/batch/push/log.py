"""Log every write to the LMS, so that qgrade can tell its own grades from a person's.

A line is written before each write to the LMS, and another once that has been read back. So a
push that is cut off leaves nothing in the LMS that the log does not know.
"""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from pydantic import ValidationError

from grader.batch.record import ClassRecord
from grader.lms.remote.interface import GradeUpdate, RemoteGrade, comment_id
from grader.model import Model


class Line(Model):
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
        self._lines: dict[int, list[Line]] = defaultdict(list)  # by user, since the last read-back
        for text in record.push_log().splitlines():
            with suppress(ValidationError):  # cut short by a crash
                if (line := Line.model_validate_json(text)).address == url:
                    self._remember(line)

    def note(
        self, name: str, user: int, update: GradeUpdate, current: RemoteGrade, confirmed: bool
    ) -> None:
        had_grade = not confirmed and current.has_grade(update)
        is_ours = self._is_our_grade(user, update.grade) or not (confirmed or had_grade)
        line = Line(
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

    def _confirmed(self, user: int) -> Line | None:
        return next((line for line in self._lines[user] if line.confirmed), None)

    def _remember(self, line: Line) -> None:
        if line.confirmed:
            self._lines[line.user].clear()
        self._lines[line.user].append(line)
