from itertools import permutations

from grids import MOVES, Grid

LAYOUT = """
      .    .    .    .    .
      .    #    .    .    .
      .    #    1    #   10
      .    .    .    .    .
    -10  -10  -10  -10  -10
"""
START, CLOSE_EXIT, DISTANT_EXIT = (0, 1), (2, 2), (4, 2)


def routes(answer, letter):
    """Return the routes that the optimal policy takes without noise, however it breaks ties.

    Each is a tuple of cells, up to an exit or to the first cell that it comes back to.
    """
    given = answer(f"question3{letter}", f"question2{letter}")
    assert not isinstance(given, str), "there is such a setting"
    assert len(given) == 3, "the answer is a discount, a noise and a living reward"
    grid = Grid(LAYOUT, *map(float, given))
    values, found = grid.values_after(100), set()
    for tolerance in 0, 1e-12:  # rounding may break a tie, or make one
        best = grid.best_actions(values, tolerance)
        for preference in permutations(MOVES):
            route = [START]
            while best[route[-1]] != ["exit"] and route[-1] not in route[:-1]:
                move = min(best[route[-1]], key=preference.index)
                route.append(grid.after(route[-1], move))
            found.add(tuple(route))
    return sorted(found)


def require(taken, is_wanted):
    if not any(map(is_wanted, taken)):
        raise AssertionError(f"It takes the route {' > '.join(map(str, taken[0]))}.")


def test_close_exit_by_the_cliff(answer):
    """(a) The agent prefers the close exit, and risks the cliff."""
    require(routes(answer, "a"), lambda route: route == (START, (1, 1), (2, 1), CLOSE_EXIT))


def test_close_exit_avoiding_the_cliff(answer):
    """(b) The agent prefers the close exit, and avoids the cliff."""
    over_the_top = START, (0, 2), (0, 3), (0, 4), (1, 4), (2, 4), (2, 3), CLOSE_EXIT
    require(routes(answer, "b"), lambda route: route == over_the_top)


def test_distant_exit_by_the_cliff(answer):
    """(c) The agent prefers the distant exit, and risks the cliff."""
    by_the_cliff = START, (1, 1), (2, 1), (3, 1), (4, 1), DISTANT_EXIT
    require(routes(answer, "c"), lambda route: route == by_the_cliff)


def test_distant_exit_avoiding_the_cliff(answer):
    """(d) The agent prefers the distant exit, and avoids the cliff by starting north."""
    require(routes(answer, "d"), lambda route: (route[1], route[-1]) == ((0, 2), DISTANT_EXIT))


def test_no_exit(answer):
    """(e) The agent avoids both exits and the cliff, so that an episode never ends."""
    require(routes(answer, "e"), lambda route: route[-1] in route[:-1])
