"""The code that a load runs: each file's needed statements, compiled one by one."""

import __future__

import ast
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import CodeType

from ..imports import Places, is_library, place_of
from .aliases import is_plain_value
from .analysis import Analysis
from .facts import BOUND
from .prune import Slice
from .scopes import EVERYTHING, Def, Var
from .statements import blocks, simplified

# An annotation such as `ax: plt.Axes` must not make a class depend on a plotting library.
_FLAGS = __future__.annotations.compiler_flag
_MOST_SPANS = 8


@dataclass(eq=False)
class Step:
    """One top-level statement."""

    code: CodeType
    line: int
    provides: set[Var]  # what cannot be trusted if it fails
    binds: set[Var]  # it may also change the other variables that it provides
    for_settings: bool  # only GAMMA, alpha or epsilon need it


@dataclass
class Plan:
    steps: dict[str, list[Step]] = field(default_factory=dict)  # by place
    broken: dict[str, Exception] = field(default_factory=dict)
    stars: dict[str, list[str]] = field(default_factory=dict)
    wanted: set[Var] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


def make_plan(
    files: dict[str, str], places: Places, class_name: str, alive: Callable[[], None]
) -> Plan:
    plan = Plan()
    trees = {}
    with warnings.catch_warnings(action="ignore"):
        for key, text in files.items():
            try:
                compile(text, key, "exec", dont_inherit=True)
                trees[key] = ast.Module(simplified(ast.parse(text, key).body), [])
            except (SyntaxError, ValueError, RecursionError) as error:
                plan.broken[place_of(key)] = error
            alive()
        with _room_to_recurse():
            analysis = Analysis(trees, places, class_name, alive)
            agent = Slice(analysis, places.entry, [class_name], alive)
            whole = Slice(analysis, places.entry, analysis.interface, alive)
            plan.wanted = whole.wanted
            for key, tree in trees.items():
                plan.stars[place_of(key)] = analysis.imports[place_of(key)].stars
                plan.steps[place_of(key)] = list(_steps(key, tree, analysis, agent, whole))
                if spans := _spans(tree.body, whole):
                    plan.notes.append(f"Skipped code that the agent does not need: {key}, {spans}.")
                alive()
    return plan


@contextmanager
def _room_to_recurse() -> Iterator[None]:
    """Walking a tree takes several frames for each level that the compiler takes one for."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(10 * limit)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def _steps(
    key: str, tree: ast.Module, analysis: Analysis, agent: Slice, whole: Slice
) -> Iterator[Step]:
    libraries = {Var(place_of(key), name) for name in analysis.imports[place_of(key)].libraries}
    for statement in tree.body:
        if statement not in whole.kept and not _is_harmless(statement):
            continue
        provides = set(whole.kept.get(statement, ()))
        for_settings = statement not in agent.kept and not _is_harmless(statement)
        if for_settings:
            provides -= agent.wanted
        if not any(isinstance(node, ast.alias) for node in ast.walk(statement)):
            provides -= libraries  # a library is whole even if a line that patches it fails
        match statement:
            case ast.Assign([ast.Subscript(slice=ast.Constant(str(item)))]):
                if item.isidentifier() and not whole.mentions(item):
                    provides.clear()  # `config["data"] = load()` leaves the other keys good
        module = ast.Module([whole.pruned(statement)], [])
        code = compile(module, key, "exec", _FLAGS, dont_inherit=True)
        parts = [
            analysis.facts[node]
            for node in ast.walk(statement)
            if isinstance(node, ast.stmt) and node in analysis.facts
        ]
        binds = {var for facts in parts for var, how in facts.writes if how == BOUND}
        if isinstance(statement, ast.ImportFrom) and statement.names[0].name == EVERYTHING:
            provides = binds = {Var(place_of(key), EVERYTHING)}
        yield Step(code, statement.lineno, provides, binds, for_settings)


def _is_harmless(statement: ast.stmt) -> bool:
    """Whether it is cheap and does nothing but define a name. These run, needed or not."""
    match statement:
        case ast.Import(names=[ast.alias(name=module)]) | ast.ImportFrom(module=str(module)):
            return is_library(module) and module.partition(".")[0] not in ("tkinter", "turtle")
        case ast.Assign(targets=[ast.Name()], value=ast.Constant()):
            return True
        case ast.FunctionDef(decorator_list=[], args=signature):
            defaults = filter(None, signature.defaults + signature.kw_defaults)
            return all(map(is_plain_value, defaults))
    return False


def _spans(block: list[ast.stmt], whole: Slice) -> str:
    """`lines 4, 20-31`: the skipped statements, but for definitions and docstrings."""
    spans: list[list[int]] = []
    adjoins = False
    for statement, is_skipped in _flattened(block, whole):
        last = statement.end_lineno or statement.lineno
        if is_skipped and (adjoins or (spans and spans[-1][1] >= statement.lineno)):
            spans[-1][1] = last
        elif is_skipped:
            spans.append([statement.lineno, last])
        adjoins = is_skipped
    words = [str(first) if first == last else f"{first}-{last}" for first, last in spans]
    if not words:
        return ""
    noun = "line" if len(words) == 1 and words[0].isdigit() else "lines"
    more = " and more" if len(words) > _MOST_SPANS else ""
    return f"{noun} {', '.join(words[:_MOST_SPANS])}{more}"


def _flattened(block: list[ast.stmt], whole: Slice) -> Iterator[tuple[ast.stmt, bool]]:
    for statement in block:
        if statement in whole.kept:
            yield statement, False
            for inner in blocks(statement):
                yield from _flattened(inner, whole)
        elif isinstance(statement, Def | ast.ClassDef):
            yield statement, False
        elif not (_is_harmless(statement) or _is_declaration(statement)):
            yield statement, True


def _is_declaration(statement: ast.stmt) -> bool:
    """Docstrings and unused constants are not worth a note."""
    is_simple = isinstance(statement, ast.Assign | ast.AnnAssign | ast.Expr | ast.Pass)
    return is_simple and not any(isinstance(node, ast.Call) for node in ast.walk(statement))
