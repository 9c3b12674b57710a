"""Follows a wrong value or a wrong move back to the line where it was made.

The host asks a question about one traced step. Its `source` says what to look for:

    value         where a number went wrong on its way into the table's `cell`
    next action   where the next move was chosen, if that was after the update, or else as `value`
    other entry   where an index went wrong, or else the statement that changed `cell`
    skipped       the condition that kept the update from running
    table         the statement that made the table
    decision      the condition that decides whether to explore
    greedy, illegal-action      where the best action is searched for
    old row       where the student's own loop asks for a move
    crash         where the value was made, or left unmade, on which the line `raised` got `error`
    draw          where the random action is drawn
    first choice, reset, step, exit, early exit     that statement of the student's own loop

`right` lists the numbers that correct code may compute in this step, `wrong` those that the
student's code is known to have used instead, `rows` the values of the state in question, and
`indices` the step's state and action. `known` is a line at which the same mistake has been found.
"""

import ast
import math
import re
from collections.abc import Callable
from typing import Any

from . import dataflow
from .dataflow import DataFlow, Input, Line, is_plain, nested_statements
from .tracer import UNKNOWN, Executed, Tracer, changed_names, header, name_of, parts

_RANDOM = re.compile(r"rand|rng|uniform|choice|sample|binomial|integers|flip|shuffle", re.I)
_STANDARD_DRAW = re.compile(
    r"\b(random(_sample)?|rand|uniform)\(((low=)?0(\.0)?, (high=)?1(\.0)?|1)?\)"
)
_RATE = re.compile(r"eps|\brar\b|explor", re.I)
_WEIGHTED_DRAW = re.compile(rf"^(?!.* if ).*choices?\(.*({_RATE.pattern})", re.I)
_SEARCH = re.compile(r"(max|min|sort|sorted)\(| for ", re.I)


def answer(tracer: Tracer) -> dict[str, Any]:
    """Return the line at fault and the function that was called."""
    if not tracer.executed:
        return {}
    origins, known = Origins(tracer), tracer.question.get("known")
    shared = (each for each in tracer.executed if [each.file, each.node.lineno] == known)
    found = origins.test_that_gave_up() or next(shared, None) or origins.line_at_fault()
    return {"file": found.file, "line": found.node.lineno, "function": origins.start.call.function}


