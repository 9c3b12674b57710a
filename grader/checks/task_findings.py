"""Findings and notes for the points that were lost in the tasks.

What the sandbox said in Task 2 may carry hidden numbers. So its findings and notes are fixed texts,
filled in only with the host's own facts.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from grader.assignment.model import Assignment
from grader.calibration.reference_runs import Attainment
from grader.checks.examination import SettingsResult
from grader.checks.failures import HINTS, failure_finding
from grader.checks.runs import Result, best_of, first_failure
from grader.findings import Finding, FindingCode
from reference.policy import Route

_LEARN = (
    "The goal's value must travel back to the start, one update at a time. That takes both "
    "exploring and an update that passes values on."
)
DIVERGED = 100  # times the most that any policy can earn or lose


@dataclass
class Remarks:
    shortfalls: list[Finding] = field(default_factory=list)  # that an earlier mistake may explain
    findings: list[Finding] = field(default_factory=list)  # about the task itself
    notes: list[str] = field(default_factory=list)
    arithmetic: list[str] = field(default_factory=list)


def on_task1(
    results: Mapping[int, Result], assignment: Assignment, source: Mapping[str, str]
) -> Remarks:
    """Return each set's arithmetic, and one finding for the first set that earned nothing."""
    remarks = Remarks(arithmetic=["The scored sets count equally."] if len(results) > 1 else [])
    for index, result in results.items():
        gamma, formulas = assignment.settings.sets[index]
        name = f"gamma {gamma:g} and the schedule {formulas}"
        remarks.arithmetic.append(f"With {name}: {_earned_in_a_set(result)}.")
        if result.excused:
            remarks.notes.append(
                f"No run succeeded with {name}. The agent is correct, and correct agents of its "
                "kind can miss there, so the set earns its points."
            )
        elif result.halved:
            remarks.notes.append(
                f"A run succeeded with {name}. It earns half of the points, since the update is "
                "wrong in a way that the grader cannot follow to check the table."
            )
        if result.share or remarks.shortfalls:
            continue
        if failure := first_failure(result.outcomes):
            remarks.shortfalls = [failure_finding(failure, "task1", source, assignment)]
        elif (best := best_of(result.outcomes)) and best.route:
            code, what = _where_it_leads(best.route, result, assignment)
            others = "Correct agents succeed with these settings."
            if result.scored_run.excuses_correct_agents():
                others = "Correct agents can miss here too, and only they are excused."
            message = (
                f"With {name}, no run succeeded. After {best.steps:,} "
                f"steps the greedy policy {what}{_divergence(result)} {others}"
            )
            remarks.shortfalls = [Finding(code=code, check="task1", message=message, hint=_LEARN)]
    return remarks


def _earned_in_a_set(result: Result) -> str:
    share = result.share
    if result.halved:
        return f"a run succeeded, but its table could not be checked, so it earns {share:.0%}"
    missed = f"0%, since no run found a functional policy{_limit_on_steps(result)}"
    return f"{share:.0%}" if share else missed


def _limit_on_steps(result: Result) -> str:
    if any(outcome.was_stopped for outcome in result.outcomes):
        return " (play stopped early, as the reference never succeeds with the same mistake)"
    cap = result.scored_run.plan.step_cap
    return f" (the limit is {cap:,} steps a run)" if cap else ""


def _divergence(result: Result) -> str:
    """Return a sentence that says so, if the table's values have grown beyond any real return."""
    best, experiment = best_of(result.outcomes), result.scored_run.plan.experiment
    if best is None or best.table is None:
        return ""
    world, horizon = experiment.world, 1 / max(1 - experiment.gamma, 1e-4)
    limit = DIVERGED * horizon * np.abs(world.rewards).max()
    if (np.abs(best.table[world.legal]) <= limit).all():
        return ""
    return " Its values diverged: they are far beyond anything that the rewards can add up to."


def _where_it_leads(
    route: Route, result: Result, assignment: Assignment
) -> tuple[FindingCode, str]:
    drawing = assignment.drawing
    if route.loop:
        return "dead-loop", f"is caught in the dead loop {drawing.spelled_out(route.loop)}."
    if route.path:
        return "not-optimal", f"ends short of a goal: {drawing.spelled_out(route.path)}."
    if route.total_reward is None:
        return "dead-loop", "can go on for ever without ending its episode."
    needed = result.scored_run.plan.threshold.total_reward
    return "not-optimal", f"earns {route.total_reward:.4g} on average, and {needed:.4g} is needed."


