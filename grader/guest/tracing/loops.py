"""Finds the statement at fault in how a student's own training loop plays its episodes."""

import ast

from . import moves, values
from .dataflow import is_plain, nested_statements, variables_read
from .step import TracedStep, among, text
from .tracer import UNKNOWN, Executed, Line


def _calls_of(step: TracedStep, method: str) -> list[Executed]:
    return [each for each in step.executed if f".{method}(" in text(each.node)]


def of_the_reset(step: TracedStep) -> Executed:
    return next(iter(_calls_of(step, "reset")), step.start)


def of_a_missing_exit(step: TracedStep) -> Executed | Line:
    """Blame a step after the loop, a misplaced reset, or the test that saw the episode's end."""
    first, extra = step.executed[0], step.executed[-1]
    if extra.node is not first.node:
        return extra
    if reset := _misplaced_reset(step):
        return reset
    flags = {name for name, value in first.after.items() if value is True}
    tests = [each for each in step.executed if isinstance(each.node, ast.If | ast.While)]
    on_a_flag = [test for test in tests if flags & set(dict(variables_read(test.node)))]
    return next(reversed(on_a_flag), None) or next(step.enclosing(extra), extra)


def of_the_last_exit(step: TracedStep) -> Executed | Line:
    """Blame what kept further episodes from being played."""
    for file, node in reversed(step.tracer.running):
        blocks = step.blocks_around(Line(file, node))
        is_an_episode = Line(file, node) != step.tracer.running[0]  # a call that plays one
        for test in (block for block in blocks if isinstance(block, ast.If)):
            if is_an_episode or _resets_in(test):
                return Line(file, test)
    return _misplaced_reset(step) or _first_exit(step)


def _resets_in(block: ast.stmt) -> list[ast.stmt]:
    return [node for node in nested_statements(block) if ".reset(" in text(node)]


def _misplaced_reset(step: TracedStep) -> Line | None:
    """Return the call of `reset`, if it is outside the two loops that hold the call of `step`."""
    first = step.executed[0]
    blocks = step.blocks_around(first)
    loops = [node for node in blocks if isinstance(node, ast.For | ast.While)]
    if len(loops) < 2 or _resets_in(loops[0]):
        return None
    return next((Line(first.file, node) for node in _resets_in(blocks[0])), None)


def of_an_early_exit(step: TracedStep) -> Executed:
    """Blame the test that left an episode before its end."""
    leaves = _first_exit(step)
    return next((t for t in step.enclosing(leaves) if isinstance(t.node, ast.If)), leaves)


def _first_exit(step: TracedStep) -> Executed:
    exits = (each for each in step.executed if isinstance(each.node, ast.Break | ast.Return))
    return next((each for each in exits if not each.call.caller), step.start)


def of_the_next_action(step: TracedStep) -> Executed | Line:
    """Blame the choice that came too late for the target, or that was never played."""
    store, played = step.tracer.store, step.executed[-1]
    if not store or step.tracer.move is UNKNOWN:
        return values.of_the_stored_value(step)
    trail = [each for each, _ in moves.trail_of_the_move(step, played) if each.call is played.call]
    if trail[-1] is played and not played.calls and not step.is_random(played):
        return of_a_stale_move(step)
    return trail[-1] if trail[-1].index > store.index else values.of_the_stored_value(step)


def of_a_stale_move(step: TracedStep) -> Executed | Line:
    """Blame the statement that moves on to the next state, but leaves the action as it was."""
    first, played = step.executed[0], step.executed[-1]
    own = [each for each in played.call.statements if each is not first and each is not played]
    if not any(step.is_random(each) or each.calls for each in own if each.after):
        names = (name for name, value in played.before.items() if among(value, [step.move]))
        chosen = (line for name in names for line in step.assignments(played, name))
        return next(chosen, played)
    for each in filter(is_plain, reversed(own)):
        from_the_step = (read.value for read in step.inputs(each) if read.maker is first)
        if any(among(value, [*each.after.values()]) for value in from_the_step):
            return each
    return played


def of_the_final_reward(step: TracedStep) -> Executed:
    """Blame a reward that is replaced too late or elsewhere, or else the line that receives it."""
    learned = step.tracer.question["reward"]
    own = (each for each in step.executed if isinstance(each.node, ast.Assign | ast.AugAssign))
    replaced = (each for each in own if text(each.node).endswith(f" {learned:g}"))
    return next(replaced, None) or next(iter(_calls_of(step, "step")), step.start)
