"""Turns what a student handed in into a submission. Nothing is run, and nothing is written."""

import posixpath
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path

from grader.errors import UserError
from grader.findings import Finding
from grader.intake.archive import ArchiveError, Member
from grader.intake.choose import Candidate, choose, lacks_agent
from grader.intake.limits import CannotRead, Refusal
from grader.intake.names import is_notebook, listed, shown
from grader.intake.other_python import is_python_2
from grader.intake.sources import Source, Sources
from grader.intake.submission import Submission
from grader.intake.upload import Upload, data_files
from grader.intake.wanted import AGENT, Wanted

COPY_OF_THE_REFERENCE = "it contains a copy of qgrade's own reference agent."
_REFERENCE = Path(__file__).parents[2] / "reference"
_SOLUTIONS = ("agent.py", "algorithms.py", "actions.py")  # a kit's train.py uses some of the rest
_SHORTEST_LINE = 35  # a shorter one could be anybody's
_ENOUGH_LINES = 6


def read_submission(path: Path, name: str | None = None, wanted: Wanted = AGENT) -> Submission:
    """Read a folder, a Python file, a notebook or a zip.

    >>> submission = read_submission(Path("submissions/alice"))
    >>> submission.name, list(submission.files)
    ('alice', ['agent.py'])
    """
    try:
        if not (path.is_dir() or path.is_file()):
            raise UserError(f"There is no file or folder {path}.")
        return _read(
            name or default_name(path, wanted), wanted, lambda upload: upload.add_path(path)
        )
    except OSError as error:  # the machine's trouble, so never the student's zero
        raise UserError(f"Cannot read {error.filename or path}: {error.strerror}.") from error


def submission_from_files(
    name: str, files: Mapping[str, bytes | Member], wanted: Wanted = AGENT
) -> Submission:
    """Read uploaded files, given by relative path. They may be zips and notebooks."""
    return _read(name, wanted, lambda upload: upload.add_bytes(files))


def whole_work(path: Path, wanted: Wanted) -> Path:
    """Return the folder of a file that has the same name for every student, or else the path."""
    stems = {"agent", *(Path(file).stem.lower() for file in wanted.files)}
    is_bare = path.stem.lower() in stems and path.suffix.lower() in (".py", ".ipynb")
    return path.parent.resolve() if is_bare and not path.is_dir() else path


def default_name(path: Path, wanted: Wanted) -> str:
    """Name a submission after its file, or after its folder if every student has such a file."""
    work = whole_work(path.resolve() if path.name in ("", "..") else path.absolute(), wanted)
    return (work.name or "submission") if work.is_dir() else work.stem


def _read(name: str, wanted: Wanted, fill: Callable[[Upload], None]) -> Submission:
    with Upload() as upload:
        try:
            fill(upload)
            chosen = choose(Sources(upload, wanted), upload, wanted)
        except Refusal as refusal:
            chosen = {wanted.file: refusal}
        except ArchiveError as error:
            chosen = {wanted.file: CannotRead(str(error))}
        return _submission(name, chosen, upload, wanted)


def _submission(
    name: str, chosen: Mapping[str, Candidate | Refusal], upload: Upload, wanted: Wanted
) -> Submission:
    candidates = [each for each in chosen.values() if isinstance(each, Candidate)]
    prefix = _common_folder(candidates)
    sources = {
        key.removeprefix(prefix): source
        for candidate in candidates
        for key, source in candidate.sources.items()
    }
    entries = {label: _entry(each, prefix, label, wanted) for label, each in chosen.items()}
    problems = [each for each in entries.values() if isinstance(each, Finding)]
    hold_reasons = [reason for source in sources.values() for reason in source.hold_reasons]
    hold_reasons += [reason for each in chosen.values() for reason in each.hold_reasons]
    taken = {source.path for source in sources.values()}
    data = data_files(upload, prefix, taken) if candidates else {}
    is_copy = has_the_reference(
        [*(each.text.encode() for each in sources.values()), *data.values()]
    )
    return Submission(
        name,
        files={key: source.text for key, source in sources.items()},
        entry=candidates[0].entry.removeprefix(prefix) if candidates else "",
        notes=tuple(dict.fromkeys([*upload.notes, *_notes(candidates, sources.values(), wanted)])),
        problem=problems[0] if len(problems) == len(entries) else None,
        hold_reasons=tuple(dict.fromkeys(hold_reasons)),
        always_hold_reasons=(COPY_OF_THE_REFERENCE,) if is_copy else (),
        notebooks={key: source.notebook for key, source in sources.items() if source.notebook},
        data=data,
        entries=entries if len(wanted.files) > 1 else {},
    )


