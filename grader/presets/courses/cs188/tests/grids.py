"""The project's kind of grid, as arrays, and its exact values."""

import numpy as np

TERMINAL = "TERMINAL_STATE"
MOVES = {"north": (0, 1), "west": (-1, 0), "south": (0, -1), "east": (1, 0)}
ACTIONS = [*MOVES, "exit"]


class Grid:
    """In a layout `#` is a wall, `.` is an open cell, and a number is an exit that pays it.

    States are (x, y) from the bottom left. `chances` goes by state, action and next state. As in
    the project, a reward depends only on the state that is left.
    """

    def __init__(self, layout, discount, noise, living_reward=0.0):
        rows = [line.split() for line in reversed(layout.strip().splitlines())]
        cells = {(x, y): cell for y, row in enumerate(rows) for x, cell in enumerate(row)}
        self.discount = discount
        self.states = [TERMINAL, *sorted(xy for xy in cells if cells[xy] != "#")]
        shape = len(self.states), len(ACTIONS), len(self.states)
        self.chances, self.rewards = np.zeros(shape), np.zeros(len(self.states))
        self.legal = np.zeros(shape[:2], dtype=bool)
        for s, state in enumerate(self.states[1:], start=1):
            if cells[state] != ".":
                self.legal[s, -1], self.chances[s, -1, 0] = True, 1
                self.rewards[s] = float(cells[state])
                continue
            self.legal[s, :-1], self.rewards[s] = True, living_reward
            ends = [self.states.index(self.after(state, move)) for move in MOVES]
            for a in range(len(MOVES)):
                for turn, chance in (0, 1 - noise), (1, noise / 2), (-1, noise / 2):
                    self.chances[s, a, ends[(a + turn) % len(MOVES)]] += chance

    def after(self, state, move):
        """Return where a move leads without noise."""
        target = state[0] + MOVES[move][0], state[1] + MOVES[move][1]
        return target if target in self.states else state

    def q_values(self, values):
        """Return the Q-values that follow from state values, with -inf for illegal actions."""
        returns = self.rewards[:, None] + self.discount * (self.chances * values).sum(axis=2)
        return np.where(self.legal, returns, -np.inf)

    def backup(self, values):
        return np.where(self.legal.any(axis=1), self.q_values(values).max(axis=1), 0.0)

    def values_after(self, sweeps):
        values = np.zeros(len(self.states))
        for _ in range(sweeps):
            values = self.backup(values)
        return values

    def by_state(self, values):
        return dict(zip(self.states, values.tolist(), strict=True))

    def by_pair(self, table):
        pairs = np.argwhere(self.legal)
        return {(self.states[s], ACTIONS[a]): float(table[s, a]) for s, a in pairs}

    def best_actions(self, values, tolerance=1e-9):
        """Return the actions that tie for the highest Q-value, for each state but the terminal."""
        table = self.q_values(values)[1:]
        highest = table.max(axis=1, keepdims=True)
        is_best = table >= highest - tolerance * abs(highest)
        return {
            state: [ACTIONS[a] for a in np.flatnonzero(row)]
            for state, row in zip(self.states[1:], is_best, strict=True)
        }


def random_grid(rng, living_reward):
    """Return a small grid whose rewards and chances differ from cell to cell, so nothing ties."""
    layout = """
        .  .  .  5
        .  .  . -5
        #  .  .  .
    """
    grid = Grid(layout, rng.uniform(0.6, 0.8), rng.uniform(0.1, 0.4), living_reward)
    grid.rewards *= rng.uniform(0.5, 1.5, len(grid.states))
    grid.chances *= rng.uniform(0.5, 1.5, grid.chances.shape)
    grid.chances[grid.legal] /= grid.chances[grid.legal].sum(axis=1, keepdims=True)
    return grid
