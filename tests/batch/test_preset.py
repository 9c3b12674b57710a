"""A course's own homework through `batch`, `run` and `serve`, with the real grader."""

import pytest

from grader.batch.folder import OutputFolder
from tests.adapters.students import upload
from tests.batch.processes import CHEAP, QGRADE, cluster, completed
from tests.lms.classes import TAMSIN, handed_in
from tests.service.client import serving
from tests.support.files import unpacked, zipped

RIGHT = {name: text.encode() for name, text in upload("cs50-nim").items()}
WRONG = RIGHT | {"nim.py": RIGHT["nim.py"].replace(b"reward, number", b"-reward, number")}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("preset") / "lab"
    completed("init", folder, "--course", "cs50-nim", program=QGRADE)
    return folder


def scores(lab, tmp_path, command, path, *options):
    store = OutputFolder(tmp_path / "out")
    given = "--assignment", lab, "--out", store.root, *CHEAP, *options
    completed(command, path, *given, program=QGRADE)
    return {name: store.report(name).score for name in store.report_names()}


def test_a_folder_of_projects_on_dask(lab, tmp_path):
    projects = {"ann": RIGHT, "bo": WRONG}
    files = {f"{who}/nim/{name}": projects[who][name] for who in projects for name in RIGHT}
    with cluster(tmp_path, 1) as address:
        folder = unpacked(files, tmp_path / "class")
        found = scores(lab, tmp_path, "batch", folder, "--scheduler", address)
    assert found["ann"] == 100 > found["bo"]
    refusal = completed("batch", folder / "ann" / "nim", "--out", tmp_path / "out", status=2)
    assert "one submission" in refusal


def test_the_second_attempt_counts_under_any_name(lab, tmp_path):
    files = handed_in("blackboard", TAMSIN, WRONG, day=1)
    files |= handed_in("blackboard", TAMSIN, {"fixed.py": RIGHT["nim.py"]}, day=2)
    (tmp_path / "class.zip").write_bytes(zipped(files))
    assert scores(lab, tmp_path, "batch", tmp_path / "class.zip") == {"tvell": 100}


def test_the_wanted_file_and_its_folder_are_one_students(lab, tmp_path):
    folder = unpacked({"nim.py": b"pass"}, tmp_path / "ann")
    for path in (folder / "nim.py", folder):
        assert scores(lab, tmp_path, "run", path) == {"ann": 0}


def test_the_service(lab, tmp_path):
    with serving(tmp_path / "service", "--assignment", lab, *CHEAP, program=QGRADE) as service:
        assert "nim.py and its helpers" in service.get("/").text
        assert service.finished(service.submit("ann", zipped(RIGHT), "nim.zip"))["mark"] == 100
