"""An assignment in a running Canvas."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from typing import TypeVar

from canvasapi import exceptions
from canvasapi.paginated_list import PaginatedList
from canvasapi.requester import Requester
from canvasapi.util import combine_kwargs

from grader.errors import UserError
from grader.lms.comments import COMMENT_START
from grader.lms.gradebook import Row
from grader.lms.remote import canvas_replies as replies
from grader.lms.remote.interface import (
    GradeUpdate,
    GradingRules,
    LmsError,
    RemoteAssignment,
    RemoteFile,
    RemoteGrade,
    Roster,
    comment_id,
    version_of,
)
from grader.lms.remote.site import Site
from grader.lms.system import NO_FILE, Handin

T = TypeVar("T")

MARKUP = re.compile(r"[<&](?=[\w/!?#])")
EXCUSED_LATENESS = ("none", "extended")  # what a teacher may set a late submission's status to


class CanvasAssignment(RemoteAssignment):
    """canvasapi makes the calls. Its objects try each field as a date, which is slow, so the
    replies go into plain models."""

    system = "canvas"

    def __init__(self, site: Site, course: int, assignment: int) -> None:
        self._site, self._requester = site, Requester(site.root, site.token)
        self._requester._session = site  # its own has no timeouts, retries or guard on the token
        self._id, self._course = assignment, f"courses/{course}"
        self._path = f"{self._course}/assignments/{assignment}"
        self._assignment = self._call(
            "GET", self._path, replies.Assignment, override_assignment_dates=False
        )
        self.url, self.title = f"{site.root}/{self._path}", self._assignment.name

    def roster(self, deadline: datetime | None) -> Roster:
        rows = {user: self._row(submission) for user, submission in self._submissions.items()}
        teams = defaultdict(list)
        for user, submission in self._submissions.items():
            group = self._groups.get(user)
            teams[(group.id, None) if group else (None, user)].append(submission)
        work = [self._work(team, rows) for team in teams.values() if _handed_in(team)]
        return Roster(list(rows.values()), work, [])

    def download(self, file: RemoteFile) -> bytes:
        return self._site.download(file)

    def rules(self) -> GradingRules:
        assignment = self._assignment
        if assignment.grading_type in ("pass_fail", "not_graded") or not assignment.points_possible:
            raise UserError("This assignment is not graded in points. Change that in Canvas.")
        if assignment.moderated_grading and not assignment.grades_published:
            raise UserError(
                "Grading is moderated, so Canvas takes no grade until you release them."
            )
        hidden = "Grades are posted by hand. Students see new ones once you post them in Canvas."
        return GradingRules(
            assignment.points_possible,
            deducts_lateness=self._deducts_lateness(),
            notes=(hidden,) if assignment.post_manually else (),
        )

    def read(self, user: int) -> RemoteGrade:
        path = f"{self._path}/submissions/{user}"
        return self._remote_grade(
            self._call("GET", path, replies.Submission, include=["submission_comments"])
        )

    def glance(self, user: int) -> RemoteGrade:
        return self._remote_grade(self._submissions[user])

    def write(self, user: int, current: RemoteGrade, update: GradeUpdate) -> None:
        path, changes = f"{self._path}/submissions/{user}", dict[str, object]()
        if not current.has_grade(update):
            changes["submission"] = {"posted_grade": f"{update.grade:.2f}"}
            changes["prefer_points_over_scheme"] = True
        if not (current.has_comment(update) and current.has_page(update)):
            # Some versions show a comment as text and some as HTML. A space suits both.
            comment: dict[str, object] = {"text_comment": MARKUP.sub(r"\g<0> ", update.comment)}
            if update.page:
                comment["file_ids"] = [
                    self._upload(path, update.page_name, update.page.read_bytes())
                ]
            if current.attempt:
                comment["attempt"] = current.attempt
            changes["comment"] = comment
        self._call("PUT", path, object, **changes)

    def graded_with(self, user: int) -> set[int]:
        """Canvas passes over a member who is excused."""
        if self._assignment.grade_group_students_individually or user not in self._groups:
            return set()
        mates = set(self._members[self._groups[user].id]) - {user}
        return {m for m in mates if m not in self._submissions or not self._submissions[m].excused}

    @cached_property
    def _submissions(self) -> dict[int, replies.Submission]:
        """By user. Each student who is assigned has one, if only an empty one."""
        include = ["user", "submission_comments"]
        found = self._pages(f"{self._path}/submissions", replies.Submission, include=include)
        return {submission.user_id: submission for submission in found}

    @cached_property
    def _groups(self) -> dict[int, replies.Named]:
        """By user. A grade goes to a group as it is now, and not as it was when it handed in."""
        if (category := self._assignment.group_category_id) is None:
            return {}
        return {
            user.id: group
            for group in self._pages(f"group_categories/{category}/groups", replies.Named)
            for user in self._pages(f"groups/{group.id}/users", replies.Named)
            # A token may be limited to one section, and see no submission of the others.
            if user.id in self._submissions or user.id in self._due_dates
        }

    @cached_property
    def _members(self) -> dict[int, list[int]]:
        members = defaultdict(list)
        for user, group in self._groups.items():
            members[group.id].append(user)
        return members

    @cached_property
    def _due_dates(self) -> dict[int, replies.DueDate]:
        path, shape = f"{self._course}/effective_due_dates", dict[int, dict[int, replies.DueDate]]
        return self._call("GET", path, shape, assignment_ids=[self._id]).get(self._id, {})

    def _row(self, submission: replies.Submission) -> Row:
        id_, user = submission.user_id, submission.user
        if self._assignment.anonymize_students or user is None:
            return Row(id_, [], _anonymous_key(submission), "")
        ids = tuple(filter(None, (user.login_id, user.sis_user_id)))
        return Row(id_, [], str(id_), user.sortable_name or user.name, ids)

    def _work(
        self, team: list[replies.Submission], rows: dict[int, Row]
    ) -> tuple[Handin, list[RemoteFile]]:
        """Canvas gives each member a copy of the group's work. One who joined later has none."""
        copies = _handed_in(team)
        newest = copies[-1]
        files, row = _files(newest), rows[newest.user_id]
        key, person, aliases = row.key, row.person, [_anonymous_key(newest)]
        if group := self._groups.get(newest.user_id):
            key, aliases = f"group-{group.id}", []
            person = "" if self._assignment.anonymize_students else group.name
        hold_reason = "" if files else NO_FILE
        if len({version_of(0, _files(copy)) for copy in copies}) > 1:
            hold_reason = "its members have handed in different work, as when one changes group"
        extensions = filter(None, (self._extension(member, newest) for member in team))
        # Named as in a download, which runs the words of a name together.
        name = re.sub(r"\W", "", person.lower())
        handin = Handin(
            f"{name}_{key}" if name else key,
            key,
            person,
            submitted=newest.submitted_at,
            extension=max(extensions, default=None),
            hold_reason=hold_reason,
            members=tuple(sorted(member.user_id for member in team)),
            aliases=(*aliases, *(file.version for file in files)),
            version=version_of(newest.attempt or 0, files),
        )
        return handin, files

    def _extension(self, member: replies.Submission, work: replies.Submission) -> datetime | None:
        usual, own = self._assignment.due_at, self._due_dates.get(member.user_id)
        if member.late_policy_status in EXCUSED_LATENESS or (usual and own and not own.due_at):
            return work.submitted_at
        return own.due_at if own and own.due_at and (not usual or own.due_at > usual) else None

    def _remote_grade(self, submission: replies.Submission) -> RemoteGrade:
        """qgrade's comments stay as a history, and the latest counts."""
        ours = [
            comment
            for comment in submission.submission_comments
            if comment.comment.startswith(COMMENT_START)
            and comment.author_id not in self._submissions  # a student could write the same
        ]
        latest = max(ours, key=lambda comment: comment.id, default=replies.Comment(id=0))
        closed = "excused in Canvas" if submission.excused else ""
        if self._due_dates.get(submission.user_id, replies.DueDate()).in_closed_grading_period:
            closed = "its grading period is closed in Canvas"
        return RemoteGrade(
            grade=submission.entered_score,
            grade_is_old=not submission.grade_matches_current_submission,
            comment_id=comment_id(latest.comment),
            pages=frozenset(file.display_name for file in latest.attachments),
            closed=closed,
            attempt=submission.attempt or 0,
        )

    def _deducts_lateness(self) -> bool:
        try:
            reply = self._call("GET", f"{self._course}/late_policy", dict[str, replies.LatePolicy])
        except LmsError as refusal:
            if refusal.code == "missing":
                return False
            raise
        return any(policy.late_submission_deduction_enabled for policy in reply.values())

    def _upload(self, submission: str, name: str, page: bytes) -> int:
        file = {"name": name, "size": len(page), "content_type": "text/html"}
        ticket = self._call("POST", f"{submission}/comments/files", replies.Upload, **file)
        reply = self._site.upload(ticket.upload_url, ticket.upload_params, name, page)
        return self._site.parse(reply.removeprefix(b"while(1);"), replies.Named).id

    def _call(self, method: str, path: str, shape: type[T], /, **parameters: object) -> T:
        with self._explained():
            response = self._requester.request(method, path, _kwargs=combine_kwargs(**parameters))
        return self._site.parse(response.content, shape)

    def _pages(self, path: str, shape: type[T], **parameters: object) -> list[T]:
        def parse(_: Requester, element: object) -> T:
            return self._site.parse(element, shape)

        pages = PaginatedList(
            parse, self._requester, "GET", path, _kwargs=combine_kwargs(**parameters)
        )
        try:
            with self._explained():
                return list(pages)
        except (AttributeError, ValueError):  # how canvasapi fails on a link to another site
            raise self._site.refusal(f"a page of {path} is no list, or leads elsewhere") from None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except exceptions.InvalidAccessToken:
            text = "the token is wrong or has expired. Put a new one in QGRADE_LMS_TOKEN."
            raise self._site.refusal(text) from None
        except (exceptions.Unauthorized, exceptions.Forbidden):
            text = "not allowed. The token must be that of a teacher of this course."
            raise self._site.refusal(text) from None
        except exceptions.ResourceDoesNotExist:
            raise self._site.refusal("not found. Check the address.", "missing") from None
        except (exceptions.CanvasException, ValueError) as error:
            raise self._site.refusal(str(error)) from None


def _handed_in(team: list[replies.Submission]) -> list[replies.Submission]:
    """The newest comes last."""
    times = {each.user_id: each.submitted_at for each in team if each.submitted_at}
    return sorted((each for each in team if each.user_id in times), key=lambda s: times[s.user_id])


def _anonymous_key(submission: replies.Submission) -> str:
    return f"anon_{submission.anonymous_id or submission.id}"


def _files(submission: replies.Submission) -> list[RemoteFile]:
    return [
        RemoteFile(each.display_name, each.size or 0, each.url, version=f"attachment {each.id}")
        for each in submission.attachments
    ]
