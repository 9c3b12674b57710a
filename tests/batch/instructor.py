"""An instructor at the command line, in a folder of their own, with the stand-in grader."""

import csv
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import pytest

from grader.batch import grading
from grader.batch.grading import Grader
from grader.cli.app import main
from tests.batch import standin
from tests.lms.importers import IMPORTERS
from tests.support.files import unpacked, zipped

LATE = '[late]\ndeadline = 2026-03-02T21:00:00\ntimezone = "Europe/London"\npercent_per_day = 10\n'


class Instructor:
    """Commands run in this process, and their workers are threads, which start at once."""

    def __init__(self, assignment, monkeypatch, capsys):
        self._built_in, self._patch, self._capsys = assignment.folder, monkeypatch, capsys
        self.out = Path("reports")
        pool = grading.Workers(ThreadPoolExecutor(2), 2)
        monkeypatch.setattr(grading, "local_workers", lambda count: nullcontext(pool))
        monkeypatch.setattr(grading, "Grader", lambda *given: Grader(*given[:2], standin.grade))

    def qgrade(self, *arguments, status=0):
        """Returns all that the command printed."""
        self._capsys.readouterr()  # drop what a killed command left
        self._patch.setattr(sys, "argv", ["qgrade", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = "".join(self._capsys.readouterr())
        assert stop.value.code == status, printed
        return printed

    def batch(self, files, *options, book=None, status=0):
        """`files` are a download's, or it is a path. So with `book`."""
        if isinstance(files, dict):
            Path("submissions.zip").write_bytes(zipped(files))
            files = "submissions.zip"
        return self.qgrade("batch", files, *options, *self._book(book), status=status)

    def export(self, *options, book=None, status=0):
        return self.qgrade("export", "grades", *options, *self._book(book), status=status)

    def run(self, path, source, *options, status=0):
        unpacked({path: source}, Path())
        return self.qgrade("run", path, *options, status=status)

    def lab(self, name, settings="", like=None):
        """An assignment's folder, made as a copy of another, with its secret."""
        shutil.copytree(like or self._built_in, name)
        self.edit(name, settings)
        return name

    def edit(self, lab, settings):
        Path(lab, "assignment.toml").write_text(f"version = 1\n{settings}\n")

    def override(self, text):
        self.out.mkdir(exist_ok=True)
        (self.out / "overrides.toml").write_text(text, "utf-8")

    def column(self, title="mark"):
        with (self.out / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
            return {line["submission"]: line[title] for line in csv.DictReader(file)}

    def listed(self, topic):
        """The entries of attention.txt under the heading that starts so."""
        blocks = (self.out / "attention.txt").read_text("utf-8").split("\n\n")
        lines = next((block.splitlines() for block in blocks if block.startswith(topic)), [])
        return [line.strip() for line in lines[1:]]

    @property
    def filled(self):
        return next(self.out.glob("for-lms/gradebook.*")).read_bytes()

    def sent(self, system):
        return IMPORTERS[system](self.filled)

    def files(self):
        return {path: path.read_bytes() for path in self.out.rglob("*") if path.is_file()}

    def _book(self, book):
        if isinstance(book, bytes):
            Path("export.csv").write_bytes(book)
            book = "export.csv"
        return ["--gradebook", book] if book else []
