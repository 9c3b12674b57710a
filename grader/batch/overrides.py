"""Read and edit overrides.toml, which holds the instructor's changes to the marks.

An edit changes single values, and keeps the comments that a person has written in the file.
"""

import json
import math
import re
import tomllib
from collections import Counter
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property, lru_cache
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, JsonValue, Strict, ValidationError, model_validator
from pydantic_core import PydanticSerializationError

from grader.batch.state import Fields
from grader.errors import UserError
from grader.model import Section

TEMPLATE = """\
# Your changes to the marks. They outlast regrades; `qgrade export grades` applies them.
version = 1

# [late]
# deadline = 2026-03-02T23:59:00
# timezone = "Europe/London"    # of the deadlines here, and of the times that your LMS shows you
# percent_per_day = 10          # of the mark, for each day begun
# max_percent = 100
# grace_minutes = 0

# [students."a name from the first column of grades.csv"]
# points = { task1 = 20 }       # single checks, and the parts under the assignment's [manual]
# comment = "Well argued."      # the student sees it
# mark = 85                     # final: no late penalty is taken from it
# reason = "Regraded by hand"   # needed with a mark; students do not see it
# reviewed = true               # release a mark that waits for review
# deadline = 2026-03-05T23:59:00
# days_late = 0                 # in place of the LMS's time
# ids = ["4021", "4022"]        # the gradebook rows that get this mark
"""

LONGEST_COMMENT = 20_000
Time = Annotated[datetime, Strict()]  # a date alone would be taken as the start of that day
Points = Annotated[float, Field(ge=0, strict=True)]
Percent = Annotated[float, Field(ge=0, le=100, strict=True)]
Keys = tuple[str, ...]  # from the top of the file down to a value
Changes = Mapping[Keys, object]

_STRING_OR_COMMENT = re.compile(
    r'''"""(?:\\[\s\S]|[^\\])*?"{3,5}|\'\'\'[\s\S]*?\'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|(#.*)'''
)


class Table(Section):
    @cached_property
    def fields(self) -> Fields:
        """Return the values that are set, as the marking form and the record hold them."""
        fields = self.model_dump(mode="json", exclude_unset=True)
        fields |= {f"points.{part}": value for part, value in fields.pop("points", {}).items()}
        return {key: value for key, value in fields.items() if not is_blank(value)}


class LatePolicy(Table):
    deadline: Time
    timezone: ZoneInfo
    percent_per_day: Percent
    max_percent: Percent = 100
    grace_minutes: int = Field(default=0, ge=0, le=10**6)

    def days_late(self, submitted: datetime, extension: datetime | None) -> int:
        """Count the days begun by the local clock, on which a day may have 23 or 25 hours."""
        submitted, deadline = self._local(submitted), self._local(extension or self.deadline)
        if submitted - deadline <= timedelta(minutes=self.grace_minutes):
            return 0
        return math.ceil((submitted - deadline) / timedelta(days=1))

    def _local(self, time: datetime) -> datetime:
        if time.tzinfo is None:
            return time
        return time.astimezone(UTC).astimezone(self.timezone).replace(tzinfo=None)

    def percent(self, days: int) -> float:
        return min(self.max_percent, days * self.percent_per_day)


class Override(Table):
    points: dict[str, Points] = Field(default_factory=dict)
    comment: str = Field(default="", max_length=LONGEST_COMMENT)
    mark: Points | None = None
    reason: str = ""
    reviewed: bool = False
    deadline: Time | None = None
    days_late: int | None = Field(default=None, ge=0, le=10**6, strict=True)
    ids: list[Annotated[str, Field(coerce_numbers_to_str=True)]] | None = None

    @model_validator(mode="after")
    def _mark_has_reason(self) -> Self:
        if self.mark is not None and not self.reason.strip():
            raise ValueError("a mark needs a reason")
        return self


class Overrides(Section):
    version: Literal[1] = 1
    late: LatePolicy | None = None
    students: dict[str, Override] = Field(default_factory=dict)  # by the names as written

    @property
    def deadline(self) -> datetime | None:
        """Return the deadline of [late], with its time zone."""
        if (late := self.late) is None:
            return None
        return late.deadline.replace(tzinfo=late.deadline.tzinfo or late.timezone)


@lru_cache(maxsize=2)
def parse_overrides(text: str) -> Overrides:
    """Parse and check the file. The marking form asks for the same text many times."""
    try:
        overrides = Overrides.model_validate(parse_toml(text))
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise UserError("\n  ".join(["overrides.toml has errors:", *problems])) from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"overrides.toml is not valid TOML: {error}.") from None
    for name, own in overrides.students.items():
        if overrides.late is None and (own.deadline or own.days_late):
            raise UserError(
                f"overrides.toml gives {name!r} a deadline or days late, but no [late]."
            )
    return overrides


