"""From each system's download to the files that it imports."""

import ast
import io
import zipfile

import nbformat
import pytest

from grader.batch.exports import Topic
from grader.errors import UserError
from tests.batch.standin import HIDDEN
from tests.lms import importers
from tests.lms.classes import (
    ABSENT,
    FORMULA,
    NAMESAKE,
    PEOPLE,
    SYSTEMS,
    TAMSIN,
    ZOE,
    agent,
    download,
    gradebook,
)
from tests.support.files import zipped

CLASS = {TAMSIN: agent(100), NAMESAKE: agent(37.5), ZOE: agent(0), FORMULA: agent(80)}


def filled(exports):
    return next(content for name, content in exports.files.items() if "gradebook" in name)


def imported(system, exports):
    grades = importers.IMPORTERS[system](filled(exports))
    people = {p.user if system == "blackboard" else p.id: p for p in PEOPLE}
    return {people[key]: grade for key, grade in grades.items()}


def feedback(exports):
    with zipfile.ZipFile(io.BytesIO(exports.files["for-lms/feedback.zip"])) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_lms_gets_each_students_scaled_mark(course, system):
    exports = course.batch(download(system, CLASS), gradebook(system))
    assert imported(system, exports) == {TAMSIN: 10, NAMESAKE: 3.75, ZOE: 0, FORMULA: 8}
    assert exports.attention.sections()[Topic.ABSENT][0].count("Gone") == 1
    assert (Topic.ZERO in exports.attention.sections()) == (system == "moodle")
    assert len(list(course.out.glob("*.json"))) == len(CLASS)


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_failure_a_review_or_an_absence_leaves_the_lms_alone(course, system):
    work = {TAMSIN: agent(90), NAMESAKE: agent(50, "review"), ZOE: agent(0, "error")}
    book = gradebook(system, grades={TAMSIN: "6", ZOE: "7", ABSENT: "8"})
    exports = course.batch(download(system, work), book)
    assert imported(system, exports) == {TAMSIN: 9}
    listed = exports.attention.sections()
    assert [len(listed[topic]) for topic in (Topic.REVIEW, Topic.FAILED, Topic.ABSENT)] == [1, 1, 2]
    assert listed[Topic.REPLACED][0].endswith("6 becomes 9.00")
    assert len(list(course.out.joinpath("feedback").iterdir())) == 1


def test_an_excused_student_stays_excused(course):
    book = gradebook("canvas", grades={TAMSIN: "ex", NAMESAKE: "N/A"})
    exports = course.batch(download("canvas", CLASS), book)
    assert set(imported("canvas", exports)) == {ZOE, FORMULA}
    assert len(exports.attention.sections()[Topic.CLOSED]) == 2


def test_a_link_in_place_of_a_file_is_not_a_zero(course):
    files = download("canvas", {TAMSIN: agent(90)}) | {"gonened_4025_link.html": b""}
    assert imported("canvas", course.batch(files, gradebook("canvas"))) == {TAMSIN: 9}
    assert course.column("status")["gonened_4025"] == "needs-review"


def test_a_canvas_group_is_pointed_out_and_can_share_its_mark(course):
    exports = course.batch({"team7_4021_88_agent.py": agent(90)}, gradebook("canvas"))
    assert Topic.GROUP in exports.attention.sections()
    course.override("students.team7_4021.ids = [4021, 4023]")
    assert imported("canvas", course.export(gradebook("canvas"))) == {TAMSIN: 9, ZOE: 9}


@pytest.mark.parametrize("system", SYSTEMS)
def test_feedback_names_the_mistake_and_nothing_hidden(course, system):
    exports = course.batch(download(system, {NAMESAKE: agent(37.5)}), gradebook(system))
    if system == "blackboard":
        texts = [filled(exports).decode("utf-16")]
    else:
        texts = [content.decode() for content in feedback(exports).values()]
    texts += [page.read_text() for page in course.out.joinpath("feedback").iterdir()]
    assert [("no-discount" in text, HIDDEN in text) for text in texts] == [(True, False)] * 2
    assert HIDDEN in next(course.out.glob("*.json")).read_text()


def test_canvas_feedback_is_of_the_type_that_the_student_sent(course):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(agent(2).decode())])
    files = {
        "a_LATE_1_11_linked.py": agent(1),
        "b_2_22_lab.ipynb": nbformat.writes(notebook).encode(),
        "c_3_30_essay.pdf": b"",
        "c_3_33_work.zip": zipped({"agent.py": agent(3)}),
        "anon_k7Qx2_44_work.rar": b"",
    }
    exports = course.batch(files)
    sent = {importers.canvas_recipient(name): data for name, data in feedback(exports).items()}
    assert list(sent) == [("1", "11"), ("2", "22"), ("3", "33")]
    assert ast.parse(sent["1", "11"]).body == []
    nbformat.validate(nbformat.reads(sent["2", "22"].decode(), 4))
    assert zipfile.ZipFile(io.BytesIO(sent["3", "33"])).namelist() == ["feedback.html"]
    assert exports.attention.sections()[Topic.NO_FEEDBACK] == ["anon_k7Qx2"]


@pytest.mark.parametrize("system", ["moodle", "brightspace"])
def test_feedback_goes_back_in_the_downloaded_folders(course, system):
    files = download(system, CLASS)
    sent = feedback(course.batch(files))
    assert set(sent) == {n.replace("agent.py", "feedback.html") for n in files if "/" in n}
    if system == "moodle":
        assert set(map(importers.moodle_recipient, sent)) == {person.id for person in CLASS}


def test_a_bad_gradebook_is_told_before_any_grading(course):
    with pytest.raises(UserError, match="no header row"):
        course.batch(download("canvas", CLASS), b"name,mark")
    assert course.folder.report_names() == set()


def test_a_formula_stays_text_in_grades_csv(course):
    course.batch({f"{name}/agent.py": agent(1, name) for name in ("=cmd()", "@a", "x;+1", "Zoë")})
    assert set(course.column("id")) == {"'=cmd()", "'@a", "x;'+1", "Zoë"}
