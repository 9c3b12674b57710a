"""What the marking form shows and sends, and the checks that protect other markers' edits."""

import hashlib
from typing import Self

from pydantic import BaseModel, Field

from grader.batch.marking.marks import MarkedWork, Status
from grader.batch.marking.overrides import is_blank
from grader.batch.record import ClassRecord
from grader.batch.storage.state import Fields
from grader.errors import UserError
from grader.service.records import Conflict


class Marked(BaseModel):
    status: Status
    mark: float | None = Field(description="The final mark. Null while it is held.")
    out_of: float
    why: str = Field(description="Why the mark is held, or differs from the score.")
    maxima: dict[str, float] = Field(
        description="The maximum of each part that `points.PART` may set."
    )
    fields: Fields = Field(description="The student's override.")
    work: str = Field(description="Changes with the student's files, and with the maxima.")

    @classmethod
    def of(cls, marked: MarkedWork) -> Self:
        mark = marked.mark
        work = repr((marked.student.work.whole, marked.facts.maxima(marked.report), mark.out_of))
        return cls(
            status=mark.status,
            mark=mark.value,
            out_of=mark.out_of,
            why=mark.why,
            maxima=marked.facts.maxima(marked.report),
            fields=marked.override.fields,
            work=hashlib.sha256(work.encode()).hexdigest()[:16],
        )


class Edit(BaseModel):
    set: Fields = Field(description="Null removes a field. Those not named stay as they are.")
    seen: Fields = Field(
        default={}, description="What you last saw in a field, or null. Any other value is a 409."
    )
    work: str | None = Field(default=None, description="The mark's `work`, as you last saw it.")
    confirm: bool = Field(
        default=False, description="The other fields also stand for the student's present work."
    )


def check_work(marked: MarkedWork, edit: Edit) -> None:
    """Refuse an edit that was made for other work, or that gives a part too many points."""
    if edit.work not in (None, Marked.of(marked).work):
        raise Conflict(
            "Not saved: this student's work or its points have changed since you opened it. "
            "Copy your comment, and load the page again."
        )
    for key, value in edit.set.items():
        part = key.removeprefix("points.")
        most = marked.facts.maxima(marked.report).get(part, 0)
        if part != key and isinstance(value, int | float) and value > most:
            raise UserError(f"The most points for {part} are {most:g}.")


def apply_edit(record: ClassRecord, name: str, edit: Edit) -> None:
    """Change the override of `name`, unless a field is no longer as the marker saw it."""
    now = record.overrides.fields(name)
    if changed := {
        key: now.get(key)
        for key, value in edit.set.items()
        if key in edit.seen
        and now.get(key) not in (edit.seen[key], None if is_blank(value) else value)
    }:
        names = ", ".join(changed)
        raise Conflict(f"Nothing was saved: someone else has changed {names} meanwhile.", changed)
    record.set_override(name, edit.set, edit.confirm)
