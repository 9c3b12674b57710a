import math
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.report.models import Curve
from grader.report.pages import listings, report_page
from grader.report.svg import board, lengths_chart, rates_chart
from grader.world_map import WorldMap
from tests.report.views import Parsed, pages, texts
from tests.support import reports

SAMPLES = [reports.right, reports.wrong, reports.crashed, reports.failed]


@pytest.mark.parametrize("sample", SAMPLES)
def test_pages_load_nothing_and_their_anchors_exist(sample):
    for page in pages(sample()):
        attributes = [attrs for _, attrs in Parsed(page).elements]
        ids = [attrs["id"] for attrs in attributes if "id" in attrs]
        assert len(ids) == len(set(ids))
        assert {attrs["href"] for attrs in attributes if "href" in attrs} <= {
            "data:,",
            *(f"#{id_}" for id_ in ids),
        }
        assert not any("src" in attrs for attrs in attributes)
        assert not re.search(r"url\(|@import|https?:", page)


def test_the_mark_and_findings_come_first():
    page = Parsed(report_page(reports.wrong()))
    sections = [attrs["id"] for tag, attrs in page.elements if tag == "section"]
    assert sections == ["findings", "notes", "source", "task1", "task2"]
    assert page.text.index("37.5 / 100") < page.text.index("Findings")


def test_what_was_not_played_is_not_drawn():
    page = Parsed(report_page(reports.wrong(task2=None)))
    assert len(page.of_class("unplayed")) == 6
    assert len(page.of_class("board")) == 2


def test_no_two_schedules_in_a_chart_look_alike():
    sets = [
        reports.changed(reports.task1_set(played="partly"), schedule=f"0.{n}") for n in range(6)
    ]
    page = report_page(reports.right(task1=reports.task1(sets), task2=None))
    charts = re.findall(r'class="card schedules">(.*?</svg>)', page, re.DOTALL)
    styles = [{line["class"] for line in Parsed(chart).of_class("series")} for chart in charts]
    assert [len(distinct) for distinct in styles] == [4, 2]


def test_the_line_at_fault_is_counted_as_python_counts_it():
    source = {"a.py": "one\n", "b.py": "one\f\x85\r\ntwo\rthree\n"}
    report = reports.crashed(source=source, findings=[reports.finding(file="b.py", line=3)])
    first, second = listings(report)
    assert (first.name, second.marked) == ("b.py", False)
    assert re.findall("<mark>(.*?)</mark>", first.lines) == ["three"]


@pytest.mark.parametrize(
    "place", [{"line": 999}, {"line": -1}, {"file": "gone.py"}, {"line": None}]
)
def test_a_line_outside_the_source_marks_nothing(place):
    page = Parsed(report_page(reports.crashed(findings=[reports.finding(**place)])))
    assert not page.of_class("fault")
    assert not page.of_class("excerpt")
    assert "leaves gamma out" in page.text


def test_a_board_puts_states_down_its_columns():
    world = WorldMap(kind="grid", rows=2, columns=3, start=1, goals=[6], obstacles=[4])
    result = reports.task1_set(
        path=[1, 3, 5, 3],
        loop=[3, 5, 3],
        policy=[2, 1, 2, None, 4, None],
        values=[-5.0, -9.0, 1.0, None, 900.0, None],
    )
    drawn = Parsed(board(world, result, "a board"))

    def centres(attrs):
        return re.findall(r"M(\d+ \d+)", attrs["d"])

    assert drawn.of_class("route")[0]["points"] == "10 10 30 10 50 10 30 10"
    assert sorted(centres(drawn.of_class("loop")[0])) == ["30 10", "50 10"]
    assert centres(drawn.of_class("obstacles")[0]) == ["30 30"]
    assert centres(drawn.of_class("arrows")[0]) == ["10 10", "10 30", "30 10", "50 10"]
    assert drawn.of_class("goal")[0]["transform"] == "translate(50 30)"
    shades = sorted(drawn.of_class("shade"), key=lambda attrs: float(attrs["opacity"]))
    assert [centres(shade) for shade in shades] == [["10 30"], ["10 10"], ["30 10"], ["50 10"]]


def test_a_graph_has_its_path_by_name_and_no_board():
    world = WorldMap(kind="graph", start=1, goals=[3], names=["home", "park", "shop"])
    task1 = reports.task1([reports.task1_set(path=[1, 2, 3])], world=world)
    page = Parsed(report_page(reports.right(task1=task1)))
    assert "home → park → shop" in " ".join(page.text.split())
    assert not page.of_class("board")


numbers = st.floats(allow_nan=False, allow_infinity=False)
curves = st.builds(Curve, k=st.lists(st.integers(-5, 10**9)), values=st.lists(numbers))
states = st.none() | st.lists(st.integers(-2, 120), max_size=6)


@given(curves)
def test_any_curve_stays_inside_its_chart(curve):
    for chart in rates_chart([curve], "rates"), lengths_chart(curve, 200, "trials"):
        parsed = Parsed(chart)
        _, _, width, height = map(int, parsed.elements[0][1]["viewbox"].split())
        for point in parsed.of_class("series")[0]["points"].split():
            x, y = map(float, point.split(","))
            assert math.isfinite(y)
            assert 0 <= x <= width
            assert 0 <= y <= height


@settings(max_examples=40)
@given(
    rows=st.none() | st.integers(-1, 12) | st.just(10**9),
    path=states,
    loop=states,
    policy=states,
    total=st.none() | numbers,
    optimum=numbers,
    score=numbers,
    most=numbers,
)
def test_every_view_takes_any_report_that_the_model_does(
    rows, path, loop, policy, total, optimum, score, most
):
    result = reports.task1_set(path=path, loop=loop, policy=policy, total_reward=total)
    task1 = reports.task1([result], world=reports.changed(reports.GRID, rows=rows))
    report = reports.right(
        title="The title",
        score=score,
        max_score=most,
        checks=[reports.changed(reports.right().checks[0], score=score, max_score=most)],
        task1=reports.changed(task1, optimal_total_reward=optimum),
        task2=reports.task2(path=path, loop=loop, total_reward=total),
    )
    assert all("The title" in view for view in pages(report) + texts(report))
