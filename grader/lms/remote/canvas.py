"""An assignment in a running Canvas."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property

from grader.errors import UserError
from grader.lms.comments import COMMENT_START
from grader.lms.gradebook import Row
from grader.lms.remote import canvas_api as api
from grader.lms.remote.interface import (
    Attempt,
    GradeUpdate,
    GradingRules,
    RemoteAssignment,
    RemoteFile,
    RemoteGrade,
    Roster,
    comment_id,
    work_to_grade,
)
from grader.lms.remote.site import Site
from grader.lms.system import NO_FILE, Handin

MARKUP = re.compile(r"[<&](?=[\w/!?#])")
EXCUSED_LATENESS = ("none", "extended")  # statuses with which a teacher forgives a late submission
MANUAL_POSTING = (
    "Grades are posted by hand. A student whose grade is already posted sees a change at once, "
    "and is marked so above. The others see theirs once you post them in Canvas."
)


class CanvasAssignment(RemoteAssignment):
    system = "canvas"

    def __init__(self, site: Site, course: str, assignment: str) -> None:
        self._api, self._course = api.CanvasApi(site), f"courses/{course}"
        self._path = f"{self._course}/assignments/{assignment}"
        class_dates = {"override_assignment_dates": "false"}
        self._assignment = self._api.get(self._path, api.Assignment, class_dates)
        self.url, self.title = f"{site.root}/{self._path}", self._assignment.name

    def roster(self, deadline: datetime | None) -> Roster:
        rows = {user: self._row(submission) for user, submission in self._submissions.items()}
        teams = defaultdict(list)
        for user, submission in self._submissions.items():
            group = self._groups.get(user)
            teams[(group.id, None) if group else (None, user)].append(submission)
        work = (self._work(team, rows) for team in teams.values())
        return Roster(list(rows.values()), list(filter(None, work)), [])

    def download(self, file: RemoteFile) -> bytes:
        return self._api.site.download(file)

    def rules(self) -> GradingRules:
        assignment = self._assignment
        if assignment.grading_type in ("pass_fail", "not_graded") or not assignment.points_possible:
            raise UserError("This assignment is not graded in points. Change that in Canvas.")
        if assignment.moderated_grading and not assignment.grades_published:
            raise UserError(
                "Grading is moderated, so Canvas takes no grade until you release them."
            )
        return GradingRules(
            assignment.points_possible,
            deducts_lateness=self._api.deducts_lateness(self._course),
            notes=(MANUAL_POSTING,) if assignment.post_manually else (),
        )

    def read(self, user: int) -> RemoteGrade:
        return self._remote_grade(self._submission(user, "submission_comments"))

    def read_cached(self, user: int) -> RemoteGrade:
        return self._remote_grade(self._submissions[user])

    def write(self, user: int, current: RemoteGrade, update: GradeUpdate) -> None:
        path, form = f"{self._path}/submissions/{user}", dict[str, object]()
        if not current.has_grade(update):
            form["submission[posted_grade]"] = f"{update.grade:.2f}"
            form["prefer_points_over_scheme"] = "true"
        if not (current.has_comment(update) and current.has_page(update)):
            # Some versions show a comment as text and some as HTML. A space is safe in both.
            form["comment[text_comment]"] = MARKUP.sub(r"\g<0> ", update.comment)
            if update.page:
                page = update.page.read_bytes()
                form["comment[file_ids][]"] = self._api.upload_page(path, update.page_name, page)
            if current.attempt:
                form["comment[attempt]"] = current.attempt
            if self._can_comment_for_group(user, current.attempt):
                form["comment[group_comment]"] = "true"
        self._api.put(path, form)

    def graded_with(self, user: int) -> dict[int, str]:
        if self._assignment.grade_group_students_individually or user not in self._groups:
            return {}
        return {
            mate.id: f"user {mate.id}" if self._assignment.anonymize_students else mate.name
            for mate in self._members[self._groups[user]]
            if mate.id != user
            if mate.id not in self._submissions or not self._submissions[mate.id].excused
        }

    # Students and groups.

    @cached_property
    def _submissions(self) -> dict[int, api.Submission]:
        """Each active student's submission, which may be empty, by user id."""
        include = {"include[]": ["user", "submission_comments"]}
        found = self._api.get_all(f"{self._path}/submissions", api.Submission, include)
        return {each.user_id: each for each in found if each.user_id not in self._test_students}

    @cached_property
    def _test_students(self) -> set[int]:
        """The ids of the Test Student, the account behind a teacher's Student View."""
        query = {"enrollment_type[]": "student_view"}
        return {user.id for user in self._api.get_all(f"{self._course}/users", api.Named, query)}

    @cached_property
    def _members(self) -> dict[api.Named, list[api.Named]]:
        """Each group's members now. They get its grade, whoever was in it when it handed in."""
        if (category := self._assignment.group_category_id) is None:
            return {}
        groups = self._api.get_all(f"group_categories/{category}/groups", api.Named)
        return {group: self._students_in(group) for group in groups}

    @cached_property
    def _groups(self) -> dict[int, api.Named]:
        """Each student's group, by user id."""
        return {user.id: group for group, users in self._members.items() for user in users}

    def _students_in(self, group: api.Named) -> list[api.Named]:
        """List the members who have this assignment, without those who dropped the course.

        A member with no submission in the list has dropped out, or is in a section that the token
        cannot see. `exclude_inactive` tells which. It is not used for the first request, because
        it also leaves out students who have not yet accepted their invitation.
        """
        path = f"groups/{group.id}/users"
        users = self._api.get_all(path, api.Named)
        students = [user for user in users if user.id in self._submissions]
        unlisted = {user.id for user in users} - self._submissions.keys() - self._test_students
        if unlisted := {user for user in unlisted if user in self._due_dates}:
            active = self._api.get_all(path, api.Named, {"exclude_inactive": "true"})
            students += [user for user in active if user.id in unlisted]
        return students

    @cached_property
    def _due_dates(self) -> dict[int, api.DueDate]:
        """The due date of each student who has this assignment, by user id."""
        path, shape = f"{self._course}/effective_due_dates", dict[str, dict[int, api.DueDate]]
        by_assignment = self._api.get(path, shape, {"assignment_ids[]": self._assignment.id})
        return next(iter(by_assignment.values()), {})

    def _row(self, submission: api.Submission) -> Row:
        id_, user = submission.user_id, submission.user
        if self._assignment.anonymize_students or user is None:
            return Row(id_, [], _anonymous_key(submission), "")
        ids = tuple(filter(None, (user.login_id, user.sis_user_id)))
        return Row(id_, [], str(id_), user.sortable_name or user.name, ids)

    # What they handed in.

    def _work(
        self, team: list[api.Submission], rows: dict[int, Row]
    ) -> tuple[Handin, list[RemoteFile]] | None:
        """Return the work of a group or a lone student, if they have handed any in.

        Canvas gives each member a copy of the group's work, but none to one who joined later.
        """
        copies = {each.user_id: (each.submitted_at, each) for each in team if each.submitted_at}
        if not copies:
            return None
        _, newest = max(copies.values(), key=lambda copy: (copy[0], copy[1].user_id))
        if not (attempt := work_to_grade(self._attempts(newest))):
            return None
        row, hold_reason = rows[newest.user_id], attempt.hold_reason
        key, person, aliases = row.key, row.person, [_anonymous_key(newest)]
        if group := self._groups.get(newest.user_id):
            key, aliases = f"group-{group.id}", []
            person = "" if self._assignment.anonymize_students else group.name
        if len({frozenset(f.id for f in copy.attachments) for _, copy in copies.values()}) > 1:
            hold_reason = "its members have handed in different work, as when one changes group"
        extensions = filter(None, (self._extension(member, attempt.time) for member in team))
        name = re.sub(r"\W", "", person.lower())  # as in a download's file names
        handin = Handin(
            f"{name}_{key}" if name else key,
            key,
            person,
            submitted=attempt.time,
            extension=max(extensions, default=None),
            hold_reason=hold_reason,
            remark=attempt.remark,
            members=tuple(sorted(member.user_id for member in team)),
            aliases=(*aliases, *(file.version for file in attempt.files)),
            version=attempt.version,
        )
        return handin, attempt.files

    def _attempts(self, submission: api.Submission) -> Iterator[Attempt]:
        """Yield a student's attempts, the newest first. Earlier ones are fetched on demand."""
        yield from _as_attempts([submission])
        if (latest := submission.attempt or 0) > 1:
            history = self._submission(submission.user_id, "submission_history").submission_history
            by_number = {each.attempt or 0: each for each in history}
            earlier = sorted((number for number in by_number if number < latest), reverse=True)
            yield from _as_attempts([by_number[number] for number in earlier])

    def _extension(self, member: api.Submission, submitted: datetime) -> datetime | None:
        """Return the student's own deadline, if it is later than the class's."""
        usual, own = self._assignment.due_at, self._due_dates.get(member.user_id)
        if member.late_policy_status in EXCUSED_LATENESS or (usual and own and not own.due_at):
            return submitted
        return own.due_at if own and own.due_at and (not usual or own.due_at > usual) else None

    # Grades and comments.

    def _submission(self, user: int, include: str) -> api.Submission:
        path = f"{self._path}/submissions/{user}"
        return self._api.get(path, api.Submission, {"include[]": include})

    def _remote_grade(self, submission: api.Submission) -> RemoteGrade:
        """Describe a submission's grade, with qgrade's latest comment on its current attempt."""
        ours = [
            comment
            for comment in submission.submission_comments
            if comment.attempt is None or (comment.attempt or 1) == (submission.attempt or 1)
            if self._is_ours(comment)
        ]
        latest = max(ours, key=lambda comment: comment.id, default=api.Comment(id=0))
        closed = "excused in Canvas" if submission.excused else ""
        if self._due_dates.get(submission.user_id, api.DueDate()).in_closed_grading_period:
            closed = "its grading period is closed in Canvas"
        return RemoteGrade(
            grade=submission.entered_score,
            grade_is_old=not submission.grade_matches_current_submission,
            comment_id=comment_id(latest.comment),
            pages=frozenset(file.display_name for file in latest.attachments),
            released=self._assignment.post_manually and submission.posted_at is not None,
            closed=closed,
            attempt=submission.attempt or 0,
        )

    def _is_ours(self, comment: api.Comment) -> bool:
        """Return whether qgrade wrote a comment. A student could begin one with the same words."""
        return comment.comment.startswith(COMMENT_START) and (
            comment.author_id not in self._submissions or comment.author_id == self._token_owner
        )

    @cached_property
    def _token_owner(self) -> int:
        return self._api.get("users/self", api.Named).id

    def _can_comment_for_group(self, user: int, attempt: int) -> bool:
        """Return whether to send a group comment, the only kind that SpeedGrader shows for a group.

        Canvas copies it to each member with its attempt number, which they must all have reached.
        """
        if self._assignment.grade_group_students_individually or user not in self._groups:
            return False
        members = (self._submissions.get(mate.id) for mate in self._members[self._groups[user]])
        return all(attempt <= (member.attempt or 1) for member in members if member)


def _anonymous_key(submission: api.Submission) -> str:
    return f"anon_{submission.anonymous_id or submission.id}"


def _as_attempts(versions: list[api.SubmissionVersion]) -> Iterator[Attempt]:
    for version in versions:
        files = [
            RemoteFile(file.display_name, file.size or 0, file.url, f"attachment {file.id}")
            for file in version.attachments
        ]
        if version.submitted_at:
            reason = "" if files else NO_FILE
            yield Attempt(version.attempt or 0, version.submitted_at, files, reason)
