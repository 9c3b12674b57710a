"""Our sample agent, wrapped in each course's interface. None of this could be handed in there."""

from benchmarks.variants import agent_source
from grader.assignment.create import create_assignment
from tests.support.algorithms import standard
from tests.support.files import ALICE, notebook

CS188 = """
from game import *
from learningAgents import ReinforcementAgent
from featureExtractors import *
import numpy as np
from sample import Agent as Sample

MOVES = ["north", "east", "south", "west"]
def number(state):
    return state[0] * 4 + state[1]

class QLearningAgent(ReinforcementAgent):
    def __init__(self, **given):
        ReinforcementAgent.__init__(self, **given)
        self.calls = util.Counter()
        self.inner = Sample(20, 4, self.discount, np.random.default_rng(random.getrandbits(32)))
    def legal(self, state):
        return [MOVES.index(move) for move in self.getLegalActions(state)]
    def getQValue(self, state, action):
        return self.inner.q[number(state), MOVES.index(action)]
    def getAction(self, state):
        self.calls[state] += 1
        return MOVES[self.inner.act(number(state), self.legal(state), self.epsilon)]
    def update(self, state, action, after, reward):
        move = number(state), MOVES.index(action), reward, number(after)
        self.inner.update(*move, self.legal(after), self.alpha)
"""
NIM = """
import numpy as np
from sample import Agent as Sample

TAKES = [(0, 1), (1, 1), (2, 1), (2, 2), (3, 1), (3, 2)]
def number(piles):
    return ((piles[0] * 2 + piles[1]) * 3 + piles[2]) * 3 + piles[3]
def legal(piles):
    return [n for n, (pile, count) in enumerate(TAKES) if piles[pile] >= count]

class NimAI:
    def __init__(self, alpha, epsilon):
        self.rates, self.inner = (alpha, epsilon), Sample(36, 6, 1.0, np.random.default_rng())
    def get_q_value(self, piles, take):
        return self.inner.q[number(piles), TAKES.index(take)]
    def choose_action(self, piles, epsilon=True):
        options = legal(piles)
        chance = self.rates[1] * epsilon * (len(options) > 1)
        return TAKES[self.inner.act(number(piles), options, chance) if options[1:] else options[0]]
    def update(self, piles, take, after, reward):
        move = number(piles), TAKES.index(take), reward, number(after)
        self.inner.update(*move, legal(after), self.rates[0])
"""
ML4T = """
import numpy as np
from sample import Agent as Sample

class QLearner:
    def __init__(self, num_states, num_actions, alpha, gamma, rar, radr, dyna, verbose):
        self.inner = Sample(num_states, num_actions, gamma, np.random.default_rng())
        self.inner.q += np.random.uniform(-1, 1, self.inner.q.shape)
        self.rewards, self.values = np.zeros_like(self.inner.q), self.inner.q
        self.alpha, self.rar, self.all, self.a = alpha, rar, list(range(num_actions)), 0
    def querysetstate(self, s):
        self.s = s
        self.a = first = self.inner.act(s, self.all, self.rar)
        return first
    def query(self, after, r):
        self.inner.update(self.s, self.a, r, after, self.all, self.alpha)
        self.s, self.a = after, self.inner.act(after, self.all, self.rar)
        return self.a
"""
# One loop serves the three notebooks. `sample` is a module, so no cell holds an update rule.
PLAY = """
def play(env, episodes, gamma, alpha, epsilon, table=None):
    inner = Sample(env.observation_space.n, 4, gamma, np.random.default_rng())
    inner.q = inner.q if table is None else table
    for episode in tqdm(range(1, episodes + 1)):
        state, over = env.reset(), False
        while not over:
            action = inner.act(state, [0, 1, 2, 3], epsilon(episode))
            after, reward, over, _ = env.step(action)
            inner.update(state, action, reward, after, [] if over else [0, 1, 2, 3], alpha)
            state = after
    figure, (left, right) = plt.subplots(1, 2)
    print("done")
    return inner.q
"""
IMPORTS = """
!pip install gym
%matplotlib inline
import os, gym, numpy as np, matplotlib.pyplot as plt
from tqdm.notebook import tqdm
from sample import Agent as Sample
os.kill(os.getpid(), 9)
env = gym.make("Any-v0")
"""
HF = """
def train(count, least, most, decay, env, max_steps, table):
    return play(env, count, gamma, learning_rate, lambda _: least, table)
"""
DENNYBRITZ = """
from lib import plotting
def q_learning(env, num_episodes, discount_factor, alpha, epsilon):
    stats = plotting.EpisodeStats(np.zeros(num_episodes), np.zeros(num_episodes))
    return play(env, num_episodes, discount_factor, alpha, lambda _: epsilon), stats
"""
UDACITY = """
def q_learning(env, num_episodes, alpha, gamma=1):
    return play(env, num_episodes, gamma, alpha, lambda episode: 1 / episode)
"""
ON_POLICY = """
def {name}(env, num_episodes, alpha, gamma=1.0):
    inner = {module}.Agent(env.nS, 4, gamma, np.random.default_rng())
    for episode in range(1, num_episodes + 1):
        state, over, chance = env.reset(), False, 1 / episode
        action = inner.act(state, [0, 1, 2, 3], chance)
        while not over:
            after, reward, over, _ = env.step(action)
            following = None if over else inner.act(after, [0, 1, 2, 3], chance)
            inner.update(state, action, reward, after, {rest})
            state, action = after, following
    return inner.q
"""


def upload(course, sample=ALICE):
    """The files of a student of that course."""
    if course == "udacity-td":
        sarsa = ON_POLICY.format(name="sarsa", module="one", rest="following, alpha")
        rest = "[] if over else [0, 1, 2, 3], alpha, chance"
        expected = ON_POLICY.format(name="expected_sarsa", module="two", rest=rest)
        cells = IMPORTS, "import one, two", PLAY, sarsa, UDACITY, expected
        return {
            "Temporal_Difference.ipynb": notebook(*cells),
            "sample.py": sample,
            "one.py": agent_source({}, algorithm="sarsa"),
            "two.py": agent_source({}, algorithm="expected-sarsa"),
        }
    name, text = {
        "cs188": ("qlearningAgents.py", CS188),
        "cs50-nim": ("nim.py", NIM),
        "ml4t": ("QLearner.py", ML4T),
        "hf-unit2": (
            "unit2.ipynb",
            notebook(IMPORTS, PLAY, HF, "train(9**9, 1, 1, 0, env, 9, None)"),
        ),
        "dennybritz": (
            "Q-Learning.ipynb",
            notebook(IMPORTS, PLAY, DENNYBRITZ, "q_learning(env, 9**9)"),
        ),
    }[course]
    return {name: text, "sample.py": sample}


def own_assignment(folder, settings, adapter, **support):
    (folder / "support").mkdir(exist_ok=True)
    (folder / "secret").write_text("the same in every test run")
    (folder / "assignment.toml").write_text(settings)
    (folder / "adapter.py").write_text(adapter)
    for name, text in support.items():
        (folder / "support" / f"{name}.py").write_text(text)
    return create_assignment(folder)


def preset(course):
    return standard(None, course=course)
