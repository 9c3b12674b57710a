import os
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Tests never touch the user's own secret. The folder is kept, since filling it takes seconds.
os.environ["QGRADE_HOME"] = str(ROOT / ".pytest_cache" / "qgrade-home")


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
