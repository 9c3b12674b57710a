import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.assignment.formula import rates_of
from grader.assignment.settings import Settings, read_settings
from grader.assignment.writing import settings_text
from grader.errors import UserError
from reference import schedules


@pytest.mark.parametrize("formula", schedules.TASK1)
def test_the_usual_formulas_are_the_references_schedules(formula):
    expected = schedules.tabulate(schedules.TASK1[formula])
    np.testing.assert_allclose(Settings().rates(formula), expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("formula", "length"),
    [("(1+log10(k))/k", 778), ("0.3", 20_000), (" EXP(-0.015*K)", 353), ("k^-2", 14)],
)
def test_other_formulas(formula, length):
    assert len(Settings().rates(formula)) == length


@pytest.mark.parametrize(
    "formula",
    ["__import__('os')", "k.real", "[k]", "log(k, 2)", "5log(k)", "9^9^9", "0", "'1'", "1/(k-3)^2"],
)
def test_anything_else_is_refused(formula):
    with pytest.raises(ValueError, match=r"formula|threshold|finite"):
        Settings().rates(formula)


@given(
    st.lists(st.sampled_from([*"k19+-*/^(),.e ", "log(", "max(", "\0", "1e400"]), max_size=12).map(
        "".join
    )
)
def test_a_formula_gives_usable_rates_or_a_value_error(formula):
    try:
        rates = rates_of(formula, 0.005, 50)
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
        ('[world]\nkind = "maze"', 'world: kind is "grid", "map" or "graph"'),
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


@given(st.text(max_size=30), st.sampled_from(["grid", "map", "graph"]), st.floats(0, 1))
def test_written_settings_read_back(title, kind, gamma):
    settings = Settings.model_validate({"title": title, "world": {"kind": kind}, "gammas": [gamma]})
    assert Settings.model_validate(tomllib.loads(settings_text(settings))) == settings
