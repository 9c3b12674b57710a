import pytest
from pydantic import ValidationError

from grader.calibration.results import ReferenceResult
from grader.report.models import StudentReport, for_student
from grader.report.pages import report_page, student_page
from grader.report.terminal import print_report
from grader.report.wording import student_text
from tests.report.views import printed
from tests.support import reports


def student_views(report):
    student = for_student(report)
    return [
        repr(student),
        student.model_dump_json(serialize_as_any=True),
        student_text(student),
        student_page(student),
        printed(print_report, student),
    ]


def test_nothing_hidden_changes_what_a_student_sees():
    hidden = reports.task2(
        name="SECRET", remark="SECRET", steps=777, runs=3, path=[1, 11, 1], loop=[1, 11, 1]
    )
    fingerprint = reports.changed(reports.right().fingerprint, assignment="SECRET")
    leaky = reports.right(task2=hidden, error="SECRET", fingerprint=fingerprint)
    assert student_views(leaky) == student_views(reports.right())
    assert "SECRET" in report_page(leaky)
    assert "SECRET" in printed(print_report, leaky)


def test_the_model_refuses_the_instructors_task2():
    with pytest.raises(ValidationError, match="task2"):
        StudentReport(**dict(reports.right()))


def test_the_students_template_leaves_out_the_hidden_part_of_any_report():
    assert "SECRET" not in student_page(reports.right(task2=reports.task2(remark="SECRET")))


def test_what_is_safe_is_kept():
    report = reports.wrong()
    student = for_student(report)
    for field in ("score", "checks", "findings", "notes", "source"):
        assert getattr(student, field) == getattr(report, field)
    assert student.task2.alpha == report.task2.alpha
    own = {"path", "loop", "total_reward", "functional", "policy", "steps_per_trial", "bar"}
    for seen, whole in zip(student.task1.sets, report.task1.sets, strict=True):
        assert seen.model_dump(include=own) == whole.model_dump(include=own)


def test_the_reference_and_the_optimum_do_not_change_what_a_student_sees():
    task = reports.right().task1
    reference = ReferenceResult(runs=77, goal_reached=7, functional=7, mean_steps_per_trial=777)
    sets = [
        reports.changed(
            each,
            reference=reference,
            optimum_loops=not each.optimum_loops,
            optimal_total_reward=7777,
        )
        for each in task.sets
    ]
    task = reports.changed(task, optimal_total_reward=7777, optimal_path=[1, 11, 21], sets=sets)
    other = reports.right(task1=task)
    assert student_views(other) == student_views(reports.right())
    for view in (report_page(other), printed(print_report, other)):
        assert "7/77" in view
        assert "7,777" in view


def test_text_gives_the_mark_each_check_and_each_finding():
    lines = student_text(for_student(reports.wrong())).splitlines()
    assert lines[0] == "Q-learning on a grid: 37.5 / 100"
    assert "Task 1: 0 / 20 (caused by no-discount)" in lines
    assert f"1. no-discount (Update rule; agent.py, line {reports.LINE_AT_FAULT})" in lines
    assert f"   {reports.LINE_AT_FAULT} | target = reward + self.gamma * future" in lines
    assert "   Hint: Multiply the next state's best value by gamma." in lines
    assert "- Agent.py was graded as agent.py." in lines


def test_the_graders_failure_does_not_read_as_a_zero():
    text = student_text(for_student(reports.failed()))
    assert "no mark" in text
    assert "not a fault of the submission" in text
    assert "0 /" not in text


def test_a_mark_under_review_says_that_it_may_change():
    assert "may change" in student_text(for_student(reports.wrong(needs_review=True)))
    assert "may change" not in student_text(for_student(reports.wrong()))
