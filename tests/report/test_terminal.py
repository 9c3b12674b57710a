import os
import re
import subprocess
import sys

import pytest

from grader.report import wording
from grader.report.grid import policy_in_characters
from grader.report.terminal import print_report
from grader.world_map import WorldMap
from tests.report.views import printed
from tests.support import reports
from tests.support.files import ROOT


def lines_of(report):
    return [" ".join(line.split()) for line in printed(print_report, report).splitlines()]


def test_a_right_agent():
    lines = lines_of(reports.right())
    assert lines[0] == "alice: 100 / 100"
    assert "sandbox native, engine compiled, plan full" in lines[1]
    assert "0.9 * 100/(100+k) 10/10 10/10 0.25 s 10/10" in lines
    assert "gamma 0.5, 1/k 1 -> 2 -> 1 (expected)" in lines
    assert "> > > > > > > > > G" in lines
    assert "total reward 2,000, the optimum" in lines
    assert "hidden-3 10 / 10 45,678 total reward 2,345, the optimum" in lines


def test_a_wrong_agent():
    lines = lines_of(reports.wrong())
    assert any(re.fullmatch(r"Task 1 0 / 20 \.+ caused by no-discount", line) for line in lines)
    assert "2. dead-loop (Task 1; caused by no-discount)" in lines
    assert "0.5 1/k not played 0/10" in lines
    assert "0.9 * 100/(100+k) 1/1 0/1 - 10/10 in part" in lines
    assert "gamma 0.9, 100/(100+k) 1 -> 2 -> 1" in lines


def test_the_graders_failure_shows_its_reason_and_no_mark():
    lines = lines_of(reports.failed())
    assert lines[0] == "dave: no mark"
    assert "The sandbox was lost." in lines


def test_a_matrix_that_was_not_played_says_so():
    task2 = reports.task2(score=0, runs=0, functional=None, path=None, total_reward=None)
    assert "hidden-1 0 / 10 45,678 not played" in lines_of(reports.right(task2=task2))


def test_a_task_that_was_not_played_at_all_takes_one_line():
    lines = lines_of(reports.wrong(task1=reports.task1([reports.task1_set(played="not")] * 8)))
    assert lines[lines.index("Task 1") + 1 :][:2] == ["not played", ""]


def test_the_scored_set_that_failed_is_the_one_drawn():
    sets = [reports.task1_set(), reports.task1_set(0.9, "(1+5*log(k))/k", works=False)]
    lines = lines_of(reports.right(task1=reports.task1(sets)))
    assert "Greedy path (gamma 0.9, (1+5*log(k))/k)" in lines


def test_a_grid_of_any_shape_with_obstacles():
    world = WorldMap(kind="grid", rows=2, columns=4, start=1, goals=[8], obstacles=[4, 7])
    policy, values = [2, 1, 2, None, 4, 2, None, None], [0.5, -12.34, 1, None, 2500, 0, None, None]
    looping = reports.task1_set(path=[1, 3, 5, 3], loop=[3, 5, 3], policy=policy, values=values)
    assert policy_in_characters(world, looping) == [
        " > 0.50 [>]1.00 [<]2500  #",
        " ^ -12.3 #       > 0.00  G",
    ]


def test_a_lake_is_drawn_along_its_rows_with_its_own_actions():
    ways = ["left", "down", "right", "up"]
    lake = {"kind": "grid", "rows": 2, "columns": 2, "start": 0, "goals": [3], "obstacles": [2]}
    world = WorldMap(**lake, first=0, by_rows=True, directions=ways, is_random=True)
    played = reports.task1_set(path=None, goal_chance=0.5, policy=[2, 1, None, None], values=None)
    assert policy_in_characters(world, played) == [" >       v", " #       G"]


def test_a_graph_is_told_by_its_node_names():
    world = WorldMap(kind="graph", start=1, goals=[3], names=["home", "park", "shop"])
    task1 = reports.task1([reports.task1_set(works=False)], world=world)
    assert "dead loop home -> park -> home" in lines_of(reports.right(task1=task1))


@pytest.mark.parametrize(
    ("total", "optimum", "expected"),
    [
        (98.99, 100, "98.99, 98.9% of the optimum 100"),
        (0.1 + 0.2, 0.3, "0.3, the optimum"),
        (-3, -2, "-3 (the optimum is -2)"),
        (-1, 0, "-1 (the optimum is 0)"),
    ],
)
def test_total_reward_against_the_optimum(total, optimum, expected):
    assert wording.against_optimum(total, optimum) == expected


def test_printing_loads_no_heavy_library_and_suits_an_ascii_terminal():
    program = (
        "import sys; from grader.report.terminal import print_report;"
        "from tests.support.reports import right; print_report(right('\\u674e'));"
        "print(sorted({'numpy', 'numba', 'jinja2', 'rich'} & sys.modules.keys()))"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", program],
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        cwd=ROOT,
        text=True,
    )
    assert output.startswith("\\u674e: 100 / 100")
    assert output.endswith("[]\n")
