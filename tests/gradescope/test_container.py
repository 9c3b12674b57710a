"""The zip at work in a container with Gradescope's layout and default limits, and no Landlock."""

import ctypes.util
import io
import json
import os
import sys
import tarfile
import zipfile
from pathlib import Path

import docker
import pytest

from grader.gradescope.package import autograder_zip
from grader.sandbox.image import DEFAULT_BASE, download_wheels
from tests.suites.homework import homework
from tests.support.files import ALICE
from tests.support.sandboxes import needs_docker

pytestmark = [needs_docker, pytest.mark.skipif(sys.platform != "linux", reason="lends libseccomp")]

NO_LANDLOCK = {
    "defaultAction": "SCMP_ACT_ALLOW",
    "syscalls": [{"names": ["landlock_create_ruleset"], "action": "SCMP_ACT_ERRNO"}],
}
PYTHON = "/opt/qgrade/venv/bin/python"
FIRST_LINE_OF_ACT = "        values = self.q[state, actions]\n"
UNCOMPILABLE = """
import math, random
GAMMA = 0.9
alpha = epsilon = lambda k: math.exp(-0.015 * k)

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q, self.gamma = [[0.0] * n_actions for _ in range(n_states)], gamma

    def act(self, state, actions, epsilon):
        row = self.q[state]
        if random.random() < epsilon or not any(row):
            return random.choice(actions)
        return max(actions, key=row.__getitem__)

    def update(self, state, action, reward, next_state, next_actions, alpha):
        q = vars(self)["q"]
        future = max([q[next_state][a] for a in next_actions], default=0.0)
        q[state][action] += alpha * (reward + self.gamma * future - q[state][action])
"""
# Its control is the same function, run as root.
SNOOP = """
import glob, os, socket
def reached():
    attempts = {
        "secret": lambda: open("/autograder/source/assignment/secret"),
        "matrices": lambda: os.listdir("/autograder/source/assignment/generated"),
        "reference": lambda: open(glob.glob("/opt/qgrade/venv/lib/*/site-packages")[0]
                                  + "/reference/loop.py"),
        "results": lambda: open("/autograder/results/forged.json", "w"),
        "tmp": lambda: open("/tmp/left-behind", "w"),
        "shared memory": lambda: open("/dev/shm/left-behind", "w"),
        "harness": lambda: open("/proc/1/environ"),
        "signal": lambda: os.kill(1, 0),
        "socket": socket.socket,
    }
    got = []
    for name, attempt in attempts.items():
        try:
            attempt()
            got.append(name)
        except OSError:
            pass
    return f"reached {len(got)} of {len(attempts)} {got}"
"""


