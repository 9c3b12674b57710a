"""Assembles a kit's train.py from the public world and from renamed copies of our own modules."""

import io
import json
import math
import re
from dataclasses import asdict
from pathlib import Path

import numpy as np

import reference
from grader.assignment.model import Assignment, Part
from grader.guest.play import tables
from grader.guest.wire import message
from grader.kit.training import homework
from grader.report.grid import shape
from grader.settings import formula
from grader.world_map import WorldMap
from reference.experiment import settles

PACKAGE = "qgrade_train"  # not `reference`, which in the working folder would hide qgrade's own
_HERE = Path(__file__).parent
# None of these holds an algorithm, or imports more than NumPy and each other.
_REFERENCE = ("loop.py", "mdp.py", "policy.py", "schedules.py")
_MODULES = (
    *(_HERE / "training").glob("*.py"),
    *map(Path(reference.__file__).with_name, _REFERENCE),
    *(Path(module.__file__ or "") for module in (formula, tables, message)),
)
_OWN_IMPORT = re.compile(r"^from (?:reference|grader|\.)[\w.]*\.(?=\w+ import)", re.M)


def train_files(assignment: Assignment) -> dict[str, bytes]:
    """Return train.py and the files that it needs, by their paths in the kit."""
    sources = {"train.py": _HERE / "train.py"} | {f"{PACKAGE}/{p.name}": p for p in _MODULES}
    np.savez_compressed(world := io.BytesIO(), **asdict(assignment.world))
    return {
        **{
            name: _OWN_IMPORT.sub(f"from {PACKAGE}.", path.read_text("utf-8")).encode()
            for name, path in sources.items()
        },
        f"{PACKAGE}/{homework.SETTINGS_FILE}": _settings(assignment).encode(),
        f"{PACKAGE}/{homework.WORLD_FILE}": world.getvalue(),
    }


def _settings(assignment: Assignment) -> str:
    """Return the settings that train.py needs, as JSON."""
    given = assignment.settings
    stored = {
        "picture": asdict(_picture(assignment.drawing, assignment.world.shape[0])),
        "parts": [asdict(_part(assignment, part)) for part in assignment.parts],
        "sets": [(gamma, formulas.alpha, formulas.epsilon) for gamma, formulas in given.sets],
        "trials": given.trials,
        "longest_trial": given.longest_trial,
        "threshold": given.threshold,
        "has_task2": given.points.task2 > 0,
        "has_rates_by_episode": given.has_rates_by_episode,
    }
    return json.dumps(stored) + "\n"


def _part(assignment: Assignment, part: Part) -> homework.Part:
    """Describe one algorithm of the homework in the form that train.py reads."""
    found = part.task1.sets if part.task1 else []
    lengths = [each.reference.mean_steps_per_trial if each.scored else math.inf for each in found]
    return homework.Part(
        name=part.algorithm_name,
        title=part.algorithm.title,
        class_name=part.class_name,
        parameters=list(part.algorithm.parameters),
        looks_ahead=part.algorithm.target.looks_ahead,
        settles=settles(assignment.world, part.algorithm.target),
        thresholds=[each.threshold for each in found] or [None] * len(assignment.settings.sets),
        usual_set=int(np.argmin(lengths)) + 1 if found else len(assignment.settings.sets),
    )


def _picture(drawing: WorldMap, n_states: int) -> homework.Picture:
    """Return what train.py needs to draw the world."""
    cells = np.zeros(shape(drawing) or (0, 0), int)
    for state in range(cells.size):
        cells[drawing.cell(state + drawing.first)] = state
    return homework.Picture(
        first=drawing.first,
        names=[drawing.name(state + drawing.first) for state in range(n_states)],
        cells=cells.tolist(),
        directions=list(drawing.directions),
        cliffs=[state - drawing.first for state in drawing.cliffs],
    )
