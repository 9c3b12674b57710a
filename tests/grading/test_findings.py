"""Mistakes outside the probes, and the words that they get."""

import pytest

from grader.report.pages import report_page
from tests.support.grading import alice_with, codes, graded, scores
from tests.support.sandboxes import needs_native

pytestmark = needs_native

SCHEDULE = "np.exp(-0.015 * k)"


@pytest.mark.parametrize(
    ("swaps", "words", "kept"),
    [
        (("next_actions, alpha):", "alpha):"), "signature of update", "exploration"),
        (("def act(", "def choose("), "no method act", "update"),
        (
            ("action, reward, next_state,", "action, next_state, reward,"),
            "signature",
            "exploration",
        ),
        (("return best", "return best + 1"), "off by one", "update"),
        (("(n_states, n_actions))", "(n_states + 1, n_actions + 1))"), "off by one", None),
        (
            ("def __init__(self, n_states, n_actions, gamma, rng)", "def __init__(self)"),
            "signature",
            None,
        ),
        (("self.q", "self.table"), "no attribute q", None),
    ],
)
def test_a_broken_interface_gets_one_message_of_its_own(swaps, words, kept, assignment):
    source = alice_with(*swaps).replace(SCHEDULE, "None")  # spares the test Task 2
    report = graded(source, assignment)
    assert words in report.findings[0].message
    assert [f for f in report.findings[1:] if f.check != "task2" and not f.caused_by] == []
    for check in report.checks[:2]:
        assert (check.score == check.max_score) == (check.id == kept)


def test_a_crash_points_at_its_line_and_keeps_the_other_points(assignment):
    source = alice_with(" if next_actions else 0.0", "")
    report = graded(source, assignment)
    (finding,) = report.findings
    assert "np.max" in source.splitlines()[finding.line - 1]
    assert "terminal" in finding.hint
    assert scores(report) == {"update": 25, "exploration": 20, "task1": 0, "task2": 0}


def test_a_hang_in_act_keeps_the_update_points(assignment):
    report = graded(
        alice_with("        values = ", "        while True: pass\n        values = "),
        assignment,
        jobs=2,
    )
    assert (codes(report), scores(report)["update"], report.score) == (["timeout"], 30, 30)


@pytest.mark.parametrize(
    ("swaps", "words"),
    [
        (("GAMMA = 0.9", "gamma = 0.9"), "in capitals"),
        (("GAMMA = 0.9", "GAMMA = 9"), "not from 0 to 1"),
        ((SCHEDULE, "1 / (k - 1)"), "ZeroDivisionError"),
        ((SCHEDULE, "0.001"), "before its first step"),
        ((SCHEDULE, "np.nan"), "not a number"),
    ],
)
def test_bad_settings_cost_task_2_alone(swaps, words, assignment):
    report = graded(alice_with(*swaps), assignment)
    assert (codes(report), report.score) == (["bad-schedule"], 70)
    assert words in report.findings[0].message


@pytest.mark.parametrize(
    ("swaps", "code", "words", "task2"),
    [
        (("GAMMA = 0.9", "GAMMA = 0.5"), "dead-loop", "the exact optimum does the same", 0),
        (("GAMMA = 0.9", "GAMMA = 0"), "dead-loop", "the exact optimum does the same", 0),
        (("GAMMA = 0.9", "GAMMA = 0", SCHEDULE, "1 / k"), "dead-loop", "does the same", 0),
        ((SCHEDULE, "1 / k"), "dead-loop", "too little learning", 0),
        ((SCHEDULE, "100 / (100 + k)"), "slow-learning", "slowly", 27),
    ],
)
def test_poor_settings_are_explained(swaps, code, words, task2, assignment):
    report = graded(alice_with(*swaps), assignment)
    assert (codes(report), scores(report)["task2"]) == ([code], task2)
    assert words in report.findings[0].message
    assert ("limit of 200,000 steps" in report.checks[-1].arithmetic[1]) == (task2 == 27)
    assert "200,000 and 1,000,000 steps" in report_page(report)
    assert not any("Cheese" in note for note in report.notes)


def test_a_dead_loop_in_task_1_says_where_it_is_and_what_caused_it(assignment):
    report = graded(alice_with("self.gamma * future", "future"), assignment)
    loop = next(found.loop for found in report.task1.sets if found.scored)
    finding = next(finding for finding in report.findings if finding.check == "task1")
    assert " -> ".join(map(str, loop)) in finding.message
    assert "learned too little" not in finding.message
    assert finding.caused_by == "no-discount"
