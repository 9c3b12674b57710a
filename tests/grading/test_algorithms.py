"""Each algorithm, in random and deterministic worlds, from right and wrong agents."""

import itertools
import json
import shutil
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.variants import ASPECTS, agent_source
from grader import algorithms
from tests.support.algorithms import FUTURES, LEARN, agent_class, agent_for, standard
from tests.support.files import ROOT
from tests.support.grading import codes, graded, graded_files, one_in_three, probed, scores
from tests.support.sandboxes import needs_native

pytestmark = needs_native

LAKE, NAMES = "FrozenLake-v1", algorithms.names()
VALUES = "values = self.q[next_state, next_actions or [0]]\n"


@pytest.mark.parametrize("algorithm", NAMES)
@pytest.mark.parametrize("world", [LAKE, "cliff"])
def test_a_correct_agent_compiles_and_gets_full_marks(world, algorithm):
    own = standard(world, algorithm)
    report = graded(agent_for(own), own)
    assert (report.score, report.findings, report.engine) == (100, [], "compiled")
    assert not any("Cheese" in note for note in report.notes)


@pytest.mark.thorough
def test_the_robots_grid_takes_another_algorithm():
    own = standard("5x5", "sarsa")
    assert graded(agent_for(own), own).score == 100


def test_taxi_is_graded_on_its_return_from_every_start():
    own = standard("Taxi-v4")
    report = graded(agent_for(own), own, plan=None)
    (played,) = report.task1.sets
    assert (report.score, report.plan, played.functional) == (100, "full", 10)
    assert (played.path, played.goal_chance, report.task1.world.start) == (None, 1, None)
    assert played.bar < played.total_reward <= played.optimal_total_reward + 1e-9
    assert played.reward_per_trial.values[0] < -200 < 0 < played.reward_per_trial.values[-1]


def test_both_engines_play_the_same_random_runs():
    own = standard(LAKE, "sarsa")
    compiled, interpreted = (graded(agent_for(own), own, engine=e) for e in (None, "interpreted"))
    assert (compiled.engine, interpreted.engine) == ("compiled", "interpreted")
    assert compiled.task2 == interpreted.task2
    assert compiled.task1.sets[0].values == interpreted.task1.sets[0].values


@pytest.mark.parametrize(
    ("algorithm", "future"),
    one_in_three((name, future) for name, ways in FUTURES.items() for future in ways),
)
def test_each_way_of_writing_the_target_passes(algorithm, future):
    own = standard(LAKE, algorithm)
    assert probed(agent_for(own, agent_class(algorithm, future)), own).passed


@settings(max_examples=20)
@given(
    st.fixed_dictionaries({name: st.sampled_from(list(ways)) for name, ways in ASPECTS.items()}),
    st.sampled_from(NAMES),
    st.sampled_from([LAKE, "cheese"]),
)
def test_any_combination_of_accepted_variants_passes(choices, algorithm, world):
    assert probed(agent_source(choices, algorithm=algorithm), standard(world, algorithm)).passed


@pytest.mark.parametrize(("wanted", "found"), one_in_three(itertools.permutations(NAMES, 2)))
def test_another_algorithms_file_is_named_and_costs_half_of_update(wanted, found):
    own = standard("cliff", wanted)
    report = graded(agent_for(own, agent_class(found)), own)
    assert (codes(report, "update", "exploration"), report.needs_review) == (
        ["wrong-algorithm"],
        False,
    )
    assert (scores(report)["update"], scores(report)["exploration"]) == (15, 20)
    titles = algorithms.named(found).title, algorithms.named(wanted).title
    assert "is {}'s, but {} was asked for".format(*titles) in report.findings[0].message


def test_another_algorithms_file_is_named_whatever_its_parameters_are_called():
    own = standard("cliff", "q-learning")
    source = agent_for(own, agent_class("sarsa").replace("next_action", "a2"))
    assert [finding.code for finding in probed(source, own).update.findings] == ["wrong-algorithm"]


@pytest.mark.parametrize(
    ("algorithm", "future", "code", "words"),
    one_in_three(
        [
            ("sarsa", "future = self.q[next_state].max()", "wrong-algorithm", "is Q-learning's"),
            (
                "sarsa",
                "v = self.q[next_state]\nfuture = v.max() + self.epsilon * (v.mean() - v.max())",
                "wrong-algorithm",
                "is Expected SARSA's",
            ),
            (
                "expected-sarsa",
                VALUES + "future = values.max()",
                "wrong-algorithm",
                "is Q-learning's",
            ),
            (
                "q-learning",
                VALUES + "future = values.max() + self.epsilon * (values.mean() - values.max())",
                "wrong-algorithm",
                "is Expected SARSA's",
            ),
            ("sarsa", "future = self.q[next_state, action]", "wrong-next-action", "just taken"),
            (
                "sarsa",
                "future = self.q[next_state, next_action] if next_action else 0",
                "wrong-next-action",
                "next_action is 0",
            ),
            (
                "sarsa",
                "future = 0 if next_action is None else self.q[state, next_action]",
                "max-of-current-state",
                "state that was left",
            ),
            (
                "sarsa",
                "future = 0 if next_action is None else "
                "self.q[next_state, next_action] / self.gamma",
                "no-discount",
                "not discounted",
            ),
            (
                "sarsa",
                "future = 0\nif next_action is not None:\n"
                "    future = self.q[next_state, self.act(next_state, [0, 1, 2, 3], self.epsilon)]",
                "wrong-next-action",
                "another one is played",
            ),
            ("expected-sarsa", VALUES + "future = values.mean()", "wrong-expectation", "alike"),
            (
                "expected-sarsa",
                VALUES + "future = epsilon * values.max() + (1 - epsilon) * values.mean()",
                "wrong-expectation",
                "the weight epsilon",
            ),
            (
                "expected-sarsa",
                VALUES + "future = (1 - 1.25 * epsilon) * values.max() + epsilon * values.mean()",
                "wrong-expectation",
                "leaves out the chance",
            ),
            (
                "expected-sarsa",
                VALUES
                + "future = values @ (epsilon / 4 + (1 - epsilon) * (values == values.max()))",
                "wrong-expectation",
                "tie for the best",
            ),
            (
                "expected-sarsa",
                VALUES + "future = 0.8 * values.max() + 0.2 * values.mean()",
                "fixed-epsilon",
                "an epsilon of 0.2,",
            ),
        ]
    ),
    ids=lambda value: value[-24:],
)
def test_a_wrong_target_is_named(algorithm, future, code, words):
    own = standard(LAKE, algorithm)
    results = probed(agent_for(own, agent_class(algorithm, future)), own)
    (finding,) = results.update.findings
    assert (finding.code, words in finding.message) == (code, True)
    assert results.exploration.share == 1 > results.update.share


