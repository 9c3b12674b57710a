"""No option, and no rerun, changes a mark."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.variants import ASPECTS, agent_source, settings_source
from grader.checks.runs import SHORT_RUN_STEPS, Award, ScoredRun
from grader.grading.player import Player
from grader.grading.probing import run_probes
from grader.grading.scored_runs import set_plan
from grader.sandbox.failures import AgentFailure
from grader.sandbox.guest import Guest
from tests.support.algorithms import standard
from tests.support.files import ALICE
from tests.support.grading import alice_with, codes, graded, guests_for, scores
from tests.support.sandboxes import needs_native

pytestmark = needs_native

BUGS = [("", ""), ("rate = ", "rate = 0.2 + 0 * "), ("self.gamma * max", "0.8 * max")]


@pytest.fixture
def small():
    """For tests that play in CPython."""
    return standard("4x7")


def without_times(report):
    return report.model_dump(exclude={"task1": {"sets": {"__all__": {"mean_seconds"}}}})


@settings(max_examples=2)
@given(
    st.fixed_dictionaries({name: st.sampled_from(list(ways)) for name, ways in ASPECTS.items()}),
    st.sampled_from(["exp(-0.015*k)", "100/(100+k)"]),
    st.sampled_from(BUGS),
)
def test_quick_and_full_and_one_job_and_two_give_one_mark(assignment, choices, schedule, bug):
    source = agent_source(choices, settings_source(schedule, schedule)).replace(*bug)
    # The full plan plays each set `runs` times. Two are enough to keep both jobs busy.
    own = replace(assignment, settings=assignment.settings.model_copy(update={"runs": 2}))
    quick, full = graded(source, own, "quick", jobs=1), graded(source, own, "full", jobs=2)
    assert (quick.plan, full.plan) == ("quick", "full")
    assert (quick.checks, quick.findings) == (full.checks, full.findings)


def test_both_engines_play_the_same_runs(small):
    compiled = graded(ALICE, small)
    interpreted = graded(ALICE, small, engine="interpreted", jobs=2)
    assert (compiled.engine, interpreted.engine) == ("compiled", "interpreted")
    assert without_times(compiled) == without_times(interpreted) | {"engine": "compiled"}


@pytest.mark.parametrize(
    "bug", [("self.gamma * future", "future"), ("random() < epsilon", "random() < 0")]
)
def test_a_mistake_that_never_succeeds_gets_one_short_run_under_both_engines(bug, assignment):
    (part,) = assignment.parts
    one_world = replace(assignment, parts=(replace(part, task1=None, hidden=part.hidden[:1]),))
    reports = [graded(alice_with(*bug), one_world, engine=e) for e in ("compiled", "interpreted")]
    assert [report.engine for report in reports] == ["compiled", "interpreted"]
    (compiled,), (interpreted,) = (report.task2.matrices for report in reports)
    assert compiled == interpreted
    assert (compiled.score, compiled.runs) == (0, 1) and compiled.steps <= SHORT_RUN_STEPS


def test_a_mistake_that_succeeds_slowly_is_played_to_its_success(assignment):
    report = graded(alice_with("self.gamma * future", "0.9 * future"), assignment)
    assert (codes(report), scores(report)["task1"]) == (["fixed-gamma"], 20)
    assert max(each.steps for each in report.task1.sets) > SHORT_RUN_STEPS


@pytest.mark.parametrize("generator", ["np.random.default_rng(7)", "np.random.default_rng()"])
def test_an_agent_with_its_own_generator_gets_the_same_full_marks_every_time(generator, assignment):
    source = alice_with("self.rng = rng", f"self.rng = {generator}")
    first, second = graded(source, assignment), graded(source, assignment, jobs=2)
    assert (first.score, codes(first)) == (100, [])
    assert without_times(first) == without_times(second)


def test_an_agent_that_cannot_be_compiled_keeps_its_marks_and_is_told_the_line(small):
    source = alice_with("target = reward", "eval('0')\n        target = reward")
    report = graded(source, small, plan=None, jobs=2)
    line = source[: source.index("eval")].count("\n") + 1
    assert (report.engine, report.plan, sum(scores(report).values())) == (
        "interpreted",
        "quick",
        100,
    )
    assert any(f"agent.py, line {line}" in note for note in report.notes)
    assert {found.played for found in report.task1.sets if not found.scored} == {"not"}


def test_a_failed_compiled_run_keeps_its_mark_and_is_not_called_compiled(small, monkeypatch):
    ask, failed = Guest.ask, []

    def ask_with_broken_machine_code(guest, request, **options):
        if request.fields["op"] == "advance" and request.fields["parallel"]:
            failed.append(request.fields["run"])
            raise AgentFailure("crash", "the compiled code raised")
        return ask(guest, request, **options)

    monkeypatch.setattr(Guest, "ask", ask_with_broken_machine_code)
    report = graded(ALICE, small, jobs=2)
    assert len(failed) == sum(found.scored for found in report.task1.sets) + 3  # and the matrices
    assert (report.score, codes(report), report.engine) == (100, [], "interpreted")


def test_idle_moves_give_a_self_seeded_agent_new_runs(assignment):
    source = alice_with("self.rng = rng", "self.rng = np.random.default_rng(7)")
    (part,) = assignment.parts
    plan = set_plan(assignment, part, 0, step_cap=500)  # in which the optimum itself loops
    scored_run = ScoredRun(("test",), plan, (Award(plan.threshold, 1.0),), lambda: False)
    with guests_for(source, assignment) as guests:
        player = Player(guests, run_probes(guests))
        outcomes = player.attempt(scored_run).outcomes
    assert len({outcome.table.tobytes() for outcome in outcomes}) == len(outcomes) - 1 == 9
