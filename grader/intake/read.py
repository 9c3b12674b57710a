"""What a student handed in -> a submission. Nothing is run, and nothing is written."""

import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from grader.errors import UserError
from grader.findings import Finding
from grader.intake.archive import ArchiveError
from grader.intake.candidate import Candidate
from grader.intake.choose import choose, lacks_agent
from grader.intake.limits import Refusal
from grader.intake.names import is_notebook, listed, shown
from grader.intake.submission import Submission
from grader.intake.upload import Upload
from grader.intake.wanted import AGENT, Wanted

_PYTHON_2 = re.compile("Missing parentheses in call to|multiple exception types must be paren")


def read_submission(path: Path, name: str | None = None, wanted: Wanted = AGENT) -> Submission:
    """Read a folder, a Python file, a notebook or a zip."""
    try:
        if not (path.is_dir() or path.is_file()):
            raise UserError(f"There is no file or folder {path}.")
        return _read(
            name or _default_name(path, wanted), wanted, lambda upload: upload.add_path(path)
        )
    except OSError as error:  # the machine's trouble, so never the student's zero
        raise UserError(f"Cannot read {error.filename or path}: {error.strerror}.") from error


def submission_from_files(
    name: str, files: Mapping[str, bytes], wanted: Wanted = AGENT
) -> Submission:
    """Read uploaded files, given by relative path. They may be zips and notebooks."""
    return _read(name, wanted, lambda upload: upload.add_bytes(files))


def whole_work(path: Path, wanted: Wanted) -> Path:
    """A file with the name that every student's has stands for its folder."""
    stem = Path(wanted.file).stem.lower()
    is_bare = path.name.lower() in ("agent.py", "agent.ipynb", f"{stem}.py", f"{stem}.ipynb")
    return path.parent.resolve() if is_bare and not path.is_dir() else path


def _default_name(path: Path, wanted: Wanted) -> str:
    work = whole_work(path.resolve() if path.name in ("", "..") else path.absolute(), wanted)
    return (work.name or "submission") if work.is_dir() else work.stem


def _read(name: str, wanted: Wanted, fill: Callable[[Upload], None]) -> Submission:
    with Upload() as upload:
        try:
            fill(upload)
            candidate = choose(upload, wanted)
        except (Refusal, ArchiveError) as error:
            refusal = error if isinstance(error, Refusal) else Refusal(str(error))
            return Submission(name, notes=tuple(upload.notes), problem=refusal.finding(wanted.file))
    files = {key: source.text for key, source in candidate.sources.items()}
    notes = (*upload.notes, *_notes(candidate, wanted))
    doubts = tuple(doubt for source in candidate.sources.values() for doubt in source.doubts)
    doubts += candidate.doubts
    submission = Submission(
        name, files, candidate.entry, notes, _problem(candidate, wanted), doubts
    )
    if wanted.given and is_notebook(candidate.path):
        unreadable = candidate.sources[candidate.entry].unreadable
        return replace(submission, is_notebook=True, unreadable=unreadable)
    return submission


def _notes(candidate: Candidate, wanted: Wanted) -> list[str]:
    notes = [note for source in candidate.sources.values() for note in source.notes]
    if candidate.path != wanted.file and not is_notebook(candidate.path):
        notes.append(f"Took {shown(candidate.path)} as the agent's file.")
    if helpers := [s.path for key, s in candidate.sources.items() if key != candidate.entry]:
        notes.append(f"Took the helper modules {listed(helpers)}.")
    return notes


def _problem(candidate: Candidate, wanted: Wanted) -> Finding | None:
    """Any other broken helper is left to the loader, which knows whether the agent needs it."""
    entry = candidate.sources[candidate.entry]
    for key, source in candidate.sources.items():
        vital = source is entry or (source.defines_agent and not entry.defines_agent)
        if vital and source.outline.error:
            reason, line = source.outline.error
            place = f"{shown(key)}, line {line}" if line else shown(key)
            version = ".".join(map(str, sys.version_info[:2]))
            hint = f"Mend that line, and check that the file runs under Python {version}."
            if _PYTHON_2.search(reason):
                reason = "it is written in Python 2, and the grader runs Python 3"
                hint = "Write print(x) for print x, and `except E as e` for `except E, e`."
            elif "\0" in source.text:
                reason, hint = "it is not UTF-8 text", "Save the file as plain text in UTF-8."
            return Finding(
                code="syntax-error",
                check="any",
                message=f"Python cannot read {place}: {reason[:200]}.",
                hint=hint,
                file=key,
                line=line or None,
            )
    if candidate.has_agent:
        return None
    finding = lacks_agent(candidate, wanted).finding(wanted.file)
    return finding.model_copy(update={"file": candidate.entry})
