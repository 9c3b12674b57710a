"""Each course's preset, on our sample agent wrapped in that course's interface."""

from functools import cache

import pytest

from grader.presets.starting import COURSES
from grader.report import wording
from tests.adapters.students import notebook, preset, upload
from tests.support.command import qgrade_in_process
from tests.support.grading import alice_with, codes, graded_files, scores, shown_line, told
from tests.support.sandboxes import needs_docker, needs_native

pytestmark = needs_native
NAMES = sorted(path.name for path in COURSES.glob("[!_.]*"))


@pytest.mark.parametrize("course", NAMES)
def test_correct_work_gets_full_marks(course):
    report = graded_files(upload(course), preset(course))
    assert (report.score, report.findings, report.needs_review) == (report.max_score, [], False)
    assert report.max_score == (24 if course == "cs188" else 100)
    assert preset(course).settings.covers


@pytest.mark.parametrize("course", ["cs50-nim", "hf-unit2", "udacity-td"])
def test_a_mistake_is_named_at_the_students_own_line(course):
    faulty = alice_with(
        "future = np.max(self.q[next_state, next_actions])",
        "future = max(0, np.max(self.q[next_state, next_actions]))",
    )
    report = graded_files(upload(course, faulty), preset(course))
    finding = report.findings[0]
    assert (finding.code, report.needs_review) == ("max-floored-at-zero", False)
    assert shown_line(report, finding).startswith("future = max(0,")
    lost = {(c.id, c.part) for c in report.checks if c.score < c.max_score and c.id != "task1"}
    assert lost == {("update", finding.part)}


@needs_docker
@pytest.mark.parametrize("course", ["cs188", "hf-unit2"])
def test_both_sandboxes_agree(course):
    files = upload(course, alice_with("random() < epsilon", "random() < epsilon / 2"))
    docker, native = (graded_files(files, preset(course), name) for name in ("docker", "native"))
    assert (docker.checks, docker.findings) == (native.checks, native.findings)
    assert codes(docker, "exploration") == ["wrong-exploration-rate"]


def test_findings_use_the_courses_states_and_actions():
    report = graded_files(
        upload("cs188", alice_with("self.gamma * future", "future")), preset("cs188")
    )
    message = told(report.findings[0])
    assert "Q((" in message and "'north'" in message


def test_a_whole_project_folder_is_graded_with_the_courses_own_modules():
    files = {f"project/{name}": text for name, text in upload("cs188").items()}
    files["project/util.py"] = "raise SystemExit"
    files["project/old/qlearningAgents.py"] = "class QLearningAgent: ..."
    files["project/qlearningAgents copy.py"] = "class QLearningAgent: x = 1"
    report = graded_files(files, preset("cs188"))
    assert (report.score, sorted(report.source)) == (24, sorted(upload("cs188")))


def test_a_search_may_start_from_the_lowest_value_that_the_game_has():
    sample = alice_with(
        "best = actions[np.argmax(values)]", "best = actions[np.argmax([-1, *values]) - 1]"
    )
    assert graded_files(upload("cs50-nim", sample), preset("cs50-nim")).score == 100


EXPLORES, FUTURE = "self.rng.random() < epsilon", "np.max(self.q[next_state, next_actions])"
# Leaves out the moves that it has not tried, unless there is no other.
TRIED_ONLY = "np.argmax(values)", "np.argmax(np.where(values == 0, -9, values))"


@pytest.mark.parametrize(
    ("swaps", "expected", "words"),
    [
        (("else 0.0", "else -np.inf"), ["wrong-update"], "stores -inf"),
        ((FUTURE, f"{FUTURE} + 0.9 * self.q[state].mean()"), ["wrong-update"], "often wrong"),
        (("target - self.q[state, action]", "target - alpha"), ["wrong-update"], "- alpha)`"),
        ((EXPLORES, "epsilon"), ["never-exploits"], "unless epsilon is 0"),
        (
            (EXPLORES, "epsilon and self.rng.random() > epsilon", *TRIED_ONLY),
            ["not-greedy", "inverted-epsilon"],
            "where the best value is 0",
        ),
    ],
    ids=[
        "infinity",
        "computed future",
        "shifted values",
        "flag as the rate",
        "two faults of choice",
    ],
)
def test_faults_after_real_solutions_are_named_with_no_review(swaps, expected, words):
    report = graded_files(upload("cs50-nim", alice_with(*swaps)), preset("cs50-nim"))
    assert (codes(report, "update", "exploration"), report.needs_review) == (expected, False)
    assert words in report.findings[0].message


def test_the_world_of_nim_follows_its_rules():
    assignment, names = preset("cs50-nim"), {}
    exec(assignment.adapter.files["<adapter>.py"].replace("import student", ""), names)
    states, actions = names["STATES"], names["ACTIONS"]

    def after_each_move(piles):
        takes = ((pile, count) for pile, count in actions if piles[pile] >= count)
        return {
            take: tuple(n - take[1] * (p == take[0]) for p, n in enumerate(piles)) for take in takes
        }

    @cache
    def mover_wins(piles):
        return not any(piles) or not all(map(mover_wins, after_each_move(piles).values()))

    moves = assignment.settings.world.moves
    assert len(moves) == sum(len(after_each_move(piles)) for piles in states)
    for state, action, next_state, reward in moves:
        left, reply = after_each_move(states[state])[actions[action]], tuple(states[next_state])
        assert reward == (0 if any(reply) else 1 if any(left) else -1)
        if any(left):
            assert reply in after_each_move(left).values()
            assert mover_wins(reply) != mover_wins(left)


