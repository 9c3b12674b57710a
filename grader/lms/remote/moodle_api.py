"""How Moodle's REST services are called."""

from typing import Any, TypeVar

from grader.lms.remote.moodle_replies import Draft, Failure, Lists, ListsReply
from grader.lms.remote.site import Site

T = TypeVar("T")

NO_ACCESS = "1"  # the code of a warning that comes with an empty list
_TEACHER = "The token must be that of a teacher of this course, and not a non-editing one."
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


class MoodleApi:
    """The token goes in the body of each request, which keeps it out of the server's logs."""

    def __init__(self, site: Site) -> None:
        self.site = site

    def ask(self, function: str, shape: type[T], parameters: dict[str, object]) -> T:
        return self.site.parse(self._call(function, parameters, repeatable=True), shape)

    def lists(self, function: str, assignment: int, **parameters: object) -> Lists:
        """`function` is one of `mod_assign`'s, without that prefix."""
        wanted = {"assignmentids[0]": assignment, **parameters}
        reply = self.ask(f"mod_assign_{function}", ListsReply, wanted)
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
            failure = self.site.parse(reply, Failure)
            text, code = (failure.message or failure.error).rstrip("."), failure.errorcode
            raise self.site.refusal(f"{text} ({code}). {_ADVICE.get(code, '')}".rstrip(), code)
        return reply
