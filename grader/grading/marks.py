"""Turns an examination into the report's checks, findings and notes."""

from typing import Any

from grader.assignment.model import Assignment
from grader.checks.failures import failure_finding, place_of, signature_findings
from grader.grading.attempts import TaskResult, rates_curve
from grader.grading.examination import Examination
from grader.grading.outcome import Trust
from grader.grading.task1_table import task1_table
from grader.grading.task2_marks import matrix_entry
from grader.report.models import REVIEW_NOTE, Check, CheckId, Finding, FindingCode, Task2

_CHECK_OF: dict[str, CheckId] = {"update": "update", "act": "exploration"}


def report_fields(
    exam: Examination, assignment: Assignment, source: dict[str, str], methods: Any
) -> dict[str, Any]:
    """`methods` is how the sandbox described the agent's methods."""
    probes, points = exam.probes, assignment.settings.points
    findings = _probe_findings(exam, assignment, source, methods)
    notes, reviews = list(exam.notes), _reasons_for_review(exam)
    blocker = next((finding.code for finding in findings if finding.check == "any"), None)
    checks = [
        _check("update", probes.update.share, points.update, blocker),
        _check("exploration", probes.exploration.share, points.exploration, blocker),
    ]
    if exam.not_learned:
        findings.append(_not_learned(exam))
    tasks: tuple[tuple[CheckId, TaskResult, float], ...] = (
        ("task1", exam.task1, points.task1),
        ("task2", exam.task2, points.task2),
    )
    for name, task, worth in tasks:
        if exam.not_learned:
            checks.append(_check(name, 0, worth, "not-learned"))
            continue
        cause = findings[0].code if findings else None
        if name == "task2" and task.findings and not (task.shortfalls or task.halved):
            cause = None  # the settings alone cost the points
        checks.append(_check(name, task.share, worth, cause))
        told = {finding.code for finding in findings}
        for finding in task.shortfalls:
            if finding.code in ("dead-loop", "not-optimal"):
                findings.append(_following_from(finding, cause))
            elif finding.code not in told:  # the same crash again is no second mistake
                findings.append(finding)
        findings += task.findings
        notes += task.notes
    return {
        "score": round(sum(check.score for check in checks), 2),
        "needs_review": bool(reviews),
        "engine": exam.engine,
        "plan": exam.plan,
        "checks": checks,
        "findings": findings,
        "notes": [REVIEW_NOTE + reason for reason in reviews] + notes,
        "task1": task1_table(assignment, exam.task1_runs),
        "task2": _task2(exam, assignment),
    }


def _check(name: CheckId, share: float, worth: float, cause: FindingCode | None) -> Check:
    score = round(share * worth, 2)
    return Check(id=name, score=score, max_score=worth, caused_by=cause if score < worth else None)


def _following_from(finding: Finding, cause: FindingCode | None) -> Finding:
    if cause is None:
        return finding
    message = f"{finding.message} These points are lost to an earlier mistake: {cause}."
    return finding.model_copy(update={"caused_by": cause, "message": message})


def _probe_findings(
    exam: Examination, assignment: Assignment, source: dict[str, str], methods: Any
) -> list[Finding]:
    """Code that does not run leads, since it must be mended first."""
    probes = exam.probes
    if probes.passed:
        return []
    misdeclared = signature_findings(methods, source)
    findings = list(misdeclared.values())
    for method, failure in probes.failures.items():
        if (method if method in _CHECK_OF else "__init__") not in misdeclared:
            check = _CHECK_OF.get(method) or "any"
            shifted = failure.code == "illegal-action" and probes.exploration.off_by_one
            finding = failure_finding(failure, check, source, assignment.world.shape, shifted)
            findings.append(finding if finding.line else _at(method, finding, methods, source))
    if "update" not in misdeclared:
        findings += [_at("update", f, methods, source) for f in probes.update.findings]
    for finding in probes.exploration.findings:
        # Moves that are counted wrongly, or read from the wrong row, look like poor choices too.
        misread = "act" in probes.failures or probes.update.misplaced
        if "act" not in misdeclared and not (misread and finding.code in _VAGUE):
            findings.append(_at("act", finding, methods, source))
    return findings


def _at(method: str, finding: Finding, methods: Any, source: dict[str, str]) -> Finding:
    return finding.model_copy(update=place_of(method, methods, source))


_VAGUE = ("not-greedy", "wrong-exploration-rate", "uneven-exploration", "never-exploits")


def _not_learned(exam: Examination) -> Finding:
    outcomes = exam.task1.outcomes + exam.task2.outcomes
    if any(outcome.trust is Trust.UNLEARNED for outcome in outcomes):
        what = (
            "The table is not what the agent's own moves and rewards give when they are replayed."
        )
    else:
        what = "The starting table leads to the goal before anything has been learned."
    return Finding(
        code="not-learned",
        check="task2" if exam.matrices else "task1",
        message=f"{what} Neither task earns points.",
        hint="Start from zeros or small random values, and change q only by the update rule.",
    )


def _reasons_for_review(exam: Examination) -> list[str]:
    probes = exam.probes
    unexplained = probes.update.findings and probes.update.rule is None
    reasons = []
    if exam.not_learned:
        reasons.append("the table was not learned from the agent's moves.")
    elif unexplained or exam.task1.halved or exam.task2.halved:
        reasons.append(
            "no known rule reproduces the agent's table, so tasks are judged on the table as "
            "claimed, for half marks at most."
        )
    if not probes.exploration.measured:
        reasons.append(
            "the table never had a best action, so exploration got the benefit of the doubt."
        )
    return reasons


def _task2(exam: Examination, assignment: Assignment) -> Task2 | None:
    if exam.choices is None:
        return None
    results = {result.matrix.name: result for result in exam.matrices}
    worth = assignment.settings.points.task2 / len(assignment.hidden)
    return Task2(
        gamma=exam.choices.gamma,
        alpha=rates_curve(exam.choices.alphas),
        epsilon=rates_curve(exam.choices.epsilons),
        longest_trial=len(exam.choices.alphas),
        matrices=[
            matrix_entry(matrix, results.get(matrix.name), worth, not exam.not_learned)
            for matrix in assignment.hidden
        ],
    )