def _common_folder(candidates: list[Candidate]) -> str:
    """Return the part of the paths that the working folder stands for, with its last slash."""
    paths = [path for each in candidates for path in (*each.sources, *each.packages)]
    folder = posixpath.commonpath(list(map(posixpath.dirname, paths))) if paths else ""
    return f"{folder}/" if folder else ""


def _notes(candidates: list[Candidate], sources: Iterable[Source], wanted: Wanted) -> list[str]:
    graded = [candidate.path for candidate in candidates]
    what = "the agent's file" if len(wanted.files) == 1 else "a file to grade"
    notes = [note for source in sources for note in source.notes]
    for path in graded:
        if path not in wanted.files and not is_notebook(path):
            notes.append(f"Took {shown(path)} as {what}.")
    if helpers := {source.path for source in sources}.difference(graded):
        notes.append(f"Took the helper modules {listed(helpers)}.")
    return notes


def _entry(chosen: Candidate | Refusal, prefix: str, label: str, wanted: Wanted) -> str | Finding:
    """Return the key of a file that can be graded, or else the finding that says why not.

    A broken helper is left to the loader, which knows whether the graded code needs it.
    """
    file = label if label in wanted.files else wanted.file
    if isinstance(chosen, Refusal):
        return chosen.finding(file)
    entry, key = chosen.sources[chosen.entry], chosen.entry.removeprefix(prefix)
    for each, source in chosen.sources.items():
        is_vital = source is entry or (source.defines(wanted.names) > entry.defines(wanted.names))
        if is_vital and source.outline.error:
            return _syntax_error(each.removeprefix(prefix), source.text, *source.outline.error)
    if len(wanted.files) > 1 or wanted.has_tests or chosen.provides(wanted.names):
        return key
    return lacks_agent(chosen, wanted).finding(file).model_copy(update={"file": key})


def _syntax_error(key: str, text: str, reason: str, line: int | None) -> Finding:
    location = f"{shown(key)}, line {line}" if line else shown(key)
    version = ".".join(map(str, sys.version_info[:2]))
    hint = f"Fix that line, and check that the file runs under Python {version}."
    if is_python_2(text, (reason, line)):
        reason = "it is written in Python 2, and the grader runs Python 3"
        hint = "Write print(x) for print x, and `except E as e` for `except E, e`."
    elif "\0" in text:
        reason, hint = "it is not UTF-8 text", "Save the file as plain text in UTF-8."
    message = f"Python cannot read {location}: {reason[:200]}."
    return Finding(
        code="syntax-error", check="any", message=message, hint=hint, file=key, line=line or None
    )


def has_the_reference(contents: Iterable[bytes]) -> bool:
    """Return whether these files share many lines with the reference, or are an archive of it."""
    shared: set[bytes] = set()
    for content in contents:
        if content.startswith(b"PK") and b"reference/agent.py" in content:
            return True
        shared |= _reference_lines().intersection(_lines(content))
    return len(shared) >= _ENOUGH_LINES


@cache
def _reference_lines() -> set[bytes]:
    lines = (line for name in _SOLUTIONS for line in _lines((_REFERENCE / name).read_bytes()))
    return {line for line in lines if len(line) >= _SHORTEST_LINE}


def _lines(content: bytes) -> Iterable[bytes]:
    return (line.partition(b"#")[0] for line in content.translate(None, b" \t").splitlines())
