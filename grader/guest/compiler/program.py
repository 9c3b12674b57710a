"""Resolves each operation for its argument types, typing the functions that it reaches."""

import copy
import inspect
import operator
from collections.abc import Callable, Hashable, Sequence
from functools import cache, partial
from typing import Any, cast

from numba.core.types import Type as Kind

from .backend import Body, Typed
from .binding import argument, bind, constant, feed, spread
from .emit import I1, Code, Plan, Value
from .errors import NoRule, NotCompilable, Revised
from .kinds import BOOL, NEVER, NONE, Maybe, Operation, Partial, Site, Static, Tuple, Type, describe
from .rewrite.forms import construct
from .rewrite.source import Function, Sources, uncached
from .rewrite.statements import rewrite
from .rules import OUTLINED, RULES, Primitive, Rule, Variadic
from .state.shapes import Shapes

MOST_REVISIONS = 40
Key = tuple[Function, tuple[Type, ...]]
signature_of = cache(inspect.signature)


class Program:
    """Everything that is compiled for one agent."""

    def __init__(self, sources: Sources, shapes: Shapes, alive: Callable[[], None]) -> None:
        self.sources = sources
        self.shapes = shapes
        self._alive = alive
        self.left_out: list[NotCompilable] = []
        self._bodies: dict[Function, Body] = {}
        self._typed: dict[Key, Typed | NotCompilable] = {}
        self._stack: list[Key] = []
        self._sites: dict[Hashable, Site] = {}

    def entry(self, function: Any, samples: Sequence[Sequence[Any]]) -> Typed:
        """Type `function` for arguments like those in each of `samples`."""
        for _ in range(MOST_REVISIONS):
            try:
                columns = enumerate(zip(*samples, strict=True))
                args = tuple(self.shapes.type_of(values, (i,)) for i, values in columns)
                return self.specialise(self.sources.function(function), args)
            except Revised:
                self._typed.clear()
                self.shapes.forget()
        raise NotCompilable("The types of the agent's values do not settle.")

    def site(self, origin: Hashable) -> Site:
        """Return the guess for a container made at `origin` in the function being typed."""
        owner = self._stack[-1]
        return self._sites.setdefault((owner, origin), Site(owner))

    def plan(self, target: Any, *args: Type, keywords: Sequence[str] = ()) -> Plan:
        """Plan a call of `target`: a callable, a method's name, or `operator.call` for a value."""
        return self.apply(target, [argument(args, i) for i in range(len(args))], keywords)

    def apply(self, target: Any, inputs: Sequence[Plan], keywords: Sequence[str] = ()) -> Plan:
        args = [each.result for each in inputs]
        if NEVER in args:
            return feed(Plan(BOOL if target is bool else NEVER, _fail), inputs)
        if target is operator.call and isinstance(args[0], Static | Partial):
            callee = args[0].value if isinstance(args[0], Static) else args[0].tag
            rest = [argument(args, i) for i in range(1, len(args))]
            return feed(self.apply(callee, [*spread(args, 0), *rest], keywords), inputs)
        if plan := self._first_rule(target, inputs, keywords):
            return plan
        if any(isinstance(kind, Maybe) for kind in args):
            return self.apply(target, [_definite(each) for each in inputs], keywords)
        if NONE in args:  # often a branch that this type never takes, as under `if x is not None`
            return feed(Plan(NEVER, _fail), inputs)
        raise NoRule(_no_rule(target, args))

    def _first_rule(
        self, target: Any, inputs: Sequence[Plan], keywords: Sequence[str]
    ) -> Plan | None:
        target = uncached(target)
        rules = list(RULES.get(target, ())) if isinstance(target, Hashable) else []
        if isinstance(target, Primitive | Function) or self.sources.has(target):
            rules.append(Rule(target))
        elif isinstance(target, type) and not rules:
            rules = [Rule(each.function, (target,)) for each in RULES[construct]]
        for rule in rules:
            leading = [constant(Static(v) if isinstance(v, Kind) else v) for v in rule.leading]
            if plan := self._try(rule.function, [*leading, *inputs], keywords):
                return plan
        return None

    def _try(self, callee: Any, inputs: Sequence[Plan], keywords: Sequence[str]) -> Plan | None:
        if isinstance(callee, Variadic):
            return cast(Plan | None, callee.plan(self, list(inputs), keywords))
        if isinstance(callee, Primitive):
            signature = signature_of(callee)
            if (bound := bind(signature, inputs, keywords, guarded=True)) is None:
                return None
            return feed(_plan_primitive(self, callee, [each.result for each in bound]), bound)
        own = not isinstance(callee, Function) and not self.sources.is_student(callee)
        if own and bind(signature_of(callee), inputs, keywords, guarded=True) is None:
            return None  # so that only the rule that applies has its source read
        function = callee if isinstance(callee, Function) else self.sources.function(callee)
        if (bound := bind(function.signature, inputs, keywords, guarded=False)) is None:
            return None
        typed = self.specialise(function, tuple(each.result for each in bound))
        return feed(Plan(typed.result, typed.call), bound)

    def specialise(self, function: Function, args: tuple[Type, ...]) -> Typed:
        key = (function, args)
        if key in self._stack:
            raise NotCompilable("Recursion is not supported.")
        self._stack.append(key)
        try:
            while key not in self._typed:
                try:
                    self._typed[key] = self._infer(function, args)
                except NotCompilable as error:
                    self._typed[key] = error
                except Revised as revised:
                    if revised.owner != key:
                        raise
        finally:
            self._stack.pop()
        if isinstance(typed := self._typed[key], NotCompilable):
            raise copy.copy(typed) from typed  # each caller may place it at its own line
        return typed

    def _infer(self, function: Function, args: tuple[Type, ...]) -> Typed:
        self._alive()
        if function not in self._bodies:
            self._bodies[function] = Body(rewrite(function, self.sources))
        typed = Typed(self._bodies[function], args, inline=function.original not in OUTLINED)
        try:
            typed.infer(partial(self._resolve, function))
        except NotCompilable as error:
            function.blame(error, typed.failing_line)
            raise
        return typed

    def _resolve(self, function: Function, operation: Operation, args: tuple[Type, ...]) -> Plan:
        try:
            return self.apply(operation.target, _inputs(operation, args), operation.keywords)
        except NotCompilable as error:
            failure = error
            if isinstance(error, NoRule) and function.is_student:  # perhaps in the library's terms
                failure = NotCompilable(_no_rule(operation.target, args))
            function.blame(failure, operation.line)
            if operation.line in function.switched_lines:
                return self.give_up(failure, BOOL if operation.target is bool else NEVER)
            if failure is error:
                raise
            raise failure from error

    def give_up(self, failure: NotCompilable, result: Type = NEVER) -> Plan:
        """Plan to end the run, as a replacement for code that cannot be compiled."""

        def emit(code: Code, *args: Value) -> None:
            self.left_out.append(failure)
            _fail(code)

        return Plan(result, emit)


