"""Renders what students read in a kit: the handout, and the skeleton of an `Agent`."""

import re
import sys
from importlib.metadata import version
from typing import Any

import jinja2

from grader.assignment.folder import PUBLIC_FILE
from grader.assignment.model import Assignment
from grader.assignment.suites import is_hidden
from grader.assignment.summary import EXCUSED, excuse_for
from grader.settings.model import title_of


def documents(assignment: Assignment, wheel_name: str) -> dict[str, str]:
    """Return the documents by file name. A course with its own starter code gets no skeleton."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("grader.kit", "."), trim_blocks=True, keep_trailing_newline=True
    )
    templates.filters["excuse_for"] = excuse_for
    templates.globals.update(_homework(assignment) | _installation(assignment, wheel_name))
    sources = (
        {"HANDOUT.md": "course.md.jinja"}
        if assignment.has_own_starter
        else {"HANDOUT.md": "handout.md.jinja", "agent.py": "agent.py.jinja"}
    )
    return {name: templates.get_template(source).render() for name, source in sources.items()}


def has_matrix(assignment: Assignment) -> bool:
    """Return whether the kit needs task1.csv, because the settings do not give the rewards."""
    is_grid = assignment.settings.world.kind == "grid" and bool(assignment.parts)
    return is_grid or (assignment.folder / PUBLIC_FILE).exists()


def _homework(assignment: Assignment) -> dict[str, Any]:
    """Return the template variables that describe the homework."""
    settings, world = assignment.settings, assignment.world
    return {
        "settings": settings,
        "points": settings.points,
        "subject": title_of(settings.algorithm),
        "parts": assignment.parts,
        "suites": assignment.tests.suites,
        "is_hidden": is_hidden,
        "own_starter": assignment.has_own_starter,
        "several": len(assignment.parts) > 1,
        "defined": [f"`{name}`" for name in assignment.wanted.names],
        "drawing": assignment.drawing,
        "shape": world.shape,
        "has_matrix": has_matrix(assignment),
        "has_illegal_moves": not world.legal[~world.terminals].all(),
        "symbols": re.findall(r"\w+", " ".join(map(str, settings.schedules)).lower()),
        "EXCUSED": EXCUSED,
    }


def _installation(assignment: Assignment, wheel_name: str) -> dict[str, Any]:
    """Return the template variables that describe what to install."""
    packages = assignment.settings.packages
    has_support = bool(assignment.support.files)
    importable = ["the standard library", "NumPy", "Gymnasium", "tqdm"]
    importable += [f"`{package}`" for package in packages]
    # `check` fetches the packages for itself, so only train.py needs these.
    for_training = [] if assignment.has_own_starter else [f'"{name}"' for name in packages]
    return {
        "requirements": [wheel_name, *for_training],
        "has_support": has_support,
        "importable": [*importable, "what is in `support/`"] if has_support else importable,
        "python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "numpy": ".".join(version("numpy").split(".")[:2]),
    }
