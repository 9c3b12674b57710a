"""Send a class's marks and feedback to the LMS that its work came from, and read them back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from grader.batch.push.plan import Change, PushPlan
from grader.batch.record import ClassRecord
from grader.errors import UserError
from grader.lms.names import composed
from grader.lms.remote.connection import connect
from grader.lms.remote.interface import LmsError, RemoteGrade
from grader.options import Progress


@dataclass
class PushResult:
    saved: int = 0  # the number of writes that were confirmed by reading them back
    failures: list[str] = field(default_factory=list)
    cut_off: str = ""  # why the push stopped early


def send(plan: PushPlan, progress: Progress) -> PushResult:
    """Make the planned writes. Stop if the LMS no longer answers."""
    result = PushResult()
    try:
        for done, (name, changes) in enumerate(plan.changes.items()):
            progress("Sending", done, len(plan.changes))
            try:
                _send(plan, name, changes, result)
            except LmsError as error:
                result.failures.append(f"{name}: {error}")
    except ConnectionError as error:
        result.cut_off = str(error)
    return result


def _send(plan: PushPlan, name: str, changes: list[Change], result: PushResult) -> None:
    """Send one submission's grade and feedback to each of its students.

    All are checked and logged before the first write, because it may reach the whole group.
    """
    if any(plan.remote.read(change.user) != change.fetched for change in changes):
        result.failures.append(f"{name}: it changed in the LMS meanwhile, so it was left")
        return
    for change in changes:
        plan.log.note(name, change.user, change.update, change.fetched, confirmed=False)
    for index, change in enumerate(changes):
        current, error = change.current, ""
        if index and plan.remote.graded_with(change.user):
            current = plan.remote.read(change.user)
        try:
            if not current.has(change.update):
                plan.remote.write(change.user, current, change.update)
        except (LmsError, ConnectionError) as failure:  # it may have been saved all the same
            error = str(failure)
        after = plan.remote.read(change.user)
        if missing := _missing(change, after, bool(error)):
            result.failures.append(f"{change.label}: {error or missing}")
        else:
            plan.log.note(name, change.user, change.update, after, confirmed=True)
            result.saved += 1


def _missing(change: Change, after: RemoteGrade, write_failed: bool) -> str:
    """Say what the LMS did not save. If it hides feedback, only the grade can be checked."""
    update = change.update
    if not after.has_grade(update):
        held = "no grade" if after.grade is None else f"{after.grade:g}"
        return f"{update.grade:g} was sent, but the LMS shows {held}"
    if after.hidden_since is not None:
        is_saved = not write_failed or after.hidden_since != change.fetched.hidden_since
    else:
        is_saved = after.has(update)
    return "" if is_saved else "the grade was saved, but not all of its feedback"


@contextmanager
def open_push(
    root: Path, replacing: Sequence[str] | None, progress: Progress
) -> Iterator[PushPlan]:
    """Lock the folder and plan a push. `replacing` names submissions, or is None for all."""
    if not root.is_dir():
        raise UserError(f"There is no class record in {root}.")
    with ClassRecord.edit(root, progress) as record:
        if not record.state.url:
            raise UserError(
                f"The class in {root} was not read from an LMS's URL. Run "
                "`qgrade batch` with the URL of the assignment's page in Moodle or Canvas."
            )
        record.check()
        names = {composed(name): present for name, present in record.state.names().items()}
        if unknown := [name for name in replacing or [] if composed(name) not in names]:
            raise UserError(f"--replace names {unknown[0]!r}, but no submission is called that.")
        chosen = {names[composed(name)] for name in (names if replacing is None else replacing)}
        with connect(record.state.url) as remote:
            yield PushPlan(record, remote, chosen, progress)
