"""The parts of Canvas's replies that qgrade reads."""

from typing import Any

from pydantic import AwareDatetime

from grader.model import Model


class Assignment(Model):
    name: str
    due_at: AwareDatetime | None = None
    points_possible: float | None = None
    grading_type: str = "points"
    group_category_id: int | None = None
    grade_group_students_individually: bool | None = None
    anonymize_students: bool = False
    moderated_grading: bool | None = None
    grades_published: bool = True
    post_manually: bool = False


class Named(Model):
    """A group, a user, or an uploaded file."""

    id: int
    name: str = ""
    sortable_name: str = ""
    login_id: str | None = None
    sis_user_id: str | None = None


class Attachment(Model):
    id: int
    display_name: str
    size: int | None = None  # of an upload that failed
    url: str


class Comment(Model):
    id: int
    author_id: int | None = None
    comment: str = ""
    attachments: tuple[Attachment, ...] = ()


class Submission(Model):
    id: int
    user_id: int
    user: Named | None = None
    anonymous_id: str | None = None  # given only to administrators
    attempt: int | None = None
    submitted_at: AwareDatetime | None = None
    late_policy_status: str | None = None
    attachments: tuple[Attachment, ...] = ()
    entered_score: float | None = None  # before Canvas's own late policy
    grade_matches_current_submission: bool = True
    excused: bool | None = None
    submission_comments: tuple[Comment, ...] = ()


class DueDate(Model):
    due_at: AwareDatetime | None = None
    in_closed_grading_period: bool = False


class LatePolicy(Model):
    late_submission_deduction_enabled: bool = False


class Upload(Model):
    upload_url: str
    upload_params: dict[str, Any]
