"""Follows a wrong update back to the line that made its wrong value or index."""

import ast
import math
from collections.abc import Callable
from typing import Any

from . import dataflow
from .dataflow import Input, is_plain, nested_statements, stored_items
from .step import TracedStep, among, compared_names, compares_order, is_number, text
from .tracer import UNKNOWN, Executed, Line, changed_names, parts


def of_the_stored_value(step: TracedStep) -> Executed | Line:
    """Blame a second store to the same entry, or else the origin of the value that was stored."""
    if not (store := step.tracer.store):
        return of_a_missing_store(step)
    later = step.executed[store.index + 1 :]
    others = (each for each in later if each.node is not store.node)
    repeats = (each for each in others if stored_items(each.node) & stored_items(store.node))
    return next(repeats, None) or of_a_number(step, store, step.tracer.stored)


def of_a_number(step: TracedStep, statement: Executed, value: Any) -> Executed | Line:
    """Go from each statement to its wrong input, until one has only right inputs."""
    trail = [statement]
    while suspect := _suspect(step, trail, value):
        if suspect.maker is None:
            return step.setting(trail[-1], suspect.name) or step.passer(trail[-1], suspect.name)
        if isinstance(suspect.value, list):
            return dataflow.lookup_tried(of_a_list(step, trail[-1], suspect))
        value = suspect.value
        trail.append(suspect.maker)
    if call := next(filter(dataflow.swaps_arguments, trail), _call_without_a_term(step, trail[-1])):
        return call
    is_beaten = is_number(value) and value < max(step.row, default=-math.inf)
    is_a_default = dataflow.is_constant(getattr(trail[-1].node, "value", None))
    if is_beaten and is_a_default and isinstance(lookup := dataflow.lookup_tried(trail[-1]), Line):
        return lookup
    if test := _test_that_kept_the_start(step, trail[-1], value):
        return test
    if among(value, step.entries):  # a value of the table, so the wrong one was picked
        for each in trail[1:]:
            if guard := cause_of_a_gap(step, each):
                return guard
        for each in filter(is_plain, trail[1:]):
            if comparison := next(filter(compares_order, [each, *step.enclosing(each)]), None):
                return comparison
        ran = [each.node for each in step.executed]
        while len(trail) > 1 and is_plain(trail[-1]) and ran.count(trail[-1].node) > 1:
            trail.pop()
    return _choice_of_the_index(step, trail[-1]) or trail[-1]


def _call_without_a_term(step: TracedStep, formula: Executed) -> Executed | None:
    """Return the call of a formula on plain numbers, if they lack a term of the right update."""
    arguments = list(formula.call.arguments.values())
    terms = step.right[:3]  # the old value, the reward and the next state's value
    if step.source != "value" or len(arguments) < len(terms) or not all(map(is_number, arguments)):
        return None
    return None if all(among(term, arguments) for term in terms) else formula.call.caller


def _suspect(step: TracedStep, trail: list[Executed], value: Any) -> Input | None:
    """Return the input that is likeliest to have made the last statement's value wrong."""
    statement = trail[-1]  # an argument leads back to the call, whose result has been followed
    inputs = [each for each in step.inputs(statement) if each.role == "value"]
    inputs = [each for each in inputs if not each.name.endswith(".inf")]
    inputs = [each for each in inputs if each.name or each.maker not in trail]
    inputs = [each for each in inputs if each.name or not step.reads_old_state]
    inputs = [each for each in inputs if each.maker or not isinstance(each.value, list)]
    innocent = [*step.right, *step.entries]
    tests: tuple[Callable[[Any], bool], ...] = (
        lambda found: among(found, [value]) and is_plain(statement),
        lambda found: among(found, step.wrong),
        lambda found: _is_no_index(found) and not among(found, innocent),
        step.is_a_wrong_list,
        lambda found: isinstance(found, list) and len(found) == 1 and found == step.wrong,
    )
    for is_suspect in tests:
        if suspect := next((each for each in inputs if is_suspect(each.value)), None):
            return suspect
    # A wrong 0 leaves a sum looking right.
    return next((each for each in inputs if _comes_from_a_wrong_value(step, each)), None)


def _is_no_index(found: Any) -> bool:
    return isinstance(found, float) or (is_number(found) and found < 0)


def _comes_from_a_wrong_value(step: TracedStep, read: Input, depth: int = 3) -> bool:
    if not (depth and read.maker and is_number(read.value)) or is_plain(read.maker):
        return False
    return any(
        among(each.value, step.wrong) or _comes_from_a_wrong_value(step, each, depth - 1)
        for each in step.inputs(read.maker)
        if each.role == "value"
    )


def _choice_of_the_index(step: TracedStep, reader: Executed) -> Executed | None:
    """Return where the action was chosen whose value a statement should not have read."""
    makers = [each.maker for each in step.inputs(reader) if each.role == "index" and each.maker]
    if step.reads_old_state:
        for each in (each for maker in makers for each in step.ancestors(maker)):
            states = [read.value for read in step.inputs(each) if not read.maker]
            if each.call is reader.call and among(step.indices[0], states):
                return each
    return next((each for each in makers if step.wrong and "argm" in text(each.node)), None)


