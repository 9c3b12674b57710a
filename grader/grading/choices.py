"""The student's Task 2 settings, tabulated while the sandbox has seen nothing hidden."""

import numpy as np

from grader.assignment.model import Assignment
from grader.assignment.yardstick import Choices
from grader.checks.failures import failure_finding
from grader.checks.history import BadTrace, claimed_array
from grader.grading.guests import PATIENCE, Guests, request
from grader.report.models import Finding
from grader.sandbox.failures import AgentFailure

_HINT = (
    "Outside the class, set GAMMA to a number from 0 to 1, and define alpha(k) and epsilon(k) to "
    "return a number for every k from 1 on."
)


def read_choices(
    guests: Guests, assignment: Assignment, source: dict[str, str]
) -> Choices | Finding:
    threshold, longest = assignment.settings.threshold, assignment.settings.longest_trial
    try:
        with guests.lease() as guest:
            ask = request("choices", threshold=threshold, longest=longest)
            arrays = guest.ask(ask, patience=PATIENCE).arrays
        gamma = float(claimed_array(arrays, "gamma", np.float64, (1,))[0])
        alphas = claimed_array(arrays, "alphas", np.float64)[:longest]
        epsilons = claimed_array(arrays, "epsilons", np.float64, alphas.shape)
    except BadTrace as error:
        return _bad(f"The Task 2 settings could not be read: {error}.")
    except AgentFailure as failure:
        finding = failure_finding(failure, "task2", source, assignment.world.shape)
        if failure.code != "crash":
            return finding
        message = f"The Task 2 settings cannot be used: {failure.text}"
        return finding.model_copy(
            update={"code": "bad-schedule", "message": message, "hint": _HINT}
        )

    if not 0 <= gamma <= 1:
        return _bad(f"GAMMA is {gamma:g}, which is not from 0 to 1.")
    if not len(alphas):
        return _bad(f"alpha(1) is below {threshold:g}, so every trial ends before its first step.")
    for name, rates in (("alpha", alphas), ("epsilon", epsilons)):
        if np.isnan(rates).any():
            return _bad(f"{name}({np.isnan(rates).argmax() + 1}) is not a number (NaN).")
    return Choices(gamma, alphas.clip(0, 1), epsilons.clip(0, 1))


def _bad(message: str) -> Finding:
    return Finding(code="bad-schedule", check="task2", message=message, hint=_HINT)
