"""The notebook's train(), which reads some of its settings as globals."""

from inspect import signature

import numpy as np
import student


def train(env, gamma, alpha, epsilon, episodes):
    # The starter's parameters, in its order. Equal least and greatest epsilon hold it steady.
    arguments = {
        "n_training_episodes": episodes,
        "min_epsilon": epsilon,
        "max_epsilon": epsilon,
        "decay_rate": 0.0005,
        "env": env.as_the_student_expects(default=5),
        "max_steps": env.spec.max_episode_steps,
        "Qtable": np.zeros((env.nS, env.nA)),
    }
    settings = {
        "learning_rate": alpha,
        "gamma": gamma,
        "state_space": env.nS,
        "action_space": env.nA,
    }
    vars(student).update(settings, env=env)

    # Students rename parameters, and turn globals into further ones.
    known, names = arguments | settings, list(signature(student.train).parameters)
    if set(arguments) <= set(names):
        result = student.train(**{name: known[name] for name in names if name in known})
    else:
        result = student.train(*arguments.values())
    return result[0] if isinstance(result, tuple) else result
