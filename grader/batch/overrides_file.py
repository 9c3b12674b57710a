"""Keep the record in step with overrides.toml, which a person may edit or replace at any time.

The record stores each table of the file as it last accepted it. That tells it which work a value
was given for, and lets it notice when an empty or older file has taken values away.
"""

import difflib
from collections.abc import Callable, Collection, Iterable
from functools import partial

from pydantic import JsonValue

from grader.batch.folder import OutputFolder, hash_of
from grader.batch.marks import ClassFacts
from grader.batch.overrides import (
    Keys,
    LatePolicy,
    Override,
    check_fields,
    parse_overrides,
    with_fields,
)
from grader.batch.state import Basis, Entry, Fields, Listing, State, Student
from grader.errors import UserError
from grader.lms.names import composed, file_name, fold
from grader.lms.system import Handin

LATE = "/late"  # stands for [late] among students' names, which have no slash
_NONE = Override()


class OverridesFile:
    """The text of overrides.toml, matched to the students of `state`."""

    def __init__(self, text: str, state: State, folder: OutputFolder) -> None:
        self._state, self._folder = state, folder
        self.removed: dict[str, Fields] = {}  # accepted values that the text no longer has
        self.replace(text)

    def replace(self, text: str) -> None:
        """Take another text, or the same one after the class has changed. Call `accept` next."""
        self.text, self.parsed = text, parse_overrides(text)
        self._enrol_absent()
        names = {composed(name): present for name, present in self._state.names().items()}
        self._written: dict[str, str] = {}  # the name in the file, by the student's present name
        for name in self.parsed.students:
            if (present := names.get(composed(name))) in self._written:
                raise UserError(
                    f"overrides.toml has two entries for {present!r}, one under an earlier name. "
                    "Make them one."
                )
            if present:
                self._written[present] = name

    def of(self, name: str) -> Override:
        return self.parsed.students[self._written[name]] if name in self._written else _NONE

    @property
    def chosen_ids(self) -> dict[str, list[str]]:
        return {name: ids for name in self._written if (ids := self.of(name).ids) is not None}

    def fields(self, name: str) -> Fields:
        table = self.parsed.late if name == LATE else self.of(name)
        return table.fields if table else {}

    def edit(self, changes: dict[str, Fields]) -> None:
        """Set fields in the tables of students, or of LATE, by name. Call `accept` next."""
        tables: dict[Keys, Fields] = {}
        for name, fields in changes.items():
            check_fields(LatePolicy if name == LATE else Override, self.fields(name) | fields)
            table = ("late",) if name == LATE else ("students", self._written.get(name, name))
            tables[table] = fields
        self.replace(with_fields(self.text, tables))

    def accept(
        self,
        facts: ClassFacts,
        confirmed: Collection[str] = (),
        renewed: Callable[[str, str], bool] | None = None,
    ) -> None:
        """Store each table that has lost no value, or whose loss is `confirmed`.

        `renewed` says, given a name and a key, whether an unchanged value is for the present work.
        """
        state, self.removed = self._state, {}
        for name in (LATE, *state.students):
            entry = state.late if name == LATE else state.students[name].entry
            fields = self.fields(name)
            again = [key for key in fields if renewed(name, key)] if renewed else []
            if fields == entry.fields and not again and all(map(entry.bases.get, _judged(fields))):
                continue
            if name not in confirmed and (lost := _removed(entry, fields)):
                self.removed[name] = lost
            elif name == LATE:
                state.late = _accepted(entry, fields, lambda _: None, ())
            else:
                student = state.students[name]
                entry = _accepted(entry, fields, partial(self._basis, student, facts), again)
                state.put(student, entry=entry)

    def check(self, facts: ClassFacts) -> None:
        """Refuse names and points that cannot be right. The name of any report is allowed."""
        names = self._state.names()
        if any(student.is_lost for student in self._state.students.values()):
            return  # neither the class nor the assignment is known
        for name in (
            self.parsed.students.keys() - self._written.values() - self._folder.report_names()
        ):
            close = difflib.get_close_matches(name, names, n=1)
            hint = "For a student who handed in nothing, write their id, and give the gradebook."
            hint = f"Did you mean {close[0]!r}?" if close else hint
            raise UserError(
                f"overrides.toml names {name!r}, but no submission is called that. {hint}"
            )
        for name in self._written.keys() - self.removed.keys() if facts.assignment else ():
            if problem := self._problem(self._state.students[name], facts):
                raise UserError(f"overrides.toml gives {name!r} {problem}.")

    def describe_removed(self) -> list[str]:
        return [
            f"{'[late]' if name == LATE else name}: {key} "
            + ("was deleted, and is back" if value is None else f"= {value!r:.60}")
            for name, fields in self.removed.items()
            for key, value in fields.items()
        ]

    def _problem(self, student: Student, facts: ClassFacts) -> str:
        own = self.of(student.name)
        if own.mark is not None and own.mark > facts.total():
            return f"{own.mark:g} points, but the assignment has {facts.total():g}"
        for part, given in own.points.items():
            if given > facts.manual.get(part, given):
                return f"{given:g} points for {part}, which has {facts.manual[part]:g}"
            if f"points.{part}" not in student.entry.bases and (
                parts := self._parts(student, facts)
            ):
                return (
                    f"points for {part!r}, but the parts are {', '.join(parts)}. "
                    "If it is new under [manual], run the batch again"
                )
        return ""

    def _parts(self, student: Student, facts: ClassFacts) -> dict[str, float]:
        """Return the maximum of every part, or nothing while the student's checks are unknown."""
        report = facts.current(student, self._folder.report(student.name))
        return facts.maxima(report) if report or student.is_absent else {}

    def _basis(self, student: Student, facts: ClassFacts, key: str) -> Basis | None:
        """Return what a value that is given now is for, or None if its maximum is not known."""
        if student.is_lost:
            return Basis(work=None)
        if key == "reviewed":
            return Basis(work=student.work)
        part = key.removeprefix("points.")
        most = facts.total() if key == "mark" else facts.manual.get(part)
        most = most or self._parts(student, facts).get(part)
        return Basis(work=student.work, out_of=most) if most and facts.assignment else None

    def _enrol_absent(self) -> None:
        """Add each student who handed in nothing, and whom the file names by one of their ids."""
        state = self._state
        if not (rows := state.not_enrolled() if state.absent else []):
            return
        taken = set(map(fold, state.names()))
        free = {fold(name): name for name in self.parsed.students if fold(name) not in taken}
        for row in rows:
            name = next(
                (free.pop(i) for i in map(fold, (row.key, *row.other_ids)) if i in free), ""
            )
            if name and name == file_name(name):
                # The key is the one that their work would have, if it comes after all.
                handin = Handin(name, row.key if state.system else name)
                state.put(Student(handin=handin, listing=Listing.of([row]), is_absent=True))


