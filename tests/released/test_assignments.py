"""Assignment folders that 0.1.0 wrote open as they are, and give the marks that they gave."""

import shutil
from pathlib import Path

import pytest

from grader.assignment.store import load_assignment
from tests.support.files import ROOT
from tests.support.grading import graded, released_marks, scores
from tests.support.sandboxes import needs_native

FOLDERS = Path(__file__).with_name("assignments")
FINGERPRINTS = {
    "cheese": "914f4b09b1dda79a",
    "graph": "32cefcd7a11e22af",
    "grid": "2a92f046e3cd5636",
}


def generated(folder):
    return {path.name: path.read_bytes() for path in (folder / "generated").iterdir()}


def test_the_built_in_assignment_is_the_same_one(assignment):
    assert assignment.fingerprint == "bcff9629627d0db6"


@pytest.mark.parametrize("name", FINGERPRINTS)
def test_it_opens_without_calibrating_again(name, tmp_path):
    folder = shutil.copytree(FOLDERS / name, tmp_path / name)
    assert load_assignment(folder).fingerprint == FINGERPRINTS[name]
    assert generated(folder) == generated(FOLDERS / name)


@pytest.mark.parametrize("name", FINGERPRINTS)
def test_its_secret_still_generates_the_same_matrices(name, tmp_path):
    folder = shutil.copytree(FOLDERS / name, tmp_path / name)
    shutil.rmtree(folder / "generated")
    assert load_assignment(folder).fingerprint == FINGERPRINTS[name]


@needs_native
@pytest.mark.parametrize("name", FINGERPRINTS)
@pytest.mark.parametrize("sample", ["alice", "wrong_update", "dead_loop"])
def test_it_gives_the_same_marks(name, sample, tmp_path):
    own = load_assignment(shutil.copytree(FOLDERS / name, tmp_path / name))
    file = ROOT / "submissions" / sample / "agent.py"
    assert scores(graded(file.read_text(), own)) == released_marks(file, name)
