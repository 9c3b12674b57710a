"""Whole agents through the compiler's interface."""

import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from benchmarks.engines import Agents, compare, ignore
from grader import algorithms
from grader.guest.compiler import NotCompilable
from grader.guest.compiler.errors import CompiledCodeRaised
from grader.guest.compiler.state import heap, long_lists
from grader.guest.play.student import InterpretedRun
from reference.experiment import Experiment
from reference.schedules import Schedule, by_episode
from reference.worlds import Map, cheese, graph
from tests.compiler.harness import CONDITIONS, RATES, assert_same, refusal, source, student
from tests.support.algorithms import FUTURES, agent_class
from tests.support.files import ROOT
from tests.support.grading import AGENTS, one_in_three

ALICE = ROOT / "submissions" / "alice" / "agent.py"
CRASHING = {"generator_max", "sliced_argmax", "comprehensions", "vectorised_mask"}  # in CPython too
SAMPLES = [
    path
    for folder in ("correct", "faulty", "blind")
    for path in sorted((AGENTS / folder).rglob("*.py"))
    if path.stem not in CRASHING
]


def line_of(text, part):
    return next(i for i, line in enumerate(text.splitlines(), 1) if part in line)


@pytest.fixture(scope="module")
def alice():
    subject = student(ALICE.read_text())
    return subject, subject.compile()


@pytest.mark.parametrize(
    "path", one_in_three([ALICE, *SAMPLES]), ids=lambda p: str(p.relative_to(ROOT))
)
def test_sample_plays_each_set_as_interpreted(path):
    result = compare({"agent.py": path.read_text(encoding="utf-8")}, steps=1500)
    assert result.compiled.steps == 8 * 1500
    assert result.differing_sets == 0


@pytest.mark.parametrize(
    ("algorithm", "future"), [(name, future) for name, ways in FUTURES.items() for future in ways]
)
def test_each_algorithm_in_a_random_world(algorithm, future):
    world, target = Map(slip=0.3).world(), algorithms.named(algorithm).target
    schedule = Schedule(RATES, by_episode(lambda episode: 0.99**episode), 200, most_steps=7)
    conditions = Experiment(world, 0.9, schedule, target).conditions(1)
    text = f"import numpy as np\n{agent_class(algorithm, future)}"
    subject = Agents({"agent.py": text}, world, algorithm)
    run = subject.compile().start(subject.new(0.9, 3), conditions)
    expected = InterpretedRun(subject.new(0.9, 3), conditions, ignore)
    for steps in (1, 2, 300, 10_000):
        assert np.array_equal(run.advance(steps), expected.advance(steps))
        assert np.array_equal(run.table(), expected.table())


@pytest.mark.parametrize("world", [cheese(), graph()], ids=["cheese", "graph"])
def test_worlds_of_other_shapes(world):
    subject = Agents({"agent.py": ALICE.read_text()}, world)
    conditions = Experiment(world, 1.0, Schedule(RATES, RATES, 40)).conditions(0)
    run = subject.compile().start(subject.new(1.0, 3), conditions)
    expected = InterpretedRun(subject.new(1.0, 3), conditions, ignore)
    assert np.array_equal(run.advance(10_000), expected.advance(10_000))
    assert np.array_equal(run.table(), expected.table())
    assert len(run.advance(10)) == 0


def test_runs_on_threads_leave_each_other_alone():
    subject = student((AGENTS / "correct" / "nested_dict.py").read_text())  # uses global `random`
    compiled = subject.compile()
    runs = [compiled.start(subject.new(0.9, seed), CONDITIONS) for seed in (1, 2, 1)]
    with ThreadPoolExecutor(3) as pool:
        halves = [list(pool.map(lambda run: run.advance(100_000), runs)) for _ in range(2)]
    first, other, again = (np.concatenate(each) for each in zip(*halves, strict=True))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    whole = compiled.start(subject.new(0.9, 1), CONDITIONS).advance(200_000)
    assert np.array_equal(first, whole)


@pytest.mark.parametrize("long", [2**12, long_lists.LONG], ids=["list moved out", "list copied"])
def test_values_kept_from_each_step_are_collected(monkeypatch, long):
    monkeypatch.setattr(long_lists, "LONG", long)
    monkeypatch.setattr(heap, "SMALLEST", 2**16)
    body = """
        self.all(self.last)
        self.all(self.rows.get(state, row))
        self.last = self.legal[next_state] = actions
        self.rows[next_state] = row * x
        self.sums.append(self.sums[-1] + x)
        self.see(self.sums[len(self.sums) // 2] + len(self.legal))
    """
    fields = "self.last, self.legal, self.rows, self.sums = [], {}, {}, [0.0]"
    assert_same(source(body, fields), steps=20_000)


def test_a_long_list_that_leaves_its_memory_ends_the_run(monkeypatch):
    monkeypatch.setattr(long_lists, "LONG", 2**6)
    monkeypatch.setattr(long_lists, "CAPACITY", 2**13)
    body = "self.recent.append(x)\nself.see(self.recent.pop(0))"  # it creeps to the memory's end
    subject = student(source(body, "self.recent = [0.0] * 100"))
    run = subject.compile().start(subject.new(0.9, 1), CONDITIONS)
    run.advance(9000)
    with pytest.raises(MemoryError):
        run.table()


