"""An assignment in a running Moodle."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property

from bs4 import BeautifulSoup

from grader.errors import UserError
from grader.lms.comments import as_html, split_comment
from grader.lms.gradebook import Row
from grader.lms.remote import moodle_api as api
from grader.lms.remote.interface import (
    Attempt,
    GradeUpdate,
    GradingRules,
    RemoteAssignment,
    RemoteFile,
    RemoteGrade,
    Roster,
    comment_id,
    page_name,
    work_to_grade,
)
from grader.lms.remote.site import Site
from grader.lms.system import NO_FILE, Handin

PAGE = re.compile(r"feedback-[0-9a-f]{8}\.html")
DEFAULT_GROUP = "Default group"
UNMARKED = ("", "notmarked")  # states of the marking workflow
JOINED_LATE = "joined the group after it handed in, so Moodle hides the grade; enter it there"
REOPENED = "reopened, and a grade for the empty attempt would {}; enter it in Moodle's gradebook"


class MoodleAssignment(RemoteAssignment):
    system = "moodle"

    def __init__(self, site: Site, cmid: int) -> None:
        """`cmid` is the course module id in the URL. Most calls take the assignment's own id."""
        self._api = api.MoodleApi(site)
        module = self._api.get("core_course_get_course_module", api.Module, {"cmid": cmid}, "cm")
        query: dict[str, object] = {"courseids[0]": module.course}
        query["includenotenrolledcourses"] = 1  # a manager need not be enrolled
        courses = self._api.get("mod_assign_get_assignments", list[api.Course], query, "courses")
        found = [each for course in courses for each in course.assignments if each.cmid == cmid]
        if not found:
            raise site.error(f"activity {cmid} is not an assignment that this token may see")
        self._module, self._assignment = module, found[0]
        self._grades: dict[tuple[int, int], api.Grade] = {}  # by user and attempt
        self._grades_since = 0
        self.url = f"{site.root}/mod/assign/view.php?id={cmid}"
        self.title = html.unescape(found[0].name)

    def download(self, file: RemoteFile) -> bytes:
        return self._api.site.download(file, token_in_form=True)

    # Students, and what they handed in.

    def roster(self, deadline: datetime | None) -> Roster:
        id_, is_team = self._assignment.id, self._assignment.teamsubmission
        everyone = {"assignid": id_, "groupid": 0, "filter": "", "includeenrolments": 0}
        people = self._api.get("mod_assign_list_participants", list[api.Participant], everyone)
        if not people:
            raise self._api.site.error("it lists no student. The token must see all groups.")
        # Moodle numbers participants only once it needs to, as for a download or blind marking.
        numbers = {m.userid: str(m.id) for m in self._api.lists("get_user_mappings", id_).mappings}
        rows = {person.id: self._row(person, numbers.get(person.id)) for person in people}
        owners = defaultdict(list)
        for person in people:
            owners[person.groupid if is_team else person.id].append(person)
        work, strays = [], []
        for submission in self._api.lists("get_submissions", id_).submissions:
            if is_team != (submission.userid == 0):  # a member's empty copy of a group's
                continue
            members = owners[submission.groupid if is_team else submission.userid]
            if not (attempt := work_to_grade(self._attempts(submission, members))):
                continue
            if not members:
                owner = "a group that is now empty" if is_team else "a user who has left the course"
                strays.append(f"the work of {owner}")
                continue
            latest = max(self._own_deadline(each.id, attempt.time, deadline) for each in members)
            handin = replace(
                _group_handin(members) if is_team else _student_handin(rows[members[0].id]),
                submitted=attempt.time,
                extension=datetime.fromtimestamp(latest, UTC) if latest else None,
                hold_reason=attempt.hold_reason,
                remark=attempt.remark,
                version=attempt.version,
            )
            work.append((handin, attempt.files))
        return Roster(list(rows.values()), work, strays)

    def _row(self, person: api.Participant, number: str | None) -> Row:
        ids = (_user_key(person.id), person.username, person.email, person.idnumber)
        name = "Participant" if self._assignment.is_blind else person.fullname
        return Row(person.id, [], number or _user_key(person.id), name, tuple(filter(None, ids)))

    def _attempts(
        self, latest: api.Submission, members: list[api.Participant]
    ) -> Iterator[Attempt]:
        """Yield the attempts that are not empty, newest first, fetching earlier ones on demand."""
        yield from _as_attempts([latest])
        if latest.attemptnumber and members:
            earlier = self._status(members[0].id, as_stored=False).previousattempts
            yield from _as_attempts([each.submission for each in earlier if each.submission])

    @cached_property
    def _extensions(self) -> dict[int, int]:
        flags = self._api.lists("get_user_flags", self._assignment.id).userflags
        return {each.userid: each.extensionduedate for each in flags}

    def _own_deadline(self, user: int, submitted: datetime, deadline: datetime | None) -> float:
        """Return the Unix time of a student's extension or later due date, or 0 for none."""
        usual, time = self._assignment.duedate, submitted.timestamp()
        extension = self._extensions.get(user, 0)
        may_be_late = 0 < usual < time or (deadline and deadline.timestamp() < time)
        if not may_be_late or time <= extension:
            return extension
        query: dict[str, object] = {"assignid": self._assignment.id, "userid": user}
        due = self._api.get("mod_assign_get_participant", int, query, "duedate")
        if usual and not due:  # an override has removed the due date
            return time
        return max(extension, due if due > usual else 0)

    # Grades and feedback.

    def rules(self) -> GradingRules:
        assignment = self._assignment
        if assignment.grade <= 0:
            raise UserError("This assignment is not graded in points. Change that in Moodle.")
        if self._module.grading_method:
            raise UserError(
                "This assignment has a rubric or a marking guide, so Moodle would drop each grade. "
                'Set its grading method to "Simple direct grading".'
            )
        if assignment.teamsubmission and self._grading_reopens():
            raise UserError(
                "Moodle would reopen a group's work at the first member's grade, and leave the "
                'others without one. Set "Grant attempts" (or "Additional attempts") to '
                '"Manually" for the push.'
            )
        comments, pages = assignment.gives_feedback("comments"), assignment.gives_feedback("file")
        notes = {
            "Feedback comments are off in this assignment, so none is sent.": not comments,
            "Feedback files are off in this assignment, so no page is sent.": not pages,
            "Marking workflow is on. Students see a grade once you set its state to Released; "
            "one that is released already stays so.": assignment.markingworkflow,
            "Marking is blind. Grades reach the gradebook when you reveal identities.": (
                assignment.is_blind
            ),
            "Students see the comment and the page at once, and so their mark. To hold those "
            "back, turn on marking workflow.": (
                assignment.is_blind and (comments or pages) and not assignment.markingworkflow
            ),
        }
        return GradingRules(
            assignment.grade,
            comments,
            pages,
            replaces_comments=True,
            deducts_lateness=assignment.deducts_lateness,
            notes=tuple(note for note, applies in notes.items() if applies),
        )

    def read(self, user: int) -> RemoteGrade:
        status, has_workflow = self._status(user, as_stored=True), self._assignment.markingworkflow
        submission = status.team or status.own
        attempt = submission.attemptnumber if submission else 0
        state = status.workflow_state if has_workflow else "released"
        grade = status.grade or self._stored_grade(user, attempt)
        is_hidden = state != "released" and grade is not None and (grade.grader or 0) > 0
        current = replace(
            _remote_grade(grade, status.feedbackplugins),
            hidden_since=grade.timemodified if grade and is_hidden else None,
            released=has_workflow and state == "released",
            closed=self._why_closed(user, status, state),
            attempt=attempt,
            workflow_state=state,
        )
        # Until this attempt has a grade, the gradebook keeps that of an earlier one.
        earlier = (_remote_grade(e.grade, e.feedbackplugins) for e in status.previousattempts)
        old = next((each for each in earlier if each.grade is not None), None)
        if current.grade is not None or old is None:
            return current
        if submission and submission.status == "reopened":
            return replace(
                current, grade=old.grade, comment_id=old.comment_id, pages=old.pages, reopened=True
            )
        return replace(current, grade=old.grade, grade_is_old=True)

    def write(self, user: int, current: RemoteGrade, update: GradeUpdate) -> None:
        state = current.workflow_state if self._assignment.markingworkflow else ""
        if self._assignment.markingworkflow and state in UNMARKED:
            state = "readyforreview"
        form: dict[str, object] = {
            "assignmentid": self._assignment.id,
            "userid": user,
            "grade": update.grade,
            "attemptnumber": current.attempt,  # an earlier one's grade never reaches the gradebook
            "addattempt": 0,
            "workflowstate": state,
            "applytoall": 0,  # each member may have comments and files of their own
        }
        if update.text:  # Moodle saves nothing unless an existing comment is sent again
            text, found = current.comment, split_comment(current.comment)
            if not found.ours or not current.has_comment(update) or current.reopened:
                text = found.replacing_ours(as_html(update.comment))
            form["plugindata[assignfeedbackcomments_editor][text]"] = text
            form["plugindata[assignfeedbackcomments_editor][format]"] = 1  # HTML
        if not current.has_page(update) or current.reopened:
            form["plugindata[files_filemanager]"] = self._api.draft(self._files(current, update))
        self._api.call("mod_assign_save_grade", form, repeatable=False)

    def _files(self, current: RemoteGrade, update: GradeUpdate) -> dict[str, bytes]:
        """Return the new page and any files that a person attached, since a draft replaces all."""
        present = {file.path: self.download(file) for file in current.files}
        files = {path: content for path, content in present.items() if path != page_name(content)}
        return files | ({update.page_name: update.page.read_bytes()} if update.page else {})

    def _status(self, user: int, as_stored: bool) -> api.Status:
        """Fetch a student's attempts. `as_stored` asks for unfiltered text, fit to send back."""
        query: dict[str, object] = {"assignid": self._assignment.id, "userid": user}
        if as_stored:
            query |= {"moodlewssettingraw": 1, "moodlewssettingfileurl": 0}
        return self._api.get("mod_assign_get_submission_status", api.Status, query)

    def _stored_grade(self, user: int, attempt: int) -> api.Grade | None:
        """Return a grade even if it is unreleased. Only grades that have changed are fetched."""
        changed = self._api.lists("get_grades", self._assignment.id, since=self._grades_since)
        for grade in changed.grades:
            self._grades[grade.userid, grade.attemptnumber] = grade
            self._grades_since = max(self._grades_since, grade.timemodified)
        return self._grades.get((user, attempt))

    def _why_closed(self, user: int, status: api.Status, state: str) -> str:
        """Say why no grade may be written for a student, if there is a reason."""
        own, team = status.own, status.team
        if (submission := team or own) and submission.status == "reopened":
            if self._grading_reopens():
                return REOPENED.format("use it up")
            if self._assignment.deducts_lateness:  # Moodle goes by the time of the reopening
                return REOPENED.format("count as late")
        # Moodle lists a hidden grade only if its student has a copy of the group's attempt.
        has_feedback = any(map(self._assignment.gives_feedback, ("comments", "file")))
        is_shown = state == "released" and (has_feedback or not self._assignment.is_blind)
        if team and not is_shown and not (own and own.attemptnumber == team.attemptnumber):
            return JOINED_LATE
        return self._locked.get(user, "")

    @cached_property
    def _locked(self) -> dict[int, str]:
        """The students whose grade is fixed in the gradebook. Moodle drops a new one silently."""
        function, course = "gradereport_user_get_grade_items", self._module.course
        users = self._api.get(function, list[api.UserGrades], {"courseid": course}, "usergrades")
        return {
            user.userid: f"{'locked' if item.gradeislocked else 'overridden'} in Moodle's gradebook"
            for user in users
            for item in user.gradeitems
            if item.cmid == self._assignment.cmid and not item.itemnumber
            if item.gradeislocked or item.gradeisoverridden
        }

    def _grading_reopens(self) -> bool:
        """Return whether saving a grade can make Moodle start a new attempt."""
        method = self._assignment.attemptreopenmethod
        has_pass_mark = bool(re.search("[1-9]", self._module.gradepass or ""))
        reopens = method == "automatic" or (method == "untilpass" and has_pass_mark)
        return reopens and self._assignment.maxattempts != 1


