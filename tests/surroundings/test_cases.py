"""Whole submissions that once lost marks to the grader, through the command."""

import json
import shutil
from pathlib import Path

import pytest

import reference
from grader.assignment.store import load_assignment
from tests.support.algorithms import standard
from tests.support.command import qgrade, qgrade_in_process
from tests.support.files import ALICE, zipped
from tests.support.grading import codes, graded, graded_files, scores
from tests.support.sandboxes import needs_native

pytestmark = needs_native
CASES = Path(__file__).with_name("cases")


def report_of(file, assignment, tmp_path):
    options = "--assignment", assignment.folder, "--json", "--quick", "--sandbox", "native"
    return json.loads(qgrade_in_process("run", CASES / file, *options, cwd=tmp_path).stdout)


@pytest.mark.parametrize(
    "name", ["wrapper_global", "isinstance_discrete", "makes_a_folder", "plot_limits"]
)
def test_a_correct_loop_gets_full_marks(name, loop, tmp_path):
    report = report_of(f"{name}.py", loop, tmp_path)
    assert (report["score"], report["needs_review"]) == (100, False)


def test_taxi_has_an_action_mask(taxi, tmp_path):
    assert report_of("taxi_action_mask.py", taxi, tmp_path)["score"] == 100


def test_numba_can_keep_its_cache(tmp_path):
    assert report_of("numba_cache.py", standard("FrozenLake-v1"), tmp_path)["score"] == 100


def test_a_starter_cell_below_the_answer_is_held_with_both_cells(loop, tmp_path):
    (reason,) = report_of("starter_cell_below.ipynb", loop, tmp_path)["review_reasons"]
    assert "code cell 2 earns 0" in reason and "code cell 1 earns 100" in reason


@pytest.mark.thorough
def test_a_faulty_agent_that_does_not_compile_keeps_its_mark(assignment, tmp_path):
    report = report_of("dice_roll_timed.py", assignment, tmp_path)
    assert (report["score"], report["engine"], report["needs_review"]) == (95, "interpreted", False)


@pytest.mark.parametrize(
    "slip",
    [
        'print("step " + self.steps)',
        pytest.param("self.log.append(nil)", marks=pytest.mark.thorough),
    ],
)
def test_a_mistake_in_a_rare_log_gets_one_mark_under_both_engines(slip):
    source = (CASES / "print_typo.py").read_text().replace('print("step " + self.steps)', slip)
    source = source.replace("self.steps = 0", "self.steps, self.log = 0, []")
    reports = [graded(source, standard("4x7"), engine=e) for e in ("compiled", "interpreted")]
    assert [(each.score, each.engine) for each in reports] == [
        (100, "compiled"),
        (100, "interpreted"),
    ]


@pytest.mark.thorough
def test_running_out_of_memory_is_held(assignment, tmp_path):
    report = report_of("snapshots_and_clock.py", assignment, tmp_path)
    assert report["score"] == 100 or "memory limit" in report["review_reasons"][0]


def test_settings_that_never_work_for_this_way_of_breaking_ties_are_not_excused(tmp_path):
    report = report_of("epsilon_min_for_max.py", standard("FrozenLake-v1"), tmp_path)
    assert [check["score"] < check["max_score"] for check in report["checks"]] == [0, 0, 0, 1]


def test_the_reference_from_the_kits_wheel_is_held_as_a_copy(assignment):
    folder = Path(reference.__file__).parent
    copied = {f"reference/{path.name}": path.read_text() for path in folder.glob("*.py")}
    agent = {"agent.py": f"{ALICE}\nimport reference.agent\n"}
    for files in (copied, {"library.dat": zipped(copied)}):
        report = graded_files(agent | files, assignment, plan="quick")
        assert report.score == 100 and "copy of qgrade's own" in report.review_reasons[0]
    kit = {"qgrade-1-py3-none-any.whl": zipped(copied), "loop.py": copied["reference/loop.py"]}
    assert not graded_files({"agent.py": ALICE} | kit, assignment, plan="quick").needs_review


def test_a_new_world_has_no_task_2_that_the_handout_answers(tmp_path):
    qgrade_in_process("init", "lab", "--world", "cheese", cwd=tmp_path)
    report = graded(ALICE, load_assignment(tmp_path / "lab"))
    assert (scores(report), codes(report)) == ({"update": 50, "exploration": 30, "task1": 20}, [])


@pytest.mark.parametrize(("world", "goals"), [("Exits-v0", [5]), ("Corners-v0", [0, 15])])
def test_an_instructors_own_environment_is_found_beside_the_assignment(world, goals, tmp_path):
    shutil.copy(CASES / "books.py", tmp_path)
    qgrade("init", "lab", "--world", f"books:{world}", cwd=tmp_path)
    found = load_assignment(tmp_path / "lab").world
    assert found.goals.nonzero()[0].tolist() == goals
    arrivals = found.possible & found.goals[found.next_states]
    assert len(set(found.rewards[arrivals])) == 1 and not found.starts[found.terminals].any()


@pytest.mark.parametrize(
    ("name", "code", "words", "line"),
    [
        ("table_anew", "wrong-entry", "is emptied in every episode", 6),
        ("state_carried_over", "action-not-remembered", "episode starts is not remembered", 8),
        ("reset_tuple", "crash", "env.reset() returns (state, info)", 7),
    ],
)
def test_a_mistake_in_a_loop_gets_one_finding_at_its_line(name, code, words, line, loop, tmp_path):
    report = report_of(f"{name}.py", loop, tmp_path)
    (finding,) = (each for each in report["findings"] if not each["caused_by"])
    assert (finding["code"], finding["line"], report["needs_review"]) == (code, line, False)
    assert words in finding["message"]


def test_chances_that_add_up_to_more_than_one_are_a_wrong_expectation(tmp_path):
    report = report_of("expected_not_divided.py", standard("cliff", "expected-sarsa"), tmp_path)
    assert (report["findings"][0]["code"], report["needs_review"]) == ("wrong-expectation", False)
    assert "diverged" in report["findings"][1]["message"]
