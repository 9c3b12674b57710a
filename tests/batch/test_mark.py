"""`qgrade mark`: a batch's own folder in the browser, between batches and pushes."""

import pytest

from grader.batch import folder as keeping
from grader.batch.folder import OutputFolder
from tests.batch.pushing import ANN, BO, NED, grades, name, push
from tests.lms.classes import TAMSIN, agent, gradebook, handed_in
from tests.service.client import marking
from tests.service.page import Page

API, REPORT = "/api/uploads/class", b"%PDF-1.4" + bytes(2_000_000)
MARK = f"{API}/marks/velltamsin_4021"


@pytest.fixture
def lab(me):
    return me.lab("lab", "[manual]\nreport = 20")


def work(score=50, report=REPORT):
    return handed_in("canvas", TAMSIN, {"agent.py": agent(score), "report.pdf": report})


def test_from_the_url_through_the_browser_to_the_lms(me, lab, lms, browser):
    lms.hand_in(ANN, {"agent.py": agent(100), "report.pdf": REPORT})
    lms.hand_in(BO, {"agent.py": agent(50)})
    assert "qgrade mark reports" in me.batch(lms.address, "--assignment", lab)
    with marking(me.out) as client:
        page = Page(browser)
        page.sign_in(client)
        page.look("folder")
        page.find("#marks a", name(ANN)).click()
        link = page.find("#handed-in a", "report.pdf").get_attribute("href")
        assert client.get(link).content == REPORT
        page.fill("#marking", {"points.report": 14, "comment": "Well argued."})
        with OutputFolder(me.out).locked(None):
            page.find("#save-next").click()
            page.find("#marking [role=alert]", "a batch or a push is using this folder")
            page.look("folder-in-use")
        page.find("#save-next").click()
        page.find("h1", name(BO))
        push(me)
        assert grades(lms) == {ANN: 19} and "Well argued." in lms.seen_by(ANN)[1]
        me.batch(lms.address)
        page.fill("#marking", {"points.report": 10})
        page.find("#save-next").click()
        page.find("#absent summary").click()
        page.find("#absent a", "Gone").click()
        page.fill("#marking", {"mark": 0, "reason": "Nothing handed in"})
        page.find("#save-next").click()
        page.find("#files", "qgrade push reports")
    push(me)
    assert grades(lms) == {ANN: 19, BO: 10, NED: 0}


def test_points_for_earlier_work_are_refused_or_held_until_confirmed(me, lab):
    page = "/uploads/class/reports/velltamsin_4021"
    me.batch(work(), "--assignment", lab)
    with marking(me.out) as client:
        edit = {"set": {"points.report": 5}, "work": client.get(MARK).json()["work"]}
        assert client.patch(MARK, json=edit).json()["mark"] == 55
        me.batch(work(score=60))
        assert client.get(MARK).json()["mark"] == 65 and "still apply" in client.get(page).text
        refused = client.patch(MARK, json=edit | {"set": {"reviewed": True}})
        assert refused.status_code == 409 and "changed since you opened it" in refused.text
        me.batch(work(score=60, report=REPORT[:-1] + b"!"))
        assert "before the written work changed" in client.get(page).text
        assert client.patch(MARK, json={"set": {"comment": "Seen."}}).json()["mark"] is None
        assert client.patch(MARK, json={"set": {}, "confirm": True}).json()["mark"] == 65


def test_a_save_leaves_no_export_with_the_old_mark(me):
    me.batch(work(), "--column", "Lab 3", book=gradebook("canvas"))
    before = me.filled
    with marking(me.out) as client:
        assert client.get(f"{API}/files/gradebook.csv").content == before
        assert client.delete(API).status_code == 405
        assert client.get(API, headers={"Authorization": ""}).status_code == 401
        assert client.patch(MARK, json={"set": {"mark": 70, "reason": "Appeal"}}).is_success
    assert not [*me.out.glob("*.csv"), *me.out.glob("for-lms/*"), *me.out.glob("feedback/*")]
    me.export("--column", "Lab 3", book=gradebook("canvas"))
    assert me.sent("canvas") == {"4021": 7}
    assert me.listed("Marks that moved") == ["velltamsin_4021: 50 becomes 70"]
    assert not me.listed("Kept or restored")


def test_the_gradebooks_absent_students_can_be_marked(me, lab):
    column = "--column", "Lab 3"
    me.batch(work(), "--assignment", lab, *column, book=gradebook("canvas"))
    with marking(me.out) as client:
        assert "Gone, Ned (4025)" in client.get("/uploads/class").text
        assert client.patch(f"{API}/marks/4025", json={"set": {"points.report": 12}}).is_success
    me.export(*column, book=gradebook("canvas"))
    assert me.sent("canvas") == {"4025": 1}


def test_a_file_that_is_not_kept_says_why(me, lab, monkeypatch):
    monkeypatch.setattr(keeping, "LARGEST_KEPT", 1000)
    me.batch(work(), "--assignment", lab)
    with marking(me.out) as client:
        assert client.get(f"{API}/handed-in/velltamsin_4021").json() == ["report.pdf", "agent.py"]
        assert (
            "over the limit"
            in client.get(f"{API}/handed-in/velltamsin_4021/file?path=report.pdf").text
        )


def test_a_folder_with_no_class_is_refused(me):
    assert "no class record" in me.qgrade("mark", status=2) and not me.out.exists()
