"""Built-in types and functions, against CPython."""

# ruff: noqa: E501  (a line of the agent's code is a case)
import pytest

from tests.compiler.harness import assert_lines_same

LINES = {
    "arithmetic": """
        self.all([n // 7, n % 7, n // -3, n % -3, n / 9, -n, abs(n), n**2, 2**action, 10**-3])
        self.all([x // 0.7, x % 0.7, x % -0.7, x**2, abs(x) ** 0.3, -x, +x, int(x), 0.9**state])
        self.all([n & 5, n | 5, n ^ 5, n << 2, n >> 1, True + True, (x > 0) * 2.5, (x > 0) & (n > 0)])
        self.all([round(x), math.floor(x), math.ceil(x), round(x, 3), round(n / 8, ndigits=2), *divmod(n, 4), pow(2, 3)])
        self.see(round(n / 20, 1)); self.see(round(n / 2000, 3))  # near a half, on either side of it
        self.see(round(np.float64(n) / 20, 1))
        self.all([math.exp(x), math.log(abs(x)), math.sqrt(abs(x)), math.tanh(x)])
        self.all([math.isclose(x, 1, abs_tol=1), math.isinf(float("-inf")), math.isnan(x), 0 < x < 2])
        self.all([max(x, 0), min(x, 1, n), max(n, 0), bool(n), not x, x == n, float(n)])
    """,
    "lists": """
        self.all(actions[1:] + actions[:-1] + actions[::-1] + actions[-9:9:2] + [0] * action)
        a = list(actions); a.append(7); a.remove(7); a.reverse(); self.all(a)
        a = actions.copy(); b = a; b.pop(); b += [5, 6]; del a[0]; self.see(a.pop(0)); self.all(a)
        a = [0] * 4; a[action] = x; a[-1] += 1; self.all(a)
        self.all([action in actions, actions.count(1), actions.index(actions[-1]), actions == [1, 2]])
        a = [row[b] for b in actions]; a.sort(reverse=True); self.all(a); a.clear(); self.all(a)
        a = [[b, n] for b in actions]; c = copy.deepcopy(a); a[0][0] = 8; self.all(a[0] + c[0])
        self.all(range(n, 3, 5)); self.all(range(3, n, -7)); self.all([b for b in actions if b > 2] or [9])
        first, *others = actions; *most, last = actions; self.all([first, last, *others, *most])
    """,
    "iteration": """
        self.see(max(actions, key=lambda a: row[a])); self.see(min(actions, key=row.__getitem__))
        self.all(max((row[a], a) for a in actions)); self.see(max([a for a in actions if a > 2], default=-1))
        self.all(sorted(actions, key=lambda a: (-row[a], a % 2))); self.all(sorted(actions, key=row.__getitem__, reverse=True))
        self.all([i * a for i, a in enumerate(actions, 1)] + [a + b for a, b in zip(actions, reversed(actions))])
        self.all([any(a > 2 for a in actions), all(row[a] for a in actions), sum(actions), sum(row[a] for a in actions)])
        self.all(list(map(lambda a: a * x, filter(lambda a: a != action, actions))))
        self.see(next((a for a in actions if row[a] > 0), -1)); self.see(next(iter(actions)))
        self.see(max(enumerate(row), key=operator.itemgetter(1))[0])
        self.all(list(itertools.accumulate(row)))
        self.all([a * b for a in actions for b in actions if a != b]); self.see(bisect.bisect(actions, 1))
        self.all([v for a in actions if (v := row[a]) > 0]); self.all([(1, x) < (action, 0), (n, 1) == (3, action), action in (1, 2)])
    """,
    "sums, which from Python 3.12 are compensated for its own floats alone": """
        self.see(sum([x * 0.1, x * 1e9, 0.7, -x * 1e9]))
        self.see(sum(x / (a + 3) for a in range(6)) + sum(actions))
        self.see(sum((x, 0.1, 0.2), x / 3))
        self.see(sum({a: x / (a + 3) for a in range(4)}.values()))
        self.see(sum(row[a] * x for a in range(4)))
        self.see(sum(row * x))
    """,
    "mixed values": """
        p = [[a, row[a]] for a in actions]; p.sort(key=lambda e: e[1]); self.see(row[p[0][0]]); self.all(max([v, a] for a, v in p))
        b = max(({"a": a, "v": row[a]} for a in actions), key=lambda d: d["v"]); self.see(self.table[state, b["a"]])
        self.see(max(actions, key=lambda a, s=state: self.table[s, a])); self.see(random.choice(["x", "y"]) in ("x", "z"))
        self.all([isinstance(n, (int, float)), isinstance(row, list)])
        self.legal[state] = tuple(actions); self.all(self.legal[state]); self.flat[state] += x; self.see(self.flat[next_state])
    """,
    "dicts and sets": """
        d = {a: row[a] for a in actions}; self.see(max(d, key=d.get)); self.all(d.values()); self.see(d.get(0, 9))
        d = dict(zip(actions, row)); self.see(d.pop(1, 5)); self.all([k * v for k, v in d.items()])
        d = dict.fromkeys(actions, 0); d[actions[0]] += x; self.all(d.values()); self.see(2 in d)
        d = defaultdict(list); [d[row[a]].append(a) for a in actions]; self.all(d[max(d)])
        d = {"a": 1, "b": 2}; d["a" if x > 0 else "b"] += 5; self.all(d.copy().values())
        self.pairs[state, action] = self.pairs.get((state, action), 0) + x; self.see(len(self.pairs))
        self.see(self.pairs.pop((next_state, 1), 3.0)); self.nested[state][action] += x; self.all(self.nested[state].values())
        self.rows.setdefault(state, [0.0] * 4)[action] += x; self.all(self.rows[state])
        self.counts[state] += 1; self.counts.update({action: 2}); self.see(self.counts[next_state]); self.see(len(self.counts))
        self.seen.add((state, action)); self.seen.discard((next_state, 0)); self.see(len(self.seen))
        self.all(list(set(actions) - {action})); self.all(sorted({1, 2, 3} - set(actions)))
        self.recent.append(x); self.all(self.recent)
    """,
}
FIELDS = """
    self.pairs, self.rows, self.seen, self.counts = {}, {}, set(), Counter()
    self.legal, self.flat = {}, [0.0] * 100
    self.nested, self.recent = defaultdict(lambda: defaultdict(float)), deque(maxlen=5)
"""


@pytest.mark.parametrize("topic", LINES)
def test_as_in_cpython(topic):
    assert_lines_same(LINES[topic], FIELDS)
