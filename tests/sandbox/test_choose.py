"""Which sandbox is used, what the user is told without one, and `qgrade doctor`."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest.mock import Mock

import docker
import pytest
from docker.errors import APIError, DockerException, ImageNotFound
from typer.testing import CliRunner

from grader.cli.app import app
from grader.errors import UserError
from grader.options import no_progress
from grader.sandbox import choose, image, local
from grader.sandbox.choose import OwnCodeSandbox, choose_sandbox
from grader.sandbox.container import DockerSandbox
from grader.sandbox.doctor import ESCAPES
from tests.sandbox.scripts import LIMITS, failure_of, run, start
from tests.support.files import offer_package
from tests.support.sandboxes import needs_docker, needs_native


@pytest.fixture
def fresh(monkeypatch, tmp_path):
    monkeypatch.setattr(choose, "_chosen", {})
    monkeypatch.setenv("QGRADE_HOME", str(tmp_path))


@pytest.fixture
def no_engine(fresh, monkeypatch):
    monkeypatch.setattr(docker, "from_env", Mock(side_effect=DockerException("no socket")))


@pytest.fixture
def empty_engine(fresh, monkeypatch):
    """A mock engine with no image and no registry."""
    client = Mock()
    client.version.return_value = {"Os": "linux", "Arch": "amd64"}
    client.api.inspect_image.side_effect = ImageNotFound("no image")
    client.api.inspect_distribution.side_effect = APIError("", explanation="no such host")
    monkeypatch.setattr(docker, "from_env", lambda **_: client)
    monkeypatch.delenv("QGRADE_BASE_IMAGE", raising=False)
    return client


@needs_docker
def test_docker_comes_first_and_is_chosen_once():
    sandbox = choose_sandbox(None, LIMITS)
    assert sandbox.name == "docker"
    assert choose_sandbox(None, LIMITS) is sandbox


@needs_native
def test_without_an_engine_it_is_native(no_engine):
    assert choose_sandbox(None, LIMITS).name == "native"
    with pytest.raises(UserError, match="no engine answers; install Docker"):
        choose_sandbox("docker", LIMITS)


def test_with_neither_it_refuses(no_engine, monkeypatch):
    monkeypatch.setattr(local, "has_landlock", lambda: False)
    with pytest.raises(UserError, match=r"(?s)only in a sandbox.*docker.*native.*Linux"):
        choose_sandbox(None, LIMITS)
    result = CliRunner().invoke(app, ["doctor"])
    assert (result.exit_code, "will not grade" in result.output) == (1, True)


@needs_native
def test_a_failed_pull_is_tried_again_only_when_docker_is_asked_for(empty_engine):
    for _ in range(2):
        choose._chosen.clear()
        assert choose_sandbox(None, LIMITS).name == "native"
    assert empty_engine.api.inspect_distribution.call_count == 1
    with pytest.raises(UserError, match=r"not be pulled \(no such host\); set QGRADE_BASE_IMAGE"):
        choose_sandbox("docker", LIMITS)
    assert empty_engine.api.inspect_distribution.call_count == 2


def test_own_code_pulls_and_builds_nothing_unless_asked(empty_engine, monkeypatch):
    monkeypatch.setattr(local, "has_landlock", lambda: False)
    assert OwnCodeSandbox(None, LIMITS, (), no_progress).name == "none"
    assert not empty_engine.api.inspect_distribution.called
    assert not empty_engine.images.build.called
    with pytest.raises(UserError, match="could not be pulled"):
        OwnCodeSandbox("docker", LIMITS, (), no_progress)


@needs_docker
def test_own_code_uses_an_image_that_is_there(monkeypatch):
    choose_sandbox("docker", LIMITS)
    monkeypatch.setattr(local, "has_landlock", lambda: False)
    assert OwnCodeSandbox(None, LIMITS, (), no_progress).name == "docker"


def test_a_named_base_image_is_never_pulled(empty_engine, monkeypatch):
    monkeypatch.setenv("QGRADE_BASE_IMAGE", "absent:1")
    with pytest.raises(UserError, match="absent:1, which the engine does not have"):
        choose_sandbox("docker", LIMITS)
    assert not empty_engine.api.inspect_distribution.called
    assert not empty_engine.api.pull.called


def test_the_image_is_built_once_by_many(empty_engine, monkeypatch):
    built = []

    def build(client, base, wanted, tag):
        time.sleep(0.2)
        built.append(tag)

    monkeypatch.setattr(image, "_image_id", lambda _, name: name in built or "python" in name)
    monkeypatch.setattr(image, "_build", build)
    with ThreadPoolExecutor(4) as pool:
        tags = pool.map(partial(image.ensure_image, empty_engine, (), no_progress), ["always"] * 4)
    assert list(tags) == built * 4


@needs_docker
def test_the_image_has_the_hosts_numpy_and_numba():
    script = "import numpy, numba\nresult = numpy.__version__, numba.__version__"
    with start("docker") as guest, start("none") as host:
        assert run(guest, script, patience=60) == run(host, script, patience=60)


@needs_native
def test_an_extra_package_can_be_imported(fresh, monkeypatch, tmp_path):
    offer_package("extra", "ANSWER = 42", tmp_path, monkeypatch)
    script = "import extra\nresult = extra.ANSWER"
    with choose_sandbox("native", LIMITS, ["extra"]).start(0, "selftest") as guest:
        assert run(guest, script) == 42
    with start("native") as guest:
        assert failure_of(guest, script).error_type == "ModuleNotFoundError"
    with pytest.raises(UserError, match="is no package"):
        choose_sandbox("native", LIMITS, ["--pre"])
    with pytest.raises(UserError, match=r"^pip could not get the assignment's packages.*absent"):
        OwnCodeSandbox(None, LIMITS, ["absent"], no_progress)


@needs_docker
@needs_native
def test_doctor_passes_both_sandboxes():
    result = CliRunner().invoke(app, ["doctor"])
    assert result.exit_code == 0, result.output
    assert "FAILED" not in result.output
    assert result.output.count("ok      stops opening network connections") == 2
    assert "ok      the engine limits memory" in result.output


@needs_docker
def test_doctor_names_a_limit_that_the_engine_ignores(monkeypatch):
    usual = DockerSandbox._host_config
    threads = {what: script for what, script in ESCAPES.items() if "threads" in what}
    monkeypatch.setattr("grader.sandbox.doctor.ESCAPES", threads)
    monkeypatch.setattr(DockerSandbox, "_host_config", lambda *a: usual(*a) | {"pids_limit": None})
    result = CliRunner().invoke(app, ["doctor", "--sandbox", "docker"])
    assert result.exit_code == 1
    assert "FAILED  the engine limits processes" in result.output
    assert "cgroup v2" in result.output
