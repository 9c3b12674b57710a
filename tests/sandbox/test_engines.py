"""Engines and Docker clients that are set up otherwise than the usual one."""

import io
import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import Mock

import docker
import pytest

from grader.sandbox import image
from grader.sandbox.engine import HEADER, Attachment
from grader.sandbox.failures import SandboxError, Unavailable
from grader.sandbox.guest import Guest
from tests.support.sandboxes import needs_docker

pytestmark = pytest.mark.filterwarnings("ignore:docker-credential-absent")


@pytest.fixture
def missing_helper(monkeypatch, tmp_path):
    (tmp_path / "config.json").write_text('{"credsStore": "absent"}')
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))


@pytest.fixture
def engine(missing_helper):
    """A client of a mock engine, which answers a pull with `engine.log`."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            time.sleep(client.delay)
            self.answer({})

        def do_POST(self):
            client.pulls.append(self.path)
            self.answer(*client.log)

        def answer(self, *entries):
            self.send_response(200)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            for line in (*(json.dumps(entry).encode() for entry in entries), b""):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        client = docker.DockerClient(f"tcp://127.0.0.1:{server.server_port}", "1.44", timeout=1)
        client.delay, client.pulls, client.log = 0, [], [{"status": "Done"}]
        yield client
        server.shutdown()


def test_a_slow_registry_is_waited_for_and_a_missing_helper_done_without(engine):
    engine.delay = 5
    image._pull(engine, "python:3")
    assert engine.pulls == ["/v1.44/images/create?tag=3&fromImage=python"]


def test_a_pull_that_fails_midway_gives_its_cause(engine):
    engine.log = [{"status": "Downloading"}, {"error": "no space left on device"}]
    with pytest.raises(Unavailable, match=r"not be pulled \(no space left on device\)"):
        image._pull(engine, "python:3")


def test_an_image_with_an_older_python_is_refused(tmp_path):
    client = Mock()
    client.containers.run.return_value = json.dumps([[3, 10], "x86_64", "2.36"])
    with pytest.raises(Unavailable, match=f"has Python 3.10; it needs {image.PYTHON} or later"):
        image.download_wheels(client, "old", [], tmp_path)


@needs_docker
def test_a_build_under_the_local_log_driver_and_a_missing_helper(
    missing_helper, monkeypatch, tmp_path
):
    client, tag = docker.from_env(), f"qgrade-test:{os.getpid()}"
    create = client.api.create_container

    def with_local_as_default(*, host_config, **others):
        chosen = {"LogConfig": {"Type": "local"}} | host_config
        return create(host_config=chosen, **others)

    monkeypatch.setattr(client.api, "create_container", with_local_as_default)
    monkeypatch.setattr(image, "pip", Mock())
    monkeypatch.setattr(image, "DOCKERFILE", tmp_path / "Dockerfile")
    image.DOCKERFILE.write_text("ARG BASE\nFROM ${BASE}\nLABEL test=built")
    image._build(client, os.environ.get("QGRADE_BASE_IMAGE", image.DEFAULT_BASE), [], tag)
    assert client.images.get(tag).labels["test"] == "built"
    client.images.remove(tag)


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_named_pipe_that_ends_lets_no_error_out_of_a_thread():
    source = io.BytesIO(HEADER.pack(2, 7) + b"no room")

    def receive(buffer):
        return source.readinto(buffer) or closed()

    def closed(*_):
        raise RuntimeError("Can not reuse socket after connection was closed.")

    pipe = Mock(["settimeout"], recv_into=receive, sendall=closed, shutdown=closed, close=closed)
    stream = Attachment(pipe)
    link = Mock(source=stream, sink=stream, destroy=stream.shut_down, release=stream.close)
    guest = Guest(link, b"bundle", 0, 10)
    guest._reader.join()
    with pytest.raises(SandboxError, match="no room"):
        guest.ask(Mock(fields={}, arrays={}))
