"""Telling whose work is whose: adding a download, or one submission, to a class record."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from grader.batch.identity import RememberedPath
from grader.batch.record import Record, Student
from grader.batch.store import Store
from grader.intake.submission import Submission
from grader.lms.download import Download
from grader.lms.names import file_name, fold, free_name
from grader.lms.registry import SYSTEMS
from grader.lms.system import Handin, System


def foreign_sign(record: Record, download: Download) -> str:
    """What shows that a download is of another assignment than the record, if anything does."""
    if not (record.system and download.system):
        return ""
    if record.system != download.system.name:
        return f"is from {download.system.name.title()}, not {record.system.title()}"
    if record.address and record.address != download.url:
        return f"is not from {record.address}"
    if record.lms_title and download.lms_title not in ("", record.lms_title):
        return f"is of the LMS's assignment {download.lms_title!r}, not {record.lms_title!r}"
    if not record.address and _renumbered(record, [handin for handin, _ in download.work]):
        return "has the same students under other ids, as another assignment's would"
    return ""


def _renumbered(record: Record, handins: list[Handin]) -> bool:
    """Moodle numbers a class afresh for each assignment. One such name may be a namesake's."""
    keys = {student.handin.key for student in record.students}
    if any(keys & {handin.key, *handin.aliases} for handin in handins):
        return False
    known = Counter(student.handin.person for student in record.students)
    return len({h.person for h in handins if h.person and known[h.person] == 1}) > 1


def enrol_download(record: Record, download: Download) -> list[Student]:
    """The student of each piece of work, in order. Those not in the download stay as they are."""
    system, handins = download.system, [handin for handin, _ in download.work]
    matches = _match(record.students, handins, system)
    taken = {fold(name) for name in record.names()}
    for student in record.students:
        student.in_latest_download = False
    students = []
    for handin in handins:
        if (found := matches.get(handin.name)) is None:
            found = Student(handin=replace(handin, name=free_name(handin.name, taken)))
            record.students.append(found)
        elif system or not found.system:  # a folder's name does not replace what an LMS said
            found.handin = replace(handin, name=_name_for(found, handin, taken))
            found.former_names = [name for name in found.former_names if name != found.name]
        if system:
            found.system = system.name
        found.in_latest_download = True
        taken.add(fold(found.name))
        students.append(found)
    record.students.sort(key=lambda student: fold(student.name))
    record.has_download, record.strays = True, download.strays
    record.download_title = download.title
    if system or not record.address:  # else these are late files, and the LMS's list stands
        record.absent = download.absent
    if system:
        record.system, record.lms_title = system.name, download.lms_title or record.lms_title
        record.address = download.url
    return students


def _match(
    known: list[Student], handins: list[Handin], system: System | None
) -> dict[str, Student]:
    """The known student of each hand-in that has one, by the hand-in's name."""

    def own_ids(student: Student) -> tuple[str, ...]:
        """An API knows a group by an id that no download has, so there its files count too."""
        handin = student.handin
        ids = SYSTEMS[student.system].identities(handin) if student.system else (handin.key,)
        return ids if handins[0].version and not handin.version else ids[:1]

    matches, by_id = {}, defaultdict(list)
    exact = {(handin.name, handin.key) for handin in handins}
    for student in known:
        if (student.name, student.handin.key) in exact:
            matches[student.name] = student
        elif not (system and student.system) or student.system == system.name:
            for id_ in own_ids(student):
                by_id[id_].append(student)
            if student.system and not system and student.name not in own_ids(student):
                by_id[student.name].append(student)
    matched = {student.name for student in matches.values()}
    for handin in (handin for handin in handins if handin.name not in matches):
        ids = (*system.identities(handin), handin.name) if system else (handin.key,)
        candidates = next((by_id[id_] for id_ in ids if by_id[id_]), [])
        if len(candidates) == 1 and candidates[0].name not in matched:
            matches[handin.name] = candidates[0]
            matched.add(candidates[0].name)
    return matches


def _name_for(student: Student, handin: Handin, taken: set[str]) -> str:
    """The report follows a student's new name in the LMS, and the old one still means them."""
    if student.handin.person == handin.person or fold(student.name) == fold(handin.name):
        return student.name
    student.former_names.append(student.name)
    return handin.name if handin.name in student.former_names else free_name(handin.name, taken)


def enrol_file(
    record: Record, store: Store, source: Path, submission: Submission, named: bool
) -> Student:
    """The student whose work is at `source`. `named` says that the instructor gave the name.

    Without that, a name that work from another path has is lengthened: `src`, then `bob-src`.
    """
    name = file_name(submission.name)
    by_name = {fold(s.handin.key): s for s in record.students if s.system}
    by_name |= {fold(n): s for s in record.students for n in (*s.former_names, s.name)}
    student = by_name.get(fold(name))
    if not named:
        earlier = [s for s in record.students if s.origin and s.origin.find(store.root) == source]
        if earlier:
            student = earlier[0]
        elif student and _is_someone_else(student, submission, store):
            student, name = None, free_name(f"{source.parent.name}-{name}", by_name)
    if student is None:
        student = Student(handin=Handin(name, name, ""))
        record.students.append(student)
        record.students.sort(key=lambda student: fold(student.name))
    # With --name, one path may serve for many students.
    student.origin = None if named else RememberedPath.of(source, store.root)
    student.read_as = ""
    if student.downloaded is not None and not _has_files(student, submission):
        student.by_hand = True
    return student


def _is_someone_else(namesake: Student, submission: Submission, store: Store) -> bool:
    """Whether work from a new path is another's. A name in a download is one student's only."""
    if namesake.origin is None or namesake.downloaded is not None:
        return False
    has_moved = _has_files(namesake, submission) and namesake.origin.find(store.root) is None
    return not has_moved


def _has_files(student: Student, submission: Submission) -> bool:
    return student.fingerprint is not None and student.fingerprint.submission == submission.digest
