"""Build a record for a folder that has none in today's format. Nothing here writes.

There are four cases: a version 1 record, the roster of qgrade 0.1.0, a folder whose record was
lost, and a folder that only ever held reports. No other module knows the older formats.
"""

import ast
import csv
import io
import json
import zipfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from grader.batch import work
from grader.batch.exports import ATTENTION, COLUMNS, GRADEBOOKS, GRADES, WITH_MARKS, cell
from grader.batch.folder import RECORD, OutputFolder
from grader.batch.identity import AssignmentId
from grader.batch.state import (
    Basis,
    Entry,
    Hashes,
    Listing,
    State,
    StoredGradebook,
    Student,
)
from grader.errors import UserError
from grader.intake.archive import Member
from grader.intake.wanted import Wanted
from grader.lms.download import Files, open_download
from grader.lms.gradebook import GradebookOptions
from grader.lms.join import SYSTEMS, join
from grader.lms.system import Handin
from grader.report.models import Report

# These can go once the new record is saved, since it has all that they held.
OBSOLETE = [
    f".batch/{name}"
    for name in ("handed-in", "fetched", "pages.json", "roster.json", "overrides.json")
]
_RENAMED = {"doubt": "hold_reason", "address": "feedback_path", "place": "folder"}
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, SyntaxError)
_NO_COPY = " (no copy).txt"
_UNKNOWN = "unknown"  # in place of a hash: it equals none, so the file is kept or written again
Json = dict[str, Any]


def migrate(folder: OutputFolder) -> State:
    with suppress(*_DAMAGE):
        return _with_upload(_from_version_1(folder), folder)
    # Copies of overrides.toml and of fetched files are made before the first record is.
    had_record = folder.has(RECORD) or bool(
        {*folder.list_names("history")} - {"overrides", "files"}
    )
    with suppress(*_DAMAGE):
        if not had_record and folder.has(".batch/overrides.json"):
            return _with_upload(_from_first_release(folder), folder)
    state, lines = State(), _exported_lines(folder)
    adopt_reports(
        state, folder, is_lost=had_record or bool(lines) or folder.has(".batch/pages.json")
    )
    if any(student.is_lost for student in state.students.values()):
        _recall_exports(state, folder, lines)
    return state


def adopt_reports(state: State, folder: OutputFolder, is_lost: bool = False) -> None:
    """Give each report that is nobody's a student."""
    known, assignments = state.names(), {}
    for name in folder.report_names() - known.keys():
        if report := folder.report(name):
            state.put(student_of(name, report), is_lost=is_lost)
            assignments[report.fingerprint.assignment] = AssignmentId.of_report(report)
    if not known and len(assignments) == 1:
        [state.assignment] = assignments.values()


def read_assignment(content: bytes) -> AssignmentId:
    """Read an assignment that a service stored by itself, in any version's format."""
    return TypeAdapter(AssignmentId).validate_python(_renamed(json.loads(content)))


def student_of(name: str, report: Report) -> Student:
    """Return a student of whom only this report is known."""
    return Student(
        handin=Handin(name, name),
        work=_hashes(report.fingerprint.submission),
        fingerprint=report.fingerprint,
        error=report.error or "",
        is_unreadable=report.is_unreadable,
        announced=not report.needs_review,
        last_mark=report.score,
    )


def _from_version_1(folder: OutputFolder) -> State:
    old = json.loads(folder.read(RECORD) or b"")
    students = [_student(each, folder) for each in old["students"]]
    fields = {"version": 2, "url": old["address"], "absent": list(map(_renamed, old["absent"]))}
    fields["assignment"] = old["assignment"] and _renamed(old["assignment"])
    fields["notices"] = [f"A copy was kept of {copy}" for copy in old["kept"]]
    # The gradebook that a filled one was made from was not stored, so a copy must be kept.
    fields["written"] = {n: _UNKNOWN if n in GRADEBOOKS else h for n, h in old["written"].items()}
    return State.model_validate(old | fields | {"students": {s.name: s for s in students}})


