"""The words and number formats that every view shares, and the feedback as plain text."""

import math
import re
from collections.abc import Mapping, Sequence

from grader.findings import Check, Example, Finding
from grader.report.escaping import one_line, visible
from grader.report.models import (
    AnyReport,
    Curve,
    ManualPart,
    StudentReport,
    Task1,
    Task1Set,
    Task2Matrix,
)
from grader.world_map import WorldMap

CHECK_TITLES = {
    "update": "Update rule",
    "exploration": "Exploration",
    "task1": "Task 1",
    "task2": "Task 2",
    "any": "Whole submission",
}
NOT_PLAYED = "not played"
IN_PART = "In part: fewer or shorter runs. One that stops early is not judged for goal-reached."
FUNCTIONAL_IF_RANDOM = (
    "A run is functional if the best of ten evaluations of its policy reaches the set's threshold."
)
NOT_GRADED = "The grader failed, so there is no mark yet. This is not a fault of the submission."
REVIEW = "Marked for review: the mark may change once an instructor has looked at it."
PRINTED = "What your agent printed"
PRINTED_WHERE = (
    "The grader starts with short tests, which have other gammas, rates and rewards. Where a "
    "path in the report counts from 1, your code counts from 0."
)
NOT_COMPARABLE = "These marks are not comparable: they come from different assignments or rules."
# A string's closing quote is optional, so that no match fails late and broken source takes
# linear time.
PYTHON_STRING = (
    r"""(?P<long>"{3}|'{3})(?:\\[\s\S]|[\s\S])*?(?:(?P=long)|\Z)"""
    r"""|"(?:\\[\s\S]|[^"\n])*"?|'(?:\\[\s\S]|[^'\n])*'?"""
)


def check_title(check: str, part: str | None = None, title: str = "") -> str:
    title = one_line(title or CHECK_TITLES.get(check, check))
    return f"{title} ({one_line(part)})" if part else title


def coverage(covers: str) -> list[str]:
    """Return the line that goes beside a mark, if only some of a course's questions are graded."""
    return [f"Graded: {one_line(covers)}"] if covers else []


def manual_title(part: ManualPart) -> str:
    return f"{one_line(part.title or part.name.replace('_', ' ').capitalize())} (by hand)"


def code_alone(manual: Mapping[str, float]) -> str:
    """Return a note for a score that lacks the parts which a person marks."""
    parts = ", ".join(f"{name} ({points(most)} points)" for name, most in manual.items() if most)
    return parts and f"This score is for the code alone. Marked by hand, on top of it: {parts}."


def points(value: float) -> str:
    return f"{value:.2f}".rstrip("0").rstrip(".")


def mark(score: float | None, max_score: float) -> str:
    return "no mark" if score is None else f"{points(score)} / {points(max_score)}"


def number(value: float | None) -> str:
    """Write about four digits, or a dash for what was not measured."""
    if value is None:
        return "-"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def whole(value: float | None) -> str:
    return "-" if value is None else f"{value:,.0f}"


def example_value(value: float | str) -> str:
    return one_line(value) if isinstance(value, str) else f"{value:.6g}"


def trend(curve: Curve) -> str:
    if not curve.values:
        return "-"
    first, last = curve.values[0], curve.values[-1]
    constant = all(value == first for value in curve.values)
    return f"always {number(first)}" if constant else f"from {number(first)} to {number(last)}"


def seconds(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value * 1000:.1f} ms" if value < 0.1 else f"{value:.2f} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def out_of(count: int | None, runs: int) -> str:
    return "-" if count is None else f"{count}/{runs}"


def against_optimum(total: float, optimum: float | None) -> str:
    if optimum is None:
        return number(total)
    if total == optimum or math.isclose(total, optimum):
        return f"{number(total)}, the optimum"
    if not 0 < total < optimum:
        return f"{number(total)} (the optimum is {number(optimum)})"
    # Rounded down, so that a path that misses 99% never reads as 99%.
    share = math.floor(total / optimum * 1000) / 10
    return f"{number(total)}, {share:g}% of the optimum {number(optimum)}"


