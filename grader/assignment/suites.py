"""An assignment's `tests/` folder: the instructor's pytest files, and the names that they use."""

import ast
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from grader.assignment.folder import HIDDEN_FOLDER, TESTS_FOLDER, files_below
from grader.assignment.support import Support, python_source
from grader.errors import UserError
from grader.settings.model import Settings

MOST_FILES, MOST_BYTES = 1000, 20_000_000


@dataclass(frozen=True)
class Suite:
    """The tests of one `[tests.NAME]`, which are one check."""

    name: str
    title: str
    points: float
    seconds: float
    paths: tuple[str, ...]  # of its public and its hidden file, or of either
    names: frozenset[str]  # that the tests read from a module, as in `student.decay`
    mentioned: frozenset[str]  # other words that may name a function or class of the student's


@dataclass(frozen=True)
class Tests:
    files: dict[str, bytes] = field(default_factory=dict)  # by path in the folder
    suites: tuple[Suite, ...] = ()  # those that are worth points
    student_names: tuple[str, ...] = ()  # that they read from the first file of `submit`

    @property
    def public_files(self) -> dict[str, bytes]:
        return {path: content for path, content in self.files.items() if not is_hidden(path)}


def is_hidden(path: str) -> bool:
    return HIDDEN_FOLDER in path.lower().split("/")[:-1]


def read_tests(folder: Path, settings: Settings, support: Support, practice: bool) -> Tests:
    """Read the folder. With `practice`, hidden tests are left out, and so may a whole check be."""
    if not settings.tests:
        return Tests()
    root = folder / TESTS_FOLDER
    found = files_below(root, MOST_FILES, MOST_BYTES)
    files = {path: found[path] for path in found if not (practice and is_hidden(path))}
    trees = {
        path: ast.parse(python_source(content, root / path))
        for path, content in files.items()
        if path.endswith(".py")
    }
    by_check = {name: _paths(name) for name in settings.tests}
    _refuse_strays(root, trees, {path for paths in by_check.values() for path in paths})
    shared = [tree for path, tree in trees.items() if not _is_test_file(path)]
    in_support = _mentioned(map(ast.parse, support.modules.values()))
    suites = []
    for name, given in settings.tests.items():
        paths = tuple(path for path in by_check[name] if path in trees)
        if given.points and not (paths or practice):
            public, hidden = (root / path for path in by_check[name])
            raise UserError(f"[tests.{name}] needs {public}, {hidden} or both.")
        if given.points and paths:
            own = [*shared, *(trees[path] for path in paths)]
            names, mentioned = frozenset(_read_from(own, by_load=True)), _mentioned(own)
            title = given.title or name.replace("_", " ").capitalize()
            suites.append(
                Suite(
                    name, title, given.points, given.seconds, paths, names, mentioned | in_support
                )
            )
    student_names = tuple(dict.fromkeys(_read_from(trees.values(), by_load=False)))
    return Tests(files, tuple(suites), student_names)


def _paths(name: str) -> tuple[str, str]:
    return f"test_{name}.py", f"{HIDDEN_FOLDER}/test_{name}.py"


def _is_test_file(path: str) -> bool:
    return PurePosixPath(path).name.lower().startswith("test_")


def _refuse_strays(root: Path, trees: Mapping[str, ast.Module], expected: set[str]) -> None:
    """A test file that no check runs is a misspelling, which would change marks in silence."""
    for path in trees.keys() - expected:
        if _is_test_file(path):
            raise UserError(
                f"No check runs {root / path}. A table [tests.NAME] runs {_paths('NAME')[0]} and "
                f"{_paths('NAME')[1]}. To switch a check off, give it points = 0."
            )


def _read_from(trees: Iterable[ast.Module], by_load: bool) -> list[str]:
    """Return the attributes that are read from `student`, and with `by_load` from any module."""
    nodes = [node for tree in trees for node in ast.walk(tree)]

    def is_load(node: ast.expr) -> bool:
        return by_load and isinstance(node, ast.Call) and getattr(node.func, "id", "") == "load"

    loads = (node for node in nodes if isinstance(node, ast.Assign) and is_load(node.value))
    modules = {"student", *(getattr(node.targets[0], "id", "") for node in loads)} - {""}
    return [
        node.attr
        for node in nodes
        if isinstance(node, ast.Attribute)
        and (getattr(node.value, "id", "") in modules or is_load(node.value))
    ]


def _mentioned(trees: Iterable[ast.Module]) -> frozenset[str]:
    """Return the attributes and imported names, and the strings if `getattr` may be given one."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    words = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    words |= {node.name for node in nodes if isinstance(node, ast.alias)}
    if any(getattr(node, "id", "") == "getattr" for node in nodes):
        constants = (node.value for node in nodes if isinstance(node, ast.Constant))
        words |= {value for value in constants if isinstance(value, str)}
    return frozenset(words)
