"""The notebook's three functions. Students rename parameters, so most go by position."""

from inspect import signature

import student


def train_sarsa(env, gamma, alpha, epsilon, episodes):
    return table(student.sarsa, env, episodes, alpha, gamma)


def train_q_learning(env, gamma, alpha, epsilon, episodes):
    return table(student.q_learning, env, episodes, alpha, gamma)


def train_expected_sarsa(env, gamma, alpha, epsilon, episodes):
    return table(student.expected_sarsa, env, episodes, alpha, gamma)


def table(function, env, episodes, alpha, gamma):
    arguments = env.as_the_student_expects(default=4), episodes, alpha
    if "gamma" in signature(function).parameters:  # others may have been put before it
        result = function(*arguments, gamma=gamma)
    else:
        result = function(*arguments, gamma)
    return result[0] if isinstance(result, tuple) else result  # some add their scores
