"""An assignment in a running Moodle: its rules, and each student's grade and feedback."""

import html
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property

from bs4 import BeautifulSoup

from grader.errors import UserError
from grader.lms.comments import as_html, split_comment
from grader.lms.remote import moodle_replies as replies
from grader.lms.remote.interface import (
    GradeUpdate,
    GradingRules,
    RemoteAssignment,
    RemoteFile,
    RemoteGrade,
    Roster,
    comment_id,
    page_name,
)
from grader.lms.remote.moodle_api import MoodleApi
from grader.lms.remote.moodle_class import ClassReader
from grader.lms.remote.moodle_replies import files_of, text_of
from grader.lms.remote.site import Site

PAGE = re.compile(r"feedback-[0-9a-f]{8}\.html")
UNMARKED = ("", "notmarked")  # states of the marking workflow
JOINED_LATE = "joined the group after it handed in, so Moodle hides the grade; enter it there"
REOPENED = "reopened in Moodle, which takes no more grades for the earlier attempt"


class MoodleAssignment(RemoteAssignment):
    system = "moodle"

    def __init__(self, site: Site, cmid: int) -> None:
        """`cmid` is the id in the address. The calls take another, the assignment's own."""
        self._api = api = MoodleApi(site)
        self._module = api.ask(
            "core_course_get_course_module", replies.ModuleReply, {"cmid": cmid}
        ).cm
        wanted: dict[str, object] = {"courseids[0]": self._module.course}
        wanted["includenotenrolledcourses"] = 1  # a manager need not be enrolled
        courses = api.ask("mod_assign_get_assignments", replies.Courses, wanted).courses
        found = [each for course in courses for each in course.assignments if each.cmid == cmid]
        if not found:
            raise site.refusal(f"activity {cmid} is not an assignment that this token may see")
        self._assignment = found[0]
        self._grades: dict[tuple[int, int], replies.Grade] = {}  # by user and attempt
        self._grades_since = 0
        self.url = f"{site.root}/mod/assign/view.php?id={cmid}"
        self.title = html.unescape(found[0].name)

    def roster(self, deadline: datetime | None) -> Roster:
        return ClassReader(self._api, self._assignment).roster(deadline)

    def download(self, file: RemoteFile) -> bytes:
        return self._api.site.download(file, token_in_form=True)

    def rules(self) -> GradingRules:
        assignment = self._assignment
        if assignment.grade <= 0:
            raise UserError("This assignment is not graded in points. Change that in Moodle.")
        if any(area.method for area in self._module.advancedgrading):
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
            notes=tuple(note for note, applies in notes.items() if applies),
        )

    def read(self, user: int) -> RemoteGrade:
        # The comment as it is stored: unfiltered, and with its pictures' addresses unexpanded.
        as_stored = {"moodlewssettingraw": 1, "moodlewssettingfileurl": 0}
        status = self._api.ask(
            "mod_assign_get_submission_status",
            replies.Status,
            {"assignid": self._assignment.id, "userid": user, **as_stored},
        )
        last, earlier = status.lastattempt, status.previousattempts
        submission = last.teamsubmission or last.submission
        state = last.gradingstatus if self._assignment.markingworkflow else "released"
        if submission and submission.status == "reopened" and earlier:  # as grading itself can do
            return _remote_grade(earlier[0].grade, earlier[0].feedbackplugins, closed=REOPENED)
        attempt = submission.attemptnumber if submission else 0
        grade = status.feedback.grade or self._stored_grade(user, attempt)
        closed = self._closed.get(user, "")
        has_own_copy = last.submission and last.submission.attemptnumber == attempt
        if last.teamsubmission and not has_own_copy and not self._shows_feedback(state):
            closed = JOINED_LATE  # Moodle lists a grade only with its student's own submission
        current = _remote_grade(grade, status.feedback.plugins, closed)
        current = replace(current, attempt=attempt, workflow_state=state)
        if state != "released" and grade and (grade.grader or 0) > 0:
            current = replace(current, hidden_since=grade.timemodified)
        old = [
            each.grade.points for each in earlier if each.grade and each.grade.points is not None
        ]
        if current.grade is None and old:  # the gradebook still has it
            current = replace(current, grade=old[0], grade_is_old=True)
        return current

    def write(self, user: int, current: RemoteGrade, update: GradeUpdate) -> None:
        state = current.workflow_state if self._assignment.markingworkflow else ""
        if self._assignment.markingworkflow and state in UNMARKED:
            state = "readyforreview"
        form: dict[str, object] = {
            "assignmentid": self._assignment.id,
            "userid": user,
            "grade": update.grade,
            "attemptnumber": current.attempt,
            "addattempt": 0,
            "workflowstate": state,
            "applytoall": 0,  # each member may have words and files of their own
        }
        if update.text:  # even if it is unchanged: without it, Moodle saves nothing
            text, found = current.comment, split_comment(current.comment)
            if not found.ours or not current.has_comment(update):
                text = found.replacing_ours(as_html(update.comment))
            form["plugindata[assignfeedbackcomments_editor][text]"] = text
            form["plugindata[assignfeedbackcomments_editor][format]"] = 1  # HTML
        if not current.has_page(update):
            form["plugindata[files_filemanager]"] = self._api.draft(self._files(current, update))
        self._api.change("mod_assign_save_grade", form)

    def _files(self, current: RemoteGrade, update: GradeUpdate) -> dict[str, bytes]:
        """A draft replaces all feedback files, so a person's must be in it again."""
        present = {file.path: self.download(file) for file in current.files}
        files = {path: content for path, content in present.items() if path != page_name(content)}
        return files | ({update.page_name: update.page.read_bytes()} if update.page else {})

    def _stored_grade(self, user: int, attempt: int) -> replies.Grade | None:
        """Also one that students cannot yet see. Only grades that have changed are fetched."""
        changed = self._api.lists("get_grades", self._assignment.id, since=self._grades_since)
        for grade in changed.grades:
            self._grades[grade.userid, grade.attemptnumber] = grade
            self._grades_since = max(self._grades_since, grade.timemodified)
        return self._grades.get((user, attempt))

    @cached_property
    def _closed(self) -> dict[int, str]:
        """Moodle would drop these grades in silence, and save their comments."""
        report = self._api.ask(
            "gradereport_user_get_grade_items",
            replies.GradeReport,
            {"courseid": self._module.course},
        )
        return {
            user.userid: f"{'locked' if item.gradeislocked else 'overridden'} in Moodle's gradebook"
            for user in report.usergrades
            for item in user.gradeitems
            if item.cmid == self._assignment.cmid and not item.itemnumber
            if item.gradeislocked or item.gradeisoverridden
        }

    def _shows_feedback(self, state: str) -> bool:
        """Whether a student's status shows a saved grade."""
        has_feedback = any(map(self._assignment.gives_feedback, ("comments", "file")))
        return state == "released" and (has_feedback or not self._assignment.is_blind)

    def _grading_reopens(self) -> bool:
        method = self._assignment.attemptreopenmethod
        has_pass_mark = bool(re.search("[1-9]", self._module.gradepass or ""))
        reopens = method == "automatic" or (method == "untilpass" and has_pass_mark)
        return reopens and self._assignment.maxattempts != 1


def _remote_grade(
    grade: replies.Grade | None, plugins: Sequence[replies.Plugin], closed: str
) -> RemoteGrade:
    comment, files = text_of(plugins, "comments"), files_of(plugins)
    return RemoteGrade(
        grade=grade.points if grade else None,
        comment_id=_id_of(split_comment(comment).ours),
        pages=frozenset(file.path for file in files if PAGE.fullmatch(file.path)),
        closed=closed,
        comment=comment,
        files=tuple(files),
    )


def _id_of(markup: str) -> str:
    """Moodle's editor may rewrite the markup, so only words, links and pictures count."""
    if not markup:
        return ""
    soup = BeautifulSoup(markup, "html.parser")
    return comment_id(soup.get_text() + "".join(map(str, soup.select("[href], [src]"))))
