"""Each system's import rules, written apart from the code under test.

An importer asserts what the system requires of the file, and returns the changes that the system
would make to Lab 3: a grade by the id it matches on, where None clears one.
"""

import csv
import io
import re


def rows_of(text, delimiter=","):
    rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
    assert {len(row) for row in rows} == {len(rows[0])}
    return rows


def canvas(data):
    assert not data.startswith(b"\xef\xbb\xbf")
    text = data.decode()
    first = text.splitlines()[0]
    header, *rows = rows_of(text, ";" if first.count(";") > first.count(",") else ",")
    assert header[:5] == ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
    [column] = [i for i, title in enumerate(header) if title.endswith("(5512)")]
    grades = {}
    for row in rows:
        if "Points Possible" in row[0] or set(row) <= {"", "Muted", "Manual Posting"}:
            continue
        grades[row[1]] = float(row[column].replace(",", ".")) if row[column] else None
    return grades


def moodle(data):
    header, *rows = rows_of(data.decode("utf-8-sig"))
    assert {"Identifier", "Grade", "Last modified (grade)"} <= set(header)
    assert header[0] != "Feedback comments"
    grades = {}
    for row in (dict(zip(header, row, strict=True)) for row in rows):
        assert row["Feedback comments"], "a blank cell erases a comment"
        assert re.fullmatch(r"\d+(\.\d+)?", row["Grade"]), "text becomes 0, and 8,5 becomes 8"
        if float(row["Grade"]) <= 10:
            grades[row["Identifier"][len("Participant ") :]] = float(row["Grade"])
    return grades


def blackboard(data):
    text = data.decode("utf-16" if data.startswith(b"\xff\xfe") else "utf-8")
    header, *rows = rows_of(text, "\t" if "\t" in text.splitlines()[0] else ",")
    [column] = [i for i, title in enumerate(header) if title.endswith("|409001")]
    for row in rows:
        assert row[header.index("Feedback Format")] == "SMART_TEXT"
    return {row[header.index("Username")]: float(row[column]) for row in rows}


def brightspace(data):
    header, *rows = rows_of(data.decode())
    assert header[:2] == ["OrgDefinedId", "Username"]
    assert header[-1] == "End-of-Line Indicator"
    assert all(re.fullmatch(r".+ Points Grade( <.*>)?", title, re.I) for title in header[2:-1])
    assert all(row[0][0] == row[1][0] == row[-1] == "#" for row in rows)
    return {row[0][1:]: float(row[2]) for row in rows}


def canvas_recipient(entry):
    """The user and attachment of a file in "Re-upload Submissions", or None if it is ignored."""
    fields = [field for field in entry.rpartition("/")[2].split("_") if field != "LATE"]
    if entry.startswith("._") or fields[-1].startswith("link"):
        return None
    if fields[0] == "anon":
        return fields[1], fields[2]
    return tuple(field for field in fields[1:] if field.isdigit())[:2]


def moodle_recipient(entry):
    fields = entry.partition("/")[0].split("_")
    assert fields[2:4] == ["assignsubmission", "file"]
    return fields[1]


IMPORTERS = {f.__name__: f for f in (canvas, moodle, blackboard, brightspace)}
