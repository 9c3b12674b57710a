"""A backward pass over each file, which keeps the statements that write what is read later."""

import ast
import copy
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..imports import place_of
from .analysis import Analysis
from .facts import BOUND
from .reach import Reach
from .scopes import Var
from .statements import Compound, Loop, blocks, gives_up


class Need(NamedTuple):
    var: Var
    direct: bool  # a top-level statement reads it there and then, so even a script's writes count


Live = frozenset[Need]


class Slice:
    """The statements that `names` in the entry module depend on."""

    def __init__(
        self, analysis: Analysis, entry: str, names: Iterable[str], alive: Callable[[], None]
    ) -> None:
        self._analysis = analysis
        self._reach = Reach(analysis)
        self.kept: dict[ast.stmt, set[Var]] = {}  # with the variables that it is kept for
        self.wanted: set[Var] = set()  # when their module has been run
        self._heads: dict[ast.stmt, Live] = defaultdict(frozenset)
        self._jump: Live | None = None  # what is live where the kept loop around us may go next
        roots = [Var(entry, name) for name in names]
        size = None
        while size != (size := self._size()):
            self._needs: dict[ast.stmt, Live] = {}
            self.wanted |= self._reach.lookups([*roots, *self.wanted])
            for key, tree in analysis.trees.items():
                self._place = place_of(key)
                self._block(tree.body, frozenset(Need(var, False) for var in self.wanted))
                alive()

    def mentions(self, name: str) -> bool:
        return self._reach.admits(name)

    def pruned(self, statement: ast.stmt) -> ast.stmt:
        """A kept statement without the parts that are not."""
        if not isinstance(statement, Compound):
            return statement
        result = copy.copy(statement)
        for name in ("body", "orelse", "finalbody"):
            if block := getattr(statement, name, None):
                setattr(result, name, self._pruned_block(block))
        result.body = result.body or self._pruned_block([], statement)
        if isinstance(result, ast.Try):
            result.handlers = [copy.copy(handler) for handler in result.handlers]
            for handler in result.handlers:
                quits = [ast.copy_location(ast.Raise(), s) for s in handler.body if gives_up(s)]
                handler.body = self._pruned_block(handler.body, handler) + quits
            result.finalbody = result.finalbody or self._pruned_block([], statement)
        return result

    def _pruned_block(self, block: list[ast.stmt], at: ast.AST | None = None) -> list[ast.stmt]:
        kept = [self.pruned(statement) for statement in block if statement in self.kept]
        return kept or [ast.copy_location(ast.Pass(), at or block[0])]

    def _size(self) -> tuple[int, ...]:
        return len(self.kept), len(self.wanted), len(self._reach.attributes)

    def _block(self, block: list[ast.stmt], live: Live) -> Live:
        for statement in reversed(block):
            if isinstance(statement, Loop):
                live = self._loop(statement, live)
            elif isinstance(statement, ast.Try):
                live = self._try(statement, live)
            elif isinstance(statement, ast.If):
                live = self._block(statement.body, live) | self._block(statement.orelse, live)
                live = self._statement(statement, live)
            elif isinstance(statement, ast.With):
                live = self._statement(statement, self._block(statement.body, live))
            elif isinstance(statement, ast.Break | ast.Continue) and self._jump is not None:
                self.kept.setdefault(statement, set())
                live |= self._jump
            else:
                live = self._statement(statement, live)
        return live

    def _loop(self, loop: ast.For | ast.While, after: Live) -> Live:
        after |= self._block(loop.orelse, after)
        outer = self._jump
        while True:
            head, was_kept = self._heads[loop] | after, loop in self.kept
            self._jump = head if was_kept else None
            self._heads[loop] = self._statement(loop, self._block(loop.body, head)) | after | head
            if self._heads[loop] == head and was_kept == (loop in self.kept):
                self._jump = outer
                return head

    def _try(self, statement: ast.Try, after: Live) -> Live:
        after = self._block(statement.finalbody, after)
        caught = Live().union(*(self._block(h.body, after) for h in statement.handlers))
        if statement in self.kept:  # any line of the body may decide which way it goes
            for inner in statement.body:
                is_long = inner in self._analysis.script or self._analysis.facts[inner].loops
                if not (is_long or isinstance(inner, Compound)):
                    self.kept.setdefault(inner, set())
        live = self._block(statement.body, self._block(statement.orelse, after))
        return self._statement(statement, live | caught)

    def _statement(self, statement: ast.stmt, live: Live) -> Live:
        """One simple statement, or the header of a compound one whose blocks have been seen."""
        facts = self._analysis.facts[statement]
        incidental = self._analysis.incidental[statement]
        useful = {
            var
            for var, how in facts.writes
            if self._reach.admits(how)
            and (
                Need(var, True) in live
                or (Need(var, False) in live and (var, how) not in incidental)
            )
        }
        inner = [self.kept[s] for block in blocks(statement) for s in block if s in self.kept]
        if useful or inner or self._acts_on_others(statement):
            self.kept.setdefault(statement, set()).update(useful, *inner)
        if statement not in self.kept:
            return live
        # An earlier `alpha` stays needed: the loader goes back to it if this one is no schedule.
        replaced = [
            var
            for var in facts.replaces
            if var.name not in self._analysis.interface and (var, BOUND) not in incidental
        ]
        settled = {Need(var, False) for var in replaced} | {Need(v, True) for v in facts.replaces}
        return (live - settled) | self._needs_of(statement)

    def _acts_on_others(self, statement: ast.stmt) -> bool:
        facts = self._analysis.facts[statement]
        is_setup = not (facts.loops or facts.trains or self._analysis.in_loop(statement))
        return is_setup and (facts.configures or facts.loads_code)

    def _needs_of(self, statement: ast.stmt) -> Live:
        if statement not in self._needs:
            facts = self._analysis.facts[statement]
            self._reach.attributes |= facts.attributes
            direct = {var for var in facts.reads if var.owner is None}
            # A call may run the statement's own lambdas at once.
            is_class = isinstance(statement, ast.ClassDef)
            at_once = [code for _, code in facts.later if facts.calls and not is_class]
            self._reach.attributes.update(*(code.attributes for code in at_once))
            every = self._reach.lookups(direct.union(*(code.reads for code in at_once)))
            self.wanted |= {var for var in every if var.place != self._place}
            own = {
                var
                for var in direct
                if var.place == self._place and var.name not in self._analysis.interface
            }
            self._needs[statement] = frozenset(Need(var, var in own) for var in every)
        return self._needs[statement]
