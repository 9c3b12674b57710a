import re
import subprocess
import sys

import httpx
import pytest

from grader.service import api, pages
from grader.service.gate import PUBLIC
from tests.batch.standin import HIDDEN
from tests.lms import importers
from tests.lms.classes import TAMSIN, ZOE, agent, download, gradebook
from tests.support.files import zipped


def upload_class(service, work, book, **fields):
    files = {"download": ("d.zip", zipped(download("canvas", work))), "gradebook": ("g.csv", book)}
    return service.post("/api/classes", files=files, data=fields)


def test_a_submission_gets_a_mark_a_report_and_pages(service):
    accepted = service.submit("Zoë #1?", agent(37.5))
    assert service.finished(accepted)["mark"] == 37.5
    api_path, name = accepted.headers["location"], "Zo%C3%AB%20%231_"
    assert service.get(f"{api_path}/reports/{name}").json()["score"] == 37.5
    page = api_path.removeprefix("/api")
    for path, is_instructors in (
        (f"{api_path}/reports/{name}", True),
        (f"{page}/reports/{name}", True),
        (f"{api_path}/reports/{name}/student", False),
        (f"{page}/feedback/{name}", False),
    ):
        text = service.get(path).raise_for_status().text
        assert "no-discount" in text and (HIDDEN in text) == is_instructors


def test_a_class_gets_its_gradebook_and_a_review_can_be_released(service):
    work = {TAMSIN: agent(90), ZOE: agent(50, "review")}
    accepted = upload_class(service, work, gradebook("canvas"), column="Lab 3")
    result, path = service.finished(accepted)["result"], accepted.headers["location"]
    assert result["files"] == ["gradebook.csv", "feedback.zip", "grades.csv"]
    assert importers.canvas(service.get(f"{path}/files/gradebook.csv").content) == {"4021": 9}
    assert service.post(f"{path}/rerun", data={"overrides": "["}).status_code == 422
    release = {"overrides": 'students."mülleribáñezzoë_4023".reviewed = true'}
    service.finished(service.post(f"{path}/rerun", data=release))
    assert importers.canvas(service.get(f"{path}/files/gradebook.csv").content)["4023"] == 5


def test_bad_input_is_refused_at_once_and_leaves_nothing(service):
    before = sorted(service.folder.glob("*/*"))
    refused = upload_class(service, {TAMSIN: agent(1)}, gradebook("canvas"))
    assert (refused.status_code, "Lab 3 (5512)" in refused.json()["detail"]) == (422, True)
    refused = service.post("/api/classes", files={"download": ("d.zip", b"no zip")})
    assert refused.json() == {"detail": "d.zip is damaged, or is not a zip archive."}
    assert sorted(service.folder.glob("*/*")) == before


def test_the_graders_failure_is_no_zero(service):
    status = service.finished(service.submit("ann", agent(1, "error")))
    assert (status["state"], status["mark"]) == ("failed", None)


def test_names_cannot_lead_out_of_the_uploads_folder(service):
    status = service.finished(service.submit("../../../x", agent(5), "../../../../agent.py"))
    assert (status["name"], status["mark"]) == ("_._.._.._x", 5)
    for path in ("files/..%2f..%2f..%2ftoken", "files/overrides.toml", "reports/..%2fupload"):
        assert service.get(f"/api/uploads/{status['id']}/{path}").status_code == 404
    assert service.get(f"/api/uploads/{status['id']}/reports/%00").status_code == 404


def test_an_upload_can_be_deleted(service):
    id_ = service.finished(service.submit("ann", agent(1)))["id"]
    assert service.delete(f"/api/uploads/{id_}").status_code == 204
    assert service.get(f"/api/uploads/{id_}").status_code == 404
    assert not list(service.folder.glob(f"*/{id_}"))


def test_the_size_limit_holds_with_or_without_a_declared_length(service):
    assert service.submit("ann", bytes(1_100_000)).status_code == 413
    form = httpx.Request("POST", service.url, files={"files": ("a.py", bytes(1_100_000))})
    headers = {"Content-Type": form.headers["Content-Type"]}
    chunked = service.post("/api/submissions", content=iter([form.read()]), headers=headers)
    assert chunked.status_code == 413


@pytest.mark.parametrize(
    "headers",
    [{}, {"Authorization": "Bearer wrong"}, {"Cookie": "qgrade_token="}, {"Accept": "text/html"}],
)
def test_no_route_serves_or_takes_data_without_the_token(service, headers):
    id_ = service.finished(service.submit("ann", agent(1)))["id"]
    routers = (api.grading, api.router, pages.router)
    routes = [r for router in routers for r in router.routes if r.path not in PUBLIC]
    assert len(routes) >= 22
    with httpx.Client(base_url=service.url, headers=headers, trust_env=False) as stranger:
        for route in routes:
            [method] = route.methods
            answer = stranger.request(method, route.path.format(id=id_, name="ann"))
            assert answer.status_code == 401 or answer.headers["location"] == "/login"
        for path in PUBLIC:
            assert not re.search(
                f"{id_}|{service.token}", stranger.get(path).raise_for_status().text
            )


def test_the_cookie_alone_cannot_change_anything(service):
    with httpx.Client(base_url=service.url, trust_env=False) as browser:
        assert browser.post("/login", data={"token": "wrong"}).status_code == 401
        browser.post("/login", data={"token": service.token})
        assert browser.get("/api/uploads").status_code == 200
        assert browser.post("/api/submissions").status_code == 401
    assert (service.folder / "token").stat().st_mode & 0o077 == 0


def test_schemathesis_finds_no_500(service, tmp_path):
    """Once with made-up paths, and once with those of a graded upload."""
    id_ = service.finished(service.submit("ann", agent(1)))["id"]
    for config in ("", f'[parameters]\n"path.id" = "{id_}"\n"path.name" = "ann"'):
        (tmp_path / "schemathesis.toml").write_text(config)
        command = [sys.executable, "-c", "from schemathesis.cli import schemathesis as s; s()"]
        command += [
            "run",
            f"{service.url}/openapi.json",
            "-H",
            f"Authorization: Bearer {service.token}",
        ]
        command += ["--checks", "not_a_server_error,response_schema_conformance", "--seed", "1"]
        command += ["--max-examples", "15", "--phases", "fuzzing" if config else "coverage,fuzzing"]
        if config:
            command += ["--exclude-method", "DELETE"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert result.returncode == 0, result.stdout + result.stderr
