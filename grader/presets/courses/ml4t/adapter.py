"""ML4T's QLearner: one call learns and acts, and it is never told that an episode has ended."""

import student
from learner_table import new_learner, table_name


def train(env, gamma, alpha, epsilon, episodes):
    learner = new_learner(student.QLearner, env.nS, env.nA, alpha=alpha, gamma=gamma, rar=epsilon)
    for _ in range(episodes):
        state, _ = env.reset()
        action, ended = learner.querysetstate(state), False
        assert action is not None, "querysetstate returns None, and not an action"
        while not ended:
            state, reward, ended, _, _ = env.step(action)
            action = learner.query(state, reward)
            assert ended or action is not None, "query returns None, and not an action"
    return getattr(learner, table_name(student.QLearner, env.nS, env.nA))
