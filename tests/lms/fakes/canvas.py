"""Canvas's API, from its documents on paging, throttling and uploads, and from its source.

As on Canvas's own hosting, files lie on a second host, which must never see the token.
"""

import re
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import urlencode

from tests.lms.fakes.server import DUE, TOKEN, FakeLms, Reply, Work, serving

TEACHER = 3
ASSIGNMENT = "courses/12/assignments/345"
NOT_ALLOWED = {"status": "unauthorized", "errors": [{"message": "user not authorized"}]}


@dataclass
class Submission:
    work: Work | None = None
    score: float | None = None
    matches: bool = True  # the grade is of the present attempt
    excused: bool = False
    late_policy_status: str | None = None
    posted: bool = False
    comments: list = field(default_factory=list)
    history: list = field(default_factory=list)  # every attempt's Work

    @property
    def attempt(self):
        return self.work.attempt if self.work else None


@dataclass
class Comment:
    id: int
    author: int
    text: str
    files: list  # the attachments' ids
    attempt: int | None = None
    is_for_group: bool = False


class FakeCanvas(FakeLms):
    """`workflow` is manual posting, and a locked grade is in a closed grading period."""

    name, saving = "canvas", "PUT "

    def __init__(self):
        super().__init__()
        self.page_size, self.settings, self.late_policy = 100, {}, None
        self.unseen = set()  # students outside the token's section
        self.dropped = set()  # inactive or concluded, but still in their groups and the due dates
        self.invited = set()  # listed with the submissions, but not yet active
        self.test_student, self.path = None, ASSIGNMENT
        self.upload_status = 302  # or 201, of which the documents allow either
        self.submissions, self.attachments, self.pending, self.storage_requests = {}, {}, {}, []

    @contextmanager
    def running(self):
        with serving(self.answer) as self.root, serving(self._store) as self.storage:
            self.address = f"{self.root}/{ASSIGNMENT}"
            yield self

    # What people do.

    def enrol(self, user, name):
        super().enrol(user, name)
        self.submissions[user] = Submission()

    def hand_in(self, user, files, time=DUE - 60):
        ids = self._attach(files)
        for own in map(self.submissions.get, self.mates(user)):
            own.work = Work(0, ids, time, own.work.attempt + 1 if own.work else 1)
            own.matches = own.score is None
            own.history.append(own.work)

    def teacher_saves(self, user, grade=None, comment="", files=None):
        own = self.submissions[user]
        own.score = own.score if grade is None else grade
        if comment:
            own.comments.append(Comment(self.tick(), TEACHER, comment, self._attach(files or {})))

    def release(self):
        self.blind = self.workflow = False

    def post_grades(self):
        """The assignment stays under manual posting."""
        for own in self.submissions.values():
            own.posted = own.score is not None

    def seen_by(self, user):
        """The grade, and the comments and files that are shown with the current attempt."""
        own = self.submissions[user]
        if self.blind or (self.workflow and not own.posted):
            return None, "", {}
        shown = [c for c in own.comments if c.attempt in (None, own.attempt or 1)]
        files = dict(self.attachments[id_] for comment in shown for id_ in comment.files)
        return own.score, "\n".join(comment.text for comment in shown), files

    def seen_in_speedgrader(self, user):
        """For a group that is graded as one, it shows only group comments."""
        as_group = self._is_graded_as_group(user)
        return [c.text for c in self.submissions[user].comments if c.is_for_group or not as_group]

    def _is_graded_as_group(self, user):
        return user in self.group_of and not self.settings.get("grade_group_students_individually")

    # The API.

    def handle(self, request):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            error = {"errors": [{"message": "Invalid access token."}]}
            return Reply(error, 401, {"WWW-Authenticate": 'Bearer realm="canvas-lms"'})
        assignment, course = self.path, self.path.partition("/assignments")[0]
        routes = {
            "GET users/self": lambda r: Reply({"id": TEACHER}),
            f"GET {course}/users": self._users,
            f"GET {assignment}": self._assignment,
            f"GET {assignment}/submissions": self._list,
            rf"GET {assignment}/submissions/(\d+)": lambda r, user: Reply(self._json(r, user)),
            rf"PUT {assignment}/submissions/(\d+)": self._update,
            rf"POST {assignment}/submissions/(\d+)/comments/files": self._start_upload,
            r"GET files/(\d+)/create_success": self._finish_upload,
            r"GET /files/(\d+)/download": self._download,
            f"GET {course}/effective_due_dates": self._due_dates,
            f"GET {course}/late_policy": self._late_policy,
            "GET group_categories/7/groups": self._groups,
            r"GET groups/(\d+)/users": self._members,
        }
        for pattern, route in routes.items():
            path = request.path.removeprefix("/api/v1/")
            if match := re.fullmatch(pattern, f"{request.method} {path}"):
                return route(request, *map(int, match.groups()))
        return Reply({"errors": [{"message": "The specified resource does not exist."}]}, 404)

    def _assignment(self, request):
        assignment = {"id": 345, "name": "API lab", "due_at": _time(DUE), "points_possible": 20.0}
        assignment |= {"grading_type": "points", "group_category_id": 7 if self.teams else None}
        assignment |= {"anonymize_students": self.blind, "grade_group_students_individually": False}
        return Reply(assignment | {"post_manually": self.workflow or self.blind} | self.settings)

    def _list(self, request):
        return self._page(
            request,
            sorted(self.people.keys() - self.unseen - self.dropped),
            lambda user: self._json(request, user),
        )

    def _users(self, request):
        """Only `enrollment_type[]=student_view` lists the Test Student."""
        wanted = request.fields.get("enrollment_type[]") == "student_view"
        users = [user for user in self.people if (user == self.test_student) == wanted]
        return self._page(request, users, lambda user: {"id": user, "name": self.people[user]})

    def _groups(self, request):
        return self._page(request, list(self.groups), lambda g: {"id": g, "name": self.groups[g]})

    def _members(self, request, group):
        users = [user for user, own in self.group_of.items() if own == group]
        if request.fields.get("exclude_inactive") == "true":
            users = [user for user in users if user not in self.dropped | self.invited]
        return self._page(request, users, lambda user: {"id": user, "name": self.people[user]})

    def _page(self, request, items, as_json):
        size = min(int(request.fields.get("per_page", 10)), self.page_size)
        page = int(request.fields.get("page", 1))
        kept = [("include[]", name) for name in _included(request)] + [("per_page", size)]
        kept += [item for item in request.fields.items() if item[0] == "exclude_inactive"]
        pages = {"current": page} | ({"next": page + 1} if page * size < len(items) else {})
        links = ",".join(
            f'<{self.root}{request.path}?{urlencode([*kept, ("page", number)])}>; rel="{rel}"'
            for rel, number in pages.items()
        )
        return Reply(
            list(map(as_json, items[(page - 1) * size : page * size])), 200, {"link": links}
        )

    def _due_dates(self, request):
        def dates(user):
            due = _time(self.extensions.get(user, DUE))
            return {"due_at": due, "in_closed_grading_period": user in self.locked}

        return Reply({"345": {str(user): dates(user) for user in self.people}})

    def _late_policy(self, request):
        return Reply({"late_policy": self.late_policy}) if self.late_policy else Reply({}, 404)

    def _update(self, request, user):
        """A grade goes to every member who is not excused. A comment does only if asked to."""
        form = request.fields
        self.writes.append(user)
        if "submission[posted_grade]" in form:
            if user in self.locked:
                return Reply(NOT_ALLOWED, 403)
            alone = self.settings.get("grade_group_students_individually")
            for mate in [user] if alone else self.mates(user):
                if mate == user or not self.submissions[mate].excused:
                    own = self.submissions[mate]
                    own.score, own.matches = float(form["submission[posted_grade]"]), True
                    own.excused = False
                    own.posted |= not (self.blind or self.workflow)
        if "comment[text_comment]" in form:
            ids = [int(form["comment[file_ids][]"])] if "comment[file_ids][]" in form else []
            if not self.attachments.keys() >= set(ids):
                return Reply(NOT_ALLOWED, 403)
            attempt = int(form["comment[attempt]"]) if "comment[attempt]" in form else None
            for_group = form.get("comment[group_comment]") == "true"
            for own in map(self.submissions.get, self.mates(user) if for_group else [user]):
                if (attempt or 0) > (own.attempt or 1):
                    return Reply({"errors": {"attempt": "larger than number of attempts"}}, 400)
                text = form["comment[text_comment]"]
                own.comments.append(Comment(self.tick(), TEACHER, text, ids, attempt, for_group))
        if not (self.blind or self.workflow):
            self.notified.append(user)
        return Reply(self._json(request, user))

    def _start_upload(self, request, user):
        self.writes.append(request.fields["name"])
        ticket = {"key": str(self.tick()), "filename": request.fields["name"]}
        return Reply({"upload_url": f"{self.storage}/upload", "upload_params": ticket})

    def _finish_upload(self, request, id_):
        self.attachments[id_] = self.pending.pop(id_)
        return Reply(self._file(id_))

    def _download(self, request, id_):
        return Reply(b"", 302, {"Location": f"{self.storage}/{id_}?signature=x"})

    def _store(self, request):
        self.storage_requests.append(request)
        if request.method == "GET":
            self.downloads.append(request.path)
            return Reply(self.attachments[int(request.path[1:])][1])
        id_ = int(request.fields["key"])
        self.pending[id_] = request.fields["filename"], request.files["file"][1]
        place = f"{self.root}/api/v1/files/{id_}/create_success"
        return Reply(b"", self.upload_status, {"Location": place})

    def _attach(self, files):
        attached = {self.tick(): file for file in files.items()}
        self.attachments |= attached
        return list(attached)

    def _file(self, id_):
        name, content = self.attachments[id_]
        url = f"{self.root}/files/{id_}/download?download_frd=1&verifier=v"
        return {"id": id_, "display_name": name, "size": len(content), "url": url}

    def _json(self, request, user):
        own, included = self.submissions[user], _included(request)
        json = {
            "id": 9000 + user,
            "user_id": user,
            **self._version(own.work),
            "posted_at": _time(DUE) if own.posted else None,
            "score": own.score,
            "entered_score": own.score,
            "excused": own.excused,
            "late_policy_status": own.late_policy_status,
            "grade_matches_current_submission": own.matches,
        }
        if "submission_history" in included:
            json["submission_history"] = list(map(self._version, own.history))
        if "user" in included:
            first, _, last = self.people[user].partition(" ")
            json["user"] = {"id": user, "name": self.people[user]}
            json["user"] |= {
                "sortable_name": f"{last}, {first}",
                "login_id": f"s{user}@example.com",
            }
        if "submission_comments" in included:
            json["submission_comments"] = [
                {
                    "id": comment.id,
                    "author_id": comment.author,
                    "attempt": comment.attempt,
                    "comment": comment.text,
                    "attachments": [*map(self._file, comment.files)],
                }
                for comment in own.comments
            ]
        return json

    def _version(self, work):
        json = {"attempt": work and work.attempt, "submitted_at": work and _time(work.time)}
        if work and work.files:
            json["attachments"] = list(map(self._file, work.files))
        return json


def _included(request):
    return re.findall(r"include%5B%5D=(\w+)", request.raw.decode())


def _time(seconds):
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"
