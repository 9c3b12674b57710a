import pytest
from grids import ACTIONS


@pytest.fixture
def runs(load):
    return load("agent_runs")


@pytest.fixture
def solve(load, runs):
    """Give a function that builds one of the student's planning agents on a grid."""

    def build(class_name, grid, iterations, **options):
        agent_class = getattr(load("valueIterationAgents"), class_name)
        mdp = runs.ArrayMdp(grid.states, ACTIONS, grid.chances, grid.rewards)
        agent = agent_class(mdp, discount=grid.discount, iterations=iterations, **options)
        if iterations and not (mdp.was_read or agent.getValue(grid.states[1])):
            if hasattr(agent, "runValueIteration"):
                agent.runValueIteration()  # the finding marks the function that was called last
            raise NotImplementedError("the agent never asks the MDP for its states")
        return agent

    return build


@pytest.fixture
def answer(load):
    """Give a function that returns an answer of analysis.py, whose name differs by edition."""

    def ask(*names):
        analysis = load("analysis")
        name = next((name for name in names if hasattr(analysis, name)), names[0])
        given = getattr(analysis, name)()
        if given is None or (isinstance(given, tuple) and all(part is None for part in given)):
            raise NotImplementedError(f"{name} returns {given}")
        return given

    return ask
