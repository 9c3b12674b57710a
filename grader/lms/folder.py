"""A plain folder of submissions: a folder, a file or a zip for each student."""

import re
from collections import Counter, defaultdict

from grader.errors import UserError
from grader.intake.archive import Member
from grader.intake.names import is_named_agent
from grader.lms.listing import may_hold_agent, may_hold_code
from grader.lms.system import Handin

Work = tuple[Handin, dict[str, Member]]  # with the files by the student's names for them

_OTHER_ARCHIVES = (".rar", ".7z", ".tar", ".tar.gz", ".tgz")
_SUFFIXES = re.compile(r"(?<=.)(\.(py|txt|ipynb|zip|rar|7z|tar|gz|tgz))+$", re.I)


def read_folder(members: list[Member]) -> tuple[list[Work], list[str]]:
    """Each student's work, and the paths that are nobody's."""
    items = _items(members)
    while len(items) == 1 and _wraps_a_class(files := next(iter(items.values()))):
        items = _items([Member(name, file.size, file.read) for name, file in files.items()])
    if any(top.lower() == "agent.py" for top in items) and not _are_several(items):
        raise UserError("This is one submission, not a class. Grade it with `qgrade run`.")
    strays = [top for top in items if not _is_work(top)]
    keys = {top: top[:-1] if top[-1] == "/" else _SUFFIXES.sub("", top) for top in items}
    uses = Counter(keys[top] for top in items if _is_work(top))
    work = [
        (Handin(keys[top] if uses[keys[top]] == 1 else top.rstrip("/"), keys[top], ""), files)
        for top, files in items.items()
        if _is_work(top)
    ]
    return work, strays


def _items(members: list[Member]) -> dict[str, dict[str, Member]]:
    """What lies at the top, with a slash after a folder's name, and the files in each."""
    items: dict[str, dict[str, Member]] = defaultdict(dict)
    for member in members:
        top, slash, rest = member.path.partition("/")
        items[top + slash][rest or top] = member
    return items


def _is_work(top: str) -> bool:
    return top.endswith("/") or may_hold_code(top) or top.lower().endswith(_OTHER_ARCHIVES)


def _are_several(items: dict[str, dict[str, Member]]) -> bool:
    agents = [any(may_hold_agent(*file) for file in files.items()) for files in items.values()]
    return agents.count(True) > 1


def _wraps_a_class(files: dict[str, Member]) -> bool:
    """Whether a lone folder is the one that was zipped, rather than a lone student's."""
    items = _items([Member(name, file.size, file.read) for name, file in files.items()])
    return not any(map(is_named_agent, items)) and _are_several(items)
