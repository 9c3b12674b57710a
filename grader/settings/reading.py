"""Reads assignment.toml, and explains any mistake in it."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from grader.errors import UserError
from grader.sandbox.limits import Limits
from grader.settings.interface import Interface
from grader.settings.model import (
    Formulas,
    ManualSettings,
    MistakeSettings,
    Points,
    Settings,
    SuiteSettings,
)
from grader.settings.worlds import KINDS

SETTINGS_FILE = "assignment.toml"
LARGEST_FILE = 1_000_000


def read_settings(folder: Path) -> Settings:
    """Read an assignment's settings. Raises UserError with a message for the instructor."""
    path = folder / SETTINGS_FILE
    if not path.is_file():
        raise UserError(f"{path} does not exist. Make an assignment with `qgrade init {folder}`.")
    if path.stat().st_size > LARGEST_FILE:
        raise UserError(f"{path} is larger than {LARGEST_FILE:,} bytes.")
    try:
        if not (values := tomllib.loads(path.read_text(encoding="utf-8-sig"))):
            raise UserError(
                f"{path} is empty. Restore it, or write `version = 1` for the defaults."
            )
        return Settings.model_validate(values)
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UserError(
            f"{path} is not valid TOML: {error}. Text goes in straight quotes, lists in square "
            "brackets, and numbers have a decimal point."
        ) from None
    except ValidationError as error:
        problems = "".join(f"\n  {_explain(problem)}" for problem in error.errors())
        raise UserError(f"{path} has a mistake:{problems}") from None


_SECTIONS: dict[str, Any] = {
    "interface": Interface,
    "mistakes": MistakeSettings,
    "manual": ManualSettings,
    "tests": SuiteSettings,
    "points": Points,
    "limits": Limits,
    "schedules": Formulas,
    **KINDS,
}


def _explain(problem: Mapping[str, Any]) -> str:
    """Turn one of pydantic's validation errors into a sentence."""
    keys = [str(part) for part in problem["loc"] if not isinstance(part, int)]
    key = ".".join(keys[:1] + keys[2:] if keys[:1] == ["world"] else keys)
    if problem["type"] == "value_error":
        return ": ".join(filter(None, [key, f"{problem['ctx']['error']}."]))
    if problem["type"] != "extra_forbidden":
        message = problem["msg"].replace("tuple", "list").replace("Tuple", "List")
        return f"{key}: {message}; found {problem['input']!r:.60}."
    section = keys[0] if keys[0] in ("mistakes", "manual", "tests") else "".join(keys[-2:-1])
    known = list((_SECTIONS[section] if len(keys) > 1 else Settings).model_fields)
    if len(keys) > 1 and keys[-1] in Settings.model_fields:
        return f"{key}: this setting belongs above the first [table] heading."
    if close := difflib.get_close_matches(keys[-1].lower(), known, n=1):
        return f"{key}: no such setting. Did you mean {close[0]}?"
    return f"{key}: no such setting. The settings here are {', '.join(known)}."
