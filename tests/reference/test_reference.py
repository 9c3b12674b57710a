import doctest
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reference
from grader.assignment.matrix_files import read_matrix
from grader.calibration.reference_runs import MAIN_VARIANTS
from grader.presets.robot import with_random_rewards
from reference import worlds
from reference.actions import legal_sets
from reference.agent import new_run, train
from reference.algorithms import FIRST_TIE, LAST_TIE, RANDOM_TIE, Variant
from reference.experiment import Experiment
from reference.optimum import optimal_route, optimal_table
from reference.policy import Threshold, greedy_route, meets
from reference.run import Moves, _succeeds
from reference.schedules import Rates, Schedule

HALF = Rates(np.full(100, 0.5))


def test_states_run_down_each_column():
    world = worlds.grid()
    assert world.next_states[11, :, 0].tolist() == [10, 21, 12, 1]
    assert world.legal[0].tolist() == [False, True, True, False]
    assert not world.legal[99].any()


def test_cheese_values_are_solved_and_learned():
    world = worlds.cheese()
    learned = train(world, 1.0, HALF, HALF, seed=0).table
    for table in (optimal_table(world, 1.0), learned):
        assert table[23, worlds.DOWN] == pytest.approx(0.9)  # onto the goal
        assert table[5, worlds.DOWN] == pytest.approx(-1.1)  # onto an obstacle
        assert table[22, worlds.DOWN] == pytest.approx(0.8)  # two moves from the goal


@pytest.mark.parametrize("random_start", [False, True])
def test_the_rule_for_ties_changes_only_a_run_that_broke_a_tie(random_start):
    experiment = Experiment(worlds.cheese(), 0.9, Schedule(HALF, HALF, 30))
    runs = [
        new_run(experiment, 0, Variant(ties=ties, random_start=random_start), Threshold())
        for ties in (FIRST_TIE, LAST_TIE, RANDOM_TIE)
    ]
    tables = {run.to_the_end().table.tobytes() for run in runs}
    flags = {bool(run.agent.broke_tie[0]) for run in runs}
    assert (flags, len(tables)) == (({False}, 1) if random_start else ({True}, 3))


@pytest.mark.parametrize("variant", MAIN_VARIANTS)
def test_graph_ends_at_the_better_goal_however_long_exploring_circled(variant):
    run = train(worlds.graph(), 1.0, HALF, Rates(np.full(100, 0.9)), seed=0, variant=variant)
    names = worlds.node_names(worlds.GRAPH_EDGES)
    assert [names[state] for state in run.route().path] == ["A", "B", "C", "D", "feast"]


@pytest.mark.parametrize(
    ("name", "total"),
    [
        ("task1-2019", 1869.7448),
        ("task1-2021", 2065.3826),
        ("task1-2023", 2085.8451),
        ("qeval-v7.3", 2085.8451),
        ("qeval-negative", 8.4991),
    ],
)
def test_optimal_totals_of_real_matrices(shared, name, total):
    world = worlds.grid().with_rewards(read_matrix(shared / "matrices" / f"{name}.mat", (100, 4)))
    route = optimal_route(world, 0.9)
    assert (round(route.total_reward, 4), len(route.path)) == (total, 19)


def test_the_optimum_itself_loops_at_gamma_half(shared):
    world = worlds.grid().with_rewards(read_matrix(shared / "matrices/task1-2021.mat", (100, 4)))
    route = optimal_route(world, 0.5)
    assert (route.loop, route.total_reward) == ([0, 1, 0], None)


@given(st.integers(0, 2**32), st.integers(2, 4), st.integers(2, 4), st.floats(0, 9000))
def test_the_quick_test_of_a_policy_agrees_with_its_route(seed, rows, columns, least):
    rng = np.random.default_rng(seed)
    world = with_random_rewards(worlds.grid(rows, columns), rng)
    table, bar = rng.integers(0, 3, world.shape).astype(float), Threshold(least, 0.9)
    route = greedy_route(world, table, 0.9)
    conditions = Experiment(world, 0.9, Schedule(HALF, HALF, 1)).conditions(0)
    moves = Moves(legal_sets(world), 4)
    assert _succeeds(table, moves, conditions, world.goals, bar) == meets(route, bar)
    assert (route.total_reward is None) == bool(route.loop)


def test_the_library_stands_alone_and_its_example_runs():
    example = doctest.script_from_examples(reference.__doc__)
    script = f"{example}\nimport sys\nassert 'grader' not in sys.modules"
    script += "\nprint(run.route().path, optimum.optimal_route(world, gamma=1.0).path)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.count("24]") == 2
