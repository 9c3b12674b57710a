"""The reference against Gymnasium itself, and against the book."""

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.presets.starting import starting_settings
from grader.settings.environment import read_environment
from grader.settings.worlds import Gymnasium
from reference import worlds
from reference.agent import train
from reference.algorithms import ALL_MOVES, EXPECTED_SARSA, Q_LEARNING, SARSA, Variant
from reference.loop import LUCK_RANGE, luck
from reference.mdp import World, merged
from reference.optimum import optimal_route
from reference.policy import expected_return, goal_chance, greedy_actions, greedy_policy
from reference.schedules import by_episode, tabulate

GAMMA = 0.99
WIND = (0, 0, 0, 1, 1, 1, 2, 2, 1, 0)


class Windy(gymnasium.Env):
    """Sutton and Barto's example 6.5, which Gymnasium lacks. States run along the rows."""

    observation_space, action_space = gymnasium.spaces.Discrete(70), gymnasium.spaces.Discrete(4)

    def __init__(self):
        self.P = {state: {a: [self.move(state, a)] for a in range(4)} for state in range(70)}

    @staticmethod
    def move(state, action):
        row, column = divmod(state, 10)
        down, right = [(-1, 0), (0, 1), (1, 0), (0, -1)][action]
        after = 10 * min(max(row + down - WIND[column], 0), 6) + min(max(column + right, 0), 9)
        return 1.0, after, -1, after == 37

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = 30
        return self.state, {}

    def step(self, action):
        _, self.state, reward, terminated = self.move(self.state, action)
        return self.state, reward, terminated, False, {}


gymnasium.register("Windy-v0", Windy)
ENVIRONMENTS = [
    ("FrozenLake-v1", {}),
    ("FrozenLake8x8-v1", {}),
    ("Taxi-v4", {}),
    ("Taxi-v4", {"is_rainy": True}),
    ("CliffWalking-v1", {}),
    ("CliffWalkingSlippery-v1", {}),
    ("Windy-v0", {}),
]


def world_of(name, options=None):
    wanted = Gymnasium(kind="gymnasium", id=name, options=options or {})
    return read_environment(wanted).scene().world


def solved_from_its_own_table(env):
    table, values = env.unwrapped.P, np.zeros(env.observation_space.n)
    while True:
        before = values.copy()
        for state, moves in table.items():
            values[state] = max(
                sum(p * (pay + (0 if done else GAMMA * values[to])) for p, to, pay, done in move)
                for move in moves.values()
            )
        if np.abs(values - before).max() < 1e-11:
            starts = getattr(env.unwrapped, "initial_state_distrib", None)
            return values[env.reset()[0]] if starts is None else starts @ values


@pytest.mark.parametrize(("name", "options"), ENVIRONMENTS)
def test_the_optimum_is_that_of_gymnasiums_own_table(name, options):
    ours = optimal_route(world_of(name, options), GAMMA).total_reward
    assert ours == pytest.approx(
        solved_from_its_own_table(gymnasium.make(name, **options)), abs=1e-7
    )


@pytest.mark.parametrize("name", ["CliffWalking-v1", "CliffWalkingSlippery-v1"])
def test_the_cliff_is_drawn_as_gymnasium_describes_it(name):
    drawing = read_environment(Gymnasium(kind="gymnasium", id=name)).scene().drawing
    assert (drawing.rows, drawing.start, drawing.goals) == (4, 36, [47])
    assert drawing.directions == ["up", "right", "down", "left"]
    assert drawing.cliffs == list(range(37, 47))


def test_the_known_optimum_of_the_frozen_lake():
    assert round(optimal_route(world_of("FrozenLake-v1"), GAMMA).total_reward, 5) == 0.54203


@pytest.mark.parametrize(("name", "twin"), [("windy", "Windy-v0"), ("cliff", "CliffWalking-v1")])
def test_a_map_is_the_same_world_as_its_twin(name, twin):
    world = starting_settings(name, []).world.scene().world
    ours = optimal_route(world, GAMMA).total_reward
    assert ours == pytest.approx(solved_from_its_own_table(gymnasium.make(twin)))


