"""Attributes of the student's objects, classes and modules."""

import inspect
import operator
from enum import EnumType, IntEnum
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any

from .. import guards as g
from .. import kinds
from ..binding import argument, bind, constant, feed, gather, spread
from ..emit import I1, I64, Arena, Code, Plan, Value
from ..errors import NoRule, NotCompilable, Revised
from ..kinds import ADDRESS, NONE, Partial, Record, Static, Type, leaves
from ..program import Program
from ..rewrite import forms
from ..rewrite.source import is_fixed
from ..rules import RULES, Primitive, Variadic, rule
from ..state.namespaces import name_of
from .values import retyped

ABSENT = object()


def _roots(program: Program) -> Plan:
    kind = Record([ADDRESS], program.shapes.roots)
    return Plan(kind, lambda code, *_: code.pack(kind, [code.get(Arena.ROOTS)]))


def _read(program: Program, holder: Plan, name: str, may_be_unset: bool = False) -> Plan:
    layout = holder.result.tag
    kind = program.shapes.field(layout, name)

    def emit(code: Code, record: Value) -> Value:
        if not (may_be_unset or name in layout.stored or layout.sampled(name)):
            code.fail_if(I1(1))  # nothing ever sets it, so CPython raises
        value = code.load(kind, code.part(record, 0), "field", layout.offset(name))
        if width := layout.width(name):  # known, a row's loops and index arithmetic are simpler
            value = code.builder.insert_value(value, I64(width), kind.ndim)
        return value

    return feed(Plan(kind, emit), [holder])


def _write(program: Program, holder: Plan, name: str, value: Plan) -> Plan:
    layout = holder.result.tag
    kind = program.shapes.assign(layout, name, value.result)

    def emit(code: Code, record: Value, given: Value) -> None:
        address = code.part(record, 0)
        stored = code.cast(given, value.result, kind)
        code.store(kind, stored, address, "field", layout.offset(name))
        if ADDRESS in leaves(kind):
            code.keep_for(address)

    return feed(Plan(NONE, emit), [holder, value])


def _bound(target: Any, *leading: Plan) -> Plan:
    return feed(retyped(Partial([each.result for each in leading], target)), [gather(leading)])


def _defined(classes: Any, name: str) -> tuple[Any, Any]:
    """Return the first class that defines `name`, and the value there."""
    return next(((c, vars(c)[name]) for c in classes if name in vars(c)), (None, ABSENT))


def _global(program: Program, holder: Any, name: str, value: Any) -> Plan:
    if is_fixed(value):
        return constant(Static(value))
    return _read(program, _roots(program), f"{name_of(holder)} {name}")


def _class_member(program: Program, classes: Any, name: str, this: Plan | None) -> Plan:
    """Plan a class's attribute `name`, read through the instance `this` or directly."""
    owner, member = _defined(classes, name)
    if isinstance(member, property) and this:
        return program.apply(member.fget, [this])
    if isinstance(member, staticmethod):
        return constant(member.__func__)
    if isinstance(member, classmethod):
        return _bound(member.__func__, constant(classes[0]))
    if owner is None:
        raise NoRule(name)
    if isinstance(member, FunctionType) and this:
        return _bound(operator.call, _global(program, owner, name, member), this)
    own = program.shapes.is_own(owner)
    return _global(program, owner, name, member) if own else constant(member)


def _is_field(layout: Any, name: str) -> bool:
    _, member = _defined(layout.cls.__mro__, name)
    if member is ABSENT or isinstance(member, MemberDescriptorType):
        return True
    in_instance = any(name in getattr(each, "__dict__", ()) for each in layout.samples.values())
    return not isinstance(member, property) and (in_instance or name in layout.stored)


@rule(getattr)
@Primitive
def get_attribute(program: Program, holder: g.Present, attribute: g.Static) -> Plan:
    name, this = attribute.value, argument([holder], 0)
    if isinstance(holder, Record) and holder.tag.cls is not dict and name != "__class__":
        if _is_field(holder.tag, name):
            return _read(program, this, name)
        holder.tag.absent.add(name)
        return _class_member(program, holder.tag.cls.__mro__, name, this)
    if isinstance(holder, kinds.Tuple) and holder.tag:
        if name in holder.tag._fields:
            return spread([holder], 0)[int(holder.tag._fields.index(name))]
        return _class_member(program, holder.tag.__mro__, name, this)
    if isinstance(holder, Static) and not isinstance(value := holder.value, str):
        if isinstance(value, EnumType) and name in value.__members__:
            item: Any = value[name]
            return constant(int(item) if isinstance(item, int) else kinds.as_text(item))
        if isinstance(value, type):
            return _class_member(program, value.__mro__, name, None)
        if isinstance(value, dict | ModuleType):
            members = value if isinstance(value, dict) else vars(value)
            return _global(program, value, name, members.get(name))
        return constant(getattr(value, name))
    return program.apply(f".{name}", [this]) if f".{name}" in RULES else _bound(name, this)


@rule(forms.inherited)
@Primitive
def inherited(program: Program, after: g.Static, this: g.Record, name: g.Static) -> Plan:
    classes = this.tag.cls.__mro__
    later = classes[[cls.__name__ for cls in classes].index(after.value) + 1 :]
    return _class_member(program, later, name.value, argument([after, this], 1))


