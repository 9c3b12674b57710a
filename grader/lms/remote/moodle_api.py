"""Moodle's REST services: how they are called, and the parts of their replies that are used."""

from collections.abc import Sequence
from typing import Any, TypeVar

from grader.lms.remote.interface import RemoteFile
from grader.lms.remote.site import Site
from grader.model import Model

T = TypeVar("T")

NO_ACCESS = "1"  # the code of a warning that comes with an empty list
_TEACHER = "The token must be that of a teacher of this course."
_ADVICE = {
    "invalidtoken": "Make a new token for this site, and put it in QGRADE_LMS_TOKEN.",
    "accessexception": "The token has expired, or is not one of the mobile app's service.",
    "nopermission": _TEACHER,
    "nopermissions": _TEACHER,
    "requireloginerror": _TEACHER,
    "invalidrecord": "Check the id in the address.",
    "invalidrecordunknown": "Check the id in the address.",
    "userisfilteredout": "Clear the filters on the assignment's Submissions page, and try again.",
}


class File(Model):
    filepath: str
    filename: str
    filesize: int
    fileurl: str
    timemodified: int


class FileArea(Model):
    files: tuple[File, ...] = ()


class EditorField(Model):
    text: str


class Plugin(Model):
    """A kind of submission or of feedback."""

    type: str
    fileareas: tuple[FileArea, ...] = ()
    editorfields: tuple[EditorField, ...] = ()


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
    grader: int | None = None  # not positive where the form was only opened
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
    configs: list[Config]

    def gives_feedback(self, plugin: str) -> bool:
        settings = {(each.subtype, each.plugin, each.name): each.value for each in self.configs}
        return settings.get(("assignfeedback", plugin, "enabled")) == "1"


class Course(Model):
    assignments: list[Assignment]


class Courses(Model):
    courses: list[Course]


class Method(Model):
    method: str | None = None


class Module(Model):
    course: int
    gradepass: str | None = None
    advancedgrading: tuple[Method, ...] = ()


class ModuleReply(Model):
    cm: Module


class Lists(Model):
    """Each of four calls fills one."""

    submissions: tuple[Submission, ...] = ()
    grades: tuple[Grade, ...] = ()
    userflags: tuple[Flags, ...] = ()
    mappings: tuple[Mapping, ...] = ()


class Notice(Model):
    warningcode: str
    message: str


class ListsReply(Model):
    assignments: list[Lists]
    warnings: tuple[Notice, ...] = ()


class DueDate(Model):
    duedate: int


class LastAttempt(Model):
    submission: Submission | None = None
    teamsubmission: Submission | None = None
    gradingstatus: str = ""  # under marking workflow, its state


class Feedback(Model):
    grade: Grade | None = None
    plugins: tuple[Plugin, ...] = ()


class EarlierAttempt(Model):
    attemptnumber: int
    grade: Grade | None = None
    feedbackplugins: tuple[Plugin, ...] = ()


class Status(Model):
    lastattempt: LastAttempt = LastAttempt()
    feedback: Feedback = Feedback()
    previousattempts: tuple[EarlierAttempt, ...] = ()  # the newest first


class GradeItem(Model):
    cmid: int | None = None
    itemnumber: int | None = None  # not 0 for an outcome
    gradeislocked: bool | None = None
    gradeisoverridden: bool | None = None


class UserGrades(Model):
    userid: int
    gradeitems: list[GradeItem]


class GradeReport(Model):
    usergrades: list[UserGrades]


class Draft(Model):
    itemid: int = 0
    filename: str = ""
    error: str = ""


class _Failure(Model):
    errorcode: str = ""
    message: str = ""
    error: str = ""


class MoodleApi:
    """The token goes in the body of each request, which keeps it out of the server's logs."""

    def __init__(self, site: Site) -> None:
        self.site = site

    def ask(self, function: str, shape: type[T], parameters: dict[str, object]) -> T:
        return self.site.parse(self._call(function, parameters, repeatable=True), shape)

    def lists(self, function: str, assignment: int, **parameters: object) -> Lists:
        reply = self.ask(function, ListsReply, {"assignmentids[0]": assignment, **parameters})
        for warning in reply.warnings:
            if warning.warningcode == NO_ACCESS:
                raise self.site.refusal(f"{warning.message}. {_TEACHER}")
        return reply.assignments[0] if reply.assignments else Lists()

    def change(self, function: str, parameters: dict[str, object]) -> None:
        self._call(function, parameters, repeatable=False)

    def draft(self, files: dict[str, bytes]) -> int:
        """Upload these, by path, to a new draft area. Returns its id."""
        if not files:
            return self.ask("core_files_get_unused_draft_itemid", Draft, {}).itemid
        area = 0
        for path, content in files.items():
            folder, _, name = f"/{path}".rpartition("/")
            form = {"token": self.site.token, "itemid": area, "filepath": f"{folder}/"}
            reply = self._post("upload.php", data=form, files={"file_1": (name, content)})
            [saved] = self.site.parse(reply, tuple[Draft])
            if not saved.itemid or saved.filename != name:
                raise self.site.refusal(f"{name} could not be uploaded. {saved.error}")
            area = saved.itemid
        return area

    def _call(self, function: str, parameters: dict[str, object], repeatable: bool) -> object:
        form = {"wstoken": self.site.token, "moodlewsrestformat": "json", "wsfunction": function}
        return self._post("rest/server.php", repeatable=repeatable, data=form | parameters)

    def _post(self, script: str, **options: Any) -> object:
        response = self.site.post(f"{self.site.root}/webservice/{script}", **options)
        if response.status_code == 403:
            raise self.site.refusal("web services are off. An administrator can turn them on.")
        if response.status_code != 200:
            raise self.site.refusal(f"Moodle's API gave HTTP status {response.status_code}")
        reply = self.site.parse(response.content, object)
        if isinstance(reply, dict) and "errorcode" in reply:  # errors, too, come with status 200
            failure = self.site.parse(reply, _Failure)
            text, code = (failure.message or failure.error).rstrip("."), failure.errorcode
            raise self.site.refusal(f"{text} ({code}). {_ADVICE.get(code, '')}".rstrip(), code)
        return reply


def files_of(plugins: Sequence[Plugin]) -> list[RemoteFile]:
    """Those that were attached, and not the pictures in a text."""
    return [
        RemoteFile(
            path=(file.filepath + file.filename).lstrip("/"),
            size=file.filesize,
            url=file.fileurl,
            version=f"{file.fileurl} {file.filesize} {file.timemodified}",
        )
        for plugin in plugins
        if plugin.type == "file"
        for area in plugin.fileareas
        for file in area.files
    ]


def text_of(plugins: Sequence[Plugin], type_: str) -> str:
    return "".join(field.text for p in plugins if p.type == type_ for field in p.editorfields)
