"""Marking in headless Chromium."""

import pytest

from tests.lms import importers
from tests.lms.classes import TAMSIN, ZOE, agent, gradebook, handed_in
from tests.service.page import Page
from tests.support.files import zipped

WORK = {
    **handed_in("canvas", TAMSIN, {"agent.py": agent(100), "report.pdf": b"%PDF-1.4"}),
    **handed_in("canvas", ZOE, {"agent.py": agent(50, "review")}),
}


@pytest.fixture
def page(browser, with_report, tmp_path):
    """At the page of a class that has just been graded."""
    (tmp_path / "Lab 3.zip").write_bytes(zipped(WORK))
    (tmp_path / "export.csv").write_bytes(gradebook("canvas"))
    page = Page(browser)
    page.sign_in(with_report)
    page.fill("#class", {"download": tmp_path / "Lab 3.zip", "gradebook": tmp_path / "export.csv"})
    page.pick("#class [name=column]", "Lab 3 (5512)")
    page.look("upload")
    page.send("#class")
    page.find("#marks")
    return page


def test_from_the_upload_to_the_gradebook(page, with_report):
    page.look("held")
    page.find("#next").click()
    page.find("h1", "Zoë")
    page.find("[name=reviewed]").click()
    page.find("#checks summary").click()
    page.fill("#marking", {"points.report": 10, "comment": "Say why\nit decays."})
    page.look("review")
    page.find("#save-next").click()

    page.find("h1", "Tamsin")
    report = page.find("#handed-in a", "report.pdf").get_attribute("href")
    assert with_report.get(report).content == b"%PDF-1.4"
    page.fill("#marking", {"points.report": 17})
    page.find("#save").click()
    page.find(".saved")
    assert page.find(".mark").text == "117 / 120"
    page.look("saved")
    page.find("#next").click()

    page.find("#absent summary").click()
    page.find("#absent a", "Gone").click()
    page.fill("#marking", {"mark": 0, "reason": "Nothing handed in"})
    page.look("absent")
    page.find("#save-next").click()

    filled = page.find("#files a", "gradebook.csv").get_attribute("href")
    assert importers.canvas(with_report.get(filled).content) == {"4021": 9.75, "4023": 5, "4025": 0}
    page.look("done")
    page.find("#marks a", "Student's page").click()
    assert page.find("#comment p").text == "Say why\nit decays."
    page.look("student")
    page.driver.back()
    page.find("#files a").click()
    page.find("#students", "Gone, Ned (4025)")
    page.look("class")


def test_two_people_mark_one_student_at_once(page):
    driver, address = page.driver, page.find("#marks a", "vell").get_attribute("href")
    first = driver.current_window_handle
    driver.get(address)
    page.fill("#marking", {"points.report": 15, "comment": "From the first."})
    driver.switch_to.new_window()
    try:
        driver.get(address)
        page.find("#checks summary").click()
        page.fill("#marking", {"points.task1": 5, "comment": "From the second."})
        page.find("#save").click()
        page.find(".saved")
    finally:
        driver.close()
        driver.switch_to.window(first)

    page.find("#save").click()
    page.find("#marking [role=alert]", "Comment: From the second.")
    page.look("conflict")
    page.fill("#marking", {"comment": " From the second."})
    page.find("#save").click()
    page.find(".saved")
    assert page.find("#comment p").text == "From the first. From the second."
    assert page.find(".mark").text == "100 / 120"


def test_lateness_is_a_form_too(page):
    page.find("#late summary").click()
    deadline = page.find("#late [name=deadline]")
    page.driver.execute_script("arguments[0].value = '2026-03-02T21:00'", deadline)
    page.send("#late", timezone="Europe/London", percent_per_day=10)
    page.find("#late .saved")
    page.look("late")
    page.find("#marks a", "vell").click()
    page.find("#lateness summary").click()
    page.fill("#marking", {"points.report": 20, "days_late": 2})
    page.find("#save").click()
    page.find(".saved")
    assert page.find(".mark").text == "96 / 120"
