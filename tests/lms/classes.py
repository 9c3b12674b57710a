"""One invented class, as each system hands it out."""

# ruff: noqa: RUF005

import csv
import io
from dataclasses import dataclass


@dataclass(frozen=True)
class Person:
    first: str
    last: str
    id: str
    user: str

    @property
    def name(self):
        return f"{self.first} {self.last}"


TAMSIN = Person("Tamsin", "Vell", "4021", "tvell")
NAMESAKE = Person("Tamsin", "Vell", "4022", "t_vell2")
ZOE = Person("Zoë", "Müller-Ibáñez", "4023", "z.muller")
FORMULA = Person("=cmd()", "O'Toole", "4024", "007123")
ABSENT = Person("Ned", "Gone", "4025", "ngone")
PEOPLE = [TAMSIN, NAMESAKE, ZOE, FORMULA, ABSENT]
SYSTEMS = ["canvas", "moodle", "blackboard", "brightspace"]


def agent(score, word=""):
    """Source that the stand-in grader gives this score."""
    return f"# score {score} {word}\nclass Agent:\n    pass\n".encode()


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def handed_in(system, person, files, day=2):
    """The download's entries for one attempt, made at 21:54 on that day of March 2026."""
    if system == "canvas":
        name = "".join(c for c in (person.last + person.first).lower() if c.isalnum())
        start = f"{name}_{'LATE_' if day > 2 else ''}{person.id}"
        return {f"{start}_88{n}_{file}": data for n, (file, data) in enumerate(files.items())}
    if system == "moodle":
        folder = f"{person.name}_{person.id}_assignsubmission_file"
        return {f"{folder}/{file}": data for file, data in files.items()}
    if system == "brightspace":
        folder = f"{person.id}-20431 - {person.name} - Mar {day}, 2026 954 PM"
        return {f"{folder}/{file}": data for file, data in files.items()}
    start = f"Lab_3_{person.user}_attempt_2026-03-{day:02}-21-54-07"
    receipt = (
        f"Name: {person.name} ({person.user})\nAssignment: Lab_3\n"
        "Date Submitted: Monday, 2 March 2026 21:54:07 o'clock GMT\n"
        "Current Mark: Needs Marking\n\nSubmission Field:\nThere is no student submission text.\n\n"
        "Comments:\nThere are no student comments.\n\nFiles:\n"
    ) + "".join(f"\tOriginal filename: {f}\n\tFilename: {start}_{f}\n\n" for f in files)
    return {f"{start}.txt": receipt.encode()} | {f"{start}_{f}": d for f, d in files.items()}


def download(system, sources):
    """`sources` has each person's agent.py."""
    entries = {"index.html": b"<table></table>"} if system == "brightspace" else {}
    for person, source in sources.items():
        entries |= handed_in(system, person, {"agent.py": source})
    return entries


def gradebook_rows(system, people=PEOPLE, grades=None):
    """Lab 3 is out of 10. `grades` has what the LMS holds for it."""
    grades = grades or {}
    if system == "canvas":
        return [
            ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
            + ["Lab 2 (5511)", "Lab 3 (5512)", "Current Score"],
            ["", "", "", "", "", "", "Manual Posting", ""],
            ["    Points Possible", "", "", "", "", "20.00", "10.00", "(read only)"],
            *(
                [f"{p.last}, {p.first}", p.id, f"S{p.id}", p.user, "A", "17.50"]
                + [grades.get(p, ""), "87.50"]
                for p in people
            ),
        ]
    if system == "moodle":
        header = (
            "Identifier,Full name,Email address,Status,Grade,Maximum grade,Grade can be changed,"
            "Last modified (submission),Last modified (grade),Feedback comments"
        )
        when = "Monday, 2 March 2026, 9:54 PM"
        return [header.split(",")] + [
            [f"Participant {p.id}", p.name, f"{p.user}@example.org", "Submitted for grading"]
            + [grades.get(p, ""), "10.00", "Yes", when, "-", ""]
            for p in people
        ]
    if system == "blackboard":
        header = (
            "Last Name,First Name,Username,Student ID,Last Access,Availability,"
            "Total [Total Pts: up to 30 Score] |409000,Lab_3 [Total Pts: 10 Score] |409001,"
            "Grading Notes,Notes Format,Feedback to Learner,Feedback Format"
        )
        return [header.split(",")] + [
            [p.last, p.first, p.user, f"S{p.id}", "2026-03-02 21:54:07", "Yes", "17.50"]
            + [grades.get(p, "Needs Grading"), "a note", "SMART_TEXT", "", ""]
            for p in people
        ]
    header = (
        "OrgDefinedId,Username,Last Name,First Name,Email,"
        "Lab 3 Points Grade <Numeric MaxPoints:10 Weight:5 Category:Labs>,"
        "Lab 3 Weighted Grade,End-of-Line Indicator"
    )
    return [header.split(",")] + [
        [f"#{p.id}", f"#{p.user}", p.last, p.first, "a@example.org", grades.get(p, ""), "", "#"]
        for p in people
    ]


def gradebook(system, people=PEOPLE, grades=None):
    rows = gradebook_rows(system, people, grades)
    if system == "blackboard":
        return table(rows, delimiter="\t", quoting=csv.QUOTE_ALL).encode("utf-16")
    return table(rows).encode("utf-8-sig" if system == "moodle" else "utf-8")
