"""A report or a class in the terminal.

Lines are laid out here, because importing rich would slow every `qgrade run`.
"""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import typer

from grader.findings import Finding
from grader.report import wording
from grader.report.cohort import Cohort, ReportSummary
from grader.report.escaping import one_line, visible
from grader.report.grid import policy_in_characters
from grader.report.models import (
    AnyReport,
    PracticeReport,
    Report,
    Task1,
    Task1Set,
    Task2,
    Task2Matrix,
    Task2Settings,
)

BAR_WIDTH = 20
NAMES_SHOWN = 12


def print_report(report: AnyReport) -> None:
    """Print the instructor's report or the student's on stdout."""
    _show(_blocks(report))


def _blocks(report: AnyReport) -> Iterator[list[str]]:
    yield _mark(report)
    yield _checks(report)
    if report.comment:
        yield [_heading("From your instructor"), *_wrapped(visible(report.comment))]
    for position, finding in enumerate(report.findings, 1):
        yield _finding(f"{position}.", finding, report)
    for finding in report.hidden_findings if isinstance(report, Report) else ():
        yield _finding("Hidden from the student:", finding, report)
    if report.notes:
        notes = (line for note in report.notes for line in _wrapped(visible(note), bullet="- "))
        yield [_heading("Notes"), *notes]
    if isinstance(report, PracticeReport) and report.printed:
        lines = (f"  | {visible(line)}" for line in report.printed)
        yield [_heading(wording.PRINTED), *lines, *_wrapped(wording.PRINTED_WHERE)]
    if report.task1:
        yield _task1_table(report.task1)
        yield _dead_loops(report.task1)
        for _, sets in groupby(report.task1.sets, key=lambda result: result.part):
            yield _drawing(report.task1.model_copy(update={"sets": list(sets)}))
    if report.task2:
        yield _task2(report.task2)


def _finding(label: str, finding: Finding, report: AnyReport) -> list[str]:
    colour = "yellow" if finding.caused_by else "red"
    lines = [typer.style(f"{label} {wording.finding_heading(finding)}", fg=colour, bold=True)]
    lines += _wrapped("\n".join(wording.finding_text(finding, report)), indent=3)
    if example := finding.example:
        lines += _wrapped(f"{one_line(example.caption)}:", indent=3)
        width = max(len(row.label) for row in example.rows) + 2
        for label, value, working in wording.example_rows(example):
            shown = f"{value}  ({working})" if working else value
            lines += _wrapped(shown, indent=5, bullet=label.ljust(width))
    return lines + _wrapped("\n".join(wording.hint_text(finding)), indent=3)


def _mark(report: AnyReport) -> list[str]:
    colour = "green" if report.score == report.max_score else "yellow" if report.score else "red"
    mark = typer.style(wording.mark(report.score, report.max_score), fg=colour, bold=True)
    details = [
        f"{one_line(report.title)} ({wording.how_played(report)})",
        *wording.status_lines(report),
    ]
    if isinstance(report, Report) and report.error:
        details.append(visible(report.error))
    return [f"{_heading(one_line(report.submission))}: {mark}", *_wrapped("\n".join(details))]


def _checks(report: AnyReport) -> list[str]:
    rows = [
        [
            wording.check_title(check.id, check.part, check.title),
            wording.mark(check.score, check.max_score),
            _bar(check.score / check.max_score if check.max_score else 0),
            wording.cause(check),
        ]
        for check in report.checks
    ]
    for part in report.manual:
        mark, share = wording.mark(part.score, part.max_score), (part.score or 0) / part.max_score
        rows.append([wording.manual_title(part), mark, _bar(share), ""])
    return _table(rows, "<><<")


def _task1_table(task: Task1) -> list[str]:
    if all(result.played == "not" for result in task.sets):
        return [_heading("Task 1"), f"  {wording.NOT_PLAYED}"]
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
        lines.append(_heading(wording.check_title("task1", part)))
        lines += _table([[*columns, ""], *map(_task1_row, sets)], "<<>>>><")
    return [*lines, *_wrapped(legend)]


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
    return [_heading("Dead loops"), *_table(rows, "<<")] if rows else []


def _drawing(task: Task1) -> list[str]:
    result = wording.set_to_draw(task)
    if not result:
        return []
    path = (
        wording.route(result.path, task.world) if result.path and result.path != result.loop else ""
    )
    return [
        _heading(f"Greedy {'path' if result.path else 'policy'} ({wording.set_title(result)})"),
        *(f"  {row}" for row in policy_in_characters(task.world, result)),
        *_wrapped(path),
        *_wrapped(wording.ending(result, wording.optimum_for(result, task), task.world)),
    ]


def _task2(task: Task2Settings) -> list[str]:
    longest = wording.counted(task.longest_trial, "step")
    lines = [_heading("Task 2"), f"  gamma {task.gamma:g}, episodes of at most {longest}"]
    if not isinstance(task, Task2) or not task.matrices:
        return lines
    rows = [["matrix", "points", "reference", "best run"], *map(_matrix_row, task.matrices)]
    lines += _table(rows, "<>><")
    lines += _wrapped("Reference: its steps, with these settings, until its policy succeeds.")
    for matrix in task.matrices:
        if matrix.score < matrix.max_score and (limits := wording.task2_limits(matrix)):
            lines += _wrapped(f"{one_line(matrix.name)}: {limits}", bullet="- ")
        if matrix.remark:
            lines += _wrapped(f"{one_line(matrix.name)}: {visible(matrix.remark)}", bullet="- ")
    return lines


