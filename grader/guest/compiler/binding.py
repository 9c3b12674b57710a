"""Builds the plans of a call's arguments, and matches them to a function's parameters."""

import inspect
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from .emit import Code, Plan, Value
from .kinds import LITERALS, Static, Struct, Tuple, Type


def blank(kind: Type) -> Plan:
    """Plan a value of which only the type matters."""
    return Plan(kind, lambda code, *_: code.null(kind))


def constant(value: Any) -> Plan:
    if isinstance(value, Struct):
        return blank(value)
    if isinstance(value, np.number):
        return constant(value.item())
    if type(value) in LITERALS:
        kind = LITERALS[type(value)]
        return Plan(kind, lambda code, *_: code.context.get_constant_generic(None, kind, value))
    if type(value) is tuple:
        return gather([constant(item) for item in value])
    return constant(Static(value))


def gather(plans: Sequence[Plan], tag: Any = None) -> Plan:
    """Plan a tuple of the results of `plans`, which all get the same arguments."""
    kind = Tuple([plan.result for plan in plans], tag)
    return Plan(kind, lambda code, *args: code.pack(kind, [p.emit(code, *args) for p in plans]))


def argument(args: Sequence[Type], index: int) -> Plan:
    return Plan(args[index], lambda code, *values: values[index])


def feed(plan: Plan, inputs: Sequence[Plan]) -> Plan:
    """Apply `plan` to what `inputs` make of the arguments."""

    def emit(code: Code, *args: Value) -> Value:
        value = plan.emit(code, *[each.emit(code, *args) for each in inputs])
        return code.null(plan.result) if value is None else value

    return Plan(plan.result, emit)


def spread(args: Sequence[Type], index: int) -> list[Plan]:
    """Return a plan for each part of one argument."""

    def part(i: int) -> Plan:
        return Plan(args[index].parts[i], lambda code, *values: code.part(values[index], i))

    return [part(i) for i in range(len(args[index].parts))]


def bind(
    signature: inspect.Signature, inputs: Sequence[Plan], keywords: Sequence[str], guarded: bool
) -> list[Plan] | None:
    """Return one input for each parameter, or None if the call fails the signature or a guard."""
    split = len(inputs) - len(keywords)
    try:
        given = signature.bind(*inputs[:split], **dict(zip(keywords, inputs[split:], strict=True)))
    except TypeError:
        return None
    bound = []
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            plan = gather(given.arguments.get(name, ()))
        elif parameter.kind is parameter.VAR_KEYWORD:
            if guarded:
                continue  # a rule that ignores its keywords
            if given.arguments.get(name):
                return None
            plan = constant(())
        else:
            plan = given.arguments.get(name) or constant(parameter.default)
        guards = get_args(parameter.annotation)[1:] if guarded else ()
        if not all(guard(plan.result) for guard in guards):
            return None
        bound.append(plan)
    return bound
