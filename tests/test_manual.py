"""The manual agrees with itself and with the code."""

import re
from typing import get_args

import pytest

from grader.findings import FindingCode
from grader.presets.starting import COURSES
from grader.sandbox.limits import Limits
from grader.settings.interface import Interface
from grader.settings.model import Settings
from tests.support.command import qgrade
from tests.support.files import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXT = "".join(page.read_text("utf-8") for page in PAGES)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (name, anchor)


def test_every_setting_and_finding_code_is_described():
    names = [*Settings.model_fields, *Interface.model_fields, *Limits.model_fields]
    names += get_args(FindingCode)
    assert [name for name in names if not re.search(rf"[`\[\n]{name}\b", TEXT)] == []


def test_every_preset_is_listed(tmp_path):
    listed = "".join(qgrade("init", "--help", cwd=tmp_path).stdout.split())
    for course in COURSES.glob("[!_.]*"):
        assert course.name in listed and f"`{course.name}`" in TEXT
