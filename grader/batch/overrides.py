"""overrides.toml: the instructor's say. It is applied at export, and never changes a report."""

import difflib
import math
import tomllib
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, Strict, ValidationError, model_validator

from grader.errors import UserError
from grader.lms.names import composed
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

_IF_ABSENT = " For a student who handed in nothing, write their id, and give the gradebook."
LONGEST_COMMENT = 20_000
Time = Annotated[datetime, Strict()]  # a date alone would be taken as the start of that day
Points = Annotated[float, Field(ge=0, strict=True)]
Percent = Annotated[float, Field(ge=0, le=100, strict=True)]


class LatePolicy(Section):
    deadline: Time
    timezone: ZoneInfo
    percent_per_day: Percent
    max_percent: Percent = 100
    grace_minutes: int = Field(default=0, ge=0, le=10**6)

    def days_late(self, submitted: datetime, extension: datetime | None) -> int:
        """Days begun, counted by the local clock, so that one may have 23 or 25 hours."""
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


class Override(Section):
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

    @property
    def wording(self) -> str:
        """What the instructor ruled on the work itself. A change to it is a new ruling."""
        return repr((self.mark, self.reason, self.reviewed))

    def wording_of(self, part: str) -> str:
        return repr((self.points[part], self.reason))


class Overrides(Section):
    version: Literal[1] = 1
    late: LatePolicy | None = None
    students: dict[str, Override] = Field(default_factory=dict)

    @property
    def chosen_ids(self) -> dict[str, list[str]]:
        return {name: own.ids for name, own in self.students.items() if own.ids is not None}


def read_overrides(
    path: Path, names: Mapping[str, str], text: str | None = None, strict: bool = True
) -> Overrides:
    """The overrides in `text`, or else in the file, under the students' present names.

    `names` gives those by every name that may be used. Any other is an error, if `strict`.
    """
    overrides = written_overrides(path, text)
    names = {composed(name): present for name, present in names.items()}
    students: dict[str, Override] = {}
    for name, own in overrides.students.items():
        if (present := names.get(composed(name))) is None:
            if not strict:
                continue
            close = difflib.get_close_matches(name, names, n=1)
            hint = f" Did you mean {close[0]!r}?" if close else _IF_ABSENT
            raise UserError(f"{path.name} names {name!r}, but no submission is called that.{hint}")
        if present in students:
            raise UserError(
                f"{path.name} has two entries for {present!r}, one under an earlier name. "
                "Make them one."
            )
        students[present] = own
    return overrides.model_copy(update={"students": students})


def written_overrides(path: Path, text: str | None = None) -> Overrides:
    """The overrides in `text`, or else in the file, under the names as they are written there."""
    return parse_overrides(overrides_text(path) if text is None else text, path.name)


def overrides_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


def parse_overrides(text: str, path: str) -> Overrides:
    """`path` is for messages."""
    try:
        overrides = Overrides.model_validate(tomllib.loads(text))
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise UserError("\n  ".join([f"{path} needs mending:", *problems])) from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid TOML: {error}.") from None
    for name, own in overrides.students.items():
        if overrides.late is None and (own.deadline or own.days_late):
            raise UserError(f"{path} gives {name!r} a deadline or days late, but has no [late].")
    return overrides


def class_deadline(path: Path) -> datetime | None:
    """That of [late], with its zone."""
    if (late := written_overrides(path).late) is None:
        return None
    return late.deadline.replace(tzinfo=late.deadline.tzinfo or late.timezone)
