"""`qgrade init`, and what follows from the assignment that it makes."""

import json
import shutil

import numpy as np
import pytest
import scipy.io

from grader.assignment.store import load_assignment
from reference import worlds
from tests.support.algorithms import agent_class, agent_for, standard
from tests.support.command import qgrade, qgrade_in_process
from tests.support.files import ROOT
from tests.support.sandboxes import needs_native

RELEASED_GRID = ROOT / "tests" / "released" / "assignments" / "grid"
QUICK = ("--quick", "--sandbox", "native")


def assignment_from(folder, text):
    (folder / "lab").mkdir()
    (folder / "lab" / "assignment.toml").write_text(text)


@pytest.mark.parametrize(
    ("world", "words"),
    [
        ("Blackjack-v1", "no transition table"),
        ("CartPole-v1", "no transition table"),
        ("Taxi-v3", "Taxi-v4"),
        ("FrozenLak-v1", "FrozenLake"),
        ("101x2", "from 2x2 to 100x100"),
        ("100x100", "Choose a smaller world"),
    ],
)
def test_a_world_that_cannot_be_graded_is_refused_with_the_reason(world, words, tmp_path):
    assert words in qgrade("init", "lab", "--world", world, cwd=tmp_path, status=2).stderr
    assert not (tmp_path / "lab").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[world]\nid = "Taxi-v4"\noptions = { fickle_passenger = true }', "fickle passenger"),
        ('[world]\nid = "FrozenLake-v1"\noptions = { slippery = true }', "'slippery'"),
        ('[world]\nid = "FrozenLake-v1"\noptions = { desc = ["SH", "HG"] }', "nothing to learn"),
        ('[world]\nid = "FrozenLake-v1"\noptions = { desc = ["SG"] }', "needs no learning"),
        (
            'schedules = [{ alpha = 0.1, epsilon = 0 }]\n[world]\nid = "FrozenLake8x8-v1"',
            "explores",
        ),
    ],
)
def test_so_is_an_option_or_a_schedule(text, words, tmp_path):
    assignment_from(tmp_path, f"longest_trial = 100\ngammas = [0.99]\n{text}")
    assert words in qgrade_in_process("init", "lab", cwd=tmp_path, status=2).stderr


