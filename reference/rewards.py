"""Random reward matrices in the style of the course's own."""

import numpy as np

from reference.worlds import Table, World

BACKGROUND = (1, 25)
RICH = (30, 160)
LURE = (1, 10)
GOAL = 9999
USUAL_MOVES = 18  # the goal's reward suits a path this long


def random_rewards(world: World, rng: np.random.Generator) -> Table:
    """Small rewards everywhere, richer ones along a random shortest path, and a large goal."""
    rewards = rng.integers(*BACKGROUND, world.shape, endpoint=True).astype(np.float64)
    distance = world.moves_to_goal()
    state = world.start
    path = []
    while distance[state] > 1:
        closer = world.legal[state] & (distance[world.next_state[state]] < distance[state])
        action = rng.choice(np.flatnonzero(closer))
        rewards[state, action] = rng.integers(*RICH, endpoint=True)
        if world.legal[state].sum() > 1:
            path.append((state, action))
        state = int(world.next_state[state, action])
    if path:
        # One side move outbids the path's poorest, so that the best reward now is not the answer.
        state, action = min(path, key=lambda move: rewards[move])
        lure = rng.choice(
            np.flatnonzero(world.legal[state] & (np.arange(world.shape[1]) != action))
        )
        rewards[state, lure] = rewards[state, action] + rng.integers(*LURE, endpoint=True)
    # A farther goal must pay more, to be worth as much from the start at gamma 0.9.
    extra_moves = max(0.0, distance[world.start] - USUAL_MOVES)
    rewards[world.goals[world.next_state]] = round(GOAL / 0.9**extra_moves)
    return world.with_rewards(rewards).rewards