def _removed(entry: Entry, fields: Fields) -> Fields:
    """Return the accepted value of each key that `fields` lacks, or has an earlier value for.

    It is None if the key was deleted on purpose, and has come back.
    """
    return {
        key: entry.fields.get(key)
        for key in entry.fields | fields
        if fields.get(key) != entry.fields.get(key)
        if key not in fields or _hash(key, fields[key]) in entry.replaced
    }


def _accepted(
    entry: Entry, fields: Fields, basis: Callable[[str], Basis | None], renewed: Collection[str]
) -> Entry:
    """Return the entry for `fields`. New values, or all after a new reason, are for this work."""
    if fields.get("reason") not in (None, entry.fields.get("reason")):
        renewed = fields
    replaced = {key: value for key, value in entry.fields.items() if fields.get(key) != value}
    kept = {k: b for k, b in entry.bases.items() if k not in replaced and k not in renewed}
    bases = {key: found for key in _judged(fields) if (found := kept.get(key) or basis(key))}
    hashes = dict.fromkeys([*entry.replaced, *(_hash(*item) for item in replaced.items())])
    return Entry(fields=fields, bases=bases, replaced=tuple(hashes))


def _judged(keys: Iterable[str]) -> list[str]:
    """Return the keys that judge the work, unlike a comment or a deadline."""
    return [key for key in keys if key in ("mark", "reviewed") or key.startswith("points.")]


def _hash(key: str, value: JsonValue) -> str:
    return hash_of(ascii((key, value)))[:12]
