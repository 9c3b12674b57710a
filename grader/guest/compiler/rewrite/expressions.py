"""Rewrites each expression as calls, so that the library's rules decide what it means."""

import ast
import copy
import operator
from types import ModuleType
from typing import Any

from ...loading.logs import names_called
from ..kinds import Message
from . import forms
from .scope import FormCall, Scope, form, load, store

OPERATORS: dict[type, str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.Mod: "mod"},
    **{ast.FloorDiv: "floordiv", ast.Pow: "pow", ast.MatMult: "matmul", ast.BitXor: "xor"},
    **{ast.BitAnd: "and_", ast.BitOr: "or_", ast.LShift: "lshift", ast.RShift: "rshift"},
    **{ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert"},
    **{ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"},
    **{ast.Is: "is_", ast.IsNot: "is_"},  # `_compare` negates the second
}


class Expressions(Scope):
    def expression(self, node: ast.expr) -> ast.expr:
        outer, self.line = self.line, getattr(node, "lineno", self.line)
        try:
            return self._expression(node)
        finally:
            self.line = outer

    def apply(self, target: Any, *args: ast.expr) -> ast.expr:
        return self.call(target, *map(self.expression, args))

    def _expression(self, node: ast.expr) -> ast.expr:
        match node:
            case FormCall(target=forms.new_list | forms.new_dict | forms.new_set):
                return self.call(node.target, self.origin())
            case FormCall():
                return self.apply(node.target, *node.args)
            case ast.Constant(value):
                return self.constant(value)
            case ast.Name(name):
                local = name in self.locals or name in self.constants
                return load(name) if local else self.read_global(name)
            case ast.NamedExpr(target, value):
                return ast.NamedExpr(ast.Name(target.id, ast.Store()), self.expression(value))
            case ast.Attribute():
                return self._attribute(node)
            case ast.Subscript(container, index):
                return self._subscript(container, index)
            case ast.Slice(lower, upper, step):
                return self.apply(slice, *[p or ast.Constant(None) for p in (lower, upper, step)])
            case (
                ast.JoinedStr()
                | ast.BinOp(ast.Constant(str()), ast.Mod())
                | ast.Call(ast.Attribute(ast.Constant(str()), "format"))
            ):
                return self._in_place_of(node, self.static(Message))
            case ast.UnaryOp(ast.USub(), ast.Constant(int(value) | float(value))):
                return self.constant(-value)
            case ast.UnaryOp(ast.Not(), operand):
                return self.call(operator.not_, self.test(operand))
            case ast.UnaryOp(op, operand):
                return self.apply(getattr(operator, OPERATORS[type(op)]), operand)
            case ast.BinOp(left, ast.Pow(), ast.UnaryOp(ast.USub(), ast.Constant(int(power)))):
                return self.apply(operator.pow, left, ast.Constant(-float(power)))
            case ast.BinOp(left, op, right):
                return self.apply(getattr(operator, OPERATORS[type(op)]), left, right)
            case ast.BoolOp(op, values):
                return ast.BoolOp(op, [self.expression(value) for value in values])
            case ast.Compare():
                return self._compare(node)
            case ast.IfExp(test, body, other):
                return ast.IfExp(self.test(test), self.expression(body), self.expression(other))
            case ast.Call():
                return self._call(node)
            case ast.Lambda():
                return self._lambda(node)
            case ast.Tuple(items):
                return self._with_stars(forms.new_tuple, [], items)
            case ast.List(items):
                return self._list(items)
            case ast.Set(items):
                return self.apply(set, ast.List(items, ast.Load()))
            case ast.Dict():
                return self._dict(node)
            case ast.ListComp() | ast.GeneratorExp() | ast.SetComp() | ast.DictComp():
                return self._comprehension(node)
        raise self.refuse(f"This kind of expression ({type(node).__name__})")

    def test(self, node: ast.expr) -> ast.expr:
        """Rewrite an expression that is only tested, so its branches need no common type."""
        if isinstance(node, ast.BoolOp):
            return ast.BoolOp(node.op, [self.call(bool, self.test(each)) for each in node.values])
        return self.expression(node)

    def _in_place_of(self, message: ast.expr, result: ast.expr) -> ast.expr:
        """Leave out a message, unless making it would draw a random number."""
        if names_called(message) & self.sources.names_that_draw:
            failure = self.refuse("Drawing random numbers for a message")
            return self.call(forms.give_up, self.static(failure))
        return result

    def _lambda(self, node: ast.Lambda) -> ast.expr:
        """`lambda a, s=state: ...` is `(lambda s: lambda a: ...)(state)` if no call gives `s`."""
        if all(isinstance(default, ast.Constant) for default in node.args.defaults):
            return self.closure(node)
        inner, split = copy.deepcopy(node), -len(node.args.defaults)
        inner.args.args, inner.args.defaults = inner.args.args[:split], []
        defaulted = [parameter.arg for parameter in node.args.args[split:]]
        outer = self.closure(self.define("defaults", defaulted, [ast.Return(inner)]))
        return self.call(operator.call, outer, *map(self.expression, node.args.defaults))

    def _attribute(self, node: ast.Attribute) -> ast.expr:
        name = self.private(node.attr)
        match node.value:
            case ast.Call(ast.Name("super")) if self.function.class_name:
                this = load(self.function.node.args.args[0].arg)
                owner = self.static(self.function.class_name)
                return self.call(forms.inherited, owner, this, self.static(name))
        holder = self.expression(node.value)
        if isinstance(module := self.known(holder), ModuleType):
            return self.read_attribute(module, name)
        return self.call(getattr, holder, self.static(name))

    def _subscript(self, container: ast.expr, index: ast.expr) -> ast.expr:
        holder, key = self.expression(container), self.expression(index)
        if isinstance(key, ast.Constant) and type(key.value) is int:
            return self.call(forms.fixed_item, holder, self.static(key.value))
        return self.call(operator.getitem, holder, key)

    def _compare(self, node: ast.Compare) -> ast.expr:
        left, tests = self.expression(node.left), []
        for op, comparator in zip(node.ops, node.comparators, strict=True):
            right = again = self.expression(comparator)
            if comparator is not node.comparators[-1]:
                again = load(name := self.temporary())
                right = ast.NamedExpr(ast.Name(name, ast.Store()), right)
            if isinstance(op, ast.In | ast.NotIn):
                test = self.call(forms.member, left, right)
            else:
                test = self.call(getattr(operator, OPERATORS[type(op)]), left, right)
            negated = isinstance(op, ast.NotIn | ast.IsNot)
            tests.append(self.call(operator.not_, test) if negated else test)
            left = again
        return ast.BoolOp(ast.And(), tests) if len(tests) > 1 else tests[0]

    def _call(self, node: ast.Call) -> ast.expr:
        callee = self.expression(node.func)
        target = self.known(callee)
        if target in (list, dict, set) and not node.args and not node.keywords:
            empty = {list: forms.new_list, dict: forms.new_dict, set: forms.new_set}[target]
            return self.call(empty, self.origin())
        if target is print:
            return self._in_place_of(node, ast.Constant(None))
        for builtin, on_floats in ((sum, forms.compensated_sum), (round, forms.exact_round)):
            call = builtin, self.function.file, node.lineno
            if target is builtin and call in self.sources.on_python_floats:
                target = on_floats
        if target is operator.itemgetter and isinstance(node.args[0], ast.Constant):
            return self.call(target, *[self.static(ast.literal_eval(arg)) for arg in node.args])
        # A function's own **kwargs is compiled only when empty, so it need not be passed on.
        own = getattr(self.function.node.args.kwarg, "arg", None)
        keywords = [k for k in node.keywords if k.arg or getattr(k.value, "id", "") != own]
        if not all(keyword.arg for keyword in keywords):
            raise self.refuse("Unpacking with **")
        args = [*node.args, *(keyword.value for keyword in keywords)]
        names = [str(keyword.arg) for keyword in keywords]
        if target is None:
            return self._with_stars(operator.call, [callee], args, names)
        return self._with_stars(target, [], args, names)

    def _with_stars(
        self, target: Any, first: list[ast.expr], args: list[ast.expr], names: Any = ()
    ) -> ast.expr:
        starred = [len(first) + i for i, arg in enumerate(args) if isinstance(arg, ast.Starred)]
        values = [self.expression(a.value if isinstance(a, ast.Starred) else a) for a in args]
        return self.call(target, *first, *values, keywords=names, starred=starred)

    def _list(self, items: list[ast.expr]) -> ast.expr:
        if not any(isinstance(item, ast.Starred) for item in items):
            return self.call(forms.new_list, self.origin(), *map(self.expression, items))
        result = self.call(forms.new_list, self.origin())
        for item in items:
            more = item.value if isinstance(item, ast.Starred) else ast.List([item], ast.Load())
            result = self.call(operator.iadd, result, self.expression(more))
        return result

    def _dict(self, node: ast.Dict) -> ast.expr:
        result = self.call(forms.new_dict, self.origin())
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None:
                raise self.refuse("Unpacking with **")
            result = self.call(forms.with_item, result, *map(self.expression, (key, value)))
        return result

    def _comprehension(self, node: Any) -> ast.expr:
        """Rewrite it as a loop in its own function. A generator is run at once, into a list."""
        for each in ast.walk(node):
            if isinstance(each, ast.NamedExpr) and each.target.id in self.locals:
                raise self.refuse("Setting an outer variable in a comprehension")
        result, source = self.temporary(), self.temporary()
        step: ast.stmt
        if isinstance(node, ast.DictComp):
            empty = forms.new_dict
            step = ast.Expr(form(forms.with_item, load(result), node.key, node.value))
        else:
            is_set = isinstance(node, ast.SetComp)
            empty = forms.new_set if is_set else forms.new_list
            step = ast.Expr(form("add" if is_set else "append", load(result), node.elt))
        for loop in reversed(node.generators):
            for condition in reversed(loop.ifs):
                step = ast.If(condition, [step], [])
            items = load(source) if loop is node.generators[0] else loop.iter
            step = ast.For(loop.target, items, [step], [])
        body = [store(result, form(empty)), step, ast.Return(load(result))]
        function = self.closure(self.define("comprehension", [source], body))
        return self.call(operator.call, function, self.expression(node.generators[0].iter))
