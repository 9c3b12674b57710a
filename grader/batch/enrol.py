"""Add a download or one submission to a class: decide whose work it is, and which files count."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from subprocess import SubprocessError

from grader.batch import work
from grader.batch.folder import OutputFolder
from grader.batch.identity import RememberedPath
from grader.batch.state import Listing, State, StoredFile, StoredFiles, Student
from grader.errors import UserError
from grader.intake.read import submission_from_files
from grader.intake.wanted import Wanted
from grader.lms.download import Download, Files, is_large, may_hold_agent, may_hold_code
from grader.lms.join import SYSTEMS
from grader.lms.names import file_name, fold, free_name
from grader.lms.system import Handin, System
from grader.options import Progress

NOT_FETCHED = "Large files are fetched only for an assignment with [manual] parts."


def sign_of_another_assignment(state: State, download: Download) -> str:
    """Return what shows that a download is of another assignment, if anything does."""
    if not (state.system and download.system):
        return ""
    if state.system != download.system.name:
        return f"is from {download.system.name.title()}, not {state.system.title()}"
    if state.url and state.url != download.url:
        return f"is not from {state.url}"
    if state.lms_title and download.lms_title not in ("", state.lms_title):
        return f"is of the LMS's assignment {download.lms_title!r}, not {state.lms_title!r}"
    if not state.url and _is_renumbered(state, [handin for handin, _ in download.work]):
        return "has the same students under other ids, as another assignment's would"
    return ""


def _is_renumbered(state: State, handins: list[Handin]) -> bool:
    """Return whether known students have new ids, as Moodle gives them for each assignment."""
    keys = {student.handin.key for student in state.students.values()}
    if any(keys & {handin.key, *handin.aliases} for handin in handins):
        return False
    known = Counter(student.handin.person for student in state.students.values())
    return len({h.person for h in handins if h.person and known[h.person] == 1}) > 1


@dataclass
class Enrolment:
    """Changes `state` in memory. Nothing is written."""

    state: State
    folder: OutputFolder
    wanted: Wanted

    def add_download(self, download: Download, progress: Progress) -> tuple[dict[str, str], int]:
        """Return the new name of each renamed student, and how many handed in other files."""
        state, system = self.state, download.system
        matches = _match(list(state.students.values()), [h for h, _ in download.work], system)
        taken, present = set(map(fold, state.names())), set()
        renamed, resubmitted = {}, 0
        for done, (handin, files) in enumerate(download.work):
            progress("Reading", done, len(download.work))
            before = matches.get(handin.name) or Student(
                handin=replace(handin, name=free_name(handin.name, taken))
            )
            student = self._receive(before, files, download)
            if system or not before.system:  # a folder's name does not replace what an LMS said
                student = _identified(student, handin, system, taken)
            if download.url:
                student = student.changed(listing=Listing(extension=handin.extension))
            if student.name != before.name:
                renamed[state.students.pop(before.name).name] = student.name
            resubmitted += before.downloaded not in ("", student.downloaded)
            taken.add(fold(student.name))
            present.add(state.put(student).name)
        for student in list(state.students.values()):
            if student.in_latest_download != (student.name in present):
                state.put(student, in_latest_download=student.name in present)
        state.has_download, state.strays = True, download.strays
        state.download_title = download.title
        if download.url:
            state.absent = download.absent
        if system:
            state.system, state.url = system.name, download.url
            state.lms_title = download.lms_title or state.lms_title
        return renamed, resubmitted

    def add_submission(self, name: str, files: Files, source: Path | None, root: Path) -> Student:
        """Add the work of one student. `source` is its path, unless the instructor named them.

        If work from another path has the name, it is lengthened: src, and then bob-src.
        """
        students, name = self.state.students.values(), file_name(name)
        stored = self.folder.store_all(files)
        by_name = {fold(s.handin.key): s for s in students if s.system}
        by_name |= {fold(n): s for s in students for n in (*s.former_names, s.name)}
        student = by_name.get(fold(name))
        if source:
            earlier = (s for s in students if s.origin and source in s.origin.candidates(root))
            if found := next(earlier, None):
                student = found
            elif student and student.origin and not student.downloaded:
                has_moved = student.files == stored and not student.origin.find(root)
                if not has_moved:
                    student, name = None, free_name(f"{source.parent.name}-{name}", by_name)
        before = student or Student(handin=Handin(name, name))
        student = self._with_attempt(before, stored, from_lms=False)
        is_replaced = student.work != before.work and bool(before.downloaded or before.system)
        return self.state.put(
            student,
            by_hand=before.by_hand or is_replaced,
            origin=RememberedPath.of(source, root) if source else None,
        )

    def _receive(self, student: Student, files: Files, download: Download) -> Student:
        """Take a student's files from a download, unless files given by hand still stand."""

        def unread(path: str) -> StoredFile | None:
            if self.state.assignment and self.state.assignment.manual:
                return None
            known, size = (student.files or {}).get(path), files[path].size
            if known and known.size == size:
                return known
            return StoredFile(size=size, problem=NOT_FETCHED) if download.url else None

        stored, from_lms = self.folder.store_all(files, unread), download.system is not None
        if student.system and not from_lms:
            return self._with_attempt(student, stored, from_lms).changed(by_hand=True)
        digest = work.download_hash(stored)
        is_new = digest != student.downloaded
        if student.by_hand:
            if any(file.problem and not is_large(p, file.size) for p, file in stored.items()):
                return student
            if not (is_new and student.downloaded):
                return student.changed(downloaded=digest)
        after = self._with_attempt(student, stored, from_lms, is_known=not is_new)
        if is_new and after.work != student.work:
            after = after.changed(
                listing=Listing(person=student.listing.person), is_newer_than_gradebook=True
            )
        return after.changed(
            downloaded=digest, by_hand=student.by_hand and bool(after.code_attempt)
        )

    def _with_attempt(
        self, student: Student, new: StoredFiles, from_lms: bool, is_known: bool = False
    ) -> Student:
        """Replace a student's files, keeping the earlier code or report if `new` has none.

        `is_known` says that these are the files that the student's report was made from.
        """
        if new == student.files:
            return student.changed(code_attempt=None) if student.code_attempt else student

        def has_code(files: StoredFiles) -> bool:
            if from_lms:
                opened = self.folder.open_stored(files).items()
                return any(may_hold_agent(path, file, self.wanted) for path, file in opened)
            return any(map(may_hold_code, files))

        earlier, code_attempt = student.files, None
        report = self.folder.report(student.name) if earlier is None else None
        if report and report.fingerprint == student.fingerprint:
            opened = self.folder.open_stored(new)
            if is_known or self._source_of(opened) == report.source:
                return student.with_first_copies(new, work.hashes(opened))
            source = {path: text.encode() for path, text in report.source.items()}
            earlier = self.folder.store_all(work.in_memory(source))
        if earlier and not has_code(new) and has_code(earlier):
            submitted = student.handin.submitted or student.listing.submitted
            code_attempt = student.code_attempt or replace(student.handin, submitted=submitted)
            new = earlier | new
        elif earlier and not any(work.is_document(p) or p.lower().endswith(".zip") for p in new):
            new = {path: file for path, file in earlier.items() if work.is_document(path)} | new
        is_same = new == student.files
        hashes = student.work if is_same else work.hashes(self.folder.open_stored(new))
        if hashes.code != student.work.code:
            student = student.changed(fingerprint=None, error="", report_stamp="")
        return student.changed(
            files=new, work=hashes, code_attempt=code_attempt, is_absent=False, is_lost=False
        )

    def _source_of(self, files: Files) -> dict[str, str] | None:
        """Return the source that a report on these files would hold, if they can be read."""
        with suppress(UserError, OSError, SubprocessError):
            return submission_from_files("", files, self.wanted).files
        return None


def _match(
    known: list[Student], handins: list[Handin], system: System | None
) -> dict[str, Student]:
    """Return the known student of each hand-in that has one, by the hand-in's name."""

    def own_ids(student: Student) -> tuple[str, ...]:
        """Return the ids to match on. An API has other group ids, so files identify a group."""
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


def _identified(
    student: Student, handin: Handin, system: System | None, taken: set[str]
) -> Student:
    """Give a student the download's name and id. Overrides may still use their former name."""
    name, former = student.name, student.former_names
    if student.handin.person != handin.person and fold(name) != fold(handin.name):
        name = handin.name if handin.name in former else free_name(handin.name, taken)
        former = tuple(each for each in (*former, student.name) if each != name)
    own_system = system.name if system else student.system
    return student.changed(
        handin=replace(handin, name=name), former_names=former, system=own_system
    )
