"""Forms whose source is alice's have her digest (test_read.py). These are the others."""

import pytest

from tests.intake.uploads import OTHER_SOURCE
from tests.support.files import ALICE
from tests.support.grading import graded_files
from tests.support.sandboxes import needs_native

pytestmark = needs_native


@pytest.mark.parametrize("form", OTHER_SOURCE)
def test_messy_forms_get_alices_full_mark(form, assignment):
    report = graded_files(OTHER_SOURCE[form], assignment, plan="quick")
    assert (report.score, report.findings) == (report.max_score, [])
    assert any("does not need" in note for note in report.notes)


def test_a_needed_line_that_fails_is_reported_there(assignment):
    source = ALICE.replace("np.zeros((n_states, n_actions))", "START.copy()")
    report = graded_files(
        {"agent.py": source + "START = np.load('start.npy')\n"}, assignment, plan="quick"
    )
    finding = report.findings[0]
    assert (finding.code, finding.line) == ("crash", ALICE.count("\n") + 1)
    assert "start.npy" in finding.message
