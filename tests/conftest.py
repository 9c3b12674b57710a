import os

import pytest
from hypothesis import settings

from grader.files import write_atomically
from tests.support.browser import browser  # noqa: F401
from tests.support.files import ROOT

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Tests have a fixed secret of their own. The folder is kept, since filling it takes seconds.
HOME = ROOT / ".pytest_cache" / "home"
os.environ["QGRADE_HOME"] = str(HOME)
write_atomically(HOME / "builtin" / "secret", "0123456789abcdef" * 4)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Many tests wait for a container or a timeout, so one more than the cores is fastest."""
    return (os.cpu_count() or 1) + 1


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("../shared holds other people's files and is absent")
    return folder


@pytest.fixture(scope="session")
def assignment():
    from grader.assignment.store import load_assignment

    return load_assignment(None)
