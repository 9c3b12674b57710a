"""List the files of an LMS's bulk download or a plain folder, and work out whose they are."""

import io
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from grader.errors import UserError
from grader.intake.archive import MB, Budget, FileList, Member, list_zip, safe_path
from grader.intake.limits import DATA_FILE_BYTES, FILES, FOLDER_DEPTH, UPLOAD_BYTES
from grader.intake.names import is_clutter, module_name
from grader.intake.wanted import Wanted
from grader.lms.gradebook import Row
from grader.lms.join import SYSTEMS
from grader.lms.names import composed, fold, free_name, words
from grader.lms.system import NO_FILE, TWO_FILES, Entry, Handin, System

Files = dict[str, Member]  # by the student's own names for them
Work = tuple[Handin, Files]
_Items = dict[str, Files]

ONE_SUBMISSION = "This is one submission, not a class. Grade it with `qgrade run`."
_SUFFIXES = re.compile(r"(?<=.)(\.(py|txt|ipynb|zip|rar|7z|tar|gz|tgz))+$", re.I)
MAX_STUDENTS = 20_000
MAX_FILES = 500_000
MAX_BYTES = 20_000 * MB
LARGEST_SEARCHED = 20 * MB
_OTHER_ARCHIVES = (".rar", ".7z", ".tar", ".tar.gz", ".tgz")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class Download:
    """A class's submissions. The files are read only on demand."""

    system: System | None  # None for a plain folder
    work: list[Work]
    strays: list[str]  # paths that belong to no submission
    lms_title: str = ""  # the title or number of the assignment, where the files' names have one
    title: str = ""  # the name of the zip or folder
    url: str = ""  # of the assignment's page, if it came through the LMS's API
    absent: list[Row] = field(default_factory=list)  # who handed in nothing, if the API says


@contextmanager
def open_download(path: Path, wanted: Wanted, without: Path | None = None) -> Iterator[Download]:
    """Open a zip or folder of submissions. `without` is a folder to skip, such as the output."""
    if path.is_file() and may_hold_code(path.name) and path.suffix.lower() != ".zip":
        raise UserError(ONE_SUBMISSION)
    with ExitStack() as stack:
        listing = list_download(path, stack, without)
        download = _from_lms(listing.members, wanted)
        download = download or Download(None, *_from_folder(listing.members, wanted))
        if not download.work:
            raise UserError(f"There are no submissions in {path.name or path}.")
        if len(download.work) > MAX_STUDENTS:
            raise UserError(f"There are more than {MAX_STUDENTS:,} submissions in {path.name}.")
        yield replace(
            download,
            work=with_file_names(download.work),
            strays=[*download.strays, *listing.ignored],
            title=re.sub(r" Download .*", "", path.stem),
        )


def with_file_names(work: list[Work]) -> list[Work]:
    """Give each submission a unique name that is valid as a file name, and sort them by it."""
    named: dict[str, Work] = {}
    for handin, files in work:
        name = free_name(handin.name, named)
        named[fold(name)] = replace(handin, name=name), files
    return [named[key] for key in sorted(named)]


def _from_lms(members: list[Member], wanted: Wanted) -> Download | None:
    """Recognise an LMS's download, also inside a single folder, as when it was zipped again."""
    while members:
        for system in SYSTEMS.values():
            if download := _from_system(system, members, wanted):
                return download
        inside = [member for member in members if "/" in member.path or may_hold_code(member.path)]
        if len({member.path.partition("/")[0] for member in inside}) != 1:
            break
        members = [replace(m, path=m.path.partition("/")[2]) for m in inside if "/" in m.path]
    return None


def _from_system(system: System, members: list[Member], wanted: Wanted) -> Download | None:
    """Read the files as this system's download, or return None if too few names fit."""
    owners: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    copies: dict[str, list[Member]] = defaultdict(list)  # a zip can hold a path twice
    strays = []
    for member in members:
        if len(member.path) < 1000 and (entry := system.entry(member.path)):
            if not copies[member.path]:
                owners[entry.key, entry.person].append(entry)
            copies[member.path].append(member)
        elif member.path != "index.html":  # Brightspace's table of contents
            strays.append(member.path)
    # Names that people chose can fit a pattern by chance, but then few do, or the ids are all one.
    other_work = {path.partition("/")[0] for path in strays if may_hold_code(path)}
    if not owners or len(owners) < len(other_work) or 2 * len(dict(owners.keys())) <= len(owners):
        return None

    def read(path: str) -> bytes:
        try:
            return copies[path][-1].read() if copies[path][-1].size <= MB else b""
        except (UserError, OSError):  # only receipts are read here, and one can do without
            return b""

    refined = [system.refine(entries, read) for entries in owners.values()]
    titles = {entries[0].title for entries in refined} - {""}
    work = [_latest_work(system, entries, copies, wanted) for entries in refined]
    return Download(system, work, strays, titles.pop() if len(titles) == 1 else "")


