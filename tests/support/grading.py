"""Grading a piece of source, for tests about marks."""

import csv
import itertools
from contextlib import contextmanager

import pytest

from grader.grading.grade import grade
from grader.grading.pool import GuestPool, Guests
from grader.grading.probing import run_probes
from grader.intake.read import submission_from_files
from grader.intake.submission import Submission
from grader.options import Options
from grader.report.wording import example_rows
from grader.sandbox.choose import choose_sandbox
from tests.support.files import ALICE, ROOT, encoded

AGENTS = ROOT / "tests" / "agents"
# The changelog explains these. All were held for review in 0.1.0.
CHANGED_SINCE = {
    "assistant_docstrings": {"update": 18},
    "dict_of_pairs": {"update": 18},
    "one_long_line": {"update": 18},
    "reuses_act": {"update": 15},
}


def alice_with(*swaps):
    """Her source with each `old, new` pair swapped."""
    source = ALICE
    for old, new in zip(swaps[::2], swaps[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    return source


def labelled(folder):
    """The (file, finding code) pairs of a folder's expected.tsv; "-" is a correct agent."""
    with (folder / "expected.tsv").open() as rows:
        return [
            (folder / row["file"], row["finding"]) for row in csv.DictReader(rows, delimiter="\t")
        ]


def one_in_three(cases):
    """Parameters of which the others are left to `make test-all`."""
    rows = (case if isinstance(case, tuple) else (case,) for case in cases)
    marks = itertools.cycle([(), pytest.mark.thorough, pytest.mark.thorough])
    return [pytest.param(*row, marks=next(marks)) for row in rows]


def released_marks(file, assignment="built-in"):
    """What 0.1.0 gave a sample, by check, under the tests' secret."""
    with (ROOT / "tests" / "released" / "marks.tsv").open() as rows:
        (row,) = (
            row
            for row in csv.DictReader(rows, delimiter="\t")
            if (row["assignment"], ROOT / row["file"]) == (assignment, file)
        )
    marks = {check: float(row[check]) for check in ("update", "exploration", "task1", "task2")}
    return marks | (CHANGED_SINCE.get(file.stem, {}) if assignment == "built-in" else {})


def graded(source, assignment, plan="quick", engine=None, jobs=1):
    submission = Submission("student", {"agent.py": source}, "agent.py")
    return grade(submission, assignment, Options(plan, "native", engine, jobs))


@contextmanager
def guests_for(source, assignment):
    sandbox = choose_sandbox("native", assignment.settings.limits)
    submission = Submission("student", {"agent.py": source}, "agent.py")
    with Guests(sandbox, submission, assignment, 1) as guests:
        yield GuestPool(guests, assignment.parts[0])


def probed(source, assignment):
    with guests_for(source, assignment) as guests:
        return run_probes(guests)


def scores(report):
    return {check.id: check.score for check in report.checks}


def codes(report, *checks):
    return [f.code for f in report.findings if not checks or f.check in checks]


def told(finding):
    """The message and the example, as an LMS comment has them."""
    rows = example_rows(finding.example) if finding.example else []
    return "\n".join([finding.message, *(f"{label}: {value}" for label, value, _ in rows)])


def shown_line(report, finding):
    return report.source[finding.file].split("\n")[finding.line - 1].strip()


def graded_files(files, assignment, sandbox="native", **options):
    submission = submission_from_files("student", encoded(files), assignment.wanted)
    return grade(submission, assignment, Options(sandbox=sandbox, **options))
