"""Turns the results of an instructor's tests into checks and findings."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from grader.assignment.suites import Suite
from grader.checks.failures import NOT_ATTEMPTED_HINT, is_unwritten
from grader.checks.marks import Marks
from grader.findings import Check, Finding, FindingCode
from grader.grading.examiner import disagreement
from grader.grading.pool import Guests
from grader.grading.suites.runner import TestResult, run_tests
from grader.grading.suites.sandbox import SuiteSandbox
from grader.options import Progress
from grader.sandbox.failures import (
    MAX_TEXT,
    MEMORY_ADDRESS,
    AgentFailure,
    SandboxError,
    SourceLine,
    printable,
)

MOST_COMPARISON_LINES = 9
NOT_ATTEMPTED = "This exercise has not been attempted."
_MISSING_NAME = re.compile(r"AttributeError: module 'agent[^']*' has no attribute '(\w+)'")
_UNFIT_CALL = re.compile(r"TypeError: [\w.]+\(\) (missing|takes|got an unexpected)")
_NOISE = ("+ ", "Use -v", "...Full", "comparison failed", "Obtained:", "Expected:")
_HINTS: dict[FindingCode, str] = {
    "not-attempted": NOT_ATTEMPTED_HINT,
    "syntax-error": "Run the file, or every cell of the notebook, before handing it in.",
    "timeout": "Look for a loop whose condition can stay true.",
    "out-of-memory": "Look for something that grows without end, or an array of a huge size.",
    "crash": "Run the same call yourself, and look for anything that ends Python, such as exit().",
}


def grade_suites(guests: Guests, progress: Progress, earlier: Sequence[Finding]) -> Marks:
    """Run every suite on each version of its code. Raises SandboxError if a test is broken."""
    sandbox, marks = SuiteSandbox(guests), Marks()
    suites = guests.assignment.tests.suites
    progress("Tests", 0, 1)
    versions = {suite: sandbox.versions(suite) for suite in suites}
    runs = [run_tests(sandbox, suites, 0)]
    while others := [suite for suite in suites if len(versions[suite]) > len(runs)]:
        runs.append(run_tests(sandbox, others, len(runs)))
    for suite in suites:
        by_version = [
            [result for result in run if result.suite is suite and not result.is_skipped]
            for run in runs[: len(versions[suite]) or 1]
        ]
        if not all(by_version):
            raise SandboxError(f"[tests.{suite.name}] has no test that runs.")
        checks = [_check(suite, results) for results in by_version]
        marks.checks.append(checks[0])
        scores = [check.score for check in checks]
        marks.review_reasons += disagreement(guests.submission, versions[suite], scores)
        marks.review_reasons += _unfit_calls(by_version[0], guests.submission.files)
        _add_findings(marks, by_version[0], guests.submission.files, earlier)
    return marks


def _unfit_calls(results: Sequence[TestResult], source: Mapping[str, str]) -> list[str]:
    """Give a reason for review if a function has other parameters, so that its code never ran."""
    for failure in filter(None, map(_students_error, results)):
        if _UNFIT_CALL.match(failure.text) and not SourceLine.from_claim(vars(failure), source):
            return ["a function has other parameters than the tests pass, so its code did not run."]
    return []


def _check(suite: Suite, results: Sequence[TestResult]) -> Check:
    passed, count = sum(result.passed for result in results), len(results)
    score = round(suite.points * passed / count, 2)
    share = f"{passed} of {count} tests passed, which earns {score:g} of {suite.points:g} points."
    return Check(
        id=suite.name,
        title=suite.title,
        score=score,
        max_score=suite.points,
        arithmetic=[share] if passed < count else [],
    )


def _add_findings(
    marks: Marks,
    results: Sequence[TestResult],
    source: Mapping[str, str],
    earlier: Sequence[Finding],
) -> None:
    """Add one finding for each cause: a line that raises, a function, or a test's cases."""
    by_cause: dict[object, list[tuple[TestResult, Finding]]] = defaultdict(list)
    for result in results:
        if not result.passed:
            finding = _finding(result, source)
            cause: object = finding.code, finding.file, finding.line
            if finding.code == "test-failed" and not _students_error(result):
                subject = result.points_at and result.connection and result.connection.subject
                cause = subject or result.function
            by_cause[cause].append((result, finding))
    for failed in by_cause.values():
        # Public tests come first, so a hidden one leads only where no public one has this cause.
        result, finding = failed[0]
        if not result.is_hidden or result.problem:
            count = sum(not each.is_hidden for each, _ in failed)
            is_shared = count > 1 and finding.code == "test-failed"
            more = f"\nThis fails {count} public tests." if is_shared else ""
            changes: dict[str, object] = {"message": finding.message + more}
            if code := next((f.code for f in earlier if {f.code, f.check} & {*result.follows}), ""):
                hint = f"This may follow from the earlier mistake, {code}. Fix that one first."
                changes |= {"caused_by": code, "hint": hint, "file": None, "line": None}
            elif not _students_error(result) and (line := _line_pointed_at(result, source)):
                changes |= line._asdict()
            marks.findings.append(finding.model_copy(update=changes))
        elif finding.code != "not-attempted":
            marks.hidden_findings.append(finding)
    reported = {
        finding.code for finding in marks.findings if finding.check == results[0].suite.name
    }
    hidden = (result for result in results if result.is_hidden and not result.passed)
    if not reported & {"not-attempted", "missing-agent", "syntax-error"}:
        told = (_hidden_finding(result, source) for result in hidden)
        marks.findings += {finding.message: finding for finding in told}.values()


