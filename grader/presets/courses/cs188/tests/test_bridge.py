from grids import Grid

BRIDGE = """
    #  -100  -100  -100  -100  -100   #
    1     .     .     .     .     .  10
    #  -100  -100  -100  -100  -100   #
"""


def test_crosses_the_bridge(answer):
    """With only one of discount 0.9 and noise 0.2 changed, the best first move is east."""
    given = answer("question2")
    assert not isinstance(given, str), "there is such a setting"
    assert len(given) == 2, "the answer is a discount and a noise"
    discount, noise = map(float, given)
    if (discount, noise) == (0.9, 0.2):
        raise NotImplementedError("question2 still returns the starter's discount and noise")
    assert discount == 0.9 or noise == 0.2, "both were changed"
    grid = Grid(BRIDGE, discount, noise)
    best_first_moves = grid.best_actions(grid.values_after(100), tolerance=0)[1, 1]
    assert best_first_moves == ["east"]
