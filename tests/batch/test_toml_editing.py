import tomllib
from datetime import datetime

from hypothesis import given
from hypothesis import strategies as st

from grader.batch.overrides import TEMPLATE, edited

LAYOUTS = [
    TEMPLATE,
    "",
    "# one\n[students.a] # two\nmark = 1 # three\n# four\n[students.b]\nids = [ # five\n 'x#y']",
    "students.a.mark = 1 # one\nversion = 1\nstudents.b = { points = { report = 2 } } # two\n",
    "students = { a = { mark = 1 } } # one\n[late] # two\ngrace_minutes = 1\n",
    "[students.a]\nmark = 1 # one\n[late]\n[students.b]\n[students.a.points] # two\nreport = 2\n",
    "[students]\na.points.report = 1 # one\nb.mark = 2\na.comment = '''it's\n\"#\"''' # two\n",
]
KEYS = st.tuples(
    st.sampled_from(["a", "b", 'Zoë "Z." \\ #1']),
    st.sampled_from(["mark", "comment", "ids", "points.report", "points.task1"]),
).map(lambda pair: ("students", pair[0], *pair[1].split(".")))
VALUES = (
    st.none()
    | st.text(max_size=8)
    | st.sampled_from(
        [0, 1.5, True, ["1", "\x1b"], datetime(2026, 3, 2, 21), '\x1b\x7f"""\\\n# no']
    )
)


def flat(table, above=()):
    values = {}
    for key, value in table.items():
        values |= flat(value, (*above, key)) if isinstance(value, dict) else {(*above, key): value}
    return values


@given(st.sampled_from(LAYOUTS), st.lists(st.dictionaries(KEYS, VALUES, max_size=3), max_size=4))
def test_only_the_named_values_change_and_every_comment_stays(first, edits):
    text, expected = first, flat(tomllib.loads(first))
    for changes in edits:
        text = edited(text, changes)
        expected = {key: value for key, value in (expected | changes).items() if value is not None}
        assert flat(tomllib.loads(text)) == expected
    for comment in ("# one", "# two", "# three", "# four", "# five", "# [late]"):
        assert text.count(comment) == first.count(comment)


def test_a_new_student_goes_below_what_is_there():
    text = edited(TEMPLATE, {("students", "a", "points", "report"): 17})
    assert text.startswith(TEMPLATE) and text.endswith("[students.a.points]\nreport = 17\n")
