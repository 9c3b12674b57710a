"""The parts of Moodle's replies that are used."""

from collections.abc import Sequence

from grader.lms.remote.interface import RemoteFile
from grader.model import Model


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

    @property
    def is_blind(self) -> bool:
        return self.blindmarking and not self.revealidentities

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


class Failure(Model):
    errorcode: str = ""
    message: str = ""
    error: str = ""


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
