"""Agents made after public bug reports: what each is told, at which line, and at what cost."""

import re
from dataclasses import replace

import numpy as np
import pytest

from grader.errors import UserError
from grader.report.models import for_student
from grader.settings.model import Settings
from grader.settings.reading import read_settings
from tests.support.files import ROOT
from tests.support.grading import alice_with, graded, probed, scores, shown_line
from tests.support.sandboxes import needs_native

pytestmark = needs_native


def case(name):
    return (ROOT / "tests" / "cases" / f"{name}.py").read_text()


@pytest.mark.parametrize(
    ("name", "code", "words", "line", "update", "exploration"),
    [
        (
            "argmax_for_max",
            "wrong-update",
            "the position of the highest",
            "future = np.argmax",
            18,
            20,
        ),
        (
            "first_visit_reward",
            "wrong-update",
            "right, except where an entry",
            "] = reward",
            25,
            20,
        ),
        ("shuffled_row", "act-changes-table", "`act` changes the table", "shuffle", 30, 10),
        ("all_equals_zero", "not-greedy", "some value is 0", "values.all()", 30, 15),
        ("aliased_rows", "wrong-entry", "shared one row", "] * n_states", 15, 20),
        ("frame_table", "crash", "No module named 'pandas'", "import pandas", 0, 0),
    ],
)
def test_the_finding_is_about_the_real_fault(
    name, code, words, line, update, exploration, assignment
):
    report = graded(case(name), assignment)
    finding, found = report.findings[0], scores(report)
    assert (finding.code, report.needs_review) == (code, False)
    assert words in finding.message and line in shown_line(report, finding)
    assert (found["update"], found["exploration"]) == (update, exploration)
    assert name != "frame_table" or "numpy" in finding.hint


@pytest.mark.parametrize(("name", "note"), [("left_breakpoint", "breakpoint"), ("bare_dict", "")])
def test_correct_work_in_an_unusual_form_loses_nothing(name, note, assignment):
    report = graded(case(name), assignment)
    assert (report.score, report.engine) == (100, "compiled")
    assert note in "".join(report.notes)


def test_a_formula_without_the_reward_is_not_taken_for_storing_nothing(assignment):
    report = graded(alice_with("reward + ", ""), assignment)
    assert report.findings[0].formula == "old + alpha * (gamma * future - old)"
    assert scores(report) == {"update": 18, "exploration": 20, "task1": 0, "task2": 0}


def test_the_call_in_a_crash_reproduces_it(assignment):
    report, names = graded(case("weights_vector"), assignment), {}
    exec(case("weights_vector"), names)
    agent = names["Agent"](100, 4, 0.9, np.random.default_rng(0))
    with pytest.raises(ValueError, match="probabilities"):
        eval(re.search(r"The call was (.*)\.", report.findings[0].message)[1], {"agent": agent})
    assert (report.engine, report.needs_review) == ("compiled", False)


def test_the_instructor_sets_hints_and_costs_and_may_hide_hints(assignment):
    own = {"no-discount": {"cost": 3, "hint": "See lecture 4."}}
    settings = Settings.model_validate({"mistakes": own, "hints": False})
    source = alice_with("self.gamma * future", "future", "random() < epsilon", "random() < 0.3")
    report = graded(source, replace(assignment, settings=settings))
    assert (scores(report)["update"], scores(report)["exploration"]) == (27, 15)
    assert report.findings[0].hint == "See lecture 4."
    assert {finding.hint for finding in for_student(report).findings} == {""}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[mistakes.no_discount]\ncost = 1", "nearest is no-discount"),
        ("[mistakes.crash]\ncost = 1", "give no cost"),
        ("[mistakes.no-discount]\ncosts = 1", "Did you mean cost"),
    ],
)
def test_a_mistake_in_those_settings_is_explained(text, words, tmp_path):
    (tmp_path / "assignment.toml").write_text(text)
    with pytest.raises(UserError, match=words):
        read_settings(tmp_path)


STORE = "self.q[state, action] += alpha"


@pytest.mark.parametrize(
    ("swaps", "words", "line"),
    [
        (
            (STORE, f"if reward % 2 < 1:\n            {STORE}"),
            "leaves the table unchanged",
            "if reward % 2",
        ),
        (
            ("        target =", "        action = (action + state % 3) % 4\n        target ="),
            "its action is not the one that was taken",
            "action = (action",
        ),
        (
            ("self.gamma = gamma", "self.gamma = gamma * gamma"),
            "gamma * gamma * future",
            "self.gamma =",
        ),
        (("self.rng.random() < epsilon", "not self.rng.random"), "never explores", "if len("),
        (("np.argmax(values)", "np.argmin(values)"), "not pick the best", "best = actions["),
    ],
    ids=["skipped", "replaced index", "set in the constructor", "dead branch", "argmin"],
)
def test_the_line_is_where_the_wrong_value_or_choice_was_made(swaps, words, line, assignment):
    source = alice_with(*swaps)
    results = probed(source, assignment)
    (finding,) = [*results.update.findings, *results.exploration.findings]
    assert words in finding.message
    assert source.split("\n")[finding.line - 1].strip().startswith(line)
