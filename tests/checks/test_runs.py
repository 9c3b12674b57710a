"""Marking runs, with nothing played."""

import pytest

from grader.checks.runs import Award, Outcome, ScoredRun, Trust, mark
from grader.sandbox.failures import AgentFailure
from reference.policy import Route, Threshold

AWARDS = (Award(Threshold(1), 0.5), Award(Threshold(2), 1.0))


def run(total_reward, trust=Trust.REPLAYED):
    return Outcome(trust=trust, route=Route(None, None, total_reward))


def marked(*outcomes, is_correct=True, variants_fail=False, awards=AWARDS):
    result = mark(ScoredRun((), None, awards, lambda: variants_fail), outcomes, is_correct)
    return result.share, result.excused, result.halved


def test_the_best_run_counts_up_to_the_thresholds_that_the_reference_reaches():
    assert marked(run(None), run(1.5), run(0)) == (0.5, False, False)
    assert marked(run(9), awards=AWARDS[:1]) == (0.5, False, False)
    assert marked(run(9), awards=()) == (0, False, False)


def test_a_claimed_table_earns_half_and_an_unlearned_one_nothing():
    assert marked(run(2, Trust.CLAIMED), is_correct=False) == (0.5, False, True)
    assert marked(run(2, Trust.CLAIMED), run(2)) == (1, False, False)
    assert marked(run(2, Trust.UNLEARNED), variants_fail=True) == (0, False, False)


def test_bad_luck_is_excused_where_an_accepted_variant_has_it_too():
    assert marked(run(0), run(1), variants_fail=True) == (1, True, False)
    assert marked(run(0), run(1)) == (0.5, False, False)


@pytest.mark.parametrize(
    ("other", "is_correct"),
    [
        (run(0), False),
        (Outcome(failure=AgentFailure("crash", "it raised")), True),
        (Outcome(trust=Trust.PRELOADED), True),
    ],
)
def test_nothing_else_is_excused(other, is_correct):
    assert marked(run(0), other, is_correct=is_correct, variants_fail=True) == (0, False, False)
