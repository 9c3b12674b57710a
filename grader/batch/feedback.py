"""Each student's feedback: a page in a folder, and a file in the zip that the LMS takes."""

import hashlib
import io
import zipfile
from importlib.metadata import version

from grader.batch.marks import Mark
from grader.batch.store import Store
from grader.files import write_atomically
from grader.lms.system import Feedback, Handin, System
from grader.report.models import Report
from grader.report.student import for_student
from grader.report.text import student_text


class FeedbackWriter:
    """Pages are the slow part of an export, so one that would not change is left as it is."""

    def __init__(self, store: Store, system: System | None) -> None:
        self._store, self._system, self._version = store, system, version("qgrade")
        self._earlier, self._stamps = store.stamps("pages"), dict[str, str]()
        self._packed = io.BytesIO()
        self._zip = zipfile.ZipFile(self._packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
        self._forgotten = False
        self.undeliverable: list[str] = []

    def add(self, handin: Handin, report: Report, mark: Mark) -> str:
        """Returns the feedback as text, for a gradebook's comment."""
        notes = [mark.told, *report.notes] if mark.told else report.notes
        changes = {"score": mark.value, "needs_review": False, "notes": notes}
        seen = for_student(report).model_copy(update=changes)
        stamp = hashlib.sha256((self._version + seen.model_dump_json()).encode()).hexdigest()
        page = self._store.feedback / f"{handin.name}.html"
        if self._earlier.get(handin.name) != stamp or not page.exists():
            from grader.report.pages import student_page

            if not self._forgotten:  # so that a crash leaves no new page under an old stamp
                self._store.save_stamps("pages", dict.fromkeys(self._earlier, ""))
                self._forgotten = True
            write_atomically(page, student_page(seen))
        self._stamps[handin.name] = stamp
        text = student_text(seen)
        if self._system and self._system.takes_files:
            if file := self._system.feedback_file(handin, Feedback(text, page.read_bytes)):
                self._zip.writestr(*file)
            else:
                self.undeliverable.append(handin.name)
        return text

    def finish(self) -> bytes | None:
        """Withdraws the pages of marks that are now held back. Returns the zip, if it has any."""
        for name in self._earlier.keys() - self._stamps.keys():
            (self._store.feedback / f"{name}.html").unlink(missing_ok=True)
        self._store.save_stamps("pages", self._stamps)
        self._zip.close()
        return self._packed.getvalue() if self._zip.filelist else None
