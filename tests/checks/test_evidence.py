import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.algorithms.q_learning import ALGORITHM
from grader.checks.evidence import log_evidence
from grader.checks.history import BadTrace, History
from grader.checks.probes import Probes
from grader.checks.update import UpdateCheck
from grader.guest.play.changes import Changes
from grader.guest.play.probe import Recorder
from grader.guest.play.student import Student
from grader.guest.wire.message import Message
from reference import worlds
from tests.support.files import ALICE


@given(st.integers(1, 60), st.floats(0.01, 0.99))
def test_evidence_has_mean_one_for_a_correct_agent(draws, share):
    """This is what bounds false alarms."""
    mean = sum(
        math.comb(draws, k)
        * share**k
        * (1 - share) ** (draws - k)
        * math.exp(log_evidence((k, draws - k), (share, 1 - share)))
        for k in range(draws + 1)
    )
    assert mean == pytest.approx(1)


def test_one_impossible_draw_is_proof():
    assert log_evidence((1, 999), (0.0, 1.0)) == math.inf


@pytest.fixture(scope="module")
def honest():
    probe = Probes(worlds.grid(), ALGORITHM, np.random.default_rng(0)).for_update()[0]
    module = {}
    exec(ALICE, module)
    agent = module["Agent"](100, 4, probe.gamma, np.random.default_rng(0))
    student = Student(agent, ALGORITHM.parameters, (100, 4))
    reply = Recorder(student, probe.conditions, Changes(student.held, (100, 4)), 0, [], None).play(
        probe.steps, lambda: None
    )
    assert UpdateCheck(ALGORITHM)([History(probe, reply)], 1).share == 1
    return probe, reply.arrays


@settings(max_examples=30)
@given(
    st.sampled_from(["actions", "cells", "values", "change_counts"]),
    st.integers(0, 299),
    st.integers(1, 255),
)
def test_no_altered_trace_earns_full_marks(honest, name, index, change):
    probe, arrays = honest
    altered = arrays[name].copy()
    altered[index : index + 1] += np.uint8(change)
    try:
        history = History(probe, Message({}, {**arrays, name: altered}))
    except BadTrace:
        return
    assert UpdateCheck(ALGORITHM)([history], 1).share < 1
