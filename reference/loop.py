"""The episode loop, written once for both engines, the reference agent and replay.

This file is also sent into the sandbox, so it imports nothing of the project's. It runs under
CPython on lists and under Numba on arrays, so it keeps to what both can do.
"""

from typing import Any, NamedTuple

NO_ACTION = -1
LUCK_RANGE = 1 << 32


class Conditions(NamedTuple):
    """All that is fixed during a run.

    Arrays by outcome are flat: `(state * n_actions + action) * n_outcomes + outcome`.
    """

    n_actions: int
    n_outcomes: int
    longest_trial: int
    looks_ahead: bool  # the next action is chosen before the update, as SARSA needs
    alpha_by_episode: bool  # and otherwise by step of an episode
    epsilon_by_episode: bool
    next_states: Any  # by outcome; -1 where the move is illegal
    rewards: Any  # by outcome
    limits: Any  # by outcome; luck picks a move's first outcome whose limit is above it
    terminal: Any  # by state
    starts: Any  # by episode; its length is the number of episodes
    seeds: Any  # by episode
    alphas: Any
    epsilons: Any


class Position(NamedTuple):
    """Where a run stands. `state` and `action` mean nothing at step 0, where an episode starts."""

    episode: int
    step: int
    state: int
    action: int  # already chosen for `state`, in a run that looks ahead


START = Position(0, 0, 0, NO_ACTION)


class Step(NamedTuple):
    """One move, with all that any algorithm needs to learn from it."""

    state: int
    action: int
    reward: float
    next_state: int
    next_actions: Any  # none at a terminal state
    next_action: int  # NO_ACTION at a terminal state, and unless the run looks ahead
    alpha: float
    epsilon: float  # the chance of exploring, so at most 1


def luck(seed: int, step: int) -> int:
    """Return a pseudo-random number below LUCK_RANGE for one step of an episode.

    It depends only on the seed and the step, so a run can be replayed from its actions alone. The
    mixing is Chris Wellons's 32-bit hash. No product needs more than 63 bits.
    """
    bits = (seed + step * 0x61C88647) % LUCK_RANGE
    bits = (bits ^ (bits >> 16)) * 0x21F0AAAD % LUCK_RANGE
    bits = (bits ^ (bits >> 15)) * 0x735A2D97 % LUCK_RANGE
    return bits ^ (bits >> 15)


def play(
    agent: Any, moves: Any, run: Conditions, position: Position, episodes: int, steps: int
) -> tuple[int, float, Position]:
    """Play `steps` steps, or until `episodes` are over. Return the steps, reward and position.

    `agent` has `act(state, actions, epsilon)` and `update(step)`.
    `moves.legal(state)` gives a fresh collection of the legal actions, empty at a terminal state.
    `moves.take(state, action)` gives the action as a plain int, or raises if it is illegal.
    """
    episode, step, state, action = position
    played, earned = 0, 0.0
    while played < steps and episode < episodes:
        if step == 0:
            state = run.starts[episode]
        alpha = run.alphas[episode if run.alpha_by_episode else step]
        epsilon = run.epsilons[episode if run.epsilon_by_episode else step]
        if step == 0 or not run.looks_ahead:
            action = moves.take(state, agent.act(state, moves.legal(state), epsilon))

        outcome = (state * run.n_actions + action) * run.n_outcomes
        if run.n_outcomes > 1:
            drawn = luck(run.seeds[episode], step)
            while drawn >= run.limits[outcome]:
                outcome += 1
        next_state, reward = run.next_states[outcome], run.rewards[outcome]
        step += 1

        next_action = NO_ACTION
        if run.looks_ahead and not run.terminal[next_state]:
            is_steady = run.epsilon_by_episode or step == run.longest_trial
            next_epsilon = epsilon if is_steady else run.epsilons[step]
            chosen = agent.act(next_state, moves.legal(next_state), next_epsilon)
            next_action = moves.take(next_state, chosen)
        next_actions, chance = moves.legal(next_state), epsilon if epsilon < 1 else 1.0
        agent.update(
            Step(state, action, reward, next_state, next_actions, next_action, alpha, chance)
        )

        played += 1
        earned += reward
        state, action = next_state, next_action
        if run.terminal[state] or step == run.longest_trial:
            episode, step = episode + 1, 0
    return played, earned, Position(episode, step, state, action)
