"""Calls to Canvas's REST API, and the parts of its replies that qgrade reads."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import AwareDatetime
from requests import Response

from grader.lms.remote.site import Site
from grader.model import Model

T = TypeVar("T")

PAGE_SIZE = 100  # the most that Canvas gives by default


class Assignment(Model):
    id: int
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
    """A group or a user."""

    id: int
    name: str = ""
    sortable_name: str = ""
    login_id: str | None = None
    sis_user_id: str | None = None


class Attachment(Model):
    id: int
    display_name: str
    size: int | None = None  # None if the upload failed
    url: str


class Comment(Model):
    id: int
    author_id: int | None = None
    attempt: int | None = None
    comment: str = ""
    attachments: tuple[Attachment, ...] = ()


class SubmissionVersion(Model):
    attempt: int | None = None
    submitted_at: AwareDatetime | None = None
    attachments: tuple[Attachment, ...] = ()


class Submission(SubmissionVersion):
    id: int
    user_id: int
    user: Named | None = None
    anonymous_id: str | None = None  # given only to administrators
    late_policy_status: str | None = None
    entered_score: float | None = None  # before Canvas's own late penalty
    grade_matches_current_submission: bool = True
    excused: bool | None = None
    posted_at: AwareDatetime | None = None
    submission_comments: tuple[Comment, ...] = ()
    submission_history: tuple[SubmissionVersion, ...] = ()


class DueDate(Model):
    due_at: AwareDatetime | None = None
    in_closed_grading_period: bool = False


class Upload(Model):
    upload_url: str
    upload_params: dict[str, Any]


class CanvasApi:
    """Makes the calls. Each `path` is relative to `/api/v1/`."""

    def __init__(self, site: Site) -> None:
        self.site, self._base = site, f"{site.root}/api/v1/"
        self._headers = {"Authorization": f"Bearer {site.token}"}

    def get(self, path: str, shape: type[T], query: Mapping[str, object] | None = None) -> T:
        return self._parse(self._send("GET", self._base + path, params=query), shape)

    def get_all(
        self, path: str, shape: type[T], query: Mapping[str, object] | None = None
    ) -> list[T]:
        """Fetch every page of a list."""
        page = self._send("GET", self._base + path, params={"per_page": PAGE_SIZE, **(query or {})})
        items: list[T] = []
        visited = set()
        while True:
            items += (self.site.parse(item, shape) for item in self._parse(page, list[object]))
            if not (url := page.links.get("next", {}).get("url")):
                return items
            if url in visited:
                raise self.site.error(f"the pages of {path} link to each other in a loop")
            visited.add(url)
            page = self._send("GET", url)

    def put(self, path: str, form: Mapping[str, object]) -> None:
        self._parse(self._send("PUT", self._base + path, data=form), object)

    def deducts_lateness(self, course: str) -> bool:
        response = self._send("GET", f"{self._base}{course}/late_policy")
        if response.status_code == 404:  # the course has never had a late policy
            return False
        return self._parse(response, bool, "late_policy", "late_submission_deduction_enabled")

    def upload_page(self, submission: str, name: str, page: bytes) -> int:
        """Upload a feedback page, and return the id by which a comment can attach it."""
        file = {"name": name, "size": len(page), "content_type": "text/html"}
        response = self._send("POST", f"{self._base}{submission}/comments/files", data=file)
        ticket = self._parse(response, Upload)
        reply = self.site.upload(ticket.upload_url, ticket.upload_params, name, page)
        return self.site.parse(reply.removeprefix(b"while(1);"), int, "id")

    def _send(self, method: str, url: str, **options: Any) -> Response:
        return self.site.call(method, url, method == "GET", headers=self._headers, **options)

    def _parse(self, response: Response, shape: type[T], *path: str) -> T:
        """Read a reply as `shape`, or raise an LmsError that explains its status."""
        status = response.status_code
        if response.ok:
            return self.site.parse(response.content, shape, *path)
        if status == 401 and "WWW-Authenticate" in response.headers:
            problem = "the token is wrong or has expired. Put a new one in QGRADE_LMS_TOKEN."
        elif status in (401, 403):
            problem = "not allowed. The token must be that of a teacher of this course."
        elif status == 404:
            problem = "not found. Check the URL."
        else:
            problem = f"Canvas's API gave HTTP status {status}: {response.text[:200]}"
        raise self.site.error(problem)
