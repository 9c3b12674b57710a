"""Recovering the formula of updates that are made by mutating a right one."""

import ast
import random
import re

import numpy as np
import pytest

from grader.algorithms import Fit, named
from grader.checks import rules
from grader.checks.formulas import VARIABLES
from grader.checks.history import History
from grader.checks.probes import Probes
from grader.checks.update import UpdateCheck
from grader.guest.play.changes import Changes
from grader.guest.play.probe import Recorder
from grader.guest.play.student import Student
from reference import worlds

FORMS = [
    "old + alpha * (reward + gamma * future - old)",
    "(1 - alpha) * old + alpha * (reward + gamma * future)",
    "old - alpha * (old - reward - gamma * future)",
]
REDUCTIONS = {
    rules.MIN: (np.min, "smallest|lowest"),
    rules.MEAN: (np.mean, "average|alike"),
    rules.SUM: (np.sum, "the sum"),
    rules.ARGMAX: (np.argmax, "position of the highest"),
}
RIGHT_FUTURES = {
    "q-learning": lambda row, told: np.max(row[told["next_actions"]]),
    "sarsa": lambda row, told: row[told["next_action"]],
    "expected-sarsa": lambda row, told: (
        (1 - told["epsilon"]) * np.max(row[told["next_actions"]])
        + told["epsilon"] * np.mean(row[told["next_actions"]])
    ),
}


def mutated(form, rng):
    """With two names swapped, a sign flipped, a bracket moved, or a factor dropped or repeated."""
    tree = ast.parse(form, mode="eval")
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    operations = [node for node in ast.walk(tree) if isinstance(node, ast.BinOp)]
    sums = [node for node in operations if not isinstance(node.op, ast.Mult)]
    product = rng.choice([node for node in operations if node not in sums])
    match rng.choice(["swap", "sign", "bracket", "drop", "repeat"]):
        case "swap":
            one, other = rng.sample(names, 2)
            one.id, other.id = other.id, one.id
        case "sign":
            node = rng.choice(sums)
            node.op = ast.Sub() if isinstance(node.op, ast.Add) else ast.Add()
        case "bracket":  # a * (b + c) becomes a * b + c, or the other way round
            node = rng.choice([n for n in operations if isinstance(n.right, ast.BinOp)])
            inner = node.right
            node.left, node.op, node.right = (
                ast.BinOp(node.left, node.op, inner.left),
                inner.op,
                inner.right,
            )
        case "drop":
            product.left = ast.Constant(1)
        case "repeat":
            product.right = ast.BinOp(product.left, ast.Mult(), product.right)
    return ast.unparse(tree)


class Agent:
    def __init__(self, gamma, algorithm, formula, future, dtype):
        self.q, self.rng, self.log = np.zeros((9, 4), dtype), random.Random(0), []
        self.gamma, self.algorithm, self.future = gamma, algorithm, future
        self.formula = compile(formula, "formula", "eval")

    def act(self, state, actions, epsilon):
        return self.rng.choice(actions)

    def update(self, *arguments):
        told = dict(zip(self.algorithm.parameters, arguments, strict=True))
        entry, goes_on = (told["state"], told["action"]), told["next_state"] != 8
        goes_on &= told.get("next_actions", told.get("next_action")) not in ([], None)
        future = self.future(self.q[told["next_state"]], told) if goes_on else 0.0
        given = self.q[entry], told["reward"], future, told["alpha"], self.gamma
        values = dict(zip(VARIABLES, map(np.float64, given), strict=True))
        self.q[entry] = eval(self.formula, {}, values)
        self.log.append((values, self.q[entry]))


def verdict_on(name, formula, future, dtype=np.float64, fill=False):
    algorithm, histories, log = named(name), [], []
    for probe in Probes(worlds.grid(3, 3), algorithm, np.random.default_rng(0)).for_update():
        agent = Agent(probe.gamma, algorithm, formula, future, dtype)
        agent.q += fill * probe.world.move_rewards
        student = Student(agent, algorithm.parameters, (9, 4))
        recorder = Recorder(student, probe.conditions, Changes(student.held, (9, 4)), 0, [], None)
        histories.append(History(probe, recorder.play(probe.steps, lambda: None)))
        log += agent.log
    verdict = UpdateCheck(algorithm)(histories, len(histories))
    if verdict.rule and not verdict.rule.stores and not fill:  # as grading goes on
        return verdict_on(name, formula, future, dtype, fill=True)
    return verdict, log