def _student(old: Json, folder: OutputFolder) -> Student:
    """Convert a student of a version 1 record, or of a roster, which has fewer fields."""
    name, kept = old["handin"]["name"], old.get("kept_files", "")
    digest, report = (old.get("fingerprint") or {}).get("submission", ""), folder.report(name)
    has_work = old.get("in_latest_download") or old.get("downloaded") or digest
    fields = {
        "handin": _renamed(old["handin"]),
        "listing": _renamed(old.get("listing", {})),
        "is_absent": bool(old.get("absent") and not has_work),
        "downloaded": (old.get("downloaded") or "").replace(_UNKNOWN, ""),
        "work": _hashes(digest or (_UNKNOWN if has_work else "")),
        "is_unreadable": bool(report and report.is_unreadable),
        "page": _UNKNOWN if folder.has(f"feedback/{name}.html") else "",
    }
    student = Student.model_validate(old | fields)
    # After `qgrade run`, the copies were still those of the download, and not what was graded.
    if kept and not student.by_hand:
        with suppress(OSError, zipfile.BadZipFile):
            student = _with_files(student, _zipped(folder.root / ".batch/handed-in" / kept), folder)

    def basis(override: Json, out_of: float | None) -> Basis:
        if not override["submission"]:
            return Basis(work=Hashes(), out_of=out_of)
        same_code, now = override["submission"] == digest, student.work
        same = same_code and override.get("kept_files", "") in ("", kept)
        then = Hashes(whole=_UNKNOWN, code=now.code if same_code else _UNKNOWN, written=_UNKNOWN)
        return Basis(work=now if same else then, out_of=out_of)

    values, bases = {}, {}
    if override := old.get("ruling"):
        mark, values["reason"], reviewed = ast.literal_eval(override["wording"])
        if mark is not None:
            values["mark"], bases["mark"] = mark, basis(override, override["points"])
        if reviewed:
            values["reviewed"], bases["reviewed"] = True, basis(override, None)
    for part, override in old.get("part_rulings", {}).items():
        values[f"points.{part}"], values["reason"] = ast.literal_eval(override["wording"])
        bases[f"points.{part}"] = basis(override, override["points"])
    values = {key: value for key, value in values.items() if value != ""}
    return student.changed(entry=Entry(fields=values, bases=bases))


def _from_first_release(folder: OutputFolder) -> State:
    """qgrade 0.1.0 stored its latest download, and the files that each override was for."""
    state = State()
    if content := folder.read(".batch/roster.json"):
        roster = json.loads(content)
        # The titles are the LMS's if it gave one, the download's and the assignment's.
        titles = roster.get("titles", [])
        state = State(has_download=True, system=roster["system"], strays=roster["strays"])
        state.download_title = "".join(titles[-2:-1])
        state.lms_title = titles[0] if len(titles) == 3 else ""
        olds = [
            old | {"system": state.system, "in_latest_download": True} for old in roster["students"]
        ]
        expected = {(old["fingerprint"] or {}).get("assignment") for old in olds}
        for old in olds:
            if report := folder.report(old["handin"]["name"]):
                state.assignment = AssignmentId.of_report(report)
                if report.fingerprint.assignment in expected:  # otherwise a regrade was cut short
                    break
    else:
        adopt_reports(state, folder)
        olds = [student.model_dump() for student in state.students.values()]
    stamps = json.loads(folder.read(".batch/overrides.json") or b"{}")
    others = folder.report_names() - {old["handin"]["name"] for old in olds}
    for old in olds:
        name, ending = old["handin"]["name"], f"_{old['handin']['key']}"
        if state.system and name.endswith(ending):  # an override may be under an earlier name
            old["former_names"] = sorted(other for other in others if other.endswith(ending))
        if state.assignment and (stamp := stamps.get(name)):
            wording, _, digest = stamp.rpartition(")")
            points = state.assignment.points
            old["ruling"] = {"wording": f"{wording})", "submission": digest, "points": points}
        state.put(_student(old, folder))
    _recall_exports(state, folder, _exported_lines(folder))
    return state


