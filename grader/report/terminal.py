"""One report in the terminal."""

from collections.abc import Iterator
from itertools import groupby

import typer

from grader.findings import Finding
from grader.report import text, wording
from grader.report.console import bar, heading, show, table, wrapped
from grader.report.escaping import one_line, visible
from grader.report.grid import policy_in_characters
from grader.report.models import Report, Task1, Task1Set, Task2, Task2Matrix, Task2Settings
from grader.report.student import PracticeReport, Viewable


def print_report(report: Viewable) -> None:
    """Print the instructor's report or the student's on stdout."""
    show(_blocks(report))


def _blocks(report: Viewable) -> Iterator[list[str]]:
    yield _mark(report)
    yield _checks(report)
    if report.comment:
        yield [heading("From your instructor"), *wrapped(visible(report.comment))]
    for position, finding in enumerate(report.findings, 1):
        yield _finding(f"{position}.", finding, report)
    for finding in report.hidden_findings if isinstance(report, Report) else ():
        yield _finding("Hidden from the student:", finding, report)
    if report.notes:
        notes = (line for note in report.notes for line in wrapped(visible(note), bullet="- "))
        yield [heading("Notes"), *notes]
    if isinstance(report, PracticeReport) and report.printed:
        lines = (f"  | {visible(line)}" for line in report.printed)
        yield [heading(wording.PRINTED), *lines, *wrapped(wording.PRINTED_WHERE)]
    if report.task1:
        yield _task1_table(report.task1)
        yield _dead_loops(report.task1)
        for _, sets in groupby(report.task1.sets, key=lambda result: result.part):
            yield _drawing(report.task1.model_copy(update={"sets": list(sets)}))
    if report.task2:
        yield _task2(report.task2)


def _finding(label: str, finding: Finding, report: Viewable) -> list[str]:
    colour = "yellow" if finding.caused_by else "red"
    lines = [typer.style(f"{label} {text.finding_heading(finding)}", fg=colour, bold=True)]
    lines += wrapped("\n".join(text.finding_text(finding, report)), indent=3)
    if example := finding.example:
        lines += wrapped(f"{one_line(example.caption)}:", indent=3)
        width = max(len(row.label) for row in example.rows) + 2
        for label, value, working in text.example_rows(example):
            shown = f"{value}  ({working})" if working else value
            lines += wrapped(shown, indent=5, bullet=label.ljust(width))
    return lines + wrapped("\n".join(text.hint_text(finding)), indent=3)


def _mark(report: Viewable) -> list[str]:
    colour = "green" if report.score == report.max_score else "yellow" if report.score else "red"
    mark = typer.style(wording.mark(report.score, report.max_score), fg=colour, bold=True)
    details = [
        f"{one_line(report.title)} ({wording.how_played(report)})",
        *text.status_lines(report),
    ]
    if isinstance(report, Report) and report.error:
        details.append(visible(report.error))
    return [f"{heading(one_line(report.submission))}: {mark}", *wrapped("\n".join(details))]


def _checks(report: Viewable) -> list[str]:
    rows = [
        [
            wording.check_title(check.id, check.part, check.title),
            wording.mark(check.score, check.max_score),
            bar(check.score / check.max_score if check.max_score else 0),
            text.cause(check),
        ]
        for check in report.checks
    ]
    for part in report.manual:
        mark, share = wording.mark(part.score, part.max_score), (part.score or 0) / part.max_score
        rows.append([wording.manual_title(part), mark, bar(share), ""])
    return table(rows, "<><<")


def _task1_table(task: Task1) -> list[str]:
    if all(result.played == "not" for result in task.sets):
        return [heading("Task 1"), f"  {wording.NOT_PLAYED}"]
    columns = ["gamma", wording.rates_heading(task), "goal-reached", "functional", "time", ""]
    legend = "* scored. Time is the mean of functional runs."
    if task.sets[0].reference:
        columns[-1] = "reference"
        legend += " Reference: its functional runs."
    if task.world.is_random:
        legend += f"\n{wording.FUNCTIONAL_IF_RANDOM}"
    if any(result.played == "partly" for result in task.sets):
        legend += f"\n{wording.IN_PART}"
    lines = []
    for part, sets in groupby(task.sets, key=lambda result: result.part):
        lines.append(heading(wording.check_title("task1", part)))
        lines += table([[*columns, ""], *map(_task1_row, sets)], "<<>>>><")
    return [*lines, *wrapped(legend)]


def _task1_row(result: Task1Set) -> list[str]:
    played, reference = result.played != "not", result.reference
    remarks = [] if result.bar is None else [f"threshold {wording.number(result.bar)}"]
    remarks += ["in part"] if result.played == "partly" else []
    return [
        f"{result.gamma:g}{' *' if result.scored else ''}",
        one_line(result.schedule),
        wording.out_of(result.goal_reached, result.runs) if played else wording.NOT_PLAYED,
        wording.out_of(result.functional, result.runs) if played else "",
        wording.seconds(result.mean_seconds) if played else "",
        wording.out_of(reference.functional, reference.runs) if reference else "",
        ", ".join(remarks),
    ]


def _dead_loops(task: Task1) -> list[str]:
    rows = [
        [
            wording.set_title(result),
            wording.route(result.loop, task.world) + (" (expected)" if expected else ""),
        ]
        for result in task.sets
        for expected in [wording.loop_is_expected(result)]
        if result.loop
    ]
    return [heading("Dead loops"), *table(rows, "<<")] if rows else []


def _drawing(task: Task1) -> list[str]:
    result = wording.telling_set(task)
    if not result:
        return []
    path = (
        wording.route(result.path, task.world) if result.path and result.path != result.loop else ""
    )
    return [
        heading(f"Greedy {'path' if result.path else 'policy'} ({wording.set_title(result)})"),
        *(f"  {row}" for row in policy_in_characters(task.world, result)),
        *wrapped(path),
        *wrapped(wording.ending(result, wording.optimum_for(result, task), task.world)),
    ]


def _task2(task: Task2Settings) -> list[str]:
    longest = wording.counted(task.longest_trial, "step")
    lines = [heading("Task 2"), f"  gamma {task.gamma:g}, episodes of at most {longest}"]
    if not isinstance(task, Task2) or not task.matrices:
        return lines
    rows = [["matrix", "points", "reference", "best run"], *map(_matrix_row, task.matrices)]
    lines += table(rows, "<>><")
    lines += wrapped("Reference: its steps, with these settings, until its policy succeeds.")
    for matrix in task.matrices:
        if matrix.score < matrix.max_score and (limits := wording.task2_limits(matrix)):
            lines += wrapped(f"{one_line(matrix.name)}: {limits}", bullet="- ")
        if matrix.remark:
            lines += wrapped(f"{one_line(matrix.name)}: {visible(matrix.remark)}", bullet="- ")
    return lines


def _matrix_row(matrix: Task2Matrix) -> list[str]:
    return [
        one_line(matrix.name),
        wording.mark(matrix.score, matrix.max_score),
        wording.whole(matrix.reference_steps),
        wording.ending(matrix, matrix.optimal_total_reward),
    ]
