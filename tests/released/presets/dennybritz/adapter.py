"""The notebook's q_learning(), which returns its table and then some statistics."""

from inspect import signature

import student


def train(env, gamma, alpha, epsilon, episodes):
    env.as_the_student_expects(default=4)
    rates = {"discount_factor": gamma, "alpha": alpha, "epsilon": epsilon}
    if set(rates) <= set(signature(student.q_learning).parameters):
        result = student.q_learning(env, episodes, **rates)
    else:  # renamed
        result = student.q_learning(env, episodes, *rates.values())
    return result[0] if isinstance(result, tuple) else result
