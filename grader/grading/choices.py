"""Reads the student's Task 2 settings, while the sandbox has seen nothing hidden."""

from collections.abc import Mapping

import numpy as np

from grader.assignment.model import Assignment
from grader.checks.examination import OwnSettings
from grader.checks.failures import failure_finding
from grader.checks.history import BadTrace, claimed_array
from grader.findings import Finding
from grader.grading.pool import PATIENCE, GuestPool, request
from grader.guest.wire.message import Message
from grader.sandbox.failures import AgentFailure
from grader.settings.model import Settings
from reference.schedules import Rates, Schedule

_HINT = (
    "Outside the class, set GAMMA to a number from 0 to 1, and define alpha(k) and epsilon(k) to "
    "return a number for every k from 1 on."
)


def read_own_settings(
    guests: GuestPool, assignment: Assignment, source: Mapping[str, str]
) -> OwnSettings | Finding:
    settings = assignment.settings
    ask = request(
        "choices",
        threshold=settings.threshold,
        longest=settings.longest_trial,
        episodes=settings.trials if settings.has_rates_by_episode else 0,
    )
    try:
        with guests.lease() as guest:
            reply = guest.ask(ask, patience=PATIENCE)
        gamma = float(claimed_array(reply.arrays, "gamma", np.float64, (1,))[0])
        alpha, epsilon = (_rates(reply, name, settings) for name in ("alpha", "epsilon"))
    except BadTrace as error:
        return _bad(f"The Task 2 settings could not be read: {error}.")
    except AgentFailure as failure:
        finding = failure_finding(failure, "task2", source, assignment)
        if failure.code != "crash":
            return finding
        message = f"The Task 2 settings cannot be used: {failure.text}"
        return finding.model_copy(
            update={"code": "bad-schedule", "message": message, "hint": _HINT}
        )

    schedule = Schedule(alpha, epsilon, settings.trials, settings.longest_trial)
    if not 0 <= gamma <= 1:
        return _bad(f"GAMMA is {gamma:g}, which is not from 0 to 1.")
    if not schedule.longest_trial:
        return _bad(
            f"alpha(1) is below {settings.threshold:g}, so each episode ends before its first step."
        )
    for name, rates in (("alpha", alpha), ("epsilon", epsilon)):
        if np.isnan(rates.values).any():
            return _bad(f"{name}({np.isnan(rates.values).argmax() + 1}) is not a number (NaN).")
    return OwnSettings(gamma, schedule)


def _rates(reply: Message, name: str, settings: Settings) -> Rates:
    by_episode = settings.has_rates_by_episode and reply.fields.get(name) is True
    values = claimed_array(
        reply.arrays, name, np.float64, (settings.trials,) if by_episode else None
    )
    return Rates(
        (values if by_episode else values[: settings.longest_trial]).clip(0, 1), by_episode
    )


def _bad(message: str) -> Finding:
    return Finding(code="bad-schedule", check="task2", message=message, hint=_HINT)
