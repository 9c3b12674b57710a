"""Gives each piece of code the writes and traits of all that it calls."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator

from .aliases import called_name, roots
from .facts import BOUND, CALLED, Definitions, Facts, Function, Write, writes_to
from .scopes import SETTINGS, Scope, Var
from .sharing import Sharing


def follow_calls(
    statements: Iterable[Facts], known: Definitions, sharing: Sharing, agents: set[Var]
) -> None:
    groups = [*known.functions.values(), *known.methods.values()]
    pieces = [function.facts for group in groups for function in group] + list(statements)
    calls = {
        facts: [
            (function, call, scope)
            for call, scope in facts.calls
            for function in _called(call, scope, known, sharing)
        ]
        for facts in pieces
    }
    growing = True
    while growing:
        growing = False
        for facts, callees in calls.items():
            before = (len(facts.writes), facts.loops, facts.trains, facts.configures)
            for function, call, scope in callees:
                facts.writes |= _passed_out(function, call, scope)
                facts.loops |= function.facts.loops
                facts.trains |= function.facts.trains
                facts.configures |= function.facts.configures
                if function.node.name in known.methods or function.facts.later:
                    for argument in [*call.args, *(keyword.value for keyword in call.keywords)]:
                        facts.store(argument, scope)  # in an object or a closure, perhaps
            facts.writes |= sharing.through_aliases(facts.writes)
            facts.trains |= any((agent, CALLED) in facts.writes for agent in agents)
            growing |= before != (len(facts.writes), facts.loops, facts.trains, facts.configures)


def _called(
    call: ast.Call, scope: Scope, known: Definitions, sharing: Sharing
) -> Iterator[Function]:
    name = called_name(call)
    # What a schedule writes, such as a cache, is no part of setting it up.
    if scope.is_library(call.func) or name in SETTINGS:
        return
    if isinstance(call.func, ast.Attribute) and not scope.named(call.func):
        yield from (method for method in known.methods.get(name, []) if _fits(call, method))
    else:
        for root in roots(call.func, scope):
            for var in sharing.aliases(root):
                yield from known.functions.get(var, [])


def _passed_out(function: Function, call: ast.Call, scope: Scope) -> set[Write]:
    """A function's writes as its caller sees them."""
    signature = function.node.args
    names = [argument.arg for argument in signature.posonlyargs + signature.args]
    given: dict[str | None, list[ast.expr]] = defaultdict(list)
    if function.is_bound and names:
        receiver = names.pop(0)
        if isinstance(call.func, ast.Attribute) and call.func.attr == function.node.name:
            given[receiver].append(call.func.value)
    for position, argument in enumerate(call.args):
        rest = signature.vararg.arg if signature.vararg else None
        given[names[position] if position < len(names) else rest].append(argument)
    for keyword in call.keywords:
        given[keyword.arg].append(keyword.value)
    writes: set[Write] = set()
    for var, how in function.facts.writes:
        if var.owner is None:
            writes.add((var, how))
        elif var.owner is function.node and how != BOUND:
            writes.update(*(writes_to(argument, how, scope) for argument in given[var.name]))
    return writes


def _fits(call: ast.Call, method: Function) -> bool:
    """Methods are known by name alone. This tells a dict's `update` from an agent's."""
    signature = method.node.args
    needed = len(signature.posonlyargs + signature.args) - len(signature.defaults) - method.is_bound
    spread = any(type(a) is ast.Starred for a in call.args) or any(not k.arg for k in call.keywords)
    return spread or len(call.args) + len(call.keywords) >= needed
