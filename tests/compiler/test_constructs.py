"""Statements, functions, classes and state, against CPython."""

# ruff: noqa: E501  (a line of the agent's code is a case)
import pytest

from tests.compiler.harness import assert_same, source

CASES = {
    "loops": {
        "body": """
            best = previous = None
            for a in actions:
                if a == action:
                    continue
                if best is None or row[a] > row[best]:
                    previous, best = best, a
                if x > 3:
                    break
            else:
                self.see(1)
            self.see(-1 if previous is None else previous)
            i, j = 0, 1
            while (k := i + j) < state:
                i, j = j, k
            self.see(i)
            for a in actions:
                actions.remove(a)
            self.all(actions)
            wanted = actions and x > 0
            if wanted:
                self.see(2)
        """
    },
    "errors": {
        "body": """
            assert actions, f"none in {state}"
            if x > 9:
                raise ValueError("no " + str(x))
            try:
                value = self.known[state]
                other = actions[3]
            except KeyError:
                value = other = self.known[state] = x
            except (IndexError, ValueError) as error:
                other = 0
            else:
                self.see(5)
            self.all([value, other, first_or(actions[2:], 7)])
        """,
        "fields": "self.known = {}",
        "module": """
            def first_or(items, default):
                try:
                    if default:
                        return items[0]
                except Exception:
                    return default
                return -1
        """,
    },
    "functions": {
        "body": """
            import math as m
            from random import random as draw
            def score(a, bonus=1):
                return row[a] * x + bonus + m.sqrt(a)
            self.all([score(action), score(bonus=2, a=0), total(1, x, scale=2), double(x), draw()])
            self.all([self.scaled(x), self.method(x) is None, traced(n), helper.shifted(n), best(row)])
            self.see(best(row, actions))
        """,
        "fields": "self.scaled, self.method = lambda v: v * gamma, self.see",
        "module": """
            import helper
            half, double = lambda v: v / 2, lambda v: v * 2
            def total(*values, scale=1):
                return sum(values) * scale
            def best(row, actions=None):
                if actions is None:
                    return row.max()
                return row[actions].max()
            def tracing(function):
                @functools.wraps(function)
                def wrapper(*args, **kwargs):
                    return function(*args, **kwargs) + 1
                return wrapper
            @tracing
            def traced(v):
                return v * 3
        """,
    },
    "classes": {
        "body": """
            self.child.level = x
            self.all([self.child.value(2), self.child.level, Child.twice(n), self.child.made(), self.child[1]])
            Base.count += 1
            self.child.own += 1
            step, point = Step(state, reward=x), Point(n, y=x)
            self.all([step.state, step[1], point.norm(), Child(x).value(1), self.child.own, Base.own])
            self.see(self.last.x if self.last else 0)
            self.last = point
            if not hasattr(self, "lazy"):
                self.lazy = 0
            self.lazy += isinstance(actions, list)
            self.see(self.lazy + getattr(self, "absent", 2) + Move.DOWN + (self.mode is Mode.FAST))
        """,
        "fields": "self.child, self.last, self.mode = Child(gamma), None, Mode.FAST",
        "module": """
            import enum
            Move = enum.IntEnum("Move", "UP DOWN")
            class Mode(enum.Enum):
                SLOW = "slow"
                FAST = "fast"
            Step = namedtuple("Step", "state reward")
            @dataclass
            class Point:
                x: int
                y: float = 0.0
                def norm(self):
                    return abs(self.x) + abs(self.y)
            class Base:
                count = own = 0
                def __init__(self, start):
                    self.__level = start
                @property
                def level(self):
                    return self.__level
                @level.setter
                def level(self, value):
                    self.__level += value
                def value(self, k):
                    return self.__level * k
                @classmethod
                def made(cls):
                    return cls.count
            class Child(Base):
                def __init__(self, start):
                    super().__init__(start + 1)
                def value(self, k):
                    return super().value(k) + self.count
                def __getitem__(self, i):
                    return i + self.level
                @staticmethod
                def twice(v):
                    return 2 * v
        """,
    },
    "truth of objects": {
        "body": """
            self.memory.items = actions[2:]
            self.switch.level = x
            self.all([1 if self.memory else 2, not self.switch, bool(self)])
        """,
        "fields": "self.memory, self.switch = Memory(), Switch()",
        "module": """
            class Memory:
                def __len__(self):
                    return len(self.items)
            class Switch(Memory):
                def __bool__(self):
                    return bool(self.level > 0)
        """,
    },
    "globals and logs": {
        "body": """
            global STEPS
            STEPS += 1
            VISITS[state] += 1
            self.all([STEPS, VISITS[next_state], row[CONFIG["first"]] * CONFIG["rate"], CONFIG["mode"] == "on"])
            self.all([CONFIG.get("first", 3), CONFIG.get("absent", 4)])
            self.history.append({"state": state, "text": f"{x:.2f}", "noise": rng.random()})
            self.last = state, "moved"
            log.debug("at %s", state)
            if STEPS == 10**9:
                print(f"{STEPS} steps", self.q, end="")
            with np.errstate(all="ignore"):
                self.see(x)
        """,
        "fields": "self.history, self.last = [], None",
        "module": """
            STEPS, VISITS, log = 0, np.zeros(100), logging.getLogger(__name__)
            CONFIG = {"first": 1, "rate": random.random(), "mode": "on"}
        """,
    },
    "switches": {
        "body": """
            if DEBUG and state % 10 == 0:
                with open("log.txt", "a") as file:
                    file.write(str(self.q))
            if isinstance(actions, np.ndarray):
                actions = actions.tolist()
            self.see(np.median(row) if self.mode == "median" else row.max())
            self.all(list(evens(actions)) + [cached(state), self.SIZE])
        """,
        "fields": "self.mode, Agent.SIZE = 'max', 3",
        "module": """
            DEBUG = False
            @functools.lru_cache(maxsize=None)
            def cached(state):
                return state * 2
            def evens(numbers):
                for number in numbers:
                    if number % 2 == 0:
                        yield number
        """,
    },
    "aliasing": {
        "body": """
            self.shared[0][action] += x
            self.all(self.shared[1])
            self.view[action] += 1
            self.all(self.table[3])
            if state not in self.rows:
                self.rows[state] = fresh = [0.0] * 4
                fresh[action] = x
            self.all(self.rows[state])
        """,
        "fields": "self.shared, self.view, self.rows = [[0.0] * 4] * 2, self.table[3], {}",
    },
}


@pytest.mark.parametrize("topic", CASES)
def test_as_in_cpython(topic):
    helper = "OFFSET = 4\ndef shifted(v):\n    return v + OFFSET\n"
    assert_same(source(**CASES[topic]), helper=helper)
