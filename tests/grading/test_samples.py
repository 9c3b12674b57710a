"""Each sample agent gets its labelled verdict."""

import pytest

from tests.support.files import ROOT
from tests.support.grading import (
    AGENTS,
    codes,
    graded,
    labelled,
    one_in_three,
    released_marks,
    scores,
)
from tests.support.sandboxes import needs_native

pytestmark = needs_native

SAMPLES = labelled(AGENTS)
UPDATE_CODES = {
    "no-discount", "fixed-gamma", "fixed-alpha", "missing-old-value", "max-of-current-state",
    "mean-instead-of-max", "max-floored-at-zero", "integer-table", "update-not-stored",
    "wrong-update", "crash",
}  # fmt: skip


@pytest.mark.parametrize(
    "file", one_in_three(f for f, code in SAMPLES if code == "-"), ids=lambda f: f.stem
)
def test_a_correct_agent_gets_full_marks(file, assignment):
    report = graded(file.read_text(), assignment)
    assert scores(report) == {"update": 30, "exploration": 20, "task1": 20, "task2": 30}
    assert (report.findings, report.needs_review) == ([], False)


@pytest.mark.parametrize(
    ("file", "code"),
    one_in_three([s for s in SAMPLES if s[1] != "-"]),
    ids=lambda v: getattr(v, "stem", v),
)
def test_a_faulty_agent_loses_only_what_its_bug_costs(file, code, assignment):
    report = graded(file.read_text(), assignment)
    assert scores(report) == released_marks(file)
    leading, *others = report.findings
    assert (leading.code, leading.file) == (code, "agent.py")
    assert all(finding.caused_by == code for finding in others)
    hit, spared = ("update", "exploration") if code in UPDATE_CODES else ("exploration", "update")
    for check in report.checks:
        lost = check.score < check.max_score
        assert (
            lost == (check.id == hit)
            if check.id in (hit, spared)
            else lost == (check.caused_by == code)
        )
    assert not report.needs_review


@pytest.mark.parametrize(
    ("name", "code", "score"),
    [("dead_loop", "dead-loop", 70), ("wrong_update", "no-discount", 38), ("crash", "crash", 45)],
)
def test_the_example_submissions_show_what_they_are_named_for(name, code, score, assignment):
    report = graded((ROOT / "submissions" / name / "agent.py").read_text(), assignment)
    assert (codes(report)[0], report.score) == (code, score)