def _matrix_row(matrix: Task2Matrix) -> list[str]:
    return [
        one_line(matrix.name),
        wording.mark(matrix.score, matrix.max_score),
        wording.whole(matrix.reference_steps),
        wording.ending(matrix, matrix.optimal_total_reward),
    ]


def print_class(entries: Iterable[ReportSummary]) -> None:
    """Print the class. The table comes first, so that the summary stays on the screen."""
    cohort = Cohort(entries)
    _show(block(cohort) for block in (_students, _spread, _mistakes, _attention, _versions))


def _students(cohort: Cohort) -> list[str]:
    rows = [["mark", *cohort.checks, "leading finding", "submission"]]
    for entry in cohort.entries:
        checks = (entry.checks.get(id_) for id_ in cohort.checks)
        rows.append(
            [
                "no mark" if entry.score is None else wording.points(entry.score),
                *(wording.points(check.score) if check else "-" for check in checks),
                entry.mistakes[0] if entry.mistakes else "",
                one_line(entry.name),  # last, since names differ in width and direction
            ]
        )
    return _table(rows, ">" * (1 + len(cohort.checks)) + "<<")


def _spread(cohort: Cohort) -> list[str]:
    title = f"{one_line(cohort.title)}: {wording.counted(len(cohort.entries), 'report')}"
    figures = ", ".join(f"{name} {wording.points(v)}" for name, v in cohort.figures().items())
    bands = cohort.bands()
    most = max((count for _, count in bands), default=0)
    rows = [
        [f"{wording.points(low)}{'+' if low < bands[-1][0] else ' '}", str(count), "#" * length]
        for low, count in bands
        for length in [-(-count * 40 // most)]
    ]
    figures = "\n".join([*wording.coverage(cohort.covers), figures])
    return [_heading(title), *_wrapped(figures), *_table(rows, ">><")]


def _mistakes(cohort: Cohort) -> list[str]:
    lines = [
        line
        for code, makers in cohort.mistakes()
        for line in _wrapped(_names(makers), bullet=f"{len(makers):>4}  {code:<23} ")
    ]
    return [_heading("Commonest mistakes"), *lines] if lines else []


def _attention(cohort: Cohort) -> list[str]:
    lines = [
        line
        for entry in cohort.needing_attention
        for line in _wrapped(f"{one_line(entry.name)}: {visible(entry.attention)}", bullet="- ")
    ]
    if cohort.unmarked:
        lines += _wrapped(f"To be marked by hand: {_names(cohort.unmarked)}", bullet="- ")
    return [_heading("Needs review"), *lines] if lines else []


def _versions(cohort: Cohort) -> list[str]:
    """Return a warning if the reports were graded under different assignments or rules."""
    versions = cohort.versions()
    if len(versions) < 2:
        return []
    lines = [_heading(wording.NOT_COMPARABLE)]
    for version, entries in versions:
        lines += _wrapped(f"{wording.version(*version)}: {_names(entries)}", bullet="- ")
    return lines


def _names(entries: Sequence[ReportSummary]) -> str:
    names = ", ".join(one_line(entry.name) for entry in entries[:NAMES_SHOWN])
    more = len(entries) - NAMES_SHOWN
    return f"{names} and {more} more" if more > 0 else names


def _show(blocks: Iterable[Sequence[str]]) -> None:
    """Print blocks of lines, a blank line apart. Colour is dropped where output is a file."""
    text = "\n\n".join("\n".join(block) for block in blocks if block)
    encoding = sys.stdout.encoding or "utf-8"
    typer.echo(text.encode(encoding, "backslashreplace").decode(encoding))


def _heading(text: str) -> str:
    return typer.style(text, bold=True)


def _wrapped(text: str, indent: int = 2, bullet: str = "") -> list[str]:
    """Wrap and indent text, so that an exception's text cannot pass for the grader's own."""
    columns = min(shutil.get_terminal_size((100, 24)).columns, 100)
    width = max(columns - indent - len(bullet), 20)
    lines = [
        line
        for paragraph in text.split("\n")
        for line in textwrap.wrap(paragraph, width, break_on_hyphens=False)
    ]
    return [
        " " * indent + (" " * len(bullet) if position else bullet) + line
        for position, line in enumerate(lines)
    ]


def _table(rows: Sequence[Sequence[str]], alignments: str) -> list[str]:
    """Align rows. `alignments` has `<` or `>` for each column, and the last is not padded."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)][:-1]
    return [
        "  ".join(["", *map("{:{}{}}".format, row, alignments, widths), row[-1]]).rstrip()
        for row in rows
    ]


def _bar(share: float) -> str:
    """Draw a share. The meter is full or empty only if the share is 1 or 0."""
    filled = 0 if share <= 0 else BAR_WIDTH if share >= 1 else max(1, int(share * BAR_WIDTH))
    return "#" * filled + "." * (BAR_WIDTH - filled)
