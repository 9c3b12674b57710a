import compileall
import gc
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

# The tests call the grader directly, so they repeat the settings of `grader.cli.app.main`.
# BLAS's idle threads spin, which made the calibration of one preset cost 36 s instead of 2.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
gc.set_threshold(50_000)


def pytest_sessionstart(session):
    """Write the bytecode as pip does, or PYTHONDONTWRITEBYTECODE doubles each command's cost."""
    if not hasattr(session.config, "workerinput"):
        for package in ("grader", "reference"):
            compileall.compile_dir(ROOT / package, quiet=2)


def pytest_collection_finish():
    """Keep the garbage collector from searching the modules and tests, which all stay alive."""
    gc.freeze()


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
