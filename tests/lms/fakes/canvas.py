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
    comments: list = field(default_factory=list)  # each: id, author, text, attachments' ids


class FakeCanvas(FakeLms):
    """`workflow` is manual posting, and a locked grade is in a closed grading period."""

    name, saving = "canvas", "PUT "

    def __init__(self):
        super().__init__()
        self.page_size, self.settings, self.late_policy = 100, {}, None
        self.unseen = set()  # students outside the token's section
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

    def teacher_saves(self, user, grade=None, comment="", files=None):
        own = self.submissions[user]
        own.score = own.score if grade is None else grade
        if comment:
            own.comments.append((self.tick(), TEACHER, comment, self._attach(files or {})))

    def release(self):
        self.blind = self.workflow = False

    def seen_by(self, user):
        own = self.submissions[user]
        if self.blind or self.workflow:
            return None, "", {}
        files = dict(self.attachments[id_] for *_, ids in own.comments for id_ in ids)
        return own.score, "\n".join(text for _, _, text, _ in own.comments), files

    # The API.

    def handle(self, request):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            error = {"errors": [{"message": "Invalid access token."}]}
            return Reply(error, 401, {"WWW-Authenticate": 'Bearer realm="canvas-lms"'})
        routes = {
            f"GET {ASSIGNMENT}": self._assignment,
            f"GET {ASSIGNMENT}/submissions": self._list,
            rf"GET {ASSIGNMENT}/submissions/(\d+)": lambda r, user: Reply(self._json(r, user)),
            rf"PUT {ASSIGNMENT}/submissions/(\d+)": self._update,
            rf"POST {ASSIGNMENT}/submissions/(\d+)/comments/files": self._start_upload,
            r"GET files/(\d+)/create_success": self._finish_upload,
            r"GET /files/(\d+)/download": self._download,
            "GET courses/12/effective_due_dates": self._due_dates,
            "GET courses/12/late_policy": self._late_policy,
            "GET group_categories/7/groups": self._groups,
            r"GET groups/(\d+)/users": self._members,
        }
        for pattern, route in routes.items():
            path = request.path.removeprefix("/api/v1/")
            if match := re.fullmatch(pattern, f"{request.method} {path}"):
                return route(request, *map(int, match.groups()))
        return Reply({"errors": [{"message": "The specified resource does not exist."}]}, 404)

    def _assignment(self, request):
        assignment = {"name": "API lab", "due_at": _time(DUE), "points_possible": 20.0}
        assignment |= {"grading_type": "points", "group_category_id": 7 if self.teams else None}
        assignment |= {"anonymize_students": self.blind, "grade_group_students_individually": False}
        return Reply(assignment | {"post_manually": self.workflow or self.blind} | self.settings)

    def _list(self, request):
        return self._page(
            request,
            sorted(self.people.keys() - self.unseen),
            lambda user: self._json(request, user),
        )

    def _groups(self, request):
        return self._page(request, list(self.groups), lambda g: {"id": g, "name": self.groups[g]})

    def _members(self, request, group):
        users = [user for user, own in self.group_of.items() if own == group]
        return self._page(request, users, lambda user: {"id": user, "name": self.people[user]})

    def _page(self, request, items, as_json):
        size = min(int(request.fields.get("per_page", 10)), self.page_size)
        page = int(request.fields.get("page", 1))
        kept = [("include[]", name) for name in _included(request)] + [("per_page", size)]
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
        """A grade goes to the whole group, but for those who are excused. A comment does not."""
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
        if "comment[text_comment]" in form:
            ids = [int(form["comment[file_ids][]"])] if "comment[file_ids][]" in form else []
            if not self.attachments.keys() >= set(ids):
                return Reply(NOT_ALLOWED, 403)
            comment = self.tick(), TEACHER, form["comment[text_comment]"], ids
            self.submissions[user].comments.append(comment)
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
            "attempt": own.work and own.work.attempt,
            "submitted_at": own.work and _time(own.work.time),
            "score": own.score,
            "entered_score": own.score,
            "excused": own.excused,
            "late_policy_status": own.late_policy_status,
            "grade_matches_current_submission": own.matches,
        }
        if own.work and own.work.files:
            json["attachments"] = list(map(self._file, own.work.files))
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
                    "id": id_,
                    "author_id": by,
                    "comment": text,
                    "attachments": [*map(self._file, ids)],
                }
                for id_, by, text, ids in own.comments
            ]
        return json


def _included(request):
    return re.findall(r"include%5B%5D=(\w+)", request.raw.decode())


def _time(seconds):
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"
