"""A grid world's policy, drawn in characters."""

from grader.report.models import Task1Set
from grader.world_map import WorldMap

LARGEST_DRAWN = 10_000  # states; a path through a larger grid is only listed
MOST_CELLS_WITH_VALUES, MOST_COLUMNS_WITH_VALUES = 80, 12  # beyond these, numbers do not fit
_ARROWS = {"up": "^", "right": ">", "down": "v", "left": "<"}


def shape(world: WorldMap) -> tuple[int, int] | None:
    """Return rows and columns, if the world is a grid that can be drawn."""
    rows, columns = world.rows or 0, world.columns or 0
    drawable = world.kind == "grid" and rows > 0 and 0 < rows * columns <= LARGEST_DRAWN
    return (rows, columns) if drawable else None


def fits_values(rows: int, columns: int) -> bool:
    return rows * columns <= MOST_CELLS_WITH_VALUES and columns <= MOST_COLUMNS_WITH_VALUES


def short_value(value: float) -> str:
    """Write a value in five characters at most, if it is of an ordinary size."""
    if abs(value) < 9.995:
        return f"{value:.2f}"
    if abs(value) < 99.95:
        return f"{value:.1f}"
    return f"{value:.0f}" if abs(value) < 1e5 else f"{value:.0e}"


def policy_in_characters(world: WorldMap, result: Task1Set) -> list[str]:
    """Draw a grid's policy as one string for each row, with a dead loop in brackets.

    A small grid shows every state's arrow and value. A large one shows the path, if it has one.
    """
    if not (size := shape(world)):
        return []
    is_small = fits_values(*size)
    shown = None if is_small or result.path is None else set(result.path)
    signs = {} if world.start is None else {world.start: "S"}
    for state, direction in world.headings(result.policy or []).items():
        if shown is None or state in shown:
            signs[state] = _ARROWS[direction]
    for sign, states in (("C", world.cliffs), ("#", world.obstacles), ("G", world.goals)):
        signs |= dict.fromkeys(states, sign)
    values, looping = dict(enumerate(result.values or [], world.first)), set(result.loop or [])

    lines: list[list[str]] = [[] for _ in range(size[0])]
    for state in range(world.first, world.first + size[0] * size[1]):
        sign, value = signs.get(state, "."), values.get(state)
        text = f"[{sign}]" if state in looping else f" {sign} "
        if is_small:
            text += f"{'' if value is None else short_value(value):<5}"
        lines[world.cell(state)[0]].append(text)
    return ["".join(line).rstrip() for line in lines]