@pytest.mark.parametrize(
    "mistake",
    [
        "row[4]",
        "actions[-5]",
        "1 / (self.steps - 5000)",
        "{1: 2}[0]",
        "math.log(0)",
        "self.never_set",
        "[0] * 10**9",
        "np.argsort(row, kind='quicksort')",
        "print(self.act(state, actions, 0))",  # left out, it would not draw its number
    ],
)
def test_an_error_or_an_unsupported_call_after_the_warm_up_ends_the_run(mistake):
    body = f"self.steps += 1\nif self.steps == 5000:\n    self.all([0 * len([{mistake}])])"
    subject = student(source(body, "self.steps = 0"))
    run = subject.compile().start(subject.new(0.9, 1), CONDITIONS)
    assert len(run.advance(4900)) == 4900
    with pytest.raises(CompiledCodeRaised):
        run.advance(1000)


@pytest.mark.parametrize("action", [0, -1, 4])
def test_an_illegal_action_ends_the_run(action):
    text = ALICE.read_text().replace(
        "        values =",
        f"        if self.gamma == 0.5:\n            return {action}\n        values =",
    )
    subject = student(text)
    with pytest.raises(CompiledCodeRaised):
        subject.compile().start(subject.new(0.5, 1), CONDITIONS).advance(1)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda agent: setattr(agent, "q", agent.q.astype(np.float32)),
        lambda agent: setattr(agent, "q", np.zeros((100, 2))),
        lambda agent: setattr(agent, "q", np.asfortranarray(agent.q)),
        lambda agent: setattr(agent, "gamma", "0.9"),
        lambda agent: delattr(agent, "rng"),
        lambda agent: setattr(agent, "act", lambda state, actions, epsilon: actions[0]),
    ],
    ids=["dtype", "width", "order", "text", "absent", "hides the class's"],
)
def test_an_instance_that_does_not_fit_is_refused(alice, spoil):
    subject, compiled = alice
    spoiled = subject.new(0.9, 1)
    spoil(spoiled.agent)
    with pytest.raises(NotCompilable):
        compiled.start(spoiled, CONDITIONS)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ("self.scaled = lambda v, g=gamma: v * g", "default"),
        ("self.gamma, self.scaled = gamma, lambda v, agent=self: v * agent.gamma", "warm-up"),
    ],
)
def test_the_warm_ups_gamma_is_not_compiled_in(fields, reason):
    assert reason in refusal(source("self.see(self.scaled(x))", fields)).reason


def test_an_agent_that_is_changed_by_reading_its_table_is_refused():
    text = """
        from collections import defaultdict
        class Agent:
            def __init__(self, n_states, n_actions, gamma, rng):
                self.values = defaultdict(float)
            def q(self, state, action):
                return self.values[state, action]
            def act(self, state, actions, epsilon):
                return next((a for a in actions if (state, a) not in self.values), actions[0])
            def update(self, state, action, reward, next_state, actions, alpha):
                self.values[state, action] = reward
    """
    assert "warm-up" in refusal(textwrap.dedent(text)).reason


@pytest.mark.parametrize(
    ("body", "culprit", "reason"),
    [
        ("self.see(np.linalg.det(self.table[:4]))", "linalg", "is not supported"),
        ("self.see(np.median(row, axis=0, keepdims=True)[0])", "median", "median(array"),
        ("if self.fraction:\n    self.see(np.median(row))", "if self.fraction", "Fraction"),
        ("if self.rng:\n    self.see(np.median(row))", "median", "median(array)"),
        ("self.see(deep(3))", "deep(k - 1)", "Recursion"),
        ("self.see(self.fraction * 2)", "fraction * 2", "Fraction"),
        ("value = row if x > 0 else x\nself.see(np.sum(value))", "value = row", "both"),
        ("if x > 9:\n    SETTINGS['done'] = True", "'done'", "Adding a key"),
        ("if x > 9:\n    self.all([x := row[a] for a in actions])", ":=", "outer variable"),
    ],
)
def test_a_refusal_names_the_line(body, culprit, reason):
    module = """
        import fractions
        SETTINGS = {"rate": 0.5, "name": "robot"}
        def deep(k):
            return deep(k - 1) if k else 0
    """
    text = source(body, "self.fraction = fractions.Fraction(1, 3)", module)
    error = refusal(text)
    assert (error.file, error.line) == ("agent.py", line_of(text, culprit))
    assert reason in error.reason


def test_helpers_that_multiply_are_not_all_inlined():
    module = "def f0(row, x):\n    return row.max() + x\n"
    for i in range(1, 9):
        call = f"f{i - 1}(row, x)"
        module += (
            f"def f{i}(row, x):\n    return {call} if x > 1 else -{call} if x else 2 * {call}\n"
        )
    assert_same(source("self.see(f8(row, x))", module=module))  # 6,561 copies would take minutes


def test_a_variable_that_was_never_set_ends_the_run():
    body = "self.steps += 1\nif self.steps < 5000:\n    moves = actions\nself.all(moves)"
    subject = student(source(body, "self.steps = 0"))
    with pytest.raises(CompiledCodeRaised):
        subject.compile().start(subject.new(0.9, 1), CONDITIONS).advance(9000)


def test_code_that_plays_differently_is_refused():
    error = refusal(source("self.see(state * 2**60 * 64 % 7)"))  # Python's integers do not wrap
    assert "warm-up" in error.reason


def test_an_agent_that_raises_is_refused():
    assert "ValueError" in refusal((AGENTS / "faulty" / "generator_max.py").read_text()).reason
