"""One traced step, with what the host knows of the values that belong in it."""

import ast
import math
import re
from collections import Counter
from typing import Any

from .dataflow import DataFlow
from .tracer import UNKNOWN, Call, Executed, Tracer, header, name_of, parts

# The names of functions that draw random numbers, or of their modules and generators.
_DRAW = re.compile(r"rand|rng|(uniform|choice|sample|binomial|integers|flip|shuffle)\w*$", re.I)
EMPTY: tuple[Any, ...] = (None, [], ())  # what a search gives if it finds nothing


class TracedStep(DataFlow):
    def __init__(self, tracer: Tracer) -> None:
        super().__init__(tracer)
        question = tracer.question
        self.source: str = question["source"]
        # The numbers that correct code may compute, and those that this code used instead.
        self.right: list[float] = question.get("right", [])
        self.wrong: list[float] = question.get("wrong", [])
        # The values of the state in question: of its legal actions, and perhaps of all.
        self.rows: list[list[float]] = question.get("rows", [[]])
        self.row = self.rows[0]
        self.entries = [value for row in self.rows for value in row]
        self.indices: list[int] = question.get("indices", [])  # the step's state and action
        # Whether the code is known to have read the values of the state that it left.
        self.reads_old_state: bool = question.get("reads_old_state", False)
        # An adapter may call several functions. The one that does the work runs the longest.
        sizes = Counter(_outermost(each.call) for each in self.executed)
        main = max(reversed(sizes), key=sizes.__getitem__)
        self.move = main.result if tracer.move is UNKNOWN else tracer.move
        last = main.statements[-1] if tracer.move is UNKNOWN else self.executed[-1]
        self.start = tracer.store or last  # the statement that stored the value or gave the move

    def is_random(self, statement: Executed) -> bool:
        """Return whether a statement draws a random number, or reads one that was just drawn."""
        makers = [each.maker for each in self.inputs(statement) if each.role == "value"]
        return any(draws(each.node) for each in [statement, *makers] if each)

    def is_no_row(self, found: Any) -> bool:
        """Return whether `found` is a list of floats other than the state's values."""
        kinds = set(map(type, found)) if isinstance(found, list) else set()
        if kinds - {int} != {float}:
            return False
        values = sorted(item for item in found if math.isfinite(item))
        rows = (sorted(row) for row in self.rows if len(row) == len(values))
        return not any(all(among(a, [b]) for a, b in zip(values, row, strict=True)) for row in rows)

    def is_a_wrong_list(self, found: Any) -> bool:
        """Return whether `found` holds values that are neither the state's nor probabilities."""
        is_harmless = isinstance(found, list) and len(found) == 1 and among(found[0], self.right)
        return self.is_no_row(found) and not (is_harmless or math.isclose(sum(found), 1))


def _outermost(call: Call) -> Call:
    return _outermost(call.caller.call) if call.caller else call


def draws(node: ast.stmt) -> bool:
    calls = (part for part in parts(node) if isinstance(part, ast.Call))
    return any(_DRAW.search(ast.unparse(call.func)) for call in calls)


def compares_order(statement: Executed) -> bool:
    orders = ast.Lt | ast.LtE | ast.Gt | ast.GtE
    return any(isinstance(part, orders) for part in parts(statement.node))


def compared_names(node: ast.stmt) -> set[str]:
    comparisons = [part for part in parts(node) if isinstance(part, ast.Compare)]
    return {name for each in comparisons for part in ast.walk(each) if (name := name_of(part))}


def text(node: ast.stmt) -> str:
    return " ".join(map(ast.unparse, header(node)))


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def among(value: Any, numbers: list[Any]) -> bool:
    """Return whether `value` is one of `numbers`, to the precision of float32."""
    options = filter(is_number, numbers if is_number(value) else [])
    return any(math.isclose(value, number, rel_tol=1e-5, abs_tol=1e-9) for number in options)
