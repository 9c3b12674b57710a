"""Raising and catching errors. Messages, printed or logged, are dropped."""

import logging
import operator
import warnings
from typing import Any

from .. import guards as g
from ..binding import constant, spread
from ..emit import I1, I32, I64, Code, Plan, Value
from ..errors import STATUS
from ..kinds import INT, NEVER, Message, Tuple
from ..program import Program
from ..rewrite import forms
from ..rules import Primitive, rule

LEVELS = ("debug", "info", "warning", "error", "log")


@rule(forms.fail)
@Primitive
def fail(program: Program, error: Any) -> Plan:
    return Plan(NEVER, lambda code, _: code.fail_if(I1(1), getattr(error, "value", None)))


@rule(forms.attempt)
@Primitive
def attempt(program: Program, body: Any, handlers: g.Static) -> Plan:
    typed = program.specialise(body.tag, body.parts)
    kind = Tuple([INT, typed.result])

    def emit(code: Code, captured: Value, _: Value) -> Value:
        build, handler = code.builder, I64(-1)
        status, result = typed.attempt(code, code.parts(captured))
        for i, classes in reversed(list(enumerate(handlers.value))):
            for error, number in STATUS.items():
                if issubclass(error, tuple(filter(None, classes))):
                    caught = build.icmp_signed("==", status, I32(number))
                    handler = build.select(caught, I64(i), handler)
        failed = build.icmp_signed("!=", status, I32(0))
        code.return_if(build.and_(failed, build.icmp_signed("<", handler, I64(0))), status)
        return code.pack(kind, [handler, result])

    return Plan(kind, emit)


@rule(forms.result)
@Primitive
def result(program: Program, outcome: g.Tuple) -> Plan:
    return spread([outcome], 0)[1]


@rule(forms.give_up)
@Primitive
def give_up(program: Program, failure: g.Static) -> Plan:
    return program.give_up(failure.value)


@rule(print, warnings.warn, *[getattr(of, n) for of in (logging, logging.Logger) for n in LEVELS])
@Primitive
def unheard(program: Program, *args: Any, **keywords: Any) -> Plan:
    return constant(None)


@rule(logging.Logger.isEnabledFor)
def _never_enabled(level: Any) -> Any:
    return False


@rule(str, repr, format)
@Primitive
def message(program: Program, *args: Any) -> Plan:
    return constant(Message)


@rule(operator.add)
def _join_messages(a: g.Shown, b: g.Shown) -> Any:
    return Message
