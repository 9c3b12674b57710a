"""What `qgrade init` shows of a calibration."""

from collections.abc import Sequence

from grader.assignment.calibration import SetCalibration
from grader.assignment.model import Assignment
from grader.report.models import WorldMap
from grader.report.wording import route


def calibration_summary(assignment: Assignment) -> str:
    task1, world = assignment.task1, assignment.settings.world.drawing()
    heading = ["gamma", "schedule", "longest trial", "goal-reached", "functional", "scored"]
    lines = [
        assignment.settings.title,
        "",
        "Task 1, as the reference plays it:",
        *_columns([heading, *map(_row, task1.sets)]),
        f"  {_optimum(task1.optimal_total_reward, task1.optimal_path, world)}",
        "",
        "Task 2:",
    ]
    for matrix in assignment.hidden:
        found = matrix.calibration
        lines += [
            f"  {matrix.name}: {found.model_answer} learns it in {found.model_steps:,} steps.",
            f"    {_optimum(found.optimal_total_reward, found.optimal_path, world)}",
        ]
    return "\n".join(lines)


def _row(found: SetCalibration) -> list[str]:
    reference = found.reference
    why_not = "no: the optimum loops" if found.optimum_loops else "no: correct agents can fail"
    return [
        f"{found.gamma:g}",
        found.schedule,
        str(found.longest_trial),
        f"{reference.goal_reached}/{reference.runs}",
        f"{reference.functional}/{reference.runs}",
        "yes" if found.scored else why_not,
    ]


def _columns(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _optimum(total_reward: float, path: Sequence[int], world: WorldMap) -> str:
    return f"Optimal total reward {total_reward:.4f}: {route(path, world)}"