def _plan_primitive(program: Program, primitive: Primitive, kinds: list[Type]) -> Plan:
    """Plan a primitive, passing keyword-only parameters by name and `*args` as one tuple."""
    parameters = signature_of(primitive).parameters.values()
    args: list[Type] = []
    keywords = {}
    for parameter, kind in zip(parameters, kinds, strict=False):
        if parameter.kind is parameter.KEYWORD_ONLY:
            keywords[parameter.name] = kind
        else:
            args += kind.parts if parameter.kind is parameter.VAR_POSITIONAL else [kind]
    return cast(Plan, primitive.plan(program, *args, **keywords))


def _inputs(operation: Operation, args: tuple[Type, ...]) -> list[Plan]:
    inputs = []
    for i, kind in enumerate(args):
        if i in operation.starred and not isinstance(kind, Tuple):
            raise NotCompilable("Only a tuple can be unpacked into a call.")
        inputs += spread(args, i) if i in operation.starred else [argument(args, i)]
    return inputs


def _definite(plan: Plan) -> Plan:
    if not isinstance(maybe := plan.result, Maybe):
        return plan
    held = maybe.parts[1]
    return feed(Plan(held, lambda code, value: code.cast(value, maybe, held)), [plan])


def _fail(code: Code, *args: Value) -> None:
    code.fail_if(I1(1))


def _no_rule(target: Any, args: Sequence[Type]) -> str:
    if target is operator.call and isinstance(args[0], Static | Partial):
        callee, *rest = args
        target = callee.value if isinstance(callee, Static) else callee.tag
        args = [*callee.parts, *rest]
    name = target if isinstance(target, str) else getattr(target, "__name__", "This call")
    return f"{name}({', '.join(map(describe, args))}) is not supported."
