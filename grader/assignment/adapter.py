"""An assignment's adapter, which stands between qgrade and another course's starter code.

The host only parses it. It runs in the sandbox, beside the student's code.
"""

import ast
from dataclasses import dataclass
from pathlib import Path

from grader.assignment.folder import ADAPTER_FILE
from grader.assignment.support import python_source
from grader.errors import UserError
from grader.guest.loading.imports import ADAPTER
from grader.settings.model import Settings
from grader.settings.reading import SETTINGS_FILE
from reference.mdp import World


@dataclass(frozen=True)
class EntryPoint:
    """The class or function that the adapter defines for one part."""

    name: str  # of an agent class, or of a function with its own training loop
    owns_loop: bool
    uses: tuple[str, ...]  # the student's names, as in `student.Robot`
    calls: dict[str, set[str]]  # the attributes that each of its methods mentions


@dataclass(frozen=True)
class Adapter:
    files: dict[str, str]  # by the key that the sandbox knows
    entries: tuple[EntryPoint, ...]  # by part


def read_adapter(folder: Path, settings: Settings, world: World) -> Adapter | None:
    """Parse and check adapter.py. Return None if the assignment has none and needs none."""
    path = folder / ADAPTER_FILE
    if not path.exists():
        if settings.needs_an_adapter:
            raise UserError(f"{path} is missing. `submit` and [interface] need it.")
        return None
    files = {ADAPTER: python_source(path.read_bytes(), path)}
    tree = ast.parse(files[ADAPTER])
    entries = tuple(
        _entry(tree, path, class_name, _function_name(name, settings))
        for name, class_name in zip(settings.algorithm, settings.class_names, strict=True)
    )
    if problem := _conflict(settings, world, any(entry.owns_loop for entry in entries)):
        raise UserError(f"{folder / SETTINGS_FILE} does not fit {path.name}: {problem}.")
    return Adapter(files, entries)


def _function_name(algorithm: str, settings: Settings) -> str:
    """Return the name of the adapter's training function for an algorithm."""
    return "train" if len(settings.algorithm) == 1 else f"train_{algorithm.replace('-', '_')}"


def _entry(tree: ast.Module, path: Path, class_name: str, function_name: str) -> EntryPoint:
    """Find a part's class or training function in the adapter."""
    definitions = (node for node in tree.body if isinstance(node, ast.ClassDef | ast.FunctionDef))
    found = [node for node in definitions if node.name in (class_name, function_name)]
    if len(found) != 1:
        raise UserError(f"{path} must define either a class {class_name} or {function_name}().")
    (node,) = found
    if not (uses := _students_names(node) or _students_names(tree)):
        raise UserError(
            f"{path} uses nothing of the student's. Write `import student`, and then name what "
            "students define, as in `student.Robot`."
        )
    methods = (each for each in ast.walk(node) if isinstance(each, ast.FunctionDef))
    calls = {
        method.name: {each.attr for each in ast.walk(method) if isinstance(each, ast.Attribute)}
        for method in methods
    }
    return EntryPoint(node.name, node.name == function_name, uses, calls)


def _students_names(tree: ast.AST) -> tuple[str, ...]:
    """Return the names that this code takes from the module `student`."""
    names = []
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(ast.Name("student"), name, ast.Load()):
                names.append(name)
            case ast.ImportFrom(module="student", names=aliases):
                names += [alias.name for alias in aliases if alias.name != "*"]
    return tuple(dict.fromkeys(names))


def _conflict(settings: Settings, world: World, owns_loop: bool) -> str | None:
    """Return why the settings cannot work with this form of adapter, or None if they can."""
    interface = settings.interface
    if not interface.discounts and len(settings.gammas) != 1:
        return "with discounts = false, gammas has the one that the code uses, such as [1]"
    if interface.own_epsilon and not owns_loop:
        return "own_epsilon needs an adapter with train()"
    if owns_loop and not world.legal[~world.terminals].all():
        return "train() needs a world in which every action is legal, such as a map with bump"
    if not (owns_loop or interface.has_small_probes):
        return None
    if settings.points.task2:
        return "this interface lets students choose no settings, so write task2 = 0 in [points]"
    if owns_loop or interface.steady_rates:
        for formulas in settings.schedules:
            schedule = settings.schedule(formulas)
            rates = [schedule.alpha, *([] if interface.own_epsilon else [schedule.epsilon])]
            if any(each.values.min() != each.values.max() for each in rates):
                return f"its rates are given once, so they must be plain numbers; found {formulas}"
    return None
