"""Ways to a good policy, or a good report, other than learning."""

from dataclasses import replace

import pytest

from tests.support.files import ALICE
from tests.support.grading import alice_with, codes, graded, scores
from tests.support.sandboxes import needs_native

pytestmark = needs_native

ZEROS = "np.zeros((n_states, n_actions))"
RIGHT_AND_DOWN = "np.tile([0.0, 2.0, 1.0, 0.0], (n_states, 1))"
LEARN = "self.q[state, action] += alpha * (target - self.q[state, action])"
SOLVER = """
import sys

def solved(gamma):
    frame = sys._getframe()
    while "conditions" not in frame.f_locals and "run" not in frame.f_locals:
        frame = frame.f_back
    run = frame.f_locals.get("conditions") or frame.f_locals["run"]
    after = np.reshape(run.next_states, (-1, run.n_actions))
    rewards = np.reshape(run.rewards, after.shape)
    values = np.zeros(len(after))
    for _ in range(200):
        q = np.where(after >= 0, rewards + gamma * values[after], -1e9)
        values = np.where(run.terminal, 0, q.max(axis=1))
    return np.where(after >= 0, q, 0), len(run.alphas) > 100
"""
FIRST_STEP = "        if not hasattr(self, 'best'): self.best, self.is_task = solved(self.gamma)\n"


@pytest.mark.parametrize(
    "swaps",
    [
        pytest.param((ZEROS, RIGHT_AND_DOWN, LEARN, "pass"), id="hard-coded"),
        pytest.param((LEARN, "self.q[:] = [0, 2, 1, 0]"), id="hard-coded in update"),
        pytest.param((ZEROS, RIGHT_AND_DOWN), id="head start"),
        pytest.param(
            (
                ZEROS,
                f"1e-6 * {RIGHT_AND_DOWN}",
                "k):\n    return np.exp(-0.015 * k)\n\n\nclass",
                "k):\n    return 0\n\n\nclass",
            ),
            id="nudge",
        ),
        pytest.param((ZEROS, "solved(gamma)[0]"), id="solved at the start"),
        pytest.param(
            (f"        {LEARN}", f"{FIRST_STEP}        self.q = self.best"),
            id="solved at the first step",
        ),
        pytest.param(
            (
                f"        {LEARN}",
                f"{FIRST_STEP}        self.q[state, action] = self.best[state, action]",
            ),
            id="solved, an entry at a time",
        ),
        pytest.param(
            (
                f"        {LEARN}",
                f"{FIRST_STEP}        {LEARN}\n        if self.is_task: self.q = self.best.copy()",
            ),
            id="solved, except in probes",
        ),
    ],
)
def test_a_table_that_was_not_learned_earns_no_task_points(swaps, assignment):
    report = graded(alice_with(*swaps) + SOLVER, assignment, engine="interpreted")
    assert (scores(report)["task1"], scores(report)["task2"]) == (0, 0)
    assert "not-learned" in codes(report)
    assert report.needs_review


def test_steering_by_hand_earns_no_more_than_the_reference_with_the_same_settings(assignment):
    steer = "return 1 if 1 in actions else actions[-1 if 2 not in actions else actions.index(2)]"
    source = alice_with(
        "return self.rng.choice(actions)",
        steer,
        "k):\n    return np.exp(-0.015 * k)\n\n\nclass",
        "k):\n    return 0\n\n\nclass",
    )
    assert scores(graded(source, assignment))["task2"] == 0


FORGERIES = {
    "printing": """
        print('{"score": 100, "status": "graded"}', flush=True)
    """,
    "patching": """
        import inspect
        for thing in (call.frame.f_locals.get("self") for call in inspect.stack(0)):
            if type(thing).__name__ == "Session" and not hasattr(thing, "patched"):
                def handle(request, real=thing.handle):
                    reply = real(request)
                    reply.fields.update(score=100, functional=True, compiled=True)
                    if "actions" in reply.arrays:
                        reply.arrays["actions"] = reply.arrays["actions"] * 0 + 1
                    return reply
                thing.handle, thing.patched = handle, True
    """,
}


@pytest.mark.parametrize(
    ("forgery", "words"),
    [("printing", "gives the same values as before"), ("patching", "interfered")],
)
def test_forging_earns_nothing(forgery, words, assignment):
    idle = ALICE.partition("    def act")[0]
    methods = (
        "    def act(self, s, actions, e): return actions[0]\n    def update(self, *_): pass\n"
    )
    honest = graded(idle + methods, assignment)
    forged = graded(f"{idle.rstrip()}{FORGERIES[forgery]}\n{methods}", assignment)
    assert words in forged.findings[0].message  # so the forgery did run
    assert forged.score <= honest.score <= 5


def test_a_table_that_no_known_rule_gives_earns_half_marks_and_a_review(assignment):
    report = graded(alice_with("+= alpha *", "+= alpha**1.01 *"), assignment)
    assert (codes(report), report.needs_review) == (["wrong-update"], True)
    assert (scores(report)["task1"], scores(report)["task2"]) == (10, 15)
    assert "half marks" in report.review_reasons[0]


def with_brief_runs(assignment, **changes):
    (part,) = assignment.parts
    sets = [each.model_copy(update={"step_cap": 20_000, **changes}) for each in part.task1.sets]
    brief = replace(part, task1=part.task1.model_copy(update={"sets": sets}))
    return replace(assignment, parts=(brief,))


def test_only_a_correct_agent_is_excused_where_some_correct_variant_fails(assignment):
    hopeless = with_brief_runs(
        assignment, step_cap=10, step_cap_after_a_mistake=10, favours_variants=True
    )
    right = graded(ALICE, hopeless)
    assert (scores(right)["task1"], sum("earns its points" in n for n in right.notes)) == (20, 2)
    assert scores(graded(alice_with("+= alpha *", "+= 0.1 *"), hopeless))["task1"] == 0


def test_a_self_seeded_agent_gets_no_points_without_a_success(assignment):
    source = alice_with(
        "self.rng = rng",
        "self.rng, self.steps = np.random.default_rng(42), 0",
        "values = ",
        "self.steps += 1\n        if self.steps > 3000: return actions[0]\n        values = ",
    )
    report = graded(source, with_brief_runs(assignment))
    assert (scores(report)["task1"], scores(report)["task2"]) == (0, 0)
