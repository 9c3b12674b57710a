"""What the probes make of right and wrong agents."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.variants import ASPECTS, agent_source
from tests.support.grading import AGENTS, alice_with, probed, told
from tests.support.sandboxes import needs_native

pytestmark = needs_native

TARGET = "reward + self.gamma * future"
STORE = "+= alpha * (target - self.q[state, action])"
EXPLORES = "self.rng.random() < epsilon"
FUTURE = "np.max(self.q[next_state, next_actions])"


def named(results):
    failures = [failure.code for failure in results.failures.values()]
    return failures or [f.code for f in results.update.findings + results.exploration.findings]


@settings(max_examples=12)
@given(st.fixed_dictionaries({name: st.sampled_from(list(ways)) for name, ways in ASPECTS.items()}))
def test_any_combination_of_accepted_variants_passes(assignment, choices):
    assert probed(agent_source(choices), assignment).passed


def test_a_table_that_draws_its_starting_values_late_passes(assignment):
    source = (AGENTS / "correct" / "defaultdict_rows.py").read_text()
    source = source.replace("np.zeros(n_actions)", "rng.uniform(0, 0.01, n_actions)")
    assert probed(source, assignment).passed


@pytest.mark.parametrize(
    ("swaps", "expected"),
    [
        ((TARGET, "reward + future", "+= alpha *", "+= 0.25 *"), {"no-discount", "fixed-alpha"}),
        (
            (TARGET, "reward + 0.8 * future", "+= alpha *", "+= 0.1 *"),
            {"fixed-gamma", "fixed-alpha"},
        ),
        (
            (FUTURE, f"max(0, {FUTURE})", STORE, "+= alpha * target"),
            {"max-floored-at-zero", "missing-old-value"},
        ),
        (
            (TARGET, "reward + future", EXPLORES, "self.rng.random() < 0.3"),
            {"no-discount", "fixed-epsilon"},
        ),
        (
            (STORE, "+= 0", EXPLORES, "self.rng.random() > epsilon"),
            {"update-not-stored", "inverted-epsilon"},
        ),
    ],
)
def test_two_separate_bugs_are_both_named(swaps, expected, assignment):
    assert sorted(named(probed(alice_with(*swaps), assignment))) == sorted(expected)


@pytest.mark.parametrize(
    ("swaps", "code", "words"),
    [
        ((STORE, "= alpha * (target - self.q[state, action])"), "missing-old-value", "in place of"),
        ((STORE, "= target"), "fixed-alpha", "at the rate 1,"),
        (
            (FUTURE, "self.q[next_state, self.act(next_state, next_actions, 0.5)]"),
            "wrong-update",
            "As in SARSA",
        ),
        (
            (FUTURE, "np.sort(self.q[next_state, next_actions])[-2]"),
            "wrong-update",
            "not always the one",
        ),
        (
            ("np.argmax(values)", "np.argmax(values * (self.rng.random() < 0.7 or state % 2))"),
            "not-greedy",
            "not always",
        ),
        (("np.max(", "np.min("), "wrong-update", "smallest"),
        (("+= alpha *", "+= max(alpha, 0.05) *"), "wrong-update", "Alpha: 0.005"),
        (("self.q[state, action] +=", "self.q[state] +="), "wrong-update", "entries other than"),
        (
            (EXPLORES, "self.rng.integers(10) < epsilon * 10"),
            "wrong-exploration-rate",
            "Epsilon: 0.04",
        ),
        (("else 0.0", "else 1.0"), "wrong-update", "ends the episode"),
        (
            ("self.q[state, action] +=", "self.q[state - 1, action] +="),
            "wrong-entry",
            "off by one",
        ),
        ((EXPLORES, "self.rng.random() < epsilon / 2"), "wrong-exploration-rate", "Expected"),
        (("np.argmax(values)", "np.argmax(abs(values))"), "not-greedy", "Expected action"),
        (
            (
                "self.rng.choice([a for a in actions if a != best])",
                "[a for a in actions if a != best][0]",
            ),
            "uneven-exploration",
            "Your picks: 0",
        ),
    ],
)
def test_the_finding_says_what_happened(swaps, code, words, assignment):
    results = probed(alice_with(*swaps), assignment)
    finding = (results.update.findings + results.exploration.findings)[0]
    assert (finding.code, words in told(finding)) == (code, True)
    assert finding.example


@pytest.mark.parametrize(
    "swaps",
    [
        (
            "(1 - alpha) * self.getQValue(state, action)",
            "(1 - alpha) * self.qValues.get((state, action), random.uniform(0, 0.01))",
        ),
        ("[[self.getQValue(s, a) for", "[[self.qValues.get((s, a), -math.inf) for"),
    ],
    ids=["unseen starting values", "unmet moves shown as walls"],
)
def test_a_dict_need_not_show_what_it_has_not_met(swaps, assignment):
    source = (AGENTS / "correct" / "cs188_getters.py").read_text()
    assert swaps[0] in source
    assert probed(source.replace(*swaps), assignment).passed


def test_doing_nothing_at_random_earns_no_points_for_greed(assignment):
    source = alice_with(STORE, "+= 0", "np.all(values == 0)", "True")
    results = probed(source, assignment)
    assert named(results) == ["update-not-stored", "never-exploits"]