def with_fields(text: str, changes: dict[Keys, Fields]) -> str:
    """Return the file's text with fields of these tables set. A blank value removes its field."""
    values = {
        (*table, *key.split(".", 1)): _in_toml(key, value)
        for table, fields in changes.items()
        for key, value in fields.items()
    }
    return edited(text or TEMPLATE, values)


def check_fields(model: type[Table], fields: Fields) -> None:
    """Refuse a bad value in the marking form's terms, before it becomes a line of the file."""
    values: dict[str, Any] = {}
    for key, value in fields.items():
        name, _, part = key.partition(".")
        if name not in model.model_fields or (name == "points") != ("." in key):
            raise UserError(f"There is no field {key!r}.")
        if (given := _in_toml(key, value)) is not None:
            values[name] = values.get(name, {}) | {part: given} if name == "points" else given
    try:
        if values:
            model.model_validate(values).model_dump_json()  # this fails on half a character
    except ValidationError as error:
        first = error.errors()[0]
        words = " ".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
        raise UserError(f"Not saved: {': '.join(filter(None, words))}.") from None
    except PydanticSerializationError:
        raise UserError("Not saved: the text is not Unicode.") from None


def is_blank(value: JsonValue) -> bool:
    return value is False or value in (None, "")


def _in_toml(key: str, value: JsonValue) -> object:
    """JSON has no times. A date alone is left as text, and so is refused."""
    if key == "deadline" and isinstance(value, str) and ":" in value:
        with suppress(ValueError):
            return datetime.fromisoformat(value)
    return None if is_blank(value) else value


@lru_cache(maxsize=2)
def parse_toml(text: str) -> dict[str, Any]:
    """Parse TOML. The result is cached, so callers must not change it."""
    return tomllib.loads(text)


def edited(text: str, changes: Changes) -> str:
    """Return `text` with each value set, or removed if it is None.

    A comment that loses its line moves to the end of its table, or of the file.
    """
    import tomlkit  # slow to import, and most commands edit nothing

    wanted = _changed(parse_toml(text), changes)
    # tomlkit takes seconds on a large class, so it is first given one student's tables alone. It
    # also misplaces a new key among some mixtures of dotted ones, so each result is checked.
    for start, end in (_span(text, next(iter(changes), ())[:2]), (0, len(text))):
        with suppress(tomlkit.exceptions.TOMLKitError, ValueError, KeyError):
            document = tomlkit.parse(text[start:end])
            for keys, value in _as_items(changes).items():
                _change(document, keys, value)
            part = _with_comments(tomlkit.dumps(document), text[start:end])
            gap = "\n" if part and start == end != 0 else ""
            if parse_toml(result := text[:start] + gap + part + text[end:]) == wanted:
                return result
    return _with_comments(tomlkit.dumps(_as_items(wanted)), text)


def _span(text: str, table: Keys) -> tuple[int, int]:
    """Guess where a table and its sub-tables are. If they have no header, give the text's end."""
    header = r"\[" + r"\.".join(rf"""["']?{re.escape(key)}["']?""" for key in table) + r"[.\]]"
    if first := re.search(f"(?m)^{header}", text):
        following = re.compile(rf"(?m)^(?!{header})\[").search(text, first.end())
        return first.start(), following.start() if following else len(text)
    return len(text), len(text)


def _changed(document: dict[str, Any], changes: Changes) -> dict[str, Any]:
    """Return a changed copy, which shares the tables that stay as they are."""
    result = dict(document)
    for keys, value in changes.items():
        table = result
        for key in keys[:-1]:
            if key in table:
                table[key] = dict(table[key])
            table = table.get(key, {})
        _change(result, keys, value)
    return result


def _change(table: MutableMapping[str, Any], keys: Keys, value: object) -> None:
    """Set or remove one value in place. A table is removed with its last value."""
    first, *rest = keys
    if rest and first in table:
        _change(table[first], tuple(rest), value)
        if not table[first]:
            del table[first]
    elif value is not None:
        for key in reversed(rest):
            value = {key: value}
        table[first] = value
    elif first in table:
        del table[first]


def _as_items(value: Any) -> Any:
    """Escape strings for tomlkit, whose own escapes include some that tomllib cannot read."""
    import tomlkit

    if isinstance(value, Mapping):
        return {key: _as_items(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_as_items, value))
    if isinstance(value, str):
        return tomlkit.value(json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f"))
    return value


def _with_comments(new: str, old: str) -> str:
    lost = "".join(f"{comment}\n" for comment in (_comments(old) - _comments(new)).elements())
    return f"{new.rstrip()}\n\n{lost}" if lost else new


def _comments(text: str) -> Counter[str]:
    return Counter(found.rstrip() for found in _STRING_OR_COMMENT.findall(text) if found)
