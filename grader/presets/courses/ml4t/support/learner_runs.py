"""Runs a QLearner inside the sandbox, for the tests of the decay and of Dyna."""

import numpy as np
from learner_table import new_learner, table_name

ACTIONS = 4


def query(learner, state, reward):
    """Return the learner's next action, which the course also accepts in an array of one."""
    return int(np.ravel(learner.query(state, reward))[0])


def actions_taken(learner_class, radr, steps, paid_action, episode_length):
    """Return what `query` chooses, from rar = 1, in a state where only one action is rewarded."""
    learner = new_learner(learner_class, 2, ACTIONS, gamma=0.1, radr=radr)
    actions = []
    for step in range(steps):
        if step % episode_length == 0:
            learner.querysetstate(1)
            actions.append(query(learner, 0, 0))
        else:
            actions.append(query(learner, 0, 10 if actions[-1] == paid_action else -10))
    return actions


class Corridor:
    """Shows a learner a row of rooms once, from the first to the last, and then lets it plan.

    One action of each room leads on, and pays 1000 in the last room. The others pay 1 and lead to
    state 0, which cannot be left. Real updates cannot carry the 1000 back along the corridor,
    since no room is entered after it is paid.
    """

    def __init__(self, learner_class, rooms, gamma):
        self.rooms = range(1, rooms + 1)
        self.entrance = rooms + 1
        self.table = table_name(learner_class, rooms + 2, ACTIONS)
        self.learner = new_learner(learner_class, rooms + 2, ACTIONS, gamma=gamma, dyna=20)
        self.wait(20)
        self.ways_on = [self.explore(room) for room in self.rooms]

    def enter(self, state):
        """Start an episode that leads to `state`, and return the action chosen there."""
        self.learner.querysetstate(self.entrance)
        return query(self.learner, state, 0)

    def explore(self, room):
        """Let the learner try each action of a room. Return the first, which is the way on."""
        onward = (0, 1000) if room == self.rooms[-1] else (room + 1, 0)
        tried = []
        while len(set(tried)) < ACTIONS and len(tried) < 60:
            tried.append(self.enter(room))
            self.learner.query(*(onward if tried[-1] == tried[0] else (0, 1)))
        return tried[0]

    def wait(self, steps):
        self.enter(0)
        for _ in range(steps):
            self.learner.query(0, 0)

    def q_values(self):
        table = getattr(self.learner, self.table)
        return [[q_value(table, room, action) for action in range(ACTIONS)] for room in self.rooms]


def q_value(table, state, action):
    if not isinstance(table, dict):
        return float(table[state][action])
    if state not in table:
        return float(table.get((state, action), 0))
    row = table[state]
    return float(row.get(action, 0) if isinstance(row, dict) else row[action])
