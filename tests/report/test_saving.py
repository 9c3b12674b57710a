"""The page of `qgrade check`: what it shows beyond a student's, and the files that it saves."""

import base64
import csv
import io
from xml.etree import ElementTree

from grader.report.models import PracticeReport, for_student
from grader.report.pages import practice_page, report_page, student_page
from grader.report.terminal import print_report
from tests.report.hostile_text import ESCAPES, MARKUP, controls_in, saying
from tests.report.views import Parsed, printed
from tests.support import reports
from tests.support.waiting import eventually


def practice(report, lines=()):
    return PracticeReport(**dict(report), printed=list(lines))


def files_in(page):
    links = [attributes for _, attributes in Parsed(page).elements if "download" in attributes]
    return {a["download"]: base64.b64decode(a["href"].partition(",")[2]).decode() for a in links}


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_tables_hold_the_reports_numbers():
    report = reports.right()
    files, sets = files_in(practice_page(practice(report))), report.task1.sets
    table = [(row["schedule"], row["functional"]) for row in rows(files["task1-table.csv"])]
    assert table == [(each.schedule, str(each.functional)) for each in sets]
    steps = [row for row in rows(files["task1-set1-trials.csv"]) if row["curve"] == "mean steps"]
    assert [float(row["value"]) for row in steps] == sets[0].steps_per_trial.values
    policy = rows(files["task1-set1-policy.csv"])
    assert (policy[0]["state"], policy[0]["action"]) == ("1", str(sets[0].policy[0]))
    assert len(rows(files["task2-table.csv"])) == len(report.task2.matrices)


def test_each_figure_stands_alone():
    files = files_in(practice_page(practice(reports.right())))
    figures = {name: text for name, text in files.items() if name.endswith(".svg")}
    assert {"task1-set1-path.svg", "task1-set1-steps.svg"} < figures.keys()
    for text in figures.values():
        assert ElementTree.fromstring(text).tag == "{http://www.w3.org/2000/svg}svg"
        assert "var(" not in text
    assert ">100/(100+k)</text>" in figures["task1-schedules-by-step.svg"]


def test_output_and_names_stay_text():
    report = practice(saying(MARKUP + ESCAPES), [MARKUP, ESCAPES])
    page = practice_page(report)
    assert MARKUP in Parsed(page).text.partition("What your agent printed")[2]
    assert not {"img", "script"} & {tag for tag, _ in Parsed(page).elements}
    assert not controls_in(page) | controls_in(printed(print_report, report))
    for name, text in files_in(page).items():
        if name.endswith(".svg"):
            assert not ElementTree.fromstring(text).findall(".//{*}img")


def test_other_pages_save_nothing():
    report = reports.right()
    assert not files_in(report_page(report)) | files_in(student_page(for_student(report)))


def test_a_browser_saves_a_figure(browser, tmp_path):
    page = practice_page(practice(reports.right()))
    (tmp_path / "check.html").write_text(page, "utf-8")
    behaviour = {"behavior": "allow", "downloadPath": str(tmp_path)}
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", behaviour)
    browser.get((tmp_path / "check.html").as_uri())
    browser.find_element("link text", "steps (SVG)").click()
    saved = eventually(lambda: list(tmp_path.glob("*.svg")), seconds=30)
    assert saved[0].read_text() == files_in(page)[saved[0].name]
