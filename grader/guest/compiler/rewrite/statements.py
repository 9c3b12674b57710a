"""Rewrites statements into assignments to variables, `if`, `while` and `return`."""

import ast
import copy
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

from ...loading.logs import logged
from ..errors import NotCompilable
from . import forms
from .assignments import Assignments, Block
from .scope import form, load, store
from .source import Function, Sources
from .variables import own_nodes, stores

YIELDED = "_yielded_"


def rewrite(function: Function, sources: Sources) -> Callable[..., Any]:
    """Return the function with only positional parameters, and a call for every operation."""
    scope = Statements(function, sources)
    node = function.node
    statements = [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body
    if any(isinstance(each, ast.Yield) for each in own_nodes(node)):  # run to its end, as a list
        scope.locals.add(YIELDED)
        statements = [store(YIELDED, form(forms.new_list)), *statements, ast.Return(load(YIELDED))]
    body = scope.block(statements)
    scope.line = node.lineno
    name = function.__name__.replace("lambda", "anonymous")
    module = ast.Module([scope.define(name, list(function.signature.parameters), body)], [])
    for each in ast.walk(module):  # only lines matter, and only valid spans compile
        if hasattr(each, "lineno"):
            vars(each).update(end_lineno=each.lineno, col_offset=0, end_col_offset=0)
    namespace: dict[str, Any] = {**scope.constants, "__name__": __name__}
    exec(compile(module, "<rewritten>", "exec"), namespace)
    rewritten: Callable[..., Any] = namespace[name]
    return rewritten


class Statements(Assignments):
    def block(self, statements: Sequence[ast.stmt]) -> Block:
        result: Block = []
        for statement in statements:
            line = self.line = getattr(statement, "lineno", self.line)
            try:
                rewritten = self._statement(statement)
            except NotCompilable as error:
                if line not in self.function.switched_lines:
                    raise
                rewritten = [ast.Return(self.call(forms.give_up, self.static(error)))]
            for new in rewritten:
                new.lineno = getattr(new, "lineno", line)
                result.append(new)
        return result or [ast.Pass()]

    def _statement(self, node: ast.stmt) -> Block:
        if self.function.is_student and (log := logged(node)) and self._is_unread(log.name):
            return [effect for value in log.values for effect in self._effects(value)]
        match node:
            case ast.Pass() | ast.Global() | ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
                return []
            case ast.Break() | ast.Continue():
                return [type(node)()]
            case ast.Expr(ast.Yield(ast.expr() as value)):
                return [ast.Expr(self.apply("append", load(YIELDED), value))]
            case ast.Expr(value):
                return [ast.Expr(self.test(value))]
            case ast.Return(None) if YIELDED in self.locals:
                return [ast.Return(load(YIELDED))]
            case ast.Return(value):
                return [ast.Return(value and self.expression(value))]
            case ast.Assign(targets, value):
                return self._assign_all(targets, value)
            case ast.AnnAssign(target, value=ast.expr() as value):
                return self._assign_all([target], value)
            case ast.AugAssign():
                return self._augment(node)
            case ast.Delete(targets) if all(type(t) in (ast.Name, ast.Subscript) for t in targets):
                items = [each for each in targets if isinstance(each, ast.Subscript)]
                return [ast.Expr(self.apply(operator.delitem, e.value, e.slice)) for e in items]
            case ast.If(test, body, other):
                return [ast.If(self.test(test), self.block(body), self.block(other))]
            case ast.While(test, body, other):
                return [ast.While(self.test(test), self.block(body), self.block(other))]
            case ast.For():
                return self._for(node)
            case ast.Assert(test):
                return [ast.If(self.test(test), [ast.Pass()], [self._raise(AssertionError)])]
            case ast.Raise(ast.Call(ast.Name() as error) | (ast.Name() as error)):
                return [self._raise(self.known(self.expression(error)))]
            case ast.Raise():
                return [self._raise(None)]  # of no known class, so that nothing catches it
            case ast.Try(finalbody=[]):
                return self._try(node, node.body)
            case ast.With([ast.withitem(ast.Call(ast.Attribute(attr="errstate")), None)], body):
                return self.block(body)
            case ast.FunctionDef(name, decorator_list=[]):
                self._check_captures(node)
                return [store(name, self.closure(node))]
            case ast.Import() | ast.ImportFrom(level=0):
                self._import(node)
                return []
        raise self.refuse(f"This kind of statement ({type(node).__name__})")

    def _is_unread(self, name: str) -> bool:
        classes = [each for each in self.function.namespace.values() if isinstance(each, type)]
        has_setter = any(isinstance(getattr(each, name, None), property) for each in classes)
        return name not in self.sources.names_read and name not in self.locals and not has_setter

    def _effects(self, value: ast.expr) -> Block:
        """Keep only the calls of an unused value, since they may draw numbers or change state."""
        if isinstance(value, ast.Tuple | ast.List | ast.Dict):
            items = value.values if isinstance(value, ast.Dict) else value.elts
            return [statement for item in items for statement in self._effects(item)]
        calls = any(isinstance(each, ast.Call | ast.NamedExpr) for each in ast.walk(value))
        return [ast.Expr(self.expression(value))] if calls else []

    def _for(self, node: ast.For) -> Block:
        block: Block = []
        items = self._hold(self.apply(forms.sequence, node.iter), block)
        index = load(counter := self.temporary())
        more = self.call(operator.lt, index, self.call(len, items))
        body = self._assign(node.target, self.call(forms.at, items, index))
        body.append(store(counter, self.call(operator.add, index, ast.Constant(1))))
        loop = ast.While(more, body + self.block(node.body), self.block(node.orelse))
        return [*block, store(counter, ast.Constant(0)), loop]

    def _raise(self, error: Any) -> ast.stmt:
        return ast.Return(self.call(forms.fail, self.static(error)))

    def _try(self, node: ast.Try, body: Sequence[ast.stmt]) -> Block:
        """Guard the body a statement at a time. An error that no guard covers ends the run."""
        if not body:
            return self.block(node.orelse)
        first, *rest = body
        if isinstance(first, ast.If):
            branches = [self._try(node, [*each, *rest]) for each in (first.body, first.orelse)]
            return [ast.If(self.test(first.test), *branches)]
        if not isinstance(first, ast.Assign | ast.AugAssign | ast.Expr | ast.Return):
            return self.block([first]) + self._try(node, rest)
        outcome = load(self.temporary())
        risky, then = [first], []
        if stores(first) or isinstance(first, ast.Return):  # a closure can only give the value
            risky, then = [ast.Return(first.value)], [copy.copy(first)]
            then[0].value = form(forms.result, outcome)
        caught = [self._classes(handler.type) for handler in node.handlers]
        guarded = self.closure(self.define("attempt", [], [*risky]))
        attempt = store(outcome.id, self.call(forms.attempt, guarded, self.static(tuple(caught))))
        block = self.block(then) + self._try(node, rest)
        for i, handler in enumerate(node.handlers):
            which = self.call(forms.fixed_item, outcome, self.static(0))
            named = []
            if handler.name:
                self.locals.add(handler.name)
                named = [store(handler.name, self.static(Exception))]
            test = self.call(operator.eq, which, ast.Constant(i))
            block = [ast.If(test, named + self.block(handler.body), block)]
        return [attempt, *block]

    def _classes(self, node: ast.expr | None) -> tuple[Any, ...]:
        items = node.elts if isinstance(node, ast.Tuple) else [node]
        return tuple(self.known(self.expression(each)) if each else Exception for each in items)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                name, module, attribute = alias.name, node.module, alias.name
            else:
                name, attribute = alias.name.partition(".")[0], None
                module = alias.name if alias.asname else name
            if module not in sys.modules:
                raise self.refuse(f"Importing {module} here")
            self.function.imported[alias.asname or name] = (sys.modules[module], attribute)