class Origins:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer, self._executed, question = tracer, tracer.executed, tracer.question
        self._flow = DataFlow(tracer)
        self._source: str = question["source"]
        self._right, self._wrong = question.get("right", []), question.get("wrong", [])
        self._rows: list[list[float]] = question.get("rows", [[]])
        self._entries = [value for row in self._rows for value in row]
        self._indices = question.get("indices", [])
        self._explored = question.get("explored", False)
        self._enters_calls = question.get("enters_calls", True)
        # An adapter may call several functions. The one that does the work runs the longest.
        outermost = {each.call for each in self._executed if not each.call.caller}
        main = max(outermost, key=lambda call: (len(call.statements), call.statements[0].index))
        self._move = main.result if tracer.move is UNKNOWN else tracer.move
        last = main.statements[-1] if tracer.move is UNKNOWN else self._executed[-1]
        self.start = tracer.store or last

    def line_at_fault(self) -> Executed | Line:
        start = self.start
        match self._source:
            case "next action" if choice := self._choice_after_the_update():
                return choice
            case "value" | "next action" if self._tracer.store:
                return self._of_a_number(start, self._tracer.stored)
            case "value" | "next action" | "skipped":
                return self._of_a_missing_store()
            case "crash":
                file, line = self._tracer.question["raised"]
                ran = [e for e in self._executed if e.file == file and e.node.lineno <= line]
                return self._of_a_crash([e for e in ran if line <= e.node.end_lineno][-1])
            case "other entry":
                return self._of_a_wrong_index(start)
            case "table":
                stored = (self._flow.assignments(start, name) for name in changed_names(start.node))
                return next((line for lines in stored for line in lines), start)
            case "decision":
                return self._of_the_decision(self._trail_of_the_move(start))
            case "greedy" | "illegal-action":
                return self._of_the_greedy_choice(*self._trail_of_the_move(start)[-1])
            case "old row":
                trail = self._trail_of_the_move(start)
                return [each for each, _ in trail if each.call is start.call][-1]
            case "draw":
                return self._trail_of_the_move(start)[-1][0]
            case "reset" | "step":
                calls = (e for e in self._executed if f".{self._source}(" in _text(e.node))
                return next(calls, start)
            case "exit" | "early exit":
                exits = (e for e in self._executed if isinstance(e.node, ast.Break | ast.Return))
                leaves = next((each for each in exits if not each.call.caller), start)
                test = next(self._flow.enclosing(leaves), leaves)
                return test if self._source != "exit" and isinstance(test.node, ast.If) else leaves
        return start

    def test_that_gave_up(self) -> Executed | None:
        """Return a test such as `best == 0` that led to a random move. It is a fault of its own."""
        if self._source != "greedy":
            return None
        origin, name = self._trail_of_the_move(self.start)[-1]
        tests = self._flow.conditions(origin, name)[:1] if self._is_random(origin) else []
        return next((t for t in tests if re.fullmatch(r"\w+ [=<]= 0(\.0)?", _text(t.node))), None)

    # Numbers.

    def _of_a_number(self, statement: Executed, value: Any) -> Executed | Line:
        """Go from each statement to its wrong input, until one has only right inputs."""
        trail = [statement]
        while suspect := self._suspect(trail, value):
            if suspect.maker is None:
                return self._flow.setting(trail[-1], suspect.name) or trail[-1]
            if isinstance(suspect.value, list):
                return dataflow.lookup_tried(self._of_a_list(trail[-1], suspect))
            value = suspect.value
            trail.append(suspect.maker)
        if guard := self._guard_that_never_passed(trail[-1], value):
            return guard
        if _among(value, self._entries):  # a value of the table, so the wrong one was picked
            for each in trail[1:]:
                if guard := self._cause_of_a_gap(each):
                    return guard
            for each in filter(is_plain, trail[1:]):
                if comparison := next(filter(_compares, [each, *self._flow.enclosing(each)]), None):
                    return comparison
            ran = [each.node for each in self._executed]
            while len(trail) > 1 and is_plain(trail[-1]) and ran.count(trail[-1].node) > 1:
                trail.pop()
        indices = [each.maker for each in self._flow.inputs(trail[-1]) if each.role == "index"]
        searches = (each for each in indices if each and "argm" in _text(each.node))
        return next(searches, trail[-1]) if self._wrong else trail[-1]

    def _suspect(self, trail: list[Executed], value: Any) -> Input | None:
        """Return the input that is likeliest to have made the last statement's value wrong."""
        statement = trail[-1]  # an argument leads back to the call, whose result has been followed
        inputs = [each for each in self._flow.inputs(statement) if each.role == "value"]
        inputs = [each for each in inputs if each.name or each.maker not in trail]
        inputs = [each for each in inputs if each.name or self._enters_calls]
        inputs = [each for each in inputs if each.maker or not isinstance(each.value, list)]
        innocent = [*self._right, *self._entries]
        tests: tuple[Callable[[Any], bool], ...] = (
            lambda found: _among(found, [value]) and is_plain(statement),
            lambda found: _among(found, self._wrong),
            lambda found: isinstance(found, float) and not _among(found, innocent),
            self._is_a_wrong_list,
            lambda found: isinstance(found, list) and len(found) == 1 and found == self._wrong,
        )
        for is_suspect in tests:
            if suspect := next((each for each in inputs if is_suspect(each.value)), None):
                return suspect
        # A wrong 0 leaves a sum looking right.
        return next((each for each in inputs if self._comes_from_a_wrong_value(each)), None)

    def _comes_from_a_wrong_value(self, read: Input, depth: int = 3) -> bool:
        if not (depth and read.maker and _is_number(read.value)) or is_plain(read.maker):
            return False
        return any(
            _among(each.value, self._wrong) or self._comes_from_a_wrong_value(each, depth - 1)
            for each in self._flow.inputs(read.maker)
            if each.role == "value"
        )

    def _cause_of_a_gap(self, statement: Executed) -> Executed | None:
        """Return the `if`, `return` or range that kept some action from a search, if one did."""
        call, row = statement.call.statements, self._rows[0]
        ran = [each.node for each in call]
        for guard in self._flow.enclosing(statement):
            match node := guard.node:
                case ast.If(orelse=[]) if ran.count(node.body[0]) < ran.count(node):
                    is_lookup = any(isinstance(part, ast.In | ast.Eq) for part in parts(node))
                    if is_lookup and not _compares(guard) and max(row, default=1) == 0:
                        return guard
                case ast.For(body=body) if ran.count(body[0]) < len(row):
                    early = [each for each in call[-1:] if each.node in nested_statements(node)]
                    if early and " == " in _text(call[-2].node):
                        continue  # it has found what it was looking for
                    ranges = [each for each in call if "range(" in _text(each.node)]
                    return next(iter(early), None) or dataflow.lowest(ranges)
        return None

    def _guard_that_never_passed(self, start: Executed, value: Any) -> Executed | None:
        """If a search kept a starting value that the row beats, return the test that it came to."""
        is_beaten = _is_number(value) and 0 <= value < max(self._rows[0], default=0)
        if empty := next((each for each in self._flow.inputs(start) if each.value == []), None):
            start = empty.maker or start
        elif not isinstance(getattr(start.node, "value", None), ast.Constant):
            return None
        later = [each for each in start.call.statements if each.index > start.index]
        is_looped = any(isinstance(each.node, ast.For) for each in self._flow.enclosing(start))
        tests = [each for each in later if isinstance(each.node, ast.If) and not is_looped]
        return dataflow.lowest(tests) if is_beaten else None

    def _is_a_wrong_list(self, found: Any) -> bool:
        """Whether it is a list of values that are neither the state's nor probabilities."""
        is_harmless = isinstance(found, list) and len(found) == 1 and _among(found[0], self._right)
        return self._is_no_row(found) and not (is_harmless or math.isclose(sum(found), 1))

    def _is_no_row(self, found: Any) -> bool:
        kinds = set(map(type, found)) if isinstance(found, list) else set()
        if kinds - {int} != {float}:
            return False
        values = sorted(item for item in found if math.isfinite(item))
        rows = (sorted(row) for row in self._rows if len(row) == len(values))
        return not any(
            all(_among(a, [b]) for a, b in zip(values, row, strict=True)) for row in rows
        )

    def _of_a_list(self, reader: Executed, wrong: Input) -> Executed:
        """Blame the statement that put a foreign value in, or the condition that kept one out."""
        assert wrong.maker
        changes = [e for e in reader.call.statements if wrong.name in e.after]
        for each in (each for each in changes if each.index < reader.index):
            items = each.after[wrong.name]
            numbers = filter(_is_number, items if isinstance(items, list) else [])
            if not all(_among(number, self._entries) for number in numbers):
                return each
        return self._cause_of_a_gap(wrong.maker) or wrong.maker

    def _of_a_missing_store(self) -> Executed:
        """Blame what kept the new value from being stored, or else from being found again."""
        stores = [each for each in self._executed if dataflow.stores_an_item(each.node)]
        if stores and self._source != "skipped":
            return self._lookup_of(stores[-1]) or stores[-1]
        holders = [e for e in self._executed if _among(self._right[-1], [*e.after.values()])]
        jumps = [e for e in self._executed if isinstance(e.node, ast.Break | ast.Continue)]
        leaves = self._flow.enclosing([*jumps, self.start][0])
        skipped = self._flow.test_that_skipped(dataflow.stores_an_item)
        return skipped or next(reversed(holders), None) or next(leaves, self.start)

    def _lookup_of(self, store: Executed) -> Executed | None:
        """If a value was stored under a state and an action, return where the table is read."""
        inputs = [each for each in self._flow.inputs(store) if each.value is not UNKNOWN]
        key = [each.value for each in inputs if each.role == "stored index"]
        key = list(key[0]) if len(key) == 1 and isinstance(key[0], tuple) else key
        readers = (e for e in self._executed if changed_names(store.node) & set(e.before))
        first = next(readers, store)
        return first if len(key) == len(self._indices) and first.call is not store.call else None

    def _of_a_crash(self, failed: Executed) -> Executed | Line:
        """Follow back a None, an empty list, an unset variable, a draw, or an array's size."""
        error, inputs = self._tracer.question["error"], self._flow.inputs(failed)
        if "probabilities" in error and (chances := self._chances(failed)):
            return self._flow.copies(chances)[-1]
        size = re.search(r"out of bounds .* size (\d+)", error)
        if size and int(size[1]) not in self._tracer.question["shape"]:
            arrays = (each.name for each in inputs if each.role == "container")
            return next(
                (a for name in arrays for a in self._flow.assignments(failed, name)), failed
            )
        for each in inputs:
            made = self._flow.copies(each)[-1:] if each.role.endswith("index") else []
            if made and _RANDOM.search(_text(made[0].node)):
                return made[0]
            is_unset = each.value is UNKNOWN and not each.maker and "." not in each.name
            if not (is_unset or each.value in (None, [])):
                continue
            test = self._flow.test_that_skipped(lambda node: each.name in changed_names(node))  # noqa: B023
            if test and test.call is failed.call and _compared(test.node):
                return self._of_a_comparison(test) or test
            if each.value is None and each.maker:
                return self._of_a_crash(each.maker)
        return failed

    def _of_a_wrong_index(self, store: Executed) -> Executed:
        """Blame the statement of this step that replaced the state or the action, if one did."""
        for each in self._flow.inputs(store):
            is_wrong = each.role.endswith("index") and not _among(each.value, self._indices)
            if is_wrong and each.maker and _among(each.maker.before.get(each.name), self._indices):
                return each.maker
        return store

    # Moves.

    def _choice_after_the_update(self) -> Executed | None:
        """Return the statement of a training loop that chose a move too late for the target."""
        store, played = self._tracer.store, self._executed[-1]
        if not store or self._tracer.move is UNKNOWN:
            return None
        trail = [each for each, _ in self._trail_of_the_move(played) if each.call is played.call]
        return trail[-1] if trail[-1].index > store.index else None

    def _trail_of_the_move(self, last: Executed) -> list[tuple[Executed, str]]:
        """List the statements that passed the move on, last first, with the variable each set."""
        trail, value = [(last, "")], self._move
        while source := self._source_of_the_move(trail[-1][0], value, len(trail) == 1):
            assert source.maker
            if (source.maker, source.name) in trail:
                break
            trail.append((source.maker, source.name))
            value = source.value
        if self._source in ("greedy", "old row") and (chances := self._chances(trail[-1][0])):
            trail += [(each, "") for each in self._flow.copies(chances)]
            favoured = (e for e in self._flow.inputs(trail[-1][0]) if e.role == "stored index")
            row = dict(enumerate(self._rows[0]))
            for each in favoured:
                if _is_number(each.value) and row.get(each.value) != max(self._rows[0]):
                    trail += [(maker, "") for maker in self._flow.copies(each)]
        if len(trail) == 1 and any(e.value == value for e in self._flow.inputs(last)):
            draws = [e for e in last.call.statements if self._is_random(e) or e.calls]
            unused = [e for e in draws if any(type(v) is int for v in e.after.values())]
            trail += [(e, "") for e in unused[-1:] if ".step(" in _text(last.node)]
        return trail

    def _chances(self, draw: Executed) -> Input | None:
        """Return the list of probabilities that a statement draws from, if it has one."""
        lists = (e for e in self._flow.inputs(draw) if e.maker and self._is_no_row(e.value))
        return next(lists, None) if _RANDOM.search(_text(draw.node)) else None

    def _source_of_the_move(self, statement: Executed, value: Any, is_last: bool) -> Input | None:
        inputs = [each for each in self._flow.inputs(statement) if each.maker]
        inputs = [each for each in inputs if not isinstance(each.maker.node, ast.For)]  # type: ignore[union-attr]
        text = _text(statement.node)
        if is_plain(statement) or (is_last and ".step(" in text):
            for each in inputs:
                if each.role == "value" and each.value is not UNKNOWN and each.value == value:
                    return each
        is_picked = is_plain(statement) or re.search(r"(choice|sample)\(\w+(, 1)?\)", text)
        lists = [each for each in inputs if isinstance(each.value, list)]
        fewer = [each for each in lists if len(each.value) < len(self._rows[0])]
        indices = [each for each in inputs if each.role == "index" and _is_number(each.value)]
        ranked = [each for each in lists if "sort" in _text(each.maker.node)]  # type: ignore[union-attr]
        options = [*indices, *fewer] if self._source == "draw" else [*fewer, *indices, *ranked]
        own = (each for each in options if each.maker and each.maker.call is statement.call)
        return next(own, None) if is_picked else None

    def _of_the_decision(self, trail: list[tuple[Executed, str]]) -> Executed | Line:
        """Find the condition that chose the branch, and then any wrong number in it."""
        origin = trail[-1][0]
        tests = [test for each in reversed(trail) for test in self._flow.conditions(*each)]
        tests += [each for each, _ in trail if ast.IfExp in map(type, parts(each.node))]
        if weighted := [each for each, _ in trail if _WEIGHTED_DRAW.search(_text(each.node))]:
            return weighted[0]
        drawn = next(filter(self._is_random, tests), None)
        flags = [t for t in tests if _RATE.search(_text(t.node)) and not self._is_random(t)]
        if drawn and self._explored and self._chose_to_search(drawn):
            return self._of_the_greedy_choice(*trail[-1])
        if drawn:  # where it should not explore at all, a test of the flag has let it through
            return flags[0] if flags and self._right == [0] else self._of_a_test(drawn)
        if not self._is_random(origin):
            searches = (each for each, _ in trail if _SEARCH.search(_text(each.node)))
            skipped = self._flow.test_that_skipped(lambda node: _RANDOM.search(_text(node)))
            unused = [e for e in self._executed if self._is_random(e)][-1:]
            return next(iter(flags), skipped) or next(iter([*unused, *searches]), self.start)
        if chances := self._chances(origin):
            return self._flow.copies(chances)[-1]
        return flags[0] if flags else origin

    def _chose_to_search(self, test: Executed) -> bool:
        """Whether a test passed over its random move, and a search for the best action followed."""
        later = self._executed[test.index + 1 :]
        skipped = set(nested_statements(test.node)) - {each.node for each in later}
        has_searched = any(_compares(each) or _SEARCH.search(_text(each.node)) for each in later)
        in_branch = [each for each in later if each.node in nested_statements(test.node)]
        is_skipped = any(_RANDOM.search(_text(node)) for node in skipped)
        return is_skipped and has_searched and not (in_branch and self._is_random(in_branch[0]))

    def _of_a_test(self, test: Executed) -> Executed | Line:
        """Blame a rate that is not the given one, or else a draw that is not from 0 to 1."""
        if any(isinstance(test.before[n], bool) for n in _compared(test.node) if _RATE.search(n)):
            return test  # it takes a flag for the rate
        inputs = [each for each in self._flow.inputs(test) if each.role == "value"]
        drawn = [each for each in inputs if each.maker and self._is_random(each.maker)]
        for each in inputs if self._right else ():
            if (
                each not in drawn
                and type(each.value) is float
                and not _among(each.value, self._right)
            ):
                maker = each.maker
                if maker and maker is not test.call.caller and is_plain(maker):
                    return self._of_a_test(maker)
                return maker or self._flow.setting(test, each.name) or test
        for value, maker, *_ in drawn:
            is_standard = maker and _STANDARD_DRAW.search(_text(maker.node))
            if maker and maker is not test.call.caller and (type(value) is bool or not is_standard):
                return self._of_a_test(maker)
        return test

    def _of_the_greedy_choice(self, origin: Executed, name: str) -> Executed | Line:
        """Blame a number that is compared but is not in the row, or else the comparison."""
        conditions = self._flow.conditions(origin, name)
        tests = [t for t in conditions if not (self._is_random(t) or _RATE.search(_text(t.node)))]
        if not tests and self._is_random(origin):  # a test may have a second reason to explore
            is_own_rate = self._source == "greedy" and not self._right
            tests = [test for test in conditions if is_own_rate or " or " in _text(test.node)]
        for statement in [*tests[:1], origin]:
            if found := self._of_a_comparison(statement):
                return found
            for each in self._flow.inputs(statement) if statement is not origin else ():
                if each.maker and each.value in (None, []) and each.maker.index < origin.index:
                    return self._of_the_greedy_choice(each.maker, each.name)
        return tests[0] if tests and not _SEARCH.search(_text(origin.node)) else origin

    def _of_a_comparison(self, statement: Executed) -> Executed | Line | None:
        """Return the cause of a missing action, or of a compared number that is not the row's."""
        if guard := self._cause_of_a_gap(statement):
            return guard
        for each in self._flow.inputs(statement):
            if not each.maker or each.role != "value":
                continue
            if _is_number(each.value) and math.isfinite(each.value):
                is_foreign = not _among(each.value, self._entries) or dataflow.is_a_starting_value(
                    each
                )
                if is_foreign and each.name in _compared(statement.node):
                    return self._of_a_number(each.maker, each.value)
            elif self._is_a_wrong_list(each.value):
                return self._of_a_list(statement, each)
        return None

    def _is_random(self, statement: Executed) -> bool:
        """Whether it draws a random number, or reads one that was just drawn."""
        makers = [each.maker for each in self._flow.inputs(statement) if each.role == "value"]
        near = [statement, *filter(None, makers)]
        calls = (part for each in near for part in parts(each.node) if isinstance(part, ast.Call))
        return any(_RANDOM.search(ast.unparse(call.func)) for call in calls)


def _compares(test: Executed) -> bool:
    return any(isinstance(part, ast.Lt | ast.LtE | ast.Gt | ast.GtE) for part in parts(test.node))


def _compared(node: ast.stmt) -> set[str]:
    comparisons = [part for part in parts(node) if isinstance(part, ast.Compare)]
    return {name for each in comparisons for part in ast.walk(each) if (name := name_of(part))}


def _text(node: ast.stmt) -> str:
    return " ".join(map(ast.unparse, header(node)))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _among(value: Any, numbers: list[Any]) -> bool:
    """The tolerance allows for tables of float32."""
    options = filter(_is_number, numbers if _is_number(value) else [])
    return any(math.isclose(value, number, rel_tol=1e-5, abs_tol=1e-9) for number in options)
