"""Marking by hand, through the API."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.batch.instructor import LATE
from tests.lms import importers
from tests.lms.classes import SYSTEMS, TAMSIN, agent, download, gradebook
from tests.support.files import zipped


def graded(service, files, book=None, **fields):
    """The path of a class's upload, once it is graded."""
    sent = {"download": ("d.zip", zipped(files))} | ({"gradebook": ("g", book)} if book else {})
    accepted = service.post("/api/classes", files=sent, data=fields)
    service.finished(accepted)
    return accepted.headers["location"]


def overrides_file(service, path):
    return service.folder / path.removeprefix("/api/") / "reports" / "overrides.toml"


def test_many_markers_at_once_lose_no_edit(with_report):
    path = graded(with_report, {f"s{n}.py": agent(50) for n in range(8)})

    def mark(n):
        fields = {"points.report": n // 2} if n % 2 else {"comment": f"To s{n // 2}"}
        edit = {"set": fields, "seen": dict.fromkeys(fields)}
        with_report.patch(f"{path}/marks/s{n // 2}", json=edit).raise_for_status()
        with_report.get(f"{path}/files/grades.csv").raise_for_status()

    with ThreadPoolExecutor(8) as markers:
        list(markers.map(mark, range(16)))
    assert [line["mark"] for line in with_report.get(path).json()["result"]["marks"]] == [
        *range(50, 58)
    ]
    for n in range(8):
        assert with_report.get(f"{path}/reports/s{n}/student").json()["comment"] == f"To s{n}"


def test_of_several_edits_to_one_field_one_is_saved_and_the_others_are_told(with_report):
    path = f"{graded(with_report, {'a.py': agent(1), 'b.py': agent(2)})}/marks/a"

    def mark(points):
        edit = {"set": {"points.report": points}, "seen": {"points.report": None}}
        return with_report.patch(path, json=edit)

    with ThreadPoolExecutor(6) as markers:
        saved, *refused = sorted(markers.map(mark, range(6)), key=lambda a: a.status_code)
    fields = with_report.get(path).json()["fields"]
    assert saved.json()["fields"] == fields
    assert [(answer.status_code, answer.json()["now"]) for answer in refused] == [(409, fields)] * 5


def test_markers_are_given_different_students(with_report):
    path = graded(with_report, {"a.py": agent(1), "b.py": agent(2), "c.py": agent(3)})
    with_report.patch(f"{path}/marks/b", json={"set": {"points.report": 1}})
    given = [with_report.get(f"{path[4:]}/next").headers["location"][-1] for _ in range(3)]
    assert given == ["a", "c", "a"]


def test_the_file_keeps_its_comments_and_may_be_edited_beside_the_form(with_report):
    path = graded(with_report, {"a.py": agent(1), "b.py": agent(2)})
    file = overrides_file(with_report, path)
    mine = "# Agreed with Kim\n[students.a]  # see email\npoints = { report = 3 }  # thin\n"
    file.write_text(mine)
    with_report.patch(f"{path}/marks/a", json={"set": {"points.report": 4}})
    assert file.read_text() == mine.replace("3", "4")
    file.write_text(mine.replace("3", "6"))
    assert with_report.get(path).json()["result"]["marks"][0]["mark"] == 7
    file.write_text("[")
    assert "not valid TOML" in with_report.get(path[4:]).raise_for_status().text
    assert with_report.get(f"{path}/files/grades.csv").status_code == 422


def test_a_bad_edit_is_refused_and_changes_nothing(with_report):
    path = graded(with_report, {"a.py": agent(1), "b.py": agent(2)})
    before = overrides_file(with_report, path).read_text()
    for route, fields, message in (
        ("marks/a", '"points.report": 21', "are 20"),
        ("marks/a", '"points.task1": 21', "are 20"),
        ("marks/a", '"points.essay": 0', "the parts are"),
        ("marks/a", '"points.report": -1', "greater than"),
        ("marks/a", '"points.report": NaN', "finite"),
        ("marks/a", '"points": {"report": 1}', "no field"),
        ("marks/a", '"mark": 5', "needs a reason"),
        ("marks/a", '"mark": 121, "reason": "x"', "has 120"),
        ("marks/a", '"reason": "\\ud800"', "nicode"),
        ("marks/a", '"ids": [null]', "valid string"),
        ("marks/a", '"deadline": "2026-03-02"', "valid datetime"),
        ("late", '"percent_per_day": 10', "deadline: Field required"),
    ):
        headers = {"Content-Type": "application/json"}
        body = f'{{"set": {{{fields}}}}}'
        answer = with_report.patch(f"{path}/{route}", content=body, headers=headers)
        assert answer.status_code == 422 and message in answer.json()["detail"], fields
    assert overrides_file(with_report, path).read_text() == before


def test_a_late_policy_goes_with_its_last_field(service):
    path = graded(service, {"a.py": agent(1), "b.py": agent(2)})
    overrides_file(service, path).write_text(f"{LATE}grace_minutes = 0  # none\n")
    assert 'step="1" value="0"' in service.get(path[4:]).text
    fields = dict.fromkeys(["deadline", "timezone", "percent_per_day", "grace_minutes"])
    service.patch(f"{path}/late", json={"set": fields}).raise_for_status()
    assert overrides_file(service, path).read_text().strip() == "# none"


def test_a_single_submission_waits_for_its_report(with_report):
    status = with_report.finished(with_report.submit("ann", agent(90)))
    path = f"/api/uploads/{status['id']}"
    assert (status["state"], status["mark"]) == ("done", None)
    assert with_report.get(f"{path}/reports/ann/student").status_code == 404
    with_report.patch(f"{path}/marks/ann", json={"set": {"points.report": 7.5}})
    assert with_report.get("/api/uploads").json()[0]["mark"] == 97.5
    seen = with_report.get(f"{path}/reports/ann/student").json()
    assert (seen["score"], seen["max_score"]) == (97.5, 120)
    assert seen["manual"] == [{"name": "report", "score": 7.5, "max_score": 20}]


def test_files_are_listed_through_zips_and_a_page_among_them_is_never_shown(service):
    inner = zipped({"agent.py": agent(1), "a&b #1.pdf": b"%PDF", "x.html": b"<script>"})
    path = f"{graded(service, {'ann.zip': inner, 'bo.py': agent(2)})}/handed-in/ann"
    pdf, *others = service.get(path).json()
    assert (pdf, others) == (
        "ann.zip/a&b #1.pdf",
        ["ann.zip", "ann.zip/x.html", "ann.zip/agent.py"],
    )
    shown, saved = (service.get(f"{path}/file", params={"path": p}) for p in (pdf, others[1]))
    assert (shown.content, shown.headers["content-type"]) == (b"%PDF", "application/pdf")
    assert saved.headers["content-type"] == "application/octet-stream"
    for other in ("bo.py", "../../../token"):
        assert service.get(f"{path}/file", params={"path": other}).status_code == 404


@pytest.mark.parametrize("system", SYSTEMS)
def test_each_offered_column_can_be_filled_and_an_absent_student_marked(service, system):
    columns = service.post("/api/columns", files={"gradebook": gradebook(system)}).json()
    assert bool(columns) == (system != "moodle")
    path = graded(service, download(system, {TAMSIN: agent(90)}))
    for column in columns or [""]:
        book = {"gradebook": ("g", gradebook(system))}
        status = service.finished(
            service.post(f"{path}/rerun", files=book, data={"column": column})
        )
        assert column in status["result"]["how_to_import"]
        assert service.get(path[4:]).status_code == 200
    ned = re.search(r'reports/([^"]+)"><bdi>[^<]*Gone', service.get(path[4:]).text)[1]
    service.patch(f"{path}/marks/{ned}", json={"set": {"mark": 10, "reason": "x"}})
    filled = service.get(f"{path}/files/{status['result']['files'][0]}").content
    assert sorted(importers.IMPORTERS[system](filled).values()) == [1, 9]
