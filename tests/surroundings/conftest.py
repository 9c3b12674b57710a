import pytest

from tests.adapters.students import own_assignment
from tests.support.files import ROOT

LOOP = ROOT / "tests" / "surroundings" / "cases" / "loop"


def loop_in(world, folder):
    settings = (LOOP / "assignment.toml").read_text().replace("CliffWalking-v1", world)
    return own_assignment(folder, settings, (LOOP / "adapter.py").read_text())


@pytest.fixture(scope="session")
def loop(tmp_path_factory):
    """An assignment in which students write the training loop, in td.py."""
    return loop_in("CliffWalking-v1", tmp_path_factory.mktemp("loop"))


@pytest.fixture(scope="session")
def taxi(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taxi")
    return loop_in("Taxi-v4", folder)
