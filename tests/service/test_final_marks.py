"""The service's routes give the mark that the LMS gets, on the folder's own assignment."""

import shutil

from tests.batch.processes import completed
from tests.lms.classes import TAMSIN, ZOE, agent, download, gradebook
from tests.report.views import Parsed
from tests.service.client import serving
from tests.support.files import zipped


def test_every_route_gives_the_final_mark_and_none_a_held_one(service):
    work = download("moodle", {TAMSIN: agent(38), ZOE: agent(50, "review")})
    files = {"download": ("d.zip", zipped(work)), "gradebook": ("g.csv", gradebook("moodle"))}
    id_ = service.finished(service.post("/api/classes", files=files))["id"]
    page, tamsin, zoe = f"/uploads/{id_}", "Tamsin Vell_4021", "Zoë Müller-Ibáñez_4023"
    overrides = f'students."{tamsin}" = {{mark = 60, reason = "private"}}'
    service.finished(service.post(f"/api{page}/rerun", data={"overrides": overrides}))

    seen = service.get(f"/api{page}/reports/{tamsin}/student")
    assert (seen.json()["score"], seen.json()["submission"]) == (60, tamsin)
    assert "private" not in seen.text
    for path in (
        f"{page}/feedback/{tamsin}",
        f"{page}/reports/{tamsin}",
        f"{page}/class",
        "/class",
    ):
        assert "Tamsin Vell (4021) 60" in " ".join(Parsed(service.get(path).text).text.split())
    for path in (f"/api{page}/reports/{zoe}/student", f"{page}/feedback/{zoe}"):
        assert service.get(path).status_code == 404


def test_a_service_keeps_its_assignment_and_refuses_the_next(tmp_path, assignment):
    folder, labs = tmp_path / "service", [tmp_path / "lab3", tmp_path / "lab4"]
    for lab in labs:
        shutil.copytree(assignment.folder, lab)
        (lab / "assignment.toml").write_text(f'title = "{lab.name}"')
    with serving(folder, "--assignment", labs[0]) as service:
        service.finished(service.submit("ann", agent(1)))
    with serving(folder) as service:
        assert "lab3" in service.get("/").text
    command = ["serve", "--out", folder, "--port", "0", "--assignment", labs[1]]
    assert "another assignment" in completed(*command, status=2)


def test_a_rerun_can_name_the_column_and_a_refused_one_keeps_the_result(service):
    work = zipped(download("canvas", {TAMSIN: agent(90)}))
    files = {"download": ("d.zip", work), "gradebook": ("g.csv", gradebook("canvas"))}
    accepted = service.post("/api/classes", files=files, data={"column": "Lab 3"})
    result, path = service.finished(accepted)["result"], accepted.headers["location"]
    assert service.post(f"{path}/rerun", data={"column": "Lab 9"}).status_code == 422
    assert service.get(path).json()["result"] == result
    again = service.finished(service.post(f"{path}/rerun", data={"column": "5512"}))
    assert (again["state"], again["target"]["column"]) == ("done", "5512")
