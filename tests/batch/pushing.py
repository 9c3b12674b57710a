"""A class in a fake LMS, and what a push leaves there."""

from pathlib import Path

from grader.batch.record import ClassRecord

ANN, BO, CY, DI, NED = 4, 5, 6, 7, 9
PEOPLE = {ANN: "Ann Vell", BO: "Bo Müller", CY: "Cy O'Toole", DI: "Di Vell", NED: "Ned Gone"}


def push(me, *options, status=0):
    return me.qgrade("push", "--yes", *options, status=status)


def grades(lms):
    seen = {user: lms.seen_by(user)[0] for user in lms.people}
    return {user: grade for user, grade in seen.items() if grade is not None}


def name(user):
    students = ClassRecord.open(Path("reports")).state.students
    return next(name for name, student in students.items() if user in student.handin.members)
