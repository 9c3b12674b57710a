"""Parse and check the URL of an assignment's page."""

import ipaddress
import re
from typing import NamedTuple
from urllib.parse import urlsplit

from grader.errors import UserError

# A user name or a backslash is not accepted, because URL parsers disagree about them.
_SITE = r"(?P<site>(?i:https?)://(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::\d{1,5})?(?:/[\w.~%-]+)*?)"
_CANVAS_ID = r"(?:\d+~)?\d+"  # 1234~12 is id 12 on shard 1234
_MOODLE = re.compile(rf"{_SITE}/mod/assign/view\.php\?(?:[^#]*&)?id=(?P<id>\d+)(?:[&#].*)?")
_CANVAS = re.compile(
    rf"{_SITE}/courses/(?P<course>{_CANVAS_ID})/assignments/(?P<id>{_CANVAS_ID})(?:[/?#].*)?"
)


class AssignmentUrl(NamedTuple):
    site: str
    id: str
    canvas_course: str | None  # None for Moodle


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def is_loopback(host: str | None) -> bool:
    """Return whether `host` is this machine. Names are not resolved, since DNS can change."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def parse_url(url: str) -> AssignmentUrl:
    """Split the URL of an assignment's page. Raise UserError if a token is not safe there."""
    url = re.sub("(?i)%7E", "~", url.strip())
    if parts := _MOODLE.fullmatch(url):
        return AssignmentUrl(_secure_site(parts["site"]), parts["id"], None)
    if parts := _CANVAS.fullmatch(url):
        return AssignmentUrl(_secure_site(parts["site"]), parts["id"], parts["course"])
    raise UserError(
        "Give the URL of the assignment's own page, such as\n"
        "  https://moodle.example.edu/mod/assign/view.php?id=101\n"
        "  https://canvas.example.edu/courses/12/assignments/345"
    )


def _secure_site(site: str) -> str:
    try:
        parts = urlsplit(site)
        parts.port  # noqa: B018 - raises if it is out of range
    except ValueError as error:
        raise UserError(f"{site} is not a valid URL: {error}.") from None
    if parts.scheme != "https" and not is_loopback(parts.hostname):
        raise UserError(f"The token would go to {site} unencrypted. Give an https:// URL.")
    return parts._replace(netloc=parts.netloc.lower()).geturl()