def on_task2(
    results: list[tuple[SettingsResult, Result]], gamma: float, is_random: bool
) -> Remarks:
    rule = (
        f"The {len(results)} hidden worlds count equally. In each, a functional policy earns 50%, "
        "one near the optimum 30% more, and quick learning up to 20% more."
    )
    earned = Counter(_earned_in_a_world(*each) for each in results)
    remarks = Remarks(
        arithmetic=[rule, *(f"In {n} of them: {text}." for text, n in earned.items())]
    )

    def where(count: int) -> str:
        return f"On {count} of {len(results)} Task 2 {'worlds' if is_random else 'matrices'},"

    costs = [_cost_of_settings(allowed, gamma) for allowed, _ in results]
    for code, what, hint in dict.fromkeys(filter(None, costs)):
        count = costs.count((code, what, hint))
        remarks.findings.append(_finding(code, f"{where(count)} {what}", hint))
    if short := [(allowed, result) for allowed, result in results if result.fell_short]:
        code, what, hint = _shortfall(short)
        remarks.shortfalls.append(_finding(code, f"{where(len(short))} {what}", hint))
    if excused := sum(result.excused for _, result in results):
        remarks.notes.append(
            f"{where(excused)} the agent's runs fell short of the reference's. The agent is "
            "correct, and correct agents of its kind can miss there, so it earns the same points."
        )
    return remarks


def _shortfall(short: list[tuple[SettingsResult, Result]]) -> tuple[FindingCode, str, str]:
    if failure := first_failure(run for _, result in short for run in result.outcomes):
        return failure.code, "the agent did not run to the end.", HINTS[failure.code]
    reached = all(result.reached for _, result in short)
    code, lack = _lack(short[0][0], Attainment.FUNCTIONAL if reached else Attainment.FAILED)
    what = f"the agent's policy {lack}, though the reference does better with the same settings."
    return code, what + _divergence(short[0][1]), _LEARN


def _earned_in_a_world(allowed: SettingsResult, result: Result) -> str:
    """Say what a hidden world earned, and which limit was missed. It names no hidden reward."""
    reasons, limits = [], allowed.hidden.calibration.quick_steps
    if allowed.ceiling is not Attainment.OPTIMAL:
        reasons.append(f"these settings allow no more than {result.scored_run.top:.0%}")
    elif missed := limits[: len(limits) - allowed.speed]:
        each = " and the limit of ".join(f"{limit:,} steps" for limit in missed)
        reasons.append(
            f"the reference, with these settings, misses the limit of {each} (10% a limit)"
        )
    if result.fell_short:
        goal = "near the optimum" if result.reached else "functional"
        reasons.append(f"no run found a policy that is {goal}{_limit_on_steps(result)}")
    if result.halved:
        reasons.append("a table that could not be checked earns half")
    return f"{result.share:.0%}" + (f", since {'; and '.join(reasons)}" if reasons else "")


def _lack(allowed: SettingsResult, attained: Attainment) -> tuple[FindingCode, str]:
    """Say what is wrong with a policy that gets no further than `attained`."""
    found = allowed.hidden.calibration
    if attained is Attainment.FAILED and found.functional_threshold is None:
        return "dead-loop", "never reaches the goal"
    if attained is Attainment.FAILED:
        return "not-optimal", "does little better than one that has learned nothing"
    if found.optimal_threshold is None:
        return "not-optimal", "earns less than 99% of the optimum"
    return "not-optimal", "earns less than good settings give"


def _cost_of_settings(allowed: SettingsResult, gamma: float) -> tuple[FindingCode, str, str] | None:
    if allowed.ceiling is Attainment.OPTIMAL:
        if allowed.speed == len(allowed.hidden.calibration.quick_steps):
            return None
        return (
            "slow-learning",
            "these settings find a good policy, but slowly: the reference, given them, needs too "
            "many steps before its policy succeeds.",
            "Steps spent circling late in a long episode teach little. How long can your episodes "
            "last, and how much do they explore at the start?",
        )
    code, lack = _lack(allowed, allowed.ceiling)
    if allowed.exact <= allowed.ceiling:
        return (
            code,
            f"the policy {lack}. At gamma {gamma:g} the exact optimum does the same, so the cause "
            "is the choice of GAMMA.",
            "Compare what the moves near the start pay, discounted by your gamma, with what the "
            "distant goal does.",
        )
    return (
        code,
        f"the policy {lack}, even when the reference plays these settings. The exact optimum at "
        f"gamma {gamma:g} does better, so the schedules allow too little learning.",
        "Plot alpha and epsilon. Does the agent explore for long enough to find the goal, and then "
        "learn calmly enough to settle?",
    )


def _finding(code: FindingCode, message: str, hint: str) -> Finding:
    return Finding(code=code, check="task2", message=message, hint=hint)