@pytest.mark.parametrize(
    ("slip", "expected"),
    [
        (("self.a = first =", "first ="), {"update": "action-not-remembered"}),
        (("act(s, self.all, self.rar)", "act(s, self.all, 0)"), {}),
        (
            ("self.inner.act(s, self.all, self.rar)", "np.random.randint(4)"),
            {"exploration": "never-exploits"},
        ),
    ],
)
def test_an_episodes_first_move_is_judged_by_itself(slip, expected):
    files = upload("ml4t")
    files["QLearner.py"] = files["QLearner.py"].replace(*slip)
    report = graded_files(files, preset("ml4t"))
    assert {finding.check: finding.code for finding in report.findings} == expected
    assert not report.needs_review and scores(report)["task1"] == 15
    assert 100 - 10 * len(expected) <= report.score <= 100 - 5 * len(expected)


def test_a_forgotten_first_move_hides_no_other_mistake():
    files = upload("ml4t", alice_with("self.gamma * future", "future"))
    files["QLearner.py"] = files["QLearner.py"].replace("self.a = first =", "first =")
    report = graded_files(files, preset("ml4t"))
    assert codes(report, "update") == ["no-discount", "action-not-remembered"]
    assert (scores(report)["update"], report.needs_review) == (16, False)


@pytest.mark.parametrize(
    "recorded",
    ["pass", "self.q_counts[self.s, self.a] += 1", "self.q_counts[self.s, self.a] = r"],
    ids=["unused", "visits", "rewards"],
)
def test_the_table_is_told_from_another_array_by_how_it_learns(recorded):
    files = upload("ml4t")
    files["QLearner.py"] = (
        files["QLearner.py"]
        .replace("self.rewards", "self.q_counts")
        .replace("after, r):", f"after, r):\n        {recorded}")
    )
    assert graded_files(files, preset("ml4t")).findings == []


def test_a_table_that_cannot_be_found_gives_no_mark():
    files = upload("ml4t")
    files["QLearner.py"] = files["QLearner.py"].replace("self.rewards, self.values =", "_ =")
    report = graded_files(files, preset("ml4t"))
    assert (report.status, report.score) == ("grader-error", None)
    assert "no attribute of QLearner is a table" in report.error


def test_a_learner_that_keeps_nothing_is_not_attempted():
    source = """
import random
class QLearner:
    def __init__(self, num_actions, **others):
        self.count = num_actions
    def query(self, *step):
        return random.randrange(self.count)
    querysetstate = query
"""
    report = graded_files({"QLearner.py": source}, preset("ml4t"))
    assert (report.score, codes(report)[0], report.needs_review) == (0, "not-attempted", False)


def test_python_2_is_called_so():
    report = graded_files({"QLearner.py": "class QLearner:\n    print 'hello'\n"}, preset("ml4t"))
    assert "Python 2" in report.findings[0].message


def test_init_refuses_an_assignment_in_which_the_instructors_answer_loses_points(tmp_path):
    for folder, sample in {"right": alice_with(), "wrong": alice_with("self.gamma * ", "")}.items():
        (tmp_path / folder).mkdir()
        for name, text in upload("cs188", sample).items():
            (tmp_path / folder / name).write_text(text)
    init = "init", "lab", "--course", "cs188", "--sandbox", "native", "--solution"
    refused = qgrade_in_process(*init, "wrong", cwd=tmp_path, status=2)
    assert "not discounted" in refused.stderr and not (tmp_path / "lab").exists()
    assert "earns full marks" in qgrade_in_process(*init, "right", cwd=tmp_path).stdout
    ran = qgrade_in_process(
        "run", "right", "--assignment", "lab", "--sandbox", "native", cwd=tmp_path
    )
    assert "24 / 24" in ran.stdout


def test_a_table_entry_that_is_no_number_is_reported_where_it_was_returned():
    files = upload("cs50-nim")
    files["nim.py"] = files["nim.py"].replace("return self.inner.q[", "return 0, self.inner.q[")
    report = graded_files(files, preset("cs50-nim"))
    assert "not a number" in report.findings[0].message
    assert shown_line(report, report.findings[0]).startswith("return 0,")


def test_a_notebooks_line_is_given_as_a_cell_and_a_line():
    cell = "def q_learning(env, num_episodes, discount_factor, alpha, epsilon):\n    return 1 / 0"
    files = {"Q-Learning.ipynb": notebook("import numpy", cell)}
    (finding,) = (
        f for f in graded_files(files, preset("dennybritz")).findings if f.code == "crash"
    )
    assert wording.location(finding) == "code cell 2, line 2"


def test_a_wrong_greedy_choice_is_not_also_charged_as_uneven_exploring():
    source = """
import random
class NimAI:
    def __init__(self, alpha=0.5, epsilon=0.1):
        self.q, self.alpha, self.epsilon = {}, alpha, epsilon
    def moves(self, piles):
        return [(pile, n + 1) for pile, size in enumerate(piles) for n in range(size)]
    def get_q_value(self, piles, move):
        return self.q.get((tuple(piles), move), 0)
    def update(self, piles, move, after, reward):
        future = max((self.get_q_value(after, each) for each in self.moves(after)), default=0)
        old = self.get_q_value(piles, move)
        self.q[tuple(piles), move] = old + self.alpha * (reward + future - old)
    def choose_action(self, piles, epsilon=True):
        if epsilon and random.random() < self.epsilon:
            return random.choice(self.moves(piles))
        return max(self.moves(piles))
"""
    report = graded_files({"nim.py": source}, preset("cs50-nim"), plan="quick")
    assert codes(report, "update", "exploration") == ["not-greedy"]