@pytest.mark.parametrize(("name", "options"), ENVIRONMENTS)
def test_a_learned_policy_earns_in_gymnasium_what_was_computed(name, options):
    world, trials = world_of(name, options), 12_000
    epsilons = by_episode(lambda episode: max(0.05, 1 - episode / 8000), trials)
    run = train(world, GAMMA, tabulate(lambda k: 0.1, longest=200), epsilons, 0, trials=trials)
    look = run.best_evaluation()
    actions, env = greedy_actions(world, look.table), gymnasium.make(name, **options).unwrapped
    returns, goals = [], []
    for episode in range(600):
        (state, _), total = env.reset(seed=episode), 0.0
        for step in range(2000):
            state, reward, terminated, _, _ = env.step(int(actions[state]))
            total += GAMMA**step * reward
            if terminated:
                break
        returns.append(total)
        goals.append(world.goals[state])
    assert np.mean(goals) > 0.5  # it did learn
    chance = goal_chance(world, greedy_policy(world, look.table))
    for seen, computed in ((returns, look.route.total_reward), (goals, chance)):
        assert abs(np.mean(seen) - computed) <= 4 * np.std(seen) / len(seen) ** 0.5 + 0.003


def test_on_the_cliff_q_learning_takes_the_edge_and_sarsa_earns_more_by_a_safer_way():
    """Sutton and Barto's example 6.6."""
    world, alphas, epsilons = (
        world_of("CliffWalking-v1"),
        tabulate(lambda k: 0.5),
        tabulate(lambda k: 0.1),
    )

    def runs(target):
        options = {"target": target, "variant": Variant(ALL_MOVES), "trials": 500}
        return [train(world, 1.0, alphas, epsilons, seed, **options) for seed in range(30)]

    def earned(some):
        return np.mean([run.episode_rewards[100:] for run in some])

    q_learning, sarsa = runs(Q_LEARNING), runs(SARSA)
    assert all(run.route().path == [36, *range(24, 36), 47] for run in q_learning)
    assert all(run.route().path[-1] == 47 for run in sarsa)
    assert not any({27, 28, 29, 30, 31, 32} <= set(run.route().path) for run in sarsa)
    assert earned(q_learning) == pytest.approx(-50, abs=5)  # as in the book's figure
    assert earned(runs(EXPECTED_SARSA)) > earned(sarsa) > earned(q_learning) + 15


def test_a_slip_goes_to_either_side_and_a_cliff_leads_back():
    world = worlds.Map(["...", "SCG"], move_cost=1, slip=0.2).world()
    outcomes = np.stack([world.chances, world.next_states, world.rewards], -1)[2, worlds.RIGHT]
    assert outcomes.tolist() == [[0.8, 4, -1], [0.1, 1, -101], [0.1, 2, -1]]


def test_luck_is_even_and_says_nothing_of_the_next_step():
    draws = np.array([[luck(seed, step) for step in range(200)] for seed in range(500)])
    thirds = draws * 3 // LUCK_RANGE
    for pairs in (3 * thirds[:, :-1] + thirds[:, 1:], 3 * thirds[:-1] + thirds[1:]):
        assert np.bincount(pairs.ravel()) / pairs.size == pytest.approx(1 / 9, abs=0.004)


@given(st.integers(0, 2**32), st.integers(2, 6), st.floats(0, 0.95))
def test_a_policys_return_is_the_limit_of_following_it(seed, n_states, gamma):
    rng = np.random.default_rng(seed)

    def move():
        return merged([(rng.random(), rng.integers(n_states), rng.normal()) for _ in range(3)])

    last = np.arange(n_states) == n_states - 1
    world = World.of([[move(), move()] for _ in last], ~last / (n_states - 1), last, last)
    policy, values = rng.dirichlet([1, 1], n_states), np.zeros(n_states)
    for _ in range(600):
        onward = world.chances * (world.rewards + gamma * values[world.next_states])
        values = np.where(last, 0, (policy * onward.sum(axis=2)).sum(axis=1))
    assert expected_return(world, policy, gamma) == pytest.approx(world.starts @ values, abs=1e-9)


def test_undiscounted_a_policy_that_pays_for_ever_has_no_total():
    world = world_of("CliffWalkingSlippery-v1")
    assert expected_return(world, np.eye(4)[np.full(48, worlds.LEFT)], 1.0) is None
    assert optimal_route(world_of("FrozenLake-v1"), 1.0).total_reward == pytest.approx(
        14 / 17, 1e-5
    )
