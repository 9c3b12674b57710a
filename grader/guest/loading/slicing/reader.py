"""Collects the facts of one piece of code, without following its calls."""

import ast
from collections.abc import Iterable

from . import aliases
from .aliases import called_name, roots
from .facts import BOUND, CALLED, EXTENDED, Definitions, Facts, Function, writes_to
from .scopes import (
    EVERYTHING,
    Comprehension,
    Def,
    Scope,
    Var,
    bound_name,
    bound_names,
    local_names,
    parameters,
)


class Reader(ast.NodeVisitor):
    """Fills `facts` from the nodes that it visits."""

    def __init__(self, scope: Scope, known: Definitions, function: Var | None = None) -> None:
        self.facts = Facts()
        self._scope = scope
        self._known = known
        self._function = function

    def header(self, statement: ast.stmt) -> None:
        """Visit a top-level statement, but for the blocks that can be kept in part."""
        parts: list[ast.AST | None] = [statement]
        match statement:
            case ast.For():
                self.assign(statement.target, statement.iter)
                parts = [statement.target, statement.iter]
            case ast.If() | ast.While():
                parts = [statement.test]
            case ast.With():
                parts = [*statement.items]
            case ast.Try():
                parts = [handler.type for handler in statement.handlers]
        for part in filter(None, parts):
            self.visit(part)
            if not isinstance(part, ast.Match) and getattr(part, "value", True):
                self.facts.replaces |= set(map(self._scope.var, bound_names(part)))

    def visit_Name(self, node: ast.Name) -> None:
        if not isinstance(node.ctx, ast.Load):
            self._bind(node.id)
        if not isinstance(node.ctx, ast.Store):
            self._read(node)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        if not isinstance(node.ctx, ast.Load):
            self._change(node)
            self._read_through(node.value)
            return
        self.facts.attributes.add(EVERYTHING if node.attr == "__dict__" else node.attr)
        if node.attr in ("modules", "__globals__"):
            self.facts.reads.add(self._scope.var(EVERYTHING))
        self._read(node)
        self._read_through(node.value)

    def visit_Subscript(self, node: ast.Subscript) -> None:
        if not isinstance(node.ctx, ast.Load):
            self._change(node)
        self.visit(node.value)
        if isinstance(node.ctx, ast.Load) or not isinstance(node.slice, ast.Constant):
            self.visit(node.slice)

    def visit_Assign(self, node: ast.Assign | ast.AnnAssign | ast.NamedExpr) -> None:
        if node.value:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                self.assign(target, node.value)
            self.visit(node.value)

    visit_AnnAssign = visit_NamedExpr = visit_Assign

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self.generic_visit(node)
        if var := self._scope.named(node.target):
            self.facts.reads.add(var)
            self.facts.writes.add((var, None))
        elif isinstance(node.target, ast.Attribute):
            self.facts.attributes.add(node.target.attr)

    def visit_For(self, node: ast.For | ast.While) -> None:
        self.facts.loops = True
        if isinstance(node, ast.For):
            self.assign(node.target, node.iter)
        self.generic_visit(node)

    visit_While = visit_For

    def visit_Return(self, node: ast.Return) -> None:
        if node.value and self._function:
            self._known.views[aliases.result_of(self._function)] |= roots(node.value, self._scope)
        self.generic_visit(node)

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        source = self._scope.imports.source(node) if isinstance(node, ast.ImportFrom) else None
        for alias in node.names:
            is_helper = source is not None or bound_name(alias) in self._scope.imports.modules
            self.facts.loads_code |= is_helper or alias.name == "*"
            if alias.name != "*":
                self._bind(bound_name(alias))
                if source is not None:
                    self.facts.reads.add(origin := Var(source, alias.name))
                    self._known.views[self._scope.var(bound_name(alias))].add(origin)

    visit_ImportFrom = visit_Import

    def visit_Call(self, node: ast.Call) -> None:
        self.generic_visit(node)
        self.facts.calls.append((node, self._scope))
        self.facts.writes |= {(var, CALLED) for var in self._callees(node.func)}
        name, count = called_name(node), len(node.args) + len(node.keywords)
        changed = [keyword.value for keyword in node.keywords if keyword.arg == "out"]
        if isinstance(node.func, ast.Attribute) and not self._scope.is_library(node.func):
            self.facts.trains |= (name == "act" and count >= 2) or (name == "update" and count >= 5)
            if name in aliases.CHANGING_METHODS:
                changed.append(node.func.value)
        if name in aliases.CHANGE_FIRST_ARGUMENT:
            changed += node.args[:1]
        if changed or name == "partial":
            for argument in [*node.args, *(keyword.value for keyword in node.keywords)]:
                self.facts.store(argument, self._scope)
        for target in changed:
            self.facts.writes |= writes_to(target, None, self._scope)
        if name in aliases.LIBRARY_SETTINGS and self._scope.is_library(node.func):
            self.facts.configures = True
        self._reflect(node, name)

    def visit_FunctionDef(self, node: Def) -> None:
        self._bind(node.name)
        var = self._scope.var(node.name)
        self._known.functions[var].append(Function(node, self._define(node, var, None), False))

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Lambda(self, node: ast.Lambda) -> None:
        self.visit(node.args)
        body = Reader(self._scope.inside(node, parameters(node)), self._known)
        body.visit(node.body)
        self._defer(None, body.facts)

    def visit_arguments(self, node: ast.arguments) -> None:
        for default in filter(None, node.defaults + node.kw_defaults):  # never an annotation
            self.visit(default)
            self.facts.store(default, self._scope)

    def visit_match_case(self, node: ast.match_case) -> None:
        for name in bound_names(node.pattern):
            self._bind(name)
        self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> None:
        if isinstance(node.value, str) and node.value.isidentifier():  # a key, or for getattr
            self.facts.attributes.add(node.value)

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self._bind(node.name)
        self._decorate(node)
        for base in [*node.bases, *(keyword.value for keyword in node.keywords)]:
            self.visit(base)
            self.facts.writes |= writes_to(base, EXTENDED, self._scope)
            self.visit(ast.Call(ast.Attribute(base, "__init_subclass__", ast.Load()), [], []))
        # A library may call any method of a class that extends one of its own.
        is_open = any(self._scope.is_library(b) and "ABC" not in ast.dump(b) for b in node.bases)
        outer = self._scope
        for statement in node.body:
            if isinstance(statement, Def):
                gate = None if is_open else statement.name
                is_static = any("staticmethod" in ast.dump(d) for d in statement.decorator_list)
                facts = self._define(statement, None, gate, outer)
                method = Function(statement, facts, not is_static)
                self._known.methods[statement.name].append(method)
                if statement.name == "__init__":
                    self._known.functions[outer.var(node.name)].append(method)
            else:
                own = {(outer.var(name), BOUND) for name in bound_names(statement)}
                own -= self.facts.writes
                self.visit(statement)
                self.facts.writes -= own
                self.facts.attributes |= {v.name for v in self.facts.reads if v.owner is node}
            self._scope = self._scope.inside(node, bound_names(statement))
        self._scope = outer

    def visit_ListComp(self, node: Comprehension) -> None:
        outer = self._scope
        for generator in node.generators:
            self.visit(generator.iter)
            sources = roots(generator.iter, self._scope)
            self._scope = self._scope.inside(node, names := bound_names(generator.target))
            for name in names:
                self._known.views[self._scope.var(name)] |= sources
            for condition in generator.ifs:
                self.visit(condition)
        for part in [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]:
            self.visit(part)
        self._scope = outer

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    def assign(self, target: ast.expr, value: ast.expr) -> None:
        self.visit(target)
        self.facts.store(value, self._scope)
        if (
            isinstance(target, ast.Tuple)
            and isinstance(value, ast.Tuple)
            and len(target.elts) == len(value.elts)
        ):
            for one_target, one_value in zip(target.elts, value.elts, strict=True):
                self.assign(one_target, one_value)
        else:
            for name in bound_names(target):
                self._known.views[self._scope.var(name)] |= roots(value, self._scope)

    def _define(
        self, node: Def, var: Var | None, gate: str | None, outer: Scope | None = None
    ) -> Facts:
        self._decorate(node)
        self.visit(node.args)
        body = Reader((outer or self._scope).inside(node, local_names(node)), self._known, var)
        for statement in node.body:
            body.visit(statement)
        self._defer(gate, body.facts)
        return body.facts

    def _defer(self, gate: str | None, code: Facts) -> None:
        for _, inner in code.later:  # a function may call those that it defines
            code.reads |= inner.reads
            code.attributes |= inner.attributes
            code.writes |= inner.writes
        self.facts.later.append((gate, code))

    def _decorate(self, node: Def | ast.ClassDef) -> None:
        for decorator in node.decorator_list:
            self.visit(ast.Call(decorator, [], []))

    def _bind(self, name: str) -> None:
        self.facts.writes.add((self._scope.var(name), BOUND))

    def _change(self, target: ast.Attribute | ast.Subscript) -> None:
        if var := self._scope.named(target):
            self.facts.writes.add((var, BOUND))
        else:
            self.facts.writes |= writes_to(target.value, getattr(target, "attr", None), self._scope)

    def _read(self, node: ast.Name | ast.Attribute) -> None:
        if var := self._scope.named(node):
            self.facts.reads.add(var)
        if (place := self._scope.module(node)) is not None:  # a helper, passed around whole
            self.facts.reads.add(Var(place, EVERYTHING))

    def _read_through(self, node: ast.expr) -> None:
        """Visit what stands before a dot."""
        if self._scope.module(node) is None:
            self.visit(node)
        else:
            self.facts.reads |= {
                self._scope.var(n.id) for n in ast.walk(node) if type(n) is ast.Name
            }

    def _callees(self, node: ast.expr) -> Iterable[Var]:
        is_method = isinstance(node, ast.Attribute) and not self._scope.named(node)
        return () if is_method else roots(node, self._scope)

    def _reflect(self, node: ast.Call, name: str) -> None:
        """Allow for code that reaches variables and attributes by computed names."""
        by_name = ("eval", "exec") if node.args else ("globals", "locals", "vars")
        if name in by_name and isinstance(node.func, ast.Name):
            self.facts.reads.add(self._scope.var(EVERYTHING))
            self.facts.loads_code |= name in ("exec", "globals")
        if name in ("getattr", "hasattr", "attrgetter", "methodcaller", "vars", "asdict", "eval"):
            is_spelled_out = any(isinstance(argument, ast.Constant) for argument in node.args[1:2])
            if not is_spelled_out:
                self.facts.attributes.add(EVERYTHING)
