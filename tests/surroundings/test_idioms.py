"""Ordinary lines cost nothing. The idioms follow Gymnasium's and tqdm's own tutorials."""

import textwrap

import pytest

from tests.adapters.students import own_assignment
from tests.support.files import ALICE, offer_package
from tests.support.grading import alice_with, codes, graded_files
from tests.support.sandboxes import needs_docker, needs_native

pytestmark = needs_native

LOOP = """
import gymnasium as gym
import numpy as np
from tqdm import tqdm, trange
#top

def train(env, episodes, alpha, gamma, epsilon):
    #start
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for episode in range(episodes):
        s, info = env.reset()
        end = cut = False
        while not (end or cut):
            a = env.action_space.sample() if np.random.random() < epsilon else np.argmax(Q[s])
            s2, r, end, cut, info = env.step(a)
            Q[s, a] += alpha * (r + gamma * (not end) * Q[s2].max() - Q[s, a])
            s = s2
        #episode
    #end
    return Q
"""
COUNTER = """
class Counted(gym.Wrapper):
    steps = 0
    def step(self, action):
        self.steps += 1
        return super().step(action)
"""
SAME = """
class Same(gym.ObservationWrapper):
    def observation(self, observation):
        return int(observation)
"""
GYMNASIUM = {
    "episode statistics": {
        "#start": "env = gym.wrappers.RecordEpisodeStatistics(env, buffer_length=episodes)",
        "#episode": "assert info['episode']['l'] == env.length_queue[-1]",
        "#end": "np.convolve(np.array(env.return_queue).flatten(), np.ones(5), mode='valid')",
    },
    "time limit": {"#start": "env = gym.wrappers.TimeLimit(env, max_episode_steps=5000)"},
    "order enforcing": {"#start": "env = gym.wrappers.OrderEnforcing(env)"},
    "own wrapper": {"#top": COUNTER, "#start": "env = Counted(env)", "#end": "assert env.steps"},
    "observation wrapper": {"#top": SAME, "#start": "env = Same(env)"},
    "transformed reward": {"#start": "env = gym.wrappers.TransformReward(env, float)"},
    "video": {
        "#top": "from gymnasium.wrappers import RecordVideo",
        "#start": "env = RecordVideo(env, 'videos', episode_trigger=lambda n: n % 50 == 0)",
        "#end": "env.close()",
    },
    "own generator": {"np.random.random()": "env.np_random.random()"},
    "seeds": {"#start": "env.action_space.seed(123)", "env.reset()": "env.reset(seed=123)"},
    "action mask": {
        "sample()": "sample(info['action_mask'])",
        "Q[s2].max()": "Q[s2, np.nonzero(info['action_mask'] == 1)[0]].max()",
    },
    "spaces": {
        "#start": "assert gym.spaces.flatdim(env.action_space) == 4 and isinstance(env, gym.Env)",
        "#episode": "assert s in env.observation_space and env.action_space.contains(a)",
    },
    "spec": {"#start": "print(env.spec.id, env.spec.reward_threshold, env.metadata['render_fps'])"},
    "layout": {"#start": "assert env.unwrapped.shape == env.get_wrapper_attr('shape') == (4, 12)"},
    "random map": {
        "#top": "from gymnasium.envs.toy_text.frozen_lake import generate_random_map",
        "#start": "env = gym.make('FrozenLake-v1', desc=generate_random_map(size=4, seed=1))",
    },
    "context manager": {"#end": "with gym.make('Taxi-v3', render_mode='ansi') as e: e.render()"},
    "old gym": {"import gymnasium as gym": "import gym", "#end": "gym.spaces.Discrete(4)"},
}  # fmt: skip
TQDM = {
    "length": {"#start": "assert len(tqdm(range(episodes))) == episodes"},
    "description": {
        "range(episodes):": "(bar := trange(episodes, desc='Training', leave=False)):",
        "#episode": "bar.set_description(f'{episode}'); bar.set_postfix(reward=r, refresh=False)",
    },
    "manual": {
        "#start": "bar = tqdm(total=episodes, unit='episode')",
        "#episode": "bar.update(1); tqdm.write('done')",
        "#end": "assert bar.n == bar.total and bar.format_dict['elapsed'] >= 0; bar.close()",
    },
    "automatic": {
        "from tqdm import": "from tqdm.auto import",
        "range(episodes)": "trange(episodes)",
    },
    "notebook": {
        "from tqdm import": "from tqdm.notebook import",
        "range(episodes)": "tqdm(range(episodes))",
    },
    "enumerate": {
        "#top": "from tqdm.contrib import tenumerate",
        "episode in range(episodes)": "n, episode in tenumerate(range(episodes))",
    },
    "logging": {
        "#top": "import logging\nfrom tqdm.contrib.logging import logging_redirect_tqdm",
        "#episode": "with logging_redirect_tqdm(): logging.warning('done')",
    },
}
FILES = {
    "log file": {
        "#top": "import logging\nlogging.basicConfig(filename='run.log', level=logging.INFO)",
        "#episode": "logging.info('episode %d', episode)",
    },
    "saved and loaded": {"#end": "np.save('q.npy', Q); Q[:] = np.load('q.npy')"},
    "data beside it": {
        "#top": "import json, os\nHERE = os.path.dirname(__file__)\nos.chdir(HERE)",
        "#start": "alpha *= json.load(open(os.path.join(HERE, 'data', 'one.json')))",
    },
    "__import__": {"#top": "one = __import__('2-helper').one", "#start": "alpha *= one()"},
    "import_module": {
        "#top": "import importlib",
        "#start": "alpha *= importlib.import_module('2-helper').one()",
    },
    "computed name": {
        "#top": "from importlib import import_module",
        "#start": "alpha *= import_module(f'{1 + 1}-plain').one()",
    },
    "by its path": {"#top": "import runpy", "#end": "runpy.run_path('2-plain.py')['one']()"},
}  # fmt: skip
IDIOMS = GYMNASIUM | TQDM | FILES
BESIDE = {
    "data/one.json": "1",
    "2-plain.py": "def one():\n    return 1\n",
    "2-helper.py": "import matplotlib.pyplot as plt\ndef one():\n    return 1\ninput()\n",
}


