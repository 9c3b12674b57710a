"""Which variables some code may look up, through the functions that it can get hold of."""

from collections import defaultdict
from collections.abc import Iterable

from .analysis import Analysis
from .facts import BOUND, EXTENDED, Facts
from .scopes import EVERYTHING, Var


class Reach:
    """Grows with each question. A method counts only once some reached code names it."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self.attributes = {"act", "update", "q"}
        self._reflected: dict[str, set[Var]] = {}
        # By variable and attribute: what the statements that write it read and define, together.
        self._writers: dict[Var, dict[str | None, Facts]] = defaultdict(lambda: defaultdict(Facts))
        for statement, facts in analysis.facts.items():
            for var, how in facts.writes - analysis.incidental[statement]:
                self._writers[var][how].reads |= facts.reads
                self._writers[var][how].later += facts.later

    def admits(self, attribute: str | None) -> bool:
        if attribute == EXTENDED:
            return "__subclasses__" in self.attributes
        if attribute in (None, BOUND) or EVERYTHING in self.attributes:
            return True
        return attribute in self.attributes or str(attribute).startswith("__")

    def lookups(self, start: Iterable[Var]) -> set[Var]:
        """`start`, and the globals that the code held in it reads."""
        read: set[Var] = set()
        held: set[Var] = set()
        waiting: list[Var] = []

        def add(variables: Iterable[Var], are_read: bool) -> None:
            for var in variables:
                if var.owner is None:
                    if are_read:
                        read.update([var], self._imported_by_star(var))
                    if var not in held:
                        held.add(var)
                        waiting.append(var)

        add(start, True)
        while waiting:
            var = waiting.pop()
            if var.name == EVERYTHING:
                add(self._everything(var.place), True)
            add(self._imported_by_star(var), False)
            for how, facts in self._writers[var].items():
                if self.admits(how):
                    add(facts.reads, False)
                    for gate, code in facts.later:
                        if self.admits(gate):
                            self.attributes |= code.attributes
                            add(code.reads, True)
        return read

    def _imported_by_star(self, var: Var) -> set[Var]:
        imports = self._analysis.imports.get(var.place)
        if not (imports and imports.stars):
            return set()
        return {alias for alias in self._analysis.sharing.aliases(var) if alias.name == var.name}

    def _everything(self, place: str) -> set[Var]:
        if place not in self._reflected:
            self._reflected[place] = self._analysis.reflected(place)
        return self._reflected[place]
