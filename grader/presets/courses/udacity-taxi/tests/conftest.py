"""Gymnasium's taxi as arrays, and the exact return of the policy that an agent learns on it."""

import numpy as np
import pytest
from gymnasium.envs.toy_text import TaxiEnv

EPISODES, MOST_STEPS = 20_000, 1_000_000
LONGEST_ROUTE = 40
ENOUGH = 0.75  # the share of short routes at which training ends
SETTLED = 40  # mean steps in an episode, exploring included. The best routes take about 13

_env = TaxiEnv()
_outcomes = np.array([[moves[0] for moves in row.values()] for row in _env.P.values()], dtype=int)
NEXT_STATES, REWARDS, ENDS = _outcomes[..., 1], _outcomes[..., 2], _outcomes[..., 3].astype(bool)
STARTS = np.flatnonzero(_env.initial_state_distrib)


def returns(allowed):
    """Return the best return from each start with the allowed actions, or -inf if none delivers."""
    values = np.full(len(REWARDS), -np.inf)
    for _ in range(LONGEST_ROUTE):
        q = REWARDS + np.where(ENDS, 0, values[NEXT_STATES])
        values = np.where(allowed, q, -np.inf).max(axis=1)
    return values[STARTS]


OPTIMAL = returns(allowed=True)


@pytest.fixture(scope="session")
def best_shares():
    """Both checks judge one training run, so its result is kept here."""
    return {}


@pytest.fixture
def shares(best_shares, student, load, rng):
    """The largest shares of starts from which the agent's policy was "delivering" and "short"."""
    if not best_shares:
        training = load("taxi_runs").Training(student.Agent, NEXT_STATES, REWARDS, ENDS)
        best_shares.update(train(training, rng))
    return best_shares


def train(training, rng):
    """The policy is each state's most frequent recent action, so exploring costs nothing."""
    recent, steps, delivering, short = np.zeros(REWARDS.shape), 0, 0.0, 0.0
    for _ in range(EPISODES // len(STARTS)):
        starts = np.split(rng.permutation(STARTS), 6)  # so that no call takes long
        counts = sum(training.play(part.tolist()) for part in starts)
        recent, steps = 0.7 * recent + counts, steps + counts.sum()
        loss = OPTIMAL - returns(np.eye(REWARDS.shape[1], dtype=bool)[recent.argmax(axis=1)])
        delivering = max(delivering, np.mean(loss < np.inf))
        if counts.sum() <= SETTLED * len(STARTS):
            short = max(short, np.mean(loss <= 2))
        if short >= ENOUGH or steps > MOST_STEPS * (1 + delivering):
            break
    return {"delivering": float(delivering), "short": float(short)}
