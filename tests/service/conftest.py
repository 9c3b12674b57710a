import shutil

import pytest

from tests.service.client import serving


@pytest.fixture(scope="session")
def service(tmp_path_factory, assignment):
    """With the stand-in grader."""
    with serving(tmp_path_factory.mktemp("service"), "--max-upload", "1") as client:
        yield client


@pytest.fixture(scope="session")
def with_report(tmp_path_factory, assignment):
    """A service whose assignment has a written report worth 20 points."""
    folder = tmp_path_factory.mktemp("with-report")
    shutil.copytree(assignment.folder, folder / "lab")
    (folder / "lab" / "assignment.toml").write_text('title = "Lab"\n[manual]\nreport = 20\n')
    with serving(folder / "service", "--assignment", folder / "lab") as client:
        yield client
