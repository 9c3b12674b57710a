"""The marks that 0.1.0 gave. tests/grading/test_samples.py holds the other agents to theirs."""

import pytest

from tests.support.grading import AGENTS, graded, labelled, released_marks, scores
from tests.support.sandboxes import needs_native

BLIND = [file for file, _ in labelled(AGENTS / "blind")]


@needs_native
@pytest.mark.parametrize("file", BLIND, ids=lambda file: file.stem)
def test_an_agent_written_from_the_handout_keeps_its_marks(file, assignment):
    assert scores(graded(file.read_text(), assignment)) == released_marks(file)
