"""Writes settings and matrices as the text of an assignment's files."""

import json
import re
from typing import Any

from grader.settings.model import Settings
from reference.mdp import World

_BARE_KEY = re.compile("[A-Za-z0-9_-]+")
_COMMENTS = {
    "version": "Of this file's format.",
    "algorithm": '"q-learning", "sarsa" or "expected-sarsa". A list makes a homework in parts.',
    "gammas": "Task 1 plays each gamma with each schedule. Paths are valued at the largest gamma.",
    "schedules": "One formula for both rates, or { alpha = ..., epsilon = ... }. A formula has\n"
    "# numbers, k (the step) or episode, + - * / ^, exp, log, log10, sqrt, min and max.",
    "runs": "A set is this many runs of this many episodes.",
    "threshold": "An episode also ends when an alpha in k falls below this.",
    "packages": 'For the sandbox, beside NumPy, such as ["scipy"].',
    "sandbox": 'Set this to "docker" or "native" to refuse grading in the other.',
    "world": 'kind is "grid" (rows, columns), "map" (layout, slip, wind), "graph" (edges, goals,\n'
    '# start), "table" (moves, starts, goals) or "gymnasium" (id, options).',
    "layout": "S is the start, G a goal, # an obstacle, C a cliff and . is free.",
    "manual": "Parts that a person marks, and what each is worth.",
    "points": "A task that is worth 0 is left out.",
}
_ORDER = (
    "version", "title", "covers", "submit", "algorithm", "gammas", "schedules", "runs", "trials",
    "threshold", "longest_trial", "packages", "hints", "sandbox",
)  # fmt: skip


def settings_text(settings: Settings) -> str:
    """Return the settings as TOML, with comments for the instructor."""
    names = settings.algorithm
    values = settings.model_dump()
    values["algorithm"] = names[0] if len(names) == 1 else names
    lines = ["# After a change, run `qgrade init` on this folder again to see its calibration."]
    for key in (key for key in _ORDER if key in values):
        lines += [""] if key in _COMMENTS else []
        lines += _entry(key, values.pop(key))
    for section, entries in values.items():
        lines += ["", f"[{section}]", *_comment(section)]
        for key, value in entries.items():
            lines += _entry(key, value)
    return "\n".join(lines) + "\n"


def _comment(key: str) -> list[str]:
    return [f"# {_COMMENTS[key]}"] if key in _COMMENTS else []


def _entry(key: str, value: Any) -> list[str]:
    """Return the lines of one setting: its comment, and `key = value`."""
    if value is None and key != "sandbox":
        return []
    line = f'# {key} = "docker"' if value is None else f"{key} = {_toml(value, key)}"
    return [*_comment(key), line]


def _toml(value: Any, key: str = "") -> str:
    """Format a value as TOML."""
    if isinstance(value, dict):
        pairs = (
            f"{k if _BARE_KEY.fullmatch(k) else _toml(k)} = {_toml(v)}" for k, v in value.items()
        )
        return f"{{ {', '.join(pairs)} }}" if value else "{}"
    if key in ("layout", "edges", "moves"):
        return "[\n" + "".join(f"    {_toml(item)},\n" for item in value) + "]"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def matrix_text(world: World) -> str:
    """Return the rewards as CSV, with a row for each state and a column for each action."""
    return "".join(",".join(map(_toml, row)) + "\n" for row in world.rewards[:, :, 0].tolist())