def loop_with(swaps):
    source = LOOP
    for old, new in swaps.items():
        assert old in source
        source = source.replace(old, new)
    return {"td.py": source, **BESIDE}


@pytest.mark.parametrize("idiom", IDIOMS)
def test_the_idiom_costs_nothing(idiom, loop):
    report = graded_files(loop_with(IDIOMS[idiom]), loop)
    assert (report.score, report.findings, report.needs_review) == (100, [], False)


@needs_docker
def test_the_container_has_the_same_surroundings(loop):
    swaps = GYMNASIUM["episode statistics"] | TQDM["notebook"] | {"#top": "open('log', 'w')"}
    assert graded_files(loop_with(swaps), loop, "docker").score == 100


@pytest.mark.parametrize(
    ("swaps", "words"),
    [
        ({"#top": "import pandas as pd", "Q[s2].max()": "pd.Series(Q[s2]).max()"}, "stands in"),
        ({"#start": "open('/var/qgrade-test.log', 'w')"}, "denied"),
        ({"#top": "import threading", "#start": "threading.Thread().start()"}, "denied"),
        ({"#start": "env.unwrapped.P"}, "environment"),
        ({"range(episodes)": "xrange(episodes)"}, "Python 2"),
        ({"#end": "print 'done'"}, "Python 2"),
    ],
)
def test_points_that_may_be_lost_to_the_grader_are_held(swaps, words, loop):
    report = graded_files(loop_with(swaps), loop)
    assert report.score < 100 and any(words in reason for reason in report.review_reasons)


@pytest.mark.parametrize(
    "swaps",
    [
        {"#top": "import matplotlib.pyplot as plt", "#end": "plt.plot(Q)", "gamma * ": ""},
        {"#end": "return ="},
    ],
    ids=["a plot", "a syntax error"],
)
def test_an_ordinary_mistake_stays_a_mark(swaps, loop):
    report = graded_files(loop_with(swaps), loop)
    assert report.score < 100 and not report.needs_review


def test_a_listed_package_that_does_not_load_holds_the_mark(loop, tmp_path, monkeypatch):
    offer_package("tables", "raise ImportError('no library')", tmp_path, monkeypatch)
    settings, adapter = ((loop.folder / n).read_text() for n in ("assignment.toml", "adapter.py"))
    assignment = own_assignment(tmp_path, f'packages = ["tables"]\n{settings}', adapter)
    report = graded_files(loop_with({"#top": "import tables", "#start": "tables.x"}), assignment)
    assert "could not be loaded" in report.review_reasons[0]


def test_gym_make_gives_the_world_behind_an_agent_adapter(loop, tmp_path):
    settings = (loop.folder / "assignment.toml").read_text()
    adapter = "import student\n\n\nclass Agent(student.Robot):\n    pass\n"
    source = textwrap.dedent("""
        import gymnasium as gym
        from sample import Agent
        env = gym.make("CliffWalking-v0")
        class Robot(Agent):
            def act(self, state, actions, epsilon):
                explores = self.rng.random() < epsilon
                return env.action_space.sample() if explores else super().act(state, actions, 0)
    """)
    assignment = own_assignment(tmp_path, settings, adapter)
    report = graded_files({"td.py": source, "sample.py": ALICE}, assignment)
    assert (report.score, codes(report)) == (100, [])


def test_neither_library_is_imported_unasked(assignment):
    check = "assert not {'gymnasium', 'tqdm'} & set(__import__('sys').modules)"
    source = alice_with("self.rng = rng", f"self.rng = rng; {check}")
    assert graded_files({"agent.py": source}, assignment, plan="quick").score == 100