def _user_key(user: int) -> str:
    """Prefix a user id, so that it cannot be mistaken for a participant number."""
    return f"user-{user}"


def _student_handin(row: Row) -> Handin:
    name, aliases = f"{row.person}_{row.key}", (_user_key(row.line),)
    return Handin(name, row.key, row.person, members=(row.line,), aliases=aliases)


def _group_handin(members: list[api.Participant]) -> Handin:
    """Describe a group. All who are in no group share one submission, whose author is unknown."""
    group, users = members[0].groupid, tuple(sorted(member.id for member in members))
    if not group:
        alone = users if len(users) == 1 else ()
        return Handin(DEFAULT_GROUP, DEFAULT_GROUP, DEFAULT_GROUP, members=alone)
    name = html.unescape(members[0].groupname)
    return Handin(f"{name}_{group}", str(group), name, members=users)


def _as_attempts(submissions: list[api.Submission]) -> Iterator[Attempt]:
    """Skip the empty submissions that Moodle makes on a reopening, or when its page is viewed."""
    for submission in submissions:
        # Moodle gives a file's time only to the second, so the submission's is added.
        time = submission.timemodified
        files = [replace(f, version=f"{f.version} {time}") for f in _attached(submission.plugins)]
        reason = "" if files else NO_FILE
        if submission.status != "submitted":
            reason = f'Moodle says "{submission.status}"'
        if files or _text(submission.plugins, "onlinetext"):
            yield Attempt(
                submission.attemptnumber, datetime.fromtimestamp(time, UTC), files, reason
            )


