import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.errors import UserError
from grader.settings.formula import rates_of
from grader.settings.model import Settings
from grader.settings.reading import read_settings
from grader.settings.writing import settings_text


def schedule(formulas):
    settings = Settings.model_validate({"schedules": [formulas]})
    return settings.schedule(settings.schedules[0])


def test_the_usual_episode_lengths():
    settings = Settings()
    schedules = [settings.schedule(formulas) for formulas in settings.schedules]
    assert [each.longest_trial for each in schedules] == [200, 19900, 1686, 9342]
    assert np.flatnonzero(schedules[-1].alpha.values > 1)[-1] + 1 == 14


@pytest.mark.parametrize(
    ("formula", "length"),
    [("(1+log10(k))/k", 778), (0.3, 20_000), (" EXP(-0.015*K)", 353), ("k^-2", 14)],
)
def test_other_formulas(formula, length):
    assert schedule(formula).longest_trial == length


def test_alpha_alone_ends_an_episode_and_only_where_it_goes_by_step():
    apart = schedule({"alpha": "1/k", "epsilon": 0})
    assert (apart.longest_trial, set(apart.epsilon.values)) == (200, {0})
    by_episode = schedule({"alpha": "1/episode", "epsilon": "1/k"})
    assert (by_episode.longest_trial, by_episode.alpha.by_episode) == (20_000, True)
    assert by_episode.alpha.values[[0, 1, -1]].tolist() == [1, 1 / 2, 1 / 3000]


@pytest.mark.parametrize(
    "formula",
    ["__import__('os')", "k.real", "[k]", "log(k, 2)", "5log(k)", "9^9^9", "0", "'1'", "1/(k-3)^2"],
)
def test_anything_else_is_refused(formula):
    with pytest.raises(ValueError, match=r"formula|threshold|finite"):
        schedule(formula)


@given(
    st.lists(st.sampled_from([*"k19+-*/^(),.e ", "log(", "max(", "\0", "1e400"]), max_size=12).map(
        "".join
    )
)
def test_a_formula_gives_usable_rates_or_a_value_error(formula):
    try:
        rates = rates_of(formula, 0.005, 50, 100).values
    except ValueError:
        return
    assert len(rates) and np.isfinite(rates).all() and rates.min() >= 0.005


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("gamma = [0.9]", "gamma: no such setting. Did you mean gammas?"),
        ("Runs = 3", "Did you mean runs?"),
        ("gammas = [1.5]", "gammas: Input should be less than or equal to 1; found 1.5"),
        ("threshold = 0,005", "decimal point"),
        ('schedules = ["1/n"]', "schedules: 'n' is not allowed"),
        ("[points]\nruns = 3", "points.runs: this setting belongs above"),
        ("[world]\nrow = 3", "world.row: no such setting. Did you mean rows?"),
        ("[world]\nrows = 3000", "world.rows"),
        ('[world]\nkind = "maze"', "world: kind is one of grid, map, graph, table, gymnasium"),
        ('algorithm = "dqn"', "algorithm is one of expected-sarsa, q-learning, sarsa"),
        ('algorithm = ["sarsa", "SARSA"]', "a list of different ones"),
        ('schedules = ["1/(k+episode)"]', "has both k and episode"),
        ('schedules = [{alpha = 0.1, epsilon = "1 - episode/9"}]', "below 0 at episode = 10"),
        ("schedules = [{alpha = 0.1, epsilon = 0.1, eps = 1}]", "schedules.eps: no such setting"),
        ("schedules = [{alpha = 0.1}]", "schedules.epsilon: Field required"),
        ('[world]\nkind = "map"\nwind = [1, 2]', "a number for each of the 5 columns"),
        ('[world]\nkind = "map"\nslip = 1', "world.slip"),
        ("", "is empty"),
        ('[world]\nkind = "map"\nlayout = ["S.", "."]', "world.layout: rows must be equally long"),
        ('[world]\nkind = "graph"\nstart = "Z"', "no edge mentions 'Z'"),
        ("version = 2", "version"),
    ],
)
def test_a_mistake_names_its_key_and_what_would_be_right(text, words, tmp_path):
    (tmp_path / "assignment.toml").write_text(text)
    with pytest.raises(UserError) as error:
        read_settings(tmp_path)
    assert words in str(error.value)


def test_a_world_may_be_capitalised_and_is_not_titled_as_the_usual_grid():
    settings = Settings.model_validate({"world": {"kind": "Graph"}})
    assert (settings.world.kind, settings.title) == ("graph", "Q-learning")


def test_a_file_saved_by_notepad_reads_the_same(tmp_path):
    text = settings_text(Settings()).replace("\n", "\r\n")
    (tmp_path / "assignment.toml").write_bytes(text.encode("utf-8-sig"))
    assert read_settings(tmp_path) == Settings()


def test_an_algorithm_may_be_spelled_as_in_a_book_and_gives_the_title():
    settings = Settings.model_validate({"algorithm": ["Expected SARSA", "Q_learning"]})
    assert settings.title == "Expected SARSA and Q-learning"
    assert settings.class_names == ("ExpectedSarsaAgent", "QLearningAgent")


WORLDS = [
    *({"kind": kind} for kind in ("grid", "map", "graph")),
    {"kind": "map", "slip": 0.25, "wind": [0, 1, 2, 0, -1], "bump": True},
    {"kind": "gymnasium", "id": "Lake", "options": {"desc": ["SF", "FG"], "a b": {"c": 0.5}}},
]


@given(
    st.text(max_size=30),
    st.sampled_from(WORLDS),
    st.floats(0, 1),
    st.sampled_from(["sarsa", ["q-learning", "sarsa"]]),
    st.sampled_from(["1/k", {"alpha": 0.1, "epsilon": "0.99^episode"}]),
)
def test_written_settings_read_back(title, world, gamma, algorithm, formulas):
    given = {"title": title, "world": world, "gammas": [gamma], "algorithm": algorithm}
    settings = Settings.model_validate(given | {"schedules": [formulas]})
    assert Settings.model_validate(tomllib.loads(settings_text(settings))) == settings
