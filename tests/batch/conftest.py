import csv
from dataclasses import replace

import pytest

from grader.batch.export import export_folder
from grader.batch.joining import GradebookFile
from grader.batch.run import run_batch
from grader.batch.store import Store
from grader.lms.download import open_download
from grader.lms.gradebook import GradebookOptions
from grader.lms.remote import site
from tests.batch import standin
from tests.batch.instructor import Instructor
from tests.batch.pushing import PEOPLE
from tests.lms.fakes.canvas import FakeCanvas
from tests.lms.fakes.moodle import FakeMoodle
from tests.lms.fakes.server import TOKEN
from tests.support.files import zipped


class Course:
    """An output folder, and batches on it with the stand-in grader."""

    def __init__(self, folder, assignment):
        self.store, self.assignment = Store(folder / "out"), assignment
        self.zip = folder / "Lab 3.zip"

    def batch(self, files, gradebook=None, workers=None, **options):
        self.zip.write_bytes(zipped(files))
        grader = standin.grader(self.assignment, **options)
        if workers:
            grader = replace(grader, workers=workers)
        with open_download(self.zip, self.assignment.wanted) as download:
            return run_batch(download, self.store, grader, self._book(gradebook))

    def export(self, gradebook=None):
        return export_folder(self.store, self._book(gradebook))

    def override(self, text):
        self.store.root.mkdir(exist_ok=True)
        self.store.overrides.write_text(text)

    def column(self, title):
        with self.store.grades.open(encoding="utf-8-sig", newline="") as file:
            return {line["submission"]: line[title] for line in csv.DictReader(file)}

    def _book(self, content):
        return content and GradebookFile(content, GradebookOptions())


@pytest.fixture
def course(tmp_path, assignment):
    return Course(tmp_path, assignment)


@pytest.fixture
def me(assignment, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Instructor(assignment, monkeypatch, capsys)


@pytest.fixture(params=[FakeMoodle, FakeCanvas])
def lms(request, monkeypatch):
    monkeypatch.setenv("QGRADE_LMS_TOKEN", TOKEN)
    monkeypatch.setattr(site, "FAILED_PAUSES", (0, 0))
    monkeypatch.setattr(site, "THROTTLED_PAUSES", (0, 0))
    with request.param().running() as fake:
        for user, name in PEOPLE.items():
            fake.enrol(user, name)
        yield fake