def _remote_grade(grade: api.Grade | None, plugins: Sequence[api.Plugin]) -> RemoteGrade:
    comment, files = _text(plugins, "comments"), _attached(plugins)
    return RemoteGrade(
        grade=grade.points if grade else None,
        comment_id=_html_comment_id(split_comment(comment).ours),
        pages=frozenset(file.path for file in files if PAGE.fullmatch(file.path)),
        comment=comment,
        files=tuple(files),
    )


def _html_comment_id(markup: str) -> str:
    """Hash a comment's words, links and pictures. Moodle's editor may rewrite the other markup."""
    if not markup:
        return ""
    soup = BeautifulSoup(markup, "html.parser")
    return comment_id(soup.get_text() + "".join(map(str, soup.select("[href], [src]"))))


def _attached(plugins: Sequence[api.Plugin]) -> list[RemoteFile]:
    """List the attached files, without the pictures that are embedded in a text."""
    return [
        RemoteFile(
            path=(file.filepath + file.filename).lstrip("/"),
            size=file.filesize,
            url=file.fileurl,
            version=f"{file.fileurl} {file.filesize} {file.timemodified}",
        )
        for plugin in plugins
        if plugin.type == "file"
        for file in plugin.files
    ]


def _text(plugins: Sequence[api.Plugin], type_: str) -> str:
    return "".join(plugin.text for plugin in plugins if plugin.type == type_)