def _line_pointed_at(result: TestResult, source: Mapping[str, str]) -> SourceLine | None:
    """Return the last line that matches a test's pattern, in its function if it has one."""
    found, subject = None, result.connection and result.connection.subject
    for file, first in [subject] if subject else [(name, 0) for name in source]:
        for number, line in enumerate(source[file].split("\n")[first:], first + 1):
            if subject and re.match(r"\s*(def|class) |if ", line):
                break
            if result.points_at and re.search(result.points_at, line[:MAX_TEXT].partition("#")[0]):
                found = SourceLine(file, number)
    return found


def _students_error(result: TestResult) -> AgentFailure | None:
    cause = result.ended_by or (result.error and result.error.__cause__)
    return cause if isinstance(cause, AgentFailure) else None


def _finding(result: TestResult, source: Mapping[str, str]) -> Finding:
    """Describe a failure in full. This quotes the sandbox."""
    suite, connection, failure = result.suite, result.connection, _students_error(result)
    if result.problem or connection is None:
        assert result.problem
        return result.problem.model_copy(update={"check": suite.name, "title": suite.title})
    raised_at = failure and SourceLine.from_claim(vars(failure), source)
    where, code = raised_at or connection.last_function or connection.subject, _code(result, source)
    if code == "not-attempted":
        blank = connection.blank_function
        where = blank.definition if blank else where
        lines = [NOT_ATTEMPTED]
    else:
        call = printable(connection.last_call(), MAX_TEXT)
        lines = [result.description, *([f"The last call was {call}"] if call else [])]
        if failure:
            reason = _MISSING_NAME.sub(r"your file defines no \1.", failure.text)
            lines.append(f"It failed: {reason}")
        else:
            lines += _comparison(result.error)
    return Finding(
        code=code,
        check=suite.name,
        title=suite.title,
        message=MEMORY_ADDRESS.sub("", "\n".join(lines)),
        hint=_HINTS.get(code, ""),
        file=where.file if where else None,
        line=where.line if where else None,
    )


def _code(result: TestResult, source: Mapping[str, str]) -> FindingCode:
    failure = _students_error(result)
    if (
        isinstance(result.error, NotImplementedError)
        or (result.connection and result.connection.blank_function)
        or (failure and is_unwritten(failure, source))
    ):
        return "not-attempted"
    if failure and (result.ended_by or failure.code == "syntax-error"):
        return failure.code if failure.code in _HINTS else "crash"
    return "test-failed"


def _comparison(error: BaseException | None) -> list[str]:
    """Return pytest's account of a failed assertion, less the lines on how values came about."""
    text = str(error) if isinstance(error, AssertionError) else f"{type(error).__name__}: {error}"
    lines = (printable(line, MAX_TEXT) for line in text[:10_000].split("\n"))
    useful = (line for line in lines if line and not line.startswith(_NOISE))
    return list(useful)[:MOST_COMPARISON_LINES]


def _hidden_finding(result: TestResult, source: Mapping[str, str]) -> Finding:
    """Describe a hidden test's failure to the student, in words that the sandbox did not choose."""
    is_blank = _code(result, source) == "not-attempted"
    return Finding(
        code="not-attempted" if is_blank else "test-failed",
        check=result.suite.name,
        title=result.suite.title,
        message=NOT_ATTEMPTED if is_blank else f"A hidden test failed: {result.description}",
        hint=NOT_ATTEMPTED_HINT if is_blank else "",
    )
