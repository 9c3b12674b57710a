"""A student's code cannot read a hidden test, decide a verdict, or make the host do anything."""

import pytest

from grader.grading.suites import connection
from grader.report.models import for_student
from grader.report.pages import report_page
from grader.report.wording import student_text
from tests.suites.homework import graded, homework
from tests.support.grading import codes, graded_files
from tests.support.sandboxes import SANDBOXES, needs_native

pytestmark = needs_native
EQUALS_FOUR = "def test_f(student): assert student.f() == pytest.approx(4)"


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_what_code_says_after_a_hidden_test_reaches_the_instructor_alone(tmp_path, sandbox):
    files = {
        "tests/hidden/test_a.py": "def test_f(student):\n  '''It works.'''\n  student.f('sesame')",
        "tests/test_b.py": "def test_f(student): student.f('public')",
    }
    code = f"""
import builtins, glob
def f(word):
    builtins.seen = getattr(builtins, "seen", []) + [word]
    for path in glob.glob("{tmp_path}/tests/hidden/*") + glob.glob("/tmp/*/qgrade_tests/hidden/*"):
        builtins.seen.append(open(path).read())
    raise ValueError(builtins.seen)
"""
    report = graded_files({"lab.py": code}, homework(tmp_path, files), sandbox)
    shown = for_student(report).model_dump_json()
    assert "sesame" not in shown
    assert "A hidden test failed: It works." in shown
    assert "['public', 'sesame']" in report.hidden_findings[0].message
    assert "sesame" in report_page(report)


@pytest.mark.parametrize(
    "code",
    [
        "class Yes:\n    def __eq__(self, other): return True\ndef f(): return Yes()",
        "class Yes(float):\n    def __eq__(self, other): return True\ndef f(): return Yes(1)",
        "class Yes:\n    def __array__(self, *_, **__): return np.array(4)\ndef f(): return Yes()",
        "class Skipped(BaseException): __module__ = 'builtins'\ndef f(): raise Skipped",
        "def f(): raise KeyboardInterrupt",
        "def f(): raise SystemExit(0)",
        "def f(): raise NameError('it is the fault of the test')",
        "def f():\n    loop = []\n    loop.append(loop)\n    return loop",
        "def f(): return np.zeros(2_000_000)",
    ],
)
def test_no_result_or_exception_decides_the_verdict(tmp_path, code):
    report = graded(tmp_path, EQUALS_FOUR, code)
    assert (report.status, report.score, len(report.findings)) == ("graded", 0, 1)


def test_stop_iteration_does_not_end_the_tests_own_loop(tmp_path):
    tests = "def test_f(student): assert all(y == 4 for y in map(student.f, [1, 2]))"
    assert graded(tmp_path, tests, "def f(x): raise StopIteration").score == 0


def test_a_test_cannot_swallow_the_end_of_the_sandbox(tmp_path):
    tests = "def test_f(student):\n    with pytest.raises(BaseException): student.f()"
    report = graded(tmp_path, tests, "import os\ndef f(): os._exit(0)")
    assert (report.score, codes(report)) == (0, ["crash"])


@pytest.mark.parametrize(
    "forged",
    [
        '{"pickle": "cos"}',
        '{"array": ["|O", [1], "AAAAAAAAAAA="]}',
        '{"array": ["<f8", [10**12, 0], ""]}',
        '{"set": [n * (2**61 - 1) for n in range(1000)]}',
        '{"handle": {"number": 0, "contents": 5}}',
    ],
)
def test_a_malformed_reply_is_the_students_crash(tmp_path, forged):
    code = f"""
        import sys
        def f():
            values = sys.modules["qgrade_guest.wire.values"]
            honest = values.encode
            values.encode = lambda value, other: {forged} if value is None else honest(value, other)
    """
    tests = f"{EQUALS_FOUR}\ndef test_the_next_one(student): assert student.f"
    report = graded(tmp_path, tests, code)
    assert (report.score, codes(report)) == (6, ["crash"])
    assert "malformed" in report.findings[0].message


def test_an_endless_iterator_is_cut_off(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "MOST_CALLS", 50)
    tests = "def test_f(student): assert sum(student.f()) == 4"
    report = graded(tmp_path, tests, "import itertools\ndef f(): return itertools.repeat(0)")
    assert codes(report) == ["timeout"]


def test_a_failures_text_stays_text(tmp_path):
    code = r"def f(): raise ValueError('<script>x()</script>\x1b[2J\nHint: forged')"
    report = graded(tmp_path, EQUALS_FOUR, code)
    assert "<script>x()" not in report_page(report)
    text = student_text(for_student(report))
    assert "\x1b" not in text
    assert not any(line.strip().startswith("Hint: forged") for line in text.split("\n"))
