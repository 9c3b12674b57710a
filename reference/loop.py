"""The trial loop, written once for both engines, the reference agent and replay.

This file is also sent into the sandbox, so it imports nothing of the project's. It runs under
CPython on lists and under Numba on arrays, so it keeps to what both can do.
"""

from typing import Any, NamedTuple


class Course(NamedTuple):
    """All that is fixed during a run. Tables by move are flat: `state * n_actions + action`."""

    n_actions: int
    next_state: Any  # by move; -1 where the move is illegal
    rewards: Any  # by move
    terminal: Any  # by state
    starts: Any  # by trial; its length is the number of trials
    alphas: Any  # by step of a trial; its length is the longest trial
    epsilons: Any  # by step of a trial


class Position(NamedTuple):
    """Where a run stands. `state` means nothing at step 0, where the trial's start applies."""

    trial: int
    step: int
    state: int


def play(
    agent: Any, moves: Any, course: Course, position: Position, trials: int, trace: Any
) -> tuple[int, Position]:
    """Play until `trace` is full of actions or `trials` trials are over. Returns the step count.

    `moves.legal(state)` gives a fresh list of the legal actions, empty at a terminal state.
    `moves.checked(state, action)` gives the action as a plain int, or raises if it is illegal.
    """
    n_actions, next_states, rewards, terminal, starts, alphas, epsilons = course
    trial, step, state = position
    played, room, longest = 0, len(trace), len(alphas)
    while played < room and trial < trials:
        if step == 0:
            state = starts[trial]
        action = moves.checked(state, agent.act(state, moves.legal(state), epsilons[step]))
        move = state * n_actions + action
        next_state = next_states[move]
        agent.update(
            state, action, rewards[move], next_state, moves.legal(next_state), alphas[step]
        )
        trace[played] = action
        played += 1
        step += 1
        state = next_state
        if terminal[state] or step == longest:
            trial += 1
            step = 0
    return played, Position(trial, step, state)
