"""Calls to Moodle's REST services, and the parts of their replies that qgrade reads."""

from typing import Any, TypeVar

from pydantic import AliasPath, Field

from grader.lms.remote.site import Site
from grader.model import Model

T = TypeVar("T")

NO_ACCESS = "1"  # the code of a warning that comes with an empty list
_TEACHER = "The token must be that of a teacher of this course, and not a non-editing one."
_ADVICE = {
    "invalidtoken": "Make a new token for this site, and put it in QGRADE_LMS_TOKEN.",
    "accessexception": "The token has expired, or is not one of the mobile app's service.",
    "nopermission": _TEACHER,
    "nopermissions": _TEACHER,
    "requireloginerror": _TEACHER,
    "invalidrecord": "Check the id in the URL.",
    "invalidrecordunknown": "Check the id in the URL.",
    "userisfilteredout": "Clear the filters on the assignment's Submissions page, and try again.",
}


def _at(key: str, *path: str | int, default: Any) -> Any:
    """Declare a field that is read from deeper inside the reply."""
    return Field(default=default, validation_alias=AliasPath(key, *path))


class File(Model):
    filepath: str
    filename: str
    filesize: int
    fileurl: str
    timemodified: int


class Plugin(Model):
    """A kind of submission or of feedback. Those that qgrade reads have one area and one field."""

    type: str
    files: tuple[File, ...] = _at("fileareas", 0, "files", default=())
    text: str = _at("editorfields", 0, "text", default="")


class Submission(Model):
    userid: int  # 0 for a group's
    groupid: int
    attemptnumber: int
    timemodified: int
    status: str
    plugins: tuple[Plugin, ...] = ()


class Grade(Model):
    userid: int
    attemptnumber: int
    timemodified: int
    grader: int | None = None  # not positive if a teacher only opened the grading form
    grade: str | None = None

    @property
    def points(self) -> float | None:
        return float(self.grade) if self.grade and float(self.grade) >= 0 else None


class Participant(Model):
    id: int
    fullname: str
    groupid: int = 0
    groupname: str = ""
    email: str | None = None
    username: str | None = None
    idnumber: str | None = None


class Flags(Model):
    userid: int
    extensionduedate: int


class Mapping(Model):
    id: int  # the participant's number, as in a download and a worksheet
    userid: int


class Config(Model):
    subtype: str
    plugin: str
    name: str
    value: str | None


class Assignment(Model):
    id: int
    cmid: int
    name: str
    grade: float  # negative for a scale
    duedate: int
    teamsubmission: bool
    blindmarking: bool
    revealidentities: bool
    markingworkflow: bool
    attemptreopenmethod: str
    maxattempts: int
    gradepenalty: bool = False  # new in Moodle 5.0
    configs: list[Config]

    @property
    def is_blind(self) -> bool:
        return self.blindmarking and not self.revealidentities

    @property
    def deducts_lateness(self) -> bool:
        return self.gradepenalty and self.duedate > 0

    def gives_feedback(self, plugin: str) -> bool:
        settings = {(each.subtype, each.plugin, each.name): each.value for each in self.configs}
        return settings.get(("assignfeedback", plugin, "enabled")) == "1"


class Course(Model):
    assignments: list[Assignment]


class Module(Model):
    course: int
    gradepass: str | None = None
    grading_method: str | None = _at("advancedgrading", 0, "method", default=None)


class Lists(Model):
    """The reply to a call of `MoodleApi.lists`, which fills one of these."""

    submissions: tuple[Submission, ...] = ()
    grades: tuple[Grade, ...] = ()
    userflags: tuple[Flags, ...] = ()
    mappings: tuple[Mapping, ...] = ()


class ListsReply(Model):
    assignments: list[Lists]
    warning_code: str = _at("warnings", 0, "warningcode", default="")


class EarlierAttempt(Model):
    submission: Submission | None = None
    grade: Grade | None = None
    feedbackplugins: tuple[Plugin, ...] = ()


class Status(Model):
    """A student's latest attempt with its feedback, and the earlier ones."""

    own: Submission | None = _at("lastattempt", "submission", default=None)
    team: Submission | None = _at("lastattempt", "teamsubmission", default=None)
    workflow_state: str = _at("lastattempt", "gradingstatus", default="")
    grade: Grade | None = _at("feedback", "grade", default=None)
    feedbackplugins: tuple[Plugin, ...] = _at("feedback", "plugins", default=())
    previousattempts: tuple[EarlierAttempt, ...] = ()  # the newest first


class GradeItem(Model):
    cmid: int | None = None
    itemnumber: int | None = None  # not 0 for an outcome
    gradeislocked: bool | None = None
    gradeisoverridden: bool | None = None


class UserGrades(Model):
    userid: int
    gradeitems: list[GradeItem]


class Draft(Model):
    itemid: int = 0
    filename: str = ""
    error: str = ""


class MoodleApi:
    """Makes the calls. The token goes in each request's body, to stay out of the server's logs."""

    def __init__(self, site: Site) -> None:
        self.site = site

    def get(self, function: str, shape: type[T], query: dict[str, object], *path: str) -> T:
        """Call a function that changes nothing, and read the part of its reply at `path`."""
        return self.site.parse(self.call(function, query, repeatable=True), shape, *path)

    def lists(self, function: str, assignment: int, **query: object) -> Lists:
        """Call `mod_assign_<function>`, which lists something for one assignment."""
        query["assignmentids[0]"] = assignment
        reply = self.get(f"mod_assign_{function}", ListsReply, query)
        if reply.warning_code == NO_ACCESS:
            raise self.site.error(f"no access to this assignment. {_TEACHER}")
        return reply.assignments[0] if reply.assignments else Lists()

    def call(self, function: str, parameters: dict[str, object], repeatable: bool) -> object:
        form = {"wstoken": self.site.token, "moodlewsrestformat": "json", "wsfunction": function}
        return self._post("rest/server.php", repeatable=repeatable, data=form | parameters)

    def draft(self, files: dict[str, bytes]) -> int:
        """Upload files, given by path, to a new draft area, and return its id."""
        if not files:
            return self.get("core_files_get_unused_draft_itemid", int, {}, "itemid")
        area = 0
        for path, content in files.items():
            folder, _, name = f"/{path}".rpartition("/")
            form = {"token": self.site.token, "itemid": area, "filepath": f"{folder}/"}
            reply = self._post("upload.php", data=form, files={"file_1": (name, content)})
            [saved] = self.site.parse(reply, tuple[Draft])
            if not saved.itemid or saved.filename != name:
                raise self.site.error(f"{name} could not be uploaded. {saved.error}")
            area = saved.itemid
        return area

    def _post(self, script: str, repeatable: bool = False, **options: Any) -> object:
        url = f"{self.site.root}/webservice/{script}"
        response = self.site.call("POST", url, repeatable, **options)
        if response.status_code == 403:
            raise self.site.error("web services are off. An administrator can turn them on.")
        if response.status_code != 200:
            raise self.site.error(f"Moodle's API gave HTTP status {response.status_code}")
        reply = self.site.parse(response.content, object)
        if isinstance(reply, dict) and "errorcode" in reply:  # errors, too, come with status 200
            code = str(reply["errorcode"])
            text = str(reply.get("message") or reply.get("error") or "").rstrip(".")
            raise self.site.error(f"{text} ({code}). {_ADVICE.get(code, '')}".rstrip())
        return reply
