"""Rewrites assignments of every form into those of one value to one variable, and calls."""

import ast
import copy
import operator

from . import forms
from .expressions import OPERATORS, Expressions
from .scope import load, store
from .variables import free_names, stores

Block = list[ast.stmt]


class Assignments(Expressions):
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
        """Return whether only a variable's truth is used, so that `a and b` may mix types."""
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
                item = self.expression(holder), self.expression(index)
                return [ast.Expr(self.call(operator.setitem, *item, value))]
            case ast.Tuple(items) | ast.List(items):
                return self._unpack(items, value)
        raise self.refuse("This assignment")

    def _unpack(self, targets: list[ast.expr], value: ast.expr) -> Block:
        block: Block = []
        stars = [i for i, each in enumerate(targets) if isinstance(each, ast.Starred)]
        least, more = self.static(len(targets) - len(stars)), self.static(bool(stars))
        held = self._hold(self.call(forms.unpack, value, least, more), block)
        for i, target in enumerate(targets):
            if isinstance(target, ast.Starred):
                after = len(targets) - 1 - i
                bounds = map(ast.Constant, (i, -after if after else None, None))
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

    def _check_captures(self, node: ast.FunctionDef | ast.Lambda) -> None:
        """Refuse a variable that changes after a closure has captured its value."""
        captured = free_names(node)
        for name in stores(self.function.node):
            if name.id in captured and name.lineno > node.lineno:
                raise self.refuse("A nested function whose variables change after it is defined")
