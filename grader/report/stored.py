"""Reading stored reports."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import from_json

from grader.errors import UserError
from grader.report.escaping import one_line
from grader.report.models import Report
from grader.report.student import AnyReport, StudentReport

LARGEST_FILE = 64 * 2**20  # a report is about a thousandth of this


def read_report(path: Path) -> AnyReport:
    """Read either version of a report. Raise a UserError that names `path` for anything else."""
    name = one_line(path.name)
    try:
        if not path.is_file():
            raise UserError(f"{name} is not a file.")
        if path.stat().st_size > LARGEST_FILE:
            raise UserError(f"{name} is over {LARGEST_FILE >> 20} MB, too large for a report.")
        stored = from_json(path.read_text("utf-8-sig"))
    except OSError as error:
        raise UserError(f"{name} cannot be read: {error.strerror}.") from error
    except ValueError as error:
        raise UserError(f"{name} is not a report: it is not JSON in UTF-8 ({error}).") from error
    if not isinstance(stored, dict) or not {"schema_version", "submission"} <= stored.keys():
        raise UserError(f"{name} is not a report: it has no schema_version and submission.")
    if isinstance(version := stored["schema_version"], int) and version > 1:
        raise UserError(f"{name} is from a later qgrade (schema {version}). Upgrade to read it.")
    model = StudentReport if stored.get("audience") == "student" else Report
    try:
        return model.model_validate(stored)
    except ValidationError as error:
        first = error.errors()[0]
        field = one_line(".".join(map(str, first["loc"])))
        raise UserError(f"{name} is a damaged report. {field}: {first['msg']}.") from error


def read_folder(folder: Path, skipped: list[str]) -> Iterator[tuple[Path, Report]]:
    """Yield the folder's reports. Each other JSON file adds a message to `skipped`."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise UserError(f"{one_line(str(folder))} cannot be read: {error.strerror}.") from error
    for path in paths:
        if path.suffix.lower() != ".json" or path.is_dir():
            continue
        try:
            report = read_report(path)
        except UserError as error:
            skipped.append(str(error))
            continue
        if isinstance(report, Report):
            yield path, report
        else:
            skipped.append(f"{one_line(path.name)} is a student's version. View it by itself.")
