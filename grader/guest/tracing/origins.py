"""Answers the host's question about a traced step with the line at fault.

The question's `source` says what went wrong, and `step.py` lists its other fields.
"""

import ast
import re
from collections.abc import Callable
from traceback import walk_tb
from typing import Any

from ..wire.message import Misuse
from . import dataflow, loops, moves, values
from .step import EMPTY, TracedStep, compared_names, compares_order, draws, text
from .tracer import UNKNOWN, Executed, Line, Tracer, changed_names


def _of_the_failure(step: TracedStep) -> Executed | Line:
    """Follow back an exception in the student's code, or else the illegal move that it gave."""
    error = step.tracer.error
    frames = walk_tb(error.__traceback__ if error else None)
    raised = [
        (f.f_code.co_filename, n) for f, n in frames if f.f_code.co_filename in step.tracer.files
    ]
    if not raised or isinstance(error, Misuse):
        return moves.of_an_illegal_move(step)
    file, line = raised[-1]
    ran = [each for each in step.executed if each.file == file and each.node.lineno <= line]
    return _of_a_crash(step, [each for each in ran if line <= (each.node.end_lineno or 0)][-1])


def _of_a_crash(step: TracedStep, failed: Executed) -> Executed | Line:
    """Follow back a None, an empty list, an unset variable, a draw, or an array's size."""
    error, inputs = str(step.tracer.error), step.inputs(failed)
    if "probabilities" in error and (chances := moves.chances(step, failed)):
        return step.copies(chances)[-1]
    size = re.search(r"out of bounds .* size (\d+)", error)
    if size and int(size[1]) not in step.tracer.question["shape"]:
        arrays = (each.name for each in inputs if each.role == "container")
        return next((line for name in arrays for line in step.assignments(failed, name)), failed)
    for each in inputs:
        made = step.copies(each)[-1:] if each.role.endswith("index") else []
        if made and draws(made[0].node):
            return made[0]
        is_unset = each.value is UNKNOWN and not each.maker and "." not in each.name
        if not (is_unset or each.value in EMPTY):
            continue
        test = step.test_that_skipped(lambda node: each.name in changed_names(node))  # noqa: B023
        is_in_time = test and (not each.maker or each.maker.index < test.index)
        if test and is_in_time and test.call is failed.call and compared_names(test.node):
            return moves.of_a_comparison(step, test) or test
        # In an update, a state with no actions is usual, and its reader must allow for that.
        if each.maker and (each.value is None or step.tracer.method == "act"):
            return _of_a_crash(step, each.maker)
    return failed


_BY_SOURCE: dict[str, Callable[[TracedStep], Executed | Line]] = {
    "value": values.of_the_stored_value,
    "other entry": values.of_a_wrong_index,
    "skipped": values.of_a_missing_store,
    "table": values.of_the_table,
    "decision": moves.of_the_decision,
    "greedy": moves.of_the_greedy_choice,
    "old row": moves.of_the_old_row,
    "draw": moves.of_the_draw,
    "first choice": lambda step: step.start,
    "reset": loops.of_the_reset,
    "next action": loops.of_the_next_action,
    "stale move": loops.of_a_stale_move,
    "final reward": loops.of_the_final_reward,
    "missing exit": loops.of_a_missing_exit,
    "exit": loops.of_the_last_exit,
    "early exit": loops.of_an_early_exit,
    "failure": _of_the_failure,
}


def answer(tracer: Tracer) -> dict[str, Any]:
    """Return the line at fault, its role, and the function that was called.

    If the same mistake has been found at the question's `known` line, and that line ran, it is
    the answer.
    """
    if not tracer.executed:
        return {}
    step, known = TracedStep(tracer), tracer.question.get("known")
    shared = (each for each in tracer.executed if [each.file, each.node.lineno] == known)
    gave_up = moves.test_that_gave_up(step) if step.source == "greedy" else None
    found = gave_up or next(shared, None) or _BY_SOURCE[step.source](step)
    role = _role(step, found) if isinstance(found, Executed) and not gave_up else None
    line = {"file": found.file, "line": found.node.lineno}
    return line | {"role": role, "function": step.start.call.function}


def _role(step: TracedStep, statement: Executed) -> str | None:
    """Return the part that a statement plays in a search for the best action, if it is plain."""
    node = statement.node
    if isinstance(node, ast.If) and step.is_random(statement):
        return "decision"
    if isinstance(node, ast.If) and step.is_in_a_loop(statement):
        is_lookup = re.search(r" in |== (tuple\()?\w*state", text(node))
        return "candidates" if is_lookup else "comparison" if compares_order(statement) else None
    if isinstance(node, ast.For):
        return "candidates" if "range(" in text(node) else None
    loops = [each.index for each in statement.call.statements if isinstance(each.node, ast.For)]
    if isinstance(node, ast.If) and loops and loops[-1] < statement.index and not step.row:
        return "empty"
    is_start = isinstance(node, ast.Assign) and dataflow.is_constant(node.value)
    return "start" if is_start and loops and statement.index < loops[0] else None
