"""Random sequences of what instructors do, checked against a small model of the marks.

A command is killed by making one of its writes to the folder fail, and every write after that.
"""

import csv
import random
import re
import shutil
import tomllib
from contextlib import suppress
from itertools import count

import pytest

from grader.batch.folder import OutputFolder
from tests.batch.pushing import ANN, BO, CY, grades, name, push
from tests.lms.classes import agent
from tests.report.views import text_of
from tests.service.client import marking_in_process

USERS = (ANN, BO, CY)
REGRADING = ("", "hints = false")  # settings whose change regrades everyone


class Killed(Exception):
    pass


class Term:
    def __init__(self, me, lms, monkeypatch, seed):
        self.me, self.lms, self.patch, self.random = me, lms, monkeypatch, random.Random(seed)
        self.numbers, self.typed, self.versions = count(1), [], [""]
        self.in_lms = dict.fromkeys(USERS, (50, 0))  # the score, and the version of the report
        self.worth = 20
        self.given = {user: {} for user in USERS}  # by key: the value, the work and the maximum
        for user in USERS:
            self.hand_in(user)
        me.lab("lab", "[manual]\nreport = 20")
        self.batch("--assignment", "lab")
        self.names = {user: name(user) for user in USERS}

    def expected(self, user):
        (score, report), given = self.graded[user], self.given[user]
        if "mark" in given:
            value, work, worth = given["mark"]
            return value if (work, worth) == (self.graded[user], self.graded_worth) else None
        value, work, worth = given.get("points.report", (None, (0, None), None))
        is_current = (work[1], worth) == (report, self.graded_worth)
        return round(score + value, 4) if is_current else None

    # What people do.

    def hand_in(self, user):
        score, report = self.in_lms[user]
        self.lms.hand_in(user, {"agent.py": agent(score), "report.pdf": b"%d" % report})

    def resubmit(self):
        user = self.random.choice(USERS)
        score, report = self.in_lms[user]
        new = next(self.numbers)
        self.in_lms[user] = self.random.choice([(new, report), (score, new)])
        self.hand_in(user)

    def edit_assignment(self):
        self.worth = self.random.choice([20, 40])
        self.me.edit("lab", f"{self.random.choice(REGRADING)}\n[manual]\nreport = {self.worth}")

    def batch(self, *options):
        self.perhaps_killed(lambda: self.me.batch(self.lms.address, *options))
        self.graded, self.graded_worth = dict(self.in_lms), self.worth

    def export(self):
        self.perhaps_killed(self.me.export)
        assert (self.me.out / "grades.csv").exists()

    def push(self):
        self.perhaps_killed(lambda: push(self.me))
        if self.in_lms == self.graded:
            for user in (user for user in USERS if self.expected(user) is not None):
                share = self.expected(user) / (100 + self.graded_worth)
                assert grades(self.lms)[user] == pytest.approx(20 * share, abs=0.0051)

    def override(self):
        user, key = self.random.choice(USERS), self.random.choice(["mark", *["points.report"] * 3])
        value = next(self.numbers) / 16 + 0.0001
        fields = {key: round(value, 4), "comment": f"Comment {value:.4f}."}
        if key == "mark" and "mark" not in self.given[user]:
            fields["reason"] = "Appeal"
        before = self.text()
        if self.random.random() < 0.5:
            self.perhaps_killed(lambda: self.save_in_form(user, fields))
        else:
            self.save_in_editor(user, fields)
        self.given[user][key] = fields[key], self.graded[user], self.graded_worth
        self.typed += [str(fields[key]), fields["comment"]]
        self.versions.append(before)

    def save_in_form(self, user, fields):
        with marking_in_process(self.me.out) as client:
            path = f"/api/uploads/class/marks/{self.names[user]}"
            client.patch(path, json={"set": fields}).raise_for_status()

    def save_in_editor(self, user, fields):
        tables = tomllib.loads(self.text()).get("students", {})
        own = tables.setdefault(self.names[user], {})
        own |= {key: value for key, value in fields.items() if key != "points.report"}
        if "points.report" in fields:
            own["points"] = {"report": fields["points.report"]}
        lines = [
            f'students."{who}".{key} = {value!r}'.replace("{'report':", "{report =")
            for who, table in tables.items()
            for key, value in table.items()
        ]
        self.me.override("\n".join(lines) + "\n")
        self.perhaps_killed(self.me.export, check=False)  # until it has run, the exports are old

    def save_an_older_copy(self):
        wanted, older = (
            tomllib.loads(self.text()).get("students"),
            self.random.choice(self.versions),
        )
        if wanted:
            self.me.override(older)
            sent = grades(self.lms)
            push(self.me, status=2)
            self.me.export(status=2)
            assert grades(self.lms) == sent
            self.perhaps_killed(lambda: self.me.export("--restore-removed"), check=False)
            assert tomllib.loads(self.text())["students"] == wanted

    def damage_the_record(self):
        record, how = self.me.out / ".batch" / "record.json", self.random.randrange(4)
        if how == 0:
            record.write_bytes(record.read_bytes()[: self.random.randrange(500)])
        elif how == 1:
            record.unlink()
        elif how == 2:
            shutil.rmtree(record.parent)
        else:
            journal = self.me.out / "history" / "record.jsonl"
            with journal.open("a") as file:
                file.write('\n{"time": "20')
        self.check()
        self.export()

    def perhaps_killed(self, command, check=True):
        """Sometimes kill the command first. No view may then have a mark that another lacks."""
        if hasattr(self, "names") and self.random.random() < 0.4:
            left = iter(range(self.random.randrange(12)))
            with self.patch.context() as patch, suppress(Killed):
                for method in ("write", "append", "remove"):
                    patch.setattr(OutputFolder, method, dying(getattr(OutputFolder, method), left))
                command()
            if check:
                self.check_views(self.marks_in_form())
        command()

    # What must hold.

    def text(self):
        return (self.me.out / "overrides.toml").read_text()

    def marks_in_form(self):
        with marking_in_process(self.me.out) as client:
            paths = {who: f"/api/uploads/class/marks/{who}" for who in self.names.values()}
            return {who: client.get(path).json()["mark"] for who, path in paths.items()}

    def check(self):
        self.check_views({self.names[user]: self.expected(user) for user in USERS})
        history = [self.me.out / "history/record.jsonl", *self.me.out.glob("history/overrides/*")]
        kept = "".join(path.read_text() for path in history)
        assert [value for value in self.typed if value not in kept] == []

    def check_views(self, marks):
        """Exports may have been withdrawn, but any that is there has these marks."""
        assert self.marks_in_form() == marks
        rows = self.me.qgrade("view", "reports").splitlines()
        for who, mark in marks.items():
            shown = next(row for row in rows if row.endswith(who)).split()[0]
            assert shown == "no" if mark is None else float(shown) == pytest.approx(mark, abs=0.006)
            if (page := self.me.out / "feedback" / f"{who}.html").exists():
                assert re.search(rf"{who} {shown} / 1[24]0", text_of(page))
        if (table := self.me.out / "grades.csv").exists():
            lines = csv.DictReader(table.read_text("utf-8-sig").splitlines())
            assert {
                n["submission"]: float(n["mark"]) if n["mark"] else None for n in lines
            } == marks


def dying(method, left):
    def replacement(folder, path, *content):
        if next(left, None) is None:
            raise Killed
        return method(folder, path, *content)

    return replacement


@pytest.mark.parametrize(
    "seed", [*range(2), *(pytest.param(n, marks=pytest.mark.thorough) for n in range(2, 20))]
)
def test_no_value_is_lost_and_every_view_gives_the_same_mark(me, lms, monkeypatch, seed):
    term = Term(me, lms, monkeypatch, f"{lms.name} {seed}")
    steps = [term.batch, term.resubmit, term.override] * 2 + [term.override, term.edit_assignment]
    steps += [term.export, term.push, term.save_an_older_copy, term.damage_the_record]
    for step in term.random.sample(steps * 3, 3 * len(steps)):
        step()
        term.check()
