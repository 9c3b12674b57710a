"""Facts about all of a submission's files, followed through calls, aliases and imports."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable

from ..imports import Places
from .calls import follow_calls
from .facts import BOUND, CALLED, Definitions, Facts, Write
from .reader import Reader
from .scopes import SETTINGS, Def, Imports, Scope, Var
from .sharing import Sharing
from .statements import Loop, blocks, is_endless


class Analysis:
    """`facts` has each top-level statement, at any depth; of a compound one, only its header."""

    def __init__(
        self,
        trees: dict[str, ast.Module],
        places: Places,
        class_name: str,
        alive: Callable[[], None],
    ) -> None:
        self.trees = trees
        self.facts: dict[ast.stmt, Facts] = {}
        self.imports: dict[str, Imports] = {}
        self.known = Definitions()
        self.interface = (class_name, *SETTINGS)  # the names that the grader uses
        self.incidental: dict[ast.stmt, set[Write]] = defaultdict(set)
        self._loops: dict[ast.stmt, ast.stmt | None] = {}  # the outermost loop around a statement
        self._binders: dict[Var, list[ast.stmt]] = defaultdict(list)
        for key, tree in trees.items():
            imports = Imports(key, tree, places)
            self.imports[imports.place] = imports
            self._read(tree.body, Scope(imports, {}), None)
            alive()
        names = {*self.interface, *(var.name for var in self._binders)}
        for imports in self.imports.values():
            for source in imports.stars:
                for name in names:
                    self.known.views[Var(imports.place, name)].add(Var(source, name))
        self.sharing = Sharing(self.known.views, self._binders)
        agents = self.sharing.aliases(Var(places.entry, class_name))
        follow_calls(self.facts.values(), self.known, self.sharing, agents)
        for facts in self.facts.values():
            facts.writes = {w for w in facts.writes if w[0].owner is None and w[1] != CALLED}
        training = {s for s, facts in self.facts.items() if facts.trains or is_endless(s)}
        training_loops = {self._loops[statement] for statement in training} - {None}
        self.script = training | {s for s in self.facts if self._loops[s] in training_loops}
        setup = [facts for statement, facts in self.facts.items() if statement not in self.script]
        self.sharing.spread_to_holders(setup, self.facts.values())
        self._find_incidental()

    def in_loop(self, statement: ast.stmt) -> bool:
        return self._loops[statement] is not None

    def reflected(self, place: str) -> set[Var]:
        """What code may mean by a computed name: a definition, a constant, a word in a string."""
        nodes = (node for tree in self.trees.values() for node in ast.walk(tree))
        texts = [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
        words = set(re.findall(r"\w+", " ".join(texts)))
        return {
            var
            for var, binders in self._binders.items()
            if var.place == place
            and any(
                _is_declaration(binder) or (var.name in words and binder not in self.script)
                for binder in binders
            )
        }

    def _read(self, block: list[ast.stmt], scope: Scope, loop: ast.stmt | None) -> None:
        for statement in block:
            outermost = loop or (statement if isinstance(statement, Loop) else None)
            reader = Reader(scope, self.known)
            reader.header(statement)
            self.facts[statement] = reader.facts
            self._loops[statement] = outermost
            for var, how in reader.facts.writes:
                if how == BOUND:
                    self._binders[var].append(statement)
            for inner in blocks(statement):
                self._read(inner, scope, outermost)

    def _find_incidental(self) -> None:
        """Mark the writes that are a script's own business, and not how the agent is set up.

        Those are the writes of training code to what was set up outside it, and any loop's use
        of a function's name or of GAMMA as a variable.
        """
        set_up: set[Var] = set()
        reserved: set[Var] = set()
        for var, binders in self._binders.items():
            for binder in binders:
                if binder not in self.script and not _is_placeholder(binder):
                    set_up.add(var)
                    if not self._repeats(binder, var) and (
                        var.name in SETTINGS or isinstance(binder, Def)
                    ):
                        reserved.add(var)
        for statement, facts in self.facts.items():
            for var, how in facts.writes:
                if statement in self.script:
                    is_incidental = how != BOUND or var in set_up
                else:
                    is_incidental = (
                        how == BOUND and var in reserved and self._repeats(statement, var)
                    )
                if is_incidental:
                    self.incidental[statement].add((var, how))

    def _repeats(self, statement: ast.stmt, var: Var) -> bool:
        """Whether `statement` binds `var` in a loop, perhaps in a function that it calls."""
        facts = self.facts[statement]
        return self.in_loop(statement) or (facts.loops and var not in facts.replaces)


def _is_placeholder(statement: ast.stmt) -> bool:
    value = getattr(statement, "value", None)
    return isinstance(value, ast.Constant) and value.value is None


def _is_declaration(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        return not any(isinstance(node, ast.Call) for node in ast.walk(statement))
    return isinstance(statement, Def | ast.ClassDef)
