"""What a general autograder would do: the student's code in a plain CPython loop."""

import runpy
import time
from pathlib import Path

import numpy as np

from reference.experiment import Experiment


def plain_run(file: Path, experiment: Experiment, most_steps: int, seed: int) -> tuple[int, float]:
    """Steps and CPU seconds of one run on the grid, up to a failure or `most_steps`.

    This is not qgrade's own loop, whose checks and records would flatter the comparison.
    """
    world, gamma, (rates, _, trials, _) = experiment.world, experiment.gamma, experiment.schedule
    agent = runpy.run_path(str(file))["Agent"](*world.shape, gamma, np.random.default_rng(seed))
    legal = [np.flatnonzero(row).tolist() for row in world.legal]
    next_states, rewards, schedule = (
        world.next_states[:, :, 0].tolist(),
        world.move_rewards.tolist(),
        rates.values.tolist(),
    )
    start, steps, began = world.start, 0, time.process_time()
    try:
        for _ in range(trials):
            state = start
            for rate in schedule:
                action = agent.act(state, list(legal[state]), rate)
                after = next_states[state][action]
                agent.update(state, action, rewards[state][action], after, list(legal[after]), rate)
                state = after
                steps += 1
                if not legal[state]:
                    break
            if steps >= most_steps:
                break
    except (ValueError, IndexError, OverflowError):
        pass
    return steps, time.process_time() - began
