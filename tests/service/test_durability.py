import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.batch.processes import completed, logged
from tests.lms.classes import agent
from tests.service.client import serving
from tests.support.waiting import eventually, is_running

pytestmark = pytest.mark.usefixtures("assignment")


def test_each_accepted_upload_gets_one_report_across_a_sigkill(tmp_path):
    folder, log, hold = tmp_path / "service", tmp_path / "log", tmp_path / "hold"
    hold.touch()
    with serving(folder, STANDIN_LOG=log, STANDIN_HOLD=hold) as service:

        def send(n):
            try:
                return service.submit(f"s{n}", agent(n, "hold" if n >= 3 else ""))
            except httpx.TransportError:
                return None

        early = [send(n) for n in range(3)]
        for answer in early:
            service.finished(answer)
        with ThreadPoolExecutor(50) as senders:
            answers = [senders.submit(send, n) for n in range(3, 53)]
            eventually(lambda: sum(answer.done() for answer in answers) >= 25)
            service.process.kill()
        token = service.token
    eventually(lambda: not any(is_running(pid) for pid, _ in logged(log)), 20)
    accepted = early + [answer.result() for answer in answers if answer.result()]
    assert len(accepted) >= 28

    with serving(folder, STANDIN_LOG=log) as service:
        assert service.token == token
        for answer in accepted:
            status = service.finished(answer)
            assert status["name"] == f"s{status['mark']:g}" == answer.json()["name"]
            reports = folder.glob(f"uploads/{status['id']}/reports/*.json")
            assert [path.stem for path in reports] == [status["name"]]
        names = [upload["name"] for upload in service.get("/api/uploads").json()]
    assert len(names) == len(set(names))
    assert [name for _, name in logged(log)].count("s0") == 1
    assert not list((folder / "partial").iterdir())


def test_a_full_queue_answers_429_and_a_stop_loses_nothing(tmp_path):
    folder, log, hold = tmp_path / "service", tmp_path / "log", tmp_path / "hold"
    hold.touch()
    with serving(folder, "--max-queue", "3", STANDIN_LOG=log, STANDIN_HOLD=hold) as service:
        with ThreadPoolExecutor(10) as senders:
            answers = list(senders.map(lambda n: service.submit("a", agent(n, "hold")), range(10)))
        assert sorted(answer.status_code for answer in answers) == [202] * 3 + [429] * 7
        accepted = [answer for answer in answers if answer.status_code == 202]
        assert service.delete(accepted[0].headers["location"]).status_code == 409
        assert "Another" in completed("serve", "--out", folder, "--port", "0", status=2)
        eventually(lambda: len(logged(log)) == 2)
        service.process.send_signal(signal.SIGTERM)
        assert "Traceback" not in service.process.communicate(timeout=30)[0]
    assert not list(folder.glob("uploads/*/reports/*.json"))
    with serving(folder, "--max-queue", "3") as service:
        assert [service.finished(answer)["state"] for answer in accepted] == ["done"] * 3
        assert service.submit("b", agent(1)).status_code == 202
