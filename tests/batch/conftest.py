import csv
from dataclasses import replace

import pytest

from grader.batch.folder import OutputFolder
from grader.batch.identity import ChosenAssignment
from grader.batch.record import ClassRecord
from grader.lms.download import open_download
from grader.lms.gradebook import GradebookOptions
from grader.lms.remote import site
from grader.options import no_progress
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
        self.out, self.assignment = folder / "out", assignment
        self.zip, self.folder = folder / "Lab 3.zip", OutputFolder(folder / "out")

    def batch(self, files, gradebook=None, workers=None, progress=no_progress, **options):
        """Returns the exports. `regraded` then has how many were graded."""
        self.zip.write_bytes(zipped(files))
        grader = standin.grader(**options)
        with (
            open_download(self.zip, self.assignment.wanted) as download,
            ClassRecord.edit(self.out, progress) as record,
        ):
            record.use(ChosenAssignment(self.assignment))
            record.add(download)
            if gradebook:
                record.set_gradebook(gradebook, GradebookOptions(), any_column=False)
            record.check()
            self.regraded = len(record.grade(replace(grader, workers=workers or grader.workers)))
            return record.export()

    def export(self, gradebook=None):
        with ClassRecord.edit(self.out) as record:
            if gradebook:
                record.set_gradebook(gradebook, GradebookOptions(), any_column=True)
            return record.export()

    def override(self, text):
        self.folder.write("overrides.toml", text)

    def column(self, title):
        with (self.out / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
            return {line["submission"]: line[title] for line in csv.DictReader(file)}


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
