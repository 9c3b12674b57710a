import pytest

from tests.service.client import serving


@pytest.fixture(scope="session")
def service(tmp_path_factory, assignment):
    """With the stand-in grader."""
    with serving(tmp_path_factory.mktemp("service"), "--max-upload", "1") as client:
        yield client
