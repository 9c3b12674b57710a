"""Each student's feedback: a page in a folder, and a file in the zip that the LMS takes."""

import hashlib
import io
import json
import zipfile
from importlib.metadata import version

from grader.batch.attention import Attention, Topic
from grader.batch.store import Store
from grader.files import write_atomically
from grader.lms.system import Feedback, Handin, System
from grader.report.student import StudentReport
from grader.report.text import student_text


class FeedbackWriter:
    """Pages are the slow part of an export, so one that would not change is left as it is."""

    def __init__(self, store: Store, system: System | None, attention: Attention) -> None:
        self._store, self._system, self._attention = store, system, attention
        self._version, self._stamps_file = version("qgrade"), store.state / "pages.json"
        self._earlier = self._read_stamps()  # by student: a hash of what the page was made from
        self._stamps: dict[str, str] = {}
        self._packed = io.BytesIO()
        self._zip = zipfile.ZipFile(self._packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
        self._forgotten = False

    def add(self, handin: Handin, seen: StudentReport) -> str:
        """Write the feedback, and return it as text for a gradebook's comment."""
        stamp = hashlib.sha256((self._version + seen.model_dump_json()).encode()).hexdigest()
        page = self._store.feedback / f"{handin.name}.html"
        if self._earlier.get(handin.name) != stamp or not page.exists():
            from grader.report.pages import student_page

            if not self._forgotten:  # so that a crash leaves no new page under an old stamp
                write_atomically(self._stamps_file, json.dumps(dict.fromkeys(self._earlier, "")))
                self._forgotten = True
            if handin.name not in self._earlier and page.exists():  # so it may be the user's
                self._store.keep(page)
            write_atomically(page, student_page(seen))
        self._stamps[handin.name] = stamp
        text = student_text(seen)
        if self._system and self._system.takes_files:
            if file := self._system.feedback_file(handin, Feedback(text, page.read_bytes)):
                self._zip.writestr(*file)
            else:
                self._attention.add(Topic.NO_FEEDBACK, handin.name)
        return text

    def finish(self) -> bytes | None:
        """Withdraw the pages of marks that are now held back. Return the zip, if it has any."""
        for name in self._earlier.keys() - self._stamps.keys():
            (self._store.feedback / f"{name}.html").unlink(missing_ok=True)
        write_atomically(self._stamps_file, json.dumps(self._stamps))
        self._zip.close()
        return self._packed.getvalue() if self._zip.filelist else None

    def _read_stamps(self) -> dict[str, str]:
        try:
            return dict(json.loads(self._stamps_file.read_bytes()))
        except (FileNotFoundError, ValueError):
            return {}
