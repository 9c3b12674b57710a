"""A real Dask scheduler with two worker processes, all on loopback."""

import os
import signal
import subprocess
from unittest.mock import MagicMock

import distributed
import pytest

from grader.batch import grading
from grader.batch.folder import OutputFolder
from grader.batch.grading import cluster_workers, is_private
from grader.errors import UserError
from tests.batch.processes import CHEAP, QGRADE, cluster, completed, logged, started
from tests.lms.classes import agent
from tests.support.files import ALICE, unpacked
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("assignment")


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    variables = {"STANDIN_LOG": str(folder / "log"), "STANDIN_HOLD": str(folder / "hold")}
    with cluster(folder, env=variables) as address:
        yield address, folder / "log", folder / "hold"


def marks(folder):
    store = OutputFolder(folder)
    return store.read("grades.csv"), {
        name: store.report(name).checks for name in store.report_names()
    }


def test_real_marks_equal_the_local_ones(plain, tmp_path):
    folder = unpacked({"ann.py": ALICE.encode(), "bo.py": b"class Agent: pass"}, tmp_path / "class")
    for out, where in (("local", []), ("dask", ["--scheduler", plain[0]])):
        completed("batch", folder, "--out", tmp_path / out, *CHEAP, *where, program=QGRADE)
    assert marks(tmp_path / "dask") == marks(tmp_path / "local")
    assert OutputFolder(tmp_path / "dask").report("ann").score == 100


def test_marks_are_the_same_when_a_worker_is_killed_midway(plain, tmp_path):
    address, log, hold = plain
    files = {f"s{n}.py": agent(n, "hold" if n == 5 else "") for n in range(10)}
    folder = unpacked(files, tmp_path / "class")
    hold.touch()
    with started("batch", folder, "--out", tmp_path / "dask", "--scheduler", address) as batch:
        [worker] = eventually(lambda: [pid for pid, name in logged(log) if name == "s5"])
        os.kill(worker, signal.SIGKILL)
        hold.unlink()
        assert "graded 10 now" in batch.communicate(timeout=120)[0]
    assert [name for _, name in logged(log)].count("s5") == 2
    completed("batch", folder, "--out", tmp_path / "local")
    assert marks(tmp_path / "dask") == marks(tmp_path / "local")


def test_a_cluster_with_no_worker_left_is_told_and_then_given_up(course, tmp_path, monkeypatch):
    monkeypatch.setattr(grading, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(grading, "WORKERLESS_SECONDS", 0.2)
    labels = []
    with (
        cluster(tmp_path, 1, processes=False, protocol="tcp") as address,
        distributed.Client(address) as client,
        cluster_workers(address) as workers,
    ):
        client.run_on_scheduler(
            lambda dask_scheduler: dask_scheduler.close_worker(next(iter(dask_scheduler.workers)))
        )
        eventually(lambda: not client.nthreads())
        with pytest.raises(UserError, match="no worker"):
            course.batch({"ann.py": agent(7)}, None, workers, lambda x, *_: labels.append(x))
    assert labels[-1] == grading.NO_WORKERS


def test_a_cluster_under_tls(tmp_path):
    pem = str(tmp_path / "cluster.pem")
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=localhost"
    subprocess.run([*request.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    certificates = {f"tls_{role}_cert": pem for role in ("client", "scheduler", "worker")}
    security = distributed.Security(require_encryption=True, tls_ca_file=pem, **certificates)
    settings = {f"DASK_DISTRIBUTED__COMM__TLS__{key}": pem for key in ("CA_FILE", "CLIENT__CERT")}
    folder = unpacked({"ann.py": agent(7)}, tmp_path / "class")
    with cluster(tmp_path, 1, security=security, protocol="tls") as address:
        command = ["batch", folder, "--out", tmp_path / "out", "--scheduler", address]
        assert "needs certificates" in completed(*command, status=2)
        completed(*command, **settings)
    assert OutputFolder(tmp_path / "out").report("ann").score == 7


def test_which_addresses_are_private():
    private = ["tls://a.invalid:1", "tcp://127.0.0.1:1", "localhost:1", "tcp://[::1]:1"]
    exposed = ["tcp://a.invalid:1", "a.invalid", "tcp://0.0.0.0:1", "tcp://:1", "ws://localhost:1"]
    exposed += ["tcp://127.0.0.1.invalid:1", "tcp://a.invalid@127.0.0.1:1", "tcp://["]
    assert [address for address in private + exposed if is_private(address)] == private


def test_plain_tcp_beyond_loopback_is_refused_before_connecting(monkeypatch):
    monkeypatch.setattr(distributed, "Client", lambda *_, **__: pytest.fail("it connected"))
    with pytest.raises(UserError, match="unencrypted"), cluster_workers("tcp://a.invalid:1"):
        pass


@pytest.mark.parametrize("exposed", ["scheduler", "worker"])
def test_a_cluster_that_also_listens_in_the_open_gets_no_task(monkeypatch, exposed):
    addresses = dict.fromkeys(["scheduler", "worker"], "tls://a.invalid:1")
    addresses[exposed] = "tcp://a.invalid:1"
    client = MagicMock()
    client.run_on_scheduler.return_value = [addresses["scheduler"]]
    client.nthreads.return_value = {addresses["worker"]: 1}
    client.__exit__.return_value = False
    monkeypatch.setattr(distributed, "Client", lambda *_, **__: client)
    with pytest.raises(UserError, match=f"{exposed}.* listens"), cluster_workers("localhost:1"):
        pass
    client.get_executor.assert_not_called()
