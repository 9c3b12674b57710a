"""The notebooks' sarsa() and q_learning(), which return their table and then some statistics."""

from inspect import signature

import student


def train_sarsa(env, gamma, alpha, epsilon, episodes):
    return table(student.sarsa, env, gamma, alpha, epsilon, episodes)


def train_q_learning(env, gamma, alpha, epsilon, episodes):
    return table(student.q_learning, env, gamma, alpha, epsilon, episodes)


def table(function, env, gamma, alpha, epsilon, episodes):
    env.as_the_student_expects(default=4)
    rates = {"discount_factor": gamma, "alpha": alpha, "epsilon": epsilon}
    if set(rates) <= set(signature(function).parameters):
        result = function(env, episodes, **rates)
    else:  # renamed
        result = function(env, episodes, *rates.values())
    return result[0] if isinstance(result, tuple) else result