def _latest_work(
    system: System, entries: list[Entry], copies: dict[str, list[Member]], wanted: Wanted
) -> Work:
    """Take the newest agent and the newest copy of each other file, from all the attempts."""
    attempts: dict[datetime | None, list[Entry]] = defaultdict(list)
    names = system.own_names([entry.file or "" for entry in entries], wanted)
    for entry, own_name in zip(entries, names, strict=True):
        attempts[entry.submitted].append(replace(entry, file=own_name or None))
    files: Files = {}
    used: list[Entry] = []
    hold_reasons, has_agent = [], False

    def is_replaced(name: str, member: Member, newer: set[str]) -> bool:
        """Of several files to hand in, each is replaced only by a newer copy of itself."""
        if len(wanted.files) > 1 and (meant := wanted.file_meant_by(name)):
            return any(
                n.lower().endswith(".zip") or wanted.file_meant_by(n) == meant for n in newer
            )
        return may_hold_agent(name, member, wanted)

    for time in sorted(attempts, key=lambda time: time or datetime.min, reverse=True):
        newer = set(files)
        for entry in attempts[time]:
            name, member = entry.file, copies[entry.path][-1]
            if not has_agent and entry.hold_reason:
                hold_reasons.append(entry.hold_reason)
            if name is None or name in newer or (has_agent and is_replaced(name, member, newer)):
                continue
            if may_hold_code(name) and (name in files or len(copies[entry.path]) > 1):
                hold_reasons.append(TWO_FILES.format(name))
            files[name] = member
            used.append(entry)
        if len(attempts) > 1 and not has_agent:
            has_agent = any(may_hold_agent(*file, wanted) for file in files.items())
    if not files:
        hold_reasons.append(NO_FILE)
    code = [entry for entry in used if may_hold_code(entry.file or "")] or used or entries
    newest = code[0]
    main = next((entry for entry in code if wanted.is_its_name(entry.file or "")), newest)
    handin = Handin(
        system.report_name(newest),
        newest.key,
        newest.person,
        submitted=newest.submitted,
        late=newest.late,
        feedback_path=main.feedback_path,
        hold_reason=hold_reasons[0] if hold_reasons else "",
    )
    if len(attempts) > 1 and newest.submitted:
        when = f"{newest.submitted:%Y-%m-%d %H:%M}"
        handin = replace(handin, remark=f"{len(attempts)} attempts; the code is as of {when}")
    return handin, files


def _from_folder(members: list[Member], wanted: Wanted) -> tuple[list[Work], list[str]]:
    """Read a folder with a folder, file or zip for each student. Also return the stray paths."""
    items = _items(members)
    while len(items) == 1 and _wraps_a_class(files := next(iter(items.values())), wanted):
        items = _items([Member(name, file.size, file.read) for name, file in files.items()])
    if _is_one_project(items, wanted):
        raise UserError(ONE_SUBMISSION)
    strays = [top for top in items if not _is_work(top)]
    keys = {top: top[:-1] if top[-1] == "/" else _SUFFIXES.sub("", top) for top in items}
    uses = Counter(keys[top] for top in items if _is_work(top))
    work = [
        (Handin(keys[top] if uses[keys[top]] == 1 else top.rstrip("/"), keys[top]), files)
        for top, files in items.items()
        if _is_work(top)
    ]
    return work, strays


def _items(members: list[Member]) -> _Items:
    """Group files by their top-level item. A folder's name ends in a slash."""
    items: _Items = defaultdict(dict)
    for member in members:
        top, slash, rest = member.path.partition("/")
        items[top + slash][rest or top] = member
    return items


def _is_work(top: str) -> bool:
    return top.endswith("/") or may_be_submission(top)


def _count_agents(items: _Items, wanted: Wanted) -> int:
    """Count the items that may hold an agent, except a course's own `*_solution.py`."""
    solutions = [[*words(module_name(file) or ""), "solution"] for file in wanted.files]
    return sum(
        any(may_hold_agent(name, file, wanted) for name, file in files.items())
        for top, files in items.items()
        if words(module_name(top) or "") not in solutions
    )


def _is_one_project(items: _Items, wanted: Wanted) -> bool:
    """Return whether the wanted file is at the top, and most items beside it hold no agent."""
    if not any(map(wanted.is_its_name, items)):
        return False
    agents = _count_agents(items, wanted)
    return agents < 2 or 2 * agents <= sum(map(_is_work, items))


def _wraps_a_class(files: Files, wanted: Wanted) -> bool:
    """Return whether a single folder holds a whole class, and not one student's work."""
    items = _items([Member(name, file.size, file.read) for name, file in files.items()])
    return not any(map(wanted.is_its_name, items)) and _count_agents(items, wanted) > 1