def state_name(state: int, world: WorldMap | None) -> str:
    return one_line(world.name(state)) if world else str(state)


def route(states: Sequence[int], world: WorldMap | None = None) -> str:
    return " -> ".join(state_name(state, world) for state in states)


def optimum_for(result: Task1Set, task: Task1) -> float | None:
    """Return the optimum at the set's own gamma, where that is known."""
    own = result.optimal_total_reward
    return task.optimal_total_reward if own is None else own


def ending(
    result: Task1Set | Task2Matrix, optimum: float | None, world: WorldMap | None = None
) -> str:
    """Say where the best run's greedy policy leads."""
    if result.goal_chance is not None:
        # Rounded down, so that only a sure thing reads as 100%.
        chance = f"reaches a goal {math.floor(result.goal_chance * 1000) / 10:g}% of the time"
        if result.total_reward is None:
            return f"{chance}, and can go on for ever"
        return f"{chance}; expected total reward {against_optimum(result.total_reward, optimum)}"
    if result.loop:
        return f"dead loop {route(result.loop, world)}"
    if result.total_reward is not None:
        return f"total reward {against_optimum(result.total_reward, optimum)}"
    if result.path:
        return f"ends at {state_name(result.path[-1], world)}, which is not a goal"
    return "no policy to follow" if result.runs else NOT_PLAYED


def task2_limits(matrix: Task2Matrix) -> str:
    """Say what each share of a hidden world's points takes. Older reports do not record it."""
    if matrix.optimal_threshold is None:
        return ""
    least = matrix.functional_threshold
    first = "reaching a goal" if least is None else f"a total reward of {least:,.6g}"
    return (
        f"50% takes {first}, and 30% more takes a total reward of {matrix.optimal_threshold:,.6g}. "
        f"Each 10% for quick learning takes the reference succeeding within a limit: "
        f"{' and '.join(map(whole, matrix.quick_steps))} steps."
    )


def loop_is_expected(result: Task1Set) -> bool:
    """Return whether a correct agent loops here too. A student's report does not say."""
    if result.reference is None:
        return False
    mostly_loops = 2 * result.reference.functional < result.reference.runs
    return not result.scored and (result.optimum_loops or mostly_loops)


def schedule_label(result: Task1Set) -> str:
    is_constant = not re.search("k|episode|alpha", result.schedule.lower())
    return f"rate {result.schedule}" if is_constant else result.schedule  # not a second gamma


def set_title(result: Task1Set) -> str:
    title = f"gamma {result.gamma:g}, {schedule_label(result)}"
    return one_line(f"{result.part}: {title}" if result.part else title)


def rates_heading(task: Task1) -> str:
    return "schedule" if any(result.epsilons for result in task.sets) else "alpha = epsilon"


def rate_curves(task: Task1) -> list[tuple[str, Curve, int]]:
    """Return each different rate's name, its curve and its longest episode."""
    curves = {}
    for result in task.sets:
        if result.epsilons is None:
            curves[result.schedule] = result.rates, result.longest_trial
        else:
            alpha, _, epsilon = result.schedule.partition(", epsilon ")
            curves[alpha] = result.rates, result.longest_trial
            curves[f"epsilon {epsilon}"] = result.epsilons, result.longest_trial
    return [(name, *rest) for name, rest in curves.items()]


def has_policy(result: Task1Set) -> bool:
    return bool(result.path) or result.goal_chance is not None


def set_to_draw(task: Task1) -> Task1Set | None:
    """Return the one set to draw: a scored failure, or else the best path."""
    return max(
        (result for result in task.sets if has_policy(result)),
        key=lambda result: (
            result.scored,
            not result.functional and result.scored,
            -math.inf if result.total_reward is None else result.total_reward,
        ),
        default=None,
    )


