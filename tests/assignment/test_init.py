import shutil
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.variants import agent_source
from grader.assignment.create import create_assignment
from grader.assignment.generated import BUILTIN
from grader.assignment.store import load_assignment
from grader.assignment.summary import calibration_summary
from grader.calibration.calibrator import Calibrator
from grader.errors import UserError
from grader.options import no_progress
from tests.support.algorithms import standard
from tests.support.files import ALICE, unpacked
from tests.support.grading import alice_with, codes, graded, scores
from tests.support.sandboxes import needs_native

PUBLIC_CHECKS = {"update": 30, "exploration": 20, "task1": 20}


def create(folder, world=None, task1=None, task2=(), progress=no_progress):
    return create_assignment(folder, world, [], task1, task2, progress)


def seeded(folder):
    (folder / "secret").write_text("the same in every test run")
    return folder


def test_the_shipped_calibration_is_current(assignment):
    assert not list(assignment.folder.glob("generated/task1-*")), "the shipped one was not used"
    (part,) = assignment.parts
    calibrator = Calibrator(assignment.settings, part.algorithm, assignment.drawing, no_progress)
    assert calibrator.public(assignment.world) == part.task1
    assert [found.scored for found in part.task1.sets] == [False] * 5 + [True, False, True]


def test_the_shipped_practice_worlds_are_current_and_nothing_private_is_shipped(
    tmp_path, monkeypatch
):
    shipped = {path.name: path.read_text() for path in (BUILTIN / "generated").iterdir()}
    (task1,) = (name for name in shipped if name.startswith("task1"))
    unpacked({f"generated/{task1}": shipped[task1], "assignment.toml": "version = 1"}, tmp_path)
    monkeypatch.setattr("grader.assignment.generated.BUILTIN", tmp_path / "absent")
    load_assignment(tmp_path, practice=True)
    made = {path.name: path.read_text() for path in (tmp_path / "generated").iterdir()}
    assert made == shipped


@needs_native
def test_real_matrices_go_from_init_to_a_mark_whatever_the_variant(shared, tmp_path):
    matrices = shared / "matrices"
    hidden = [matrices / "qeval-v7.3.mat", matrices / "qeval-negative.mat"]
    own = create(seeded(tmp_path), task1=matrices / "task1-2021.mat", task2=hidden)
    assert "Optimal total reward 2065.3826" in calibration_summary(own)
    for source in (ALICE, agent_source({"explore": "all", "tie": "last"})):
        report = graded(source, own)
        assert (report.score, round(report.task1.optimal_total_reward, 4)) == (100, 2065.3826)
    assert [round(m.optimal_total_reward, 4) for m in report.task2.matrices] == [8.4991, 2085.8451]


@needs_native
@pytest.mark.parametrize("world", ["cheese", "graph", "4x7"])
def test_other_worlds_tell_a_correct_agent_from_a_faulty_one(world):
    own = standard(world)
    model = alice_with(
        "np.exp(-0.015 * k)",
        own.parts[0].hidden[0].calibration.model_answer.replace("exp", "np.exp"),
    )
    right = graded(model, own)
    wrong = graded(model.replace("+= alpha *", "+= 0.1 *"), own)
    assert scores(right).items() >= PUBLIC_CHECKS.items()
    assert (codes(wrong)[0], wrong.score < right.score) == ("fixed-alpha", True)


def test_calibration_is_stored_and_redone_when_its_inputs_change(tmp_path):
    shutil.copytree(standard("graph").folder, tmp_path, dirs_exist_ok=True)
    first, labels = load_assignment(tmp_path), []

    def load():
        labels.clear()
        return load_assignment(tmp_path, lambda label, *_: labels.append(label))

    assert load().fingerprint == first.fingerprint
    assert "Calibrating Task 1 for Q-learning" not in labels
    settings = tmp_path / "assignment.toml"
    settings.write_text(settings.read_text().replace("runs = 10", "runs = 4"))
    changed = load()
    assert (
        changed.parts[0].task1.sets[0].reference.runs,
        "Calibrating Task 1 for Q-learning" in labels,
    ) == (4, True)
    assert changed.fingerprint != first.fingerprint
    assert np.array_equal(
        changed.parts[0].hidden[0].world.rewards, first.parts[0].hidden[0].world.rewards
    )


def test_a_graphs_optimal_path_is_shown_by_name(tmp_path):
    assert "A -> B -> C -> D -> feast" in calibration_summary(create(tmp_path, "graph"))


def test_each_assignment_has_its_own_secret_and_keeps_it(tmp_path):
    one, other = create(tmp_path / "one", "graph"), create(tmp_path / "other", "graph")
    assert one.fingerprint != other.fingerprint
    assert create(tmp_path / "one").fingerprint == one.fingerprint
    assert (one.folder / "secret").stat().st_mode & 0o077 == 0
    assert "secret" in (one.folder / ".gitignore").read_text().split()


def test_an_assignment_that_nobody_can_pass_is_refused_and_leaves_nothing(tmp_path):
    np.save(tmp_path / "flat.npy", np.ones((100, 4)))
    with pytest.raises(UserError, match="even the exact optimum never reaches a goal"):
        create(tmp_path / "own", task1=tmp_path / "flat.npy")
    assert not (tmp_path / "own").exists()


def test_init_never_replaces_a_matrix(tmp_path):
    rewards = create(tmp_path / "draft", "graph").world.move_rewards
    for name, factor in (("old", 1), ("new", 2)):
        np.save(tmp_path / f"{name}.npy", rewards * factor)
    create(tmp_path / "own", "graph", task1=tmp_path / "old.npy")
    with pytest.raises(UserError, match="holds another matrix"):
        create(tmp_path / "own", task1=tmp_path / "new.npy")
    assert np.array_equal(load_assignment(tmp_path / "own").world.move_rewards, rewards)


def test_a_required_sandbox_cannot_be_swapped(assignment):
    strict = assignment.settings.model_copy(update={"sandbox": "docker"})
    with pytest.raises(UserError, match="must be graded in the docker sandbox"):
        graded(ALICE, replace(assignment, settings=strict))
