import pytest


@pytest.fixture
def loaded(load, runs):
    return lambda **options: runs.loaded_lake(load("0-load_env").load_frozen_lake, **options)


def test_given_map(loaded):
    """`desc` gives the map, and the ice is slippery only if `is_slippery` says so."""
    desc = [list("SFF"), list("FHH"), list("FFG")]
    assert loaded(desc=desc) == (["SFF", "FHH", "FFG"], False)
    assert loaded(desc=desc, is_slippery=True) == (["SFF", "FHH", "FFG"], True)


def test_named_map(loaded):
    """`map_name` chooses one of the ready-made maps."""
    assert loaded(map_name="4x4") == (["SFFF", "FHFH", "FFFH", "HFFG"], False)
    rows, is_slippery = loaded(map_name="8x8", is_slippery=True)
    assert (rows[-2:], is_slippery) == (["FHFFHFHF", "FFFHFFFG"], True)


def test_random_map(loaded):
    """With neither `desc` nor `map_name`, the map is a random one of 8 by 8 cells."""
    maps = [loaded()[0] for _ in range(2)]
    assert (len(maps[0]), len(maps[0][0])) == (8, 8)
    assert maps[0] != maps[1]
