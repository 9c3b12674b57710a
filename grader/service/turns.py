"""Which student a person should mark next."""

import time
from collections.abc import Iterator

from grader.batch.marks import Marks
from grader.batch.opening import open_record
from grader.service.desk import Desk
from grader.service.uploads import Upload

CLAIM_SECONDS = 15 * 60
Turn = tuple[str, str]  # an upload's id, and a student's name in it


class Turns:
    """A student who was just given to someone comes last, so that markers do not meet."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._given: dict[Turn, float] = {}

    def next(self, upload: Upload, after: str) -> Turn | None:
        """One whose mark waits for a person. Single submissions count as one class."""
        now, claimed = time.monotonic(), []
        for place in self._waiting(upload, after):
            if place not in self._given or now - self._given[place] > CLAIM_SECONDS:
                break
            claimed.append(place)
        else:
            if not claimed:
                return None
            place = min(claimed, key=self._given.__getitem__)
        self._given[place] = now
        return place

    def _waiting(self, upload: Upload, after: str) -> Iterator[Turn]:
        uploads = [upload]
        if upload.kind == "submission":
            everything = list(self._desk.uploads.values())
            uploads = list({u.name: u for u in everything if u.kind == "submission"}.values())
        for each in (each for each in uploads if not each.active):
            store = self._desk.folder(each).store
            marks = Marks(store, open_record(store), strict=False)
            students = [student for student in marks.record.students if not student.is_absent]
            start = next((n for n, student in enumerate(students) if student.name == after), 0)
            for student in (*students[start:], *students[:start]):
                status = marks.final(student, store.report(student.name)).status
                if student.name != after and status in ("needs-review", "unmarked"):
                    yield each.id, student.name