def put(container, files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(data), 0o755
            archive.addfile(entry, io.BytesIO(data))
    container.put_archive("/", buffer.getvalue())


def shell(container, command, **environment):
    status, output = container.exec_run(["bash", "-c", command], environment=environment)
    assert status == 0, output.decode()
    return output.decode()


def host_libseccomp():
    ctypes.CDLL(ctypes.util.find_library("seccomp"))
    maps = Path("/proc/self/maps").read_text().split()
    return Path(next(word for word in maps if "libseccomp" in word)).read_bytes()


@pytest.fixture(scope="module")
def container(assignment, tmp_path_factory):
    """Set up with no network: what setup.sh would download is lent to it."""
    client, folder = docker.from_env(timeout=600), tmp_path_factory.mktemp("gradescope")
    base = os.environ.get("QGRADE_BASE_IMAGE") or DEFAULT_BASE
    with zipfile.ZipFile(io.BytesIO(autograder_zip(assignment, 10, 768))) as archive:
        archive.extractall(folder / "source")
        files = {f"autograder/source/{name}": archive.read(name) for name in archive.namelist()}
    wanted = [*(folder / "source/requirements.txt").read_text().split(), "uv"]
    wanted += map(str, folder.glob("source/*.whl"))
    assert download_wheels(client, base, wanted, folder / "wheels")
    started = client.containers.run(
        base,
        ["sleep", "900"],
        detach=True,
        auto_remove=True,
        network_mode="none",
        security_opt=[f"seccomp={json.dumps(NO_LANDLOCK)}"],
        volumes={str(folder / "wheels"): {"bind": "/wheels", "mode": "ro"}},
    )
    try:
        files["autograder/run_autograder"] = files["autograder/source/run_autograder"]
        put(started, files | {"usr/lib/libseccomp.so.2": host_libseccomp()})
        shell(
            started,
            "ldconfig && mkdir /autograder/{results,submission} && /autograder/source/setup.sh",
            PIP_NO_INDEX="1",
            PIP_FIND_LINKS="/wheels",
            UV_OFFLINE="1",
            UV_FIND_LINKS="/wheels",
            UV_PYTHON="python3",
        )
        started.update(mem_limit="768m", memswap_limit="768m", cpu_period=100_000, cpu_quota=50_000)
        yield started
    finally:
        started.remove(force=True)


def graded(container, source):
    put(container, {"autograder/submission/agent.py": source.encode()})
    shell(container, "timeout 600 /autograder/run_autograder")
    return json.loads(shell(container, "cat /autograder/results/results.json"))


def alice_but_first(statement):
    assert FIRST_LINE_OF_ACT in ALICE
    return ALICE.replace(FIRST_LINE_OF_ACT, f"        {statement}\n{FIRST_LINE_OF_ACT}")


def test_a_compiled_agent(container):
    results = graded(container, ALICE)
    assert (results["score"], results["extra_data"]["engine"]) == (100, "compiled")
    assert [test["score"] for test in results["tests"]] == [30, 20, 20, 30]


def test_an_interpreted_agent(container):
    results = graded(container, UNCOMPILABLE)
    assert (results["score"], results["extra_data"]["engine"]) == (100, "interpreted")


def test_a_crashing_agent_that_reaches_nothing_private(container):
    landlock = "from grader.sandbox.local import has_landlock; print(has_landlock())"
    assert shell(container, f"{PYTHON} -c '{landlock}'") == "False\n"
    results = graded(container, SNOOP + alice_but_first("raise ValueError(reached())"))
    assert results["extra_data"]["findings"][0] == "crash"
    assert results["score"] < 100
    assert "ValueError: reached 0 of 9 []" in results["output"]
    put(container, {"control.py": f"{SNOOP}\nprint(reached())".encode()})
    assert "reached 9 of 9" in shell(container, f"{PYTHON} /control.py")


def test_an_agent_writes_in_its_working_folder_and_leaves_nothing(container):
    log = "        open('agent.log', 'x').write('started')\n        self.rng = rng\n"
    assert graded(container, ALICE.replace("        self.rng = rng\n", log))["score"] == 100
    assert shell(container, "find / -xdev -name agent.log -o -name 'qgrade-work-*'") == ""


def test_a_flood_of_memory_is_a_finding_and_not_a_killed_container(container):
    flood = "kept = [b'x' * 10**7 for _ in range(200)]"
    source = ALICE.replace("        self.rng = rng\n", f"        {flood}\n")
    assert graded(container, source)["extra_data"]["findings"][0] == "out-of-memory"


def test_the_graders_failure_leaves_no_mark(container):
    put(container, {"autograder/results/results.json": b'{"score": 0}'})
    put(container, {"autograder/submission/agent.py": ALICE.encode()})
    numpy = "/opt/qgrade/venv/lib/*/site-packages/numpy"
    command = f"chmod 700 {numpy}; ! /autograder/run_autograder; chmod 755 {numpy}"
    assert "qgrade gave no mark: The sandbox did not start" in shell(container, command)
    assert "results.json" not in shell(container, "ls /autograder/results")


def test_qgrade_installed_from_the_wheel_exports_the_same_wheel(container):
    export = "/opt/qgrade/venv/bin/qgrade export gradescope --assignment source/assignment"
    unpack = f"{PYTHON} -m zipfile -e autograder.zip again"
    compare = "cmp again/*.whl source/*.whl && echo same"
    assert shell(container, f"cd /autograder; {export} && {unpack} && {compare}").endswith("same\n")


def test_the_instructors_tests_run_and_cannot_be_read(container, tmp_path):
    test = "def test_reads_nothing(student): assert student.readable() == []"
    own = homework(tmp_path, {"tests/hidden/test_private.py": test}, '"agent.py"')
    with zipfile.ZipFile(io.BytesIO(autograder_zip(own, 10, 768))) as archive:
        names = [name for name in archive.namelist() if not name.endswith(".whl")]
        files = {f"autograder/source/{name}": archive.read(name) for name in names}
    source = (
        "import glob\n"
        "def readable():\n"
        "    folders = ['/tmp/*/qgrade_tests', '/autograder/source/assignment/tests']\n"
        "    return [path for folder in folders for path in glob.glob(folder + '/hidden/*')]"
    )
    shell(container, "cp -a /autograder/source /autograder/kept")
    try:
        put(container, files)
        (result,) = graded(container, source)["tests"]
    finally:
        shell(container, "rm -r /autograder/source && mv /autograder/kept /autograder/source")
    assert (result["name"], result["score"]) == ("Private", 12)
