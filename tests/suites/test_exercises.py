"""Each exercise stands alone: what is wrong with one costs only the checks that need it."""

import pytest

from tests.suites.homework import graded, homework
from tests.support.files import ALICE, notebook
from tests.support.grading import codes, graded_files, scores
from tests.support.sandboxes import needs_native

pytestmark = needs_native

FILES = {
    "tests/test_double.py": "def test_double(student): assert student.double(2) == 4",
    "tests/test_half.py": """
        def test_half(student): assert student.half(8) == 4
        def test_zero(student): assert student.half(0) == 0
    """,
    "tests/hidden/test_half.py": """
        def test_odd(student):
            '''An odd number has a half too.'''
            assert student.half(7654321) == 3827160.5
    """,
    "tests/test_extra.py": "def test_extra(load): assert load('extra').ANSWER == 6",
}
DOUBLE = "import numpy as np\nTWO = np.sqrt(4)\ndef double(x):\n    return TWO * x"
HALF = "def half(x):\n    return x / 2"
EXTRA = {"extra.py": "ANSWER = sum([1, 2, 3])"}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return homework(tmp_path_factory.mktemp("lab"), FILES, '["lab.ipynb", "extra.py"]', seconds=0.5)


def graded_cells(lab, *cells):
    return graded_files({"lab.ipynb": notebook(*cells)} | EXTRA, lab)


@pytest.mark.parametrize(
    "blank",
    [
        "def half(x):\n    pass",
        "def half(x):\n    '''Halve x.'''\n    # YOUR CODE HERE\n    raise NotImplementedError",
        "def half(x):\n    result = ...  # TODO\n    return result",
        "def half(x):\n    result = ___\n    return result",
        "def half(x):\n    result =  # TODO\n    return result",
        "def half(x):\n    # TODO",
    ],
)
def test_a_blank_is_not_attempted(lab, blank):
    report = graded_cells(lab, blank, "print(half(3) + 1)", DOUBLE)
    assert scores(report) == {"double": 12, "half": 0, "extra": 12}
    assert codes(report) == ["not-attempted"]
    assert (report.findings[0].cell, report.needs_review) == (1, False)


@pytest.mark.parametrize(
    ("half", "is_held"),
    [("def half(x, by):\n    return x / by", True), ("def half(x):\n    return half()", False)],
    ids=["the test's call", "the student's own call"],
)
def test_a_call_that_does_not_fit_is_held_if_the_code_never_ran(lab, half, is_held):
    report = graded_cells(lab, DOUBLE, half)
    assert (scores(report)["half"], report.needs_review) == (0, is_held)


def test_a_syntax_error_costs_only_its_own_exercise(lab):
    report = graded_cells(lab, DOUBLE, "def half(x):\n    return (x / 2")
    assert scores(report) == {"double": 12, "half": 0, "extra": 12}
    assert (codes(report), report.findings[0].cell) == (["syntax-error"], 2)


def test_a_missing_file_costs_only_its_own_exercise(lab):
    report = graded_files({"lab.ipynb": notebook(DOUBLE, HALF)}, lab)
    assert scores(report) == {"double": 12, "half": 12, "extra": 0}
    assert "lacks extra.py" in report.findings[0].message
    assert scores(graded_files(EXTRA, lab)) == {"double": 0, "half": 0, "extra": 12}


@pytest.mark.parametrize(
    ("line", "code"), [("while x == 8: pass", "timeout"), ("if x == 8: os._exit(0)", "crash")]
)
def test_a_hang_or_a_crash_fails_one_test(lab, line, code):
    report = graded_cells(lab, "import os", f"def half(x):\n    {line}\n    return x / 2", DOUBLE)
    assert scores(report) == {"double": 12, "half": 8, "extra": 12}
    assert codes(report) == [code]


def test_a_script_that_never_ends_is_not_run(lab):
    report = graded_cells(lab, HALF, DOUBLE, "while True:\n    print(half(double(1)))")
    assert report.score == 36


def test_versions_that_disagree_are_held(lab):
    report = graded_cells(lab, HALF, DOUBLE, "def half(x):\n    pass")
    assert "code cell 3 earns 0, and that of code cell 1 earns 12" in report.review_reasons[0]
    assert not graded_cells(lab, HALF, DOUBLE, HALF.replace("/ 2", "* 0.5")).needs_review


def test_a_misspelt_function_is_named(tmp_path):
    report = graded(tmp_path, "def test_a(student): student.half(1)", "def halve(x): return 1")
    assert "your file defines no half" in report.findings[0].message


def test_tests_are_graded_beside_the_built_in_checks(tmp_path):
    points = "[points]\nupdate = 5\nexploration = 3\ntask1 = 0\ntask2 = 0"
    files = {"tests/test_half.py": FILES["tests/test_half.py"]}
    assignment = homework(tmp_path, files, '"agent.py"', more=points)
    report = graded_files({"agent.py": f"{ALICE}\ndef half(x):\n    pass"}, assignment)
    assert (scores(report), report.max_score) == ({"update": 5, "exploration": 3, "half": 0}, 20)


def test_an_upload_with_no_code_gets_every_check(lab):
    report = graded_files({"report.pdf": "text"}, lab)
    assert (scores(report), report.max_score) == ({"double": 0, "half": 0, "extra": 0}, 36)