def test_an_environment_whose_table_is_not_all_of_it_is_refused(tmp_path, monkeypatch):
    (tmp_path / "lakes.py").write_text(
        "import gymnasium\n"
        "from gymnasium.envs.toy_text import FrozenLakeEnv\n"
        "class Generous(FrozenLakeEnv):\n"
        "    def step(self, action):\n"
        "        state, reward, *rest = super().step(action)\n"
        "        return state, reward + (self.np_random.random() < 0.01), *rest\n"
        "gymnasium.register('Generous-v0', Generous)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    refusal = qgrade("init", "lab", "--world", "lakes:Generous-v0", cwd=tmp_path, status=2)
    assert "not all of its dynamics" in refusal.stderr


@needs_native
def test_sarsa_on_a_lake_goes_from_settings_to_kit_to_pages(tmp_path, monkeypatch):
    assignment_from(
        tmp_path,
        'algorithm = "sarsa"\ngammas = [0.99]\ntrials = 4000\nlongest_trial = 100\n'
        'schedules = [{ alpha = "0.1", epsilon = "max(0.05, 0.999^episode)" }]\n'
        '[world]\nkind = "gymnasium"\nid = "FrozenLake-v1"\noptions = { is_slippery = true }\n'
        "[points]\ntask2 = 0\n",
    )
    made = qgrade("init", "lab", cwd=tmp_path)
    assert "0.54203" in made.stdout and "Task 2" not in made.stdout
    assert "Calibrating Task 1 for SARSA" in made.stderr
    assert not list(tmp_path.glob("lab/generated/task2-*"))

    # From here on the stored table is used, whatever becomes of Gymnasium.
    (tmp_path / "gymnasium.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    qgrade("export", "starter", "--assignment", "lab", cwd=tmp_path)
    kit = tmp_path / "starter"
    handout = (kit / "HANDOUT.md").read_text()
    assert "next_action, alpha" in handout and "count from 0" in handout
    assert not any(word in handout for word in ("Task 2", "GAMMA", "Cheese", "Q-learning"))
    skeleton = json.loads(qgrade("check", "agent.py", "--json", *QUICK, cwd=kit).stdout)
    assert skeleton["findings"][0]["code"] == "update-not-stored"

    (kit / "agent.py").write_text(f"import numpy as np\n{agent_class('sarsa')}")
    shown = qgrade("run", "starter/agent.py", "--assignment", "lab", *QUICK, cwd=tmp_path).stdout
    assert "70 / 70" in shown and "Task 2" not in shown
    assert "reaches a goal" in shown and "< 0." in shown
    report = json.loads((tmp_path / "reports" / "starter.json").read_text())
    assert [check["id"] for check in report["checks"]] == ["update", "exploration", "task1"]
    assert (report["task2"], report["task1"]["world"]["goals"]) == (None, [15])
    assert report["task1"]["world"]["directions"] == ["left", "down", "right", "up"]
    qgrade("view", "reports", "--html", cwd=tmp_path)
    page = (tmp_path / "reports" / "pages" / "instructor" / "starter.html").read_text()
    assert page.count('class="value"') == 11 and "reward per episode" in page


@needs_native
def test_a_homework_in_parts_goes_through_the_kit_and_a_batch(tmp_path):
    own = standard("cliff", "sarsa", "q-learning", "expected-sarsa")
    qgrade("export", "starter", "--assignment", own.folder, "--out", "class/idle", cwd=tmp_path)
    classes = (agent_class(part.algorithm_name, name=part.class_name) for part in own.parts)
    (tmp_path / "class" / "keen.py").write_text(agent_for(own, *classes))
    output = qgrade("batch", "class", "--assignment", own.folder, "--json", *QUICK, cwd=tmp_path)
    lines = [(line["mark"], line["update"], line["finding"]) for line in json.loads(output.stdout)]
    assert lines == [(5.01, 0, "update-not-stored"), (100, 30, None)]
    assert (
        "Update rule (expected-sarsa)" in qgrade("view", "reports/keen.json", cwd=tmp_path).stdout
    )


def test_sets_that_some_correct_variants_fail_are_explained(tmp_path):
    assignment_from(tmp_path, (ROOT / "tests" / "cases" / "cliff.toml").read_text())
    summary = " ".join(qgrade_in_process("init", "lab", cwd=tmp_path).stdout.split())
    qgrade_in_process("export", "starter", "--assignment", "lab", cwd=tmp_path)
    scored = [each for each in load_assignment(tmp_path / "lab").parts[0].task1.sets if each.scored]
    for text in (summary, (tmp_path / "starter" / "HANDOUT.md").read_text()):
        assert "gets the Task 1 points even if its runs fail" in text
        assert text.count("of the 18 kinds of correct agent always succeed") == len(scored) > 0


@pytest.mark.parametrize("lost", ["hidden", "hidden/exam.csv", "task1.csv"])
def test_a_lost_matrix_stops_grading_until_that_is_meant(lost, tmp_path):
    lab = shutil.copytree(RELEASED_GRID, tmp_path / "lab")
    load_assignment(lab)
    (lab / lost).rename(tmp_path / "bin")
    for command in 2 * [["init"], ["run", ROOT / "submissions" / "crash", "--assignment"]]:
        assert f"lab/{lost}" in qgrade_in_process(*command, "lab", cwd=tmp_path, status=2).stderr
    (lab / "matrices.txt").write_text("")
    assert load_assignment(lab).fingerprint != "2a92f046e3cd5636"


def test_so_do_hidden_matrices_that_a_released_folder_has_lost(tmp_path):
    lab = shutil.copytree(RELEASED_GRID, tmp_path / "lab")
    (lab / "hidden").rename(tmp_path / "bin")
    assert (
        "lab/hidden is missing" in qgrade_in_process("init", "lab", cwd=tmp_path, status=2).stderr
    )
    (tmp_path / "bin").rename(lab / "hidden")
    assert load_assignment(lab).fingerprint == "2a92f046e3cd5636"


REWARDS = np.loadtxt(RELEASED_GRID / "task1.csv", delimiter=",")
WITH_GAPS = np.where(worlds.grid(4, 7).legal, REWARDS, np.nan)
ROWS = [",".join(f"{value:g}" for value in row) for row in WITH_GAPS]
TEXTS = {
    "nan": "\n".join(ROWS),
    "empty": "\n".join(ROWS).replace("nan", ""),
    "titled": "Rewards,,,\nup,right,down,left\n" + "\n".join(ROWS).replace("nan", "") + "\n",
    "pandas": ",0,1,2,3\n"
    + "".join(f"{n},{row}\n" for n, row in enumerate(ROWS)).replace("nan", ""),
}


@pytest.mark.parametrize("form", [*TEXTS, "mat"])
def test_an_illegal_move_may_be_empty_or_nan_and_a_variable_may_have_a_copy(form, tmp_path):
    lab = shutil.copytree(RELEASED_GRID, tmp_path / "lab")
    name = "r.mat" if form == "mat" else "r.csv"
    if form == "mat":
        scipy.io.savemat(tmp_path / name, {"reward": WITH_GAPS, "ans": WITH_GAPS})
    else:
        (tmp_path / name).write_text(TEXTS[form])
    (lab / "task1.csv").unlink()
    qgrade_in_process("init", "lab", "--task1", name, cwd=tmp_path)
    assert (lab / "task1.csv").read_text() == (RELEASED_GRID / "task1.csv").read_text()


def test_a_legal_move_may_not(tmp_path):
    (tmp_path / "r.csv").write_text("\n".join([*ROWS[:5], ",1,1,1", *ROWS[6:]]))
    refusal = qgrade_in_process(
        "init", "lab", "--world", "4x7", "--task1", "r.csv", cwd=tmp_path, status=2
    )
    assert "row 6, column 1 is a legal move" in refusal.stderr and "empty" in refusal.stderr
