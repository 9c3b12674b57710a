"""Moodle's REST services, traps included. test_fake_moodle.py holds it to a real site's replies."""

import html
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import quote

from tests.lms.fakes.server import DUE, TOKEN, FakeLms, Reply, Work, serving

TEACHER = 3
COMMENT = "plugindata[assignfeedbackcomments_editor][text]"


@dataclass
class Grade:
    time: int
    grade: float = -1
    comment: str | None = None
    files: dict = field(default_factory=dict)


class FakeMoodle(FakeLms):
    name, saving = "moodle", "mod_assign_save_grade"

    def __init__(self):
        super().__init__()
        self.id, self.cmid, self.maximum, self.method = 10, 101, 20, None
        self.feedback, self.reopens, self.numbered = True, False, True
        self.penalty = 0  # the percentage of the maximum that Moodle 5 takes from late work
        self.attempts = {}  # by user and group, of which one is 0
        self.grades, self.states, self.due_dates = {}, {}, {}
        self.overridden, self.drafts, self.stored = set(), {}, {}

    @contextmanager
    def running(self):
        with serving(self.answer) as self.root:
            self.address = f"{self.root}/mod/assign/view.php?id={self.cmid}"
            yield self

    # What people do.

    def hand_in(self, user, files, time=DUE - 60, status="submitted"):
        attempt = self._attempt(user)
        attempts = self.attempts.setdefault(self._owner(user), [])
        attempts[attempt:] = [Work(self.tick(), files, time, attempt, status)]
        for mate in self.mates(user) if self.teams else []:
            self.attempts[mate, 0] = [Work(self.tick(), {}, self.clock, attempt)]

    def teacher_saves(self, user, grade=None, comment="", files=None):
        own = self.grades.setdefault((user, self._attempt(user)), Grade(0))
        own.time, own.grade = self.tick(), own.grade if grade is None else grade
        own.comment = (f"<p>{comment}</p>" if comment else "") + (own.comment or "")
        own.files |= files or {}

    def reopen(self, user):
        attempts = self.attempts[self._owner(user)]
        attempts.append(Work(self.tick(), {}, self.clock, len(attempts), "reopened"))

    def release(self):
        self.blind, self.states = False, dict.fromkeys(self.people, "released")

    def seen_by(self, user):
        """The gradebook's grade, which is after Moodle's own late penalty, and the feedback."""
        numbers = [number for owner, number in self.grades if owner == user]
        if not numbers or self.blind or not self._is_released(user):
            return None, "", {}
        own, attempts = self.grades[user, max(numbers)], self.attempts.get(self._owner(user))
        is_late = attempts and attempts[max(numbers)].time > self.extensions.get(user, DUE)
        grade = own.grade - (self.maximum * self.penalty / 100 if is_late else 0)
        return None if own.grade < 0 else grade, own.comment or "", own.files

    # The API.

    def handle(self, request):
        form = request.fields
        if request.path == "/webservice/rest/server.php":
            if form["wstoken"] != TOKEN:
                message = "Invalid token - token not found"
                return Reply(_error("core\\exception\\moodle_exception", "invalidtoken", message))
            return Reply(getattr(self, form["wsfunction"])(form))
        if form.get("token") != TOKEN:
            return Reply({"error": "Invalid token - token not found", "errorcode": "invalidtoken"})
        if request.path == "/webservice/upload.php":
            return Reply(self._upload(form, *request.files["file_1"]))
        if request.path not in self.stored:
            error = "Sorry, the requested file could not be found"
            return Reply({"error": error, "errorcode": "filenotfound"}, 404)
        self.downloads.append(request.path)
        return Reply(self.stored[request.path])

    def core_course_get_course_module(self, form):
        grading = [{"area": "submissions", "method": self.method}]
        return {"cm": {"course": 2, "gradepass": "0.00", "advancedgrading": grading}}

    def mod_assign_get_assignments(self, form):
        enabled = {"subtype": "assignfeedback", "name": "enabled", "value": "1"}
        assignment = {
            "id": self.id,
            "cmid": self.cmid,
            "name": "API lab",
            "grade": self.maximum,
            "duedate": DUE,
            "teamsubmission": int(self.teams),
            "blindmarking": int(self.blind),
            "revealidentities": 0,
            "markingworkflow": int(self.workflow),
            "attemptreopenmethod": "automatic" if self.reopens else "manual",
            "maxattempts": -1,
            "configs": [enabled | {"plugin": p} for p in ("comments", "file") if self.feedback],
        }
        if self.penalty:  # older versions have no such field
            assignment["gradepenalty"] = 1
        return {"courses": [{"assignments": [assignment]}]}

    def mod_assign_list_participants(self, form):
        people = []
        for user, name in self.people.items():
            person = {"id": user, "fullname": f"Participant {user + 100}" if self.blind else name}
            if not self.blind and not form.get("onlyids"):
                person["email"] = f"s{user}@example.com"
            if group := self.group_of.get(user):
                name = html.escape(self.groups[group], quote=False)
                person |= {"groupid": group, "groupname": name}
            people.append(person)
        return people

    def mod_assign_get_user_mappings(self, form):
        numbers = [{"id": user + 100, "userid": user} for user in self.people if self.numbered]
        return self._listed("mappings", numbers)

    def mod_assign_get_user_flags(self, form):
        flags = [{"userid": u, "extensionduedate": time} for u, time in self.extensions.items()]
        return self._listed("userflags", flags)

    def mod_assign_get_submissions(self, form):
        return self._listed("submissions", [self._submission(owner) for owner in self.attempts])

    def mod_assign_get_participant(self, form):
        return {"duedate": self.due_dates.get(int(form["userid"]), DUE)}

    def mod_assign_get_grades(self, form):
        """Only those whose student has a submission of their own at that attempt."""
        grades = [
            self._grade(user, attempt)
            for (user, attempt), grade in self.grades.items()
            if grade.time >= int(form.get("since", 0))
            if (user, 0) in self.attempts and self.attempts[user, 0][-1].attempt == attempt
        ]
        return self._listed("grades", grades)

    def gradereport_user_get_grade_items(self, form):
        def item(user):
            flags = {"gradeislocked": user in self.locked}
            flags["gradeisoverridden"] = user in self.overridden
            return {"cmid": self.cmid, "itemnumber": 0, **flags}

        return {"usergrades": [{"userid": u, "gradeitems": [item(u)]} for u in self.people]}

    def mod_assign_get_submission_status(self, form):
        user = int(form["userid"])
        attempt = self._attempt(user)
        last = {"gradingstatus": self.states.get(user, "notmarked")}
        if (user, 0) in self.attempts:
            last["submission"] = self._submission((user, 0))
        if self.teams and self._owner(user) in self.attempts:
            last["teamsubmission"] = self._submission(self._owner(user))
        status = {"lastattempt": last}
        if (user, attempt) in self.grades and self._is_released(user):
            status["feedback"] = {"grade": self._grade(user, attempt)}
            status["feedback"]["plugins"] = self._feedback(user, attempt)
        for number in reversed(range(attempt)):
            earlier = {"attemptnumber": number}
            earlier["submission"] = self._submission(self._owner(user), number)
            if (user, number) in self.grades:
                earlier["grade"] = self._grade(user, number)
                earlier["feedbackplugins"] = self._feedback(user, number)
            status.setdefault("previousattempts", []).append(earlier)
        return status

    def core_files_get_unused_draft_itemid(self, form):
        return {"itemid": self.tick()}

    def mod_assign_save_grade(self, form):
        """Answers null, whether or not it saved the grade."""
        user, points, attempt = (
            int(form["userid"]),
            float(form["grade"]),
            int(form["attemptnumber"]),
        )
        key = user, self._attempt(user) if attempt < 0 else attempt
        self.writes.append(user)
        own = self.grades.setdefault(key, Grade(0))
        if self.feedback and own.comment and COMMENT not in form:
            return _error("dml_write_exception", "dmlwriteexception", "Error writing to database")
        own.time = self.tick()
        if user not in self.locked | self.overridden:
            self.states[user] = form["workflowstate"]
            if points <= self.maximum and not self.method:
                own.grade = points
        if self.feedback:
            own.comment = form.get(COMMENT)
            if draft := int(form.get("plugindata[files_filemanager]", 0)):
                own.files = dict(self.drafts.get(draft, {}))
        if self._is_released(user):
            self.notified.append(user)
        self.attempts.setdefault((user, 0), [Work(self.tick(), {}, DUE, 0, "new")])
        if self.reopens:
            self.reopen(user)
        return None

    def _upload(self, form, name, content):
        self.writes.append(name)
        id_, path = int(form["itemid"]) or self.tick(), form.get("filepath", "/")[1:] + name
        if path in self.drafts.setdefault(id_, {}):
            error = f"File name already exists: {name}"
            return [{"filename": name, "errortype": "filenameexist", "error": error}]
        self.drafts[id_][path] = content
        return [{"filename": name, "itemid": id_}]

    def _listed(self, kind, items):
        if items:
            return {"assignments": [{"assignmentid": self.id, kind: items}], "warnings": []}
        message = f"No {kind.replace('user', 'user ')} found"
        return {"assignments": [], "warnings": [{"warningcode": "3", "message": message}]}

    def _owner(self, user):
        return (0, self.group_of.get(user, 0)) if self.teams else (user, 0)

    def _attempt(self, user):
        attempts = self.attempts.get(self._owner(user))
        return attempts[-1].attempt if attempts else 0

    def _is_released(self, user):
        return not self.workflow or self.states.get(user) == "released"

    def _submission(self, owner, attempt=-1):
        work = self.attempts[owner][attempt]
        return {
            "userid": owner[0],
            "groupid": owner[1],
            "attemptnumber": work.attempt,
            "timemodified": work.time,
            "status": work.status,
            "plugins": [self._files(f"submission_files/{work.id}", work.files, work.time)],
        }

    def _grade(self, user, attempt):
        own = self.grades[user, attempt]
        numbers = {"userid": user, "attemptnumber": attempt, "timemodified": own.time}
        return numbers | {"grader": TEACHER, "grade": f"{own.grade:.5f}"}

    def _feedback(self, user, attempt):
        own = self.grades[user, attempt]
        comments = {"type": "comments", "editorfields": [{"text": own.comment or ""}]}
        files = self._files(f"feedback_files/{user}-{attempt}", own.files, own.time)
        return [comments, files] if self.feedback else []

    def _files(self, area, files, time):
        listed = []
        for path, content in files.items():
            place, (folder, _, name) = (
                f"/webservice/pluginfile.php/{area}/{path}",
                f"/{path}".rpartition("/"),
            )
            self.stored[place] = content
            file = {"filename": name, "filepath": f"{folder}/", "filesize": len(content)}
            listed.append(file | {"fileurl": self.root + quote(place), "timemodified": time})
        return {"type": "file", "fileareas": [{"files": listed}]}


def _error(exception, code, message):
    return {"exception": exception, "errorcode": code, "message": message}
