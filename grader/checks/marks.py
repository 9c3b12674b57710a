"""Turns the examination of each part into checks, findings, notes and reasons for review."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field

from grader.algorithms import Fit
from grader.assignment.model import Assignment, Part
from grader.checks.examination import Examination, OwnSettings, Unbuilt
from grader.checks.failures import CHECK_OF_METHOD, failure_finding, signature_findings
from grader.checks.faults import at_line
from grader.checks.runs import Result, Trust, mean_share
from grader.checks.task_findings import Remarks, on_task1, on_task2
from grader.findings import Check, CheckId, Finding, FindingCode
from grader.intake.other_python import needs_other_library
from grader.intake.submission import Submission

_PROBED = ("any", "update", "exploration")
# Findings that an illegal action or a misplaced update can cause by itself.
_VAGUE = ("not-greedy", "wrong-exploration-rate", "uneven-exploration", "fixed-epsilon")


@dataclass
class Marks:
    """The marks of a submission or of one part. Findings are in the order in which to fix them."""

    checks: list[Check] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    review_reasons: list[str] = field(default_factory=list)
    hidden_findings: list[Finding] = field(default_factory=list)  # for the instructor alone

    @property
    def score(self) -> float:
        return round(sum(check.score for check in self.checks), 2)


def whole_marks(
    submission: Submission,
    assignment: Assignment,
    parts: Sequence[Marks],
    reasons_if_points_lost: Sequence[str] = (),
) -> Marks:
    """Join the marks of the parts, and decide whether to hold them for review."""
    checks, findings = _one_finding_for_a_line(parts)
    findings = [_as_shown(finding, submission, assignment) for finding in findings]
    hidden = [_as_shown(f, submission, assignment) for part in parts for f in part.hidden_findings]
    reasons = list(submission.always_hold_reasons)
    if any(check.score < check.max_score for check in checks):
        crashes = (finding.message for finding in findings if finding.code != "syntax-error")
        reasons += [*submission.hold_reasons, *reasons_if_points_lost]
        reasons += filter(None, map(needs_other_library, crashes))
        # Another course's students were never told which packages the grader has.
        lacks_module = any("ModuleNotFoundError" in each.message for each in findings + hidden)
        if lacks_module and assignment.wanted.for_a_course:
            reasons.append("it needs a module that was neither handed in nor among `packages`.")
    reasons += [reason for part in parts for reason in part.review_reasons]
    notes = [submission.in_cells(note) for part in parts for note in part.notes]
    return Marks(checks, findings, notes, list(dict.fromkeys(reasons)), hidden)


def _one_finding_for_a_line(parts: Sequence[Marks]) -> tuple[list[Check], list[Finding]]:
    """Report a faulty line under the first check that found it, and as the cause of the others."""
    checks = {(check.id, check.part): check for part in parts for check in part.checks}
    findings: list[Finding] = []
    for finding in (finding for part in parts for finding in part.findings):
        key = finding.check, finding.part
        same_line = (f for f in findings if (f.file, f.line) == (finding.file, finding.line))
        first = next((f for f in same_line if f.line and f.check in _PROBED), None)
        if first is None or (first.check, first.part) == key:
            findings.append(finding)
        elif (check := checks.get(key)) and check.score < check.max_score:
            checks[key] = check.model_copy(update={"caused_by": first.code})
    return list(checks.values()), findings


def _as_shown(finding: Finding, submission: Submission, assignment: Assignment) -> Finding:
    """Apply the instructor's own hint, and give a notebook's line as a cell and a line in it."""
    own = assignment.settings.mistakes.get(finding.code)
    if own and own.hint is not None:
        finding = finding.model_copy(update={"hint": own.hint})
    if found := submission.locate(finding.file or "", finding.line or 0):
        finding = finding.model_copy(update={"cell": found[1], "cell_line": found[2]})
    return finding


def unread_marks(problem: Finding, assignment: Assignment) -> Marks:
    """Return the marks of an upload in which there is nothing to run."""
    checks = [
        Check(id=name, part=part.name, score=0, max_score=worth, caused_by=problem.code)
        for part in assignment.parts
        for name, worth in assignment.points(part).items()
    ]
    checks += [
        Check(
            id=each.name, title=each.title, score=0, max_score=each.points, caused_by=problem.code
        )
        for each in assignment.tests.suites
    ]
    return Marks(checks, [problem])


@dataclass(kw_only=True)
class PartMarks(Marks):
    part: Part
    assignment: Assignment

    def add_check(
        self, name: CheckId, share: float, cause: FindingCode | None, arithmetic: Sequence[str] = ()
    ) -> None:
        if not (worth := self.assignment.points(self.part).get(name)):
            return
        if share < 1 and (own_costs := self._own_costs(name, share, worth)):
            share = max(0.0, 1 - sum(cost for _, cost in own_costs) / worth)
            arithmetic = [f"{code} costs {cost:.4g} points." for code, cost in own_costs]
        check = Check(id=name, part=self.part.name, score=round(share * worth, 2), max_score=worth)
        if check.score < worth:
            total = f"{share * 100:.4g}% of {worth:g} points is {check.score:g}."
            lines = [*arithmetic, total]
            check = check.model_copy(update={"caused_by": cause, "arithmetic": lines})
        self.checks.append(check)

    def _own_costs(self, name: CheckId, share: float, worth: float) -> list[tuple[str, float]]:
        """Return each finding's cost, if the instructor set any. Others cost equal parts."""
        given = self.assignment.settings.mistakes
        codes = list(dict.fromkeys(each.code for each in self.findings if each.check == name))
        costs = [given[code].cost if code in given else None for code in codes]
        if all(cost is None for cost in costs):
            return []
        usual = (1 - share) * worth / len(codes)
        return [(code, usual if c is None else c) for code, c in zip(codes, costs, strict=True)]

    def add_finding(self, finding: Finding) -> None:
        self.findings.append(finding.model_copy(update={"part": self.part.name}))