def cause_of_a_gap(step: TracedStep, statement: Executed) -> Executed | None:
    """Return the `if`, `return` or range that kept some action from a search, if one did."""
    call = statement.call.statements
    ran, result = [each.node for each in call], changed_names(statement.node)
    for guard in step.enclosing(statement):
        match node := guard.node:
            case ast.If(body=body, orelse=otherwise) if ran.count(body[0]) < ran.count(node):
                inner = [n for each in otherwise for n in [each, *nested_statements(each)]]
                if any(changed_names(each) & result or each is statement.node for each in inner):
                    continue  # both branches take part in the search
                is_lookup = any(isinstance(part, ast.In | ast.Eq) for part in parts(node))
                is_lookup &= not (compares_order(guard) or _compares_a_value(step, guard))
                if is_lookup and max(step.row, default=1) == 0:
                    return guard
            case ast.For() if max(map(ran.count, nested_statements(node))) < len(step.row):
                early = [each for each in call[-1:] if each.node in nested_statements(node)]
                if early and " == " in text(call[-2].node):
                    continue  # it has found what it was looking for
                ranges = [each for each in call if "range(" in text(each.node)]
                return next(iter(early), None) or dataflow.lowest(ranges) or guard
    return None


def _compares_a_value(step: TracedStep, test: Executed) -> bool:
    """Return whether a test asks if something equals a value that was computed in this step."""
    values = [each.value for each in step.inputs(test) if each.maker and each.role == "value"]
    return " == " in text(test.node) and any(type(value) is float or value == 0 for value in values)


def _test_that_kept_the_start(step: TracedStep, start: Executed, value: Any) -> Executed | None:
    """If a search ended with its starting value, return the test that should have replaced it.

    That is a test inside the search if the row has a higher value. If there is nothing to search,
    it is a later test for the starting value, or an earlier one that should have returned.
    """
    if empty := next((each for each in step.inputs(start) if each.value == []), None):
        start = empty.maker or start
    elif not dataflow.is_constant(getattr(start.node, "value", None)):
        return None
    later = [each for each in start.call.statements if each.index > start.index]
    tests = [each for each in later if isinstance(each.node, ast.If)]
    if step.is_in_a_loop(start) or not is_number(value) or value >= max(step.row, default=0):
        return None
    for_the_start = [t for t in tests if changed_names(start.node) & compared_names(t.node)]
    in_the_search = [test for test in tests if step.is_in_a_loop(test) and step.row]
    others = tests if step.row else step.conditions(start, "")
    return dataflow.lowest(in_the_search or for_the_start or others)


def of_a_list(step: TracedStep, reader: Executed, wrong: Input) -> Executed:
    """Blame the statement that put a foreign value in, or the condition that kept one out."""
    assert wrong.maker
    if max(filter(is_number, wrong.value)) < max(step.row, default=-math.inf):
        skipped = step.test_that_skipped(lambda node: wrong.name in changed_names(node))
        if skipped and step.is_in_a_loop(skipped):
            return skipped
    changes = [each for each in reader.call.statements if wrong.name in each.after]
    for each in (each for each in changes if each.index < reader.index):
        items = each.after[wrong.name]
        numbers = filter(is_number, items if isinstance(items, list) else [])
        if not all(among(number, step.entries) for number in numbers):
            return each
    return cause_of_a_gap(step, wrong.maker) or wrong.maker


def of_a_missing_store(step: TracedStep) -> Executed:
    """Blame what kept the new value from being stored, or else from being found again."""
    stores = [each for each in step.executed if stored_items(each.node)]
    if stores and step.source != "skipped":
        return _lookup_of(step, stores[-1]) or stores[-1]
    dropped = (each for each in step.executed if isinstance(each.node, ast.Expr))
    dropped = (each for each in dropped if among(step.right[-1], [c.result for c in each.calls]))
    holders = (
        each for each in step.executed[::-1] if among(step.right[-1], [*each.after.values()])
    )
    jumps = [each for each in step.executed if isinstance(each.node, ast.Break | ast.Continue)]
    leaves = step.enclosing([*jumps, step.start][0])
    skipped = step.test_that_skipped(stored_items)
    return next(dropped, skipped) or next(holders, None) or next(leaves, step.start)


def _lookup_of(step: TracedStep, store: Executed) -> Executed | None:
    """If a value was stored under a state and an action, return where the table is read."""
    inputs = [each for each in step.inputs(store) if each.value is not UNKNOWN]
    key = [each.value for each in inputs if each.role == "stored index"]
    key = list(key[0]) if len(key) == 1 and isinstance(key[0], tuple) else key
    readers = (each for each in step.executed if changed_names(store.node) & set(each.before))
    first = next(readers, store)
    return first if len(key) == len(step.indices) and first.call is not store.call else None


def of_a_wrong_index(step: TracedStep) -> Executed:
    """Blame a copy that replaced the state or the action too soon, or with something else."""
    store = step.start
    indices = [each for each in step.inputs(store) if each.role == "stored index"]
    later = [each for each in store.call.statements if each.index > store.index]
    for each, right in zip(indices, step.indices, strict=False):
        if among(each.value, [right]):
            continue
        if each.maker is None:  # the last step set it, with a line that this step runs too
            return next((e for e in later if each.name in e.after and is_plain(e)), store)
        was_right = among(each.maker.before.get(each.name), [right])
        if was_right and each.maker is not step.executed[0]:  # which may be the call of `step`
            return each.maker
    return store


def of_the_table(step: TracedStep) -> Executed | Line:
    """Blame the statement that made the table."""
    assignments = (step.assignments(step.start, name) for name in changed_names(step.start.node))
    return next((line for lines in assignments for line in lines), step.start)
