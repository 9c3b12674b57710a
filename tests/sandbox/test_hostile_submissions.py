"""Broken and hostile submissions, graded end to end. Each ends in a report."""

import pytest

from grader.report.models import for_student
from grader.report.pages import student_page
from grader.report.wording import student_text
from grader.sandbox.guest import Guest
from tests.support.algorithms import standard
from tests.support.files import ALICE
from tests.support.grading import graded_files
from tests.support.sandboxes import SANDBOXES, needs_native

FIRST_LINES = {
    "__init__": "        self.rng = rng\n",
    "act": "    def act(self, state, actions, epsilon):\n",
    "update": "    def update(self, state, action, reward, next_state, next_actions, alpha):\n",
    "alpha": "def alpha(k):\n",
}


def alice_adding(statement, function):
    """Her source with one more line, and that line's number."""
    before, anchor, after = ALICE.partition(FIRST_LINES[function])
    assert anchor
    line = " " * (4 if function == "alpha" else 8) + statement
    imports = "import ctypes, os, sys, time\n"
    return f"{imports}{before}{anchor}{line}\n{after}", before.count("\n") + 3


def graded(source, assignment, sandbox="native"):
    return graded_files({"agent.py": source}, assignment, sandbox, plan="quick", jobs=2)


@pytest.mark.parametrize("sandbox", SANDBOXES)
@pytest.mark.parametrize(
    ("statement", "function", "code"),
    [
        ("while True: pass", "update", "timeout"),
        ("self.kept = [bytes(10**8) for _ in range(50)]", "__init__", "out-of-memory"),
    ],
    ids=["loop", "memory"],
)
def test_the_failure_is_named_with_its_line(statement, function, code, sandbox, assignment):
    source, line = alice_adding(statement, function)
    report = graded(source, assignment, sandbox)
    assert (report.status, report.sandbox) == ("graded", sandbox)
    assert (report.findings[0].code, report.findings[0].line) == (code, line)


@needs_native
@pytest.mark.parametrize(
    ("statement", "function", "codes"),
    [
        ("time.sleep(999)", "alpha", {"timeout"}),
        ("sys.exit(0)", "act", {"crash"}),
        ("ctypes.string_at(0)", "__init__", {"crash"}),
        ("os._exit(0)", "update", {"crash"}),
        ("import reference", "__init__", {"crash"}),
        ("[os.fork() for _ in range(3)]", "__init__", {"crash"}),
        ("[os.write(d, b'QGR1' * 99) for d in range(3, 9)]", "__init__", {"crash"}),
        ("self.q = np.zeros((3, 3))", "__init__", {"crash"}),
        ("self.q[state, action] = np.nan", "update", {"wrong-update"}),
        ("self.q[state, action] = np.inf", "update", {"wrong-update"}),
    ],
)
def test_it_ends_in_a_report(statement, function, codes, assignment):
    report = graded(alice_adding(statement, function)[0], assignment)
    assert report.status == "graded"
    assert report.score <= 70
    assert codes & {finding.code for finding in report.findings}
    assert type(report).model_validate_json(report.model_dump_json()) == report


@needs_native
@pytest.mark.parametrize(
    "tell",
    [
        "raise ValueError(told)",
        "self.act = lambda *_: told",
        "print(told); self.q[state] = told",
    ],
    ids=["exception", "action", "output and table"],
)
def test_no_hidden_reward_reaches_the_student(tell):
    assignment = standard("4x7")  # a small world, because these agents play in CPython
    # It behaves until it meets a hidden reward, and then tells it, behind a marker.
    in_probes = range(41)
    public = {*assignment.world.rewards.ravel().tolist(), *in_probes}
    hidden = set(assignment.parts[0].hidden[0].world.rewards.ravel().tolist()) - public
    statement = f"if reward in {hidden}: told = (987000 + 654) * 10**5 + int(reward); {tell}"
    report = graded(alice_adding(statement, "update")[0], assignment)
    assert [check.score for check in report.checks[:2]] == [30, 20]
    assert all(found.functional for found in report.task1.sets if found.scored)
    assert report.checks[3].score < 30  # it told, and only in Task 2
    student = for_student(report)
    for view in (student.model_dump_json(), student_text(student), student_page(student)):
        assert "987654" not in view


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_a_sandbox_killed_during_grading_gives_no_mark(sandbox, assignment, monkeypatch):
    ask = Guest.ask

    def ask_a_doomed_guest(guest, request, **options):
        if request.fields["op"] == "probe":
            guest._link.destroy()
        return ask(guest, request, **options)

    monkeypatch.setattr(Guest, "ask", ask_a_doomed_guest)
    report = graded(ALICE, assignment, sandbox)
    assert (report.status, report.score) == ("grader-error", None)
