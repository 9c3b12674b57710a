"""Describes a calibration, for `qgrade init` and the handout."""

import textwrap
from collections.abc import Sequence

from grader.assignment.model import Assignment, Part
from grader.calibration.results import HiddenCalibration, SetCalibration, Task1Calibration
from grader.world_map import WorldMap


def calibration_summary(assignment: Assignment) -> str:
    """Return the text that `qgrade init` prints about an assignment."""
    lines = [assignment.settings.title]
    if assignment.settings.covers:
        lines += textwrap.wrap(f"Graded: {assignment.settings.covers}", 100)
    for part in assignment.parts:
        if part.task1:
            lines += ["", *_task1(part, part.task1, assignment.drawing)]
    if hidden := [world for part in assignment.parts for world in part.hidden]:
        lines += ["", "Task 2:"]
    for each in hidden:
        found = each.calibration
        lines += [
            f"  {each.name}: {found.model_answer} learns it in {found.model_steps:,} steps.",
            f"    {_optimum(found, assignment.drawing)}",
        ]
        if found.optimal_threshold is not None:
            lines.append(f"    Full marks need {found.optimal_threshold:.4g}.")
    if suites := assignment.tests.suites:
        rows = [[each.name, f"{each.points:g}", ", ".join(each.paths)] for each in suites]
        lines += ["", "Tests:", *_columns([["check", "points", "files"], *rows])]
    return "\n".join(lines)


def excuse_for(found: SetCalibration) -> str | None:
    """Explain a set that is scored although some correct agents fail it. None for any other."""
    if not (found.scored and found.favours_variants):
        return None
    some = (
        "some" if not found.reliable_variants else "{} of the {}".format(*found.reliable_variants)
    )
    return (
        f"With gamma {found.gamma:g} and {found.schedule}, {some} kinds of correct agent always "
        f"succeed. The textbook agent succeeded in {found.reference.functional} of "
        f"{found.reference.runs} runs."
    )


EXCUSED = (
    "Correct agents differ in how they explore and break ties, and in these settings some of them "
    "do not always learn the world. So an agent with full marks for its update and its exploration "
    "gets the Task 1 points even if its runs fail. Any other agent needs a run that succeeds."
)


def _task1(part: Part, task1: Task1Calibration, drawing: WorldMap) -> list[str]:
    """Return the lines that describe Task 1 for one part."""
    rows = [_row(found, drawing.is_random) for found in task1.sets]
    name = f"Task 1 ({part.name})" if part.name else "Task 1"
    lines = [
        f"{name} trains an agent with each of these settings. The textbook agent gets:",
        *_columns([list(rows[0]), *(list(row.values()) for row in rows)]),
        f"  {_optimum(task1, drawing)}",
    ]
    if excuses := list(filter(None, map(excuse_for, task1.sets))):
        for text in (EXCUSED, *excuses):
            lines += textwrap.wrap(text, 100, initial_indent="  * ", subsequent_indent="    ")
    return lines


def _row(found: SetCalibration, is_random: bool) -> dict[str, str]:
    """Return one set's cells in the Task 1 table, by column title."""
    reference = found.reference
    if found.scored:
        scored = "yes *" if found.favours_variants else "yes"
    elif found.optimum_loops:
        scored = "no: the optimum loops"
    elif is_random and found.threshold is None:
        scored = "no: it needs no learning"
    else:
        scored = "no: correct agents can fail"
    threshold = (
        {"threshold": "-" if found.threshold is None else f"{found.threshold:.4g}"}
        if is_random
        else {}
    )
    return {
        "gamma": f"{found.gamma:g}",
        "schedule": found.schedule,
        "longest episode": str(found.longest_trial),
        **threshold,
        "goal-reached": f"{reference.goal_reached}/{reference.runs}",
        "functional": f"{reference.functional}/{reference.runs}",
        "scored": scored,
    }


def _columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Align rows of cells as lines of text."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _optimum(found: Task1Calibration | HiddenCalibration, drawing: WorldMap) -> str:
    """Describe a world's optimal reward and path."""
    if drawing.is_random:
        return f"Optimal expected total reward {found.optimal_total_reward:.5f}"
    path = " -> ".join(map(drawing.name, found.optimal_path))
    return f"Optimal total reward {found.optimal_total_reward:.4f}: {path}"
