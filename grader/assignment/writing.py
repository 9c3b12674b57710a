"""Settings and matrices as the text of an assignment's files."""

import json
from typing import Any

from grader.assignment.settings import Settings
from reference.worlds import Table

_COMMENTS = {
    "version": "Of this file's format.",
    "gammas": "Task 1 plays each gamma with each schedule. Paths are valued at the largest gamma.",
    "schedules": "For alpha and epsilon: numbers, k, + - * / ^, exp, log, log10, sqrt, min, max.",
    "runs": "A set is this many runs of this many trials.",
    "threshold": "A trial ends before alpha falls below the threshold, or at its longest.",
    "packages": 'For the sandbox, beside NumPy, such as ["scipy"].',
    "sandbox": 'Set this to "docker" or "native" to refuse grading in the other.',
    "world": 'kind is "grid" (rows, columns), "map" (layout) or "graph" (edges, goals, start).',
    "layout": "S is the start, G a goal, # an obstacle and . is free.",
}
_ORDER = (
    "version", "title", "gammas", "schedules", "runs", "trials", "threshold", "longest_trial",
    "packages", "sandbox",
)  # fmt: skip


def settings_text(settings: Settings) -> str:
    values = settings.model_dump()
    lines = ["# After a change, run `qgrade init` on this folder again to see its calibration."]
    for key in _ORDER:
        lines += _entry(key, values.pop(key), blank_before=key in _COMMENTS)
    for table, entries in values.items():
        lines += ["", f"[{table}]", *([f"# {_COMMENTS[table]}"] if table in _COMMENTS else [])]
        for key, value in entries.items():
            lines += _entry(key, value, blank_before=False)
    return "\n".join(lines) + "\n"


def _entry(key: str, value: Any, blank_before: bool) -> list[str]:
    lines = [""] * blank_before + ([f"# {_COMMENTS[key]}"] if key in _COMMENTS else [])
    return [*lines, f'# {key} = "docker"' if value is None else f"{key} = {_toml(value, key)}"]


def _toml(value: Any, key: str = "") -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + " }"
    if key in ("layout", "edges"):
        return "[\n" + "".join(f"    {_toml(item)},\n" for item in value) + "]"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def matrix_text(rewards: Table) -> str:
    """CSV that reads back exactly: a row for each state, a column for each action."""
    return "".join(",".join(map(_toml, row)) + "\n" for row in rewards.tolist())