def marks_for(exam: Examination, assignment: Assignment, source: Mapping[str, str]) -> PartMarks:
    marks = PartMarks(part=exam.part, assignment=assignment, notes=list(exam.notes))
    marks.review_reasons = _reasons_for_review(exam)
    for finding in _probe_findings(exam, assignment, source):
        marks.add_finding(finding)
    blocker = next((finding.code for finding in marks.findings if finding.check == "any"), None)
    update, exploration = exam.probes.update, exam.probes.exploration
    marks.add_check("update", update.share, blocker, update.arithmetic)
    if marks.findings and not any(finding.check == "exploration" for finding in marks.findings):
        blocker = blocker or marks.findings[0].code
    marks.add_check("exploration", exploration.share, blocker, exploration.arithmetic)
    if exam.not_learned:
        if not exam.probes.unbuilt:
            marks.add_finding(_not_learned(exam))
        cause = blocker if exam.probes.unbuilt else "not-learned"
        marks.add_check("task1", 0, cause)
        marks.add_check("task2", 0, cause)
        return marks

    # The same failure again is no second mistake.
    failed = {failure.code for failure in exam.probes.failures.values()}
    remarks = on_task1(exam.task1, assignment, source)
    _add_task(marks, "task1", list(exam.task1.values()), remarks, failed)
    remarks = Remarks()
    if isinstance(exam.own_settings, OwnSettings):
        remarks = on_task2(exam.task2, exam.own_settings.gamma, assignment.world.is_random)
    elif exam.own_settings:
        remarks = Remarks(findings=[exam.own_settings])
    _add_task(marks, "task2", [result for _, result in exam.task2], remarks, failed)
    return marks


def _add_task(
    marks: PartMarks, name: CheckId, results: list[Result], remarks: Remarks, failed: Set[str]
) -> None:
    cause = marks.findings[0].code if marks.findings else None
    is_halved = any(result.halved for result in results)
    if remarks.findings and not (remarks.shortfalls or is_halved):
        cause = None  # the student's settings alone cost the points
    arithmetic = remarks.arithmetic if results else ["It could not be played."]
    marks.add_check(name, mean_share(results), cause, arithmetic)
    told = failed | {finding.code for finding in marks.findings}
    for finding in remarks.shortfalls:
        if finding.code in ("dead-loop", "not-optimal"):
            marks.add_finding(_following_from(finding, cause))
        elif finding.code not in told:
            marks.add_finding(finding)
    for finding in remarks.findings:
        marks.add_finding(finding)
    part = f"For {marks.part.algorithm.title}: " if marks.part.name else ""
    marks.notes += [part + note for note in remarks.notes]


