"""What is exported for another course's homework."""

import io
import json
import zipfile

import pytest

from grader.assignment.create import create_assignment
from grader.assignment.store import load_assignment
from grader.gradescope.package import autograder_zip
from tests.support.command import qgrade

CELLS = [
    "import gym\nimport numpy as np\nfrom lib.envs.cliff_walking import CliffWalkingEnv",
    """
def q_learning(env, num_episodes, discount_factor=1.0, alpha=0.5, epsilon=0.1):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    print("training for", num_episodes)
    for _ in range(num_episodes):
        state, done = env.reset(), False
        while not done:
            explores = np.random.random() < epsilon
            action = np.random.randint(Q.shape[1]) if explores else Q[state].argmax()
            next_state, reward, done, _ = env.step(action)
            target = reward + discount_factor * Q[next_state].max()
            Q[state, action] += alpha * (target - Q[state, action])
            state = next_state
    return Q, None
""",
    "Q, stats = q_learning(CliffWalkingEnv(), 500)",
]


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course") / "lab"
    create_assignment(folder, course="dennybritz")
    (folder / "support" / "marks.csv").write_text("private")
    return load_assignment(folder)


def test_the_kit_checks_the_courses_own_file(course, tmp_path):
    qgrade("export", "starter", "--assignment", course.folder, cwd=tmp_path)
    kit = tmp_path / "starter"
    assert {path.name for path in kit.glob("*.py")} == {"adapter.py"}
    assert {path.suffix for path in kit.glob("support/**/*.*")} == {".py"}
    handout = (kit / "HANDOUT.md").read_text()
    assert "qgrade check path/to/Q-Learning.ipynb" in handout and "`q_learning`" in handout
    assert not [word for word in ("agent.py", "train.py", "Task 2", "probe") if word in handout]

    cells = [{"cell_type": "code", "metadata": {}, "outputs": [], "source": c} for c in CELLS]
    notebook = {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells}
    (tmp_path / "Q-Learning.ipynb").write_text(json.dumps(notebook))
    done = qgrade("check", "../Q-Learning.ipynb", "--quick", "--html", "--json", cwd=kit)
    report = json.loads(done.stdout)
    assert (report["score"], report["findings"]) == (100, [])
    assert report["printed"][0].startswith("training for ")
    assert 'download="task1-set1-path.svg"' in (kit / "check.html").read_text("utf-8")

    astray = qgrade("check", "Q-Learning.ipynb", cwd=tmp_path).stdout
    assert "No kit was found here" in astray


def test_the_gradescope_zip_holds_the_whole_adapter(course, tmp_path):
    zipfile.ZipFile(io.BytesIO(autograder_zip(course, 10, 768))).extractall(tmp_path)
    unpacked = load_assignment(tmp_path / "assignment")
    assert unpacked.fingerprint == course.fingerprint
    assert any(key.endswith("lib/envs/cliff_walking.py") for key in unpacked.adapter.files)