@rule(setattr)
@Primitive
def set_attribute(program: Program, holder: g.Record, attribute: g.Static, value: Any) -> Plan:
    name, layout, args = attribute.value, holder.tag, (holder, attribute, value)
    _, member = _defined(layout.cls.__mro__, name)
    if isinstance(member, property):
        return program.apply(member.fset, [argument(args, 0), argument(args, 2)])
    if not _is_field(layout, name):  # from now on the instance's hides the class's
        layout.stored[name] = kinds.NEVER
        layout.absent.discard(name)
        raise Revised
    return _write(program, argument(args, 0), name, argument(args, 2))


@rule(setattr)
@Primitive
def set_global(program: Program, holder: g.Static, name: g.Static, value: Any) -> Plan:
    key = f"{name_of(holder.value)} {name.value}"
    return _write(program, _roots(program), key, argument((holder, name, value), 2))


@rule(getattr)
def _attribute_or(holder: g.Record, name: g.Static, default: Any) -> Any:
    return definite(getattr(holder, name)) if hasattr(holder, name) else default


@rule(hasattr)
@Primitive
def has_attribute(program: Program, holder: g.Record, name: g.Static) -> Plan:
    if not _is_field(holder.tag, name.value):
        return constant(True)
    value = _read(program, argument([holder], 0), name.value, may_be_unset=True)
    is_unset = program.apply(operator.is_, [value, constant(None)])
    return program.apply(operator.not_, [is_unset])


@Primitive
def definite(program: Program, value: g.Present) -> Plan:
    return retyped(value)


@rule(operator.getitem)
@Primitive
def get_setting(program: Program, holder: g.Settings, key: g.Static) -> Plan:
    return _read(program, argument([holder], 0), key.value)


@rule("get")
@Primitive
def setting_or(program: Program, holder: g.Settings, key: g.Static, default: Any = None) -> Plan:
    if holder.tag.sampled(key.value):
        return _read(program, argument([holder], 0), key.value)
    holder.tag.absent.add(key.value)
    return argument([holder, key, default], 2)


@rule(operator.setitem)
@Primitive
def set_setting(program: Program, holder: g.Settings, key: g.Static, value: Any) -> Plan:
    if not holder.tag.sampled(key.value):
        raise NotCompilable("Adding a key to a dict of settings is not supported.")
    args = holder, key, value
    return _write(program, argument(args, 0), key.value, argument(args, 2))


@rule({operator.getitem: "__getitem__", operator.setitem: "__setitem__", len: "__len__"})
def _special_method(name: Any, holder: g.Record, *args: Any) -> Any:
    return getattr(holder, name)(*args)


@rule(bool)
@Primitive
def object_truth(program: Program, holder: g.Record) -> Plan:
    for name in ("__bool__", "__len__"):
        if program.sources.is_student(method := getattr(holder.tag.cls, name, None)):
            return program.apply(bool, [program.plan(method, holder)])
    return constant(True)


@rule(forms.member)
def _contains(item: Any, holder: g.Record) -> Any:
    return holder.__contains__(item)


@rule(operator.call)
@Variadic
def call_object(program: Program, inputs: list[Plan], keywords: Any) -> Plan | None:
    if not isinstance(kind := inputs[0].result, Record):
        return None
    method = _class_member(program, kind.tag.cls.__mro__, "__call__", inputs[0])
    return program.apply(operator.call, [method, *inputs[1:]], keywords)


@rule(forms.construct)
@Variadic
def construct(program: Program, inputs: list[Plan], keywords: Any) -> Plan | None:
    """Call a named tuple's class, or one of the student's."""
    cls, inputs = inputs[0].result.value, inputs[1:]
    if issubclass(cls, IntEnum):
        return program.apply(int, inputs)
    if hasattr(cls, "_fields"):
        return gather(_fields(cls, inputs, keywords), cls)
    if not program.shapes.is_own(cls) or cls.__new__ is not object.__new__:
        return None
    layout = program.shapes.layout(cls)
    kind: Type = Record([ADDRESS], layout)
    args = [kind, *(each.result for each in inputs)]
    this, *given = (argument(args, i) for i in range(len(args)))
    if program.sources.is_student(cls.__init__) or not hasattr(cls, "__dataclass_fields__"):
        steps = [program.apply(cls.__init__, [this, *given], keywords)]
    else:
        fields = zip(inspect.signature(cls).parameters, _fields(cls, given, keywords), strict=True)
        steps = [_write(program, this, name, value) for name, value in fields]
        if hasattr(cls, "__post_init__"):
            steps.append(program.apply(cls.__post_init__, [this]))

    def emit(code: Code, *values: Value) -> Value:
        address = code.allocate(I64(layout.offset() or 1))
        for name, field in layout.fields.items():
            code.store(field, code.null(field), address, "field", layout.offset(name))
        record = code.pack(kind, [address])
        for step in steps:
            step.emit(code, record, *values)
        return record

    return feed(Plan(kind, emit), inputs)


def _fields(cls: type, inputs: list[Plan], keywords: Any) -> list[Plan]:
    if (bound := bind(inspect.signature(cls), inputs, keywords, guarded=False)) is None:
        raise NoRule(cls.__name__)
    return bound
