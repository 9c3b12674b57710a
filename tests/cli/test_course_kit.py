"""What is exported for another course's homework."""

import io
import json
import zipfile

import pytest

from grader.assignment.create import create_assignment
from grader.assignment.store import load_assignment
from grader.gradescope.package import autograder_zip
from tests.adapters.students import upload
from tests.support.command import qgrade


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course") / "lab"
    create_assignment(folder, course="dennybritz")
    (folder / "support" / "map.csv").write_text("0,1")
    return load_assignment(folder)


def test_the_kit_checks_the_courses_own_file(course, tmp_path):
    qgrade("export", "starter", "--assignment", course.folder, cwd=tmp_path)
    kit = tmp_path / "starter"
    assert {path.name for path in kit.glob("*.py")} == {"adapter.py"}
    assert (kit / "support" / "map.csv").read_text() == "0,1"
    handout = (kit / "HANDOUT.md").read_text()
    assert "qgrade check path/to/your/folder" in handout and "`Q-Learning.ipynb`" in handout
    assert not [word for word in ("agent.py", "train.py", "Task 2", "probe") if word in handout]

    (tmp_path / "work").mkdir()
    for name, text in upload("dennybritz").items():
        (tmp_path / "work" / name).write_text(text)
    done = qgrade("check", "../work", "--quick", "--html", "--json", cwd=kit)
    report = json.loads(done.stdout)
    assert (report["score"], report["findings"]) == (100, [])
    assert report["printed"][0] == "done"
    assert 'download="task1-sarsa-set1-path.svg"' in (kit / "check.html").read_text("utf-8")

    astray = qgrade("check", "work/Q-Learning.ipynb", cwd=tmp_path).stdout
    assert "No kit was found here" in astray


def test_the_gradescope_zip_holds_the_whole_adapter(course, tmp_path):
    zipfile.ZipFile(io.BytesIO(autograder_zip(course, 10, 768))).extractall(tmp_path)
    unpacked = load_assignment(tmp_path / "assignment")
    assert unpacked.fingerprint == course.fingerprint
    assert any(key.endswith("lib/envs/cliff_walking.py") for key in unpacked.support.modules)