def location(finding: Finding) -> str:
    """Return text such as `agent.py, line 12` or `code cell 3, line 2`, if there is a line."""
    parts = [one_line(finding.file or ""), f"line {finding.line}" if finding.line else ""]
    if finding.cell:
        parts = [f"code cell {finding.cell}", f"line {finding.cell_line}"]
    return ", ".join(filter(None, parts))


def source_lines(source: str) -> list[str]:
    """Split lines as Python counts them. `str.splitlines` would also break at a form feed."""
    return re.sub(r"\r\n?", "\n", source).removesuffix("\n").split("\n")


def line_at_fault(finding: Finding, report: AnyReport) -> str:
    lines = source_lines(report.source.get(finding.file or "", ""))
    line = (
        lines[finding.line - 1].strip() if finding.line and 0 < finding.line <= len(lines) else ""
    )
    return shortened(line, 160)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def how_played(report: AnyReport) -> str:
    facts = {"sandbox": report.sandbox, "engine": report.engine, "plan": report.plan}
    return ", ".join(f"{name} {fact}" for name, fact in facts.items() if fact) or "no code was run"


def version(assignment: str, rules: str) -> str:
    return f"assignment {one_line(assignment[:12])}, rules {one_line(rules[:12])}"


def student_text(report: StudentReport) -> str:
    """Return the feedback for an LMS's comment. Fonts differ, so it is not aligned or wrapped."""
    heading = f"{one_line(report.title)}: {mark(report.score, report.max_score)}"
    by_hand = (
        f"{manual_title(part)}: {mark(part.score, part.max_score)}" for part in report.manual
    )
    blocks = [[heading, *status_lines(report)], [*map(_check_line, report.checks), *by_hand]]
    if report.comment:
        blocks.append(["From your instructor:", _indented(visible(report.comment))])
    for position, finding in enumerate(report.findings, 1):
        details = finding_details(finding, report)
        blocks.append([f"{position}. {finding_heading(finding)}", *map(_indented, details)])
    if report.notes:
        blocks.append(["Notes:", *(f"- {_indented(visible(n)).lstrip()}" for n in report.notes)])
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def status_lines(report: AnyReport) -> list[str]:
    """Return what must be said beside the mark: what it covers, and why it may change."""
    if report.status == "grader-error":
        return [NOT_GRADED]
    return [*([REVIEW] if report.needs_review else []), *coverage(report.covers)]


def finding_heading(finding: Finding) -> str:
    about = [
        check_title(finding.check, finding.part, finding.title),
        location(finding),
        cause(finding),
    ]
    return f"{finding.code} ({'; '.join(filter(None, about))})"


def finding_details(finding: Finding, report: AnyReport) -> list[str]:
    details = finding_text(finding, report)
    if example := finding.example:
        details.append(f"{one_line(example.caption)}:")
        for label, value, working in example_rows(example):
            details.append(f"- {label}: {value}{f' ({working})' if working else ''}")
    return details + hint_text(finding)


def finding_text(finding: Finding, report: AnyReport) -> list[str]:
    """Return the message, and the line at fault if there is one."""
    line = line_at_fault(finding, report)
    quoted = [f"{finding.cell_line or finding.line} | {one_line(line)}"] if line else []
    return [visible(finding.message), *quoted]


def hint_text(finding: Finding) -> list[str]:
    return [f"Hint: {visible(finding.hint)}"] if finding.hint else []


def example_rows(example: Example) -> list[list[str]]:
    return [
        [one_line(row.label), example_value(row.value), one_line(row.working)]
        for row in example.rows
    ]


def cause(result: Check | Finding) -> str:
    return f"caused by {result.caused_by}" if result.caused_by else ""


def _check_line(check: Check) -> str:
    title = check_title(check.id, check.part, check.title)
    line = f"{title}: {mark(check.score, check.max_score)}"
    return f"{line} ({cause(check)})" if check.caused_by else line


def _indented(text: str) -> str:
    """Indent every line, so that an exception's text cannot pass for the grader's own."""
    return "   " + text.replace("\n", "\n   ")