@pytest.mark.thorough
def test_an_expectation_that_counts_walls_is_named():
    own, row = standard("cheese", "expected-sarsa"), "values = self.q[next_state]\n"
    future = row + "future = (1 - epsilon) * values.max() + epsilon * values.mean()"
    (finding,) = probed(agent_for(own, agent_class("expected-sarsa", future)), own).update.findings
    assert "illegal actions" in finding.message


SOLVED_LAKE = "SOLVED = np.eye(4)[[0, 3, 3, 3, 0, 0, 0, 0, 3, 1, 0, 0, 0, 2, 1, 0]]\n"


@pytest.mark.parametrize(
    "swap",
    [
        pytest.param(("np.zeros((n_states, n_actions))", "1e-6 * SOLVED"), id="head start"),
        pytest.param((LEARN, "self.q = SOLVED.copy()"), id="solved at the first step"),
        pytest.param((LEARN, "self.q[state] = SOLVED[state]"), id="solved, a row at a time"),
    ],
)
def test_a_table_that_was_not_learned_earns_no_task_points_in_a_random_world(swap):
    own = standard(LAKE, "q-learning")
    report = graded(agent_for(own).replace(*swap) + SOLVED_LAKE, own)
    assert (scores(report)["task1"], scores(report)["task2"]) == (0, 0)


@pytest.mark.parametrize("world", one_in_three([LAKE, "CliffWalkingSlippery-v1", "Taxi-v4"]))
def test_an_agent_that_only_loops_earns_no_task_points(world):
    own = standard(world)
    source = agent_for(own).replace("self.epsilon = epsilon", "return 3")
    report = graded(source, own)
    assert (scores(report)["task1"], scores(report)["task2"]) == (0, 0)


def test_poor_settings_in_a_random_world_are_explained():
    own = standard(LAKE, "q-learning")
    report = graded(agent_for(own).replace("GAMMA = 0.99", "GAMMA = 0"), own)
    assert (codes(report), scores(report)["task2"]) == (["not-optimal"], 0)
    assert "the choice of GAMMA" in report.findings[0].message


def graded_in_parts(*classes):
    own = standard("cliff", "sarsa", "q-learning", "expected-sarsa")
    return graded_files({"lab.py": agent_for(own, *classes)}, own, plan="quick")


def test_each_part_is_marked_by_itself():
    report = graded_in_parts(
        agent_class("sarsa", name="SarsaAgent"),
        agent_class("sarsa", name="QLearningAgent"),
    )
    assert [(check.part, check.id, check.score) for check in report.checks] == [
        ("sarsa", "update", 10),
        ("sarsa", "exploration", 6.67),
        ("sarsa", "task1", 6.67),
        ("sarsa", "task2", 30),
        ("q-learning", "update", 5),
        ("q-learning", "exploration", 6.66),
        ("q-learning", "task1", 6.66),
        ("expected-sarsa", "update", 0),
        ("expected-sarsa", "exploration", 0),
        ("expected-sarsa", "task1", 0),
    ]
    found = [(finding.part, finding.code) for finding in report.findings]
    assert found == [("q-learning", "wrong-algorithm"), ("expected-sarsa", "missing-agent")]
    assert [played.part for played in report.task1.sets] == [
        "sarsa",
        "q-learning",
        "expected-sarsa",
    ]


def test_three_right_parts_add_up_to_full_marks():
    report = graded_in_parts(*(agent_class(n, name=algorithms.class_name(n)) for n in NAMES))
    assert (report.score, report.findings) == (100, [])


@pytest.mark.thorough
def test_the_manuals_fourth_algorithm_takes_one_file(tmp_path):
    for package in ("grader", "reference"):
        shutil.copytree(ROOT / package, tmp_path / package)
    manual = (ROOT / "docs" / "contributing.md").read_text()
    example = manual.partition("```python\n")[2].partition("```")[0]
    (tmp_path / "grader" / "algorithms" / "half_sarsa.py").write_text(example)
    best = "self.q[next_state, next_actions].max()"
    future = f"future = (self.q[next_state, next_action] + {best}) / 2 if next_actions else 0.0"
    agent = agent_class("sarsa", future).replace("next_action, a", "next_actions, next_action, a")
    (tmp_path / "half.py").write_text(agent_for(standard("cliff", "sarsa"), agent))

    def qgrade(*arguments):
        command = [sys.executable, "-m", "grader", *arguments]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout

    qgrade("init", "lab", "--world", "cliff", "--algorithm", "half-sarsa")
    options = ("--assignment", "lab", "--json", "--quick", "--sandbox", "native")
    report = json.loads(qgrade("run", "half.py", *options))
    assert (report["score"], report["engine"]) == (100, "compiled")
