"""The address of an assignment's page -> a connection to its LMS."""

import ipaddress
import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

from grader.errors import UserError
from grader.lms.remote.interface import Remote

TOKEN_VARIABLE = "QGRADE_LMS_TOKEN"
# No user name or backslash, about which parsers of addresses disagree.
_SITE = r"(?P<site>(?i:https?)://(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::\d{1,5})?(?:/[\w.~%-]+)*?)"
_MOODLE = re.compile(rf"{_SITE}/mod/assign/view\.php\?(?:[^#]*&)?id=(?P<id>\d+)(?:[&#].*)?")
_CANVAS = re.compile(rf"{_SITE}/courses/(?P<course>\d+)/assignments/(?P<id>\d+)(?:[/?#].*)?")


def is_address(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def is_loopback(host: str | None) -> bool:
    """A name is never looked up, since its answer may change."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


@contextmanager
def connect(address: str) -> Iterator[Remote]:
    """The address and the token are checked before any request is made."""
    # These are slow to import, and most commands need neither.
    from grader.lms.remote.canvas import CanvasAssignment
    from grader.lms.remote.moodle import MoodleAssignment
    from grader.lms.remote.site import Site

    parts = _MOODLE.fullmatch(address.strip()) or _CANVAS.fullmatch(address.strip())
    if not parts:
        raise UserError(
            "Give the address of the assignment's own page, such as\n"
            "  https://moodle.example.edu/mod/assign/view.php?id=101\n"
            "  https://canvas.example.edu/courses/12/assignments/345"
        )
    with closing(Site(_private(parts["site"]), _token())) as site:
        if parts.re is _MOODLE:
            yield MoodleAssignment(site, int(parts["id"]))
        else:
            yield CanvasAssignment(site, int(parts["course"]), int(parts["id"]))


def _private(site: str) -> str:
    try:
        parts = urlsplit(site)
        parts.port  # noqa: B018 - raises if it is out of range
    except ValueError as error:
        raise UserError(f"{site} is not a valid address: {error}.") from None
    if parts.scheme != "https" and not is_loopback(parts.hostname):
        raise UserError(f"The token would go to {site} unencrypted. Give an https:// address.")
    return parts._replace(netloc=parts.netloc.lower()).geturl()


def _token() -> str:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not token:
        raise UserError(
            f"Put a teacher's token in {TOKEN_VARIABLE}. In Canvas, make one under Account > "
            "Settings > New Access Token. In Moodle, it is the token of the mobile app's service."
        )
    if not re.fullmatch(r"[\w~.+/=-]+", token, re.ASCII):
        raise UserError(f"{TOKEN_VARIABLE} holds more than a token, such as quotes or a space.")
    return token
