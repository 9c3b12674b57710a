"""Model-written solutions to two courses, each with a kind of mistake that students make."""

from dataclasses import replace

import pytest

from grader.grading.probe_player import ProbePlayer
from grader.settings.model import Settings
from tests.adapters.students import preset
from tests.support.grading import graded_files, scores, shown_line
from tests.support.sandboxes import needs_native

pytestmark = needs_native

NIM = """
import random

class NimAI:
    def __init__(self, alpha=0.5, epsilon=0.1):
        self.q, self.alpha, self.epsilon = {}, alpha, epsilon

    def moves(self, piles):
        return [(pile, n + 1) for pile, size in enumerate(piles) for n in range(size)]

    def get_q_value(self, piles, move):
        return self.q.get((tuple(piles), move), 0)

    def update(self, piles, move, after, reward):
        old = self.get_q_value(piles, move)
        future = self.best_future_reward(after)
        self.q[tuple(piles), move] = old + self.alpha * (reward + future - old)

    def best_future_reward(self, piles):
        if not any(piles):
            return 0
        top = -9
        for move in self.moves(piles):
            top = max(top, self.get_q_value(piles, move))
        return top

    def choose_action(self, piles, epsilon=True):
        options = self.moves(piles)
        if epsilon and random.random() < self.epsilon:
            return random.choice(options)
        pick = options[0]
        record = -8
        for move in options:
            worth = self.get_q_value(piles, move)
            if worth > record:
                pick, record = move, worth
        return pick
"""
SEARCH = NIM[NIM.index("        pick = options[0]") :]
FROM_ZERO = "record = -8", "record = 0", "worth > record", "worth >= record"
BY_THE_HELPER = """\
        record = self.best_future_reward(piles)
        return random.choice([m for m in options if self.get_q_value(piles, m) == record])
"""


def swapped(source, *swaps):
    for old, new in zip(swaps[::2], swaps[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    return source


def graded_nim(*swaps, assignment=None):
    files = {"nim.py": swapped(NIM, *swaps)}
    return graded_files(files, assignment or preset("cs50-nim"), plan="quick")


def marked(report):
    return [shown_line(report, finding) for finding in report.findings if finding.line]


@pytest.mark.parametrize(
    ("swaps", "lines"),
    [
        ((SEARCH, BY_THE_HELPER), ["top = 0"]),
        (FROM_ZERO, ["top = 0", "record = 0"]),
    ],
    ids=["a shared search", "two searches"],
)
def test_one_mistake_is_charged_once_whatever_the_tracer_says(swaps, lines, monkeypatch):
    report = graded_nim("top = -9", "top = 0", *swaps)
    assert marked(report) == lines
    assert (scores(report)["update"], scores(report)["exploration"]) == (40, 30)
    monkeypatch.setattr(ProbePlayer, "trace", lambda *_: {})
    assert scores(graded_nim("top = -9", "top = 0", *swaps)) == scores(report)


def test_the_instructors_cost_does_not_apply_to_a_repeated_mistake():
    nim = preset("cs50-nim")
    costs = Settings.model_validate({"mistakes": {"not-greedy": {"cost": 9}}}).mistakes
    nim = replace(nim, settings=nim.settings.model_copy(update={"mistakes": costs}))
    report = graded_nim("top = -9", "top = 0", *FROM_ZERO, assignment=nim)
    assert scores(report)["exploration"] == 30


def test_a_choice_that_is_wrong_in_other_states_too_is_charged():
    report = graded_nim("top = -9", "top = 0", "worth > record", "worth > record and worth")
    assert scores(report)["exploration"] == 22.5
