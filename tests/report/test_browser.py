"""The pages as Chromium shows them, opened from disk."""

import pytest

from tests.support import reports
from tests.support.command import qgrade

ODD_NAME = "Zoë <img src=x onerror=document.title='run'> #1?%41"
TAB, ENTER = "\ue004", "\ue007"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    long = "w" * 300
    folder = reports.save(
        tmp_path_factory.mktemp("reports"),
        reports.right(),
        reports.wrong(),
        reports.crashed(findings=[reports.finding("crash", message=long)], source={long: long}),
        reports.failed(),
        reports.wrong(ODD_NAME, score=9, needs_review=True),
    )
    qgrade("view", ".", "--html", cwd=folder)
    return folder / "pages"


@pytest.fixture
def page(browser, site):
    browser.get_log("browser")  # drops what the service's tests left, such as a refused save
    browser.get((site / "index.html").as_uri())
    yield browser
    assert browser.get_log("browser") == []  # no script error, and nothing tried to load


def find(page, selector):
    return page.find_element("css selector", selector)


def names(page):
    cells = page.find_elements("css selector", "#students tbody th")
    return [cell.text for cell in cells if cell.is_displayed()]


def test_sorting_is_by_number_and_no_mark_goes_last(page):
    header = find(page, "#students thead th:nth-child(2)")
    header.click()
    assert names(page) == ["carol", "bob", "alice", "dave", ODD_NAME]
    header.click()
    assert names(page) == ["alice", "bob", "carol", "dave", ODD_NAME]
    assert header.get_attribute("aria-sort") == "descending"


@pytest.mark.parametrize(
    ("typed", "expected"),
    [("ALI", ["alice"]), ("zoe", [ODD_NAME]), ("discount bo", ["bob"]), ("nobody", [])],
)
def test_filtering_by_name_or_finding(page, typed, expected):
    find(page, "#filter").send_keys(typed)
    assert names(page) == expected
    assert find(page, "#shown").text == f"{len(expected)} of 5"


def test_the_keyboard_alone_filters_and_sorts(page):
    find(page, "#filter").send_keys(TAB)
    for key in " ", TAB, TAB, ENTER:
        page.switch_to.active_element.send_keys(key)
    assert names(page) == [ODD_NAME, "dave"]


def test_a_link_leads_to_the_student_the_line_at_fault_and_back(page):
    find(page, "#students tbody tr:last-child a").click()
    assert find(page, "h1").text == ODD_NAME
    assert page.title == f"{ODD_NAME}: 9 / 100"
    find(page, ".excerpt a").click()
    assert "target = reward" in find(page, ".fault:has(:target)").text
    find(page, "nav a").click()
    assert find(page, "h1").text == "5 submissions"


@pytest.mark.parametrize("width", [340, 760, 1200])
def test_no_page_is_wider_than_the_screen(page, site, width):
    screen = {"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    try:
        for path in site.rglob("*.html"):
            page.get(path.as_uri())
            assert page.execute_script("return document.documentElement.scrollWidth") <= width, path
    finally:
        page.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_print_unfolds_a_long_file(page, tmp_path):
    folder = reports.save(tmp_path, reports.right(source={"agent.py": "pass\n" * 200}))
    qgrade("view", ".", "--out", ".", cwd=folder)
    page.get((folder / "instructor" / "alice.html").as_uri())
    is_cut = (
        "const box = document.querySelector('.listing'); return box.scrollHeight > box.clientHeight"
    )
    assert page.execute_script(is_cut)
    page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    try:
        assert not page.execute_script(is_cut)
    finally:
        page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
