"""A running service, and a client of it."""

from contextlib import closing, contextmanager

import httpx
from fastapi.testclient import TestClient

from grader.service.records import Records
from grader.service.server import make_app
from tests.batch.processes import STANDIN, started
from tests.support.waiting import eventually


class Client(httpx.Client):
    def submit(self, name, source, file="agent.py"):
        return self.post("/api/submissions", data={"name": name}, files={"files": (file, source)})

    def finished(self, accepted):
        """The status of an upload, given the answer that accepted it, once it is graded."""
        assert accepted.status_code == 202, accepted.text

        def status():
            upload = self.get(f"/api/uploads/{accepted.json()['id']}").json()
            return upload if upload["state"] in ("done", "failed") else None

        return eventually(status)


def serving(folder, *options, **variables):
    return _listening(["serve", "--out", folder, "--jobs", "2", *options], folder, **variables)


def marking(reports):
    return _listening(["mark", reports], reports / ".batch")


def marking_in_process(reports):
    """What `qgrade mark` serves, without the second that a process takes to start."""
    records = Records.of_folder(reports)
    headers = {"Authorization": f"Bearer {records.token}"}
    return closing(TestClient(make_app(records, 10**6), headers=headers))


@contextmanager
def _listening(command, folder, program=STANDIN, **variables):
    with started(*command, "--port", "0", program=program, **variables) as process:
        first = process.stdout.readline()
        assert first.startswith("Listening on http://127.0.0.1:"), first + process.stdout.read()
        url, token = first.split()[-1], (folder / "token").read_text().strip()
        headers = {"Authorization": f"Bearer {token}"}
        with Client(base_url=url, headers=headers, timeout=60, trust_env=False) as client:
            client.process, client.url, client.token, client.folder = process, url, token, folder
            yield client