def reproduces(formula, log):
    """Judged apart from the grader's own check, by evaluating the text that a student reads."""
    code = compile(formula, "formula", "eval")
    steps = [(values, new) for values, new in log if np.abs([*values.values()]).max() < 1e6]
    return all(
        eval(code, {}, values) == pytest.approx(new, rel=1e-4, abs=1e-2) for values, new in steps
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("name", "mutants"),
    [
        ("q-learning", 25),
        *(pytest.param(name, 100, marks=pytest.mark.thorough) for name in RIGHT_FUTURES),
    ],
)
def test_a_mutated_update_gets_its_own_formula(name, mutants):
    rng, wrong, recovered = random.Random(name), [], []
    for _ in range(mutants):
        formula, future, words = rng.choice(FORMS), RIGHT_FUTURES[name], None
        if name != "sarsa" and rng.random() < 1 / 6:
            reduce, words = REDUCTIONS[rng.choice(list(REDUCTIONS))]
            future = lambda row, told, reduce=reduce: reduce(row[told["next_actions"]])  # noqa: E731
        else:
            formula = mutated(formula, rng)
        verdict, log = verdict_on(name, formula, future)
        if verdict.is_right:
            assert reproduces(FORMS[0], log)
            continue
        wrong.append(formula)
        finding = verdict.findings[0]
        if finding.formula or words:
            assert reproduces(finding.formula or FORMS[0], log), (formula, finding.formula)
            assert re.search(words or "", finding.message) and verdict.rule
            assert_the_example_adds_up(finding.example)
            recovered.append(formula)
    assert len(recovered) >= 0.95 * len(wrong) > mutants / 2, set(wrong) - set(recovered)


def assert_the_example_adds_up(example):
    expected, own = (row for row in example.rows if row.label.startswith(("Expected", "Your")))
    assert expected.value != own.value and expected.working
    for row in (expected, own):
        assert not row.working or eval(row.working) == pytest.approx(row.value, rel=1e-3, abs=1e-3)


def test_the_formula_is_grouped_as_a_person_would_write_it():
    formula = "old + alpha * (reward + gamma * (future - old))"
    verdict, _ = verdict_on("q-learning", formula, RIGHT_FUTURES["q-learning"], np.float32)
    assert verdict.findings[0].formula == formula
    assert "`old`" in verdict.findings[0].hint


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_formula_that_overflows_is_recovered_from_its_earlier_steps():
    formula = "(old - alpha) * (old - reward - gamma * future)"
    verdict, log = verdict_on("expected-sarsa", formula, RIGHT_FUTURES["expected-sarsa"])
    assert reproduces(verdict.findings[0].formula, log)


def test_a_rule_that_is_no_sum_gets_no_formula():
    formula = "old + alpha * (reward + gamma * future - old) / (2 + abs(old))"
    verdict, _ = verdict_on("q-learning", formula, RIGHT_FUTURES["q-learning"])
    assert (verdict.findings[0].formula, verdict.fit) == (None, Fit.UNKNOWN)


@pytest.mark.parametrize(
    ("exception", "where"),
    [
        ("reward if old == 0", "first update"),
        ("old if future < 0", "values are negative"),
        ("old if reward < 0", "reward is negative"),
        ("old if reward + gamma * future < old", "would lower"),
    ],
)
def test_a_rule_that_is_wrong_in_one_situation_costs_only_that(exception, where):
    verdict, _ = verdict_on(
        "q-learning", f"{exception} else {FORMS[0]}", RIGHT_FUTURES["q-learning"]
    )
    (finding,) = verdict.findings
    assert where in finding.message and finding.formula == exception.split()[0]
    assert verdict.share == pytest.approx(5 / 6)
