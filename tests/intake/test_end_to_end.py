"""Forms whose source is alice's have her digest (test_read.py). These are the others."""

import sys

import pytest

from grader.grading.grade import grade
from grader.intake.read import submission_from_files
from grader.options import Options
from tests.intake.uploads import ALICE, OTHER_SOURCE, encoded

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the native sandbox needs Linux")


def graded(files, assignment):
    options = Options(plan="quick", sandbox="native")
    return grade(submission_from_files("student", encoded(files)), assignment, options)


@pytest.mark.parametrize("form", OTHER_SOURCE)
def test_messy_forms_get_alices_full_mark(form, assignment):
    report = graded(OTHER_SOURCE[form], assignment)
    assert (report.score, report.findings) == (report.max_score, [])
    assert any("does not need" in note for note in report.notes)


def test_a_needed_line_that_fails_is_reported_there(assignment):
    source = ALICE.replace("np.zeros((n_states, n_actions))", "START.copy()")
    report = graded({"agent.py": source + "START = np.load('start.npy')\n"}, assignment)
    finding = report.findings[0]
    assert (finding.code, finding.line) == ("crash", ALICE.count("\n") + 1)
    assert "start.npy" in finding.message
