"""Follows a wrong move back to the search, the decision or the draw that made it."""

import ast
import math
import re
from typing import Any

from . import dataflow, values
from .dataflow import Input, is_plain, nested_statements
from .step import EMPTY, TracedStep, among, compared_names, compares_order, draws, is_number, text
from .tracer import UNKNOWN, Executed, Line, parts

_STANDARD_DRAW = re.compile(
    r"\b(random(_sample)?|rand|uniform)\(((low=)?0(\.0)?, (high=)?1(\.0)?|1)?\)"
)
_RATE = re.compile(r"eps|ε|\brar\b|explor", re.I)
_SEARCH = re.compile(r"(max|min|sort|sorted)\(| for ", re.I)

Trail = list[tuple[Executed, str]]  # statements, last first, each with the variable that it set


def trail_of_the_move(step: TracedStep, last: Executed | None = None) -> Trail:
    """List the statements that passed the move on, back to the one that made it."""
    last = last or step.start
    trail, value = [(last, "")], step.move
    while source := _source_of_the_move(step, trail[-1][0], value, len(trail) == 1):
        assert source.maker
        if (source.maker, source.name) in trail:
            break
        trail.append((source.maker, source.name))
        value = source.value
    if step.source in ("greedy", "old row") and (found := chances(step, trail[-1][0])):
        trail += [(each, "") for each in step.copies(found)]
        favoured = (each for each in step.inputs(trail[-1][0]) if each.role == "stored index")
        row = dict(enumerate(step.row))
        for each in favoured:
            if is_number(each.value) and row.get(each.value) != max(step.row):
                trail += [(maker, "") for maker in step.copies(each)]
    return trail


def chances(step: TracedStep, draw: Executed) -> Input | None:
    """Return the list of probabilities that a statement draws from, if it has one."""
    lists = (each for each in step.inputs(draw) if each.maker and step.is_no_row(each.value))
    return next(lists, None) if draws(draw.node) else None


def _source_of_the_move(
    step: TracedStep, statement: Executed, value: Any, is_last: bool
) -> Input | None:
    inputs = step.inputs(statement)
    inputs = [each for each in inputs if each.maker and not isinstance(each.maker.node, ast.For)]
    code = text(statement.node)
    if is_plain(statement) or (is_last and ".step(" in code):
        for each in inputs:
            if each.role == "value" and each.value is not UNKNOWN and each.value == value:
                return each
    is_picked = is_plain(statement) or re.search(r"(choice|sample)\(\w+(, 1)?\)", code)
    lists = [each for each in inputs if isinstance(each.value, list)]
    fewer = [each for each in lists if len(each.value) < len(step.row)]
    indices = [each for each in inputs if each.role == "index" and is_number(each.value)]
    ranked = [each for each in lists if each.maker and "sort" in text(each.maker.node)]
    options = [*indices, *fewer] if step.source == "draw" else [*fewer, *indices, *ranked]
    own = (each for each in options if each.maker and each.maker.call is statement.call)
    return next(own, None) if is_picked else None


def of_the_draw(step: TracedStep) -> Executed:
    return trail_of_the_move(step)[-1][0]


def of_an_illegal_move(step: TracedStep) -> Executed | Line:
    """Blame the statement that listed the move as a candidate, or else the search."""
    for each in step.executed if isinstance(step.move, tuple) else ():
        if any(isinstance(found, list) and step.move in found for found in each.after.values()):
            return step.copies(Input(next(iter(each.after.values())), each))[-1]
    return of_the_greedy_choice(step)


def of_the_old_row(step: TracedStep) -> Executed:
    """Blame the statement at which a training loop asks for a move, and names the state."""
    return [each for each, _ in trail_of_the_move(step) if each.call is step.start.call][-1]


def of_the_decision(step: TracedStep) -> Executed | Line:
    """Find the condition that decided whether to explore, and then any wrong number in it."""
    trail = trail_of_the_move(step)
    origin = trail[-1][0]
    tests = [test for each in reversed(trail) for test in step.conditions(*each)]
    tests += [each for each, _ in trail if ast.IfExp in map(type, parts(each.node))]
    if weighted := [each for each, _ in trail if _is_a_weighted_draw(each.node)]:
        return weighted[0]
    drawn = next(filter(step.is_random, tests), None)
    flags = [test for test in tests if _RATE.search(text(test.node)) and not step.is_random(test)]
    if drawn and step.tracer.question["explored"] and _skipped_its_draw(step, drawn):
        if _chose_to_search(step, drawn):
            return of_the_greedy_choice(step)
        if draws(origin.node) and origin.index < drawn.index:
            return origin  # the test chose not to explore, but the move was random already
    if drawn:  # where it should not explore at all, a test of the flag has let it through
        return flags[0] if flags and step.right == [0] else _of_a_test(step, drawn)
    if not step.is_random(origin):
        searches = (each for each, _ in trail if _SEARCH.search(text(each.node)))
        skipped = step.test_that_skipped(draws)
        unused = [each for each in step.executed if draws(each.node)][-1:]
        return next(iter(flags), skipped) or next(iter([*unused, *searches]), step.start)
    if found := chances(step, origin):
        return step.copies(found)[-1]
    return flags[0] if flags else origin


