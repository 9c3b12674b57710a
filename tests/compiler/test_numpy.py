"""Arrays, against NumPy."""

# ruff: noqa: E501  (a line of the agent's code is a case)
import pytest

from tests.compiler.harness import assert_lines_same

LINES = {
    "making": """
        self.all(np.array(actions)); self.all(np.asarray(actions, dtype=float)); self.all(np.array([x, n]))
        self.all(np.zeros(3)); self.all(np.ones(len(actions), dtype=int)); self.all(np.full((2,), x))
        self.all(np.zeros_like(row, dtype=bool)); self.all(np.full_like(actions, 2.7)); self.all(np.arange(1, 9, 3))
        a = row.copy(); a[0] = 5; self.all(a.astype(int)); self.all(row.tolist()); self.see(row.size + row.ndim)
        self.all(np.delete(actions, 0))
        self.all(np.array([[a, x] for a in actions])[-1])
        self.all(self.table.reshape(10, 10, 4)[state // 10, state % 10]); self.all(self.table.shape)
    """,
    "indexing": """
        self.all(self.table[state, actions]); self.all(self.table[state, :]); self.all(row[1:-1]); self.all(row[::-1])
        self.all(row[row > 0]); self.all(row.take(actions)); self.all(self.table[:, action][:3]); self.see(row[-1])
        self.all(self.table[state, np.array(actions)]); self.all(row[[a > 1 for a in range(4)]]); self.all(self.table[state, tuple(actions)])
        a = np.zeros(4); a[actions] = row[actions]; a[a < 0] = x; a[1:3] += 1; a[actions] *= 2; self.all(a)
        self.table[state] = self.table[state] * 0.5 + 0.25; self.table[state, action] -= 1; self.all(self.table[state])
        view = self.table[state]; view *= -1; np.asarray(view, dtype=float)[1] = x; self.all(self.table[state])
        self.all(np.where(row == row.max())[0]); self.all(np.argwhere(row > 0).flatten()); self.all(np.nonzero(row)[0])
        (found,) = np.where(row < 0); self.all(found); self.all(np.flatnonzero(row))
        pool = actions if x > 0 else np.flatnonzero(row > -9) if n else range(2); self.all(pool)
    """,
    "elementwise": """
        self.all(row * x + 1); self.all(2 - row / 3); self.all(-row); self.all(abs(row) ** 2); self.all(row * [1, 2, 3, 4])
        self.all((row > 0) & (row < 0.5) | ~(row != 0)); self.all((row > 0) + (row < 0.5)); self.all((row > 0) / 2)
        self.all(np.where(row > 0, row, -1)); self.all(np.maximum(row, 0)); self.all(np.clip(row, -0.5, x + 4))
        self.see(np.clip(x, 0, 1)); self.see(np.minimum(x, 1)); self.see(np.abs(x)); self.see(np.sqrt(state))
        self.all(np.isclose(row, 0.333333)); self.see(np.allclose(row, row[0])); self.all(np.round(row * x, 2))
        self.all(np.isfinite(np.where(row > 0, row, -np.inf))); self.all(np.logical_and(row, row > 0))
        values = [row[a] for a in actions]; self.all(np.flatnonzero(values == np.max(values)))
    """,
    "reductions": """
        self.all([row.max(), np.min(row), np.argmax(row), row.argmin(axis=0)])
        a = rng.random(state + 1); self.all([a.sum(), a.mean(), np.sum(a > 0.5), np.count_nonzero(row)])
        self.all([row.any(), np.all(row), np.searchsorted(actions, 1, side="right")])
        a = np.where(row > 0.5, np.nan, row); self.see(np.argmax(a)); self.see(np.isnan(a.max()))
        a = np.full(4, np.nan); a[actions] = row[actions]; self.see(np.nanmax(a)); self.see(np.nanargmax(a))
        self.all(np.cumsum(row)); self.all(np.argsort(row)); self.all(np.argsort(-row[actions]))
        self.all(np.argsort(row, kind="stable")); self.all(np.argsort(rng.random(9))); self.see(self.table.max())
    """,
    "less usual": """
        self.all(self.table[actions, 1]); self.all(np.argwhere(row == row.max())[:, 0])
        weights = np.exp(row - row.max()); self.see(rng.choice(4, p=weights / weights.sum()))
    """,
    "float32": """
        a = row.astype(np.float32); self.all([a[0] * x, x / 3 + a[1], a[2] - n, -a[3], abs(a[0]), float(a[0]) * x])
        a = row.astype("float32"); self.all(a * x); self.all(a + row); self.see(a.sum()); self.see(a[0] == 1 / 3)
        v = np.float32(x) if n > 0 else x; self.see(v * 0.1 + reward); self.see(max(v, 0.0) / 3)
        self.single[action] += alpha * (reward / 7 - self.single[action]); self.all(self.single)
        self.small[action] += 1; self.all(self.small)
    """,
}
FIELDS = "self.single, self.small = np.zeros(4, np.float32), np.zeros(4, np.int32)"


@pytest.mark.parametrize("topic", LINES)
def test_as_in_numpy(topic):
    assert_lines_same(LINES[topic], FIELDS)
