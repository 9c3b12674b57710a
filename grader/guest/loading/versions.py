"""Finds the versions of the graded code in a file that defines it more than once.

A notebook often keeps a first attempt, a starter cell or the course's answer beside the student's
final code. Which one is meant would be a guess, so each is graded.
"""

import ast
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

from .statements import Statement

MOST_VERSIONS = 4


class Version(NamedTuple):
    """The file as it stands before the statement at index `end`.

    A name that has no value by then takes the first one that it is given later.
    """

    end: int
    definitions: list[Statement]  # the chosen one for each name that has several
    replaced: set[Statement]  # the later definitions of those names


def versions_of(
    statements: Sequence[Statement], wanted: Set[str], needed: Set[str], is_notebook: bool
) -> list[Version]:
    """Return the versions that differ, the final one first.

    `wanted` are the graded names, and `needed` are all that their code reads. A notebook is graded
    as it stood when it called the graded code, since later cells reuse names for other exercises.
    """
    by_name: dict[str, list[int]] = defaultdict(list)
    for index, statement in enumerate(statements):
        for name in statement.defines & needed:
            by_name[name].append(index)
    repeated = [indices for indices in by_name.values() if len(indices) > 1]
    ends = _ends(statements, wanted, needed)
    if not (is_notebook and ends):
        ends.append(len(statements))

    distinct: dict[tuple[str, ...], Version] = {}
    for end in reversed(ends):
        version = Version(end, [], set())
        for indices in repeated:
            chosen = max((index for index in indices if index < end), default=indices[0])
            version.definitions.append(statements[chosen])
            version.replaced.update(statements[index] for index in indices if index > chosen)
        distinct.setdefault(tuple(ast.dump(each.node) for each in version.definitions), version)
    *later, first = distinct.values()
    return [*later[: MOST_VERSIONS - 1], first]


def _with_helpers(names: Set[str], defined: Mapping[str, Statement]) -> set[str]:
    """Add the names that these names' definitions use, directly or through one another."""
    found = set(names)
    while more := {n for name in found & defined.keys() for n in defined[name].mentions} - found:
        found |= more
    return found


def _ends(statements: Sequence[Statement], wanted: Set[str], needed: Set[str]) -> list[int]:
    """Return each first call of changed code, and the end of each definition that nothing uses."""
    ends = set()
    unused: dict[str, int] = {}
    defined: dict[str, Statement] = {}
    has_changed = False
    for index, statement in enumerate(statements):
        is_call = not statement.defines and bool(statement.mentions & wanted & defined.keys())
        if is_call and has_changed:
            ends.add(index)
            has_changed = False
        # The graded code's own definitions use nothing until they are called.
        used = set() if statement.defines & needed else statement.mentions
        used = _with_helpers(used if is_call else used - wanted, defined)
        for name in used | statement.base_classes:
            unused.pop(name, None)
        for name in statement.defines & needed:
            if name in unused:
                ends.add(unused[name] + 1)
            unused[name], has_changed = index, True
            defined[name] = statement
    if unused:
        ends.add(max(unused.values()) + 1)
    return sorted(ends)