def _is_a_weighted_draw(node: ast.stmt) -> bool:
    calls = (ast.unparse(part) for part in parts(node) if isinstance(part, ast.Call))
    return any(re.match(r"[\w.()]*choices?\(", call) and _RATE.search(call) for call in calls)


def _skipped_its_draw(step: TracedStep, test: Executed) -> bool:
    later = {each.node for each in step.executed[test.index + 1 :]}
    return any(map(draws, set(nested_statements(test.node)) - later))


def _chose_to_search(step: TracedStep, test: Executed) -> bool:
    """Return whether a test passed over its random move, and a search for the best followed."""
    later = step.executed[test.index + 1 :]
    has_searched = any(compares_order(each) or _SEARCH.search(text(each.node)) for each in later)
    in_branch = [each for each in later if each.node in nested_statements(test.node)]
    has_drawn = bool(in_branch) and step.is_random(in_branch[0])
    return _skipped_its_draw(step, test) and has_searched and not has_drawn


def _of_a_test(step: TracedStep, test: Executed) -> Executed | Line:
    """Blame a rate that is not the given one, or else a draw that is not from 0 to 1."""
    rates = filter(_RATE.search, compared_names(test.node))
    if any(isinstance(test.before[name], bool) for name in rates):
        return test  # it takes a flag for the rate
    inputs = [each for each in step.inputs(test) if each.role == "value"]
    drawn = [each for each in inputs if each.maker and step.is_random(each.maker)]
    for each in inputs:
        if each not in drawn and _is_a_wrong_rate(step, each):
            if each.maker and each.maker is not test.call.caller and is_plain(each.maker):
                return _of_a_test(step, each.maker)
            return each.maker or step.setting(test, each.name) or test
    for value, maker, *_ in drawn:
        is_standard = maker and _STANDARD_DRAW.search(text(maker.node))
        if maker and maker is not test.call.caller and (type(value) is bool or not is_standard):
            return _of_a_test(step, maker)
    return test


def _is_a_wrong_rate(step: TracedStep, read: Input) -> bool:
    """Return whether a rate is not the given one. The student's own is wrong if it is extreme."""
    if step.right:
        return type(read.value) is float and not among(read.value, step.right)
    if not (is_number(read.value) and _RATE.search(read.name)):
        return False
    return bool(read.value > 0.5 if step.tracer.question["explored"] else read.value == 0)


def of_the_greedy_choice(step: TracedStep) -> Executed | Line:
    return _of_a_search(step, *trail_of_the_move(step)[-1])


def _of_a_search(
    step: TracedStep, origin: Executed, name: str, until: float = math.inf
) -> Executed | Line:
    """Blame a number that is compared but is not in the row, or else the comparison.

    Only the conditions before the index `until` are considered.
    """
    conditions = [each for each in step.conditions(origin, name) if each.index < until]
    tests = [t for t in conditions if not (step.is_random(t) or _RATE.search(text(t.node)))]
    if step.is_random(origin) and conditions and (first := conditions[0]) not in tests:
        if " or " in text(first.node):  # it has a second reason to explore
            tests = [first]
        elif step.source == "greedy" and not _chose_to_search(step, first):
            return first if step.right else _of_a_test(step, first)
    for statement in [*tests[:1], origin]:
        if found := of_a_comparison(step, statement):
            return found
        for each in step.inputs(statement) if statement is not origin else ():
            if each.maker and each.value in EMPTY and each.maker.index < origin.index:
                return _of_a_search(step, each.maker, each.name, statement.index)
    return tests[0] if tests and not _SEARCH.search(text(origin.node)) else origin


def of_a_comparison(step: TracedStep, statement: Executed) -> Executed | Line | None:
    """Return the cause of a missing action, or of a compared number that is not the row's."""
    if guard := values.cause_of_a_gap(step, statement):
        return guard
    for each in step.inputs(statement):
        if not each.maker or each.role != "value" or _is_no_value(each.maker):
            continue
        if is_number(each.value) and math.isfinite(each.value):
            is_foreign = not among(each.value, step.entries) or dataflow.is_a_starting_value(each)
            if is_foreign and each.name in compared_names(statement.node):
                return values.of_a_number(step, each.maker, each.value)
        elif step.is_a_wrong_list(each.value):
            return values.of_a_list(step, statement, each)
    return None


def _is_no_value(maker: Executed) -> bool:
    """Return whether a statement makes a draw or an action, which may be compared as well."""
    is_a_count = isinstance(maker.node, ast.For) and "range(" in text(maker.node)
    return is_a_count or draws(maker.node)


def test_that_gave_up(step: TracedStep) -> Executed | None:
    """Return a test such as `best == 0` that led to a random move. It is a fault of its own."""
    origin, name = trail_of_the_move(step)[-1]
    tests = step.conditions(origin, name)[:1] if step.is_random(origin) else []
    return next((t for t in tests if re.fullmatch(r"\w+ [=<]= 0(\.0)?", text(t.node))), None)
