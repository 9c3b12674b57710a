"""Agents for each algorithm, as students write them, and assignments in the standard worlds."""

import shutil
import textwrap

from filelock import FileLock

from benchmarks.variants import settings_source
from grader import algorithms
from grader.assignment.create import create_assignment
from grader.assignment.store import load_assignment
from grader.grading.fingerprint import fingerprint
from grader.intake.submission import Submission
from grader.presets.starting import starting_settings
from grader.settings.writing import settings_text
from tests.support.files import ROOT

LEARN = "self.q[state, action] += alpha * (reward + self.gamma * future - self.q[state, action])"
# Ways to work out `future`. The first of each is the plainest.
FUTURES = {
    "q-learning": [
        "future = self.q[next_state, next_actions].max() if next_actions else 0.0",
        "future = np.max(self.q[next_state])",
    ],
    "sarsa": [
        "future = 0.0 if next_action is None else self.q[next_state, next_action]",
        "future = self.q[next_state][next_action] if next_action is not None else 0",
        "future = 0\nif next_action != None:\n    future = self.q[next_state, int(next_action)]",
        "done = next_action is None\nfuture = 0 if done else self.q[next_state, next_action]",
        "if next_action is None:\n"
        "    self.q[state, action] += alpha * (reward - self.q[state, action])\n"
        "    return\n"
        "key = (next_state, next_action)\nfuture = self.q[key]",
    ],
    "expected-sarsa": [
        "values = self.q[next_state, next_actions]\n"
        "future = (1 - epsilon) * values.max() + epsilon * values.mean() if next_actions else 0.0",
        "future = 0.0\nif next_actions:\n"
        "    values = self.q[next_state, next_actions]\n"
        "    chances = np.ones(len(next_actions)) * epsilon / len(next_actions)\n"
        "    chances[np.argmax(values)] += 1 - epsilon\n"
        "    future = np.dot(chances, values)",
        "future = 0.0\nif next_actions:\n"
        "    values = self.q[next_state, next_actions]\n"
        "    best = values == values.max()\n"
        "    chances = epsilon / len(values) + (1 - epsilon) * best / best.sum()\n"
        "    future = np.sum(chances * values)",
        "future = 0.0\nif next_actions:\n"
        "    values = self.q[next_state, next_actions]\n"
        "    chances = np.full(len(values), epsilon / len(values))\n"
        "    chances[values.argmax()] += 1.0 - epsilon\n"
        "    future = chances @ values",
        "future = 0\nbest = max(next_actions, key=lambda a: self.q[next_state][a], default=None)\n"
        "for a in next_actions:\n"
        "    chance = epsilon / len(next_actions) + (1 - epsilon if a == best else 0)\n"
        "    future += chance * self.q[next_state][a]",
    ],
}
CLASS = """
class {name}:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = np.zeros((n_states, n_actions))
        self.gamma, self.rng = gamma, rng

    def act(self, state, actions, epsilon):
        self.epsilon = epsilon
        if self.rng.random() < epsilon:
            return self.rng.choice(actions)
        values = self.q[state, actions]
        return actions[self.rng.choice(np.flatnonzero(values == values.max()))]

    def update(self, {parameters}):
{body}
"""


def agent_class(algorithm, future=None, name="Agent"):
    parameters = ", ".join(algorithms.named(algorithm).parameters)
    body = textwrap.indent(f"{future or FUTURES[algorithm][0]}\n{LEARN}", " " * 8)
    return CLASS.format(name=name, parameters=parameters, body=body)


def agent_for(assignment, *classes):
    """A file with these classes, or a right one, and Task 1's settings for Task 2."""
    settings = assignment.settings
    own = settings.schedules[0]
    head = settings_source(own.alpha, own.epsilon, settings.scoring_gamma)
    body = "".join(classes or [agent_class(settings.algorithm[0])])
    return f"import numpy as np\nfrom math import exp, log\n{head}{body}"


def standard(world, *names, course=None):
    """What `qgrade init` makes, with Task 2 turned on. It is kept while the rules stay the same."""
    names = () if names == ("q-learning",) else names  # the default, so one folder serves both
    rules = fingerprint(Submission(""), load_assignment(None)).rules
    kept = ROOT / ".pytest_cache" / "assignments"
    folder = kept / rules / "+".join([course or world, *names])
    kept.mkdir(parents=True, exist_ok=True)
    for earlier in kept.glob("*/"):
        if earlier.name != rules:
            shutil.rmtree(earlier, ignore_errors=True)
    with FileLock(kept / f"{folder.name}.lock"):
        if not (folder / "assignment.toml").exists():
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "secret").write_text("the same in every test run")
            if world:
                settings = starting_settings(world, names, has_hidden=True)
                (folder / "assignment.toml").write_text(settings_text(settings))
            create_assignment(folder, course=course)
    return load_assignment(folder)
