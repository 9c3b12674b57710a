"""The service in headless Chromium."""

import pytest

from tests.batch.processes import CHEAP, QGRADE
from tests.lms.classes import NAMESAKE, TAMSIN, ZOE, agent, download, gradebook
from tests.service.client import serving
from tests.service.page import Page
from tests.support.files import ROOT, zipped

MARKUP = "<img src=x onerror=document.title=1>&amp;\x1b[31m"


@pytest.fixture
def page(browser):
    return Page(browser)


def test_a_real_submission_from_upload_to_report(page, tmp_path, assignment):
    with serving(tmp_path, *CHEAP, program=QGRADE) as service:
        page.sign_in(service)
        page.send("#submission", name="Alice", files=ROOT / "submissions" / "alice" / "agent.py")
        assert page.find("#mark").text == "100 / 100"
        page.find("#marks tbody a").click()
        assert "Task 1" in page.find("#task1").text


def test_a_class_is_uploaded_sorted_and_filtered(page, service, tmp_path):
    work = {TAMSIN: agent(100), NAMESAKE: agent(20), ZOE: agent(60)}
    (tmp_path / "d.zip").write_bytes(zipped(download("canvas", work)))
    (tmp_path / "g.csv").write_bytes(gradebook("canvas"))
    page.sign_in(service)
    page.send("#class", download=tmp_path / "d.zip", gradebook=tmp_path / "g.csv")
    assert "Choose one with --column" in page.find("#class [role=alert]").text
    page.pick("#class [name=column]", "Lab 3 (5512)")
    page.send("#class")
    assert "gradebook.csv" in page.find("#files").text
    page.find("#files a").click()
    page.find("#students thead th:nth-child(2) button").click()
    assert [name[-6:] for name in page.students()] == ["(4022)", "(4023)", "(4021)"]
    page.find("#filter").send_keys("zoe")
    assert page.students() == ["Müller-Ibáñez, Zoë (4023)"]
    page.find("#students tbody a").click()
    assert "no-discount" in page.find(".finding").text


def test_a_class_needs_no_gradebook_and_a_mark_can_be_changed(page, service, tmp_path):
    (tmp_path / "d.zip").write_bytes(zipped({"ann.py": agent(40, "review"), "bo.py": agent(1)}))
    page.sign_in(service)
    page.send("#class", download=tmp_path / "d.zip")
    page.find("#next").click()
    page.find("#whole summary").click()
    page.send("#marking", mark=77, comment=f"\n</textarea>{MARKUP[:-5]}")
    assert "a mark needs a reason" in page.find("#marking [role=alert]").text
    page.send("#marking", reason='"><img src=x>')
    assert page.find("#marks tbody:has(tr:first-child a[href*=feedback]) td").text == "77"
    page.find("#marks tbody a").click()
    assert page.find("textarea").get_property("value") == f"\n</textarea>{MARKUP[:-5]}"
    assert page.find("[name=reason]").get_property("value") == '"><img src=x>'
    assert not page.all("img")


def test_markup_and_escapes_stay_text(page, service):
    files = {f"{MARKUP}.pdf": b"", f"{MARKUP}.py": agent(1, MARKUP), "bo.py": agent(2)}
    accepted = service.post("/api/classes", files={"download": (f"{MARKUP}.zip", zipped(files))})
    of_class = service.finished(accepted)["id"]
    service.finished(service.submit(MARKUP, agent(1)))
    page.sign_in(service)
    for path in ("/", "/class", f"/uploads/{of_class}/class", f"/uploads/{of_class}"):
        page.driver.get(service.url + path)
        text = page.find("main").text
        assert "onerror=document.title=1_&amp;" in text and "\x1b" not in text
        assert not page.all("img")
    assert "<img src=x" in text
