"""Task 3's train(), which returns the table and the rewards. Students rename its parameters."""

import numpy as np
import student


def train(env, gamma, alpha, epsilon, episodes):
    env.as_the_student_expects(default=5)
    table, max_steps = np.zeros((env.nS, env.nA)), env.spec.max_episode_steps
    # With `min_epsilon` equal to `epsilon`, the decay has nothing to change.
    result = student.train(env, table, episodes, max_steps, alpha, gamma, epsilon, epsilon, 0.01)
    return result[0] if isinstance(result, tuple | list) else result
