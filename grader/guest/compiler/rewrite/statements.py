"""Rewrites statements into assignments to variables, `if`, `while` and `return`."""

import ast
import copy
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

from . import forms
from .expressions import OPERATORS, Expressions
from .scope import form, load, store
from .source import Function, Sources, free_names, own_nodes
from .unread import logged_to

Block = list[ast.stmt]


def rewrite(function: Function, sources: Sources) -> Callable[..., Any]:
    """The function with only positional parameters, and nothing but calls for operations."""
    scope = Statements(function, sources)
    node = function.node
    body = scope.block([ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body)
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


class Statements(Expressions):
    def block(self, statements: Sequence[ast.stmt]) -> Block:
        result: Block = []
        for statement in statements:
            line = self.line = getattr(statement, "lineno", self.line)
            for new in self._statement(statement):
                new.lineno = getattr(new, "lineno", line)
                result.append(new)
        return result or [ast.Pass()]

    def _statement(self, node: ast.stmt) -> Block:
        log = logged_to(node) if self.function.is_student else None
        if log and log.attr not in self.sources.names_read and not self._has_setter(log.attr):
            value = node.value.args[0] if isinstance(node, ast.Expr) else node.value  # type: ignore[attr-defined]
            return self._effects(value)
        match node:
            case ast.Pass() | ast.Global() | ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
                return []
            case ast.Break() | ast.Continue():
                return [type(node)()]
            case ast.Expr(value):
                return [ast.Expr(self.test(value))]
            case ast.Return(value):
                return [ast.Return(value and self.expression(value))]
            case ast.Assign(targets, value):
                return self._assign_all(targets, value)
            case ast.AnnAssign(target, value=ast.expr() as value):
                return self._assign_all([target], value)
            case ast.AugAssign():
                return self._augment(node)
            case ast.Delete(targets):
                items = [each for each in targets if not isinstance(each, ast.Name)]
                if all(isinstance(each, ast.Subscript) for each in items):
                    return [ast.Expr(self.apply(operator.delitem, e.value, e.slice)) for e in items]  # type: ignore[attr-defined]
            case ast.If(test, body, other):
                return [ast.If(self.test(test), self.block(body), self.block(other))]
            case ast.While(test, body, other):
                return [ast.While(self.test(test), self.block(body), self.block(other))]
            case ast.For():
                return self._for(node)
            case ast.Assert(test):
                return [ast.If(self.test(test), [ast.Pass()], [self._raise(AssertionError)])]
            case ast.Raise(error):
                named = error.func if isinstance(error, ast.Call) else error
                simple = isinstance(named, ast.Name) and named.id not in self.locals
                return [self._raise(self.known(self.expression(named)) if simple else None)]  # type: ignore[arg-type]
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

    def _has_setter(self, name: str) -> bool:
        classes = [each for each in self.function.namespace.values() if isinstance(each, type)]
        return any(isinstance(getattr(each, name, None), property) for each in classes)

    def _effects(self, value: ast.expr) -> Block:
        """What is left of an unused value: its calls, which may draw numbers or change state."""
        if isinstance(value, ast.Tuple | ast.List | ast.Dict):
            items = value.values if isinstance(value, ast.Dict) else value.elts
            return [statement for item in items for statement in self._effects(item)]
        calls = any(isinstance(each, ast.Call | ast.NamedExpr) for each in ast.walk(value))
        return [ast.Expr(self.expression(value))] if calls else []

    def _hold(self, value: ast.expr, block: Block) -> ast.expr:
        """Evaluate a rewritten expression once, now."""
        block.append(store(name := self.temporary(), value))
        return load(name)

    def _assign_all(self, targets: list[ast.expr], value: ast.expr) -> Block:
        if isinstance(value, ast.Lambda):
            self._check_captures(value)
        if len(targets) == 1 and isinstance(name := targets[0], ast.Name):
            only_tested = isinstance(value, ast.BoolOp) and self._is_only_tested(name.id)
            return self._assign(name, self.test(value) if only_tested else self.expression(value))
        block: Block = []
        held = self._hold(self.expression(value), block)
        return block + [statement for each in targets for statement in self._assign(each, held)]

    def _is_only_tested(self, name: str) -> bool:
        nodes = list(ast.walk(self.function.node))
        tests = [n.test for n in nodes if isinstance(n, ast.If | ast.IfExp | ast.While)]
        tests += [n.operand for n in nodes if isinstance(n, ast.UnaryOp) and type(n.op) is ast.Not]
        for test in tests:
            tests += test.values if isinstance(test, ast.BoolOp) else []
        reads = [n for n in nodes if isinstance(n, ast.Name) and type(n.ctx) is ast.Load]
        return name in self.locals and all(read in tests for read in reads if read.id == name)

    def _assign(self, target: ast.expr, value: ast.expr) -> Block:
        match target:
            case ast.Name(name) if name in self.locals:
                return [store(name, value)]
            case ast.Name(name):
                namespace = self.static(self.function.namespace)
                return [ast.Expr(self.call(setattr, namespace, self.static(name), value))]
            case ast.Attribute(holder, name):
                field = self.static(self.private(name))
                return [ast.Expr(self.call(setattr, self.expression(holder), field, value))]
            case ast.Subscript(holder, index):
                place = self.expression(holder), self.expression(index)
                return [ast.Expr(self.call(operator.setitem, *place, value))]
            case ast.Tuple(items) | ast.List(items):
                return self._unpack(items, value)
        raise self.refuse("This assignment")

    def _unpack(self, targets: list[ast.expr], value: ast.expr) -> Block:
        block: Block = []
        stars = [i for i, each in enumerate(targets) if isinstance(each, ast.Starred)]
        count = self.static(len(targets) - len(stars)), self.static(bool(stars))
        held = self._hold(self.call(forms.unpack, value, *count), block)
        for i, target in enumerate(targets):
            if isinstance(target, ast.Starred):
                bounds = map(ast.Constant, (i, i + 1 - len(targets) or None, None))
                rest = self.call(operator.getitem, self.call(list, held), self.call(slice, *bounds))
                block += self._assign(target.value, rest)
            else:
                index = self.static(i - len(targets) if stars and i > stars[0] else i)
                block += self._assign(target, self.call(forms.fixed_item, held, index))
        return block

    def _augment(self, node: ast.AugAssign) -> Block:
        block: Block = []
        target = copy.copy(node.target)
        if not isinstance(target, ast.Name):
            target.value = self._hold(self.expression(target.value), block)
        if isinstance(target, ast.Subscript):
            target.slice = self._hold(self.expression(target.slice), block)
        in_place = getattr(operator, "i" + OPERATORS[type(node.op)].rstrip("_"))
        return block + self._assign(target, self.apply(in_place, target, node.value))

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
        binds = any(
            type(getattr(n, "ctx", 0)) is ast.Store and type(n) is ast.Name
            for n in own_nodes(first)
        )
        risky, then = [first], []
        if binds or isinstance(first, ast.Return):
            risky, then = [ast.Return(first.value)], [copy.copy(first)]
            then[0].value = form(forms.result, outcome)
        caught = [self._classes(handler.type) for handler in node.handlers]
        guarded = self.closure(self.define("attempt", [], [*risky]))
        attempt = store(outcome.id, self.call(forms.attempt, guarded, self.static(tuple(caught))))
        block = self.block(then) + self._try(node, rest)
        for i, handler in enumerate(node.handlers):
            which = self.call(forms.fixed_item, outcome, self.static(0))
            named = [store(handler.name, self.static(Exception))] if handler.name else []
            self.locals.update([handler.name] if handler.name else [])
            test = self.call(operator.eq, which, ast.Constant(i))
            block = [ast.If(test, named + self.block(handler.body), block)]
        return [attempt, *block]

    def _classes(self, node: ast.expr | None) -> tuple[Any, ...]:
        items = node.elts if isinstance(node, ast.Tuple) else [node]
        return tuple(self.known(self.expression(each)) if each else Exception for each in items)

    def _check_captures(self, node: ast.FunctionDef | ast.Lambda) -> None:
        """A closure takes its variables' values at once, so none may change afterwards."""
        captured = free_names(node)
        for each in own_nodes(self.function.node):
            stored = isinstance(each, ast.Name) and type(each.ctx) is ast.Store
            if stored and each.id in captured and each.lineno > node.lineno:  # type: ignore[attr-defined]
                raise self.refuse("A nested function whose variables change after it is defined")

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
