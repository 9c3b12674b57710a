"""The kit's train.py, where NumPy is the only package."""

import subprocess
import sys
import textwrap

import numpy as np
import pytest

from grader.kit.train_files import train_files
from grader.kit.training.homework import Homework
from reference.experiment import Experiment
from tests.support.algorithms import agent_class, agent_for, standard
from tests.support.files import ALICE, ROOT, unpacked
from tests.support.grading import alice_with

ONLY_NUMPY = """
import sys
for name in "grader reference numba scipy matplotlib gymnasium pydantic".split():
    sys.modules[name] = None
"""
AS_A_SCRIPT = "import runpy; runpy.run_path('train.py', run_name='__main__')"


def kit_in(folder, assignment, agent):
    return unpacked(train_files(assignment) | {"agent.py": agent}, folder)


def python(folder, script, *arguments, status=0):
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def train(folder, *arguments, status=0):
    return python(folder, ONLY_NUMPY + AS_A_SCRIPT, *arguments, status=status)


def test_settings_come_from_the_agent_or_the_command_line(tmp_path, assignment):
    said = train(kit_in(tmp_path, assignment, ALICE), "--task2", "--runs=2", "--trials=3")
    assert "Run 2: dead loop" in said and "Functional runs: 0 of 2." in said
    said = train(tmp_path, "--gamma=0.5", "--alpha=0.5", "--epsilon=1/k", "--steps=9")
    assert "gamma 0.5, alpha 0.5, epsilon 1/k" in said


def test_it_shows_prints_and_the_line_of_a_crash(tmp_path, assignment):
    faulty = alice_with("        target =", "        print('at', state)\n        target =")
    said = train(kit_in(tmp_path, assignment, faulty), "--steps=7")
    assert said.count("\nat ") == 7 and "\nat 0\n" in said
    kit_in(tmp_path, assignment, alice_with("+= alpha", "+= alhpa"))
    assert 'agent.py", line 35, in update' in train(tmp_path, status=1)
    kit_in(tmp_path, assignment, alice_with("return self.rng.choice(actions)", "return 1.0"))
    assert "act(0, [1, 2], ...) returned 1.0" in train(tmp_path, status=1)
    assert "is not allowed in a formula" in train(tmp_path, "--epsilon=1/n", status=2)


def test_a_table_may_be_a_dict_as_for_the_grader(tmp_path, assignment):
    keyed = (ROOT / "tests" / "cases" / "bare_dict.py").read_text()
    assert "Functional runs: 0 of 1." in train(kit_in(tmp_path, assignment, keyed), "--trials=3")


def test_an_agent_that_stores_nothing_is_stopped(tmp_path, assignment):
    idle = alice_with("self.q[state, action] +=", "_ =", "self.rng.choice(actions)", "actions[0]")
    assert "q has not changed in 39,800 steps" in train(kit_in(tmp_path, assignment, idle))


def test_each_part_is_trained_and_plotted(tmp_path):
    own = standard("cliff", "sarsa", "q-learning", "expected-sarsa")
    classes = (agent_class(part.algorithm_name, name=part.class_name) for part in own.parts)
    said = python(kit_in(tmp_path, own, agent_for(own, *classes)), AS_A_SCRIPT, "--trials=600")
    assert said.count("Functional runs: 1 of 1.") == 3
    along_the_edge = " -> ".join(map(str, [4, *range(3, 48, 4), 48]))
    assert along_the_edge in said.partition("Q-learning:")[2]
    assert along_the_edge not in said.partition("Q-learning:")[0]
    assert "[^] C  C " in said
    assert (tmp_path / "train.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("made_with", [("FrozenLake-v1", "sarsa"), ("Taxi-v4",)], ids=str)
def test_a_random_world_is_the_graders(made_with, tmp_path):
    own = standard(*made_with)
    homework = Homework.load(kit_in(tmp_path, own, agent_for(own)) / "qgrade_train")
    gamma, formulas = own.settings.sets[0]
    target, schedule = own.parts[0].algorithm.target, own.settings.schedule(formulas)
    graded = Experiment(own.world, gamma, schedule, target).conditions(5)
    played = homework.conditions(homework.parts[0], *homework.sets[0][1:], homework.trials, 5)
    for ours, theirs in zip(played, graded, strict=True):
        np.testing.assert_array_equal(ours, theirs)
    assert "of the time, expected total reward" in train(tmp_path, "--trials=20")


def test_in_a_notebook_a_run_is_repeatable_and_can_be_interrupted(tmp_path, assignment):
    cell = """
        from agent import Agent, alpha
        from train import show, train

        one, again, other = (train(Agent, steps=300, seed=s, quiet=True) for s in (1, 1, 2))
        assert (one.agent.q == again.agent.q).all() and (one.agent.q != other.agent.q).any()

        class Impatient(Agent):
            def act(self, state, actions, epsilon):
                if self.q.any():
                    raise KeyboardInterrupt
                return super().act(state, actions, epsilon)

        show(train(Impatient, alpha=alpha))
    """
    said = python(kit_in(tmp_path, assignment, ALICE), ONLY_NUMPY + textwrap.dedent(cell))
    assert "Stopped early: interrupted." in said


def test_a_run_stops_once_it_has_succeeded_unless_its_length_is_given(tmp_path):
    own = standard("cheese")
    said = train(kit_in(tmp_path, own, ALICE))
    assert "50 episodes in a row" in said and "Functional runs: 1 of 1." in said
    assert "after episode 200:" in train(tmp_path, "--trials=200")
