"""A plain folder of submissions: a folder, a file or a zip for each student."""

import re
from collections import Counter, defaultdict

from grader.errors import UserError
from grader.intake.archive import Member
from grader.intake.names import module_name
from grader.intake.wanted import Wanted
from grader.lms.listing import may_be_submission, may_hold_agent
from grader.lms.names import words
from grader.lms.system import Handin

Work = tuple[Handin, dict[str, Member]]  # with the files by the student's names for them
_Items = dict[str, dict[str, Member]]

ONE_SUBMISSION = "This is one submission, not a class. Grade it with `qgrade run`."
_SUFFIXES = re.compile(r"(?<=.)(\.(py|txt|ipynb|zip|rar|7z|tar|gz|tgz))+$", re.I)


def read_folder(members: list[Member], wanted: Wanted) -> tuple[list[Work], list[str]]:
    """Each student's work, and the paths that are nobody's."""
    items = _items(members)
    while len(items) == 1 and _wraps_a_class(files := next(iter(items.values())), wanted):
        items = _items([Member(name, file.size, file.read) for name, file in files.items()])
    if _is_one_project(items, wanted):
        raise UserError(ONE_SUBMISSION)
    strays = [top for top in items if not _is_work(top)]
    keys = {top: top[:-1] if top[-1] == "/" else _SUFFIXES.sub("", top) for top in items}
    uses = Counter(keys[top] for top in items if _is_work(top))
    work = [
        (Handin(keys[top] if uses[keys[top]] == 1 else top.rstrip("/"), keys[top], ""), files)
        for top, files in items.items()
        if _is_work(top)
    ]
    return work, strays


def _items(members: list[Member]) -> _Items:
    """What lies at the top, with a slash after a folder's name, and the files in each."""
    items: _Items = defaultdict(dict)
    for member in members:
        top, slash, rest = member.path.partition("/")
        items[top + slash][rest or top] = member
    return items


def _is_work(top: str) -> bool:
    return top.endswith("/") or may_be_submission(top)


def _count_agents(items: _Items, wanted: Wanted) -> int:
    """How many of the items may hold one. `nim_solution.py` is a course's, and no student's."""
    solution = [*words(module_name(wanted.file) or ""), "solution"]
    return sum(
        any(may_hold_agent(name, file, wanted) for name, file in files.items())
        for top, files in items.items()
        if words(module_name(top) or "") != solution
    )


def _is_one_project(items: _Items, wanted: Wanted) -> bool:
    """The wanted file is at the top, and most of what lies beside it holds no agent."""
    if not any(map(wanted.is_its_name, items)):
        return False
    agents = _count_agents(items, wanted)
    return agents < 2 or 2 * agents <= sum(map(_is_work, items))


def _wraps_a_class(files: dict[str, Member], wanted: Wanted) -> bool:
    """Whether a lone folder is the one that was zipped, rather than a lone student's."""
    items = _items([Member(name, file.size, file.read) for name, file in files.items()])
    return not any(map(wanted.is_its_name, items)) and _count_agents(items, wanted) > 1
