"""The marks that 0.1.0 gave. tests/grading/test_samples.py holds the other agents to theirs."""

import pytest

from tests.support.grading import (
    AGENTS,
    codes,
    graded,
    labelled,
    one_in_three,
    released_marks,
    scores,
)
from tests.support.sandboxes import needs_native


@needs_native
@pytest.mark.parametrize(
    ("file", "code"),
    one_in_three(labelled(AGENTS / "blind")),
    ids=lambda value: getattr(value, "stem", value),
)
def test_an_agent_written_from_the_handout_keeps_its_marks(file, code, assignment):
    report = graded(file.read_text(), assignment)
    assert scores(report) == released_marks(file)
    assert codes(report, "update", "exploration", "any") == ([] if code == "-" else [code])
