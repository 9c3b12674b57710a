"""Splits a submission's files into top-level statements, and compiles each by itself."""

import __future__

import ast
import copy
import linecache
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import CodeType

from .imports import ADAPTER, is_given, stem_of
from .logs import IGNORED_ERRORS, GuardLogs, names_read

# An annotation such as `ax: plt.Axes` must not make a class depend on a plotting library.
_FLAGS = __future__.annotations.compiler_flag
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
# The call is replaced in the text, so that the agent still compiles and the student is told.
_BREAKPOINT = re.compile(r"(?m)^([^#\n]*?)(?<![\w.])(?<!def )(?:breakpoint|i?pdb\.set_trace)\(\)")

# A notebook cell that is not Python: the names that it would define, and its error and line.
BrokenCell = tuple[Sequence[str], str, int]


@dataclass(eq=False)
class Statement:
    node: ast.stmt
    code: CodeType
    binds: set[str]
    changes: set[str]  # by storing an item or an attribute, or by calling a method for its effect
    mentions: set[str]  # the globals that it, or a function in it, may read
    attributes: set[str]  # which may be globals of another module
    is_broken_cell: bool = False  # then its code raises the cell's SyntaxError
    is_slow: bool = False  # it has run out of time once, so it is tried again only if needed

    @property
    def is_definition(self) -> bool:
        return self.is_broken_cell or isinstance(self.node, _SCOPES)

    @property
    def defines(self) -> set[str]:
        return self.binds if self.is_definition else set()

    @property
    def base_classes(self) -> set[str]:
        bases = self.node.bases if isinstance(self.node, ast.ClassDef) else []
        return {base.id for base in bases if isinstance(base, ast.Name)}

    @cached_property
    def is_script(self) -> bool:
        """Whether it does something, where a definition or a constant only declares."""
        acts = (ast.Call, ast.While, ast.For, ast.Raise, ast.comprehension)
        return not self.is_definition and any(isinstance(n, acts) for n in ast.walk(self.node))

    @property
    def imported(self) -> tuple[str, int] | None:
        """The module and its level, if this is an import."""
        match self.node:
            case ast.Import(names=[alias]):
                return alias.name, 0
            case ast.ImportFrom(module=module, level=level):
                return module or "", level
        return None

    @property
    def loop_variables(self) -> set[str]:
        loops = (node for node in _outside_functions(self.node) if isinstance(node, ast.For))
        return {name for loop in loops for name in _bound(loop.target)}


class Source:
    """The Python files of a submission and its assignment. Each is parsed once."""

    def __init__(
        self,
        files: Mapping[str, str],
        broken_cells: Mapping[str, Sequence[BrokenCell]],
        alive: Callable[[], None],
    ) -> None:
        """Both mappings are by file key."""
        self.texts = {key: _BREAKPOINT.sub(r"\1None", text) for key, text in files.items()}
        self.had_breakpoint = self.texts != files
        self.statements: dict[str, list[Statement]] = {}  # of the student's files, by stem
        self.errors: dict[str, Exception] = {}  # of those that Python cannot read, by stem
        self.ignores_errors_in_logs = False
        self._given_code: dict[str, CodeType] = {}
        for key, text in self.texts.items():
            # Not splitlines, which also breaks at form feeds. No mtime: the entry never expires.
            lines = [f"{line}\n" for line in text.removesuffix("\n").split("\n")]
            linecache.cache[key] = (len(text), None, lines, key)
            if not is_given(key):
                self._parse(key, broken_cells.get(key, ()))
                alive()

    def given_code(self, key: str) -> CodeType:
        """Return the code of one of the assignment's files, which runs as a whole."""
        if key not in self._given_code:
            self._given_code[key] = compile(self.texts[key], key, "exec", _FLAGS, dont_inherit=True)
        return self._given_code[key]

    def ignored_errors(self, attribute: str | None) -> tuple[type[Exception], ...]:
        """Return the errors to ignore in a message, or in a statement that writes `attribute`."""
        if not self.ignores_errors_in_logs or isinstance(sys.exception(), MemoryError):
            return ()
        return () if attribute in self._names_read else (Exception,)

    @cached_property
    def _names_read(self) -> set[str]:
        own = [statement.node for each in self.statements.values() for statement in each]
        return names_read([ast.Module(own, []), ast.parse(self.texts.get(ADAPTER, ""))])

    def _parse(self, key: str, broken_cells: Sequence[BrokenCell]) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(self.texts[key], key)
                compile(tree, key, "exec", dont_inherit=True)
                statements = [_statement(node, key) for node in _one_by_one(tree.body)]
        except (SyntaxError, ValueError, RecursionError) as error:
            self.errors[stem_of(key)] = error
            return
        statements += [_broken_cell(key, *cell) for cell in broken_cells]
        self.statements[stem_of(key)] = sorted(statements, key=lambda each: each.node.lineno)


def _broken_cell(key: str, names: Sequence[str], message: str, line: int) -> Statement:
    tree = ast.parse(f"raise SyntaxError({message!r}, ({key!r}, {line}, 0, None))")
    (node,) = ast.increment_lineno(tree, line - 1).body
    code = compile(tree, key, "exec")
    return Statement(node, code, set(names), set(), set(), set(), is_broken_cell=True)


def _one_by_one(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Split imports into one name each, so that a missing library costs no other import."""
    for node in block:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                single = copy.copy(node)
                single.names = [alias]
                yield single
        else:
            yield node


def _statement(node: ast.stmt, key: str) -> Statement:
    if isinstance(node, _SCOPES):
        GuardLogs().visit(node)
    code = compile(ast.Module([node], []), key, "exec", _FLAGS, dont_inherit=True)
    used = set(_names_in(code))
    used.discard(IGNORED_ERRORS)
    variables = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
    changes = {name for each in _outside_functions(node) if (name := _changed(each))}
    return Statement(node, code, _bound(node), changes, used & variables, used - variables)


def _names_in(code: CodeType) -> Iterator[str]:
    """Yield the globals and attributes that the code uses, but no local variables."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _outside_functions(top: ast.AST) -> Iterator[ast.AST]:
    nodes = [top]
    for node in nodes:
        yield node
        if not isinstance(node, _SCOPES):
            nodes += ast.iter_child_nodes(node)


def _bound(top: ast.AST) -> set[str]:
    names = set()
    for node in _outside_functions(top):
        match node:
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()) | ast.MatchAs(name=str(name)):
                names.add(name)
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                names.add(name)
            case ast.alias(name=name, asname=given):
                names.add(given or name.partition(".")[0])
    return names


def _changed(node: ast.AST) -> str | None:
    """Return `table` for `table[1].x = 2`, and for `table.append(3)` as a statement."""
    target: ast.AST
    match node:
        case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
            target = node
        case ast.Expr(ast.Call(ast.Attribute() as method)):
            target = method
        case _:
            return None
    while isinstance(target, ast.Subscript | ast.Attribute):
        target = target.value
    return target.id if isinstance(target, ast.Name) else None