def list_download(path: Path, stack: ExitStack, without: Path | None = None) -> FileList:
    """List a zip or folder. `stack` keeps a zip open, and `without` is a folder to skip."""
    budget = Budget(MAX_FILES, 4 * MAX_BYTES)  # a file is read a few times
    listing = FileList([], [])
    try:
        if path.is_dir():
            skip = without.resolve() if without else None
            listing.members.extend(_walk(path.resolve(), "", budget, listing.ignored, skip))
        elif path.is_file():
            listing = list_zip(stack.enter_context(path.open("rb")), path.name, budget)
        else:
            raise UserError(f"There is no folder or zip {path}.")
    except OSError as error:
        raise UserError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    paths = _readable_paths([member.path for member in listing.members])
    members = [
        replace(member, path=paths[member.path])
        for member in listing.members
        if not any(map(is_clutter, member.path.split("/")))
        and member.path.rpartition("/")[2].lower() not in _SYSTEM_FILES
    ]
    if sum(member.size for member in members) > MAX_BYTES:
        raise UserError(f"{path.name} holds more than {MAX_BYTES // MB:,} MB.")
    return FileList(sorted(members, key=lambda member: member.path), sorted(listing.ignored))


def list_submission(path: Path, without: Path) -> FileList:
    """List one student's file or folder. Links inside the folder are not followed."""
    try:
        if path.is_file():
            name = safe_path(path.name) or "file"
            return FileList([Member(name, path.stat().st_size, path.read_bytes)], [])
        if not path.is_dir():
            raise UserError(f"There is no file or folder {path}.")
        ignored: list[str] = []
        found = list(_walk(path.resolve(), "_/", Budget(FILES, 0), ignored, without.resolve()))
    except OSError as error:
        raise UserError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    members = [replace(member, path=member.path[2:]) for member in found]
    return FileList(members, [name[2:] for name in ignored if name[2:]])


def may_hold_code(name: str) -> bool:
    return module_name(name) is not None or name.lower().endswith(".zip")


def may_be_submission(name: str) -> bool:
    """Return whether a file may hold code, even in an archive that qgrade cannot open."""
    return may_hold_code(name) or name.lower().endswith(_OTHER_ARCHIVES)


def may_hold_agent(name: str, member: Member, wanted: Wanted) -> bool:
    """Guess, without parsing, whether a file defines what the assignment asks for."""
    if not may_hold_code(name):
        return False
    if wanted.is_its_name(name) or member.size > LARGEST_SEARCHED:
        return True
    names = "|".join(map(re.escape, wanted.names))
    line_start = r'(?:^|"|\\n)[ \t]*'  # also inside a notebook's JSON
    definition = rf"(?:class|def|as)[ \t]+(?:{names})\b|{line_start}(?:{names}) *="
    try:
        if name.lower().endswith(".zip"):
            inside = list_zip(io.BytesIO(member.read()), name, Budget(FILES, UPLOAD_BYTES)).members
            return any(may_hold_code(each.path) for each in inside)
        return re.search(definition.encode(), member.read(), re.MULTILINE) is not None
    except (UserError, OSError):  # the error is reported when the submission is read
        return True


def is_large(name: str, size: int) -> bool:
    """Return whether grading ignores this file's content, as it does a video's."""
    return size > DATA_FILE_BYTES and not may_hold_code(name)


def _walk(
    folder: Path, prefix: str, budget: Budget, ignored: list[str], skip: Path | None
) -> Iterator[Member]:
    with os.scandir(folder) as scan:
        entries = [entry for entry in scan if not is_clutter(entry.name) and Path(entry) != skip]
    budget.count(len(entries))
    if not entries and prefix.count("/") == 1:
        ignored.append(prefix)
    for entry in entries:
        path = safe_path(prefix + entry.name)
        # A link at the top is the instructor's. One further down is a student's.
        if path is None or (prefix and entry.is_symlink()) or path.count("/") > 2 * FOLDER_DEPTH:
            ignored.append(prefix + entry.name)
        elif entry.is_dir():
            yield from _walk(Path(entry), f"{path}/", budget, ignored, skip)
        elif entry.is_file():
            yield Member(path, entry.stat().st_size, Path(entry).read_bytes)
        else:
            ignored.append(path)


def _readable_paths(paths: list[str]) -> dict[str, str]:
    """Map each path to one with composed accents, unless that would merge two files or folders."""
    decoded = {path: _decoded(path) for path in paths}
    tops = {path.partition("/")[0] for path in decoded.values()}
    spellings = Counter(map(composed, {*tops, *decoded.values()}))
    return {
        raw: path
        if spellings[composed(path.partition("/")[0])] > 1 or spellings[composed(path)] > 1
        else composed(path)
        for raw, path in decoded.items()
    }


def _decoded(path: str) -> str:
    """Fix a name that macOS zipped as UTF-8 without setting the flag that says so."""
    with suppress(UnicodeError):
        return path.encode("cp437").decode()
    return path
