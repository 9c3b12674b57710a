"""Connect to an assignment in Moodle or Canvas, and fetch its submissions as a `Download`."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from urllib.parse import urlsplit

from grader.errors import UserError
from grader.intake.archive import Member, safe_path
from grader.intake.names import is_clutter
from grader.intake.wanted import Wanted
from grader.lms.download import Download, Work, may_hold_code, with_file_names
from grader.lms.join import SYSTEMS
from grader.lms.names import composed
from grader.lms.remote.canvas import CanvasAssignment
from grader.lms.remote.interface import RemoteAssignment, RemoteFile
from grader.lms.remote.moodle import MoodleAssignment
from grader.lms.remote.site import Site, is_loopback
from grader.lms.system import TWO_FILES, Handin

TOKEN_VARIABLE = "QGRADE_LMS_TOKEN"
# Given a key and a function that fetches a file, returns the file without fetching it twice.
Cache = Callable[[str, Callable[[], bytes]], bytes]

# A user name or a backslash is not accepted, because URL parsers disagree about them.
_SITE = r"(?P<site>(?i:https?)://(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::\d{1,5})?(?:/[\w.~%-]+)*?)"
_CANVAS_ID = r"(?:\d+~)?\d+"  # 1234~12 is id 12 on shard 1234
_MOODLE = re.compile(rf"{_SITE}/mod/assign/view\.php\?(?:[^#]*&)?id=(?P<id>\d+)(?:[&#].*)?")
_CANVAS = re.compile(
    rf"{_SITE}/courses/(?P<course>{_CANVAS_ID})/assignments/(?P<id>{_CANVAS_ID})(?:[/?#].*)?"
)


@contextmanager
def connect(url: str) -> Iterator[RemoteAssignment]:
    """Open the assignment at `url`. The URL and the token are checked before any request."""
    url = re.sub("(?i)%7E", "~", url.strip())
    if not (parts := _MOODLE.fullmatch(url) or _CANVAS.fullmatch(url)):
        raise UserError(
            "Give the URL of the assignment's own page, such as\n"
            "  https://moodle.example.edu/mod/assign/view.php?id=101\n"
            "  https://canvas.example.edu/courses/12/assignments/345"
        )
    with closing(Site(_secure_site(parts["site"]), _token())) as site:
        if parts.re is _MOODLE:
            yield MoodleAssignment(site, int(parts["id"]))
        else:
            yield CanvasAssignment(site, parts["course"], parts["id"])


def fetch_download(
    remote: RemoteAssignment, wanted: Wanted, cache: Cache, deadline: datetime | None
) -> Download:
    """List the submissions. Each file is fetched through `cache` when it is read."""
    roster = remote.roster(deadline)
    if not roster.work:
        raise UserError(f"Nobody has handed in {remote.title!r} yet.")
    return Download(
        SYSTEMS[remote.system],
        with_file_names([_work(remote, wanted, cache, *each) for each in roster.work]),
        roster.strays,
        title=remote.title,
        url=remote.url,
        absent=roster.absent,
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


def _work(
    remote: RemoteAssignment, wanted: Wanted, cache: Cache, handin: Handin, files: list[RemoteFile]
) -> Work:
    members: dict[str, Member] = {}
    paths = SYSTEMS[remote.system].own_names([file.path for file in files], wanted)
    for path, file in zip(paths, files, strict=True):
        name = composed(safe_path(path) or path.replace("\\", "/").rpartition("/")[2])
        if not name or any(map(is_clutter, name.split("/"))):
            continue
        if name in members and may_hold_code(name):
            handin = replace(handin, hold_reason=TWO_FILES.format(name))
        read = partial(cache, f"{remote.url} {file.version}", partial(remote.download, file))
        members[name] = Member(name, file.size, read)
    return handin, members