def _exported_lines(folder: OutputFolder) -> dict[str, dict[str, str]]:
    """Return the lines of grades.csv by submission, if qgrade wrote it."""
    with suppress(UserError, UnicodeError, csv.Error):
        reader = csv.DictReader(io.StringIO((folder.read(GRADES) or b"").decode("utf-8-sig")))
        if list(reader.fieldnames or [])[: len(COLUMNS)] == COLUMNS:
            return {line["submission"]: line for line in reader}
    return {}


def _recall_exports(state: State, folder: OutputFolder, lines: dict[str, dict[str, str]]) -> None:
    """Take the marks last given from the exports, with the gradebook's names and times."""
    state.written = {name: _UNKNOWN for name in (*WITH_MARKS, ATTENTION) if folder.has(name)}
    students, rows = list(state.students.values()), {}
    if state.system and (filled := next(filter(None, map(folder.read, GRADEBOOKS)), None)):
        with suppress(UserError):  # only Moodle's has times, and it needs no column
            handins = [student.handin for student in students]
            rows = join(filled, GradebookOptions(), SYSTEMS[state.system], handins, {}).rows
    for student in students:
        if folder.has(f"feedback/{student.name}.html"):
            student = state.put(student, page=_UNKNOWN)
        if line := lines.get(cell(student.name)):
            with suppress(ValueError):
                mark = float(line["mark"]) if line["mark"] else None
                student = state.put(student, announced=True, last_mark=mark)
            if line["student"] != cell(student.handin.person):
                student = state.put(student, listing=Listing(person=line["student"] or ""))
        if rows.get(student.name):
            state.put(student, listing=Listing.of(rows[student.name]))


def _with_upload(state: State, folder: OutputFolder) -> State:
    """Add the files and the gradebook that the service kept beside an upload's output folder."""
    beside = OutputFolder(folder.root.resolve().parent)
    if not (beside.has("files") and (content := beside.read("upload.json"))):
        return state
    upload = json.loads(content)
    if book := beside.read("gradebook"):
        file = folder.store(len(book), lambda: book)
        state.gradebook = StoredGradebook(file=file, options=upload["target"])
    paths = sorted((beside.root / "files").iterdir())
    found = {
        upload["name"]: {p.name: Member(p.name, p.stat().st_size, p.read_bytes) for p in paths}
    }
    if upload["kind"] == "class" and any(s.files is None for s in state.students.values()):
        reports = filter(None, map(folder.report, state.students))
        usual = next((path for report in reports for path in report.source), "agent.py")
        with suppress(UserError), open_download(paths[0], Wanted(files=(usual,))) as download:
            found = {
                handin.name: work.in_memory({path: file.read() for path, file in files.items()})
                for handin, files in download.work
            }
    for name, files in found.items():
        if (student := state.students.get(name)) and student.files is None:
            state.put(_with_files(student, files, folder))
    return state


def _with_files(student: Student, files: Files, folder: OutputFolder) -> Student:
    stored = folder.store_all(files)
    is_whole = not any(path.endswith(_NO_COPY) for path in stored)
    student = student.with_first_copies(stored, work.hashes(folder.open_stored(stored)))
    return student.changed(downloaded=work.download_hash(stored)) if is_whole else student


def _zipped(path: Path) -> Files:
    def read(name: str) -> bytes:
        with zipfile.ZipFile(path) as archive:
            return archive.read(name)

    with zipfile.ZipFile(path) as archive:
        sizes = {info.filename: info.file_size for info in archive.infolist()}
    return {name: Member(name, size, partial(read, name)) for name, size in sizes.items()}


def _hashes(digest: str) -> Hashes:
    """Stand in for the hashes of files that were not kept, using the digest of their source."""
    return Hashes(whole=digest, code=digest, written=digest)


def _renamed(fields: Json) -> Json:
    return {_RENAMED.get(key, key): value for key, value in fields.items()}
