"""Our sample agent, wrapped in each course's interface. None of this could be handed in there."""

import sys
from contextlib import suppress
from functools import cache
from itertools import product
from runpy import run_path
from types import SimpleNamespace
from unittest.mock import patch

from benchmarks.variants import agent_source
from grader.assignment.create import create_assignment
from grader.presets.starting import COURSES
from tests.support.algorithms import standard
from tests.support.files import ALICE, notebook

CS188 = """
from game import *
from learningAgents import ReinforcementAgent
from featureExtractors import *
import numpy as np
from linear import Linear
from sample import Agent as Sample

MOVES = ["north", "east", "south", "west"]
def number(state):
    return 0 if state == "TERMINAL_STATE" else state[0] * 4 + state[1]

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

class ApproximateQAgent(ReinforcementAgent):
    def __init__(self, extractor, **given):
        ReinforcementAgent.__init__(self, **given)
        self.inner = Linear(util.lookup(extractor, globals())().getFeatures, util.Counter())
        self.getQValue, self.getWeights = self.inner.estimate, lambda: self.inner.weights
    def update(self, state, action, after, reward):
        options = [self.inner.estimate(after, move) for move in self.getLegalActions(after)]
        self.inner.fit((state, action), reward + self.discount * max(options or [0]), self.alpha)
"""
LINEAR = """
class Linear:
    def __init__(self, describe, weights):
        self.describe, self.weights = describe, weights
    def estimate(self, *point):
        return self.weights * self.describe(*point)
    def fit(self, point, target, rate):
        error = target - self.estimate(*point)
        for name, size in self.describe(*point).items():
            self.weights[name] += rate * error * size
"""
CS188_PLANNERS = """
import mdp, util
from planner import Planner

def wrap(method):
    class Wrapped:
        def __init__(self, world, discount, iterations, **more):
            moves = {
                s: {
                    a: [(n, p, world.getReward(s, a, n))
                        for n, p in world.getTransitionStatesAndProbs(s, a)]
                    for a in world.getPossibleActions(s)
                }
                for s in world.getStates()
            }
            inner = Planner(moves, discount, util.PriorityQueue())
            method(inner, iterations, **more)
            self.getValue = lambda state: inner.v[state]
            self.computeQValueFromValues, self.computeActionFromValues = inner.q, inner.best
    return Wrapped

ValueIterationAgent = wrap(Planner.sweep)
AsynchronousValueIterationAgent = wrap(Planner.cycle)
PrioritizedSweepingValueIterationAgent = wrap(Planner.prioritize)
"""
PLANNER = """
class Planner:
    def __init__(self, moves, gamma, queue):
        self.moves, self.gamma, self.queue, self.v = moves, gamma, queue, dict.fromkeys(moves, 0)
    def q(self, s, a):
        return sum(p * (r + self.gamma * self.v[n]) for n, p, r in self.moves[s][a])
    def best(self, s):
        return max(self.moves[s], key=lambda a: self.q(s, a), default=None)
    def top(self, s):
        return max([self.q(s, a) for a in self.moves[s]] or [0])
    def sweep(self, count):
        for _ in range(count):
            self.v = {s: self.top(s) for s in self.v}
    def cycle(self, count):
        for s in (list(self.v) * count)[:count]:
            self.v[s] = self.top(s)
    def prioritize(self, count, theta=1e-5):
        self.offer([s for s in self.v if self.moves[s]], -1)
        while count and not self.queue.isEmpty():
            s, count = self.queue.pop(), count - 1
            self.v[s] = self.top(s)
            self.offer([p for p in self.v if s in self.reached(p)], theta)
    def reached(self, s):
        return {n for outcomes in self.moves[s].values() for n, _, _ in outcomes}
    def offer(self, states, least):
        for s in states:
            if (error := abs(self.top(s) - self.v[s])) > least:
                self.queue.update(s, -error)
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
import random
import numpy as np
from sample import Agent as Sample

class QLearner:
    def __init__(self, num_states, num_actions, alpha, gamma, rar, radr, dyna, verbose):
        self.inner = Sample(num_states, num_actions, gamma, np.random.default_rng())
        self.inner.q += np.random.uniform(-1, 1, self.inner.q.shape)
        self.rewards, self.values = np.zeros_like(self.inner.q), self.inner.q
        self.alpha, self.rar, self.all, self.a = alpha, rar, list(range(num_actions)), 0
        self.radr, self.dyna, self.seen = radr, dyna, []
    def querysetstate(self, s):
        self.s = s
        self.a = first = self.inner.act(s, self.all, self.rar)
        return first
    def query(self, after, r):
        self.seen.append((self.s, self.a, r, after))
        for step in [self.seen[-1], *random.choices(self.seen, k=self.dyna)]:
            self.inner.update(*step, self.all, self.alpha)
        self.s, self.a = after, self.inner.act(after, self.all, self.rar)
        self.rar *= self.radr
        return self.a
"""
TAXI = """
import numpy as np
from sample import Agent as Sample

class Agent:
    def __init__(self, nA=6):
        self.inner, self.all = Sample(500, nA, 0.9, np.random.default_rng()), list(range(nA))
    def select_action(self, state):
        return self.inner.act(state, self.all, 0.1)
    def step(self, state, action, reward, after, done):
        self.inner.update(state, action, reward, after, [] if done else self.all, 0.9)
"""
HOLBERTON = {
    "0-load_env.py": """
import gymnasium as gym
def load_frozen_lake(**given):
    return gym.make("FrozenLake-v1", **{"map_name": None, "is_slippery": False} | given)
""",
    "1-q_init.py": """
from sample import Agent as Sample
def q_init(env):
    return Sample(env.observation_space.n, 4, 1, None).q
""",
    "2-epsilon_greedy.py": """
import numpy as np
from sample import Agent as Sample
inner = Sample(1, 4, 1, np.random.default_rng())
def epsilon_greedy(table, state, epsilon):
    inner.q = table
    return inner.act(state, [0, 1, 2, 3], epsilon)
""",
    "3-q_learning.py": """
from sample import Agent as Sample
choose = __import__("2-epsilon_greedy").epsilon_greedy
def train(env, Q, episodes, max_steps, alpha, gamma, epsilon, min_epsilon, epsilon_decay):
    inner, totals = Sample(1, 4, gamma, None), []
    inner.q = Q
    for _ in range(episodes):
        state, _ = env.reset()
        for _ in range(max_steps):
            action = choose(Q, state, epsilon)
            after, reward, over, _, _ = env.step(action)
            reward = -1 if over and reward == 0 else reward
            inner.update(state, action, reward, after, [] if over else [0, 1, 2, 3], alpha)
            state = after
            if over:
                break
        totals.append(reward)
        epsilon = max(min_epsilon, epsilon - epsilon_decay)
    return Q, totals
""",
    "4-play.py": """
choose = __import__("2-epsilon_greedy").epsilon_greedy
def play(env, Q, max_steps=100):
    state, _ = env.reset()
    boards, over = [], False
    while not over and len(boards) < max_steps:
        state, reward, over, _, _ = env.step(choose(Q, state, 0))
        boards.append(env.render())
    return reward, boards
""",
}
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
DENNYBRITZ_SARSA = """
from lib.envs.windy_gridworld import WindyGridworldEnv
env = WindyGridworldEnv()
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


@cache
def cs188_answers():
    """Search for answers that the preset accepts, since the course forbids publishing them."""
    folder, tests = COURSES / "cs188" / "tests", {}
    with patch.dict(sys.modules, grids=SimpleNamespace(**run_path(folder / "grids.py"))):
        for name in "bridge", "policies", "bridge_revisited":
            tests |= run_path(folder / f"test_{name}.py")
    tests = [test for name, test in tests.items() if name.startswith("test_")]
    settings = list(product([0.1, 0.3, 0.6, 0.9], [0, 0.1, 0.2], [-1, 0, 2]))
    candidates = [*(setting[:2] for setting in settings), *settings, "Not Possible"]

    def first_accepted(test):
        for given in candidates:
            with suppress(AssertionError, NotImplementedError):
                test(lambda *_, given=given: given)
                return given
        raise AssertionError(f"{test.__name__} accepts no answer")

    questions = "2", "3a", "3b", "3c", "3d", "3e", "8"
    return dict(zip(questions, map(first_accepted, tests), strict=True))


def analysis(answers):
    return "".join(f"def question{name}(): return {given!r}\n" for name, given in answers.items())


def upload(course, sample=ALICE):
    """The files of a student of that course."""
    if course == "cs188":
        return {
            "qlearningAgents.py": CS188,
            "valueIterationAgents.py": CS188_PLANNERS,
            "analysis.py": analysis(cs188_answers()),
            "sample.py": sample,
            "linear.py": LINEAR,
            "planner.py": PLANNER,
        }
    if course == "holberton":
        # This course asks for a random action among all four.
        return HOLBERTON | {"sample.py": sample.replace(" if a != best", "")}
    if course == "dennybritz":
        sarsa = ON_POLICY.format(name="sarsa", module="one", rest="following, alpha")
        sarsa = sarsa.replace("alpha, gamma=1.0", "gamma, alpha, eps").replace("1 / episode", "eps")
        return {
            "Q-Learning.ipynb": notebook(IMPORTS, PLAY, DENNYBRITZ, "q_learning(env, 9**9)"),
            "SARSA.ipynb": notebook(IMPORTS, "import one", DENNYBRITZ_SARSA, sarsa),
            "sample.py": sample,
            "one.py": agent_source({}, algorithm="sarsa"),
        }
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
        "cs50-nim": ("nim.py", NIM),
        "ml4t": ("QLearner.py", ML4T),
        "hf-unit2": (
            "unit2.ipynb",
            notebook(IMPORTS, PLAY, HF, "train(9**9, 1, 1, 0, env, 9, None)"),
        ),
        "udacity-taxi": ("agent.py", TAXI),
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
