"""Judges a scored run of a function that drives. Its table was recorded at every step."""

import numpy as np

from grader.checks.history import History
from grader.checks.learning import starts_solved
from grader.checks.outcome import Outcome, RunPlan, Trust
from grader.checks.transitions import transitions_of
from grader.checks.update import UpdateVerdict
from reference.policy import LOOKS, greedy_route, meets, worth


@np.errstate(all="ignore")  # a wrong rule may overflow
def judge(history: History, plan: RunPlan, verdict: UpdateVerdict, seconds: float) -> Outcome:
    world, steps = history.probe.world, len(history.steps)
    if starts_solved(world, history.first, plan.lowest_bar, verdict.is_right):
        return Outcome(trust=Trust.PRELOADED)
    starts = np.flatnonzero(history.is_first)
    ends = np.append(starts[1:], steps)
    looks = np.unique([part[-1] for part in np.array_split(ends, min(LOOKS, len(ends)))])
    states = np.arange(world.shape[0])
    tables = [history.rows(states, np.full(len(states), step)) for step in looks[::-1]]
    routes = [(greedy_route(world, table, plan.bar.gamma), table) for table in tables]
    route, table = max(routes, key=lambda look: worth(look[0]))

    if verdict.follows and verdict.follows(transitions_of([history])).all():
        trust = Trust.REPLAYED
    elif verdict.is_right or (verdict.ignores_rewards and meets(route, plan.lowest_bar)):
        trust = Trust.UNLEARNED
    else:
        trust = Trust.CLAIMED
    is_whole = steps < history.probe.steps
    return Outcome(
        steps=steps,
        trust=trust,
        route=route,
        table=table,
        goal_reached=bool(world.goals[history.next_states[-1]]) if is_whole else None,
        trial_lengths=ends - starts,
        trial_rewards=np.add.reduceat(history.rewards, starts),
        seconds=seconds,
    )