def _following_from(finding: Finding, cause: FindingCode | None) -> Finding:
    if cause is None:
        return finding
    hint = f"This follows from the earlier mistake, {cause}. Fix that one first."
    return finding.model_copy(update={"caused_by": cause, "hint": hint})


def _probe_findings(
    exam: Examination, assignment: Assignment, source: Mapping[str, str]
) -> list[Finding]:
    """Return the findings of the probes. Failures come first, since they must be fixed first."""
    probes, load_info = exam.probes, exam.load_info
    if exam.missing:
        return [exam.missing]
    if exam.load_failure:
        return [failure_finding(exam.load_failure, "any", source, assignment)]
    if probes.unbuilt:
        hint = (
            "Play the episodes with env.reset and env.step, and update the table after every step."
        )
        is_blank = probes.unbuilt is Unbuilt.WITH_NO_STEP
        code: FindingCode = "not-attempted" if is_blank else "not-learned"
        return [Finding(code=code, check="any", message=probes.unbuilt.value, hint=hint)]
    if probes.passed:
        return []

    def at(method: str, finding: Finding) -> Finding:
        """Point a finding that has no line at the method's first line."""
        return finding if finding.line else at_line(finding, load_info.method(method).line)

    misdeclared = signature_findings(load_info, exam.part.algorithm.parameters)
    if probes.algorithm is not exam.part.algorithm:
        misdeclared.pop("update", None)  # it is another algorithm's, which has its own finding
    findings = list(misdeclared.values())
    for method, failure in probes.failures.items():
        if (method if method in CHECK_OF_METHOD else "__init__") not in misdeclared:
            check = CHECK_OF_METHOD.get(method) or "any"
            shifted = failure.code == "illegal-action" and probes.exploration.off_by_one
            finding = failure_finding(failure, check, source, assignment, shifted)
            findings.append(at(method, finding))
    if "update" not in misdeclared:
        findings += [at("update", finding) for finding in probes.update.findings]
    for finding in probes.exploration.findings:
        # Moves that are counted wrongly, or read from the wrong row, look like poor choices too.
        misread = "act" in probes.failures or probes.update.misplaced
        is_vague = finding.code in _VAGUE or (
            probes.update.misplaced and finding.code == "never-exploits"
        )
        if "act" not in misdeclared and not (misread and is_vague):
            findings.append(at("act", finding))
    if probes.exploration.share == 1 and not misdeclared:  # any fault of `act` is a repeat
        findings.sort(key=lambda finding: finding.check == "exploration")
        return [_as_repeated(f) if f.check == "exploration" else f for f in findings]
    return findings


def _as_repeated(finding: Finding) -> Finding:
    also = "Your update goes wrong in the same states, so this costs no further points."
    return finding.model_copy(update={"message": f"{finding.message.rstrip('.')}. {also}"})


def _not_learned(exam: Examination) -> Finding:
    what = "The starting table leads to the goal before anything has been learned."
    if any(outcome.trust is Trust.UNLEARNED for outcome in exam.scored_runs):
        what = "The table is not what the agent's moves and rewards give when they are replayed."
    return Finding(
        code="not-learned",
        check="task2" if exam.task2 else "task1",
        message=f"{what} No task earns points.",
        hint="Start from zeros or small random values, and change q only by the update rule.",
    )


def _reasons_for_review(exam: Examination) -> list[str]:
    probes = exam.probes
    unexplained = probes.update.fit is Fit.UNKNOWN
    is_halved = any(result.halved for result in exam.results)
    reasons = list(exam.hold_reasons)
    if exam.not_learned and probes.unbuilt is not Unbuilt.WITH_NO_STEP:
        reasons.append("the table was not learned from the agent's moves.")
    elif unexplained or (is_halved and probes.update.rule):
        reasons.append(
            "no known rule reproduces the agent's table, so tasks are judged on the table as "
            "claimed, for half marks at most."
        )
    if not probes.exploration.measured:
        reasons.append(
            "the table never had a best action, so the greedy choice could not be checked."
        )
    return reasons
