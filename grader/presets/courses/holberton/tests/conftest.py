import pytest


@pytest.fixture
def runs(load):
    return load("lake_runs")
