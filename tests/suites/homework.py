"""Makes an assignment that consists of an instructor's tests, and grades files with it."""

from textwrap import dedent

from grader.assignment.store import load_assignment
from tests.support.files import unpacked
from tests.support.grading import graded_files

IMPORTS = "import numpy as np\nimport pytest\n"


def homework(folder, files, submit='"lab.py"', seconds=10, more=""):
    """Each test file in `files` gets a check of 12 points."""
    names = dict.fromkeys(p.partition("test_")[2][:-3] for p in files if "/test_" in p)
    tables = "".join(f"[tests.{name}]\npoints = 12\nseconds = {seconds}\n" for name in names)
    texts = {
        path: (IMPORTS if path.startswith("tests/") and path.endswith(".py") else "") + dedent(text)
        for path, text in files.items()
    }
    settings = {"assignment.toml": f"submit = {submit}\n{more}\n{tables}", "secret": "a secret"}
    unpacked(texts | settings, folder)
    return load_assignment(folder)


def graded(folder, tests, code, sandbox="native", **options):
    """Grade lab.py with one public test file."""
    assignment = homework(folder, {"tests/test_it.py": tests}, **options)
    return graded_files(
        {"lab.py": IMPORTS.split("\n")[0] + "\n" + dedent(code)}, assignment, sandbox
    )


def messages(report):
    return [report.error, *(finding.message for finding in report.findings)]
