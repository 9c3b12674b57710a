"""Who is in a Moodle assignment, what each has handed in, and by when it was due."""

import html
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime

from grader.lms.gradebook import Row
from grader.lms.remote import moodle_replies as replies
from grader.lms.remote.interface import RemoteFile, Roster, version_of
from grader.lms.remote.moodle_api import MoodleApi
from grader.lms.remote.moodle_replies import files_of, text_of
from grader.lms.system import NO_FILE, Handin

DEFAULT_GROUP = "Default group"


class ClassReader:
    def __init__(self, api: MoodleApi, assignment: replies.Assignment) -> None:
        self._api, self._assignment = api, assignment

    def roster(self, deadline: datetime | None) -> Roster:
        is_team = self._assignment.teamsubmission
        everyone = {"assignid": self._assignment.id, "groupid": 0, "filter": ""}
        people = self._api.ask(
            "mod_assign_list_participants",
            list[replies.Participant],
            everyone | {"includeenrolments": 0},
        )
        if not people:
            raise self._api.site.refusal("it lists no student. The token must see all groups.")
        # Moodle numbers participants only once it needs to, as for a download or blind marking.
        mappings = self._api.lists("get_user_mappings", self._assignment.id).mappings
        numbers = {mapping.userid: str(mapping.id) for mapping in mappings}
        rows = {person.id: self._row(person, numbers.get(person.id)) for person in people}
        flags = self._api.lists("get_user_flags", self._assignment.id).userflags
        extensions = {each.userid: each.extensionduedate for each in flags}
        owners = defaultdict(list)
        for person in people:
            owners[person.groupid if is_team else person.id].append(person)
        work, strays = [], []
        for submission in self._api.lists("get_submissions", self._assignment.id).submissions:
            if is_team != (submission.userid == 0) or not _has_content(submission):
                continue
            members = owners[submission.groupid if is_team else submission.userid]
            if not members:
                owner = "a group that is now empty" if is_team else "a user who has left the course"
                strays.append(f"the work of {owner}")
                continue
            handin = _group(members) if is_team else _person(rows[members[0].id])
            # Moodle gives a file's time to the second, so the submission's counts as well.
            files = [
                replace(file, version=f"{file.version} {submission.timemodified}")
                for file in files_of(submission.plugins)
            ]
            latest = max(
                self._own_deadline(member.id, extensions.get(member.id, 0), submission, deadline)
                for member in members
            )
            handin = replace(
                handin,
                submitted=datetime.fromtimestamp(submission.timemodified, UTC),
                extension=datetime.fromtimestamp(latest, UTC) if latest else None,
                hold_reason=_hold_reason(submission, files),
                version=version_of(submission.attemptnumber, files),
            )
            work.append((handin, files))
        return Roster(list(rows.values()), work, strays)

    def _row(self, person: replies.Participant, number: str | None) -> Row:
        ids = (user_key(person.id), person.username, person.email, person.idnumber)
        name = "Participant" if self._assignment.is_blind else person.fullname
        return Row(person.id, [], number or user_key(person.id), name, tuple(filter(None, ids)))

    def _own_deadline(
        self, user: int, extension: int, submission: replies.Submission, deadline: datetime | None
    ) -> int:
        """An extension, or a later due date by an override; or else 0. Times are Unix's."""
        usual, time = self._assignment.duedate, submission.timemodified
        may_be_late = 0 < usual < time or (deadline and deadline.timestamp() < time)
        if not may_be_late or time <= extension:
            return extension
        wanted: dict[str, object] = {"assignid": self._assignment.id, "userid": user}
        due = self._api.ask("mod_assign_get_participant", replies.DueDate, wanted).duedate
        if usual and not due:  # the override takes the due date away
            return time
        return max(extension, due if due > usual else 0)


def user_key(user: int) -> str:
    """A bare number could be taken for a participant's."""
    return f"user-{user}"


def _person(row: Row) -> Handin:
    name, aliases = f"{row.person}_{row.key}", (user_key(row.line),)
    return Handin(name, row.key, row.person, members=(row.line,), aliases=aliases)


def _group(members: list[replies.Participant]) -> Handin:
    """All who are in no group share one submission, and nothing says who made it."""
    group, users = members[0].groupid, tuple(sorted(member.id for member in members))
    if not group:
        alone = users if len(users) == 1 else ()
        return Handin(DEFAULT_GROUP, DEFAULT_GROUP, DEFAULT_GROUP, members=alone)
    name = html.unescape(members[0].groupname)
    return Handin(f"{name}_{group}", str(group), name, members=users)


def _has_content(submission: replies.Submission) -> bool:
    """Looking at the page makes an empty submission, and so does reopening one."""
    plugins = submission.plugins
    return bool(files_of(plugins) or text_of(plugins, "onlinetext"))


def _hold_reason(submission: replies.Submission, files: list[RemoteFile]) -> str:
    if submission.status != "submitted":
        return f'Moodle says "{submission.status}"'
    return "" if files else NO_FILE
